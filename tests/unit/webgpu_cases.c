#include "webgpu_cases.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "attention/reference.h"
#include "webgpu_attend.h"

/* A shape is batch, heads, KV heads, queries, keys, widths, storage, causal and window. */
static const webgpu_case cases[] = {
    {"one key", {2, 3, 3, 1, 1, 64, 64, PT_STORAGE_F32, true, 0}, PLAIN},
    {"decode", {1, 8, 2, 1, 700, 128, 128, PT_STORAGE_F16, true, 0}, PLAIN},
    {"multi-query decode", {1, 71, 1, 1, 65, 80, 48, PT_STORAGE_BF16, true, 0}, PLAIN},
    {"latent decode", {1, 16, 1, 1, 140, 576, 512, PT_STORAGE_F16, true, 0}, LATENT},
    {"decode, odd widths", {2, 4, 2, 5, 333, 7, 3, PT_STORAGE_F16, true, 70}, GAPS},
    {"decode, masked", {3, 6, 2, 2, 150, 16, 16, PT_STORAGE_F32, true, 100}, RAGGED | MASKED},
    {"decode, many tiles in a split", {3, 24, 24, 15, 200, 8, 8, PT_STORAGE_F32, false, 0}, PLAIN},
    {"decode, the widest rows", {1, 2, 1, 2, 40, 576, 576, PT_STORAGE_BF16, true, 0}, PLAIN},
    {"decode, q8_0 rows that start inside words",
     {3, 9, 3, 3, 211, 96, 32, PT_STORAGE_Q8_0, true, 150},
     RAGGED},
    {"latent decode, q8_0", {2, 16, 1, 1, 70, 576, 512, PT_STORAGE_Q8_0, true, 0}, LATENT},
    {"prefill", {1, 8, 2, 150, 150, 128, 128, PT_STORAGE_F16, true, 0}, PLAIN},
    {"prefill in rounds", {3, 24, 12, 33, 33, 8, 8, PT_STORAGE_F32, true, 0}, PLAIN},
    {"prefill over splits, groups of 7", {1, 7, 1, 30, 1100, 40, 72, PT_STORAGE_BF16, true, 0}, PLAIN},
    {"prefill, masked", {3, 4, 2, 37, 190, 24, 16, PT_STORAGE_F16, true, 90}, RAGGED | MASKED},
    {"prefill, q8_0 rows that start inside words",
     {1, 6, 3, 35, 300, 32, 96, PT_STORAGE_Q8_0, true, 0},
     PLAIN},
    {"more queries than keys, odd widths", {1, 2, 1, 140, 131, 37, 270, PT_STORAGE_F32, true, 0}, GAPS},
    {"few queries, not causal", {2, 3, 1, 6, 300, 32, 32, PT_STORAGE_F32, false, 0}, MASKED},
};

static float next_random(void) {
    static uint32_t seed = 1;
    seed = seed * 1664525 + 1013904223;
    return (float)(seed >> 8) / (1 << 23) - 1;
}

/* Token-major. Past its length, a sequence holds NaN. */
static pt_rows random_rows(const webgpu_case *c, pt_storage storage, int heads, int tokens, int width,
                           const int32_t *lengths) {
    int stride = width + (c->traits & GAPS ? 1 : 0), count = c->shape.batch * heads * tokens;
    size_t row_bytes = pt_storage_bytes(storage, stride);
    pt_rows rows = {malloc(count * row_bytes), row_bytes * heads * tokens, row_bytes, row_bytes * heads};
    float *values = malloc(stride * sizeof *values);
    for (int row = 0; row < count; row++) {
        bool held = !lengths || row / heads % tokens < lengths[row / heads / tokens];
        for (int i = 0; i < stride; i++) values[i] = i < width ? next_random() : NAN;
        char *stored = (char *)rows.data + row * row_bytes;
        if (held)
            pt_storage_pack(storage, values, stride, stored);
        else
            memset(stored, 0xff, row_bytes); /* NaN in every storage */
    }
    free(values);
    return rows;
}

static void add_addends(const webgpu_case *c, pt_attention *problem) {
    const pt_attention_shape *shape = &c->shape;
    pt_addend bias = random_rows(c, PT_STORAGE_F32, shape->q_heads, shape->q_len, shape->kv_len, NULL);
    float *mask = calloc(shape->kv_len, sizeof *mask);
    for (int key = 0; key < shape->kv_len; key++) {
        ((float *)pt_row(&bias, 1, 0, 0))[key] = -INFINITY;
        ((float *)pt_row(&bias, 1, 1, 0))[key] = -FLT_MAX;
        if (key % 3 == 2) mask[key] = key % 2 ? -INFINITY : -10000;
        if (key % 7 == 3) mask[key] = -FLT_MAX; /* which would overflow with the bias */
    }
    ((float *)pt_row(&bias, 1, 2, 0))[shape->kv_len - shape->q_len - 4] = FLT_MAX;
    problem->addends[0] = bias;
    problem->addends[1] = (pt_addend){.data = mask};
}

static bool compare(const pt_attention *problem, double tolerance, pt_error *error) {
    const pt_attention_shape *shape = &problem->shape;
    for (int row = 0; row < shape->batch * shape->q_heads * shape->q_len; row++) {
        int query = row % shape->q_len, head = row / shape->q_len % shape->q_heads;
        int batch = row / shape->q_len / shape->q_heads;
        double wanted[PT_MAX_HEAD_DIM];
        pt_reference_row(problem, batch, head, query, wanted);
        const float *got = pt_row(&problem->out, batch, head, query);
        for (int i = 0; i < shape->v_dim; i++)
            if (!(fabs(got[i] - wanted[i]) < tolerance))
                return pt_fail(error, PT_INTERNAL, "[%d][%d][%d][%d] is %g, not %g", batch, head, query, i,
                               got[i], wanted[i]);
    }
    return true;
}

bool check_webgpu_case(pt_gpu_host *host, const webgpu_case *c, pt_kernel kernel, unsigned features,
                       pt_error *error) {
    const pt_attention_shape *shape = &c->shape;
    const int32_t ragged[] = {10, shape->kv_len, 0}, *lengths = c->traits & RAGGED ? ragged : NULL;
    pt_attention problem = {
        .shape = *shape,
        .scale = 4 / sqrtf((float)shape->head_dim),
        .q = random_rows(c, PT_STORAGE_F32, shape->q_heads, shape->q_len, shape->head_dim, NULL),
        .k = random_rows(c, shape->storage, shape->kv_heads, shape->kv_len, shape->head_dim, lengths),
        .v = random_rows(c, shape->storage, shape->kv_heads, shape->kv_len, shape->v_dim, lengths),
        .out = random_rows(c, PT_STORAGE_F32, shape->q_heads, shape->q_len, shape->v_dim, NULL),
        .kv_lens = lengths,
    };
    if (c->traits & MASKED) add_addends(c, &problem);
    void *owned[] = {problem.q.data,   problem.k.data,          problem.v.data,
                     problem.out.data, problem.addends[0].data, problem.addends[1].data};
    if (c->traits & LATENT) problem.v = problem.k;
    pt_error cause;
    bool right = webgpu_attend(host, &problem, kernel, features, &cause) &&
                 compare(&problem, features & PT_GPU_F16 ? 1e-2 : 1e-5, &cause);
    for (size_t i = 0; i < PT_COUNT(owned); i++) free(owned[i]);
    return right ||
           pt_fail(error, cause.kind, "%s (%s, %d threads, features %u): %s", c->name,
                   pt_kernel_names[kernel], pt_gpu_attention_tile(&host->adapter, shape, kernel).threads,
                   features, cause.text);
}

static bool check_with_tile(pt_gpu_host *host, int threads, const webgpu_case *c, pt_kernel kernel,
                            unsigned features, pt_error *error) {
    host->adapter.decode_threads = host->adapter.prefill_threads = threads;
    return check_webgpu_case(host, c, kernel, features, error);
}

bool check_webgpu_cases(pt_gpu_host *host, int plain_tiles, pt_error *error) {
    for (size_t i = 0; i < PT_COUNT(cases); i++)
        for (int kernel = 0; pt_kernel_names[kernel]; kernel++) {
            unsigned usable = host->adapter.features & pt_gpu_attention_features(&cases[i].shape, kernel);
            for (unsigned features = 0; features <= usable; features++) {
                if (features & ~usable) continue;
                int tiles = kernel == PT_KERNEL_FLASH && !features ? plain_tiles : 1;
                for (int tile = 0; tile < tiles; tile++) {
                    int threads = PT_GPU_LEAST_TILE_THREADS << (i + kernel + features + tile) % WEBGPU_TILES;
                    if (!check_with_tile(host, threads, &cases[i], kernel, features, error)) return false;
                }
            }
        }
    return true;
}
