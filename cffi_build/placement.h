/* Gives each replica a slot that no twin has. Included by kernels.h, once for each Word.
 *
 * Slots are drawn blindly and the few repeats are drawn again. No step favours any slot, so every
 * set of distinct slots is equally likely. */

/* Starts each replica at its packet's number and its frame's first slot. Always writing whole
 * groups, whose surplus the next packet overwrites, saves a branch on the degree. */
INLINE void NAME(lay_out)(Simulator *s, size_t group, bool one_group) {
    Word *restrict replicas = NAME(replicas)(s);
    const uint32_t *restrict state = s->state;
    uint32_t *restrict first = s->first;
    size_t packet = 0, count = 0;
    for (uint32_t frame = 0; frame < s->frames; frame++) {
        size_t end = s->senders_before[frame + 1] * s->model->packets;
        Word word = (Word)packet << HALF | frame * s->model->slots;
#pragma GCC unroll 4
        for (; packet < end; packet++, word += (Word)1 << HALF) {
            size_t degree = degree_of(state[packet]), done = 0;
            do NAME(fill)(replicas + count + done, word, group);
            while (!one_group && (done += group) < degree);
            first[packet] = count;
            count += degree;
        }
    }
}

INLINE Word NAME(redraw)(Simulator *s, Word replica) {
    uint32_t slots = s->model->slots, slot = replica & LOW;
    return replica - slot % slots + random_below(&s->random, slots);
}

/* The group may run on into later packets, whose words cannot be equal. */
INLINE bool NAME(is_taken)(const Simulator *s, Word replica, size_t group) {
    const Word *twins = NAME(replicas)(s) + s->first[replica >> HALF];
    Word taken = 0;
#pragma GCC unroll 1
    for (size_t i = 0; i < group; i++) taken |= twins[i] == replica;
    return taken;
}

/* For low degrees. Twins are neighbours, and a repeat is an equal word a few places back. */
INLINE void NAME(mend_by_comparing)(Simulator *s, size_t group) {
    _Alignas(64) Word marks[CHUNK + SLACK];
    uint32_t repeats[CHUNK + SLACK];
    NAME(Vector) start;
    for (size_t i = 0; i < LANES; i++) start[i] = (Word)i << HALF | LOW;
    /* Pad both ends with words that equal no replica, nor each other. */
    Word *before = NAME(replicas)(s) - SLACK, *after = NAME(replicas)(s) + s->replicas;
    for (Word i = 0; i < SLACK; i++) before[i] = ~i, after[i] = ~(i + SLACK);
    for (size_t from = 0; from < s->replicas; from += CHUNK) {
        size_t count = smaller(CHUNK, s->replicas - from);
        Word *replicas = NAME(replicas)(s) + from;
        NAME(Vector) places = start;
        size_t marked = 0;
        for (size_t i = 0; i < count; i += LANES, places += (Word)LANES << HALF) {
            NAME(Vector) these = VECTOR_AT(replicas + i), repeated = {0};
#pragma GCC unroll 16
            for (size_t back = 1; back < group; back++)
                repeated |= NAME(equal)(these, VECTOR_AT(replicas + i - back));
            VECTOR_AT(marks + marked) = repeated & places;
            marked += NAME(may_select)(repeated) * LANES;
        }
        for (size_t i = 0, found = NAME(select)(repeats, marks, marked); i < found; i++) {
            Word replica = replicas[repeats[i]];
            do replica = NAME(redraw)(s, replica);
            while (NAME(is_taken)(s, replica, group));
            replicas[repeats[i]] = replica;
        }
    }
}

/* For high degrees, and for runs of packets that must avoid each other: a slot remembers which
 * run came last. The reciprocal divides exactly while packet * run is below 2^40. */
KERNEL void NAME(mend_by_stamping)(Simulator *s, uint32_t run) {
    const uint64_t reciprocal = ((uint64_t)1 << 40) / run + 1;
    Word *replicas = NAME(replicas)(s);
    uint32_t *restrict stamps = s->ready;
    memset(stamps, 0xff, s->slots * sizeof *stamps);
#pragma GCC unroll 4
    for (size_t i = 0, count = s->replicas; i < count; i++) {
        Word replica = replicas[i];
        uint32_t stamp = (replica >> HALF) * reciprocal >> 40;
        while (__builtin_expect(stamps[replica & LOW] == stamp, false))
            replicas[i] = replica = NAME(redraw)(s, replica);
        stamps[replica & LOW] = stamp;
    }
}

INLINE void NAME(place_in_groups)(Simulator *s, size_t group, bool one_group) {
    const irsa_model *model = s->model;
    const uint32_t slots = model->slots;
    _Alignas(64) uint32_t draws[CHUNK];
    NAME(lay_out)(s, group, one_group);
    for (size_t from = 0; from < s->replicas; from += CHUNK) {
        size_t count = smaller(CHUNK, s->replicas - from);
        Word *restrict replicas = NAME(replicas)(s) + from;
        draw(&s->random, draws, count);
        for (size_t i = 0; i < count; i++) replicas[i] += below(draws[i], slots);
    }
    if (model->distinct_slots && model->packets > 1)
        NAME(mend_by_stamping)(s, model->packets);
    else if (!one_group)
        NAME(mend_by_stamping)(s, 1);
    else if (s->max_degree > 1)
        NAME(mend_by_comparing)(s, group);
}

KERNEL void NAME(place)(Simulator *s) { WITH_GROUP_SIZE(NAME(place_in_groups), s); }
