/* The stages for x86-64 processors with AVX-512. */
#include "simulator.h"

#ifdef HAS_AVX_PATHS
#include <immintrin.h>

#define TARGET __attribute__((target("avx512f,avx512bw,avx512vl,popcnt")))
#define VECTOR_BYTES 64
#define KERNELS irsa_avx512_kernels

static inline TARGET size_t compress(uint32_t *list, const uint32_t *words, unsigned bits) {
    __m512i these = _mm512_loadu_si512(words), low = _mm512_set1_epi32(ones(bits));
    __mmask16 mask = _mm512_cmpeq_epi32_mask(_mm512_and_si512(these, low), low);
    /* Compressing straight to memory is many times slower on AMD processors. */
    _mm512_storeu_si512(list, _mm512_maskz_compress_epi32(mask, _mm512_srli_epi32(these, bits)));
    return __builtin_popcount(mask);
}

#include "kernels.h"
#endif
