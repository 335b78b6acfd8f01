/* Moves of several 32-bit words at once. Included by kernels.h. */

typedef uint32_t Vector __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));
typedef uint64_t Lanes __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));

#define LANES (VECTOR_BYTES / sizeof(uint32_t))
#define VECTOR_AT(words) (*(Vector *)(words))

INLINE Vector each(uint32_t word) { return (Vector){0} + word; }

/* The count is a constant power of two, so that these come down to a move or a few. */
INLINE void fill_words(uint32_t *to, Vector words, size_t count) {
    if (count < LANES) memcpy(to, &words, count * sizeof *to);
    for (size_t i = 0; i + LANES <= count; i += LANES) VECTOR_AT(to + i) = words;
}

INLINE void copy_words(uint32_t *to, const uint32_t *from, size_t count) {
    if (count < LANES) memcpy(to, from, count * sizeof *to);
#pragma GCC unroll 8
    for (size_t i = 0; i + LANES <= count; i += LANES) VECTOR_AT(to + i) = VECTOR_AT(from + i);
}

/* Where select_words goes word by word, it pays to spare it the vectors that are all zeros. */
INLINE bool may_select(Vector words) {
    return VECTOR_BYTES > 16 || (((Lanes)words)[0] | ((Lanes)words)[1]);
}

/* Of each word whose low bits are all ones, lists the rest, and returns how many there are.
 * It works in place too. It may write up to SLACK elements past the end of either array. */
INLINE size_t select_words(uint32_t *list, uint32_t *words, size_t count, unsigned bits) {
    size_t length = 0;
#if VECTOR_BYTES > 16
    VECTOR_AT(words + count) = (Vector){0};
    for (size_t i = 0; i < count; i += LANES) length += compress(list + length, words + i, bits);
#else
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint32_t word = words[i];
        list[length] = word >> bits;
        length += (word & ones(bits)) == ones(bits);
    }
#endif
    return length;
}
