/* Random numbers. Each batch has a stream of its own, so no result depends on who ran what. */
#pragma once
#include <stdint.h>

/* xoshiro256++ generators that run side by side, whatever the width of the processor's vectors. */
#define RANDOM_LANES 8
#define DRAWS_PER_STEP (2 * RANDOM_LANES)

typedef struct {
    uint64_t lanes[4][RANDOM_LANES]; /* for draws in bulk: see traffic.h */
    uint64_t counter;                /* SplitMix64, for seeding and for single draws */
} Random;

static inline uint64_t scramble(uint64_t z) {
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

static inline uint64_t random_next(Random *random) {
    return scramble(random->counter += 0x9e3779b97f4a7c15);
}

static inline void random_seed(Random *random, uint64_t seed, uint64_t stream) {
    random->counter = seed;
    random->counter = scramble(random_next(random) + stream);
    for (int word = 0; word < 4; word++)
        for (int lane = 0; lane < RANDOM_LANES; lane++)
            random->lanes[word][lane] = random_next(random);
}

/* Maps a 32-bit draw to 0..limit-1; each value's probability is within 2^-32 of 1 / limit. */
static inline uint32_t below(uint32_t draw, uint32_t limit) {
    return (uint32_t)((uint64_t)draw * limit >> 32);
}

static inline uint32_t random_below(Random *random, uint32_t limit) {
    return below((uint32_t)(random_next(random) >> 32), limit);
}
