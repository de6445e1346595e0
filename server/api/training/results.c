#include "api/training/results.h"

#include <stdio.h>

pt_trial_run pt_training_trial(const pt_training_question *q) {
    pt_trial_run t = {q->run, pt_training_memory_of(&q->pipeline, &q->cluster, &q->run),
                      pt_step_time_of(&q->pipeline, &q->cluster, &q->run)};
    t.tokens_per_s = pt_tokens_per_s(&t.run, t.step.seconds);
    return t;
}

/* How many times the forecast a figure may be, at the least and the most. */
typedef struct {
    double low, high;
} band;

static void write_with_band(pt_out *out, const char *name, double value, band b) {
    char key[32];
    pt_out_number(out, name, value);
    snprintf(key, sizeof key, "%s_low", name);
    pt_out_number(out, key, value * b.low);
    snprintf(key, sizeof key, "%s_high", name);
    pt_out_number(out, key, value * b.high);
}

static void write_spending(pt_out *out, const pt_step_time *step) {
    pt_out_array(out, "spent");
    for (int i = 0; i < PT_SPENT_COUNT; i++) {
        if (step->spent[i] <= 0) continue;
        pt_out_object(out, NULL);
        pt_out_plain(out, "name", pt_spending_names[i]);
        pt_out_number(out, "seconds", step->spent[i]);
        pt_out_number(out, "share", step->spent[i] / step->seconds);
        pt_out_end(out);
    }
    pt_out_end(out);
}

static void write_length(pt_out *out, const pt_training_question *q, const pt_trial_run *t, band time) {
    double hours = q->total_tokens / t->tokens_per_s / 3600;
    write_with_band(out, "days", hours / 24, time);
    write_with_band(out, "device_hours", hours * t->run.devices, time);
    if (q->price_per_hour > 0)
        write_with_band(out, "price", hours * t->run.devices * q->price_per_hour, time);
}

void pt_write_forecast(pt_out *out, const pt_training_question *q, const pt_trial_run *t) {
    const pt_framework *framework = &q->cluster.framework;
    const pt_deployment *d = &q->trainee.deployment;
    pt_training computed = t->run;
    computed.attention = PT_PAIRS_CAUSAL;
    pt_training_flops flops = pt_training_flops_of(d, &t->run);
    double rate = t->tokens_per_s / t->run.devices, per_flop = rate / pt_training_peak(q);
    double busy = pt_training_flops_of(d, &computed).hardware * per_flop;
    band speed = {1 / framework->band, fmax(fmin(framework->band, 1 / busy), 1)}; /* nothing beats the peak */
    band time = {1 / speed.high, 1 / speed.low};

    pt_out_object(out, "forecast");
    pt_out_plain(out, "framework", pt_framework_names[framework->kind]);
    pt_out_plain(out, "kernels", pt_training_kernels_names[t->run.kernels]);
    pt_out_number(out, "runs_measured", framework->runs);
    pt_out_number(out, "devices", t->run.devices);
    pt_out_number(out, "replicas", pt_training_replicas(&t->run));
    pt_out_number(out, "zero_stage", t->run.zero_stage);
    pt_out_number(out, "global_batch", (double)pt_batch_of(&t->run));
    pt_out_number(out, "micro_batches", (double)pt_micro_batches(&t->run));
    write_with_band(out, "step_seconds", t->step.seconds, time);
    write_with_band(out, "tokens_per_s", t->tokens_per_s, speed);
    write_with_band(out, "flops_per_s_per_device", flops.model * rate, speed);
    write_with_band(out, "mfu", flops.model * per_flop, speed);
    write_with_band(out, "hfu", flops.hardware * per_flop, speed);
    if (q->total_tokens > 0) write_length(out, q, t, time);
    write_spending(out, &t->step);
    pt_out_end(out);
}

void pt_write_training_memory(pt_out *out, const pt_cluster *c, const pt_trial_run *t) {
    const pt_training_memory *m = &t->memory;
    bool fits = !pt_memory_obstacles(c, &t->run, m);
    pt_out_object(out, "memory");
    pt_out_number(out, "weight_bytes", m->weight_bytes);
    pt_out_number(out, "gradient_bytes", m->gradient_bytes);
    pt_out_number(out, "optimiser_bytes", m->optimiser_bytes);
    pt_out_number(out, "activation_bytes", m->activation_bytes);
    pt_out_number(out, "gathered_bytes", m->gathered_bytes);
    pt_out_number(out, "buffer_bytes", m->buffer_bytes);
    pt_out_number(out, "overhead_bytes", m->overhead_bytes);
    pt_out_number(out, "total_bytes", m->total_bytes);
    pt_out_number(out, "budget_bytes", pt_training_budget(c, &t->run));
    pt_out_number(out, "host_bytes", m->host_bytes);
    pt_out_bool(out, "fits", fits);
    pt_out_bool(out, "tight", fits && pt_training_is_tight(c, &t->run, m));
    pt_out_end(out);
}
