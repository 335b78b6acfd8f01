/* The stages for any processor, with whatever vectors the compiler can always use. */
#include "simulator.h"

#define TARGET
#define VECTOR_BYTES 16
#define KERNELS irsa_portable_kernels

#include "kernels.h"
