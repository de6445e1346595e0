#include "serve/serving.h"

#include <math.h>

#include "cost/arrange.h"

static pt_memory memory_of_one(const pt_placement *p, pt_workload workload, int context) {
    workload.batch = 1;
    workload.context = context;
    return pt_memory_of(p, &workload);
}

pt_memory pt_serving_memory(const pt_deployment *d, const pt_workload *workload) {
    return memory_of_one(&d->placement, *workload, pt_request_tokens(workload));
}

/* Each running request's own share of the cache, and the bytes of the prefix that they share. */
static pt_workload each_request(const pt_placement *p, const pt_workload *workload, double *prefix_bytes) {
    const pt_allocator *a = pt_allocator_of(pt_main_pool(&p->setup));
    int context = a && a->admits_whole ? pt_request_tokens(workload) : pt_mean_context(workload);
    pt_workload each = *workload;
    each.context = a && a->most_slots ? context : context - workload->cached_tokens; /* slots share nothing */
    *prefix_bytes =
        memory_of_one(p, each, context).taken.kv_bytes - memory_of_one(p, each, each.context).taken.kv_bytes;
    return each;
}

int pt_serving_room(const pt_deployment *d, const pt_workload *workload) {
    pt_memory alone = pt_serving_memory(d, workload);
    if (!pt_has_room(&alone)) return 0;
    double prefix_bytes;
    pt_workload each = each_request(&d->placement, workload, &prefix_bytes);
    return (int)pt_max(1, pt_batch_room(&d->placement, &each, prefix_bytes).most);
}

bool pt_serving_is_tight(const pt_deployment *d, const pt_workload *workload, int running) {
    const pt_allocator *a = pt_allocator_of(pt_main_pool(&d->placement.setup));
    /* In a paged cache, less room than was forecast only makes some requests wait. */
    pt_workload start = pt_serving_start(*workload, a && a->most_slots ? running : 1);
    return pt_memory_of(&d->placement, &start).is_tight;
}

static pt_load with_prompts(pt_load load, const pt_workload *workload, int prompts) {
    load.prompts = prompts;
    load.prompt_tokens = workload->prompt_tokens;
    load.prompt_past = workload->cached_tokens;
    return load;
}

static double chunks_of(const pt_deployment *d, const pt_workload *workload) {
    return fmax(1, (double)workload->prompt_tokens / d->placement.setup.chunk_tokens);
}

/* What so many prompts, side by side, add to the decode steps that their chunks ride in. They share each
 * step's reads of the weights and its fixed costs, which are what a step of one token costs. */
static double added_seconds(const pt_deployment *d, const pt_workload *workload, pt_load decoding,
                            double decode, int prompts) {
    double mixed = pt_load_seconds(d, with_prompts(decoding, workload, prompts)),
           chunks = chunks_of(d, workload);
    double least = chunks > 1 ? pt_load_seconds(d, (pt_load){.decoding = 1, .context = 1}) : 0;
    return fmax(mixed - decode - (chunks - 1) * least / pt_lanes(d), 0);
}

static double step_tokens_of(const pt_deployment *d) {
    const pt_setup *setup = &d->placement.setup;
    return (double)setup->chunk_tokens * pt_attention_ranks(setup) * pt_lanes(d);
}

/* With short outputs several requests end in each step, and the next reads as many prompts, if it has room.
 */
static double prompts_in_a_step(const pt_deployment *d, const pt_workload *workload, int running) {
    double ending = running / (1 + (workload->output_tokens - 1) / pt_generation_yield(d, workload));
    return fmax(pt_prompts_together(d, running), fmin(ending, step_tokens_of(d) / workload->prompt_tokens));
}

pt_step_times pt_step_times_at(const pt_deployment *d, const pt_workload *workload, int running) {
    pt_load decoding = {.decoding = running, .context = pt_mean_context(workload)};
    pt_step_times times = {.decode = pt_load_seconds(d, decoding),
                           .together = prompts_in_a_step(d, workload, running)};
    times.added = added_seconds(d, workload, decoding, times.decode, 1);
    if (times.together == 1) return times;
    /* Further prompts share the first's fixed costs, and on other ranks add only their experts' work. */
    int ranks = pt_attention_ranks(&d->placement.setup), many = ranks * (int)ceil(times.together / ranks);
    double further = (added_seconds(d, workload, decoding, times.decode, many) - times.added) / (many - 1);
    times.added = (times.added + (times.together - 1) * further) / times.together;
    return times;
}

double pt_lone_prefill_seconds(const pt_deployment *d, const pt_workload *workload) {
    return pt_load_seconds(d, with_prompts((pt_load){0}, workload, 1));
}

double pt_own_prefill_seconds(const pt_deployment *d, const pt_workload *workload, pt_step_times times,
                              double lone_seconds) {
    return fmax(lone_seconds, times.together * times.added + chunks_of(d, workload) * times.decode);
}

/* The two parts of a request that has room to run. */
typedef struct {
    double first, generation;
    double prefills; /* the devices' time in those, meanwhile */
    double step;
} life;

/* The steps are summed as an estimate's are: their mean is not the middle one's if a window fills. */
static life life_alone(const pt_deployment *d, pt_workload workload) {
    workload.batch = 1;
    double prefill = pt_lone_prefill_seconds(d, &workload);
    return (life){pt_first_token_seconds(pt_engine_of(d), &workload, prefill),
                  pt_phase_cost(d, &workload, PT_PHASE_GENERATION, NULL).seconds, prefill,
                  pt_load_seconds(d, (pt_load){.decoding = 1, .context = pt_mean_context(&workload)})};
}

/* A request lives through a prefill of each of the others. It waits behind some; the rest slow its later
 * tokens, as far as those steps have room for them at a chunk each. */
static life life_among(const pt_deployment *d, const pt_workload *workload, int running) {
    const double *k = pt_engine_of(d)->constants;
    pt_step_times times = pt_step_times_at(d, workload, running);
    double prefill = pt_lone_prefill_seconds(d, workload),
           others_prefills = (running - times.together) * times.added;
    double steps = (workload->output_tokens - 1) / pt_generation_yield(d, workload);
    double step_room = times.added * step_tokens_of(d) / workload->prompt_tokens;
    double alongside = fmin((1 - k[PT_BURST_SHARE]) * others_prefills, steps * step_room);
    double own = pt_own_prefill_seconds(d, workload, times, prefill) + k[PT_QUEUE_STEPS] * times.decode;
    return (life){pt_first_token_seconds(pt_engine_of(d), workload, own) + others_prefills - alongside,
                  steps * times.decode + alongside,
                  fmax(prefill, times.together * times.added) + others_prefills, times.decode};
}

pt_serving pt_serve(const pt_deployment *d, const pt_workload *workload, int room) {
    pt_serving s = {.running = (int)pt_min(room, workload->batch)};
    life one = s.running > 1 ? life_among(d, workload, s.running) : life_alone(d, *workload);
    double running = fmax(s.running, 1), outputs = workload->output_tokens;
    double first = one.first, generation = one.generation;
    s.waiting_seconds = (workload->batch / running - 1) * (first + generation);
    s.first_token_seconds = s.waiting_seconds + first;
    s.per_token_seconds =
        outputs > 1 ? generation / (outputs - 1) : one.step / pt_generation_yield(d, workload);
    s.request_seconds = s.first_token_seconds + generation;
    s.prefill_share = one.prefills / (first + generation);
    s.tokens_per_s = workload->batch * outputs / s.request_seconds;
    return s;
}

bool pt_arranged_room(const pt_deployment *d, const pt_workload *workload, int *room, pt_error *error) {
    if (!d->asked || *d->placement.obstacle) {
        *room = pt_serving_room(d, workload);
        return true;
    }
    pt_workload start = pt_serving_start(*workload, 1);
    pt_capacity batch;
    bool ok = pt_find_capacity(d, &start, &batch, NULL, error);
    *room = batch.most;
    return ok;
}

bool pt_serve_arranged(pt_deployment *d, const pt_workload *workload, int room, pt_serving *serving,
                       pt_error *error) {
    pt_workload start = pt_serving_start(*workload, (int)pt_min(room, workload->batch));
    if (!pt_rearrange(d, &start, error)) return false;
    *serving = pt_serve(d, workload, room);
    return true;
}
