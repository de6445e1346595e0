/* How much there is to do in a run of steps, counted in the few quantities in which every op's cost is
 * linear. All are closed forms, so a million steps cost no more to count than one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* `steps` steps in each of `batch` sequences. The first step computes `tokens` tokens after `past` cached
 * ones. In a run of several, either each step adds one token to the cache, or there is no cache and each
 * step is one token longer than the last. */
typedef struct {
    int64_t batch, past, tokens, steps;
    bool recomputes;
} pt_span;

/* Which keys a query attends to. */
typedef enum {
    PT_REACH_WINDOW, /* the last `limit`; all of them if it is 0 */
    PT_REACH_CHUNK,  /* those of its own chunk of `limit` */
    PT_REACH_CHOSEN, /* any `limit` */
} pt_reach_kind;

typedef struct {
    pt_reach_kind kind;
    int limit;
    bool square; /* masked pairs are computed too, and thrown away */
} pt_reach;

typedef enum {
    PT_PER_STEP,
    PT_PER_SEQUENCE, /* in each step */
    PT_PER_TOKEN,
    PT_PER_KEY,    /* read once, however many queries use it */
    PT_PER_PAIR,   /* of a query and a key */
    PT_PER_EXPERT, /* expected to be chosen by some token of a step */
    PT_PER_COUNT
} pt_per;

/* Totals over the span. */
typedef struct {
    double per[PT_PER_COUNT];
} pt_extent;

pt_extent pt_extent_of(pt_span span, pt_reach reach, int experts, int top_k);

/* Steps [first, first + count) of a span. */
pt_span pt_span_part(pt_span span, int64_t first, int64_t count);
