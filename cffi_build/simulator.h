/* The state that the simulator's parts share.
 *
 * A plain decoder spends most of its time on mispredicted branches. So small frames are joined
 * into a batch, one graph with disjoint parts, and every stage is a long flat loop over it:
 *
 *   traffic.h    who sends, with which degrees; which slots are jammed
 *   placement.h  a slot for each replica
 *   peeling.h    the collision receiver; or multiuser.h, for k-packet detection; or capture.h
 *   tally.c      sums per frame and per source
 *
 * Packets and slots are numbered through the batch. A replica is one 32-bit word, with its slot in
 * the low bits and a tag in the rest: as much of its packet's number as fits. In a narrow batch
 * that is all of it. A wide one, a single large frame, has blocks of packets in which tags start
 * again. */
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
#define NARROW 16       /* bits of a word that hold the slot */
#define WIDE 20

typedef struct irsa_simulator Simulator;

/* The stages that are compiled for each instruction set: see kernels.h. */
typedef void Stage(Simulator *);

typedef struct {
    Stage *draw_traffic, *place, *draw_powers, *peel, *detect, *capture;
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
    unsigned slot_bits; /* NARROW or WIDE */
    bool any_jammed;

    uint32_t *senders_before; /* by frame, and one more: active sources in earlier frames */
    uint32_t *sender;         /* by active source: its number; only if sources can be idle */
    uint32_t *state;          /* by packet: WAITING + degree, then 0 once it is decoded */
    uint32_t *first;          /* by packet: where its replicas start */
    uint8_t *jammed;          /* by slot */
    void *cells;              /* by slot: what the receiver keeps */
    uint32_t *ready;          /* slots or packets to decode in this iteration; one per slot */
    double *total;            /* by slot; only with capture */
    double *shortfall;        /* by packets that a source lost: the utility that it lacks */

    /* These have room for each replica. */
    uint32_t *words;
    uint32_t *taken;       /* the words of the packets decoded in this iteration */
    uint32_t *found;       /* a second list for the receiver */
    uint32_t *members;     /* packets, slot by slot; not for peeling.h */
    uint32_t *home;        /* each member's slot; only with capture */
    double *power, *level; /* in the order of the words and of the members; only with capture */
};

static inline size_t smaller(size_t a, size_t b) { return a < b ? a : b; }
static inline uint32_t ones(unsigned bits) { return (1u << bits) - 1; }
static inline uint32_t degree_of(uint32_t state) { return state & (WAITING - 1); }

/* The bits of a cell in peeling.h that the packets' numbers leave free: from 8 to 16. */
static inline unsigned count_bits(const Simulator *s) { return __builtin_clz(s->packets | 0xffff); }

/* The replicas from start to end, whose tags count from `packet`. */
typedef struct {
    uint32_t packet, next_packet;
    size_t start, end;
} Block;

/* Moves from a block of zeros to the first block, and on to the next. False after the last. */
static inline bool next_block(const Simulator *s, Block *block) {
    uint32_t packet = block->next_packet, next = packet + (1u << (32 - s->slot_bits));
    *block = (Block){packet, next, block->end, next < s->packets ? s->first[next] : s->replicas};
    return packet < s->packets;
}

bool irsa_reserve_replicas(Simulator *s);
void irsa_tally(const Simulator *s, irsa_totals *totals, int32_t *decoded);
