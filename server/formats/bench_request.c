#include "formats/bench_request.h"

#include <stdio.h>

#include "attention/operator/operator.h"
#include "base/names.h"
#include "formats/overrides.h"
#include "formats/plan.h"
#include "model/quantise.h"

const char *const pt_backend_names[] = {"cpu", "webgpu", "browser", NULL};
static const char *const phase_names[] = {"decode", "prefill", NULL};
static const char *const scope_names[] = {"core", "operator", "token", NULL};
static const char *const projection_formats[] = {"f32", "f16", "bf16", NULL}; /* as in pt_storage */

typedef struct {
    pt_bench_request request; /* first, so that its members' offsets hold here too */
    const cJSON *model, *overrides, *kv_len, *adapter;
    const char *isa, *browser_id;
} given;

#define TARGET(member, kind)                                                                                 \
    .name = #member, .type = PT_FIELD_##kind, .offset = offsetof(pt_bench_request, target.member)
#define LAYER(member)                                                                                        \
    .name = #member, .type = PT_FIELD_INT, .offset = offsetof(pt_bench_request, model.layers[0].member)

const pt_field pt_bench_fields[] = {
    {TARGET(backend, CHOICE), .choices = pt_backend_names, .doc = "where the kernel runs"},
    {PT_FIELD(pt_bench_request, kernel, CHOICE), .choices = pt_kernel_names, .doc = "which kernel"},
    {PT_FIELD(pt_bench_request, phase, CHOICE), .choices = phase_names,
     .doc = "prefill sets `q_len` to each `kv_len`"},
    {PT_FIELD(pt_bench_request, scope, CHOICE), .choices = scope_names,
     .doc = "core is attention alone; operator adds the QKV projection and the append to the cache; token is "
            "a whole decode step of the `model`"},
    {PT_FIELD(given, model, JSON), .shape = PT_SHAPE_MODEL,
     .doc = "a preset's id, a config.json or a spec, in place of the head shape"},
    {PT_FIELD(given, overrides, JSON), .members = pt_override_fields, .doc = "what-ifs on the model"},
    {LAYER(q_heads), 0, 1, PT_MAX_HEADS, .doc = "query heads"},
    {LAYER(kv_heads), 0, 1, PT_MAX_HEADS, .doc = "key and value heads; by default `q_heads`"},
    {LAYER(head_dim), 0, 1, PT_MAX_HEAD_DIM, .doc = "the size of a query or a key"},
    {LAYER(v_dim), 0, 1, PT_MAX_HEAD_DIM, .doc = "the size of a value; by default `head_dim`"},
    {LAYER(window), 0, 0, INT32_MAX, .doc = "the most keys that a query sees; 0 for all"},
    {LAYER(hidden), 0, 1, PT_MAX_OPERATOR_HIDDEN,
     .doc = "the projection's input; by default `q_heads` times `head_dim`"},
    {PT_FIELD(pt_bench_request, weights, CHOICE), .choices = pt_scheme_names,
     .doc = "how the weights are stored: a token's as in a scenario; an operator's as f32, f16 (for auto) or "
            "bf16"},
    {PT_FIELD(pt_bench_request, timed_layers, INT), 0, 0, PT_MAX_LAYERS,
     .doc = "with `scope` token, the layers that are run, and stand for the rest; 0 for all, if they fit"},
    {PT_FIELD(pt_bench_request, batch, INT), 1, 1, PT_MAX_BATCH, .doc = "sequences in a call"},
    {PT_FIELD(pt_bench_request, q_len, INT), 1, 1, PT_MAX_TOKENS, .doc = "new tokens in each sequence"},
    {PT_FIELD(given, kv_len, JSON), .shape = PT_SHAPE_NUMBERS,
     .doc = "a list of lengths to time, the new tokens included"},
    {PT_FIELD(pt_bench_request, kv, CHOICE), PT_STORAGE_F16, .choices = pt_storage_names,
     .doc = "how the cache is stored"},
    {PT_FIELD(pt_bench_request, causal, BOOL), true, .doc = "a query sees no later key"},
    {TARGET(threads, INT), 0, 0, PT_MAX_THREADS, .doc = "on the CPU; by default all cores"},
    {PT_FIELD(given, isa, TEXT), .max = 31,
     .doc = "on the CPU, the instruction set; by default the variable PERTOKEN_ISA, or else the widest"},
    {PT_FIELD(given, adapter, JSON),
     .doc = "on WebGPU, its number in `GET /api/v1/backends`; in a browser, its description"},
    {PT_FIELD(given, browser_id, TEXT), .max = 63,
     .doc = "tells one browser's GPU from another's of the same name"},
    {PT_FIELD(pt_bench_request, max_disturbance, REAL), 0.25, 0, 1e6,
     .doc = "a timing whose spread, or wait for busy cores, is a larger share than this is taken again"},
    {PT_FIELD(pt_bench_request, probe, BOOL),
     .doc = "measure the device's roofline even if it has a profile"},
    {PT_FIELD(pt_bench_request, patience_seconds, REAL), 30, 0.1, 300,
     .doc = "how long a browser may be silent before its run counts as interrupted"},
    {0},
};

static bool is_given(const cJSON *json, const char *name) {
    const cJSON *value = pt_json_get(json, name);
    return value && !cJSON_IsNull(value);
}

static bool read_lengths(const cJSON *value, pt_bench_request *request, pt_error *error) {
    if (!value)
        return request->probe ||
               pt_refuse(error, "kv_len", "is required: a list of lengths, such as 1024 and 8192");
    bool is_list = cJSON_IsArray(value);
    int count = is_list ? cJSON_GetArraySize(value) : 1;
    if (count < 1 || count > PT_MAX_BENCH_LENGTHS)
        return pt_refuse(error, "kv_len", "has %d lengths; it must have from 1 to %d", count,
                         PT_MAX_BENCH_LENGTHS);
    for (const cJSON *item = is_list ? value->child : value; request->length_count < count;
         item = item->next) {
        int *length = &request->lengths[request->length_count++];
        if (!pt_json_int(item, "kv_len", 1, PT_MAX_TOKENS, length, error)) return false;
        if (request->causal && *length < request->q_len)
            return pt_refuse(error, "q_len", "(%d) is more than `kv_len` (%d), which includes the new tokens",
                             request->q_len, *length);
    }
    return true;
}

static bool check_token(const cJSON *json, const pt_bench_request *request, pt_error *error) {
    if (!is_given(json, "model"))
        return pt_refuse(error, "model",
                         "is required with `scope` token, which needs more than a head's shape");
    if (request->phase != PT_BENCH_DECODE)
        return pt_refuse(error, "phase",
                         "must be decode with `scope` token; for up to %d new tokens, set `q_len`",
                         PT_MAX_STEP_TOKENS);
    if (request->kernel != PT_KERNEL_FLASH)
        return pt_refuse(error, "kernel", "must be flash with `scope` token");
    return request->causal || pt_refuse(error, "causal", "must be true with `scope` token");
}

/* -1 if they are not stored in a way that the operator takes. */
static int projection_storage(const pt_bench_request *request) {
    return pt_name_index(projection_formats, pt_scheme_names[request->weights]);
}

static bool settle_projection(pt_bench_request *request, pt_error *error) {
    if (!request->weights) request->weights = pt_name_index(pt_scheme_names, "f16");
    return projection_storage(request) >= 0 ||
           pt_refuse(error, "weights",
                     "is %s, which needs `scope` token; the operator's must be one of f32, f16, bf16",
                     pt_scheme_names[request->weights]);
}

static bool check_choices(const cJSON *json, pt_bench_request *request, pt_error *error) {
    if (request->scope == PT_SCOPE_TOKEN) return check_token(json, request, error);
    if (request->timed_layers) return pt_refuse(error, "timed_layers", "is for `scope` token");
    if (request->phase == PT_BENCH_PREFILL && is_given(json, "q_len"))
        return pt_refuse(error, "q_len", "cannot be given with `phase` prefill, where it is each `kv_len`");
    if (request->scope == PT_SCOPE_OPERATOR) return settle_projection(request, error);
    if (is_given(json, "hidden"))
        return pt_refuse(error, "hidden", "is for `scope` operator; the core has no projection");
    return !is_given(json, "weights") ||
           pt_refuse(error, "weights", "is for `scope` operator or token; the core has none");
}

static bool read_layer(const cJSON *json, given *fields, pt_error *error) {
    static const char *const shape[] = {"q_heads", "kv_heads", "head_dim", "v_dim", "window", "hidden"};
    pt_bench_request *request = &fields->request;
    request->has_model = fields->model;
    for (size_t i = 0; i < PT_COUNT(shape); i++)
        if (fields->model && is_given(json, shape[i]))
            return pt_refuse(error, shape[i],
                             "cannot be given with `model`; to change a model, use overrides, such as "
                             "`overrides.kv_heads`");
    if (fields->overrides && !fields->model) return pt_refuse(error, "overrides", "needs a model");
    if (fields->model || !request->length_count) return true;

    pt_bench_layer *layer = &request->model.layers[0];
    if (!layer->q_heads || !layer->head_dim)
        return pt_refuse(error, "q_heads", "and `head_dim` are required, or `model` in their place");
    if (!layer->kv_heads) layer->kv_heads = layer->q_heads;
    if (!layer->v_dim) layer->v_dim = layer->head_dim;
    if (!layer->hidden && request->scope == PT_SCOPE_OPERATOR)
        layer->hidden = layer->q_heads * layer->head_dim;
    request->model.layer_count = layer->count = 1;
    return true;
}

static bool read_target(const given *fields, pt_bench_target *target, pt_error *error) {
    if (fields->browser_id && target->backend != PT_BACKEND_BROWSER)
        return pt_refuse(error, "browser_id", "is for `backend` browser");
    if (target->backend == PT_BACKEND_CPU) {
        if (fields->adapter)
            return pt_refuse(error, "adapter", "is for `backend` webgpu or browser, not cpu");
        pt_cpu_options options = {.threads = target->threads, .isa = fields->isa};
        if (!pt_cpu_options_resolve(&options, error)) return false;
        target->threads = options.threads;
        snprintf(target->isa, sizeof target->isa, "%s", options.isa);
        return true;
    }
    if (target->threads || fields->isa)
        return pt_refuse(error, "threads", "and `isa` are for `backend` cpu, not %s",
                         pt_backend_names[target->backend]);
    if (target->backend == PT_BACKEND_WEBGPU)
        return !fields->adapter ||
               pt_json_int(fields->adapter, "adapter", 0, INT32_MAX, &target->adapter, error);
    if (!fields->adapter)
        return pt_refuse(error, "backend",
                         "browser needs an adapter, and a page to run on: use the dashboard");
    if (fields->browser_id) snprintf(target->browser_id, sizeof target->browser_id, "%s", fields->browser_id);
    return pt_adapter_read(fields->adapter, &target->browser, error);
}

bool pt_bench_request_read(const cJSON *json, pt_bench_request *request, pt_error *error) {
    given fields = {0};
    bool ok = pt_fields_read(json, "", pt_bench_fields, &fields, error) &&
              check_choices(json, &fields.request, error) &&
              read_lengths(fields.kv_len, &fields.request, error) && read_layer(json, &fields, error) &&
              read_target(&fields, &fields.request.target, error);
    *request = fields.request;
    return ok;
}

void pt_bench_layer_write(pt_out *out, const pt_bench_layer *layer) {
    pt_out_number(out, "q_heads", layer->q_heads);
    pt_out_number(out, "kv_heads", layer->kv_heads);
    pt_out_number(out, "head_dim", layer->head_dim);
    pt_out_number(out, "v_dim", layer->v_dim);
    pt_out_number(out, "window", layer->window);
    if (layer->hidden) pt_out_number(out, "hidden", layer->hidden);
}

void pt_bench_request_write(pt_out *out, const pt_bench_request *request) {
    const pt_bench_target *target = &request->target;
    pt_out_string(out, "backend", pt_backend_names[target->backend]);
    if (target->backend == PT_BACKEND_CPU) {
        pt_out_number(out, "threads", target->threads);
        pt_out_string(out, "isa", target->isa);
    }
    if (target->backend == PT_BACKEND_WEBGPU) pt_out_number(out, "adapter", target->adapter);
    pt_out_string(out, "kernel", pt_kernel_names[request->kernel]);
    pt_out_string(out, "phase", phase_names[request->phase]);
    pt_out_string(out, "scope", scope_names[request->scope]);
    if (request->scope != PT_SCOPE_CORE) pt_out_string(out, "weights", pt_scheme_names[request->weights]);
    if (request->scope == PT_SCOPE_TOKEN) pt_out_number(out, "timed_layers", request->timed_layers);
    if (request->has_model)
        pt_out_string(out, "model", request->model.name);
    else if (request->model.layer_count)
        pt_bench_layer_write(out, &request->model.layers[0]);
    if (request->has_model) pt_overrides_write(out, &request->model.what_ifs);
    pt_out_number(out, "batch", request->batch);
    if (request->phase == PT_BENCH_DECODE) pt_out_number(out, "q_len", request->q_len);
    pt_out_array(out, "kv_len");
    for (int i = 0; i < request->length_count; i++) pt_out_number(out, NULL, request->lengths[i]);
    pt_out_end(out);
    pt_out_string(out, "kv", pt_storage_names[request->kv]);
    pt_out_bool(out, "causal", request->causal);
    pt_out_number(out, "max_disturbance", request->max_disturbance);
}

int pt_bench_case_count(const pt_bench_request *request) {
    return request->length_count * request->model.layer_count;
}

pt_bench_case pt_bench_case_at(const pt_bench_request *request, int index) {
    const pt_bench_layer *layer = &request->model.layers[index % request->model.layer_count];
    int kv_len = request->lengths[index / request->model.layer_count];
    return (pt_bench_case){.kernel = request->kernel,
                           .hidden = layer->hidden,
                           .weights = layer->hidden ? projection_storage(request) : PT_STORAGE_F16,
                           .shape = {.batch = request->batch,
                                     .q_heads = layer->q_heads,
                                     .kv_heads = layer->kv_heads,
                                     .q_len = request->phase == PT_BENCH_PREFILL ? kv_len : request->q_len,
                                     .kv_len = kv_len,
                                     .head_dim = layer->head_dim,
                                     .v_dim = layer->v_dim,
                                     .storage = request->kv,
                                     .causal = request->causal,
                                     .window = layer->window}};
}

int pt_bench_step_count(const pt_bench_request *request) {
    return request->scope == PT_SCOPE_TOKEN ? request->length_count : 0;
}

pt_token_case pt_bench_step_at(const pt_bench_request *request, int index) {
    return (pt_token_case){.batch = request->batch,
                           .q_len = request->q_len,
                           .kv_len = request->lengths[index],
                           .kv = request->kv,
                           .layers = request->timed_layers};
}

int pt_bench_longest(const pt_bench_request *request) {
    int longest = 0;
    for (int i = 1; i < request->length_count; i++)
        if (request->lengths[i] > request->lengths[longest]) longest = i;
    return longest;
}

pt_cpu_options pt_bench_cpu_options(const pt_bench_target *target) {
    return (pt_cpu_options){.threads = target->threads, .isa = target->isa};
}
