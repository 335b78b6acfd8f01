/* A simulator's memory, which depends on the size of one batch alone. */
#define _DEFAULT_SOURCE
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "simulator.h"

static const Kernels *const KERNELS[] = {
    [IRSA_PORTABLE] = &irsa_portable_kernels,
#ifdef __x86_64__
    [IRSA_AVX2] = &irsa_avx2_kernels,
    [IRSA_AVX512] = &irsa_avx512_kernels,
#endif
};

#define HUGE_PAGE (2 << 20)

static void *allocate(size_t count, size_t size) {
    size_t bytes = (count + 2 * SLACK) * size;
    void *memory;
    if (posix_memalign(&memory, bytes < HUGE_PAGE ? 64 : HUGE_PAGE, bytes)) return NULL;
#ifdef MADV_HUGEPAGE
    /* A large frame is read at random, and small pages would miss the TLB on most reads. */
    if (bytes >= HUGE_PAGE) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memory;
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
                     (s->cells = allocate(slots, sizeof(uint64_t))) &&
                     (s->ready = allocate(slots, sizeof(uint32_t))) &&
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
    free(s->words), free(s->work), free(s->members), free(s->found), free(s->power);
    s->words = s->work = s->members = s->found = NULL;
    s->power = NULL;
    s->replica_capacity = 0;
}

/* The number of replicas is random, and far below its bound if the top degree is rare. */
bool irsa_reserve_replicas(Simulator *s) {
    if (s->replicas < s->replica_capacity) return true;
    free_replicas(s);
    if (s->replicas > SIZE_MAX / 16 || s->replicas > INT32_MAX) return false;
    size_t capacity = s->replicas + s->replicas / 8 + 1;
    const irsa_receiver *receiver = &s->model->receiver;
    size_t listed = receiver->capture || receiver->mud > 1 ? capacity : 0;
    bool allocated = (s->words = allocate(capacity, sizeof(uint64_t))) &&
                     (s->work = allocate(capacity, sizeof(uint64_t))) &&
                     (s->members = allocate(listed, sizeof(uint32_t))) &&
                     (s->found = allocate(listed, sizeof(uint32_t))) &&
                     (s->power = allocate(receiver->capture ? capacity : 0, sizeof(double)));
    if (allocated) s->replica_capacity = capacity;
    return allocated;
}

void irsa_free(Simulator *s) {
    free_replicas(s);
    free(s->senders_before), free(s->sender), free(s->state), free(s->first), free(s->jammed);
    free(s->cells), free(s->ready), free(s->shortfall);
    free(s);
}
