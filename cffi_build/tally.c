/* Turns a decoded batch into sums per frame and per source. */
#include "simulator.h"

static uint32_t count_lost(const uint32_t *state, size_t packets) {
    uint32_t lost = 0;
    for (size_t i = 0; i < packets; i++) lost += state[i] / WAITING;
    return lost;
}

/* Returns the shortfall of one frame's active sources. */
static double sum_shortfalls(const Simulator *s, uint32_t frame) {
    const uint32_t packets = s->model->packets;
    double shortfall = 0;
    for (size_t i = s->senders_before[frame]; i < s->senders_before[frame + 1]; i++)
        shortfall += s->shortfall[count_lost(s->state + i * packets, packets)];
    return shortfall;
}

/* Notes what each of one frame's active sources delivered. */
static void note_decoded(const Simulator *s, uint32_t frame, int32_t *restrict decoded) {
    const size_t packets = s->model->packets, from = s->senders_before[frame];
    const size_t senders = s->senders_before[frame + 1] - from;
    const uint32_t *state = s->state + from * packets;
    if (packets == 1 && !s->model->idle)
        for (size_t i = 0; i < senders; i++) decoded[i] = !state[i];
    else
        for (size_t i = 0; i < senders; i++)
            decoded[s->model->idle ? s->sender[from + i] : i] =
                packets - count_lost(state + i * packets, packets);
}

void irsa_tally(const Simulator *s, irsa_totals *totals, int32_t *decoded) {
    const irsa_model *model = s->model;
    irsa_totals sum = *totals;
    for (uint32_t frame = 0; frame < s->frames; frame++) {
        size_t before = s->senders_before[frame];
        uint32_t senders = s->senders_before[frame + 1] - before;
        double sent = senders * model->packets;
        double lost = count_lost(s->state + before * model->packets, senders * model->packets);
        double shortfall = (model->sources - senders) * s->shortfall[model->packets];
        shortfall +=
            lost > 1 && model->packets > 1 ? sum_shortfalls(s, frame) : lost * s->shortfall[1];
        if (decoded) note_decoded(s, frame, decoded + frame * model->sources);
        sum.sent += sent;
        sum.lost += lost;
        sum.shortfall += shortfall;
        sum.sent_squared += sent * sent;
        sum.lost_squared += lost * lost;
        sum.sent_by_lost += sent * lost;
        sum.shortfall_squared += shortfall * shortfall;
    }
    sum.frames += s->frames;
    *totals = sum;
}
