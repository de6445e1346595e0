/* What a model is asked to compute. Decode, a chunk of prefill, a batch that mixes the two and the check of a
 * draft are all steps; weights and experts are read once in each. */
#pragma once

#include <stdint.h>

#include "place/offload.h"

/* A slice says which kernels it runs on: a prompt of one token is still a prefill. */
typedef enum {
    PT_SLICE_DECODE,
    PT_SLICE_PREFILL,
    PT_SLICE_RECOMPUTE, /* a prefill of the whole sequence, there being no cache */
} pt_slice_kind;

/* Sets of those. */
enum {
    PT_DECODES = 1 << PT_SLICE_DECODE,
    PT_PREFILLS = 1 << PT_SLICE_PREFILL | 1 << PT_SLICE_RECOMPUTE,
    PT_ANY_SLICE = PT_DECODES | PT_PREFILLS,
    /* And of the step as a whole: whether it has enough tokens for the host's ops to run on a card. */
    PT_FEW_TOKENS = 1 << 3,
    PT_MANY_TOKENS = 1 << 4,
};

/* Sequences that are alike. Each computes `tokens` after `past` cached ones, and `logits` of those tokens go
 * through the head. */
typedef struct {
    pt_slice_kind kind;
    int64_t sequences, past, tokens, logits;
} pt_slice;

typedef struct {
    const pt_slice *slices; /* borrowed */
    int slice_count;
} pt_step;

/* Steps that follow from one, each a token further on than the last: `steps` of them, after `skipped`. To go
 * on so, each slice must either recompute or decode one token. */
typedef struct {
    pt_step from;
    int64_t skipped, steps;
    double yield;       /* if not 0, a step yields so many tokens, and its cost is shared among them */
    bool shares_stages; /* with other batches, so its own chunks cannot overlap in them */
} pt_run;

static inline pt_run pt_one_step(const pt_slice *slices, int slice_count) {
    return (pt_run){{slices, slice_count}, 0, 1, 0, false};
}

/* Steps [first, first + count) of a run. */
static inline pt_run pt_run_part(pt_run run, int64_t first, int64_t count) {
    return (pt_run){run.from, run.skipped + first, count, run.yield, run.shares_stages};
}

/* A slice of the run's first step. */
static inline pt_slice pt_run_slice(const pt_run *run, int index) {
    pt_slice slice = run->from.slices[index];
    if (slice.kind == PT_SLICE_RECOMPUTE)
        slice.tokens += run->skipped;
    else
        slice.past += run->skipped;
    return slice;
}

/* The set of its slices' kinds, and its size. */
static inline unsigned pt_step_kinds(pt_step step) {
    unsigned kinds = 0;
    int64_t tokens = 0;
    for (int i = 0; i < step.slice_count; i++) {
        kinds |= 1U << step.slices[i].kind;
        tokens += step.slices[i].sequences * step.slices[i].tokens;
    }
    return kinds | (tokens < PT_UPLOAD_TOKENS ? PT_FEW_TOKENS : PT_MANY_TOKENS);
}
