#include "serve/serving.h"

#include <math.h>

#include "cost/arrange.h"

/* Requests are of all ages, so on average one holds half its output. */
static int mean_context(const pt_workload *workload) {
    return workload->cached_tokens + workload->prompt_tokens + (workload->output_tokens + 1) / 2;
}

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
    int context = a && a->admits_whole ? pt_request_tokens(workload) : mean_context(workload);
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

static double seconds_of(const pt_deployment *d, pt_workload workload, pt_phase phase) {
    return pt_phase_cost(d, &workload, phase, NULL).seconds;
}

/* What one prompt adds to the decode steps that its chunks ride in. They share each step's reads of the
 * weights and its fixed costs, which are what a step of one token costs. */
static double added_seconds(const pt_deployment *d, const pt_workload *decoding, const pt_workload *arriving,
                            double decode, double chunks) {
    pt_slice slices[2];
    pt_phase_run(d, decoding, PT_PHASE_DECODE, &slices[0]);
    pt_phase_run(d, arriving, PT_PHASE_PREFILL, &slices[1]);
    double mixed = pt_run_cost(d, pt_one_step(slices, 2), NULL).seconds;
    double least = chunks > 1 ? seconds_of(d, (pt_workload){.batch = 1, .context = 1}, PT_PHASE_DECODE) : 0;
    return fmax(mixed - decode - (chunks - 1) * least, 0);
}

pt_serving pt_serve(const pt_deployment *d, const pt_workload *workload, int room) {
    const double *k = pt_engine_of(d)->constants;
    pt_serving s = {.running = (int)pt_min(room, workload->batch)};
    pt_workload decoding = *workload, arriving = *workload;
    decoding.batch = (int)pt_max(s.running, 1);
    decoding.context = mean_context(workload);
    arriving.batch = 1;
    double running = decoding.batch, outputs = workload->output_tokens;
    double chunk_tokens = d->placement.setup.chunk_tokens;
    double chunks = fmax(1, workload->prompt_tokens / chunk_tokens);
    double decode = seconds_of(d, decoding, PT_PHASE_DECODE);
    double prefill = seconds_of(d, arriving, PT_PHASE_PREFILL);
    double added = running > 1 ? added_seconds(d, &decoding, &arriving, decode, chunks) : 0;
    double others_prefills = (running - 1) * added;

    /* A request lives through a prefill of each of the others. It waits behind some; the rest slow its later
     * tokens, as far as those steps have room for them at a chunk each. */
    double ahead = k[PT_BURST_SHARE] * others_prefills;
    double step_room = added * chunk_tokens / workload->prompt_tokens;
    double alongside = fmin(others_prefills - ahead, (outputs - 1) * step_room);
    double own = running > 1 ? fmax(prefill, added + chunks * decode) + k[PT_QUEUE_STEPS] * decode : prefill;
    double first = pt_first_token_seconds(pt_engine_of(d), own) + others_prefills - alongside;
    /* Alone, the steps are summed as an estimate's are: their mean is not the middle one's if a window fills.
     */
    double generation =
        running > 1 ? (outputs - 1) * decode + alongside : seconds_of(d, arriving, PT_PHASE_GENERATION);

    s.waiting_seconds = (workload->batch / running - 1) * (first + generation);
    s.first_token_seconds = s.waiting_seconds + first;
    s.per_token_seconds = outputs > 1 ? generation / (outputs - 1) : decode;
    s.request_seconds = s.first_token_seconds + generation;
    s.prefill_share = (prefill + others_prefills) / (first + generation);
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

double pt_price_per_million(const pt_serving *serving, double price_per_hour) {
    return price_per_hour / 3600 * 1e6 / serving->tokens_per_s;
}
