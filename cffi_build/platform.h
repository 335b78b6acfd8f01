/* All that depends on the operating system: see platform.c. */
#pragma once
#include <stddef.h>

/* On Windows GCC spills AVX registers to a stack that it has not aligned for them (its bug 54412),
 * so there the portable path is the only one. */
#if defined(__x86_64__) && !defined(_WIN32)
#define HAS_AVX_PATHS
#endif

/* Memory that starts on a cache line, or NULL. Only irsa_release may free it. */
void *irsa_allocate(size_t bytes);
void irsa_release(void *memory);
