#include "serve/load.h"

#include <math.h>

double pt_lanes(const pt_deployment *d) {
    const pt_engine *engine = pt_engine_of(d);
    if (!engine->traits->pipelines_batches) return 1;
    return 1 + engine->constants[PT_STAGE_OVERLAP] * (pt_setup_stages(&d->placement.setup) - 1);
}

double pt_prompts_together(const pt_deployment *d, double running) {
    double ranks = fmin(pt_attention_ranks(&d->placement.setup), fmax(running, 1));
    return 1 + pt_engine_of(d)->constants[PT_RANK_OVERLAP] * (ranks - 1);
}

/* A token goes through every stage in turn, with only its own micro-batch for company. A share of a piece of
 * a prompt attends to as many keys, in the mean, as the whole does. */
static pt_load in_one_lane(pt_load load, double lanes) {
    load.decoding = (int)ceil(load.decoding / lanes);
    if (!load.prompts) return load;
    double prompts = ceil(load.prompts / lanes);
    int tokens = (int)ceil((double)load.prompt_tokens * load.prompts / lanes / prompts);
    return (pt_load){load.decoding, load.context, (int)prompts, tokens,
                     load.prompt_past + (load.prompt_tokens - tokens) / 2};
}

double pt_load_seconds(const pt_deployment *d, pt_load load) {
    bool shares_stages = pt_lanes(d) > 1 && (load.decoding || load.prompts > 1);
    if (shares_stages) load = in_one_lane(load, pt_lanes(d));
    pt_slice slices[2];
    int count = 0;
    if (load.decoding)
        pt_phase_run(d, &(pt_workload){.batch = load.decoding, .context = load.context}, PT_PHASE_DECODE,
                     &slices[count++]);
    if (load.prompts)
        pt_phase_run(d, &(pt_workload){load.prompts, load.prompt_tokens, 1, load.prompt_past, 0},
                     PT_PHASE_PREFILL, &slices[count++]);
    pt_run step = pt_one_step(slices, count);
    step.shares_stages = shares_stages;
    return count ? pt_run_cost(d, step, NULL).seconds : 0;
}
