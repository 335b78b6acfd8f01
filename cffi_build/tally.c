/* Turns a decoded batch into sums per frame and per source. */
#include "simulator.h"

static uint32_t count_lost(const uint32_t *state, size_t packets) {
    uint32_t lost = 0;
    for (size_t i = 0; i < packets; i++) lost += state[i] / WAITING;
    return lost;
}

/* Returns the shortfall of one frame's active sources, and notes what each delivered. */
static double tally_sources(const Simulator *s, uint32_t frame, int32_t *decoded) {
    const irsa_model *model = s->model;
    uint32_t from = s->senders_before[frame], to = s->senders_before[frame + 1];
    double shortfall = 0;
    for (size_t i = from; i < to; i++) {
        uint32_t lost = count_lost(s->state + i * model->packets, model->packets);
        shortfall += s->shortfall[lost];
        if (decoded) decoded[model->idle ? s->sender[i] : i - from] = model->packets - lost;
    }
    return shortfall;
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
        if (decoded || (lost > 1 && model->packets > 1))
            shortfall += tally_sources(s, frame, decoded ? decoded + frame * model->sources : NULL);
        else
            shortfall += lost * s->shortfall[1];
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
