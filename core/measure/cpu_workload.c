#include "measure/cpu_workload.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "attention/half.h"
#include "attention/pages.h"
#include "attention/reference.h"

enum {
    ALIGN_BYTES = 64,
    POOL_BLOCKS = 8192, /* of PT_Q8_0_VALUES */
    MIN_CHECKED_ROWS = 8,
    CHECKED_PRODUCTS = 1 << 26, /* about a tenth of a second of the reference */
};

static double aligned(double bytes) {
    return ceil(bytes / ALIGN_BYTES) * ALIGN_BYTES;
}

static double query_bytes(const pt_attention_shape *shape, int columns) {
    return aligned((double)shape->batch * shape->q_heads * shape->q_len * columns * sizeof(float));
}

static double cache_bytes(const pt_attention_shape *shape, int columns) {
    return (double)shape->batch * shape->kv_heads * shape->kv_len *
           (double)pt_storage_bytes(shape->storage, columns);
}

static double copy_bytes(const pt_attention_shape *shape) {
    return cache_bytes(shape, shape->head_dim) + cache_bytes(shape, shape->v_dim);
}

static double copy_count(const pt_attention_shape *shape) {
    bool is_prompt = shape->q_len > 1 && shape->q_len == shape->kv_len; /* its K and V were only just made */
    return is_prompt ? 1 : ceil(PT_COLD_BYTES / copy_bytes(shape));
}

double pt_cpu_workload_bytes(const pt_attention_shape *shape) {
    return query_bytes(shape, shape->head_dim) + query_bytes(shape, shape->v_dim) +
           copy_count(shape) * copy_bytes(shape);
}

/* The finaliser of SplitMix64 (Steele, Lea and Flood). */
static uint64_t hash(uint64_t x) {
    x = (x + 1) * 0x9e3779b97f4a7c15u;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9u;
    x = (x ^ x >> 27) * 0x94d049bb133111ebu;
    return x ^ x >> 31;
}

/* Copies runs from random places in a pool of packed values: drawing and packing each would take seconds.
 * A run is an odd number of blocks, so that rows seldom repeat. */
static bool fill(char *memory, size_t bytes, pt_storage storage, uint64_t seed) {
    size_t block_bytes = pt_storage_bytes(storage, PT_Q8_0_VALUES), run_blocks = 61;
    char *pool = malloc(POOL_BLOCKS * block_bytes);
    if (!pool) return false;
    for (size_t block = 0; block < POOL_BLOCKS; block++) {
        float values[PT_Q8_0_VALUES];
        for (size_t i = 0; i < PT_Q8_0_VALUES; i++)
            values[i] =
                sqrtf(3) * ((float)(hash(hash(seed) + block * PT_Q8_0_VALUES + i) >> 40) * 0x1p-23f - 1);
        pt_storage_pack(storage, values, PT_Q8_0_VALUES, pool + block * block_bytes);
    }
    size_t run_bytes = run_blocks * block_bytes;
#pragma omp parallel for schedule(static)
    for (size_t at = 0; at < bytes; at += run_bytes)
        memcpy(memory + at, pool + hash(at) % (POOL_BLOCKS - run_blocks) * block_bytes,
               bytes - at < run_bytes ? bytes - at : run_bytes);
    free(pool);
    return true;
}

static void round_to_bf16(float *values, size_t count) {
    for (size_t i = 0; i < count; i++) values[i] = pt_bf16_widen(pt_bf16_narrow(values[i]));
}

static pt_rows dense_rows(void *data, int heads, int tokens, size_t token_bytes) {
    return (pt_rows){data, token_bytes * tokens * heads, token_bytes * tokens, token_bytes};
}

bool pt_cpu_workload_create(const pt_attention_shape *shape, pt_cpu_workload *workload, pt_error *error) {
    char *memory = pt_pages_allocate(pt_cpu_workload_bytes(shape));
    if (!memory)
        return pt_fail(error, PT_UNAVAILABLE, "the benchmark's %.3g GiB of tensors could not be allocated",
                       pt_cpu_workload_bytes(shape) / PT_GIB);
    size_t q_bytes = (size_t)query_bytes(shape, shape->head_dim);
    size_t out_bytes = (size_t)query_bytes(shape, shape->v_dim);
    pt_attention problem = {
        .shape = *shape,
        .scale = 1 / sqrtf((float)shape->head_dim),
        .q = dense_rows(memory, shape->q_heads, shape->q_len, shape->head_dim * sizeof(float)),
        .out = dense_rows(memory + q_bytes, shape->q_heads, shape->q_len, shape->v_dim * sizeof(float)),
        .k = dense_rows(NULL, shape->kv_heads, shape->kv_len,
                        pt_storage_bytes(shape->storage, shape->head_dim)),
        .v = dense_rows(NULL, shape->kv_heads, shape->kv_len, pt_storage_bytes(shape->storage, shape->v_dim)),
    };
    *workload = (pt_cpu_workload){.problem = problem,
                                  .memory = memory,
                                  .caches = memory + q_bytes + out_bytes,
                                  .copy_bytes = (size_t)copy_bytes(shape),
                                  .copy_count = (size_t)copy_count(shape)};
    pt_cpu_workload_rotate(workload);
    pt_cpu_workload_clear(workload);
    if (!fill(memory, q_bytes, PT_STORAGE_F32, 1) ||
        !fill(workload->caches, workload->copy_count * workload->copy_bytes, shape->storage, 2)) {
        pt_cpu_workload_free(workload);
        return pt_fail_memory(error);
    }
    if (shape->storage == PT_STORAGE_BF16) round_to_bf16(problem.q.data, q_bytes / sizeof(float));
    return true;
}

void pt_cpu_workload_clear(pt_cpu_workload *workload) {
    const pt_attention *problem = &workload->problem;
    memset(problem->out.data, 0xff, (size_t)query_bytes(&problem->shape, problem->shape.v_dim));
}

void pt_cpu_workload_free(pt_cpu_workload *workload) {
    pt_pages_free(workload->memory, pt_cpu_workload_bytes(&workload->problem.shape));
    workload->memory = NULL;
}

void pt_cpu_workload_rotate(pt_cpu_workload *workload) {
    pt_attention *problem = &workload->problem;
    workload->copy = (workload->copy + 1) % workload->copy_count;
    problem->k.data = workload->caches + workload->copy * workload->copy_bytes;
    problem->v.data = pt_row(&problem->k, problem->shape.batch, 0, 0);
}

static double row_error(const pt_attention *problem, int64_t sequence, int query) {
    int batch = (int)(sequence / problem->shape.q_heads), head = (int)(sequence % problem->shape.q_heads);
    double wanted[PT_MAX_HEAD_DIM], largest = 0;
    pt_reference_row(problem, batch, head, query, wanted);
    const float *got = pt_row(&problem->out, batch, head, query);
    for (int i = 0; i < problem->shape.v_dim; i++) largest = fmax(largest, fabs(got[i] - wanted[i]));
    return largest;
}

double pt_cpu_workload_error(const pt_cpu_workload *workload) {
    const pt_attention *problem = &workload->problem;
    const pt_attention_shape *shape = &problem->shape;
    int64_t rows = (int64_t)shape->batch * shape->q_heads * shape->q_len;
    for (int64_t i = 0; i < rows * shape->v_dim; i++)
        if (!isfinite(((const float *)problem->out.data)[i])) return INFINITY;

    int64_t affordable = CHECKED_PRODUCTS / ((int64_t)shape->kv_len * (shape->head_dim + shape->v_dim + 16));
    int64_t checked = pt_min(rows, pt_max(affordable, MIN_CHECKED_ROWS));
    double largest = 0;
#pragma omp parallel for schedule(dynamic) reduction(max : largest)
    for (int64_t i = 0; i < checked; i++) {
        /* One row from each equal stretch; the last stretch gives its last, where ragged ends fall. */
        int64_t first = rows * i / checked, end = rows * (i + 1) / checked;
        int64_t row = end == rows ? rows - 1 : first + (int64_t)(hash((uint64_t)i) % (uint64_t)(end - first));
        largest = fmax(largest, row_error(problem, row / shape->q_len, (int)(row % shape->q_len)));
    }
    return largest;
}
