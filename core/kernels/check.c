#include "kernels/check.h"

#include <math.h>
#include <stdlib.h>

#include "kernels/check_head.h"
#include "kernels/inputs.h"

enum { SAMPLED_PRODUCTS = 1 << 16, LEAST_SAMPLES = 24 }; /* for each node */

typedef struct {
    const pt_graph *graph;
    const pt_node *node;
    const float *const *outputs;
    bool rounds_inputs, is_out_of_memory;
    double largest, squares; /* of the errors, and of the right values */
    int64_t count;
} tally;

static int width_of(const tally *t, int node) {
    return node == PT_NO_NODE ? 0 : t->graph->nodes[node].width;
}

/* NULL for no node. */
static const float *row_of(const tally *t, int node, int token) {
    return node == PT_NO_NODE ? NULL : t->outputs[node] + (size_t)token * (size_t)width_of(t, node);
}

static const float *own_row(const tally *t, int token) {
    return t->outputs[t->node - t->graph->nodes] + (size_t)token * (size_t)t->node->width;
}

static void *allocate(tally *t, size_t count, size_t size) {
    void *memory = calloc(count, size);
    t->is_out_of_memory |= !memory;
    return memory;
}

static void compare(tally *t, double got, double right, double allowed) {
    double error = fabs(got - right) - allowed;
    t->largest = isnan(error) ? INFINITY : fmax(t->largest, error);
    t->squares += right * right;
    t->count++;
}

/* Of a node that adds `second` to what it has worked out. */
static void compare_sum(tally *t, int token, int i, double right) {
    const float *addend = row_of(t, t->node->second, token);
    compare(t, own_row(t, token)[i], right + (addend ? addend[i] : 0), 0);
}

static void check_lookup(tally *t, int token) {
    double *row = allocate(t, (size_t)t->node->width, sizeof *row);
    if (!row) return;
    pt_seeded_widen_row(&t->node->weights, token, row);
    for (int i = 0; i < t->node->width; i++) compare_sum(t, token, i, row[i]);
    free(row);
}

static void check_norm(tally *t, int token) {
    int size = t->node->weights.columns;
    double *weights = allocate(t, (size_t)size, sizeof *weights);
    if (!weights) return;
    pt_seeded_widen_row(&t->node->weights, 0, weights);
    for (int first = 0; first < t->node->width; first += size) {
        const float *x = row_of(t, t->node->input, token) + first;
        double squares = 0;
        for (int i = 0; i < size; i++) squares += (double)x[i] * x[i];
        double scale = 1 / sqrt(squares / size + PT_NORM_EPSILON);
        for (int i = 0; i < size; i++) compare(t, own_row(t, token)[first + i], x[i] * scale * weights[i], 0);
    }
    free(weights);
}

static double dot(const double *weights, const float *x, int columns, bool rounds) {
    double sum = 0;
    pt_input_group group;
    for (int i = 0; i < columns; i++) {
        if (rounds && i % PT_GROUP_VALUES == 0) pt_round_inputs(x + i, 1, &group);
        sum += weights[i] * (rounds ? (double)group.scale * group.levels[i % PT_GROUP_VALUES] : x[i]);
    }
    return sum;
}

static void check_product_at(tally *t, int token, int i, double *weights) {
    const pt_node *node = t->node;
    int columns = node->weights.columns, part = i / node->weights.rows;
    double copy = node->picks == PT_NO_NODE ? (double)part : row_of(t, node->picks, token)[part];
    if (!(copy >= 0 && copy < node->weights.copies)) {
        t->largest = INFINITY;
        return;
    }
    int64_t row = (int64_t)copy * node->weights.rows + i % node->weights.rows;
    float bias = 0;
    if (node->bias.copies) pt_seeded_fill(&node->bias, (uint64_t)row * sizeof bias, sizeof bias, &bias);
    pt_seeded_widen_row(&node->weights, row, weights);
    const float *x =
        row_of(t, node->input, token) + (width_of(t, node->input) > columns ? part * columns : 0);
    bool rounds = t->rounds_inputs && pt_block_size_of(node->weights.type).values > 1;
    compare_sum(t, token, i, node->scale * (dot(weights, x, columns, rounds) + bias));
}

/* One from each equal stretch; the last stretch gives its last, where ragged ends fall. */
static int sample(const tally *t, int token, int index, int samples, int among) {
    int first = (int)((int64_t)among * index / samples), end = (int)((int64_t)among * (index + 1) / samples);
    if (end == among && token == pt_graph_tokens(t->graph) - 1 && samples > 1) return among - 1;
    uint32_t stream = (uint32_t)(t->node - t->graph->nodes) * PT_MAX_STEP_TOKENS + (uint32_t)token;
    return first + (int)(pt_seeded_hash(stream, (uint32_t)index) % (uint32_t)(end - first));
}

static void check_product(tally *t, int token) {
    int columns = t->node->weights.columns, width = t->node->width;
    int64_t wanted = pt_max(SAMPLED_PRODUCTS / columns, LEAST_SAMPLES);
    int samples = (int)pt_min(pt_ceil_div(wanted, pt_graph_tokens(t->graph)), width);
    double *weights = allocate(t, (size_t)columns, sizeof *weights);
    for (int i = 0; weights && i < samples; i++)
        check_product_at(t, token, sample(t, token, i, samples, width), weights);
    free(weights);
}

static void check_rotate(tally *t, int token) {
    const pt_node *node = t->node;
    int turned = width_of(t, node->input) / node->parts, kept = width_of(t, node->second) / node->parts;
    const float *x = row_of(t, node->input, token), *before = row_of(t, node->second, token);
    const float *got = own_row(t, token);
    for (int part = 0; part < node->parts; part++) {
        for (int i = 0; i < kept; i++) compare(t, *got++, *before++, 0);
        for (int pair = 0; pair < turned / 2; pair++, x += 2) {
            pt_angle turn = pt_rotation(t->graph, token, pair, turned / 2);
            compare(t, *got++, (double)x[0] * turn.cosine - (double)x[1] * turn.sine, 0);
            compare(t, *got++, (double)x[0] * turn.sine + (double)x[1] * turn.cosine, 0);
        }
    }
}

/* A GPU may round to either neighbour, and flush an f16 that is subnormal. */
static double storage_step(pt_storage storage, const float *x, int i) {
    if (storage == PT_STORAGE_F32) return 0;
    if (storage != PT_STORAGE_Q8_0)
        return fabsf(x[i]) * (storage == PT_STORAGE_F16 ? 0x1p-10 : 0x1p-7) + 0x1p-14;
    float largest = 0;
    for (int j = 0; j < PT_Q8_0_VALUES; j++) largest = fmaxf(largest, fabsf(x[i - i % PT_Q8_0_VALUES + j]));
    return largest / 127;
}

static void check_append(tally *t, int token) {
    const float *got = own_row(t, token);
    for (int which = 0; which < 2; which++) {
        int source = which ? t->node->second : t->node->input;
        const float *x = row_of(t, source, token);
        for (int i = 0; i < width_of(t, source); i++)
            compare(t, *got++, x[i], storage_step(t->node->shape.storage, x, i));
    }
}

static void check_head(tally *t, int token, int head) {
    const pt_node *node = t->node;
    double right[PT_MAX_HEAD_DIM];
    pt_reference_head(t->graph, node, t->outputs[node->input], t->outputs[node->second], token, head, right);
    for (int i = 0; i < node->shape.v_dim; i++)
        compare(t, own_row(t, token)[head * node->shape.v_dim + i], right[i], 0);
}

/* A head costs as much as its cache is long, so of a long one each node has only one checked. */
static void check_attend(tally *t, int token) {
    const pt_attention_shape *shape = &t->node->shape;
    int tokens = pt_graph_tokens(t->graph);
    int64_t affordable = SAMPLED_PRODUCTS / ((int64_t)shape->kv_len * shape->head_dim);
    if (affordable < tokens && token != tokens - 1 - t->node->layer % tokens) return;
    int samples = (int)pt_min(pt_max(affordable / tokens, 1), shape->q_heads);
    for (int i = 0; i < samples; i++) check_head(t, token, sample(t, token, i, samples, shape->q_heads));
}

static void check_activate(tally *t, int token) {
    const float *gates = row_of(t, t->node->input, token), *gated = row_of(t, t->node->second, token);
    int run = t->node->width / t->graph->nodes[t->node->input].width;
    for (int i = 0; i < t->node->width; i++) {
        double gate = gates[i / run];
        compare(t, own_row(t, token)[i], gate / (1 + exp(-gate)) * (gated ? gated[i] : 1), 0);
    }
}

static bool ranks_before(const float *scores, int a, int b) {
    return scores[a] > scores[b] || (scores[a] == scores[b] && a < b);
}

static void pick_experts(const tally *t, int token, int *picked) {
    const float *scores = row_of(t, t->node->input, token);
    for (int pick = 0; pick < t->node->parts; pick++) {
        int best = -1;
        for (int expert = 0; expert < width_of(t, t->node->input); expert++)
            if ((!pick || ranks_before(scores, picked[pick - 1], expert)) &&
                (best < 0 || ranks_before(scores, expert, best)))
                best = expert;
        picked[pick] = (int)pt_max(best, 0);
    }
}

static void check_route(tally *t, int token) {
    int parts = t->node->parts, picked[PT_MAX_STEP_TOKENS * PT_MAX_PICKS] = {0};
    for (int earlier = 0; earlier <= token; earlier++)
        pick_experts(t, earlier, &picked[(size_t)earlier * parts]);
    const int *own = &picked[(size_t)token * parts];
    const float *scores = row_of(t, t->node->input, token), *got = own_row(t, token);
    double total = 0;
    for (int pick = 0; pick < parts; pick++) total += exp((double)scores[own[pick]] - scores[own[0]]);
    for (int pick = 0; pick < parts; pick++) {
        int first = 0;
        while (picked[first] != own[pick]) first++;
        int slot = t->node->slots == width_of(t, t->node->input) ? own[pick] : first;
        if (got[pick] != (float)slot) t->largest = INFINITY;
        compare(t, got[parts + pick], exp((double)scores[own[pick]] - scores[own[0]]) / total, 0);
    }
}

static void check_sum(tally *t, int token) {
    const float *x = row_of(t, t->node->input, token), *picks = row_of(t, t->node->picks, token);
    int width = t->node->width, parts = width_of(t, t->node->input) / width;
    for (int i = 0; i < width; i++) {
        double sum = 0;
        for (int part = 0; part < parts; part++)
            sum += (double)x[part * width + i] * (picks ? picks[parts + part] : 1);
        compare_sum(t, token, i, sum);
    }
}

static bool is_there(const float *const *outputs, int node) {
    return node == PT_NO_NODE || outputs[node];
}

static double node_error(tally *t) {
    static void (*const checks[])(tally *, int token) = {[PT_NODE_LOOKUP] = check_lookup,
                                                         [PT_NODE_NORM] = check_norm,
                                                         [PT_NODE_PRODUCT] = check_product,
                                                         [PT_NODE_ROTATE] = check_rotate,
                                                         [PT_NODE_APPEND] = check_append,
                                                         [PT_NODE_ATTEND] = check_attend,
                                                         [PT_NODE_ACTIVATE] = check_activate,
                                                         [PT_NODE_ROUTE] = check_route,
                                                         [PT_NODE_SUM] = check_sum};
    for (int token = 0; token < pt_graph_tokens(t->graph); token++) {
        for (int i = 0; i < t->node->width; i++)
            if (!isfinite(own_row(t, token)[i])) return INFINITY;
        checks[t->node->kind](t, token);
    }
    /* A lone value can be near zero by chance, though what it was summed from is of unit size. */
    double typical = sqrt((t->squares + (t->count < LEAST_SAMPLES)) / (double)pt_max(t->count, 1));
    return t->largest > 0 ? t->largest / typical : 0;
}

bool pt_graph_check(const pt_graph *graph, const float *const *outputs, bool rounds_inputs,
                    pt_graph_verdict *verdict) {
    bool ok = true;
    *verdict = (pt_graph_verdict){.node = graph->node_count - 1};
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < graph->node_count; i++) {
        const pt_node *node = &graph->nodes[i];
        if (!outputs[i] || !is_there(outputs, node->input) || !is_there(outputs, node->second) ||
            !is_there(outputs, node->picks))
            continue;
        tally t = {graph, node, outputs, rounds_inputs, .count = 0};
        double error = node_error(&t);
#pragma omp critical
        {
            ok &= !t.is_out_of_memory;
            verdict->checked++;
            /* Of equals the earliest is the cause, since what is not finite spreads. */
            if (error > verdict->error || (error == verdict->error && i < verdict->node))
                *verdict = (pt_graph_verdict){verdict->checked, i, error};
        }
    }
    return ok;
}
