#include "kernels/cpu/nodes.h"

#include <math.h>
#include <string.h>

enum { RUN_FLOATS = 1024 }; /* of a row, that one thread takes at a time */

static size_t at(int row, int width) {
    return (size_t)row * (size_t)width;
}

static void look_up(const pt_cpu_node *work) {
    const pt_seeded *table = &work->node->weights;
    pt_block_size block = pt_block_size_of(table->type);
    int blocks = table->columns / block.values;
#pragma omp for schedule(static) nowait
    for (int i = 0; i < work->tokens * blocks; i++) {
        double values[PT_SUPER_VALUES];
        pt_blocks_widen(table->type, work->weights + at(i, block.bytes), 1, values);
        for (size_t j = 0, first = at(i, block.values); j < (size_t)block.values; j++)
            work->out[first + j] = (float)values[j] + (work->second ? work->second[first + j] : 0);
    }
}

static void normalise(const pt_cpu_node *work) {
    int size = work->node->weights.columns;
    const float *weights = (const float *)work->weights;
#pragma omp for schedule(static) nowait
    for (int part = 0; part < work->tokens * work->node->parts; part++) {
        const float *x = work->input + at(part, size);
        float *out = work->out + at(part, size), squares = 0;
#pragma omp simd reduction(+ : squares)
        for (int i = 0; i < size; i++) squares += x[i] * x[i];
        float scale = 1 / sqrtf(squares / (float)size + PT_NORM_EPSILON);
#pragma omp simd
        for (int i = 0; i < size; i++) out[i] = x[i] * scale * weights[i];
    }
}

static void rotate(const pt_cpu_node *work) {
    int heads = work->node->parts, turned = work->input_width / heads, kept = work->second_width / heads;
#pragma omp for schedule(static) nowait
    for (int head = 0; head < work->tokens * heads; head++) {
        const pt_angle *angles = work->angles + at(head / heads, turned / 2);
        const float *x = work->input + at(head, turned);
        float *out = work->out + at(head, kept + turned) + kept;
        if (kept) memcpy(out - kept, work->second + at(head, kept), at(kept, sizeof *out));
#pragma omp simd
        for (size_t pair = 0; pair < (size_t)turned / 2; pair++) {
            float a = x[2 * pair], b = x[2 * pair + 1];
            out[2 * pair] = a * angles[pair].cosine - b * angles[pair].sine;
            out[2 * pair + 1] = a * angles[pair].sine + b * angles[pair].cosine;
        }
    }
}

/* Stores one head of one token, and reads it back for the check. */
static void store_row(const pt_attention_shape *shape, const pt_seeded *layout, char *cache, int token,
                      int head, const float *row, float *stored) {
    size_t copy = at(token / shape->q_len, shape->kv_heads) + (size_t)head;
    int key = shape->kv_len - shape->q_len + token % shape->q_len;
    char *to = cache + copy * pt_seeded_copy_bytes(layout) + (size_t)key * pt_seeded_row_bytes(layout);
    pt_storage_pack(shape->storage, row + at(head, layout->columns), layout->columns, to);
    pt_storage_unpack(shape->storage, to, layout->columns, stored + at(head, layout->columns));
}

static void append(const pt_cpu_node *work) {
    const pt_node *node = work->node;
#pragma omp for schedule(static) nowait
    for (int i = 0; i < work->tokens * node->shape.kv_heads; i++) {
        int token = i / node->shape.kv_heads, head = i % node->shape.kv_heads;
        float *stored = work->out + at(token, node->width);
        store_row(&node->shape, &node->keys, work->weights, token, head,
                  work->input + at(token, work->input_width), stored);
        if (work->second)
            store_row(&node->shape, &node->values, work->bias, token, head,
                      work->second + at(token, work->second_width), stored + work->input_width);
    }
}

static void activate(const pt_cpu_node *work) {
    int count = work->tokens * work->node->width;
#pragma omp for schedule(static) nowait
    for (int first = 0; first < count; first += RUN_FLOATS)
        work->products->activate(work->input + first, work->second ? work->second + first : NULL,
                                 (int)pt_min(RUN_FLOATS, count - first), work->out + first);
}

static void gate_runs(const pt_cpu_node *work) {
    int length = work->node->width / work->input_width;
#pragma omp for schedule(static) nowait
    for (int run = 0; run < work->tokens * work->input_width; run++) {
        float gate;
        work->products->activate(work->input + run, NULL, 1, &gate);
        for (size_t i = at(run, length); i < at(run + 1, length); i++) work->out[i] = gate * work->second[i];
    }
}

/* By insertion, since few are kept. Whatever the scores, the picks are `count` different experts. */
static void pick_largest(const float *scores, int experts, int count, int *picked) {
    for (int expert = 0; expert < experts; expert++) {
        int place = (int)pt_min(expert, count);
        for (; place > 0 && scores[expert] > scores[picked[place - 1]]; place--)
            if (place < count) picked[place] = picked[place - 1];
        if (place < count) picked[place] = expert;
    }
}

static void route_token(const pt_cpu_node *work, int token, int *picked) {
    int count = work->node->parts, *own = picked + at(token, count);
    const float *scores = work->input + at(token, work->input_width);
    float *slots = work->out + at(token, work->node->width), *weights = slots + count, total = 0;
    pick_largest(scores, work->input_width, count, own);
    for (int pick = 0; pick < count; pick++) {
        int first = 0;
        while (picked[first] != own[pick]) first++;
        slots[pick] = (float)(work->node->slots == work->input_width ? own[pick] : first);
        weights[pick] = expf(scores[own[pick]] - scores[own[0]]);
        total += weights[pick];
    }
    for (int pick = 0; pick < count; pick++) weights[pick] /= total;
}

static void route(const pt_cpu_node *work) {
    int picked[PT_MAX_STEP_TOKENS * PT_MAX_PICKS] = {0};
#pragma omp single nowait
    for (int token = 0; token < work->tokens; token++) route_token(work, token, picked);
}

static void sum(const pt_cpu_node *work) {
    int width = work->node->width, parts = work->input_width / width,
        runs = (int)pt_ceil_div(width, RUN_FLOATS);
#pragma omp for schedule(static) nowait
    for (int run = 0; run < work->tokens * runs; run++) {
        int token = run / runs, first = run % runs * RUN_FLOATS, end = (int)pt_min(first + RUN_FLOATS, width);
        float *out = work->out + at(token, width);
        for (int i = first; i < end; i++)
            out[i] = work->second ? work->second[at(token, width) + (size_t)i] : 0;
        for (int part = 0; part < parts; part++) {
            const float *x = work->input + at(token * parts + part, width);
            float weight = work->picks ? work->picks[(2 * token + 1) * parts + part] : 1;
#pragma omp simd
            for (int i = first; i < end; i++) out[i] += weight * x[i];
        }
    }
}

void pt_cpu_node_run(pt_cpu_node *work) {
    switch (work->node->kind) {
    case PT_NODE_LOOKUP: look_up(work); break;
    case PT_NODE_NORM: normalise(work); break;
    case PT_NODE_PRODUCT: pt_cpu_multiply(work); break;
    case PT_NODE_ROTATE: rotate(work); break;
    case PT_NODE_APPEND: append(work); break;
    case PT_NODE_ATTEND: pt_cpu_attend_together(work->plan, &work->problem); break;
    case PT_NODE_ACTIVATE: (work->input_width == work->node->width ? activate : gate_runs)(work); break;
    case PT_NODE_ROUTE: route(work); break;
    case PT_NODE_SUM: sum(work); break;
    }
}
