/* The order of the stages, for simulated frames and for a given one. */
#include "simulator.h"

irsa_path irsa_best_path(void) {
#ifdef HAS_AVX_PATHS
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
        return IRSA_AVX512;
    if (__builtin_cpu_supports("avx2")) return IRSA_AVX2;
#endif
    return IRSA_PORTABLE;
}

/* A narrow cell counts to 2^16 - 1, and jamming takes 2 of that. */
static void choose_width(Simulator *s) {
    s->slot_bits = s->slots <= 1 << NARROW && s->packets < (1 << 16) - 2 ? NARROW : WIDE;
}

/* A wide cell may count only to 255. A slot drawn at random that expects a quarter of its cell's
 * range exceeds it less than once in 10^60. Where one may, the lists of `detect` take over. */
static bool cells_suffice(const Simulator *s, bool drawn) {
    return s->slot_bits == NARROW || (drawn && s->replicas / s->slots < ones(count_bits(s)) / 4);
}

static void receive(Simulator *s, bool drawn) {
    if (s->model->receiver.capture)
        s->kernels->capture(s);
    else if (s->model->receiver.mud > 1 || !cells_suffice(s, drawn))
        s->kernels->detect(s);
    else
        s->kernels->peel(s);
}

bool irsa_run(Simulator *s, uint64_t seed, uint64_t first_frame, uint64_t frames,
              irsa_totals *totals, int32_t *decoded) {
    const irsa_model *model = s->model;
    s->max_degree = model->degrees[model->classes - 1];
    s->any_jammed = model->jam > 0;
    for (uint64_t done = 0; done < frames; done += s->frames) {
        s->frames = smaller(frames - done, model->batch_frames);
        s->slots = s->frames * model->slots;
        random_seed(&s->random, seed, first_frame + done);
        s->kernels->draw_traffic(s);
        if (!irsa_reserve_replicas(s)) return false;
        choose_width(s);
        s->kernels->place(s);
        if (model->receiver.capture) s->kernels->draw_powers(s);
        receive(s, true);
        irsa_tally(s, totals, decoded ? decoded + done * model->sources : NULL);
    }
    return true;
}

int64_t irsa_misplaced(Simulator *s, const uint32_t *degrees, const uint32_t *slots) {
    uint32_t *last_packet = s->ready;
    memset(last_packet, 0xff, s->model->slots * sizeof *last_packet);
    for (size_t packet = 0, i = 0; packet < s->model->sources; packet++)
        for (size_t end = i + degrees[packet]; i < end; i++) {
            if (slots[i] >= s->model->slots || last_packet[slots[i]] == packet) return i;
            last_packet[slots[i]] = packet;
        }
    return -1;
}

bool irsa_decode(Simulator *s, const uint32_t *degrees, const uint32_t *slots, const double *powers,
                 const uint8_t *jammed, uint8_t *decoded) {
    s->slots = s->model->slots;
    s->packets = s->model->sources;
    s->replicas = s->max_degree = 0;
    for (uint32_t packet = 0; packet < s->packets; packet++) {
        s->state[packet] = WAITING + degrees[packet];
        s->first[packet] = s->replicas;
        s->replicas += degrees[packet];
        if (degrees[packet] > s->max_degree) s->max_degree = degrees[packet];
    }
    if (!irsa_reserve_replicas(s)) return false;
    choose_width(s);
    for (uint32_t packet = 0; packet < s->packets; packet++)
        for (size_t i = s->first[packet]; i < s->first[packet] + degrees[packet]; i++)
            s->words[i] = packet << s->slot_bits | slots[i];
    if (s->model->receiver.capture) memcpy(s->power, powers, s->replicas * sizeof *powers);
    s->any_jammed = true;
    memcpy(s->jammed, jammed, s->slots);
    receive(s, false);
    for (uint32_t packet = 0; packet < s->packets; packet++) decoded[packet] = !s->state[packet];
    return true;
}
