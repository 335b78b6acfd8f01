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
        NAME(Vector) words = (NAME(Vector)){0} + ((Word)packet << HALF | frame * s->model->slots);
        const size_t step = smaller(group, sizeof words / sizeof(Word));
#pragma GCC unroll 4
        for (; packet < end; packet++, words += (Word)1 << HALF) {
            size_t degree = degree_of(state[packet]), done = 0;
            do
                for (size_t i = 0; i < group; i += step)
                    memcpy(replicas + count + done + i, &words, step * sizeof(Word));
            while (!one_group && (done += group) < degree);
            first[packet] = count;
            count += degree;
        }
    }
}

KERNEL Word NAME(redraw)(Simulator *s, Word replica) {
    uint32_t slots = s->model->slots, slot = replica & LOW;
    return replica - slot % slots + random_below(&s->random, slots);
}

KERNEL bool NAME(is_taken)(const Simulator *s, Word replica) {
    const Word *twins = NAME(replicas)(s) + s->first[replica >> HALF];
    bool taken = false;
    for (size_t i = 0, degree = degree_of(s->state[replica >> HALF]); i < degree; i++)
        taken |= twins[i] == replica;
    return taken;
}

/* For low degrees. Twins are neighbours, and a repeat is an equal word a few places back. */
KERNEL void NAME(mend_by_comparing)(Simulator *s) {
    const size_t lanes = sizeof(NAME(Vector)) / sizeof(Word), max_degree = s->max_degree;
    _Alignas(64) Word marks[CHUNK + SLACK];
    uint32_t repeats[CHUNK + SLACK];
    NAME(Vector) start;
    for (size_t i = 0; i < lanes; i++) start[i] = (Word)i << HALF | LOW;
    memset(NAME(replicas)(s) - SLACK, 0xff, SLACK * sizeof(Word));
    for (size_t from = 0; from < s->replicas; from += CHUNK) {
        size_t count = smaller(CHUNK, s->replicas - from);
        Word *replicas = NAME(replicas)(s) + from;
        NAME(Vector) places = start;
        for (size_t i = 0; i < count; i += lanes, places += (Word)lanes << HALF) {
            NAME(Vector) these, earlier, repeated = {0};
            memcpy(&these, replicas + i, sizeof these);
            for (size_t back = 1; back < max_degree; back++) {
                memcpy(&earlier, replicas + i - back, sizeof earlier);
                repeated |= (NAME(Vector))(these == earlier);
            }
            repeated &= places;
            memcpy(marks + i, &repeated, sizeof repeated);
        }
        for (size_t i = 0, found = NAME(select)(repeats, marks, count); i < found; i++) {
            Word replica = replicas[repeats[i]];
            do replica = NAME(redraw)(s, replica);
            while (NAME(is_taken)(s, replica));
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

KERNEL void NAME(place)(Simulator *s) {
    const irsa_model *model = s->model;
    const uint32_t slots = model->slots;
    _Alignas(64) uint32_t draws[CHUNK];
    WITH_GROUP_SIZE(NAME(lay_out), s);
    for (size_t from = 0; from < s->replicas; from += CHUNK) {
        size_t count = smaller(CHUNK, s->replicas - from);
        Word *restrict replicas = NAME(replicas)(s) + from;
        draw(&s->random, draws, count);
        for (size_t i = 0; i < count; i++) replicas[i] += below(draws[i], slots);
    }
    if (model->distinct_slots && model->packets > 1)
        NAME(mend_by_stamping)(s, model->packets);
    else if (s->max_degree > MAX_COMPARED_DEGREE)
        NAME(mend_by_stamping)(s, 1);
    else if (s->max_degree > 1)
        NAME(mend_by_comparing)(s);
}
