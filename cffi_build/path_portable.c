/* The stages for any processor, with whatever vectors the compiler can always use. */
#include "simulator.h"

#define TARGET
#define VECTOR_BYTES 16
#define KERNELS irsa_portable_kernels

static size_t narrow_select(uint32_t *restrict list, uint32_t *restrict words, size_t count) {
    size_t length = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        list[length] = words[i] >> 16;
        length += (uint16_t)words[i] == UINT16_MAX;
    }
    return length;
}

#include "kernels.h"
