/* The stages for x86-64 processors with AVX-512. */
#include "simulator.h"

#ifdef __x86_64__
#include <immintrin.h>

#define TARGET __attribute__((target("avx512f,avx512bw,popcnt")))
#define VECTOR_BYTES 64
#define KERNELS irsa_avx512_kernels

static TARGET size_t narrow_select(uint32_t *list, uint32_t *words, size_t count) {
    const __m512i low = _mm512_set1_epi32(0xffff);
    size_t length = 0;
    memset(words + count, 0, VECTOR_BYTES);
    for (size_t i = 0; i < count; i += 16) {
        __m512i these = _mm512_loadu_si512(words + i);
        __mmask16 mask = _mm512_cmpeq_epi32_mask(_mm512_and_si512(these, low), low);
        /* Compressing straight to memory is many times slower on AMD processors. */
        __m512i packed = _mm512_maskz_compress_epi32(mask, _mm512_srli_epi32(these, 16));
        _mm512_storeu_si512(list + length, packed);
        length += __builtin_popcount(mask);
    }
    return length;
}

#include "kernels.h"
#endif
