#include "serve/traffic/step_table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "serve/traffic/knots.h"

enum { DECODING, CONTEXT, PROMPTS, TOKENS, PAST, AXES };

/* A size on each axis. */
typedef struct {
    int on[AXES];
} point;

typedef struct pt_step_entry {
    point at;
    double seconds; /* 0: the entry is free */
} entry;

/* Time is a staircase in the requests. After so many teeth, one is too small to matter. */
enum { FELT_TEETH = 64 };

bool pt_step_table_init(pt_step_table *t, const pt_deployment *d, pt_workload usual, bool is_varied,
                        pt_error *error) {
    *t = (pt_step_table){d, usual, pt_attention_ranks(&d->placement.setup) * pt_lanes(d),
                         .room = is_varied ? 1 << 19 : 1 << 15};
    t->entries = calloc((size_t)t->room, sizeof *t->entries);
    return t->entries || pt_fail_memory(error);
}

void pt_step_table_release(pt_step_table *t) {
    free(t->entries);
}

static entry *entry_for(const pt_step_table *t, const point *p) {
    uint64_t hash = 0;
    for (int axis = 0; axis < AXES; axis++) hash = (hash + (uint64_t)p->on[axis]) * 0x9e3779b97f4a7c15U;
    for (hash >>= 40;; hash++) {
        entry *e = &t->entries[hash & (uint64_t)(t->room - 1)];
        if (e->seconds == 0 || memcmp(&e->at, p, sizeof *p) == 0) return e;
    }
}

/* A table that fills up starts again, which bounds its memory and changes no answer. */
static double seconds_at(pt_step_table *t, const point *p) {
    entry *e = entry_for(t, p);
    if (e->seconds > 0) return e->seconds;
    if (++t->count > t->room / 4 * 3) {
        memset(t->entries, 0, (size_t)t->room * sizeof *t->entries);
        t->count = 1;
        e = entry_for(t, p);
    }
    pt_load load = {p->on[DECODING], p->on[CONTEXT], p->on[PROMPTS], p->on[TOKENS], p->on[PAST]};
    *e = (entry){*p, pt_load_seconds(t->deployment, load)};
    return e->seconds;
}

/* Interpolates along each axis in turn. A size that is itself a knot halves the work. */
static double seconds_between(pt_step_table *t, point p, const pt_knots knots[AXES]) {
    point corners[1 << AXES];
    double weights[1 << AXES] = {1}, seconds = 0;
    int count = 1;
    for (int axis = 0; axis < AXES; axis++) corners[0].on[axis] = knots[axis].low;
    for (int axis = 0; axis < AXES; axis++) {
        double share = pt_knot_share(knots[axis], p.on[axis]);
        if (share == 0) continue;
        for (int i = 0; i < count; i++) {
            corners[count + i] = corners[i];
            corners[count + i].on[axis] = knots[axis].high;
            weights[count + i] = weights[i] * share;
            weights[i] *= 1 - share;
        }
        count *= 2;
    }
    for (int i = 0; i < count; i++) seconds += weights[i] * seconds_at(t, &corners[i]);
    return seconds;
}

/* Both ends of a tooth are knots, so that no line is drawn across its edge. */
static pt_knots request_knots(const pt_step_table *t, int requests, int bits, int felt_teeth) {
    pt_knots k = pt_knots_around(requests, bits, 1);
    double teeth = ceil(requests / t->tooth);
    if (teeth > felt_teeth) return k;
    k = pt_with_knot(k, requests, (int)((teeth - 1) * t->tooth) + 1);
    return pt_with_knot(k, requests, (int)(teeth * t->tooth));
}

static double decode_seconds(pt_step_table *t, pt_knots batches, int decoding, int context) {
    double low = seconds_at(t, &(point){{batches.low, context}}), share = pt_knot_share(batches, decoding);
    return share > 0 ? low + share * (seconds_at(t, &(point){{batches.high, context}}) - low) : low;
}

pt_decode_step pt_tabled_decode(pt_step_table *t, int decoding, double context) {
    pt_knots batches = request_knots(t, decoding, 3, FELT_TEETH), k = pt_knots_around((int)context, 1, 1);
    double low = decode_seconds(t, batches, decoding, k.low);
    double slope = (decode_seconds(t, batches, decoding, k.high) - low) / (k.high - k.low);
    return (pt_decode_step){low + slope * (context - k.low), slope, k.high};
}

/* Time is nearly straight in the context and the past, and the prompts outweigh the requests that decode. */
double pt_tabled_seconds(pt_step_table *t, pt_load load) {
    int tokens = load.prompt_tokens, past = load.prompt_past;
    pt_knots pieces = pt_with_knot(pt_knots_around(tokens, 2, 1), tokens, t->usual.prompt_tokens);
    pt_knots knots[AXES] = {
        [DECODING] = request_knots(t, load.decoding, 1, FELT_TEETH / 4),
        [CONTEXT] = pt_knots_around(load.context, 0, 1),
        [PROMPTS] = request_knots(t, load.prompts, 1, FELT_TEETH / 4),
        [TOKENS] = pt_with_knot(pieces, tokens, t->deployment->placement.setup.chunk_tokens),
        [PAST] = pt_with_knot(pt_knots_around(past, 0, 1024), past, t->usual.cached_tokens),
    };
    return seconds_between(t, (point){{load.decoding, load.context, load.prompts, tokens, past}}, knots);
}
