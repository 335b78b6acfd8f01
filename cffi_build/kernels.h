/* Compiles the hot stages for one instruction set. The including path_*.c file defines
 *
 *   TARGET         the attribute that enables the instructions
 *   VECTOR_BYTES   the width of a vector register
 *   KERNELS        the name of the table to define
 *   compress       above 16 bytes: words.h's select_words for one vector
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

/* Each file uses those before it. */
#include "words.h"
#include "traffic.h"
#include "placement.h"
#include "peeling.h"
#include "multiuser.h"
#include "capture.h"

const Kernels KERNELS = {draw_traffic, place, draw_powers, peel, detect, capture};
