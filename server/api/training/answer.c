/* /training: one run's FLOPs, its memory and its forecast, and what a given speed comes to. */
#include <stdlib.h>

#include "api/handlers.h"
#include "api/training/results.h"
#include "formats/model_out.h"
#include "train/nemo_model.h"

typedef struct {
    pt_training_question *question;
    pt_training_flops flops;
    double step_tokens;
    double tokens_per_s; /* as it was given, in whichever way; or 0 */
    double mfu_per_flop; /* of one FLOP a token at that speed */
    pt_nemo_model nemo;
    pt_warnings nemo_warnings;
} answer;

static void write_op(pt_out *out, const char *name, double flops_per_token, double step_tokens) {
    if (flops_per_token <= 0) return;
    pt_out_object(out, NULL);
    pt_out_string(out, "name", name);
    pt_out_number(out, "flops_per_token", flops_per_token);
    pt_out_number(out, "flops_per_step", flops_per_token * step_tokens);
    pt_out_end(out);
}

static void write_ops(pt_out *out, const answer *a) {
    const pt_ops *ops = &a->question->trainee.deployment.ops;
    pt_out_array(out, "ops");
    for (int row = 0; row < ops->row_count; row++)
        write_op(out, ops->row_names[row], a->flops.rows[row], a->step_tokens);
    write_op(out, "adapters", a->flops.adapters, a->step_tokens);
    write_op(out, "multi_token_prediction", a->flops.mtp, a->step_tokens);
    pt_out_end(out);
}

/* ---- Conventions ---- */

/* For one token; 0 if NeMo has no formula for the model. */
static double nemo_flops(answer *a, const pt_training *run) {
    double flops;
    a->nemo_warnings.count = 0;
    bool is_known = pt_describe_for_nemo(a->question->scenario->model, run, &a->nemo) &&
                    pt_nemo_flops(a->nemo.family, &a->nemo.config, &flops, &a->nemo_warnings, &(pt_error){0});
    return is_known ? flops / run->sequence : 0;
}

/* The MFU of one FLOP a token: at the speed that was given, and as forecast. 0 leaves one out. */
typedef struct {
    double given, forecast;
} worth;

static void open_convention(pt_out *out, const char *name, double flops, worth w) {
    pt_out_object(out, name);
    pt_out_number(out, "flops_per_token", flops);
    if (w.given > 0) pt_out_number(out, "mfu", flops * w.given);
    if (w.forecast > 0) pt_out_number(out, "forecast_mfu", flops * w.forecast);
}

static void write_conventions(pt_out *out, answer *a, pt_training run, worth w) {
    const pt_deployment *d = &a->question->trainee.deployment;
    for (run.attention = 0; run.attention < PT_PAIRS_COUNT; run.attention++) {
        open_convention(out, pt_pairs_names[run.attention], pt_training_flops_of(d, &run).model, w);
        pt_out_end(out);
    }
    open_convention(out, "6n", 6 * pt_model_total(d->placement.model).active_parameters, w);
    pt_out_end(out);
    double flops = nemo_flops(a, &run);
    if (flops == 0) return;
    open_convention(out, "nemo", flops, w);
    if (w.forecast > 0) {
        pt_out_plain(out, "family", pt_nemo_families[a->nemo.family]);
        pt_out_warnings(out, &a->nemo_warnings);
    }
    pt_out_end(out);
}

static void write_curve(pt_out *out, answer *a) {
    pt_training run = a->question->run;
    double longest = fmax(131072, run.sequence);
    pt_out_array(out, "curve");
    for (int half_octave = 14; exp2(half_octave / 2.0) <= longest; half_octave++) {
        pt_out_object(out, NULL);
        run.sequence = (int)exp2(half_octave / 2.0);
        pt_out_number(out, "sequence", run.sequence);
        write_conventions(out, a, run, (worth){0});
        pt_out_end(out);
    }
    pt_out_end(out);
}

/* ---- A speed that was given ---- */

static const char *likely_cause(const answer *a, double share) {
    const pt_training_question *q = a->question;
    if (a->flops.model * a->mfu_per_flop <= 1)
        return "that the run computed less again than `recompute` says";
    if (pt_training_replicas(&q->run) == 1 && share > 2.5)
        return "a speed that is for more devices than `devices` says";
    if (q->run.attention == PT_PAIRS_FULL)
        return "counting the full square of attention, of which a causal kernel computes half";
    if (share * pt_training_peak(q) < q->cluster.device.flops_per_s[PT_MATH_FP8])
        return "a run in fp8 that is compared with a wider format's peak: set `precision`";
    return "a wrong model, device or sequence length";
}

static void warn_of_speed(const answer *a) {
    const double slack = 1e-9;
    const pt_training_question *q = a->question;
    double mfu = a->flops.model * a->mfu_per_flop, hfu = a->flops.hardware * a->mfu_per_flop;
    double share = mfu > 1 + slack ? mfu : hfu;
    if (share > 1 + slack)
        pt_warn(&q->scenario->warnings, "An %s of %.0f%% is impossible. The likely cause is %s.",
                mfu > 1 + slack ? "MFU" : "HFU", 100 * share, likely_cause(a, share));
    if (q->step_seconds > 0 && !q->run.global_batch && pt_round_sequences(&q->run) > 1)
        pt_warn(&q->scenario->warnings,
                "`step_seconds` is taken to be for one sequence, since no `global_batch` is given.");
}

static void write_speed(pt_out *out, const answer *a) {
    const pt_training_question *q = a->question;
    double rate = a->tokens_per_s, devices = q->run.devices, hours = q->total_tokens / rate / 3600;
    pt_out_number(out, "tokens_per_s", rate);
    pt_out_number(out, "step_seconds", a->step_tokens / rate);
    pt_out_number(out, "flops_per_s_per_device", a->flops.model * rate / devices);
    pt_out_number(out, "mfu", a->flops.model * a->mfu_per_flop);
    pt_out_number(out, "hfu", a->flops.hardware * a->mfu_per_flop);
    warn_of_speed(a);
    if (q->total_tokens == 0) return;
    pt_out_number(out, "days", hours / 24);
    pt_out_number(out, "device_hours", hours * devices);
    if (q->price_per_hour > 0) pt_out_number(out, "price", hours * devices * q->price_per_hour);
}

/* ---- The reply ---- */

static void count(answer *a) {
    const pt_training_question *q = a->question;
    double peak = pt_training_peak(q) * q->run.devices;
    a->flops = pt_training_flops_of(&q->trainee.deployment, &q->run);
    a->step_tokens = fmax(q->run.global_batch, 1) * q->run.sequence;
    a->tokens_per_s = pt_given_tokens_per_s(q, &q->run, a->flops.model);
    a->mfu_per_flop = a->tokens_per_s / peak;
}

/* Only where it could turn the verdict. */
static void warn_of_memory(const pt_training_question *q, const pt_training_memory *memory) {
    const pt_framework *framework = &q->cluster.framework;
    double fullness = memory->total_bytes / pt_training_budget(&q->cluster, &q->run);
    if (!framework->peaks && fabs(fullness - 1) < 2 * PT_TRAINING_HEADROOM)
        pt_warn(&q->scenario->warnings,
                "No peak memory of %s has been measured, so this is counted from its design alone.",
                pt_framework_names[framework->kind]);
}

static bool write_answer(pt_out *out, answer *a, pt_error *error) {
    pt_training_question *q = a->question;
    pt_trial_run trial = pt_training_trial(q);
    double hfu = pt_claimed_hfu(q, &q->run);
    unsigned obstacles = pt_schedule_obstacles(&q->cluster, &q->run, pt_busy_share(hfu)) |
                         pt_memory_obstacles(&q->cluster, &q->run, &trial.memory);
    pt_out_object(out, NULL);
    pt_out_bool(out, "possible", !obstacles);
    pt_write_obstacles(out, q, &trial, obstacles, hfu);
    if (!pt_write_training_remedies(out, q, obstacles, error)) return false;
    pt_write_model(out, q->scenario->model);
    pt_out_number(out, "flops_per_token", a->flops.model);
    pt_out_number(out, "flops_per_step", a->flops.model * a->step_tokens);
    pt_out_number(out, "hardware_flops_per_token", a->flops.hardware);
    if (q->total_tokens > 0) pt_out_number(out, "total_flops", q->total_tokens * a->flops.model);
    pt_out_number(out, "peak_flops_per_s", pt_training_peak(q));
    if (a->tokens_per_s > 0) write_speed(out, a);
    if (a->tokens_per_s > 0) pt_out_number(out, "times_forecast", a->tokens_per_s / trial.tokens_per_s);
    pt_write_forecast(out, q, &trial);
    write_ops(out, a);
    pt_out_object(out, "conventions");
    write_conventions(out, a, q->run,
                      (worth){a->mfu_per_flop, trial.tokens_per_s / q->run.devices / pt_training_peak(q)});
    pt_out_end(out);
    pt_write_training_memory(out, &q->cluster, &trial);
    if (q->curve) write_curve(out, a);
    pt_training_warn(q, &q->run);
    warn_of_memory(q, &trial.memory);
    pt_out_warnings(out, &q->scenario->warnings);
    pt_out_end(out);
    return true;
}

bool pt_api_training(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    answer *a = calloc(1, sizeof *a);
    if (!a) return pt_fail_memory(error);
    a->question = pt_training_read(app, request->fields, PT_FOR_TRAINING, error);
    if (a->question) count(a);
    bool ok = a->question && write_answer(&reply->out, a, error);
    pt_training_free(a->question);
    free(a);
    return ok;
}
