#include "cost/uploads.h"

#include <string.h>

/* It keeps the op's scope, so that it copies just the experts and the keys that the op reads. */
static void add_copy(pt_ops *ops, const pt_op *op) {
    const double *weights = op->bytes[PT_TRAFFIC_WEIGHTS], *cache = op->bytes[PT_TRAFFIC_KV];
    bool is_cached = cache[PT_PER_KEY] + cache[PT_PER_SEQUENCE] > 0;
    if (!is_cached && weights[PT_PER_STEP] + weights[PT_PER_EXPERT] == 0) return;
    const char *name = is_cached ? "cache_upload" : "weight_upload";
    pt_op *copy = &ops->at[ops->count++];
    *copy = (pt_op){
        .name = name,
        .block = op->block,
        .kind = PT_OP_LINK,
        .group = PT_GROUP_COMMUNICATION,
        .row = pt_row_of(ops, name),
        .count = op->count,
        .scope = op->scope,
        .idle_in = PT_FEW_TOKENS,
        .pool = PT_HOST_POOL,
        .devices = 1,
        .span = 2,
        .ranks = 1,
        .flops_per = op->flops_per,
        .devices_sharing = 1,
        .math = PT_MATH_F16,
        .uploads = true,
    };
    memcpy(copy->bytes[PT_TRAFFIC_WEIGHTS], weights, sizeof op->bytes[PT_TRAFFIC_WEIGHTS]);
    memcpy(copy->bytes[PT_TRAFFIC_KV], cache, sizeof op->bytes[PT_TRAFFIC_KV]);
}

void pt_add_uploads(pt_ops *ops, int first) {
    for (int i = first, end = ops->count; i < end; i++) {
        pt_op *own = &ops->at[i], *twin = &ops->at[ops->count++];
        *twin = *own;
        twin->pool = 0;
        twin->idle_in = PT_FEW_TOKENS;
        own->idle_in = PT_MANY_TOKENS;
        add_copy(ops, own);
    }
}
