/* Runs assorted models on every instruction set, for the sanitizers to watch. Prints each model's
 * sums, which must not depend on the path, the compiler or the processor. */
#include <stdio.h>
#include <stdlib.h>

#include "simulator.h"

static Random dice;

static uint32_t up_to(uint32_t most) { return 1 + random_below(&dice, most); }
static bool one_in(uint32_t n) { return up_to(n) == 1; }

static void require(bool condition, const char *message) {
    if (condition) return;
    fprintf(stderr, "%s\n", message);
    exit(1);
}

static void simulate(const irsa_model *model) {
    uint64_t frames = up_to(2 * model->batch_frames);
    irsa_totals first = {0};
    uint64_t digest = 0;
    for (irsa_path path = IRSA_PORTABLE; path <= irsa_best_path(); path++) {
        irsa_simulator *simulator = irsa_new(model, path);
        int32_t *decoded = calloc(frames * model->sources, sizeof *decoded);
        irsa_totals totals = {0};
        require(simulator && irsa_run(simulator, 1, 0, frames, &totals, decoded), "no memory");
        require(irsa_run(simulator, 2, 0, frames, &totals, NULL), "no memory");
        if (path == IRSA_PORTABLE) first = totals;
        require(!memcmp(&first, &totals, sizeof totals), "the paths disagree");
        uint64_t mine = 0;
        for (size_t i = 0; i < frames * model->sources; i++) mine = scramble(mine + decoded[i] + 1);
        require(path == IRSA_PORTABLE || mine == digest, "the paths decode different packets");
        digest = mine;
        irsa_free(simulator);
        free(decoded);
    }
    printf("%.0f %.0f %.0f %.10g %u\n", first.sent, first.lost, first.lost_squared, first.shortfall,
           (unsigned)digest);
}

static void decode(irsa_model model, uint32_t max_degree) {
    model.packets = model.batch_frames = 1;
    size_t most = (size_t)model.sources * max_degree, replicas = 0;
    uint32_t *degrees = malloc(model.sources * sizeof *degrees);
    uint32_t *slots = malloc(most * sizeof *slots);
    double *powers = malloc(most * sizeof *powers);
    uint8_t *jammed = malloc(model.slots), *decoded = malloc(model.sources);
    for (uint32_t slot = 0; slot < model.slots; slot++) jammed[slot] = one_in(10);
    for (uint32_t packet = 0; packet < model.sources; packet++) {
        degrees[packet] = up_to(max_degree + 1) - 1;
        for (uint32_t i = 0, from = up_to(model.slots); i < degrees[packet]; i++, replicas++) {
            slots[replicas] = (from + i) % model.slots;
            powers[replicas] = up_to(4) - 1;
        }
    }
    for (irsa_path path = IRSA_PORTABLE; path <= irsa_best_path(); path++) {
        irsa_simulator *simulator = irsa_new(&model, path);
        require(simulator && irsa_misplaced(simulator, degrees, slots) < 0, "misplaced");
        require(irsa_decode(simulator, degrees, slots, powers, jammed, decoded), "no memory");
        irsa_free(simulator);
        if (path > IRSA_PORTABLE) continue;
        uint64_t digest = 0;
        for (uint32_t i = 0; i < model.sources; i++) digest = scramble(digest + decoded[i] + 1);
        printf("%u\n", (unsigned)digest);
    }
    free(degrees), free(slots), free(powers), free(jammed), free(decoded);
}

static void try_model(uint32_t slots, uint32_t packets, uint32_t rule) {
    static const uint32_t TOP_DEGREES[] = {1, 3, 4, 5, 8, 9, 16, 17, 40};
    uint32_t top = smaller(TOP_DEGREES[up_to(9) - 1], slots);
    uint32_t degrees[] = {up_to(smaller(top, 3)) - 1, top}, bounds[] = {UINT32_MAX / 10 * 7};
    bool regular = slots < 1000 && one_in(3);
    irsa_model model = {.slots = slots, .degrees = degrees + regular, .bounds = bounds};
    model.classes = 2 - regular;
    model.packets = slots < 1000 && one_in(2) ? up_to(smaller(packets, 9)) : 1;
    model.sources = packets / model.packets;
    model.batch_frames = up_to(1 + 2000 / (slots + packets));
    model.idle = one_in(4) ? (uint64_t)up_to(4) << 30 : 0;
    model.jam = one_in(4) ? (uint64_t)up_to(4) << 30 : 0;
    model.distinct_slots = one_in(2) && top * model.packets <= slots;
    model.receiver = (irsa_receiver){.iterations = UINT32_MAX, .mud = 1, .noise = 0.01};
    if (one_in(4)) model.receiver.iterations = up_to(3);
    if (rule == 2) model.receiver.mud += up_to(20);
    model.receiver.capture = rule == 3;
    model.receiver.rayleigh = one_in(2);
    model.receiver.sinr_threshold = 0.3 * up_to(8);
    model.receiver.residual = 0.05 * (up_to(3) - 1);
    simulate(&model);
    decode(model, top);
}

int main(void) {
    random_seed(&dice, 1, 0);
    for (int i = 0; i < 300; i++) {
        uint32_t slots = up_to(i % 2 ? 12 : 300);
        try_model(slots, up_to(2 * slots), 1 + i % 3);
    }
    /* Either side of the limits of narrow words. */
    for (uint32_t rule = 1; rule <= 3; rule++) {
        try_model(65536, 65533, rule);
        try_model(65537, 20000, rule);
        try_model(1000, 65534, rule);
        try_model(70000, 140000, rule);
    }
}
