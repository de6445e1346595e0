#include "cost/effort.h"

#include <math.h>
#include <string.h>

#include "cost/arrange.h"

/* A bisection of the longest length takes this many trials. */
enum { BISECTION_TRIALS = 30 };

/* Arranging climbs a ladder for each size of micro-batch. Its trials are placed only, so each counts for a
 * part. */
enum { LADDERS = 4, LADDER_TRIALS = 6 };

pt_model_bulk pt_bulk_of(const pt_model *model) {
    const pt_block *seen[PT_MAX_DISTINCT_BLOCKS]; /* placement refuses more */
    int blocks = 0, distinct = 0, distinct_tensors = 0;
    for (pt_walk at = {0}; pt_walk_next(model, &at); blocks++) {
        int i = 0;
        while (i < distinct && memcmp(seen[i], at.block, sizeof *at.block) != 0) i++;
        if (i < distinct || distinct == PT_MAX_DISTINCT_BLOCKS) continue;
        seen[distinct++] = at.block;
        pt_tensors tensors;
        pt_block_tensors(model, at.block, &tensors);
        distinct_tensors += tensors.count;
    }
    return (pt_model_bulk){blocks, distinct, distinct_tensors};
}

/* With a cache, only attention is searched for the step at which its bound changes. Without one every op is,
 * and in stretches that each add a sixteenth to the length (cost.c). */
static double steps_in_generation(const pt_setup *setup, const pt_workload *workload) {
    if (setup->kv_cache) return 3;
    double first_tokens = (double)workload->cached_tokens + workload->prompt_tokens;
    double stretches = 1 + log1p(workload->output_tokens / first_tokens) / log1p(1.0 / 16);
    return 3 * stretches + log2(workload->output_tokens);
}

/* A draft's ops are there twice, for prefill and for decode. A head has no more kinds of block than its
 * model. */
static pt_model_bulk with_draft(pt_model_bulk model, const pt_speculation *s) {
    if (!s->draft_tokens) return model;
    pt_model_bulk draft =
        s->model ? pt_bulk_of(s->model) : (pt_model_bulk){4, 4, fmin(model.distinct_tensors, 32)};
    return (pt_model_bulk){model.blocks + draft.blocks, model.distinct_blocks + draft.distinct_blocks,
                           model.distinct_tensors + 2 * draft.distinct_tensors};
}

pt_effort pt_effort_of(pt_model_bulk model, const pt_setup *setup, const pt_workload *workload) {
    model = with_draft(model, &setup->speculation);
    if (setup->data_parallel_attention) model.distinct_tensors *= 2; /* each op is counted, then timed */
    double stages = pt_setup_stages(setup), parts = fmin(model.blocks, model.distinct_blocks * stages);
    double sizing = stages / 10 + parts / 30 + stages * parts / 1000, step = model.distinct_tensors / 8;
    pt_effort effort = {
        .remaking = 10 + model.blocks,
        .deploying = 4 * step + model.blocks / 20 + parts / 2 + model.blocks * parts / 250,
        .sizing = sizing,
        .fitting = BISECTION_TRIALS * sizing,
        .step = step,
        .generation = steps_in_generation(setup, workload) * step,
    };
    return pt_leaves_choices(setup) ? pt_effort_with_choices(effort, pt_setup_stages(setup)) : effort;
}

/* Several cards are placed twice for each rung: once to weigh the layers, and once as they are dealt. */
pt_effort pt_effort_with_choices(pt_effort e, int cards) {
    double ladder = LADDER_TRIALS * e.deploying * (cards > 1 ? 3 : 1) + (cards - 1) * e.deploying;
    e.fitting += BISECTION_TRIALS * ladder;
    e.step *= 3; /* the host's ops have twins */
    e.rearranging = e.deploying = LADDERS * (ladder + 4 * e.step);
    return e;
}
