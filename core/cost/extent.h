/* How much there is to do in a run of steps, counted in the few quantities in which every op's cost is
 * linear. All are closed forms, so a million steps cost no more to count than one. */
#pragma once

#include <stdbool.h>

#include "cost/step.h"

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

/* What an op sees of a step. */
typedef struct {
    unsigned kinds; /* the slices that it works on */
    int copies;     /* of the op, which share their sequences evenly */
    pt_reach reach;
    int experts, top_k;
    int drafts; /* that each decoding sequence checks beside its own token, against the same keys */
} pt_scope;

typedef enum {
    PT_PER_STEP,
    PT_PER_SEQUENCE, /* in each step */
    PT_PER_TOKEN,
    PT_PER_KEY,    /* read once, however many queries use it */
    PT_PER_PAIR,   /* of a query and a key */
    PT_PER_EXPERT, /* expected to be chosen by some token of a step */
    PT_PER_OUTPUT, /* a token that goes through the head */
    PT_PER_COUNT
} pt_per;

/* Totals over the run, for one copy. */
typedef struct {
    double per[PT_PER_COUNT];
    bool decoding;        /* all the slices in scope decode */
    double decoded_share; /* of a step's tokens */
} pt_extent;

/* The mean over the copies, and that of the one with the most sequences, which the others wait for. */
pt_extent pt_extent_of(const pt_run *run, const pt_scope *scope);
pt_extent pt_busiest_extent(const pt_run *run, const pt_scope *scope);
