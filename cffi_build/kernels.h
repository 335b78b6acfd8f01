/* Compiles the hot stages for one instruction set. The including path_*.c file defines
 *
 *   TARGET         the attribute that enables the instructions
 *   VECTOR_BYTES   the width of a vector register
 *   KERNELS        the name of the table to define
 *   narrow_compress and wide_compress, above 16 bytes: words.h's select for one vector
 *
 * and no result may depend on any of them. */

#define KERNEL static TARGET
#define INLINE static inline __attribute__((always_inline)) TARGET

/* Calls f(..., group, one_group) with constants, so that a group of replicas is one move. */
#define WITH_GROUP_SIZE(f, ...)                                                                    \
    (s->max_degree <= 4    ? f(__VA_ARGS__, 4, true)                                               \
     : s->max_degree <= 8  ? f(__VA_ARGS__, 8, true)                                               \
     : s->max_degree <= 16 ? f(__VA_ARGS__, 16, true)                                              \
                           : f(__VA_ARGS__, 16, false))

#define IS_WIDE (sizeof(Word) == 8)
#define HALF (4 * sizeof(Word))
#define LOW (((Word)1 << HALF) - 1)

#include "traffic.h"

#define Word uint32_t
#define NAME(name) narrow_##name
#include "words.h"
#include "placement.h"
#include "peeling.h"
#include "multiuser.h"
#undef Word
#undef NAME

#define Word uint64_t
#define NAME(name) wide_##name
#include "words.h"
#include "placement.h"
#include "peeling.h"
#include "multiuser.h"

const Kernels KERNELS = {
    .draw_traffic = draw_traffic,
    .narrow = {narrow_place, narrow_peel, narrow_detect, narrow_capture},
    .wide = {wide_place, wide_peel, wide_detect, wide_capture},
};
