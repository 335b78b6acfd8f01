/* Compiles the hot stages for one instruction set. The including path_*.c file defines
 *
 *   TARGET         the attribute that enables the instructions
 *   VECTOR_BYTES   the width of a vector register
 *   KERNELS        the name of the table to define
 *   narrow_select  wide_select's equal for 32-bit words
 *
 * and no result may depend on any of them. */

#define KERNEL static TARGET
#define INLINE static inline __attribute__((always_inline)) TARGET

#define MAX_COMPARED_DEGREE 16 /* above it, stamping is the quicker way to find repeats */
#define SCAN_ADVANTAGE (VECTOR_BYTES / 16) /* slots scanned in the time of one replica tracked */

/* Calls f(..., group, one_group) with constants, so that a group of replicas is one move. */
#define WITH_GROUP_SIZE(f, ...)                                                                    \
    (s->max_degree <= 4   ? f(__VA_ARGS__, 4, true)                                                \
     : s->max_degree <= 8 ? f(__VA_ARGS__, 8, true)                                                \
                          : f(__VA_ARGS__, 8, false))

typedef uint32_t narrow_Vector __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t wide_Vector __attribute__((vector_size(VECTOR_BYTES)));

/* Lists the high half of each word whose low half is all ones, and returns how many there are.
 * It may write up to SLACK elements past the end of either array. */
KERNEL size_t wide_select(uint32_t *restrict list, uint64_t *restrict words, size_t count) {
    size_t length = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        list[length] = words[i] >> 32;
        length += (uint32_t)words[i] == UINT32_MAX;
    }
    return length;
}

#include "traffic.h"

#define HALF (4 * sizeof(Word))
#define LOW (((Word)1 << HALF) - 1)

#define Word uint32_t
#define NAME(name) narrow_##name
#include "placement.h"
#include "peeling.h"
#undef Word
#undef NAME

#define Word uint64_t
#define NAME(name) wide_##name
#include "placement.h"
#include "peeling.h"

const Kernels KERNELS = {draw_traffic, narrow_place, wide_place, narrow_peel, wide_peel};
