/* The collision receiver. Included by kernels.h.
 *
 * A packet's trace is its number followed by count_bits ones, and a slot's cell is the sum of the
 * traces of the packets that it still holds. The low bits are then minus their number, and when
 * those are all ones, one packet is left and the rest names it. An iteration takes every such
 * packet, lists its replicas and subtracts them.
 *
 * In a narrow batch a replica's word holds all of its trace. `wide` is a constant in every call. */

#define SCAN_ADVANTAGE (LANES < 8 ? 1 : LANES / 4) /* slots scanned for each replica tracked */
#define AHEAD 64 /* elements to prefetch, in wide batches: they outgrow the nearer caches */

INLINE uint32_t slot_of(uint32_t word, bool wide) { return word & ones(wide ? WIDE : NARROW); }
INLINE uint32_t trace_of(uint32_t packet, unsigned bits) { return packet << bits | ones(bits); }

INLINE void fill_cells(Simulator *s, bool wide) {
    const uint32_t *restrict words = s->words;
    const uint8_t *restrict jammed = s->jammed;
    uint32_t *restrict cells = s->cells;
    const uint32_t unit = 1 << count_bits(s), two = 2 * (unit - 1);
    if (s->any_jammed) /* by two packets that are never decoded */
        for (size_t i = 0, slots = s->slots; i < slots; i++) cells[i] = jammed[i] ? two : 0;
    else
        memset(cells, 0, s->slots * sizeof *cells);
    if (!wide) {
#pragma GCC unroll 4
        for (size_t i = 0, count = s->replicas; i < count; i++)
            cells[slot_of(words[i], false)] += words[i] | ones(NARROW);
        return;
    }
    for (Block block = {0}; next_block(s, &block);) {
        const uint32_t base = trace_of(block.packet, count_bits(s));
#pragma GCC unroll 4
        for (size_t i = block.start, end = block.end; i < end; i++)
            cells[slot_of(words[i], true)] += base + (words[i] >> WIDE) * unit;
    }
}

/* Marks the ready packets as decoded, copies their replicas' words to s->taken and returns how
 * many. A packet that comes up again has degree 0 by then, so its copy is overwritten. */
INLINE size_t take(Simulator *s, const uint32_t *restrict ready, size_t packets, bool with_traces,
                   size_t group, bool one_group) {
    const uint32_t *restrict words = s->words, *restrict first = s->first;
    uint32_t *restrict state = s->state, *restrict taken = s->taken, *restrict traces = s->found;
    const unsigned bits = count_bits(s);
    size_t count = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < packets; i++) {
        if (with_traces && i + AHEAD < packets) {
            __builtin_prefetch(state + ready[i + AHEAD]);
            __builtin_prefetch(first + ready[i + AHEAD]);
            __builtin_prefetch(words + first[ready[i + AHEAD / 2]]);
            __builtin_prefetch(words + first[ready[i + AHEAD / 2]] + group - 1);
        }
        size_t packet = ready[i], degree = degree_of(state[packet]), done = 0;
        do {
            copy_words(taken + count + done, words + first[packet] + done, group);
            if (with_traces) fill_words(traces + count + done, each(trace_of(packet, bits)), group);
        } while (!one_group && (done += group) < degree);
        count += degree;
        state[packet] = 0;
    }
    return count;
}

/* Cancels the replicas in s->taken, lists the packets that this leaves alone in a slot, and
 * returns how many. If much has changed it is cheaper to look at every slot than to keep track. */
INLINE size_t cancel(Simulator *s, size_t count, bool wide) {
    const uint32_t *restrict taken = s->taken, *restrict traces = s->found;
    uint32_t *restrict cells = s->cells, *restrict changed = s->ready;
    const unsigned bits = wide ? count_bits(s) : NARROW;
    if (count > s->slots / SCAN_ADVANTAGE) {
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            cells[slot_of(taken[i], wide)] -= wide ? traces[i] : taken[i] | ones(NARROW);
        return select_words(changed, cells, s->slots, bits);
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        if (wide && i + AHEAD < count) __builtin_prefetch(cells + slot_of(taken[i + AHEAD], wide));
        changed[i] = cells[slot_of(taken[i], wide)] -= wide ? traces[i] : taken[i] | ones(NARROW);
    }
    return select_words(changed, changed, count, bits);
}

INLINE void peel_batch(Simulator *s, bool wide) {
    fill_cells(s, wide);
    size_t ready = select_words(s->ready, s->cells, s->slots, wide ? count_bits(s) : NARROW);
    /* A packet's only replica is decoded where it is alone, so cancelling it frees nothing. */
    for (uint32_t left = s->max_degree > 1 ? s->model->receiver.iterations : 1; ready;) {
        size_t taken = WITH_GROUP_SIZE(take, s, s->ready, ready, wide);
        ready = --left ? cancel(s, taken, wide) : 0;
    }
}

KERNEL void peel(Simulator *s) {
    s->slot_bits == WIDE ? peel_batch(s, true) : peel_batch(s, false);
}
