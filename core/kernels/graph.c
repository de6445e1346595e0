#include "kernels/graph.h"

#include <math.h>

static const double ROTARY_BASE = 10000;

double pt_node_held_bytes(const pt_graph *graph, const pt_node *node) {
    return (double)pt_seeded_bytes(&node->weights) + (double)pt_seeded_bytes(&node->bias) +
           (double)sizeof(float) * pt_graph_tokens(graph) * node->width;
}

double pt_graph_held_bytes(const pt_graph *graph) {
    double bytes = 0;
    for (int i = 0; i < graph->node_count; i++) bytes += pt_node_held_bytes(graph, &graph->nodes[i]);
    return bytes;
}

static int slots_picked(const pt_graph *graph, const pt_node *route, const float *picks) {
    int count = pt_graph_tokens(graph) * route->parts, distinct = 0;
    if (!picks) return (int)pt_min(count, route->slots);
    for (int i = 0; i < count; i++) {
        float slot = picks[i / route->parts * route->width + i % route->parts];
        int first = 0;
        while (first < i && picks[first / route->parts * route->width + first % route->parts] != slot)
            first++;
        distinct += first == i;
    }
    return distinct;
}

double pt_node_read_bytes(const pt_graph *graph, const pt_node *node, const float *picks) {
    if (node->kind == PT_NODE_APPEND) return 0;
    const pt_node *owner = node->kind == PT_NODE_ATTEND ? &graph->nodes[node->second] : node;
    double bytes = (double)pt_seeded_bytes(&owner->weights) + (double)pt_seeded_bytes(&owner->bias);
    if (node->kind != PT_NODE_PRODUCT || node->picks == PT_NO_NODE) return bytes;
    return bytes / node->weights.copies * slots_picked(graph, &graph->nodes[node->picks], picks);
}

double pt_node_flops(const pt_graph *graph, const pt_node *node) {
    if (node->kind == PT_NODE_PRODUCT)
        return 2.0 * pt_graph_tokens(graph) * node->width * node->weights.columns;
    if (node->kind != PT_NODE_ATTEND) return 0;
    const pt_attention_shape *shape = &node->shape;
    double pairs = 0;
    for (int query = 0; query < shape->q_len; query++) {
        pt_key_range keys = pt_visible_keys(&(pt_attention){.shape = *shape}, 0, query);
        pairs += keys.end - keys.first;
    }
    return 2 * pairs * shape->batch * shape->q_heads * (shape->head_dim + shape->v_dim);
}

bool pt_graph_is_scaled(const pt_graph *graph) {
    for (int i = 0; i < graph->node_count; i++)
        if (graph->nodes[i].repeats != 1) return true;
    return false;
}

pt_angle pt_rotation(const pt_graph *graph, int token, int pair, int pairs) {
    int position = graph->kv_len - graph->q_len + token % graph->q_len;
    double angle = position * pow(ROTARY_BASE, -(double)pair / pairs);
    return (pt_angle){(float)cos(angle), (float)sin(angle)};
}

pt_type pt_storage_type(pt_storage storage) {
    static const pt_type types[] = {[PT_STORAGE_F32] = PT_F32,
                                    [PT_STORAGE_F16] = PT_F16,
                                    [PT_STORAGE_BF16] = PT_BF16,
                                    [PT_STORAGE_Q8_0] = PT_Q8_0};
    return types[storage];
}

static pt_rows token_major(const pt_attention_shape *shape, int columns) {
    size_t head_bytes = sizeof(float) * (size_t)columns, token_bytes = head_bytes * (size_t)shape->q_heads;
    return (pt_rows){NULL, token_bytes * (size_t)shape->q_len, head_bytes, token_bytes};
}

static pt_rows head_major(const pt_attention_shape *shape, const pt_seeded *cache) {
    size_t head_bytes = pt_seeded_copy_bytes(cache);
    return (pt_rows){NULL, head_bytes * (size_t)shape->kv_heads, head_bytes, pt_seeded_row_bytes(cache)};
}

pt_attention pt_node_attention(const pt_graph *graph, const pt_node *node) {
    const pt_attention_shape *shape = &node->shape;
    const pt_node *cache = &graph->nodes[node->second];
    return (pt_attention){.shape = *shape,
                          .scale = node->scale,
                          .q = token_major(shape, shape->head_dim),
                          .out = token_major(shape, shape->v_dim),
                          .k = head_major(shape, &cache->keys),
                          .v = head_major(shape, cache->values.copies ? &cache->values : &cache->keys)};
}
