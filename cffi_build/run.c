/* The order of the stages, for simulated frames and for a given one. */
#include <math.h>

#include "simulator.h"

irsa_path irsa_best_path(void) {
#ifdef HAS_AVX_PATHS
    if (__builtin_cpu_supports("avx512bw")) return IRSA_AVX512;
    if (__builtin_cpu_supports("avx2")) return IRSA_AVX2;
#endif
    return IRSA_PORTABLE;
}

/* A narrow cell counts to 2^16 - 1, and jamming takes 2 of that. */
static bool is_narrow(const Simulator *s) {
    return s->slots <= 1 << 16 && s->packets < (1 << 16) - 2;
}

static const Stages *stages(const Simulator *s) {
    return is_narrow(s) ? &s->kernels->narrow : &s->kernels->wide;
}

static void draw_powers(Simulator *s) {
    bool rayleigh = s->model->receiver.rayleigh;
    for (size_t i = 0; i < s->replicas; i++)
        s->power[i] = rayleigh ? -log(random_fraction(&s->random)) : 1;
}

static void receive(Simulator *s) {
    if (s->model->receiver.capture)
        stages(s)->capture(s);
    else if (s->model->receiver.mud > 1)
        stages(s)->detect(s);
    else
        stages(s)->peel(s);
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
        stages(s)->place(s);
        if (model->receiver.capture) draw_powers(s);
        receive(s);
        irsa_tally(s, totals, decoded ? decoded + done * model->sources : NULL);
    }
    return true;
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
    for (uint32_t packet = 0; packet < s->packets; packet++)
        for (size_t i = s->first[packet]; i < s->first[packet] + degrees[packet]; i++) {
            if (is_narrow(s))
                narrow_replicas(s)[i] = packet << 16 | slots[i];
            else
                wide_replicas(s)[i] = (uint64_t)packet << 32 | slots[i];
            if (s->model->receiver.capture) s->power[i] = powers[i];
        }
    s->any_jammed = true;
    memcpy(s->jammed, jammed, s->slots);
    receive(s);
    for (uint32_t packet = 0; packet < s->packets; packet++) decoded[packet] = !s->state[packet];
    return true;
}
