#include "measure/gpu_bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "attention/reference.h"
#include "attention/webgpu/attention.h"
#include "attention/webgpu/grid.h"
#include "attention/webgpu/random.h"
#include "measure/gpu_timing.h"
#include "measure/operator_gpu.h"

enum {
    MAX_COPIES = 1024,
    MAX_KEYS = 1 << 20,
    MAX_QUERIES = 1 << 18,
    CHECKED_ROWS = PT_OPERATOR_CHECKED_ROWS,
    DECODE_TRIAL_KEYS = 8192,
    PREFILL_TRIAL_TOKENS = 1024,
    LEAST_TRIAL_TOKENS = 32,
};
static const double max_flops = 4e12, max_roofline_seconds = 2;

/* f16 keeps 11 bits, and scores reach about 8. */
static const double f16_tolerance = 1e-2;

/* A feature stays on only if it cuts the time to this share. f16 costs accuracy, so it must gain more. */
static const struct {
    pt_gpu_feature feature;
    double time_share;
} trials[] = {{PT_GPU_SUBGROUPS, 0.98}, {PT_GPU_F16, 0.9}};

/* Scores of this spread make single keys count, so that a kernel which drops one is caught. */
static const pt_gpu_random random_q = {.seed = 1, .storage = PT_STORAGE_F32, .amplitude = 4};

static pt_gpu_random random_k(pt_storage storage) {
    return (pt_gpu_random){.seed = 2, .storage = storage, .amplitude = 1};
}

static pt_gpu_random random_v(pt_storage storage) {
    return (pt_gpu_random){.seed = 3, .storage = storage, .amplitude = 1};
}

static pt_rows head_major(int heads, int tokens, size_t row_bytes) {
    return (pt_rows){.batch_bytes = row_bytes * tokens * heads,
                     .head_bytes = row_bytes * tokens,
                     .token_bytes = row_bytes};
}

static pt_attention problem_of(const pt_attention_shape *shape) {
    return (pt_attention){
        .shape = *shape,
        .scale = 1 / sqrtf((float)shape->head_dim),
        .q = head_major(shape->q_heads, shape->q_len, shape->head_dim * sizeof(float)),
        .k = head_major(shape->kv_heads, shape->kv_len, pt_storage_bytes(shape->storage, shape->head_dim)),
        .v = head_major(shape->kv_heads, shape->kv_len, pt_storage_bytes(shape->storage, shape->v_dim)),
        .out = head_major(shape->q_heads, shape->q_len, shape->v_dim * sizeof(float)),
    };
}

static int64_t row_count(const pt_attention_shape *shape) {
    return (int64_t)shape->batch * shape->q_heads * shape->q_len;
}

static int checked_rows(const pt_attention_shape *shape) {
    return (int)pt_min(row_count(shape), CHECKED_ROWS);
}

/* Evenly spaced from the first row of the output to the last. */
static int64_t checked_row(const pt_attention_shape *shape, int index) {
    return index * (row_count(shape) - 1) / pt_max(checked_rows(shape) - 1, 1);
}

static void lay_out(pt_gpu_plan *plan, const pt_bench_case *bench) {
    if (bench->hidden) {
        pt_gpu_operator_lay_out(plan, bench);
        return;
    }
    const pt_attention_shape *shape = &bench->shape;
    pt_attention problem = problem_of(shape);
    uint64_t rows = row_count(shape), keys = (uint64_t)shape->batch * shape->kv_heads * shape->kv_len;
    pt_gpu_places places = {0};
    places.k.buffer = pt_gpu_add_random(plan, "K", random_k(shape->storage), keys * shape->head_dim);
    places.v.buffer = pt_gpu_add_random(plan, "V", random_v(shape->storage), keys * shape->v_dim);
    places.q.buffer = pt_gpu_add_random(plan, "Q", random_q, rows * shape->head_dim);
    places.out.buffer = pt_gpu_add_buffer(plan, "the output", rows * problem.out.token_bytes, NULL);

    double held_bytes =
        (double)(shape->batch * (problem.q.batch_bytes + problem.k.batch_bytes + problem.v.batch_bytes));
    plan->copies = (int)fmin(ceil(pt_gpu_cold_bytes(&plan->adapter) / held_bytes), MAX_COPIES);
    plan->buffers[places.k.buffer].rotated = plan->buffers[places.v.buffer].rotated = true;

    pt_gpu_add_attention(plan, &problem, &places, bench->kernel);
    for (int i = 0; i < checked_rows(shape); i++)
        pt_gpu_add_read(plan,
                        (pt_gpu_range){places.out.buffer, checked_row(shape, i) * problem.out.token_bytes,
                                       problem.out.token_bytes});
}

bool pt_gpu_bench_admit(const pt_bench_case *bench, pt_error *error) {
    const pt_attention_shape *shape = &bench->shape;
    if (!pt_bench_check(bench, error)) return false;
    if (shape->kv_len > MAX_KEYS)
        return pt_refuse(error, "kv_len", "is %d; on WebGPU it may be at most %d", shape->kv_len, MAX_KEYS);
    if ((int64_t)shape->batch * shape->q_len > MAX_QUERIES)
        return pt_fail_in(error, "q_len", PT_INVALID, "on WebGPU, `batch` times `q_len` may be at most %d",
                          MAX_QUERIES);
    if (pt_bench_flops(bench) > max_flops)
        return pt_fail(error, PT_INVALID, "one call would take %.2g FLOPs; on WebGPU the limit is %.2g",
                       pt_bench_flops(bench), max_flops);

    pt_gpu_plan *plan = pt_gpu_plan_new(&pt_gpu_ample_adapter);
    if (!plan) return pt_fail_memory(error);
    pt_bench_case timed = pt_bench_kept(bench);
    lay_out(plan, &timed);
    bool ok = !plan->failure.kind || pt_fail(error, plan->failure.kind, "%s", plan->failure.text);
    pt_gpu_plan_free(plan);
    return ok;
}

bool pt_gpu_bench_in_time(const pt_bench_case *bench, const pt_device_limits *limits, pt_error *error) {
    double seconds =
        fmax(pt_bench_bytes(bench) / limits->bytes_per_s, pt_bench_flops(bench) / limits->flops_per_s);
    if (seconds <= max_roofline_seconds) return true;
    return pt_fail_in(error, "kv_len", PT_INVALID,
                      "one call at `kv_len` %d would take at least %.1f s on %s, and a benchmark makes many; "
                      "the limit is %g s",
                      bench->shape.kv_len, seconds, limits->name, max_roofline_seconds);
}

static void repeat_random(pt_gpu_random random, int64_t row, int64_t elements, float *values) {
    for (int64_t i = 0; i < elements; i++) values[i] = pt_gpu_random_at(random, row * elements + i);
}

/* The reference sees one KV head at a time, through strides of 0, so the host never holds the whole cache. */
static double largest_error(const pt_attention_shape *shape, const float *output, float *k, float *v) {
    float q[PT_MAX_HEAD_DIM];
    pt_attention one = problem_of(shape);
    one.shape.storage = PT_STORAGE_F32;
    one.q = (pt_rows){.data = q};
    one.k = (pt_rows){.data = k, .token_bytes = shape->head_dim * sizeof(float)};
    one.v = (pt_rows){.data = v, .token_bytes = shape->v_dim * sizeof(float)};

    double largest = 0, wanted[PT_MAX_HEAD_DIM];
    int64_t loaded = -1;
    for (int i = 0; i < checked_rows(shape); i++) {
        int64_t row = checked_row(shape, i),
                kv_head = row / shape->q_len / (shape->q_heads / shape->kv_heads);
        if (kv_head != loaded) {
            repeat_random(random_k(shape->storage), kv_head, (int64_t)shape->kv_len * shape->head_dim, k);
            repeat_random(random_v(shape->storage), kv_head, (int64_t)shape->kv_len * shape->v_dim, v);
            loaded = kv_head;
        }
        repeat_random(random_q, row, shape->head_dim, q);
        pt_reference_row(&one, 0, 0, (int)(row % shape->q_len), wanted);
        for (int j = 0; j < shape->v_dim; j++) largest = pt_worse_error(largest, fabs(*output++ - wanted[j]));
    }
    return largest;
}

static bool find_error(const pt_bench_case *bench, const float *output, double *largest, pt_error *error) {
    const pt_attention_shape *shape = &bench->shape;
    pt_operator op = pt_bench_operator(bench);
    if (bench->hidden) return pt_operator_error(&op, output, largest, error);
    float *k = calloc((size_t)shape->kv_len * (shape->head_dim + shape->v_dim), sizeof *k);
    if (!k) return pt_fail_memory(error);
    *largest = largest_error(shape, output, k, k + (size_t)shape->kv_len * shape->head_dim);
    free(k);
    return true;
}

static bool verify(const pt_gpu_host *host, const pt_bench_case *bench, unsigned features,
                   const float *output, pt_bench_result *result, pt_error *error) {
    const pt_attention_shape *shape = &bench->shape;
    return find_error(bench, output, &result->max_abs_error, error) &&
           pt_gpu_accept(host, "the output of attention", result->max_abs_error,
                         features & PT_GPU_F16 ? f16_tolerance : pt_bench_tolerance(shape->storage), error);
}

static bool time_variant(pt_gpu_host *host, const pt_bench_case *bench, unsigned features,
                         pt_bench_result *result, pt_error *error) {
    pt_gpu_plan *plan = pt_gpu_plan_new(&host->adapter);
    if (!plan) return pt_fail_memory(error);
    pt_bench_case timed = pt_bench_kept(bench);
    plan->features = features;
    lay_out(plan, &timed);
    float output[CHECKED_ROWS * PT_MAX_HEAD_DIM];
    bool ok = pt_gpu_time(host, plan, output, result, error) &&
              verify(host, &timed, features, output, result, error);
    pt_gpu_plan_free(plan);
    return ok;
}

/* The commonest heads, at a length that fills a large GPU; shorter on one that would dwell on it. */
static pt_bench_case tile_trial(const pt_gpu_adapter *adapter, bool is_decode) {
    pt_bench_case trial = {.shape = {1, 32, 8, 1, 1, 128, 128, PT_STORAGE_F16, true, 0}};
    for (int length = is_decode ? DECODE_TRIAL_KEYS : PREFILL_TRIAL_TOKENS;; length /= 2) {
        trial.shape.kv_len = length;
        trial.shape.q_len = is_decode ? 1 : length;
        pt_gpu_work work = {pt_bench_bytes(&trial), pt_bench_flops(&trial)};
        if (length == LEAST_TRIAL_TOKENS || pt_gpu_work_seconds(adapter, work) <= PT_GPU_SUBMISSION_SECONDS)
            return trial;
    }
}

void pt_gpu_choose_tile(pt_gpu_host *host, const pt_attention_shape *shape, pt_kernel kernel) {
    pt_gpu_adapter *adapter = &host->adapter;
    bool is_decode = pt_gpu_is_decode(shape, kernel);
    int *threads = is_decode ? &adapter->decode_threads : &adapter->prefill_threads, fastest = 0;
    if (*threads || adapter->software) return;
    pt_bench_case trial = tile_trial(adapter, is_decode);
    double least_seconds = INFINITY;
    for (*threads = PT_GPU_LEAST_TILE_THREADS; *threads <= PT_GPU_MOST_TILE_THREADS; *threads *= 2) {
        pt_bench_result result;
        bool fits = pt_gpu_attention_tile(adapter, &trial.shape, trial.kernel).threads == *threads;
        if (fits && time_variant(host, &trial, 0, &result, &(pt_error){0}) &&
            result.median_seconds < least_seconds) {
            least_seconds = result.median_seconds;
            fastest = *threads;
        }
    }
    *threads = fastest;
}

/* Nothing but a trial tells whether a feature pays on an adapter, or even works there. */
static void try_features(pt_gpu_host *host, const pt_bench_case *bench, pt_bench_result *best) {
    unsigned kept = 0,
             usable = host->adapter.features & pt_gpu_attention_features(&bench->shape, bench->kernel);
    if (host->adapter.software) usable = 0; /* it only emulates them */
    bool fell_back = false;
    for (size_t i = 0; i < PT_COUNT(trials); i++) {
        if (!(usable & trials[i].feature)) continue;
        pt_bench_result trial;
        if (!time_variant(host, bench, kept | trials[i].feature, &trial, &(pt_error){0})) {
            fell_back = true;
        } else if (trial.median_seconds < trials[i].time_share * best->median_seconds) {
            kept |= trials[i].feature;
            *best = trial;
        }
    }
    char method[sizeof best->method];
    pt_gpu_tile tile = pt_gpu_attention_tile(&host->adapter, &bench->shape, bench->kernel);
    snprintf(method, sizeof method, "%s %dx%d/%d%s%s%s, %.16s",
             pt_gpu_attention_name(&bench->shape, bench->kernel), tile.rows, tile.keys, tile.threads,
             kept & PT_GPU_SUBGROUPS ? ", subgroups" : "", kept & PT_GPU_F16 ? ", f16" : "",
             fell_back ? ", fallback" : "", best->method);
    memcpy(best->method, method, sizeof method);
}

bool pt_gpu_bench_run(pt_gpu_host *host, const pt_bench_case *bench, pt_bench_result *result,
                      pt_error *error) {
    if (!pt_gpu_bench_admit(bench, error)) return false;
    pt_gpu_choose_tile(host, &bench->shape, bench->kernel);
    if (!time_variant(host, bench, 0, result, error)) return false;
    try_features(host, bench, result);
    return true;
}
