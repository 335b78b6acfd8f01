/* The receiver that decodes by SINR. Included by kernels.h.
 *
 * It keeps multiuser.h's lists, the power left in each slot, and each member's level: its power
 * until it is cancelled, then 0. With a threshold t, level >= t * (noise + total - level) says that
 * the level is at least the share t / (1 + t) of all that the slot holds. */

#define ROW 8 /* members of a slot that are compared at a time */

/* Returns -log((draw + 1/2) / 2^32) to 1e-11. Unlike the C library's logarithm, this is vectorised
 * and the same on every system. */
INLINE double exponential(uint32_t draw) {
    union {
        uint64_t bits;
        double value;
    } x = {0x4330000000000000 | (2 * (uint64_t)draw + 1)}, exponent; /* 2^52 plus an integer */
    x.value -= 0x1p52;
    /* Split it into a power of 2 and a mantissa between the square roots of 1/2 and of 2. */
    uint64_t biased = (x.bits + 0x95f619980c433) >> 52;
    exponent.bits = 0x4330000000000000 | biased;
    x.bits -= (biased - 1023) << 52;
    double r = (x.value - 1) / (x.value + 1), q = r * r;
    double series = 1 + q * (1. / 3 + q * (1. / 5 + q * (1. / 7 + q * (1. / 9 + q * (1. / 11)))));
    return (0x1p52 + 1023 + 33 - exponent.value) * 0.6931471805599453 - 2 * r * series;
}

KERNEL void draw_powers(Simulator *s) {
    _Alignas(64) uint32_t draws[CHUNK];
    for (size_t from = 0; from < s->replicas; from += CHUNK) {
        size_t count = smaller(CHUNK, s->replicas - from);
        double *restrict power = s->power + from;
        if (s->model->receiver.rayleigh) {
            draw(&s->random, draws, count);
            for (size_t i = 0; i < count; i++) power[i] = exponential(draws[i]);
        } else {
            for (size_t i = 0; i < count; i++) power[i] = 1;
        }
    }
}

/* Marks, for select_words, the packets in a row whose levels suffice. */
INLINE void mark_row(uint32_t *restrict marks, const uint32_t *restrict members,
                     const double *restrict level, double needed) {
#pragma GCC unroll 1
    for (size_t i = 0; i < ROW; i++) marks[i] = members[i] << 1 | (level[i] >= needed);
}

/* Opens the ready slots, lists in s->found the packets captured there, and returns how many. */
KERNEL size_t find_captured(Simulator *s, size_t slots) {
    const irsa_receiver *receiver = &s->model->receiver;
    const double share = receiver->sinr_threshold / (1 + receiver->sinr_threshold);
    const double noise = receiver->noise, *level = s->level, *total = s->total;
    const uint32_t *members = s->members, *ready = s->ready;
    uint32_t *marks = s->found;
    Crowd *crowds = s->cells;
    size_t marked = 0;
    for (size_t i = 0; i < slots; i++) {
        Crowd *crowd = crowds + ready[i];
        size_t start = crowd[0].start, count = crowd[1].start - start, done = 0;
        /* Rounding can leave an emptied slot's total just below 0. */
        double needed = share * (noise + __builtin_fabs(total[ready[i]]));
        do mark_row(marks + marked + done, members + start + done, level + start + done, needed);
        while ((done += ROW) < count);
        marked += count;
        crowd->left %= CLOSED;
    }
    return select_words(marks, marks, marked, 1);
}

/* A slot is visited again whenever it has changed. It is closed while it waits in s->ready. */
KERNEL void capture(Simulator *s) {
    const double removed = 1 - s->model->receiver.residual;
    const uint32_t *taken = s->taken, *home = s->home;
    uint32_t *ready = s->ready;
    double *level = s->level, *total = s->total;
    Crowd *crowds = s->cells;
    memset(total, 0, s->slots * sizeof *total);
    memset(level + s->replicas, 0, ROW * sizeof *level);
    list_members(s, true);
    size_t slots = first_ready(s, CLOSED - 1);
    for (uint32_t rounds = s->model->receiver.iterations; slots && rounds; rounds--) {
        size_t replicas = take_found(s, find_captured(s, slots));
        slots = 0;
        for (size_t i = 0; i < replicas; i++) {
            uint32_t slot = ready[slots] = home[taken[i]], left = crowds[slot].left;
            total[slot] -= removed * level[taken[i]];
            level[taken[i]] = 0;
            slots += left - 2 < CLOSED - 2; /* open, and not emptied */
            crowds[slot].left = (left - 1) | CLOSED;
        }
    }
}
