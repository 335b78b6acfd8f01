/* Receivers that can take a packet out of a crowded slot: k-packet detection and SINR capture.
 * Included by kernels.h, once for each Word.
 *
 * Unlike peeling.h they need a list of each slot's members. An iteration visits the slots in
 * s->ready, collects the packets that they give in s->found, and cancels those. */

/* A counting sort by slot, of packets or of positions among the replicas. */
INLINE void NAME(list_members)(Simulator *s, bool positions) {
    const Word *restrict replicas = NAME(replicas)(s);
    uint32_t *restrict members = s->members;
    Crowd *restrict crowds = s->cells;
    memset(crowds, 0, (s->slots + 1) * sizeof *crowds);
#pragma GCC unroll 4
    for (size_t i = 0, count = s->replicas; i < count; i++) crowds[replicas[i] & LOW].left++;
    for (uint32_t slot = 0, slots = s->slots, end = 0; slot <= slots; slot++)
        crowds[slot].start = end += crowds[slot].left;
#pragma GCC unroll 4
    for (size_t i = s->replicas; i > 0; i--) {
        Word replica = replicas[i - 1];
        members[--crowds[replica & LOW].start] = positions ? i - 1 : replica >> HALF;
    }
}

/* Lists the slots with from 1 to `most` packets, and returns how many. A jammed slot is closed. */
KERNEL size_t NAME(first_ready)(Simulator *s, uint32_t most) {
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

KERNEL void NAME(detect)(Simulator *s) {
    const uint32_t mud = s->model->receiver.mud;
    const Word *taken = s->work;
    uint32_t *ready = s->ready, *members = s->members, *found = s->found;
    Crowd *crowds = s->cells;
    NAME(list_members)(s, false);
    size_t slots = NAME(first_ready)(s, mud);
    for (uint32_t left = s->model->receiver.iterations; slots && left; left--) {
        size_t packets = 0;
        for (size_t i = 0; i < slots; i++) {
            size_t start = crowds[ready[i]].start, count = crowds[ready[i] + 1].start - start;
            size_t done = 0;
            do narrow_copy(found + packets + done, members + start + done, 16);
            while ((done += 16) < count);
            packets += count;
        }
        size_t replicas = WITH_GROUP_SIZE(NAME(take), s, found, packets);
        slots = 0;
#pragma GCC unroll 4
        for (size_t i = 0; i < replicas; i++) {
            uint32_t slot = ready[slots] = taken[i] & LOW;
            slots += --crowds[slot].left == mud;
        }
    }
}

/* Adds the packets whose SINR suffices in a slot to s->found, and returns its new length. */
KERNEL size_t NAME(capture_in_slot)(Simulator *s, uint32_t slot, size_t found) {
    const irsa_receiver *receiver = &s->model->receiver;
    const Crowd *crowd = (Crowd *)s->cells + slot;
    const uint32_t *begin = s->members + crowd[0].start, *end = s->members + crowd[1].start;
    const Word *replicas = NAME(replicas)(s);
    const double heard[] = {receiver->residual, 1}, wanted[] = {0, 1};
    double total = 0, strongest = 0;
    for (const uint32_t *member = begin; member < end; member++) {
        size_t waiting = s->state[replicas[*member] >> HALF] / WAITING;
        double signal = s->power[*member] * wanted[waiting];
        total += s->power[*member] * heard[waiting];
        strongest = signal > strongest ? signal : strongest;
    }
    if (!is_captured(receiver, strongest, total)) return found;
    for (const uint32_t *member = begin; member < end; member++) {
        s->found[found] = replicas[*member] >> HALF;
        found += is_captured(receiver, s->power[*member], total);
    }
    return found;
}

/* A slot is visited again whenever it has changed. It is closed while it waits in s->ready. */
KERNEL void NAME(capture)(Simulator *s) {
    const Word *taken = s->work;
    uint32_t *ready = s->ready;
    Crowd *crowds = s->cells;
    NAME(list_members)(s, true);
    size_t slots = NAME(first_ready)(s, CLOSED - 1);
    for (uint32_t left = s->model->receiver.iterations; slots && left; left--) {
        size_t packets = 0;
        for (size_t i = 0; i < slots; i++)
            if (crowds[ready[i]].left %= CLOSED)
                packets = NAME(capture_in_slot)(s, ready[i], packets);
        size_t replicas = WITH_GROUP_SIZE(NAME(take), s, s->found, packets);
        slots = 0;
        for (size_t i = 0; i < replicas; i++) {
            uint32_t slot = ready[slots] = taken[i] & LOW, rest = crowds[slot].left - 1;
            slots += rest < CLOSED;
            crowds[slot].left = rest | CLOSED;
        }
    }
}
