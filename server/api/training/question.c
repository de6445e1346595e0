#include "api/training/question.h"

#include <stdlib.h>
#include <string.h>

#include "api/app.h"
#include "api/catalog.h"
#include "api/handlers.h"
#include "api/home.h"
#include "base/names.h"
#include "formats/framework_fit.h"
#include "place/driver.h"
#include "train/flops.h"
#include "train/search.h"

static const char *const framework_choices[] = {"auto", "megatron", "fsdp", "nanotron", NULL};
_Static_assert(PT_COUNT(framework_choices) == PT_FRAMEWORK_COUNT + 2, "every framework can be named");

#define ASKED(member, kind) PT_FIELD(pt_training_question, member, kind)
#define RUN(member, kind)                                                                                    \
    .name = #member, .type = PT_FIELD_##kind, .offset = offsetof(pt_training_question, run.member)

/* clang-format off */
const pt_field pt_training_fields[] = {
    {RUN(devices, INT), 0, 1, PT_MAX_TRAINING_DEVICES,
     .label = "Devices", .panel = PT_PANEL_MAIN, .doc = "in all; by default one replica's"},
    {RUN(sequence, INT), 0, 1, PT_MAX_LENGTH, .required = true,
     .label = "Sequence", .unit = "tokens", .panel = PT_PANEL_MAIN, .doc = "tokens in a sequence"},
    {RUN(global_batch, INT), 0, 1, PT_MAX_SEQUENCES,
     .label = "Sequences a step", .hint = "a usual batch", .panel = PT_PANEL_MAIN,
     .doc = "sequences in a step; without it, a step of FLOPs or of a given speed is one, and the forecast takes a usual batch"},
    {RUN(precision, CHOICE), .choices = pt_precision_names,
     .label = "Precision", .panel = PT_PANEL_MAIN, .doc = "of the layers' products, whose dense peak MFU is a share of"},
    {ASKED(framework, CHOICE), .choices = framework_choices,
     .label = "Framework", .panel = PT_PANEL_MAIN,
     .doc = "whose measured runs the forecast follows; auto is megatron on NVIDIA's server GPUs, else fsdp"},
    {ASKED(total_tokens, REAL), 0, 1, 1e21,
     .label = "Token budget", .hint = "none", .panel = PT_PANEL_MAIN, .doc = "the run's budget"},
    {ASKED(price_per_hour, REAL), 0, 0, 1e9, .doc = "of one device"},

    {ASKED(tokens_per_s, REAL), 0, 1e-9, 1e15, .uses = PT_FOR_TRAINING, .doc = "measured, over all devices"},
    {ASKED(step_seconds, REAL), 0, PT_MIN_STEP_SECONDS, PT_MAX_STEP_SECONDS, .uses = PT_FOR_TRAINING, .doc = "measured"},
    {ASKED(mfu, REAL), 0, 1e-6, 1, .uses = PT_FOR_TRAINING, .doc = "assumed, as a fraction"},
    {ASKED(curve, BOOL), .uses = PT_FOR_TRAINING, .doc = "also give each convention at lengths from 128 up"},
    {ASKED(days, REAL), 0, 1e-3, 1e5, .uses = PT_FOR_LAYOUTS,
     .doc = "in place of `devices`: find the fewest that get through `total_tokens` in so long"},
    {ASKED(limit, INT), 10, 1, PT_MAX_LISTED_LAYOUTS, .uses = PT_FOR_LAYOUTS, .doc = "the most layouts to list"},

    {RUN(context_parallel, INT), 1, 1, 1024,
     .label = "Context parallel", .unit = "devices", .hint = "1", .panel = PT_PANEL_FOLDED,
     .doc = "devices that split each sequence"},
    {RUN(virtual_stages, INT), 1, 1, 64,
     .label = "Virtual stages", .hint = "1", .panel = PT_PANEL_FOLDED,
     .doc = "runs of layers in each stage of the pipeline, which shorten its bubble"},
    {RUN(micro_batch, INT), 1, 1, PT_MAX_SEQUENCES,
     .label = "Micro-batch", .hint = "1", .panel = PT_PANEL_FOLDED, .doc = "sequences on a replica at once"},
    {RUN(zero_stage, INT), PT_OPEN, 0, 3,
     .label = "ZeRO stage", .hint = "the usual", .panel = PT_PANEL_FOLDED,
     .doc = "1 shards the optimiser, 2 also gradients, 3 also weights; by default 0, or the usual of a `framework` that is named"},
    {RUN(recompute, CHOICE), .choices = pt_recompute_names,
     .label = "Recompute", .panel = PT_PANEL_FOLDED,
     .doc = "what the backward pass computes again: attention, every other product, or whole layers"},
    {RUN(sequence_parallel, BOOL), true,
     .label = "Sequence parallel", .panel = PT_PANEL_FOLDED, .doc = "norms' activations are divided too"},

    {RUN(trained, CHOICE), .choices = pt_trained_names,
     .label = "Trained", .panel = PT_PANEL_FOLDED,
     .doc = "which weights get gradients; `weights` says how the frozen ones are stored"},
    {RUN(lora_rank, INT), 16, 1, PT_MAX_DIM,
     .label = "LoRA rank", .hint = "16", .panel = PT_PANEL_FOLDED, .doc = "of the adapters"},
    {RUN(optimiser, CHOICE), .choices = pt_optimiser_names,
     .label = "Optimiser", .panel = PT_PANEL_FOLDED, .doc = "muon takes the layers' matrices, and leaves the rest to Adam"},
    {RUN(master_weights, BOOL), true,
     .label = "f32 master weights", .panel = PT_PANEL_FOLDED,
     .doc = "false: the optimiser keeps no copy of the weights, and its moments are 16 bits"},
    {RUN(kernels, CHOICE), .choices = pt_training_kernels_names,
     .label = "Kernels", .panel = PT_PANEL_FOLDED,
     .doc = "whether the small ops are fused, as by torch.compile; auto is fused on a server GPU or in a `framework` that is named"},
    {RUN(chunked_loss, BOOL),
     .label = "Chunked loss", .panel = PT_PANEL_FOLDED, .doc = "logits exist for only 1,024 tokens at a time"},
    {RUN(offload, CHOICE), .choices = pt_offloaded_names,
     .label = "Offload", .panel = PT_PANEL_FOLDED,
     .doc = "what lives on the `host`: the optimiser, or with it all weights and gradients"},
    {RUN(offload_activations, BOOL),
     .label = "Offload activations", .panel = PT_PANEL_FOLDED, .doc = "they wait for the backward pass on the `host`"},

    {RUN(attention, CHOICE), .choices = pt_pairs_names,
     .label = "Attention counts", .panel = PT_PANEL_FOLDED, .doc = "which pairs are counted"},
    {RUN(document_tokens, INT), 0, 1, PT_MAX_LENGTH,
     .label = "Packed length", .unit = "tokens", .hint = "no packing", .panel = PT_PANEL_FOLDED,
     .doc = "the length of packed documents"},
    {RUN(mtp_layers, INT), 0, 0, 64,
     .label = "MTP layers", .hint = "0", .panel = PT_PANEL_FOLDED, .doc = "multi-token-prediction layers"},
    {RUN(dropout, BOOL),
     .label = "Dropout", .panel = PT_PANEL_FOLDED, .doc = "its masks are kept"},
    {0},
};
/* clang-format on */

static bool has_speed(const pt_training_question *q) {
    return q->tokens_per_s > 0 || q->step_seconds > 0 || q->mfu > 0;
}

static bool check_fields(const pt_training_question *q, unsigned use, pt_error *error) {
    if ((q->tokens_per_s > 0) + (q->step_seconds > 0) + (q->mfu > 0) > 1)
        return pt_fail_in(error, "tokens_per_s", PT_INVALID,
                          "`tokens_per_s`, `step_seconds` and `mfu` each set the speed; give one of them");
    if (q->scenario->given.weights && q->run.trained == PT_TRAIN_ALL)
        return pt_refuse(error, "weights",
                         "applies to frozen weights; set `trained` to lora or frozen, or use `precision`");
    if (use == PT_FOR_LAYOUTS && (q->run.devices > 0) == (q->days > 0))
        return pt_fail_in(
            error, "devices", PT_INVALID,
            "give either `devices`, for their fastest layouts, or `days`, for the fewest that are in time");
    return q->days == 0 || q->total_tokens > 0 || pt_refuse(error, "total_tokens", "is required with `days`");
}

static bool settle_run(pt_training_question *q, pt_error *error) {
    const pt_setup *setup = &q->scenario->given.setup;
    pt_training *run = &q->run;
    run->tensor_parallel = setup->degrees.tensor_parallel;
    run->expert_parallel = setup->degrees.expert_parallel;
    run->pipeline_parallel = setup->pipeline_parallel;
    run->flash_attention = setup->flash_attention;
    if (run->zero_stage == PT_OPEN)
        run->zero_stage = q->framework ? pt_frameworks[q->framework - 1].usual_zero_stage : 0;
    if (run->devices || q->days > 0) return true;
    int64_t devices = pt_least_devices(run);
    run->devices = (int)pt_min(devices, PT_MAX_TRAINING_DEVICES);
    return devices <= PT_MAX_TRAINING_DEVICES ||
           pt_refuse(error, "devices", "would be %lld, and the limit is %d", (long long)devices,
                     PT_MAX_TRAINING_DEVICES);
}

static bool offloads(const pt_training *run) {
    return run->offload || run->offload_activations;
}

static bool is_for_servers(const pt_hardware *device) {
    return pt_link_is_fast(device->link_bytes_per_s) || strstr(device->device_class, "-dc");
}

/* A host that is assumed has as much memory as such a machine can take. */
static bool find_host(pt_app *app, pt_training_question *q, pt_error *error) {
    pt_cluster *c = &q->cluster;
    if (offloads(&q->run) && !pt_is_card(&c->device))
        return pt_refuse(error, q->run.offload ? "offload" : "offload_activations",
                         "gains nothing on %s, whose memory is the system's", c->device.name);
    if (!pt_home_read_host(q->scenario, error)) return false;
    c->host = q->scenario->host;
    if (q->scenario->has_host) return true;
    cJSON id = {.type = cJSON_String,
                .valuestring = is_for_servers(&c->device) ? "server-ddr5-4800-8ch" : "desktop-ddr5-5600"};
    bool ok = pt_host_resolve(app, &id, &c->host, error);
    c->host.memory_bytes = PT_GIB * (is_for_servers(&c->device) ? 2048 : 256);
    return ok;
}

static bool equip(pt_app *app, pt_training_question *q, pt_error *error) {
    pt_cluster *c = &q->cluster;
    const char *id = cJSON_GetStringValue(q->scenario->given.hardware);
    if (id && strcmp(id, PT_NO_HARDWARE) == 0)
        return pt_refuse(error, "hardware",
                         "is none; to train on a CPU, give its host's id or its profile there");
    q->scenario->app = app;
    if (!pt_hardware_resolve(app, q->scenario->given.hardware, &c->device, error) ||
        !pt_check_memory_is_known(&c->device, error))
        return false;
    if (has_speed(q) && c->device.flops_per_s[pt_training_math(&q->run)] <= 0)
        return pt_refuse(error, "precision", "is %s, for which %s states no peak",
                         pt_precision_names[q->run.precision], c->device.name);
    pt_framework_kind kind =
        q->framework ? (pt_framework_kind)(q->framework - 1) : pt_usual_framework(&c->device);
    c->framework = pt_framework_built_in(app->frameworks, kind, &c->device);
    if (q->run.kernels == PT_KERNELS_USUAL)
        q->run.kernels = q->framework || is_for_servers(&c->device) ? PT_KERNELS_FUSED : PT_KERNELS_EAGER;
    c->memory_fraction = pt_scenario_pool(q->scenario)->memory_fraction;
    return find_host(app, q, error);
}

/* Weights that are trained are 16 or 32 bits, whatever the checkpoint holds. */
static int scheme_of(const pt_model *model, const pt_training *run, int weights) {
    bool is_quantised =
        weights || *model->unread || pt_format_is_quantised(pt_model_total(model).main_format);
    if (run->trained != PT_TRAIN_ALL && is_quantised) return weights;
    return pt_name_index(pt_scheme_names, pt_training_math(run) == PT_MATH_F32 ? "f32" : "bf16");
}

pt_model *pt_training_model(const pt_scenario *s, const pt_training *run, int weights, pt_error *error) {
    pt_model *model = pt_model_resolve(s->given.model, &s->what_ifs, error);
    if (!model) return NULL;
    int scheme = scheme_of(model, run, weights);
    if (!pt_model_check_scheme(model, scheme, error)) {
        pt_model_free(model);
        return NULL;
    }
    pt_model_quantise(model, scheme);
    return model;
}

static bool place(pt_training_question *q, pt_error *error) {
    pt_scenario *s = q->scenario;
    s->model = pt_training_model(s, &q->run, s->given.weights, error);
    if (!s->model) return false;
    pt_warn_all(&s->warnings, &s->model->warnings);
    if (!pt_trainee_make(&q->trainee, s->model, &q->cluster.device, &q->run, error)) return false;
    if (q->days > 0) return true;
    if (!pt_check_training_split(&q->trainee, &q->run, error)) return false;
    pt_deal_stages(&q->trainee, &q->cluster, &q->run, &q->pipeline);
    return true;
}

pt_training_question *pt_training_read(pt_app *app, const cJSON *fields, unsigned use, pt_error *error) {
    pt_training_question *q = calloc(1, sizeof *q);
    if (!q) {
        pt_error_set(error, PT_INTERNAL, "out of memory");
        return NULL;
    }
    q->scenario = pt_scenario_parse(fields, use, (pt_binding){pt_training_fields, q, use}, error);
    if (q->scenario && check_fields(q, use, error) && settle_run(q, error) && equip(app, q, error) &&
        place(q, error))
        return q;
    pt_training_free(q);
    return NULL;
}

void pt_training_free(pt_training_question *q) {
    if (!q) return;
    pt_trainee_release(&q->trainee);
    pt_scenario_free(q->scenario);
    free(q);
}

double pt_training_peak(const pt_training_question *q) {
    const pt_hardware *device = &q->cluster.device;
    return device->flops_per_s[pt_hardware_math(device, pt_training_math(&q->run))];
}

double pt_given_tokens_per_s(const pt_training_question *q, const pt_training *run, double flops) {
    if (q->step_seconds > 0) return fmax(q->run.global_batch, 1) * q->run.sequence / q->step_seconds;
    return q->tokens_per_s + q->mfu * (pt_training_peak(q) * run->devices) / flops;
}

double pt_claimed_hfu(const pt_training_question *q, const pt_training *run) {
    if (!run->global_batch || !has_speed(q)) return 0;
    pt_training_flops flops = pt_training_flops_of(&q->trainee.deployment, run);
    return flops.hardware * pt_given_tokens_per_s(q, run, flops.model) / (pt_training_peak(q) * run->devices);
}

static void warn_of_model(pt_scenario *s, const pt_training *run) {
    for (pt_walk at = {0}; pt_walk_next(s->model, &at);)
        if (pt_block_recurs(at.block) || at.block->index_heads)
            pt_warn(&s->warnings, "FLOPs and MFU count only products with weights and attention, not scans, "
                                  "convolutions or an indexer's scores.");
    if (s->model->trained_context && run->sequence > s->model->trained_context)
        pt_warn(&s->warnings, "The sequence is longer than the %d tokens that the model states.",
                s->model->trained_context);
}

void pt_training_warn(pt_training_question *q, const pt_training *run) {
    const pt_cluster *c = &q->cluster;
    pt_warnings *warnings = &q->scenario->warnings;
    warn_of_model(q->scenario, run);
    if (!c->framework.runs)
        pt_warn(warnings,
                "No run of %s has been timed on a device like %s. The forecast carries over what it does on "
                "NVIDIA's "
                "server GPUs, so its band is wide.",
                pt_framework_names[c->framework.kind], c->device.name);
    if (q->trainee.experts)
        pt_warn(warnings,
                "The forecast takes the router to load all experts evenly, as published runs force it to.");
    if (run->devices > 1) pt_hardware_warn_of_link(&c->device, run->devices, warnings);
    if (offloads(run) && !q->scenario->has_host)
        pt_warn(warnings, "No `host` is given, so this one is assumed, with %.0f GiB: %s.",
                c->host.memory_bytes / PT_GIB, c->host.name);
}
