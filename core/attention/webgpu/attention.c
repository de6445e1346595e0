#include "attention/webgpu/attention.h"

#include "attention/webgpu/decode.h"
#include "attention/webgpu/tiled.h"

enum { MOST_DECODE_ROWS = 16 }; /* so few would leave most of a tiled workgroup idle */

bool pt_gpu_is_decode(const pt_attention_shape *shape, pt_kernel kernel) {
    return kernel == PT_KERNEL_FLASH &&
           (shape->q_len == 1 || shape->q_len * (shape->q_heads / shape->kv_heads) <= MOST_DECODE_ROWS);
}

void pt_gpu_add_attention(pt_gpu_plan *plan, const pt_attention *problem, const pt_gpu_places *places,
                          pt_kernel kernel) {
    if (plan->failure.kind) return;
    unsigned features = plan->features & pt_gpu_attention_features(&problem->shape, kernel);
    if (kernel == PT_KERNEL_UNFUSED)
        pt_gpu_add_unfused(plan, problem, places);
    else if (pt_gpu_is_decode(&problem->shape, kernel))
        pt_gpu_add_decode(plan, problem, places);
    else
        pt_gpu_add_prefill(plan, problem, places, features);
}

const char *pt_gpu_attention_name(const pt_attention_shape *shape, pt_kernel kernel) {
    return kernel == PT_KERNEL_UNFUSED       ? "unfused"
           : pt_gpu_is_decode(shape, kernel) ? "split decode"
                                             : "tiled prefill";
}

pt_gpu_tile pt_gpu_attention_tile(const pt_gpu_adapter *adapter, const pt_attention_shape *shape,
                                  pt_kernel kernel) {
    return pt_gpu_is_decode(shape, kernel) ? pt_gpu_decode_tile(adapter, shape)
                                           : pt_gpu_prefill_tile(adapter, shape);
}

unsigned pt_gpu_attention_features(const pt_attention_shape *shape, pt_kernel kernel) {
    /* Decode waits on memory, and the unfused kernel is the plain one that flash is compared with. */
    if (kernel == PT_KERNEL_UNFUSED || pt_gpu_is_decode(shape, kernel)) return 0;
    return PT_GPU_SUBGROUPS | (shape->storage == PT_STORAGE_F16 ? PT_GPU_F16 : 0);
}
