/* What Python calls. cffi reads this file too, so it has no preprocessor lines.
 * Nothing here checks its arguments: modemtune_host/irsa/model.py does. */

typedef struct {
    uint32_t iterations; /* at least 1; a receiver with no cancellation has exactly 1 */
    uint32_t mud;        /* a slot that holds at most this many packets gives them all */
    bool capture;        /* decide by SINR instead of by mud; powers have a mean of 1 */
    bool rayleigh;       /* powers are exponential rather than equal */
    double noise, sinr_threshold;
    double residual; /* share of a replica's power that cancellation leaves behind */
} irsa_receiver;

typedef struct {
    uint32_t slots, sources, packets;
    uint32_t batch_frames; /* frames that are generated and decoded as one graph */
    uint32_t classes;
    const uint32_t *degrees; /* of the replicas that arrive; ascending, and may start at 0 */
    const uint32_t *bounds;  /* a 32-bit draw of at least bounds[c] is in a class after c */
    uint64_t idle, jam;      /* probabilities of a source and of a slot, times 2^32 */
    bool distinct_slots;
    irsa_receiver receiver;
} irsa_model;

/* Sums over frames. Shortfall is the utility, summed over sources, that a frame lacks of every
 * source delivering every packet. Sums of what went wrong keep their precision when it is rare. */
typedef struct {
    double frames, sent, lost, shortfall;
    double sent_squared, lost_squared, sent_by_lost, shortfall_squared;
} irsa_totals;

/* Instruction sets, slowest first. All give the same results. */
typedef enum { IRSA_PORTABLE, IRSA_AVX2, IRSA_AVX512 } irsa_path;

irsa_path irsa_best_path(void);

/* One thread's working memory. The model must outlive it. NULL means that memory ran out. */
typedef struct irsa_simulator irsa_simulator;
irsa_simulator *irsa_new(const irsa_model *model, irsa_path path);
void irsa_free(irsa_simulator *simulator);

/* Simulates frames from first_frame on, a multiple of batch_frames, and adds them to totals.
 * decoded is NULL, or zeros that receive [frame][source]. False means that memory ran out. */
bool irsa_run(irsa_simulator *simulator, uint64_t seed, uint64_t first_frame, uint64_t frames,
              irsa_totals *totals, int32_t *decoded);

/* Returns the first of a given frame's replicas whose slot is out of range or is a twin's, or -1.
 * The arguments are irsa_decode's, which needs there to be none. */
int64_t irsa_misplaced(irsa_simulator *simulator, const uint32_t *degrees, const uint32_t *slots);

/* Decodes a given frame of one packet per source. slots and powers hold each packet's replicas
 * in turn; jammed has a flag per slot. False means that memory ran out. */
bool irsa_decode(irsa_simulator *simulator, const uint32_t *degrees, const uint32_t *slots,
                 const double *powers, const uint8_t *jammed, uint8_t *decoded);
