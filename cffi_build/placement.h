/* Gives each replica a slot that no twin has. Included by kernels.h.
 *
 * Slots are drawn blindly and the few repeats are drawn again. No step favours any slot, so every
 * set of distinct slots is equally likely. */

/* Starts each replica at its packet's tag and its frame's first slot. Always writing whole
 * groups, whose surplus the next packet overwrites, saves a branch on the degree. */
INLINE void lay_out(Simulator *s, size_t group, bool one_group) {
    uint32_t *restrict words = s->words, *restrict first = s->first;
    const uint32_t *restrict state = s->state, step = 1 << s->slot_bits;
    size_t packet = 0, count = 0;
    for (uint32_t frame = 0; frame < s->frames; frame++) {
        size_t end = s->senders_before[frame + 1] * s->model->packets;
        Vector word = each(packet * step | frame * s->model->slots);
#pragma GCC unroll 4
        for (; packet < end; packet++, word += step) {
            size_t degree = degree_of(state[packet]), done = 0;
            do fill_words(words + count + done, word, group);
            while (!one_group && (done += group) < degree);
            first[packet] = count;
            count += degree;
        }
    }
}

KERNEL void draw_slots(Simulator *s) {
    const uint32_t slots = s->model->slots;
    _Alignas(64) uint32_t draws[CHUNK];
    for (size_t from = 0; from < s->replicas; from += CHUNK) {
        size_t count = smaller(CHUNK, s->replicas - from);
        uint32_t *restrict words = s->words + from;
        draw(&s->random, draws, count);
        if (VECTOR_BYTES > 16 && slots <= 1 << 16) /* below(), in cheaper products of 32 bits */
            for (size_t i = 0; i < count; i++)
                words[i] += ((draws[i] >> 16) * slots + ((draws[i] & 0xffff) * slots >> 16)) >> 16;
        else
            for (size_t i = 0; i < count; i++) words[i] += below(draws[i], slots);
    }
}

INLINE uint32_t redraw(Simulator *s, uint32_t word) {
    uint32_t slots = s->model->slots, slot = word & ones(s->slot_bits);
    return word - slot % slots + random_below(&s->random, slots);
}

/* The window runs on into other packets, whose words cannot be equal. */
INLINE bool is_taken(const uint32_t *replica, uint32_t word, size_t group) {
    uint32_t taken = 0;
#pragma GCC unroll 1
    for (size_t i = 0; i < 2 * group; i++) taken |= (replica - group)[i] == word;
    return taken;
}

/* For low degrees. Twins are neighbours, and a repeat is an equal word a few places back. */
INLINE void mend_by_comparing(Simulator *s, size_t group) {
    _Alignas(64) uint32_t marks[CHUNK + SLACK];
    Vector start;
    for (size_t i = 0; i < LANES; i++) start[i] = i << 16 | 0xffff;
    /* Pad both ends with words that equal no replica, nor each other. */
    uint32_t *before = s->words - SLACK, *after = s->words + s->replicas;
    for (uint32_t i = 0; i < SLACK; i++) before[i] = ~i, after[i] = ~(i + SLACK);
    for (size_t from = 0; from < s->replicas; from += CHUNK) {
        size_t count = smaller(CHUNK, s->replicas - from), marked = 0;
        uint32_t *words = s->words + from;
        Vector places = start;
        for (size_t i = 0; i < count; i += LANES, places += (uint32_t)LANES << 16) {
            Vector these = VECTOR_AT(words + i), repeated = {0};
#pragma GCC unroll 16
            for (size_t back = 1; back < group; back++)
                repeated |= (Vector)(these == VECTOR_AT(words + i - back));
            VECTOR_AT(marks + marked) = repeated & places;
            marked += may_select(repeated) * LANES;
        }
        for (size_t i = 0, found = select_words(marks, marks, marked, 16); i < found; i++) {
            uint32_t *replica = words + marks[i], word = *replica;
            do word = redraw(s, word);
            while (is_taken(replica, word, group));
            *replica = word;
        }
    }
}

/* For high degrees, and for runs of packets that must avoid each other: a slot remembers which
 * run came last. The reciprocal divides exactly while packet * run is below 2^40. */
KERNEL void mend_by_stamping(Simulator *s, uint32_t run) {
    const uint64_t reciprocal = ((uint64_t)1 << 40) / run + 1;
    const unsigned bits = s->slot_bits;
    uint32_t *words = s->words, *restrict stamps = s->ready;
    memset(stamps, 0xff, s->slots * sizeof *stamps);
    for (Block block = {0}; next_block(s, &block);)
#pragma GCC unroll 4
        for (size_t i = block.start, end = block.end; i < end; i++) {
            uint32_t word = words[i], stamp = (block.packet + (word >> bits)) * reciprocal >> 40;
            while (__builtin_expect(stamps[word & ones(bits)] == stamp, false))
                words[i] = word = redraw(s, word);
            stamps[word & ones(bits)] = stamp;
        }
}

INLINE void place_in_groups(Simulator *s, size_t group, bool one_group) {
    const irsa_model *model = s->model;
    /* Where most packets fade altogether, neighbours may be a block apart and share a tag. */
    bool sparse = model->classes > 1 && !model->degrees[0] && model->bounds[0] > UINT32_MAX / 2;
    lay_out(s, group, one_group);
    draw_slots(s);
    if (model->distinct_slots && model->packets > 1)
        mend_by_stamping(s, model->packets);
    else if (!one_group || (sparse && s->slot_bits != NARROW))
        mend_by_stamping(s, 1);
    else if (s->max_degree > 1)
        mend_by_comparing(s, group);
}

KERNEL void place(Simulator *s) { WITH_GROUP_SIZE(place_in_groups, s); }
