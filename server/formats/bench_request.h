/* What a benchmark is asked to do: where to run, which kinds of layer, and at which lengths. */
#pragma once

#include "attention/cpu/cpu.h"
#include "attention/webgpu/plan.h"
#include "formats/bench_model.h"
#include "formats/fields.h"
#include "formats/json_out.h"
#include "measure/bench.h"
#include "measure/token_graph.h"

enum { PT_MAX_BENCH_LENGTHS = 64 };

typedef enum { PT_BACKEND_CPU, PT_BACKEND_WEBGPU, PT_BACKEND_BROWSER } pt_backend;
extern const char *const pt_backend_names[];
extern const pt_field pt_bench_fields[];

typedef enum { PT_BENCH_DECODE, PT_BENCH_PREFILL } pt_bench_phase; /* in prefill every token is new */
typedef enum { PT_SCOPE_CORE, PT_SCOPE_OPERATOR, PT_SCOPE_TOKEN } pt_bench_scope;

/* Holds no pointer, so that it can go to the worker as it is. */
typedef struct {
    int backend;
    int threads;
    char isa[32];
    int adapter;
    pt_gpu_adapter browser;
    char browser_id[64];
} pt_bench_target;

typedef struct {
    pt_bench_target target;
    int phase, scope;
    int weights; /* a position in pt_scheme_names */
    int kernel, kv, batch, q_len, timed_layers;
    bool causal;
    bool probe; /* even if the device has a profile */
    double patience_seconds, max_disturbance;
    int length_count, lengths[PT_MAX_BENCH_LENGTHS];
    bool has_model;
    pt_bench_model model; /* without one, the single layer that the request spells out */
} pt_bench_request;

/* Fills a zeroed request. If it has a model, that is left for the caller to look up and fill in. */
bool pt_bench_request_read(const cJSON *json, pt_bench_request *request, pt_error *error);

static inline bool pt_is_disturbed(const pt_bench_request *request, double disturbance) {
    return disturbance > request->max_disturbance;
}

/* Writes the members of the object that is open. */
void pt_bench_request_write(pt_out *out, const pt_bench_request *request);
void pt_bench_layer_write(pt_out *out, const pt_bench_layer *layer);

/* Cases of attention go through the layers at one length, then at the next. Scope token has none. */
int pt_bench_case_count(const pt_bench_request *request);
pt_bench_case pt_bench_case_at(const pt_bench_request *request, int index);

/* It has a whole step for each length instead. */
int pt_bench_step_count(const pt_bench_request *request);
pt_token_case pt_bench_step_at(const pt_bench_request *request, int index);

/* The index of the longest. */
int pt_bench_longest(const pt_bench_request *request);

pt_cpu_options pt_bench_cpu_options(const pt_bench_target *target);
