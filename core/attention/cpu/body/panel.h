/* A panel is the few rows of a task that go through the registers together. Its scores are laid out
 * [key][width], so a lane always belongs to the same row and softmax needs no work across lanes. */
#pragma once

#include <float.h>
#include <math.h>

#include "attention/cpu/body/products.h"

/* A row's reference moves only when a score passes it by this much. Weights then stay below e^5, which
 * costs no accuracy, and after the first tile almost nothing is ever rescaled. */
static const float HEADROOM = 5;

enum { PANEL_VECTORS = 3 };

typedef struct {
    const pt_task *task;
    int first_row, rows; /* counted within the KV head */
    int width;           /* rows and padding: a power of two below LANES, or whole vectors */
    pt_key_range keys;   /* that it visits */
    pt_key_range shared; /* that every row sees */
    float *queries, *sums;
    bool sums_by_column; /* [column][width], not [row][column] */
    float *scores;       /* from the key `origin` on */
    int origin;
    float references[PANEL_VECTORS * LANES], totals[PANEL_VECTORS * LANES]; /* lane i is row i % width */
} panel;

static void start_panel(panel *p, const pt_task *task, int row, int width) {
    const pt_attention_shape *shape = &task->problem->shape;
    int first = task->first_row + row, rows = (int)pt_min(width, task->rows - row), last = first + rows - 1;
    pt_key_range keys = overlap(pt_keys_of_rows(task->problem, task->batch, first, last), task->keys);
    *p = (panel){
        .task = task,
        .first_row = first,
        .rows = rows,
        .width = width,
        .keys = keys,
        .shared = pt_keys_of_rows(task->problem, task->batch, last, first),
        .queries = task->queries + (size_t)row * pt_padded(shape->head_dim),
        .sums = task->partial.sums + (size_t)row * pt_padded(shape->v_dim),
        .scores = task->scores + (size_t)row * task->score_keys,
        .origin = task->keys.first,
    };
    for (size_t i = 0; i < PT_COUNT(p->references); i++)
        p->references[i] = -FLT_MAX; /* no infinities cancel */
}

INLINE float *scores_at(const panel *p, int key) {
    return p->scores + (size_t)(key - p->origin) * p->width;
}

/* Where a row lies in a tensor that is addressed by query head and query. */
INLINE float *row_of(const pt_task *task, const pt_rows *tensor, int row) {
    int group = pt_group(&task->problem->shape);
    return pt_row(tensor, task->batch, task->kv_head * group + row % group, row / group);
}

/* The product that adds weights times values to the panel's sums. */
INLINE product weighing(const panel *p, int width, const tile *v) {
    return (product){.a = scores_at(p, v->keys.first),
                     .a_row_floats = 1,
                     .a_step_floats = (size_t)width,
                     .b = v->rows,
                     .b_step_bytes = v->row_bytes,
                     .c = p->sums,
                     .c_row_floats = pt_padded(v->columns),
                     .depth = key_count(v->keys)};
}

static void add_addend(const panel *p, const pt_addend *addend, pt_key_range keys, float *scores) {
    for (int row = 0; row < p->rows; row++) {
        const float *values = row_of(p->task, addend, p->first_row + row);
        float *score = scores + row;
        for (int key = keys.first; key < keys.end; key++, score += p->width) *score += values[key];
    }
}

static void hide_unseen(const panel *p, pt_key_range keys, float *scores) {
    for (int row = p->first_row; row < p->first_row + p->rows; row++, scores++) {
        pt_key_range seen = overlap(pt_keys_of_rows(p->task->problem, p->task->batch, row, row), keys);
        for (int key = keys.first; key < pt_min(seen.first, keys.end); key++)
            scores[(size_t)(key - keys.first) * p->width] = -INFINITY;
        for (int key = (int)pt_max(seen.end, keys.first); key < keys.end; key++)
            scores[(size_t)(key - keys.first) * p->width] = -INFINITY;
    }
}

/* Applies the addends and the causal and window bounds, and pads the scores to a whole vector. */
static void mask(const panel *p, pt_key_range keys) {
    float *scores = scores_at(p, keys.first);
    const pt_addend *addends = p->task->problem->addends;
    for (int i = 0; i < PT_MAX_ADDENDS; i++)
        if (addends[i].data) add_addend(p, &addends[i], keys, scores);
    if (keys.first < p->shared.first || keys.end > p->shared.end) hide_unseen(p, keys, scores);
    for (size_t i = (size_t)key_count(keys) * p->width; i % LANES; i++) scores[i] = -INFINITY;
}

/* Floats from one vector of scores to the next with the same rows. */
INLINE int score_stride(const panel *p) {
    return p->width < LANES ? LANES : p->width;
}

INLINE void scale_vectors(float *values, size_t count, size_t stride, vec factors) {
    for (; count > 0; count--, values += stride) vec_store(values, vec_load(values) * factors);
}

static void rescale_sums(const panel *p, int first_row, vec factors) {
    size_t columns = pt_padded(p->task->problem->shape.v_dim);
    if (p->sums_by_column) {
        scale_vectors(p->sums + first_row, columns, (size_t)p->width, factors);
        return;
    }
    for (int lane = 0, row = first_row; lane < LANES && row < p->rows; lane++, row++)
        if (factors[lane] != 1)
            scale_vectors(p->sums + row * columns, columns / LANES, LANES, vec_splat(factors[lane]));
}

/* Gives each lane the largest among the lanes of its row. */
static vec spread_largest(vec largest, int width) {
    for (int lane = width; lane < LANES; lane++)
        if (largest[lane] > largest[lane & (width - 1)]) largest[lane & (width - 1)] = largest[lane];
    for (int lane = width; lane < LANES; lane++) largest[lane] = largest[lane - width];
    return largest;
}

static void raise_references(panel *p, int first_lane, vec largest) {
    float *references = p->references + first_lane, *totals = p->totals + first_lane;
    vec old = vec_load(references), raised = vec_max(old, spread_largest(largest, p->width));
    vec factors = old - raised;
    vec_exp(&factors, 1);
    vec_store(references, raised);
    if (!vec_any_above(vec_load(totals), vec_splat(0))) return; /* nothing has been summed yet */

    vec_store(totals, vec_load(totals) * factors);
    rescale_sums(p, first_lane, factors);
}

static void update_references(panel *p, pt_key_range keys) {
    const float *scores = scores_at(p, keys.first);
    size_t stride = (size_t)score_stride(p), end = (size_t)key_count(keys) * p->width;
    for (size_t lane = 0; lane < stride; lane += LANES) {
        vec even = vec_load(scores + lane), odd = even; /* two chains hide the latency of max */
        size_t i = lane + stride;
        for (; i + stride < end; i += 2 * stride) {
            odd = vec_max(odd, vec_load(scores + i));
            even = vec_max(even, vec_load(scores + i + stride));
        }
        if (i < end) odd = vec_max(odd, vec_load(scores + i));
        vec largest = vec_max(even, odd);
        if (vec_any_above(largest - vec_load(p->references + lane), vec_splat(HEADROOM)))
            raise_references(p, (int)lane, largest);
    }
}

INLINE vec exponentiate_vectors(float *scores, size_t stride, int count, vec reference) {
    vec weights[EXP_VECTORS];
    UNROLLED for (int i = 0; i < count; i++) weights[i] = vec_load(scores + i * stride) - reference;
    vec_exp(weights, count);
    vec total = weights[0];
    UNROLLED for (int i = 0; i < count; i++) vec_store(scores + i * stride, weights[i]);
    UNROLLED for (int i = 1; i < count; i++) total += weights[i];
    return total;
}

/* Turns scores into weights, in place. */
static inline void exponentiate(panel *p, pt_key_range keys) {
    float *scores = scores_at(p, keys.first);
    size_t stride = (size_t)score_stride(p), end = (size_t)key_count(keys) * p->width;
    for (size_t lane = 0; lane < stride; lane += LANES) {
        vec reference = vec_load(p->references + lane), total = vec_splat(0);
        size_t i = lane;
        for (; i + (EXP_VECTORS - 1) * stride < end; i += EXP_VECTORS * stride)
            total += exponentiate_vectors(scores + i, stride, EXP_VECTORS, reference);
        for (; i < end; i += stride) total += exponentiate_vectors(scores + i, stride, 1, reference);
        vec_store(p->totals + lane, vec_load(p->totals + lane) + total);
    }
}

static void end_softmax(panel *p) {
    for (int lane = LANES - 1; lane >= p->width; lane--) p->totals[lane - p->width] += p->totals[lane];
    int row = p->first_row - p->task->first_row;
    memcpy(p->task->partial.references + row, p->references, p->rows * sizeof(float));
    memcpy(p->task->partial.totals + row, p->totals, p->rows * sizeof(float));
}

enum { MAX_PANELS = PT_BLOCK_ROWS / LANES / 2 };

/* A task under way. */
typedef struct {
    const pt_task *task;
    pt_passes passes;
    tile k, v; /* all of the task's keys, in the cache */
    panel panels[MAX_PANELS], *end;
} block;

static tile cache_tile(const pt_task *task, const pt_rows *cache, int columns) {
    pt_storage storage = task->problem->shape.storage;
    int first = key_count(task->keys) > 0 ? task->keys.first : 0;
    return (tile){pt_row(cache, task->batch, task->kv_head, first),
                  cache->token_bytes,
                  pt_storage_bytes(storage, columns),
                  storage,
                  columns,
                  task->keys};
}

static void start_block(block *b, const pt_task *task, pt_passes passes) {
    b->task = task;
    b->passes = passes;
    b->k = cache_tile(task, &task->problem->k, task->problem->shape.head_dim);
    b->v = cache_tile(task, &task->problem->v, task->problem->shape.v_dim);
    b->end = b->panels;
}

static panel *add_panel(block *b, int row, int width) {
    panel *p = b->end++;
    start_panel(p, b->task, row, width);
    if (b->passes & PT_PASS_WEIGH) memset(p->sums, 0, width * pt_padded(b->v.columns) * sizeof(float));
    return p;
}
