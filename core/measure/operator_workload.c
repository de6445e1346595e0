#include "measure/operator_workload.h"

#include <math.h>
#include <stdlib.h>

#include "attention/reference.h"

enum { BITS = 8, CHECKED_PRODUCTS = 1 << 30 };

pt_operator pt_bench_operator(const pt_bench_case *bench) {
    pt_operator op = {.shape = bench->shape,
                      .scale = 1 / sqrtf((float)bench->shape.head_dim),
                      .new_keys = bench->shape.q_len,
                      .cache_keys = bench->shape.kv_len,
                      .has_bias = true};
    pt_operator_project(&op, bench->hidden, bench->weights);
    return op;
}

/* The amplitudes give projected and cached values a variance near 1. */
pt_gpu_random pt_operator_random(const pt_operator *op, pt_operator_buffer buffer) {
    uint32_t seed = 1 + buffer;
    switch (buffer) {
    case PT_BUFFER_INPUT: return (pt_gpu_random){seed, PT_STORAGE_F32, 1, BITS};
    case PT_BUFFER_WEIGHTS:
        return (pt_gpu_random){seed, op->weight_storage, exp2f(rintf(log2f(3 / sqrtf((float)op->hidden)))),
                               BITS};
    case PT_BUFFER_BIAS: return (pt_gpu_random){seed, PT_STORAGE_F32, 0.5f, BITS};
    case PT_BUFFER_KEY_CACHE:
    case PT_BUFFER_VALUE_CACHE: return (pt_gpu_random){seed, op->shape.storage, 2, BITS};
    default: return (pt_gpu_random){0};
    }
}

uint64_t pt_operator_random_values(const pt_operator *op, pt_operator_buffer buffer) {
    size_t block_bytes = pt_storage_bytes(pt_operator_random(op, buffer).storage, PT_Q8_0_VALUES);
    return (uint64_t)(pt_operator_buffer_bytes(op, buffer) * PT_Q8_0_VALUES / (double)block_bytes);
}

bool pt_operator_is_cold(pt_operator_buffer buffer) {
    return buffer == PT_BUFFER_WEIGHTS || buffer == PT_BUFFER_KEY_CACHE || buffer == PT_BUFFER_VALUE_CACHE;
}

typedef struct {
    int batch, kv_head, head, query;
} spot;

/* Spread from the first row to the last, over as many KV heads as the reference can afford to project. */
static spot spot_of(const pt_operator *op, int index) {
    const pt_attention_shape *shape = &op->shape;
    int64_t products = (int64_t)shape->q_len * op->hidden * (shape->head_dim + shape->v_dim);
    int64_t visited = pt_min(pt_max(CHECKED_PRODUCTS / products, 2), PT_OPERATOR_CHECKED_ROWS);
    int64_t cache = index * visited / PT_OPERATOR_CHECKED_ROWS *
                    ((int64_t)shape->batch * shape->kv_heads - 1) / (visited - 1);
    int group = shape->q_heads / shape->kv_heads, kv_head = (int)(cache % shape->kv_heads);
    int query = (int)((int64_t)index * (shape->q_len - 1) / (PT_OPERATOR_CHECKED_ROWS - 1));
    int member = group - 1 - (PT_OPERATOR_CHECKED_ROWS - 1 - index) % group;
    return (spot){(int)(cache / shape->kv_heads), kv_head, kv_head * group + member, query};
}

uint64_t pt_operator_checked_row(const pt_operator *op, int index) {
    spot at = spot_of(op, index);
    pt_layout output = pt_token_major(op->shape.q_heads, op->shape.q_len, op->shape.v_dim * sizeof(float));
    return at.batch * output.batch_bytes + at.head * output.head_bytes + at.query * output.token_bytes;
}

/* Projects `count` tokens of one sequence for one head, into dense rows. `weights` is scratch memory. */
static void project(const pt_operator *op, pt_qkv part, spot at, int count, float *weights, char *rows) {
    pt_rearrangement step = pt_operator_rearrangement(op, part);
    pt_gpu_random input = pt_operator_random(op, PT_BUFFER_INPUT),
                  bias = pt_operator_random(op, PT_BUFFER_BIAS);
    pt_gpu_random matrix = pt_operator_random(op, PT_BUFFER_WEIGHTS);
    int depth = pt_operator_depth(op), width = step.width;
    int column = step.first_column + (step.appends ? at.kv_head : at.head) * width;
    for (int i = 0; i < depth * width; i++)
        weights[i] = pt_gpu_random_at(matrix, pt_operator_weight_at(op, i / width, column + i % width));
#pragma omp parallel for
    for (int token = 0; token < count; token++) {
        uint64_t first = ((uint64_t)at.batch * op->shape.q_len + at.query + token) * depth;
        double sums[PT_MAX_HEAD_DIM] = {0};
        float values[PT_MAX_HEAD_DIM];
        for (int k = 0; k < depth; k++) {
            double x = pt_gpu_random_at(input, first + k);
#pragma omp simd
            for (int i = 0; i < width; i++) sums[i] += x * weights[k * width + i];
        }
        for (int i = 0; i < width; i++) values[i] = (float)(sums[i] + pt_gpu_random_at(bias, column + i));
        pt_storage_pack(step.storage, values, width, rows + token * step.to.token_bytes);
    }
}

static void make_cache(const pt_operator *op, pt_qkv part, spot at, float *weights, char *rows) {
    pt_rearrangement step = pt_operator_rearrangement(op, part);
    pt_gpu_random random = pt_operator_random(op, step.target);
    uint64_t next = ((uint64_t)at.batch * step.heads + at.kv_head) * op->cache_keys * step.width;
    for (int key = op->new_keys; key < op->cache_keys; key++, rows += step.to.token_bytes) {
        float values[PT_MAX_HEAD_DIM];
        for (int i = 0; i < step.width; i++) values[i] = pt_gpu_random_at(random, next++);
        pt_storage_pack(step.storage, values, step.width, rows);
    }
    at.query = 0;
    project(op, part, at, op->new_keys, weights, rows);
}

/* `one` holds a single query and a single KV head, through strides of 0. */
static double largest_error(const pt_operator *op, const pt_attention *one, float *weights,
                            const float *rows) {
    double largest = 0, wanted[PT_MAX_HEAD_DIM];
    spot loaded = {.batch = -1};
    for (int index = 0; index < PT_OPERATOR_CHECKED_ROWS; index++) {
        spot at = spot_of(op, index);
        if (at.batch != loaded.batch || at.kv_head != loaded.kv_head) {
            make_cache(op, PT_QKV_K, at, weights, one->k.data);
            make_cache(op, PT_QKV_V, at, weights, one->v.data);
            loaded = at;
        }
        project(op, PT_QKV_Q, at, 1, weights, one->q.data);
        pt_reference_row(one, 0, 0, at.query, wanted);
        for (int i = 0; i < op->shape.v_dim; i++, rows++)
            largest = isfinite(*rows) ? fmax(largest, fabs(*rows - wanted[i])) : INFINITY;
    }
    return largest;
}

bool pt_operator_error(const pt_operator *op, const float *rows, double *largest, pt_error *error) {
    const pt_attention_shape *shape = &op->shape;
    float q[PT_MAX_HEAD_DIM], *weights = calloc(pt_operator_depth(op), sizeof q);
    pt_attention one = {.shape = *shape, .scale = op->scale, .q.data = q};
    one.k.token_bytes = pt_storage_bytes(shape->storage, shape->head_dim);
    one.v.token_bytes = pt_storage_bytes(shape->storage, shape->v_dim);
    one.k.data = calloc(shape->kv_len, one.k.token_bytes);
    one.v.data = calloc(shape->kv_len, one.v.token_bytes);
    bool ok = (weights && one.k.data && one.v.data) || pt_fail_memory(error);
    if (ok) *largest = largest_error(op, &one, weights, rows);
    free(weights);
    free(one.k.data);
    free(one.v.data);
    return ok;
}
