/* The stages for x86-64 processors with AVX2. */
#include "simulator.h"

#ifdef __x86_64__
#include <immintrin.h>

#define TARGET __attribute__((target("avx2,popcnt")))
#define VECTOR_BYTES 32
#define KERNELS irsa_avx2_kernels

/* By mask: the positions of its set bits. */
static uint8_t POSITIONS[256][8];

__attribute__((constructor)) static void list_positions(void) {
    for (int mask = 0; mask < 256; mask++)
        for (int bit = 0, length = 0; bit < 8; bit++)
            if (mask >> bit & 1) POSITIONS[mask][length++] = bit;
}

static TARGET size_t narrow_select(uint32_t *list, uint32_t *words, size_t count) {
    const __m256i low = _mm256_set1_epi32(0xffff);
    size_t length = 0;
    memset(words + count, 0, VECTOR_BYTES);
    for (size_t i = 0; i < count; i += 8) {
        __m256i these = _mm256_loadu_si256((const __m256i *)(words + i));
        __m256i chosen = _mm256_cmpeq_epi32(_mm256_and_si256(these, low), low);
        unsigned mask = _mm256_movemask_ps(_mm256_castsi256_ps(chosen));
        __m256i order = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)POSITIONS[mask]));
        __m256i packed = _mm256_permutevar8x32_epi32(_mm256_srli_epi32(these, 16), order);
        _mm256_storeu_si256((__m256i *)(list + length), packed);
        length += __builtin_popcount(mask);
    }
    return length;
}

#include "kernels.h"
#endif
