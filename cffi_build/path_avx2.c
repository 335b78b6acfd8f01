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

static inline TARGET size_t pack(uint32_t *list, __m256i values, unsigned mask) {
    __m256i order = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)POSITIONS[mask]));
    _mm256_storeu_si256((__m256i *)list, _mm256_permutevar8x32_epi32(values, order));
    return __builtin_popcount(mask);
}

static inline TARGET unsigned equal(__m256i a, __m256i b) {
    return _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(a, b)));
}

static inline TARGET size_t narrow_compress(uint32_t *list, const uint32_t *words) {
    __m256i these = _mm256_loadu_si256((const __m256i *)words), low = _mm256_set1_epi32(0xffff);
    return pack(list, _mm256_srli_epi32(these, 16), equal(_mm256_and_si256(these, low), low));
}

/* The even 32-bit lanes are low halves, and each chooses the lane after it. */
static inline TARGET size_t wide_compress(uint32_t *list, const uint64_t *words) {
    __m256i these = _mm256_loadu_si256((const __m256i *)words);
    return pack(list, these, (equal(these, _mm256_set1_epi32(-1)) & 0x55) << 1);
}

#include "kernels.h"
#endif
