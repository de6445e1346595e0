#include "measure/bench.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/statistics.h"
#include "measure/operator_workload.h"

/* The unfused kernel writes the scores, reads them, writes the weights and reads those. */
enum { SCORE_TRIPS = 4 };

bool pt_bench_check(const pt_bench_case *bench, pt_error *error) {
    const pt_attention_shape *shape = &bench->shape;
    if (!pt_attention_shape_check(shape, error)) return false;
    if (shape->q_len > shape->kv_len && (shape->causal || shape->window || bench->hidden))
        return pt_refuse(error, "q_len", "(%d) is more than `kv_len` (%d), which includes the new tokens",
                         shape->q_len, shape->kv_len);
    return bench->hidden <= PT_MAX_OPERATOR_HIDDEN ||
           pt_refuse(error, "hidden", "is %d; the limit is %d", bench->hidden, PT_MAX_OPERATOR_HIDDEN);
}

pt_bench_case pt_bench_kept(const pt_bench_case *bench) {
    pt_bench_case kept = *bench;
    kept.shape.kv_len -= pt_visible_keys(&(pt_attention){.shape = bench->shape}, 0, 0).first;
    return kept;
}

double pt_bench_projection_flops(const pt_bench_case *bench) {
    pt_operator op = pt_bench_operator(bench);
    return pt_operator_projection_flops(&op);
}

double pt_bench_projection_bytes(const pt_bench_case *bench) {
    if (!bench->hidden) return 0;
    const pt_attention_shape *shape = &bench->shape;
    pt_operator op = pt_bench_operator(bench);
    size_t column_bytes = pt_storage_bytes(bench->weights, bench->hidden) + sizeof(float); /* with its bias */
    size_t token_bytes = sizeof(float) * (bench->hidden + shape->q_heads * shape->head_dim) +
                         shape->kv_heads * pt_storage_bytes(shape->storage, shape->head_dim + shape->v_dim);
    return (double)column_bytes * pt_operator_columns(&op) +
           (double)token_bytes * shape->batch * shape->q_len;
}

/* The sum of min(n, cap) for n from 1 to `last`. */
static double capped_sum(int64_t last, int64_t cap) {
    double rising = (double)pt_max(pt_min(last, cap), 0);
    return rising * (rising + 1) / 2 + (double)pt_max(last - cap, 0) * (double)cap;
}

static double visible_pairs(const pt_attention_shape *shape) {
    double heads = (double)shape->batch * shape->q_heads;
    if (!shape->causal && !shape->window) return heads * shape->q_len * shape->kv_len;
    int cap = shape->window ? shape->window : shape->kv_len;
    return heads * (capped_sum(shape->kv_len, cap) - capped_sum(shape->kv_len - shape->q_len, cap));
}

double pt_bench_flops(const pt_bench_case *bench) {
    return 2 * visible_pairs(&bench->shape) * (bench->shape.head_dim + bench->shape.v_dim) +
           pt_bench_projection_flops(bench);
}

double pt_bench_cache_bytes(const pt_bench_case *bench) {
    const pt_attention_shape *shape = &bench->shape;
    int keys = pt_bench_kept(bench).shape.kv_len;
    size_t key_bytes =
        pt_storage_bytes(shape->storage, shape->head_dim) + pt_storage_bytes(shape->storage, shape->v_dim);
    return (double)shape->batch * shape->kv_heads * keys * (double)key_bytes;
}

double pt_bench_bytes(const pt_bench_case *bench) {
    const pt_attention_shape *shape = &bench->shape;
    double floats = (double)shape->batch * shape->q_heads * shape->q_len * (shape->head_dim + shape->v_dim);
    if (bench->kernel == PT_KERNEL_UNFUSED) floats += SCORE_TRIPS * visible_pairs(shape);
    return pt_bench_cache_bytes(bench) + floats * sizeof(float) + pt_bench_projection_bytes(bench);
}

void pt_bench_summarise(pt_bench_result *result) {
    int count = result->sample_count;
    assert(count >= 1 && count <= PT_MAX_SAMPLES);
    double sorted[PT_MAX_SAMPLES];
    memcpy(sorted, result->sample_seconds, sizeof sorted);

    result->min_seconds = pt_quantile(sorted, count, 0);
    result->median_seconds = pt_quantile(sorted, count, 0.5);
    double range_seconds = pt_quantile(sorted, count, 0.75) - pt_quantile(sorted, count, 0.25);
    result->spread = result->median_seconds > 0 ? range_seconds / result->median_seconds : 0;
}

double pt_bench_disturbance(const pt_bench_result *result) {
    return fmax(result->spread, result->contention);
}

double pt_bench_tolerance(pt_storage storage) {
    return storage == PT_STORAGE_Q8_0 ? 1e-3 : 1e-5;
}
