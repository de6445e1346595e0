#include "formats/trace.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "attention/half.h"
#include "formats/tensor.h"

enum { DEFAULT_TOKENS = 256, DEFAULT_HEAD_DIM = 64, INPUTS = PT_TRACE_V + 1 };

typedef struct {
    pt_trace trace;
    int seed, input_format, format;
    double amplitude, scale;
    const cJSON *q, *k, *v;
} given;

static const char *const input_format_names[] = {"f32", "f16", NULL}; /* as in pt_storage */
static const char *const format_names[] = {"json", "tar", NULL};

#define TRACE(member, kind) .name = #member, .type = PT_FIELD_##kind, .offset = offsetof(given, trace.member)

const pt_field pt_trace_fields[] = {
    {PT_FIELD(given, q, JSON), .shape = PT_SHAPE_TENSOR,
     .doc = "a tensor of (queries, head size); with `k` and `v`, in place of a seed"},
    {PT_FIELD(given, k, JSON), .shape = PT_SHAPE_TENSOR, .doc = "a tensor of (keys, head size)"},
    {PT_FIELD(given, v, JSON), .shape = PT_SHAPE_TENSOR, .doc = "a tensor of (keys, value size)"},
    {PT_FIELD(given, seed, INT), 0, 0, INT32_MAX, .doc = "of the drawn tensors"},
    {PT_FIELD(given, amplitude, REAL), 0.5, 0, 1000, .doc = "drawn values lie within this of 0"},
    {TRACE(q_len, INT), DEFAULT_TOKENS, 1, PT_MAX_TRACE_TOKENS, .doc = "queries to draw"},
    {TRACE(kv_len, INT), 0, 1, PT_MAX_TRACE_TOKENS, .doc = "keys to draw; by default `q_len`"},
    {TRACE(head_dim, INT), DEFAULT_HEAD_DIM, 1, PT_MAX_HEAD_DIM, .doc = "the size of a drawn query or key"},
    {TRACE(v_dim, INT), 0, 1, PT_MAX_HEAD_DIM, .doc = "the size of a drawn value; by default `head_dim`"},
    {PT_FIELD(given, input_format, CHOICE), .choices = input_format_names, .doc = "what Q, K and V round to"},
    {PT_FIELD(given, scale, REAL), NAN, -1e6, 1e6, .doc = "of the scores; by default 1/sqrt(`head_dim`)"},
    {TRACE(causal, BOOL), .doc = "a query sees no later key"},
    {TRACE(tile_queries, INT), 64, 1, PT_MAX_TRACE_TILE, .doc = "rows in a tile"},
    {TRACE(tile_keys, INT), 64, 1, PT_MAX_TRACE_TILE, .doc = "columns in a tile"},
    {TRACE(query_tile, INT), 0, 0, PT_MAX_TRACE_TOKENS, .doc = "the tile's row, from 0"},
    {TRACE(key_tile, INT), 0, 0, PT_MAX_TRACE_TOKENS, .doc = "the tile's column, from 0"},
    {TRACE(exp, CHOICE), .choices = pt_exp_names, .doc = "how exp is computed"},
    {TRACE(order, INT), 2, 1, PT_MAX_TAYLOR_ORDER, .doc = "of the polynomial, unless exp is exact"},
    {PT_FIELD(given, format, CHOICE), .choices = format_names, .doc = "json, or raw files and a manifest"},
    {0},
};

static bool refuse_drawing_fields(const cJSON *json, pt_error *error) {
    static const char *const names[] = {"seed", "amplitude", "q_len", "kv_len", "head_dim", "v_dim"};
    for (size_t i = 0; i < PT_COUNT(names); i++) {
        const cJSON *value = pt_json_get(json, names[i]);
        if (value && !cJSON_IsNull(value))
            return pt_refuse(error, names[i],
                             "is for drawn tensors; it cannot be given with `q`, `k` and `v`");
    }
    return true;
}

static bool read_matrix(const cJSON *json, const char *name, const char *axes, pt_dims wanted,
                        pt_operand *tensor, pt_error *error) {
    if (!json) return pt_refuse(error, name, "is missing; give all of `q`, `k` and `v`, or none");
    return pt_tensor_read(json, name, PT_TENSOR_REAL, tensor, error) &&
           pt_tensor_expect(tensor, axes, wanted, error) &&
           ((tensor->dims.at[0] <= PT_MAX_TRACE_TOKENS && tensor->dims.at[1] <= PT_MAX_HEAD_DIM) ||
            pt_tensor_fail(tensor, error, "the limits are %d and %d", PT_MAX_TRACE_TOKENS, PT_MAX_HEAD_DIM));
}

static bool read_tensors(const given *fields, pt_operand tensors[INPUTS], pt_trace *trace, pt_error *error) {
    pt_operand *q = &tensors[PT_TRACE_Q], *k = &tensors[PT_TRACE_K], *v = &tensors[PT_TRACE_V];
    if (!read_matrix(fields->q, "q", "queries, head size", PT_DIMS(PT_ANY, PT_ANY), q, error) ||
        !read_matrix(fields->k, "k", "keys, head size", PT_DIMS(PT_ANY, q->dims.at[1]), k, error) ||
        !read_matrix(fields->v, "v", "keys, value size", PT_DIMS(k->dims.at[0], PT_ANY), v, error))
        return false;
    trace->q_len = q->dims.at[0];
    trace->head_dim = q->dims.at[1];
    trace->kv_len = v->dims.at[0];
    trace->v_dim = v->dims.at[1];
    return true;
}

static bool round_inputs(const pt_trace_call *call, pt_error *error) {
    const float *end = pt_trace_matrix(&call->trace, call->block, PT_TRACE_V + 1).values;
    for (float *value = call->block; value < end; value++) {
        float rounded = pt_f16_widen(pt_f16_narrow(*value));
        if (isinf(rounded))
            return pt_refuse(error, "input_format", "is f16, which cannot hold the input %g", *value);
        *value = rounded;
    }
    return true;
}

static bool make_inputs(pt_trace_call *call, const pt_operand tensors[INPUTS], pt_error *error) {
    call->block = calloc(pt_trace_bytes(&call->trace), 1);
    if (!call->block) return pt_fail_memory(error);
    if (call->seed >= 0) pt_trace_draw(&call->trace, call->block, call->seed, call->amplitude);
    for (int i = 0; i < INPUTS; i++)
        if (tensors[i].values)
            memcpy(pt_trace_matrix(&call->trace, call->block, i).values, tensors[i].values,
                   tensors[i].count * sizeof(float));
    return call->input_format == PT_STORAGE_F32 || round_inputs(call, error);
}

bool pt_trace_read(const cJSON *json, pt_trace_call *call, pt_error *error) {
    given fields = {0};
    call->block = NULL;
    if (!pt_fields_read(json, "", pt_trace_fields, &fields, error)) return false;
    bool drawn = !fields.q && !fields.k && !fields.v;
    *call = (pt_trace_call){fields.trace, drawn ? fields.seed : -1, fields.amplitude, fields.input_format,
                            fields.format};
    pt_trace *trace = &call->trace;
    if (!trace->kv_len) trace->kv_len = trace->q_len;
    if (!trace->v_dim) trace->v_dim = trace->head_dim;

    pt_operand tensors[INPUTS] = {0};
    bool ok =
        (drawn || (refuse_drawing_fields(json, error) && read_tensors(&fields, tensors, trace, error))) &&
        pt_trace_check(trace, error) && make_inputs(call, tensors, error);
    trace->scale = (float)(isnan(fields.scale) ? 1 / sqrt(trace->head_dim) : fields.scale);
    for (int i = 0; i < INPUTS; i++) free(tensors[i].values);
    return ok;
}

static void write_settings(pt_out *out, const pt_trace_call *call) {
    const pt_trace *trace = &call->trace;
    pt_out_object(out, "settings");
    if (call->seed >= 0) {
        pt_out_number(out, "seed", call->seed);
        pt_out_number(out, "amplitude", call->amplitude);
    }
    pt_out_number(out, "q_len", trace->q_len);
    pt_out_number(out, "kv_len", trace->kv_len);
    pt_out_number(out, "head_dim", trace->head_dim);
    pt_out_number(out, "v_dim", trace->v_dim);
    pt_out_string(out, "input_format", input_format_names[call->input_format]);
    pt_out_rounded(out, "scale", trace->scale, 9);
    pt_out_bool(out, "causal", trace->causal);
    pt_out_number(out, "tile_queries", trace->tile_queries);
    pt_out_number(out, "tile_keys", trace->tile_keys);
    pt_out_number(out, "query_tile", trace->query_tile);
    pt_out_number(out, "key_tile", trace->key_tile);
    pt_out_string(out, "exp", pt_exp_names[trace->exp]);
    if (trace->exp != PT_EXP_EXACT) pt_out_number(out, "order", trace->order);
    pt_out_end(out);
}

void pt_trace_write_summary(pt_out *out, const pt_trace_call *call) {
    write_settings(out, call);
    pt_out_number(out, "query_tiles", pt_trace_query_tiles(&call->trace));
    pt_out_number(out, "key_tiles", pt_trace_key_tiles(&call->trace));
    pt_out_object(out, "error");
    pt_out_number(out, "max_abs", call->errors.max_abs);
    pt_out_number(out, "relative", call->errors.relative);
    pt_out_number(out, "max_abs_exp", call->errors.max_abs_exp);
    pt_out_end(out);
    pt_out_warnings(out, &call->warnings);
}

/* The rows of an input that the tile reads. */
static void write_slice(pt_out *out, const char *key, pt_matrix input, int first, int rows) {
    pt_tensor_write(out, key, PT_DIMS(rows, input.columns), input.values + (size_t)first * input.columns);
}

void pt_trace_write_json(pt_out *out, const pt_trace_call *call) {
    const pt_trace *trace = &call->trace;
    pt_matrix at[PT_TRACE_TENSORS];
    for (int i = 0; i < PT_TRACE_TENSORS; i++) at[i] = pt_trace_matrix(trace, call->block, i);
    int first_query = trace->query_tile * trace->tile_queries, first_key = trace->key_tile * trace->tile_keys;
    pt_out_object(out, NULL);
    pt_trace_write_summary(out, call);
    pt_out_object(out, "tensors");
    write_slice(out, "q_tile", at[PT_TRACE_Q], first_query, at[PT_TRACE_SCORES].rows);
    write_slice(out, "k_tile", at[PT_TRACE_K], first_key, at[PT_TRACE_SCORES].columns);
    write_slice(out, "v_tile", at[PT_TRACE_V], first_key, at[PT_TRACE_SCORES].columns);
    for (int i = INPUTS; i < PT_TRACE_TENSORS; i++) write_slice(out, at[i].name, at[i], 0, at[i].rows);
    pt_out_end(out);
    pt_out_end(out);
}
