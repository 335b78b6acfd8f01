/* The receiver with k-packet detection. Included by kernels.h.
 *
 * Unlike peeling.h it needs a list of each slot's members. An iteration visits the slots in
 * s->ready, collects their packets in s->found, and cancels those. */

/* A counting sort of the packets by slot. With capture, each replica's power and slot go with it,
 * and its word becomes its place in those lists. */
INLINE void list_members(Simulator *s, bool capture) {
    uint32_t *restrict words = s->words, *restrict members = s->members;
    Crowd *restrict crowds = s->cells;
    const unsigned bits = s->slot_bits;
    memset(crowds, 0, (s->slots + 1) * sizeof *crowds);
#pragma GCC unroll 4
    for (size_t i = 0, count = s->replicas; i < count; i++) crowds[words[i] & ones(bits)].left++;
    for (uint32_t slot = 0, slots = s->slots, end = 0; slot <= slots; slot++)
        crowds[slot].start = end += crowds[slot].left;
    for (Block block = {0}; next_block(s, &block);)
#pragma GCC unroll 4
        for (size_t i = block.start, end = block.end; i < end; i++) {
            uint32_t slot = words[i] & ones(bits), place = --crowds[slot].start;
            members[place] = block.packet + (words[i] >> bits);
            if (!capture) continue;
            s->level[place] = s->power[i], s->home[place] = slot, words[i] = place;
            s->total[slot] += s->power[i];
        }
}

/* Lists the slots with from 1 to `most` packets, and returns how many. A jammed slot is closed. */
KERNEL size_t first_ready(Simulator *s, uint32_t most) {
    Crowd *restrict crowds = s->cells;
    uint32_t *restrict ready = s->ready;
    size_t count = 0;
    for (size_t slot = 0, slots = s->slots; slot < slots; slot++) {
        if (s->any_jammed) crowds[slot].left += s->jammed[slot] * CLOSED;
        ready[count] = slot;
        count += crowds[slot].left - 1 < most;
    }
    return count;
}

KERNEL size_t take_found(Simulator *s, size_t packets) {
    return WITH_GROUP_SIZE(take, s, s->found, packets, false);
}

KERNEL void detect(Simulator *s) {
    const uint32_t mud = s->model->receiver.mud, mask = ones(s->slot_bits), *taken = s->taken;
    uint32_t *ready = s->ready, *members = s->members, *found = s->found;
    Crowd *crowds = s->cells;
    list_members(s, false);
    size_t slots = first_ready(s, mud);
    for (uint32_t left = s->model->receiver.iterations; slots && left; left--) {
        size_t packets = 0;
        for (size_t i = 0; i < slots; i++) {
            size_t start = crowds[ready[i]].start, count = crowds[ready[i] + 1].start - start;
            size_t done = 0;
            do copy_words(found + packets + done, members + start + done, 16);
            while ((done += 16) < count);
            packets += count;
        }
        size_t replicas = take_found(s, packets);
        slots = 0;
#pragma GCC unroll 4
        for (size_t i = 0; i < replicas; i++) {
            uint32_t slot = ready[slots] = taken[i] & mask;
            slots += --crowds[slot].left == mud;
        }
    }
}
