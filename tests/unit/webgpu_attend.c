#include "webgpu_attend.h"

#include <stdlib.h>
#include <string.h>

/* From a tensor's first byte to its last. */
static uint64_t span_bytes(const pt_rows *rows, int batch, int heads, int tokens, size_t row_bytes) {
    return (batch - 1) * rows->batch_bytes + (heads - 1) * rows->head_bytes +
           (tokens - 1) * rows->token_bytes + row_bytes;
}

static pt_gpu_place upload(pt_gpu_plan *plan, const char *what, const pt_rows *rows, int batch, int heads,
                           int tokens, size_t row_bytes) {
    uint64_t bytes = span_bytes(rows, batch, heads, tokens, row_bytes);
    return (pt_gpu_place){.buffer = pt_gpu_add_buffer(plan, what, bytes, rows->data)};
}

static pt_gpu_places upload_inputs(pt_gpu_plan *plan, const pt_attention *problem) {
    const pt_attention_shape *shape = &problem->shape;
    pt_gpu_places places = {0};
    places.q = upload(plan, "Q", &problem->q, shape->batch, shape->q_heads, shape->q_len,
                      shape->head_dim * sizeof(float));
    places.k = upload(plan, "K", &problem->k, shape->batch, shape->kv_heads, shape->kv_len,
                      pt_storage_bytes(shape->storage, shape->head_dim));
    places.v = problem->v.data == problem->k.data
                   ? places.k
                   : upload(plan, "V", &problem->v, shape->batch, shape->kv_heads, shape->kv_len,
                            pt_storage_bytes(shape->storage, shape->v_dim));
    for (int i = 0; i < PT_MAX_ADDENDS; i++)
        if (problem->addends[i].data)
            places.addends[i] = upload(plan, "a mask or bias", &problem->addends[i], shape->batch,
                                       shape->q_heads, shape->q_len, shape->kv_len * sizeof(float));
    return places;
}

/* Row by row, because whatever lies between the caller's rows is not ours to overwrite. */
static void copy_output(const pt_attention *problem, void *output) {
    pt_rows from = problem->out;
    from.data = output;
    for (int batch = 0; batch < problem->shape.batch; batch++)
        for (int head = 0; head < problem->shape.q_heads; head++)
            for (int query = 0; query < problem->shape.q_len; query++)
                memcpy(pt_row(&problem->out, batch, head, query), pt_row(&from, batch, head, query),
                       problem->shape.v_dim * sizeof(float));
}

bool webgpu_attend(pt_gpu_host *host, const pt_attention *problem, pt_kernel kernel, unsigned features,
                   pt_error *error) {
    const pt_attention_shape *shape = &problem->shape;
    uint64_t bytes =
        span_bytes(&problem->out, shape->batch, shape->q_heads, shape->q_len, shape->v_dim * sizeof(float));
    pt_gpu_plan *plan = pt_gpu_plan_new(&host->adapter);
    pt_gpu_outcome outcome = {.output = malloc(bytes)};
    bool ok = (plan && outcome.output) || pt_fail_memory(error);
    if (ok) {
        plan->features = features;
        pt_gpu_places places = upload_inputs(plan, problem);
        places.out.buffer = pt_gpu_add_buffer(plan, "the output", bytes, NULL);
        pt_gpu_add_attention(plan, problem, &places, kernel);
        pt_gpu_add_read(plan, (pt_gpu_range){.buffer = places.out.buffer, .bytes = bytes});
        ok = pt_gpu_plan_run(plan, host, &outcome, error);
    }
    if (ok) copy_output(problem, outcome.output);
    free(outcome.output);
    pt_gpu_plan_free(plan);
    return ok;
}
