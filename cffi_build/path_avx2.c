/* The stages for x86-64 processors with AVX2. */
#include "simulator.h"

#ifdef HAS_AVX_PATHS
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

static inline TARGET size_t compress(uint32_t *list, const uint32_t *words, unsigned bits) {
    __m256i these = _mm256_loadu_si256((const __m256i *)words), low = _mm256_set1_epi32(ones(bits));
    __m256i chosen = _mm256_cmpeq_epi32(_mm256_and_si256(these, low), low);
    unsigned mask = _mm256_movemask_ps(_mm256_castsi256_ps(chosen));
    __m256i order = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)POSITIONS[mask]));
    __m256i packed = _mm256_permutevar8x32_epi32(_mm256_srli_epi32(these, bits), order);
    _mm256_storeu_si256((__m256i *)list, packed);
    return __builtin_popcount(mask);
}

#include "kernels.h"
#endif
