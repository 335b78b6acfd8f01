/* The stages for x86-64 processors with AVX-512. */
#include "simulator.h"

#ifdef HAS_AVX_PATHS
#include <immintrin.h>

#define TARGET __attribute__((target("avx512f,avx512bw,popcnt")))
#define VECTOR_BYTES 64
#define KERNELS irsa_avx512_kernels

/* Compressing straight to memory is many times slower on AMD processors. */
static inline TARGET size_t pack(uint32_t *list, __m512i values, __mmask16 mask) {
    _mm512_storeu_si512(list, _mm512_maskz_compress_epi32(mask, values));
    return __builtin_popcount(mask);
}

static inline TARGET size_t narrow_compress(uint32_t *list, const uint32_t *words) {
    __m512i these = _mm512_loadu_si512(words), low = _mm512_set1_epi32(0xffff);
    __mmask16 mask = _mm512_cmpeq_epi32_mask(_mm512_and_si512(these, low), low);
    return pack(list, _mm512_srli_epi32(these, 16), mask);
}

/* The even 32-bit lanes are low halves. */
static inline TARGET size_t wide_compress(uint32_t *list, const uint64_t *words) {
    __m512i these = _mm512_loadu_si512(words);
    __mmask16 mask = _mm512_mask_cmpeq_epi32_mask(0x5555, these, _mm512_set1_epi32(-1));
    return pack(list, _mm512_srli_epi64(these, 32), mask);
}

#include "kernels.h"
#endif
