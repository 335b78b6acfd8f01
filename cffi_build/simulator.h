/* The state that the simulator's parts share.
 *
 * A plain decoder spends most of its time on mispredicted branches. So small frames are joined
 * into a batch, one graph with disjoint parts, and every stage is a long flat loop over it:
 *
 *   traffic.h    who sends, with which degrees; which slots are jammed
 *   placement.h  a slot for each replica
 *   peeling.h    the collision receiver; or multiuser.h, for k-packet detection and capture
 *   tally.c      sums per frame and per source
 *
 * Packets and slots are numbered through the batch. A replica is one word, with its packet in the
 * high half and its slot in the low half: 32 bits if the batch is small enough, else 64. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "irsa.h"
#include "platform.h"
#include "random.h"

#define CHUNK 1024 /* elements that a stage takes at a time, to stay in the first-level cache */
#define SLACK 32   /* elements beyond an array's ends that loops of whole vectors may touch */
#define WAITING 0x10000 /* in a packet's state: not decoded yet, even if its degree is 0 */

typedef struct irsa_simulator Simulator;

/* The stages that are compiled for each instruction set and each size of word: see kernels.h. */
typedef void Stage(Simulator *);

typedef struct {
    Stage *place, *peel, *detect, *capture;
} Stages;

typedef struct {
    Stage *draw_traffic;
    Stages narrow, wide;
} Kernels;

/* A slot's cell in multiuser.h. */
typedef struct {
    uint32_t start; /* of its members, which end where the next slot's start */
    uint32_t left;  /* packets not yet cancelled; plus CLOSED if it must not be listed as ready */
} Crowd;

#define CLOSED 0x80000000u

extern const Kernels irsa_portable_kernels, irsa_avx2_kernels, irsa_avx512_kernels;

struct irsa_simulator {
    const irsa_model *model;
    const Kernels *kernels;
    Random random;

    /* The size of the current batch. */
    uint32_t frames, slots, packets;
    size_t replicas, replica_capacity;
    uint32_t max_degree;
    bool any_jammed;

    uint32_t *senders_before;  /* by frame, and one more: active sources in earlier frames */
    uint32_t *sender;          /* by active source: its number; only if sources can be idle */
    uint32_t *state;           /* by packet: WAITING + degree, then 0 once it is decoded */
    uint32_t *first;           /* by packet: where its replicas start */
    uint8_t *jammed;           /* by slot */
    void *cells;               /* by slot: a word that the receiver keeps */
    void *words;               /* by replica, after SLACK words of padding */
    void *work;                /* by replica: a word that the receiver keeps */
    double *power;             /* by replica; only with capture */
    uint32_t *ready;           /* slots or packets to decode in this iteration; one per slot */
    uint32_t *members, *found; /* by replica; only for multiuser.h */
    double *shortfall;         /* by packets that a source lost: the utility that it lacks */
};

static inline size_t smaller(size_t a, size_t b) { return a < b ? a : b; }
static inline uint32_t degree_of(uint32_t state) { return state & (WAITING - 1); }
static inline uint32_t *narrow_replicas(const Simulator *s) { return (uint32_t *)s->words + SLACK; }
static inline uint64_t *wide_replicas(const Simulator *s) { return (uint64_t *)s->words + SLACK; }

static inline bool is_captured(const irsa_receiver *receiver, double power, double total) {
    return power >= receiver->sinr_threshold * (receiver->noise + (total - power));
}

bool irsa_reserve_replicas(Simulator *s);
void irsa_tally(const Simulator *s, irsa_totals *totals, int32_t *decoded);
