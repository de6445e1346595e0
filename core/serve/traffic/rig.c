#include "serve/traffic/rig.h"

#include "serve/traffic/random.h"

enum { STRETCHES_BETWEEN_REPORTS = 1 << 14 };

/* Preemption has requests read again, which cannot be foreseen. */
enum { MOST_OVERRUN = 10 };

pt_serving_job pt_make_job(const pt_simulator *sim, const pt_recording *requests, int64_t serial) {
    const pt_recorded *q = &requests->requests[serial % requests->count];
    const pt_station *reader = pt_is_split(&sim->fleet) ? &sim->prefill : &sim->decode;
    uint64_t random = sim->demand.seed + (uint64_t)serial;
    pt_serving_job job = {
        .input_tokens = q->input_tokens,
        .output_tokens = q->output_tokens,
        .cached_tokens = q->cached_tokens,
        .shared_tokens = sim->demand.recording ? 0 : q->cached_tokens, /* a trace does not say with whom */
        .luck = pt_uniform(&random),
        .first_token = NAN,
    };
    if (q->block_count && reader->room.block_share > 0)
        job.prefix = (pt_prefix){requests->prefixes + q->first_block, q->block_count, 0};
    return job;
}

void pt_hand_over(pt_serving_job *job) {
    job->is_handed_over = true;
    job->prefix.count = 0;
    job->made = 1;
    job->first_token = NAN; /* it is the decode worker that sends it */
}

double pt_job_transfer_seconds(const pt_simulator *sim, const pt_serving_job *job) {
    return pt_transfer_seconds(&sim->fleet, job->input_tokens - job->shared_tokens);
}

double pt_link_share(const pt_simulator *sim) {
    const pt_deployment *d = sim->fleet.prefill.deployment;
    return 1 / (pt_attention_ranks(&d->placement.setup) * ceil(pt_lanes(d)));
}

void pt_share_split_fleet(const pt_simulator *sim, double requests_per_s, pt_serving *s) {
    s->prefill_utilisation = fmin(requests_per_s / sim->prefill_requests_per_s, 1);
    s->prefill_share =
        s->prefill_utilisation * pt_workers_devices(&sim->fleet.prefill) / pt_fleet_devices(&sim->fleet);
}

double pt_staggered_age(int i, int count, double group) {
    double groups = ceil(count / round(group));
    return 1 - (floor(i * groups / count) + 0.5) / groups;
}

void pt_begin_run(pt_simulator *sim, double requests) {
    sim->stretches = 0;
    sim->most_stretches =
        STRETCHES_BETWEEN_REPORTS +
        MOST_OVERRUN * pt_foreseen_stretches(pt_reader_of(&sim->fleet), &sim->intake.lengths.mean, requests);
}

bool pt_count_stretch(pt_simulator *sim, double share, pt_error *error) {
    if (sim->stretches++ % STRETCHES_BETWEEN_REPORTS) return true;
    if ((double)sim->stretches > sim->most_stretches)
        return pt_fail(
            error, PT_UNSUPPORTED,
            "requests are preempted and read again so often that the simulation passed its limit of %d "
            "times the steps foreseen; lower `max_sequences`",
            MOST_OVERRUN);
    return !sim->onlooker.report ||
           sim->onlooker.report(sim->onlooker.context, sim->runs + fmin(share, 1), error);
}
