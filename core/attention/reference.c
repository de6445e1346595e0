#include "attention/reference.h"

#include <math.h>

static int kv_head_of(const pt_attention_shape *shape, int head) {
    return head / (shape->q_heads / shape->kv_heads);
}

static double score(const pt_attention *problem, int batch, int head, int query, int key) {
    const pt_attention_shape *shape = &problem->shape;
    const float *q = pt_row(&problem->q, batch, head, query);
    float k[PT_MAX_HEAD_DIM];
    pt_storage_unpack(shape->storage, pt_row(&problem->k, batch, kv_head_of(shape, head), key),
                      shape->head_dim, k);
    double sum = 0;
    for (int i = 0; i < shape->head_dim; i++) sum += (double)q[i] * k[i];
    sum *= problem->scale;
    for (int i = 0; i < PT_MAX_ADDENDS; i++)
        if (problem->addends[i].data) sum += ((float *)pt_row(&problem->addends[i], batch, head, query))[key];
    return sum;
}

void pt_reference_row(const pt_attention *problem, int batch, int head, int query, double *out) {
    const pt_attention_shape *shape = &problem->shape;
    pt_key_range keys = pt_visible_keys(problem, batch, query);
    for (int i = 0; i < shape->v_dim; i++) out[i] = 0;

    double largest = -INFINITY, total = 0;
    for (int key = keys.first; key < keys.end; key++)
        largest = fmax(largest, score(problem, batch, head, query, key));
    if (largest == -INFINITY) return;

    for (int key = keys.first; key < keys.end; key++) {
        double weight = exp(score(problem, batch, head, query, key) - largest);
        float v[PT_MAX_HEAD_DIM];
        pt_storage_unpack(shape->storage, pt_row(&problem->v, batch, kv_head_of(shape, head), key),
                          shape->v_dim, v);
        for (int i = 0; i < shape->v_dim; i++) out[i] += weight * v[i];
        total += weight;
    }
    for (int i = 0; i < shape->v_dim; i++) out[i] /= total;
}
