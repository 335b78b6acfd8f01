/* A simulator's memory, which depends on the size of one batch alone. */
#include <math.h>
#include <stdlib.h>

#include "simulator.h"

static const Kernels *const KERNELS[] = {
    [IRSA_PORTABLE] = &irsa_portable_kernels,
#ifdef HAS_AVX_PATHS
    [IRSA_AVX2] = &irsa_avx2_kernels,
    [IRSA_AVX512] = &irsa_avx512_kernels,
#endif
};

/* Returns an array with SLACK elements to spare after it, and as many words before it. */
static void *allocate(size_t count, size_t size) {
    uint32_t *memory = irsa_allocate((count + 2 * SLACK) * size + SLACK * sizeof *memory);
    return memory ? memory + SLACK : NULL;
}

static void release(void *const *arrays, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (arrays[i]) irsa_release((uint32_t *)arrays[i] - SLACK);
}

Simulator *irsa_new(const irsa_model *model, irsa_path path) {
    Simulator *s = calloc(1, sizeof *s);
    if (!s) return NULL;
    size_t frames = model->batch_frames, slots = frames * model->slots;
    size_t sources = frames * model->sources, packets = sources * model->packets;
    s->model = model;
    s->kernels = KERNELS[path];
    bool allocated = (s->senders_before = allocate(frames, sizeof(uint32_t))) &&
                     (s->sender = allocate(model->idle ? sources : 0, sizeof(uint32_t))) &&
                     (s->state = allocate(packets, sizeof(uint32_t))) &&
                     (s->first = allocate(packets, sizeof(uint32_t))) &&
                     (s->jammed = allocate(slots, sizeof(uint8_t))) &&
                     (s->cells = allocate(slots, sizeof(Crowd))) &&
                     (s->ready = allocate(slots, sizeof(uint32_t))) &&
                     (s->total = allocate(model->receiver.capture ? slots : 0, sizeof(double))) &&
                     (s->shortfall = allocate(model->packets, sizeof(double)));
    if (!allocated) {
        irsa_free(s);
        return NULL;
    }
    for (uint32_t lost = 0; lost <= model->packets; lost++)
        s->shortfall[lost] = log1p(lost / (1.0 + model->packets - lost));
    return s;
}

static void free_replicas(Simulator *s) {
    void *arrays[] = {s->words, s->taken, s->found, s->members, s->home, s->power, s->level};
    release(arrays, sizeof arrays / sizeof *arrays);
    s->words = s->taken = s->found = s->members = s->home = NULL;
    s->power = s->level = NULL;
    s->replica_capacity = 0;
}

/* The number of replicas is random, and far below its bound if the top degree is rare. */
bool irsa_reserve_replicas(Simulator *s) {
    if (s->replicas < s->replica_capacity) return true;
    free_replicas(s);
    if (s->replicas > SIZE_MAX / 16 || s->replicas > INT32_MAX) return false;
    size_t capacity = s->replicas + s->replicas / 8 + 1;
    size_t captured = s->model->receiver.capture ? capacity : 0;
    bool allocated = (s->words = allocate(capacity, sizeof(uint32_t))) &&
                     (s->taken = allocate(capacity, sizeof(uint32_t))) &&
                     (s->found = allocate(capacity, sizeof(uint32_t))) &&
                     (s->members = allocate(capacity, sizeof(uint32_t))) &&
                     (s->home = allocate(captured, sizeof(uint32_t))) &&
                     (s->power = allocate(captured, sizeof(double))) &&
                     (s->level = allocate(captured, sizeof(double)));
    if (allocated) s->replica_capacity = capacity;
    return allocated;
}

void irsa_free(Simulator *s) {
    free_replicas(s);
    void *arrays[] = {s->senders_before, s->sender, s->state, s->first,    s->jammed,
                      s->cells,          s->ready,  s->total, s->shortfall};
    release(arrays, sizeof arrays / sizeof *arrays);
    free(s);
}
