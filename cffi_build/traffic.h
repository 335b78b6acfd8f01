/* Who sends, with which degrees, and which slots are jammed. Included by kernels.h. */

#define PARTS (RANDOM_LANES * sizeof(uint64_t) / VECTOR_BYTES)

/* Fills draws[0..count), and up to DRAWS_PER_STEP beyond, with xoshiro256++. */
KERNEL void draw(Random *random, uint32_t *draws, size_t count) {
    Lanes s[4 * PARTS], *a = s, *b = a + PARTS, *c = b + PARTS, *d = c + PARTS;
    /* Copied vector by vector, since after a memcpy the state does not stay in registers. */
#pragma GCC unroll 16
    for (size_t i = 0; i < 4 * PARTS; i++) s[i] = ((Lanes *)random->lanes)[i];
    for (size_t done = 0; done < count; done += DRAWS_PER_STEP)
#pragma GCC unroll 4
        for (size_t i = 0; i < PARTS; i++) {
            Lanes sum = a[i] + d[i], shifted = b[i] << 17;
            ((Lanes *)(draws + done))[i] = (sum << 23 | sum >> 41) + a[i];
            c[i] ^= a[i], d[i] ^= b[i];
            b[i] ^= c[i], a[i] ^= d[i];
            c[i] ^= shifted, d[i] = d[i] << 45 | d[i] >> 19;
        }
#pragma GCC unroll 16
    for (size_t i = 0; i < 4 * PARTS; i++) ((Lanes *)random->lanes)[i] = s[i];
}

/* Lists one frame's active sources, and returns how many there are. */
KERNEL size_t draw_senders(Simulator *s, uint32_t *restrict sender) {
    const uint64_t idle = s->model->idle;
    const size_t sources = s->model->sources;
    _Alignas(64) uint32_t draws[CHUNK];
    size_t active = 0;
    for (size_t from = 0; from < sources; from += CHUNK) {
        size_t count = smaller(CHUNK, sources - from);
        draw(&s->random, draws, count);
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++) {
            sender[active] = from + i;
            active += draws[i] >= idle;
        }
    }
    return active;
}

KERNEL void draw_degrees(Simulator *s) {
    const irsa_model *model = s->model;
    _Alignas(64) uint32_t draws[CHUNK];
    s->replicas = 0;
    for (size_t from = 0; from < s->packets; from += CHUNK) {
        size_t count = smaller(CHUNK, s->packets - from);
        uint32_t *restrict state = s->state + from;
        uint32_t least = WAITING + model->degrees[0], replicas = 0;
        if (model->classes > 1) draw(&s->random, draws, count);
        for (size_t i = 0; i < count; i++) state[i] = least;
        for (size_t c = 0; c + 1 < model->classes; c++) {
            uint32_t bound = model->bounds[c], step = model->degrees[c + 1] - model->degrees[c];
            for (size_t i = 0; i < count; i++) state[i] += draws[i] >= bound ? step : 0;
        }
        for (size_t i = 0; i < count; i++) replicas += degree_of(state[i]);
        s->replicas += replicas;
    }
}

KERNEL void draw_jamming(Simulator *s) {
    const uint32_t highest = s->model->jam - 1;
    _Alignas(64) uint32_t draws[CHUNK];
    for (size_t from = 0; from < s->slots; from += CHUNK) {
        size_t count = smaller(CHUNK, s->slots - from);
        uint8_t *restrict jammed = s->jammed + from;
        draw(&s->random, draws, count);
        for (size_t i = 0; i < count; i++) jammed[i] = draws[i] <= highest;
    }
}

KERNEL void draw_traffic(Simulator *s) {
    const irsa_model *model = s->model;
    uint32_t senders = s->senders_before[0] = 0;
    for (uint32_t frame = 0; frame < s->frames; frame++) {
        senders += model->idle ? draw_senders(s, s->sender + senders) : model->sources;
        s->senders_before[frame + 1] = senders;
    }
    s->packets = senders * model->packets;
    draw_degrees(s);
    if (s->any_jammed) draw_jamming(s);
}
