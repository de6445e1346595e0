#include "cost/training.h"

#include <math.h>

#include "api/catalog.h"
#include "api/handlers.h"
#include "api/scenario.h"
#include "base/names.h"
#include "formats/model_out.h"
#include "place/defaults.h"

static const char *const precisions[] = {"bf16", "f16", "f32", "fp8", "fp4", NULL};
static const pt_math precision_maths[] = {PT_MATH_F16, PT_MATH_F16, PT_MATH_F32, PT_MATH_FP8, PT_MATH_FP4};

typedef struct {
    int precision, global_batch, devices;
    double tokens_per_s, step_seconds, mfu, total_tokens, price_per_hour;
    bool curve;
    pt_training training;
} question;

#define TRAINING(member, kind)                                                                               \
    .name = #member, .type = PT_FIELD_##kind, .offset = offsetof(question, training.member)

/* clang-format off */
const pt_field pt_training_fields[] = {
    {PT_FIELD(question, devices, INT), 0, 1, 1 << 24,
     .label = "Devices", .panel = PT_PANEL_MAIN, .doc = "in all; by default one replica's"},
    {TRAINING(sequence, INT), 0, 1, PT_MAX_LENGTH, .required = true,
     .label = "Sequence", .unit = "tokens", .panel = PT_PANEL_MAIN, .doc = "tokens in a sequence"},
    {PT_FIELD(question, global_batch, INT), 1, 1, PT_MAX_SEQUENCES,
     .label = "Sequences a step", .panel = PT_PANEL_MAIN, .doc = "sequences in a step"},
    {PT_FIELD(question, precision, CHOICE), .choices = precisions,
     .label = "Precision", .panel = PT_PANEL_MAIN, .doc = "whose dense peak MFU is a share of"},
    {PT_FIELD(question, total_tokens, REAL), 0, 1, 1e21,
     .label = "Token budget", .hint = "none", .panel = PT_PANEL_MAIN, .doc = "the run's budget"},

    {PT_FIELD(question, tokens_per_s, REAL), 0, 1e-9, 1e15, .doc = "measured, over all devices"},
    {PT_FIELD(question, step_seconds, REAL), 0, 1e-9, 1e9, .doc = "measured"},
    {PT_FIELD(question, mfu, REAL), 0, 1e-6, 1, .doc = "assumed, as a fraction"},
    {PT_FIELD(question, price_per_hour, REAL), 0, 0, 1e9, .doc = "of one device"},
    {PT_FIELD(question, curve, BOOL), .doc = "also give each convention at lengths from 128 up"},

    {TRAINING(attention, CHOICE), .choices = pt_pairs_names,
     .label = "Attention counts", .panel = PT_PANEL_FOLDED, .doc = "which pairs are counted"},
    {TRAINING(trained, CHOICE), .choices = pt_trained_names,
     .label = "Trained", .panel = PT_PANEL_FOLDED,
     .doc = "which weights get gradients; `weights` says how the frozen ones are stored"},
    {TRAINING(lora_rank, INT), 16, 1, PT_MAX_DIM,
     .label = "LoRA rank", .hint = "16", .panel = PT_PANEL_FOLDED, .doc = "of the adapters"},
    {TRAINING(recompute, CHOICE), .choices = pt_recompute_names,
     .label = "Recompute", .panel = PT_PANEL_FOLDED, .doc = "what the backward pass computes again"},
    {TRAINING(zero_stage, INT), 0, 0, 3,
     .label = "ZeRO stage", .panel = PT_PANEL_FOLDED,
     .doc = "1 shards the optimiser, 2 also gradients, 3 also weights"},
    {TRAINING(micro_batch, INT), 1, 1, PT_MAX_SEQUENCES,
     .label = "Micro-batch", .hint = "1", .panel = PT_PANEL_FOLDED, .doc = "sequences on a replica at once"},
    {TRAINING(document_tokens, INT), 0, 1, PT_MAX_LENGTH,
     .label = "Packed length", .unit = "tokens", .hint = "no packing", .panel = PT_PANEL_FOLDED,
     .doc = "the length of packed documents"},
    {TRAINING(mtp_layers, INT), 0, 0, 64,
     .label = "MTP layers", .hint = "0", .panel = PT_PANEL_FOLDED, .doc = "multi-token-prediction layers"},
    {TRAINING(sequence_parallel, BOOL), true,
     .label = "Sequence parallel", .panel = PT_PANEL_FOLDED, .doc = "norms' activations are divided too"},
    {TRAINING(dropout, BOOL),
     .label = "Dropout", .panel = PT_PANEL_FOLDED, .doc = "its masks are kept"},
    {0},
};
/* clang-format on */

static bool check_question(question *q, pt_settings *given, pt_error *error) {
    int replica = pt_setup_devices(&given->setup);
    if (!q->devices) q->devices = replica;
    if (q->devices % replica)
        return pt_refuse(error, "devices",
                         "is %d; it must be a multiple of `tensor_parallel` x `pipeline_parallel`, %d",
                         q->devices, replica);
    if ((q->tokens_per_s > 0) + (q->step_seconds > 0) + (q->mfu > 0) > 1)
        return pt_fail_in(error, "tokens_per_s", PT_INVALID,
                          "`tokens_per_s`, `step_seconds` and `mfu` each set the speed; give one of them");
    if (given->weights && q->training.trained == PT_TRAIN_ALL)
        return pt_refuse(error, "weights",
                         "applies to frozen weights; set `trained` to lora or frozen, or use `precision`");
    given->setup.degrees.data_parallel = q->devices / replica;
    q->training.all_f32 = precision_maths[q->precision] == PT_MATH_F32;
    return true;
}

static const pt_hardware *hardware_of(const pt_scenario *s) {
    return &pt_main_pool(&s->given.setup)->hardware;
}

/* Weights that are trained are 16 or 32 bits, whatever the checkpoint holds. */
static int scheme_of(const question *q, const pt_scenario *s) {
    bool is_quantised =
        s->given.weights || *s->model->unread || pt_format_is_quantised(pt_model_total(s->model).main_format);
    if (q->training.trained != PT_TRAIN_ALL && is_quantised) return s->given.weights;
    return pt_name_index(pt_scheme_names, q->training.all_f32 ? "f32" : "bf16");
}

static bool deploy(pt_app *app, const question *q, pt_scenario *s, pt_error *error) {
    pt_pool *pool = &s->given.setup.pools[0];
    pool->engine = pt_ideal_engine();
    if (!pt_hardware_resolve(app, s->given.hardware, &pool->hardware, error) ||
        !pt_check_memory_is_known(&pool->hardware, error))
        return false;
    if (pool->memory_fraction == 0) pool->memory_fraction = pt_plain_fraction(&pool->hardware);
    bool has_speed = q->tokens_per_s > 0 || q->step_seconds > 0 || q->mfu > 0;
    if (has_speed && pool->hardware.flops_per_s[precision_maths[q->precision]] <= 0)
        return pt_refuse(error, "precision", "is %s, for which %s states no peak", precisions[q->precision],
                         pool->hardware.name);
    s->model = pt_model_resolve(s->given.model, &s->what_ifs, error);
    if (!s->model) return false;
    pt_warn_all(&s->warnings, &s->model->warnings);
    int scheme = scheme_of(q, s);
    if (!pt_model_check_scheme(s->model, scheme, error)) return false;
    pt_model_quantise(s->model, scheme);
    return pt_deploy(&s->deployment, s->model, &s->given.setup, error);
}

static void warn_of_assumptions(const question *q, pt_scenario *s) {
    for (pt_walk at = {0}; pt_walk_next(s->model, &at);)
        if (pt_block_recurs(at.block) || at.block->index_heads)
            pt_warn(&s->warnings, "Only products with weights and attention are counted, not scans, "
                                  "convolutions or an indexer's scores.");
    if (q->training.mtp_layers)
        pt_warn(&s->warnings, "The multi-token-prediction layers count in FLOPs, but not in memory.");
    if (s->model->trained_context && q->training.sequence > s->model->trained_context)
        pt_warn(&s->warnings, "The sequence is longer than the %d tokens that the model states.",
                s->model->trained_context);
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
static void write_conventions(pt_out *out, const pt_scenario *s, pt_training training, double mfu_per_flop) {
    for (training.attention = 0; training.attention <= PT_PAIRS_COUNT; training.attention++) {
        bool is_rule_of_thumb = training.attention == PT_PAIRS_COUNT;
        double flops = is_rule_of_thumb ? 6 * pt_model_total(s->model).active_parameters
                                        : pt_training_flops_of(&s->deployment, &training).model;
        pt_out_object(out, is_rule_of_thumb ? "6n" : pt_pairs_names[training.attention]);
        pt_out_number(out, "flops_per_token", flops);
        if (mfu_per_flop > 0) pt_out_number(out, "mfu", flops * mfu_per_flop);
        pt_out_end(out);
    }
}

static void warn_of_impossible_mfu(const question *q, pt_scenario *s, double mfu) {
    const double *peaks = hardware_of(s)->flops_per_s;
    const char *cause = "a wrong model, device or sequence length";
    if (s->given.setup.degrees.data_parallel == 1 && mfu > 2.5)
        cause = "a speed that is for more devices than `devices` says";
    else if (q->training.attention == PT_PAIRS_FULL)
        cause = "counting the full square of attention, of which a causal kernel computes half";
    else if (mfu * peaks[precision_maths[q->precision]] < peaks[PT_MATH_FP8])
        cause = "a run in fp8 that is compared with a wider format's peak: set `precision`";
    pt_warn(&s->warnings, "An MFU of %.0f%% is impossible. The likely cause is %s.", 100 * mfu, cause);
}

/* Returns the MFU of one FLOP a token. */
static double write_speed(pt_out *out, const question *q, pt_scenario *s, const pt_training_flops *flops,
                          double step_tokens) {
    double peak = hardware_of(s)->flops_per_s[precision_maths[q->precision]];
    double rate = q->step_seconds > 0 ? step_tokens / q->step_seconds
                                      : q->tokens_per_s + q->mfu * peak * q->devices / flops->model;
    if (q->total_tokens > 0) pt_out_number(out, "total_flops", q->total_tokens * flops->model);
    if (rate <= 0) {
        if (q->total_tokens > 0)
            pt_warn(&s->warnings, "For the run's length, give `tokens_per_s`, `step_seconds` or `mfu`.");
        return 0;
    }
    double mfu_per_flop = rate / q->devices / peak, device_hours = q->total_tokens / rate / 3600 * q->devices;
    pt_out_number(out, "tokens_per_s", rate);
    pt_out_number(out, "step_seconds", step_tokens / rate);
    pt_out_number(out, "flops_per_s_per_device", flops->model * rate / q->devices);
    pt_out_number(out, "peak_flops_per_s", peak);
    pt_out_number(out, "mfu", flops->model * mfu_per_flop);
    pt_out_number(out, "hfu", flops->hardware * mfu_per_flop);
    if (flops->model * mfu_per_flop > 1 + 1e-9) warn_of_impossible_mfu(q, s, flops->model * mfu_per_flop);
    if (q->total_tokens > 0) {
        pt_out_number(out, "days", device_hours / q->devices / 24);
        pt_out_number(out, "device_hours", device_hours);
        if (q->price_per_hour > 0) pt_out_number(out, "price", device_hours * q->price_per_hour);
    }
    return mfu_per_flop;
}

static void write_memory(pt_out *out, const question *q, const pt_scenario *s) {
    pt_training_memory memory = pt_training_memory_of(&s->deployment.placement, &q->training);
    const pt_pool *pool = pt_main_pool(&s->deployment.placement.setup);
    double budget = floor(pool->memory_fraction * pool->hardware.memory_bytes);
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

static void write_curve(pt_out *out, const question *q, const pt_scenario *s) {
    pt_training training = q->training;
    pt_out_array(out, "curve");
    for (int half_octave = 14; exp2(half_octave / 2.0) <= fmax(131072, q->training.sequence); half_octave++) {
        pt_out_object(out, NULL);
        training.sequence = (int)exp2(half_octave / 2.0);
        pt_out_number(out, "sequence", training.sequence);
        write_conventions(out, s, training, 0);
        pt_out_end(out);
    }
    pt_out_end(out);
}

static void write_answer(pt_out *out, const question *q, pt_scenario *s) {
    const pt_deployment *d = &s->deployment;
    pt_training_flops flops = pt_training_flops_of(d, &q->training);
    double step_tokens = (double)q->global_batch * q->training.sequence;
    pt_out_object(out, NULL);
    pt_write_model(out, s->model);
    pt_out_number(out, "flops_per_token", flops.model);
    pt_out_number(out, "flops_per_step", flops.model * step_tokens);
    pt_out_number(out, "hardware_flops_per_token", flops.hardware);
    double mfu_per_flop = write_speed(out, q, s, &flops, step_tokens);
    pt_out_array(out, "ops");
    for (int row = 0; row < d->ops.row_count; row++)
        write_op(out, d->ops.row_names[row], flops.rows[row], step_tokens);
    write_op(out, "adapters", flops.adapters, step_tokens);
    write_op(out, "multi_token_prediction", flops.mtp, step_tokens);
    pt_out_end(out);
    pt_out_object(out, "conventions");
    write_conventions(out, s, q->training, mfu_per_flop);
    pt_out_end(out);
    write_memory(out, q, s);
    if (q->curve) write_curve(out, q, s);
    warn_of_assumptions(q, s);
    pt_out_warnings(out, &s->warnings);
    pt_out_end(out);
}

bool pt_api_training(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    question q;
    pt_scenario *s =
        pt_scenario_parse(request->fields, PT_FOR_TRAINING, (pt_binding){pt_training_fields, &q}, error);
    bool ok = s && check_question(&q, &s->given, error) && deploy(app, &q, s, error);
    if (ok) write_answer(&reply->out, &q, s);
    pt_scenario_free(s);
    return ok;
}
