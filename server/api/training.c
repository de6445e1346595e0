#include "cost/training.h"

#include <math.h>
#include <stdlib.h>

#include "api/catalog.h"
#include "api/handlers.h"
#include "api/scenario.h"
#include "base/names.h"
#include "formats/overrides.h"
#include "model/quantise.h"

static const char *const precisions[] = {"bf16", "f16", "f32", "fp8", "fp4", NULL};
static const pt_math precision_maths[] = {PT_MATH_F16, PT_MATH_F16, PT_MATH_F32, PT_MATH_FP8, PT_MATH_FP4};

typedef struct {
    const cJSON *model, *overrides, *hardware;
    int precision, weights, global_batch, devices, tensor_parallel, pipeline_parallel;
    double tokens_per_s, step_seconds, mfu, total_tokens, price_per_hour, memory_fraction;
    bool flash_attention, curve;
} question;

const pt_field pt_training_question_fields[] = {
    {PT_FIELD(question, model, JSON), .shape = PT_SHAPE_MODEL, .required = true,
     .doc = "as in a scenario, or a BERT, ViT or CLIP config.json"},
    {PT_FIELD(question, overrides, JSON), .members = pt_override_fields, .doc = "what-ifs on the model"},
    {PT_FIELD(question, hardware, JSON), .shape = PT_SHAPE_DEVICE,
     .doc = "a profile's id, or the profile itself in JSON; by default h100-sxm"},
    {PT_FIELD(question, precision, CHOICE), .choices = precisions,
     .doc = "whose dense peak MFU is a share of"},
    {PT_FIELD(question, weights, CHOICE), .choices = pt_scheme_names, .doc = "how frozen weights are stored"},
    {PT_FIELD(question, global_batch, INT), 1, 1, PT_MAX_SEQUENCES, .doc = "sequences in a step"},
    {PT_FIELD(question, devices, INT), 0, 1, 1 << 24, .doc = "in all; by default one replica's"},
    {PT_FIELD(question, tensor_parallel, INT), 1, 1, PT_MAX_TENSOR_PARALLEL,
     .doc = "devices that split each layer"},
    {PT_FIELD(question, pipeline_parallel, INT), 1, 1, PT_MAX_STAGES, .doc = "stages that split the layers"},
    {PT_FIELD(question, tokens_per_s, REAL), 0, 1e-9, 1e15, .doc = "measured, over all devices"},
    {PT_FIELD(question, step_seconds, REAL), 0, 1e-9, 1e9, .doc = "measured"},
    {PT_FIELD(question, mfu, REAL), 0, 1e-6, 1, .doc = "assumed, as a fraction"},
    {PT_FIELD(question, total_tokens, REAL), 0, 1, 1e21, .doc = "the run's budget"},
    {PT_FIELD(question, price_per_hour, REAL), 0, 0, 1e9, .doc = "of one device"},
    {PT_FIELD(question, memory_fraction, REAL), 0.9, 0.001, 1,
     .doc = "the share of a device's memory that may be used"},
    {PT_FIELD(question, flash_attention, BOOL), true, .doc = "false: scores are kept for the backward pass"},
    {PT_FIELD(question, curve, BOOL), .doc = "also give each convention at lengths from 128 up"},
    {0},
};

const pt_field pt_training_fields[] = {
    {PT_FIELD(pt_training, sequence, INT), 0, 1, PT_MAX_LENGTH, .required = true,
     .doc = "tokens in a sequence"},
    {PT_FIELD(pt_training, document_tokens, INT), 0, 1, PT_MAX_LENGTH,
     .doc = "the length of packed documents"},
    {PT_FIELD(pt_training, attention, CHOICE), .choices = pt_pairs_names, .doc = "which pairs are counted"},
    {PT_FIELD(pt_training, trained, CHOICE), .choices = pt_trained_names,
     .doc = "which weights get gradients"},
    {PT_FIELD(pt_training, lora_rank, INT), 16, 1, PT_MAX_DIM, .doc = "of the adapters"},
    {PT_FIELD(pt_training, recompute, CHOICE), .choices = pt_recompute_names,
     .doc = "what the backward pass computes again"},
    {PT_FIELD(pt_training, mtp_layers, INT), 0, 0, 64, .doc = "multi-token-prediction layers"},
    {PT_FIELD(pt_training, micro_batch, INT), 1, 1, PT_MAX_SEQUENCES,
     .doc = "sequences on a replica at once"},
    {PT_FIELD(pt_training, zero_stage, INT), 0, 0, 3,
     .doc = "1 shards the optimiser, 2 also gradients, 3 also weights"},
    {PT_FIELD(pt_training, sequence_parallel, BOOL), true, .doc = "norms' activations are divided too"},
    {PT_FIELD(pt_training, dropout, BOOL), .doc = "its masks are kept"},
    {0},
};

typedef struct {
    question q;
    pt_training training;
    pt_model *model;
    pt_deployment deployment;
    pt_warnings warnings;
} run;

static bool read_question(run *r, const cJSON *fields, pt_error *error) {
    question *q = &r->q;
    if (!pt_fields_read_all(
            fields, "",
            (pt_binding[]){{pt_training_question_fields, q}, {pt_training_fields, &r->training}, {0}}, error))
        return false;
    int replica = q->tensor_parallel * q->pipeline_parallel;
    if (!q->devices) q->devices = replica;
    if (q->devices % replica)
        return pt_refuse(error, "devices",
                         "is %d; it must be a multiple of `tensor_parallel` x `pipeline_parallel`, %d",
                         q->devices, replica);
    if ((q->tokens_per_s > 0) + (q->step_seconds > 0) + (q->mfu > 0) > 1)
        return pt_fail_in(error, "tokens_per_s", PT_INVALID,
                          "`tokens_per_s`, `step_seconds` and `mfu` each set the speed; give one of them");
    if (q->weights && r->training.trained == PT_TRAIN_ALL)
        return pt_refuse(error, "weights",
                         "applies to frozen weights; set `trained` to lora or frozen, or use `precision`");
    r->training.data_parallel = q->devices / replica;
    r->training.all_f32 = precision_maths[q->precision] == PT_MATH_F32;
    return true;
}

static bool prepare(pt_app *app, run *r, pt_error *error) {
    const question *q = &r->q;
    pt_setup setup = {.engine = pt_roofline(false),
                      .flash_attention = q->flash_attention,
                      .kv_cache = true,
                      .tensor_parallel = q->tensor_parallel,
                      .pipeline_parallel = q->pipeline_parallel,
                      .expert_parallel = 1,
                      .memory_fraction = q->memory_fraction};
    if (!pt_hardware_resolve(app, q->hardware, &setup.hardware, error)) return false;
    if (setup.hardware.flops_per_s[precision_maths[q->precision]] <= 0 &&
        q->tokens_per_s + q->step_seconds + q->mfu > 0)
        return pt_refuse(error, "precision", "is %s, for which %s states no peak", precisions[q->precision],
                         setup.hardware.name);
    r->model = pt_any_model_with_overrides(q->model, q->overrides, error);
    if (!r->model) return false;
    /* Weights that are trained are 16 or 32 bits, whatever the checkpoint holds. */
    bool keeps_own = r->training.trained != PT_TRAIN_ALL &&
                     (q->weights || pt_format_is_quantised(pt_model_total(r->model).main_format));
    pt_model_quantise(r->model, keeps_own
                                    ? q->weights
                                    : pt_name_index(pt_scheme_names, r->training.all_f32 ? "f32" : "bf16"));
    /* Its warnings are about links and arithmetic in inference. */
    bool ok = pt_deploy(&r->deployment, r->model, &setup, &r->warnings, error);
    r->warnings = r->model->warnings;
    return ok;
}

static void warn_of_assumptions(run *r) {
    for (int i = 0; i < r->deployment.part_count; i++) {
        const pt_block *block = r->deployment.parts[i].block;
        if (pt_block_recurs(block) || block->index_heads)
            pt_warn(&r->warnings, "Only products with weights and attention are counted, not scans, "
                                  "convolutions or an indexer's scores.");
    }
    if (r->training.mtp_layers)
        pt_warn(&r->warnings, "The multi-token-prediction layers count in FLOPs, but not in memory.");
    if (r->model->trained_context && r->training.sequence > r->model->trained_context)
        pt_warn(&r->warnings, "The sequence is longer than the %d tokens that the model states.",
                r->model->trained_context);
}

static void write_op(pt_out *out, const char *name, double flops_per_token, double step_tokens) {
    if (flops_per_token <= 0) return;
    pt_out_object(out, NULL);
    pt_out_string(out, "name", name);
    pt_out_number(out, "flops_per_token", flops_per_token);
    pt_out_number(out, "flops_per_step", flops_per_token * step_tokens);
    pt_out_end(out);
}

/* `mfu_per_flop` is 0 when no speed is known. */
static void write_conventions(pt_out *out, const run *r, pt_training training, double mfu_per_flop) {
    for (training.attention = 0; training.attention <= PT_PAIRS_COUNT; training.attention++) {
        bool is_rule_of_thumb = training.attention == PT_PAIRS_COUNT;
        double flops = is_rule_of_thumb ? 6 * pt_model_total(r->model).active_parameters
                                        : pt_training_flops_of(&r->deployment, &training).model;
        pt_out_object(out, is_rule_of_thumb ? "6n" : pt_pairs_names[training.attention]);
        pt_out_number(out, "flops_per_token", flops);
        if (mfu_per_flop > 0) pt_out_number(out, "mfu", flops * mfu_per_flop);
        pt_out_end(out);
    }
}

static void warn_of_impossible_mfu(run *r, double mfu) {
    const question *q = &r->q;
    const double *peaks = r->deployment.setup.hardware.flops_per_s;
    const char *cause = "a wrong model, device or sequence length";
    if (q->devices == q->tensor_parallel * q->pipeline_parallel && mfu > 2.5)
        cause = "a speed that is for more devices than `devices` says";
    else if (r->training.attention == PT_PAIRS_FULL)
        cause = "counting the full square of attention, of which a causal kernel computes half";
    else if (mfu * peaks[precision_maths[q->precision]] < peaks[PT_MATH_FP8])
        cause = "a run in fp8 that is compared with a wider format's peak: set `precision`";
    pt_warn(&r->warnings, "An MFU of %.0f%% is impossible. The likely cause is %s.", 100 * mfu, cause);
}

/* Returns the MFU of one FLOP a token. */
static double write_speed(pt_out *out, run *r, const pt_training_flops *flops, double step_tokens) {
    const question *q = &r->q;
    double peak = r->deployment.setup.hardware.flops_per_s[precision_maths[q->precision]];
    double rate = q->step_seconds > 0 ? step_tokens / q->step_seconds
                                      : q->tokens_per_s + q->mfu * peak * q->devices / flops->model;
    if (q->total_tokens > 0) pt_out_number(out, "total_flops", q->total_tokens * flops->model);
    if (rate <= 0) {
        if (q->total_tokens > 0)
            pt_warn(&r->warnings, "For the run's length, give `tokens_per_s`, `step_seconds` or `mfu`.");
        return 0;
    }
    double mfu_per_flop = rate / q->devices / peak, device_hours = q->total_tokens / rate / 3600 * q->devices;
    pt_out_number(out, "tokens_per_s", rate);
    pt_out_number(out, "step_seconds", step_tokens / rate);
    pt_out_number(out, "flops_per_s_per_device", flops->model * rate / q->devices);
    pt_out_number(out, "peak_flops_per_s", peak);
    pt_out_number(out, "mfu", flops->model * mfu_per_flop);
    pt_out_number(out, "hfu", flops->hardware * mfu_per_flop);
    if (flops->model * mfu_per_flop > 1 + 1e-9) warn_of_impossible_mfu(r, flops->model * mfu_per_flop);
    if (q->total_tokens > 0) {
        pt_out_number(out, "days", device_hours / q->devices / 24);
        pt_out_number(out, "device_hours", device_hours);
        if (q->price_per_hour > 0) pt_out_number(out, "price", device_hours * q->price_per_hour);
    }
    return mfu_per_flop;
}

static void write_memory(pt_out *out, const run *r) {
    pt_training_memory memory = pt_training_memory_of(&r->deployment, &r->training);
    double budget = floor(r->deployment.setup.hardware.memory_bytes * r->q.memory_fraction);
    pt_out_object(out, "memory");
    pt_out_number(out, "weight_bytes", memory.weight_bytes);
    pt_out_number(out, "gradient_bytes", memory.gradient_bytes);
    pt_out_number(out, "optimiser_bytes", memory.optimiser_bytes);
    pt_out_number(out, "activation_bytes", memory.activation_bytes);
    pt_out_number(out, "total_bytes", memory.total_bytes);
    pt_out_number(out, "budget_bytes", budget);
    pt_out_bool(out, "fits", memory.total_bytes <= budget);
    pt_out_end(out);
}

static void write_curve(pt_out *out, const run *r) {
    pt_training training = r->training;
    pt_out_array(out, "curve");
    for (int half_octave = 14; exp2(half_octave / 2.0) <= fmax(131072, r->training.sequence); half_octave++) {
        pt_out_object(out, NULL);
        pt_out_number(out, "sequence", training.sequence = (int)exp2(half_octave / 2.0));
        write_conventions(out, r, training, 0);
        pt_out_end(out);
    }
    pt_out_end(out);
}

static void write_answer(pt_out *out, run *r) {
    const pt_deployment *d = &r->deployment;
    pt_training_flops flops = pt_training_flops_of(d, &r->training);
    double step_tokens = (double)r->q.global_batch * r->training.sequence;
    pt_out_object(out, NULL);
    pt_write_model(out, r->model);
    pt_out_number(out, "flops_per_token", flops.model);
    pt_out_number(out, "flops_per_step", flops.model * step_tokens);
    pt_out_number(out, "hardware_flops_per_token", flops.hardware);
    double mfu_per_flop = write_speed(out, r, &flops, step_tokens);
    pt_out_array(out, "ops");
    for (int row = 0; row < d->row_count; row++)
        write_op(out, d->row_names[row], flops.rows[row], step_tokens);
    write_op(out, "adapters", flops.adapters, step_tokens);
    write_op(out, "multi_token_prediction", flops.mtp, step_tokens);
    pt_out_end(out);
    pt_out_object(out, "conventions");
    write_conventions(out, r, r->training, mfu_per_flop);
    pt_out_end(out);
    write_memory(out, r);
    if (r->q.curve) write_curve(out, r);
    warn_of_assumptions(r);
    pt_out_warnings(out, &r->warnings);
    pt_out_end(out);
}

bool pt_api_training(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    run *r = calloc(1, sizeof *r);
    if (!r) return pt_fail_memory(error);
    bool ok = read_question(r, request->fields, error) && prepare(app, r, error);
    if (ok) write_answer(&reply->out, r);
    pt_deployment_release(&r->deployment);
    pt_model_free(r->model);
    free(r);
    return ok;
}
