/* Moves of several words at once. Included by kernels.h, once for each Word. */

typedef Word NAME(Vector) __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));

#define LANES (VECTOR_BYTES / sizeof(Word))
#define VECTOR_AT(words) (*(NAME(Vector) *)(words))

/* The count is a constant power of two, so that these come down to a move or a few. */
INLINE void NAME(fill)(Word *to, Word word, size_t count) {
    NAME(Vector) words = (NAME(Vector)){0} + word;
    if (count < LANES) memcpy(to, &words, count * sizeof(Word));
    for (size_t i = 0; i + LANES <= count; i += LANES) VECTOR_AT(to + i) = words;
}

INLINE void NAME(copy)(Word *to, const Word *from, size_t count) {
    if (count < LANES) memcpy(to, from, count * sizeof(Word));
#pragma GCC unroll 8
    for (size_t i = 0; i + LANES <= count; i += LANES) VECTOR_AT(to + i) = VECTOR_AT(from + i);
}

/* All ones where the words are equal. SSE2 can only compare wide words half by half. */
INLINE NAME(Vector) NAME(equal)(NAME(Vector) a, NAME(Vector) b) {
    if (VECTOR_BYTES > 16 || !IS_WIDE) return (NAME(Vector))(a == b);
    NAME(Vector) halves = (NAME(Vector))((narrow_Vector)a == (narrow_Vector)b);
    return halves & (halves << HALF | halves >> HALF);
}

/* Where select goes word by word, it pays to spare it the vectors that are all zeros. */
INLINE bool NAME(may_select)(NAME(Vector) words) {
    return VECTOR_BYTES > 16 || (((Lanes)words)[0] | ((Lanes)words)[1]);
}

/* Lists the high half of each word whose low half is all ones, and returns how many there are.
 * It may write up to SLACK elements past the end of either array. */
KERNEL size_t NAME(select)(uint32_t *restrict list, Word *restrict words, size_t count) {
    size_t length = 0;
#if VECTOR_BYTES > 16
    VECTOR_AT(words + count) = (NAME(Vector)){0};
    for (size_t i = 0; i < count; i += LANES) length += NAME(compress)(list + length, words + i);
#else
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        list[length] = words[i] >> HALF;
        length += (words[i] & LOW) == LOW;
    }
#endif
    return length;
}
