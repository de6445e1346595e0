#include "kernels/check_head.h"

#include <math.h>

/* The keys or the values of one head of one sequence. */
typedef struct {
    const pt_seeded *seeded;
    int64_t first_row;
    int past;
    const float *stored; /* the first new token's row, as the append stored it */
    size_t token_floats;
} cached_rows;

static cached_rows rows_of(const pt_node *cache, const pt_seeded *seeded, const float *stored, int sequence,
                           int kv_head) {
    const pt_attention_shape *shape = &cache->shape;
    size_t width = (size_t)cache->width;
    return (cached_rows){.seeded = seeded,
                         .first_row = ((int64_t)sequence * shape->kv_heads + kv_head) * shape->kv_len,
                         .past = shape->kv_len - shape->q_len,
                         .stored = stored + (size_t)(sequence * shape->q_len) * width +
                                   (size_t)(kv_head * seeded->columns),
                         .token_floats = width};
}

static void widen(const cached_rows *rows, int key, double *row) {
    if (key < rows->past) {
        pt_seeded_widen_row(rows->seeded, rows->first_row + key, row);
        return;
    }
    const float *stored = rows->stored + (size_t)(key - rows->past) * rows->token_floats;
    for (int i = 0; i < rows->seeded->columns; i++) row[i] = stored[i];
}

void pt_reference_head(const pt_graph *graph, const pt_node *node, const float *queries,
                       const float *appended, int token, int head, double *right) {
    const pt_attention_shape *shape = &node->shape;
    const pt_node *cache = &graph->nodes[node->second];
    int sequence = token / shape->q_len, kv_head = head / (shape->q_heads / shape->kv_heads);
    const float *query = queries + (size_t)(token * shape->q_heads + head) * (size_t)shape->head_dim;
    cached_rows keys = rows_of(cache, &cache->keys, appended, sequence, kv_head);
    cached_rows values =
        rows_of(cache, &cache->values, appended + graph->nodes[cache->input].width, sequence, kv_head);

    double largest = -INFINITY, total = 0, row[PT_MAX_HEAD_DIM] = {0};
    for (int i = 0; i < shape->v_dim; i++) right[i] = 0;
    pt_key_range visible = pt_visible_keys(&(pt_attention){.shape = *shape}, 0, token % shape->q_len);
    for (int key = visible.first; key < visible.end; key++) {
        double score = 0;
        widen(&keys, key, row);
        for (int i = 0; i < shape->head_dim; i++) score += node->scale * row[i] * query[i];
        if (cache->values.copies) widen(&values, key, row);

        double before = largest;
        largest = fmax(largest, score);
        double kept = exp(before - largest), weight = exp(score - largest);
        total = total * kept + weight;
        for (int i = 0; i < shape->v_dim; i++) right[i] = right[i] * kept + weight * row[i];
    }
    for (int i = 0; i < shape->v_dim; i++) right[i] /= total;
}
