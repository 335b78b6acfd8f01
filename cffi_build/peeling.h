/* The collision receiver. Included by kernels.h, once for each Word.
 *
 * A slot's cell is the sum of `replica | LOW` over the packets that it still holds. The low half
 * is then minus their number, and when that is all ones, one packet is left and the high half
 * names it. An iteration takes every such packet, lists its replicas and subtracts them. */

#define SCAN_ADVANTAGE (LANES < 8 ? 1 : LANES / 4) /* slots scanned while one replica is tracked   \
                                                    */
#define AHEAD 64 /* elements to prefetch, in wide batches: they outgrow the nearer caches */

KERNEL void NAME(fill_cells)(Simulator *s) {
    const Word *restrict replicas = NAME(replicas)(s);
    const uint8_t *restrict jammed = s->jammed;
    Word *restrict cells = s->cells;
    if (s->any_jammed) /* by two packets that are never decoded */
        for (size_t i = 0, slots = s->slots; i < slots; i++) cells[i] = jammed[i] ? 2 * LOW : 0;
    else
        memset(cells, 0, s->slots * sizeof(Word));
#pragma GCC unroll 4
    for (size_t i = 0, count = s->replicas; i < count; i++)
        cells[replicas[i] & LOW] += replicas[i] | LOW;
}

/* Marks the ready packets as decoded, copies their replicas to s->work and returns how many.
 * A packet that comes up again has degree 0 by then, so its copy is overwritten. */
INLINE size_t NAME(take)(Simulator *s, const uint32_t *restrict ready, size_t packets, size_t group,
                         bool one_group) {
    const Word *restrict replicas = NAME(replicas)(s);
    const uint32_t *restrict first = s->first;
    uint32_t *restrict state = s->state;
    Word *restrict taken = s->work;
    size_t count = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < packets; i++) {
        if (IS_WIDE && i + AHEAD < packets) {
            __builtin_prefetch(state + ready[i + AHEAD]);
            __builtin_prefetch(first + ready[i + AHEAD]);
            __builtin_prefetch(replicas + first[ready[i + AHEAD / 2]]);
            __builtin_prefetch(replicas + first[ready[i + AHEAD / 2]] + group - 1);
        }
        size_t packet = ready[i], degree = degree_of(state[packet]), done = 0;
        do NAME(copy)(taken + count + done, replicas + first[packet] + done, group);
        while (!one_group && (done += group) < degree);
        count += degree;
        state[packet] = 0;
    }
    return count;
}

/* Cancels the replicas in s->work, lists the packets that this leaves alone in a slot, and
 * returns how many. If much has changed it is cheaper to look at every slot than to keep track. */
KERNEL size_t NAME(cancel)(Simulator *s, size_t count) {
    Word *restrict cells = s->cells, *restrict taken = s->work;
    if (count > s->slots / SCAN_ADVANTAGE) {
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++) cells[taken[i] & LOW] -= taken[i] | LOW;
        return NAME(select)(s->ready, cells, s->slots);
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        if (IS_WIDE && i + AHEAD < count) __builtin_prefetch(cells + (taken[i + AHEAD] & LOW));
        taken[i] = cells[taken[i] & LOW] -= taken[i] | LOW;
    }
    return NAME(select)(s->ready, taken, count);
}

KERNEL void NAME(peel)(Simulator *s) {
    NAME(fill_cells)(s);
    size_t ready = NAME(select)(s->ready, s->cells, s->slots);
    for (uint32_t left = s->model->receiver.iterations; ready;) {
        size_t taken = WITH_GROUP_SIZE(NAME(take), s, s->ready, ready);
        ready = --left ? NAME(cancel)(s, taken) : 0;
    }
}
