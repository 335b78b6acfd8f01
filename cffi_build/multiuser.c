/* Receivers that can take a packet out of a crowded slot: k-packet detection and SINR capture.
 * Unlike peeling.h they need a list of each slot's replicas. */
#include <math.h>

#include "simulator.h"

typedef struct {
    uint32_t start; /* of the slot's members; they end where the next slot's start */
    uint32_t left : 31, listed : 1; /* packets not yet cancelled; whether it is in s->ready */
} Cell;

typedef struct {
    uint32_t packet, replica;
} Member;

void irsa_draw_powers(Simulator *s) {
    bool rayleigh = s->model->receiver.rayleigh;
    for (size_t i = 0; i < s->replicas; i++)
        s->power[i] = rayleigh ? -log(random_fraction(&s->random)) : 1;
}

/* A counting sort of the replicas by slot. */
static void list_members(Simulator *s) {
    const uint64_t *replicas = wide_replicas(s);
    Cell *cells = s->cells;
    Member *members = s->work;
    memset(cells, 0, (s->slots + 1) * sizeof *cells);
    for (size_t i = 0; i < s->replicas; i++) cells[(uint32_t)replicas[i]].start++;
    for (uint32_t slot = 0, end = 0; slot <= s->slots; slot++) {
        uint32_t count = cells[slot].start;
        cells[slot] = (Cell){.start = end += count, .left = count};
    }
    for (size_t i = s->replicas; i-- > 0;)
        members[--cells[(uint32_t)replicas[i]].start] = (Member){replicas[i] >> 32, i};
}

/* Adds a slot to s->ready if it may now yield a packet. Returns the new length. */
static inline size_t consider(Simulator *s, uint32_t slot, uint32_t most, size_t length) {
    Cell *cell = (Cell *)s->cells + slot;
    bool add = !cell->listed & (cell->left - 1u < most) & !(s->any_jammed && s->jammed[slot]);
    cell->listed |= add;
    s->ready[length] = slot;
    return length + add;
}

/* Adds a packet to s->found if it is decodable and new. Returns the new length. Its degree stays
 * in its state until it is cancelled, so that it interferes for the rest of this iteration. */
static inline size_t find(Simulator *s, uint32_t packet, bool decodable, size_t length) {
    uint32_t news = s->state[packet] & (decodable * WAITING);
    s->state[packet] -= news;
    s->found[length] = packet;
    return length + news / WAITING;
}

static size_t open_slot(Simulator *s, const Member *member, const Member *end, size_t found) {
    for (; member < end; member++) found = find(s, member->packet, true, found);
    return found;
}

static size_t capture_in_slot(Simulator *s, const Member *begin, const Member *end, size_t found) {
    const irsa_receiver *receiver = &s->model->receiver;
    const double share[] = {receiver->residual, 1};
    double total = 0;
    for (const Member *member = begin; member < end; member++)
        total += s->power[member->replica] * share[s->state[member->packet] != 0];
    for (const Member *member = begin; member < end; member++) {
        double power = s->power[member->replica];
        bool strong = power >= receiver->sinr_threshold * (receiver->noise + (total - power));
        found = find(s, member->packet, strong, found);
    }
    return found;
}

void irsa_detect(Simulator *s) {
    const irsa_receiver *receiver = &s->model->receiver;
    const uint32_t most = receiver->capture ? INT32_MAX : receiver->mud;
    const Member *members = s->work;
    Cell *cells = s->cells;
    list_members(s);
    size_t ready = 0;
    for (uint32_t slot = 0; slot < s->slots; slot++) ready = consider(s, slot, most, ready);
    for (uint32_t iteration = 0; ready && iteration < receiver->iterations; iteration++) {
        size_t found = 0;
        for (size_t i = 0; i < ready; i++) {
            Cell *cell = cells + s->ready[i];
            const Member *begin = members + cell[0].start, *end = members + cell[1].start;
            /* Detection empties a slot at once; capture returns whenever the slot changes. */
            cell->listed = !receiver->capture;
            found = (receiver->capture ? capture_in_slot : open_slot)(s, begin, end, found);
        }
        ready = 0;
        for (size_t i = 0; i < found; i++) {
            uint32_t packet = s->found[i];
            const uint64_t *replica = wide_replicas(s) + s->first[packet];
            for (uint32_t j = 0, degree = s->state[packet]; j < degree; j++) {
                cells[(uint32_t)replica[j]].left--;
                ready = consider(s, (uint32_t)replica[j], most, ready);
            }
            s->state[packet] = 0;
        }
    }
}
