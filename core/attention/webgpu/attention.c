#include "attention/webgpu/attention.h"

#include "attention/webgpu/decode.h"
#include "attention/webgpu/tiled.h"

enum { LEAST_TILED_ROWS = 16 }; /* fewer would leave most of a workgroup idle */

static bool is_decode(const pt_attention_shape *shape) {
    return shape->q_len == 1 || shape->q_len * (shape->q_heads / shape->kv_heads) < LEAST_TILED_ROWS;
}

void pt_gpu_add_attention(pt_gpu_plan *plan, const pt_attention *problem, const pt_gpu_places *places,
                          pt_kernel kernel) {
    if (plan->failure.kind) return;
    unsigned features = plan->features & pt_gpu_attention_features(&problem->shape, kernel);
    if (kernel == PT_KERNEL_UNFUSED)
        pt_gpu_add_unfused(plan, problem, places);
    else if (is_decode(&problem->shape))
        pt_gpu_add_decode(plan, problem, places);
    else
        pt_gpu_add_prefill(plan, problem, places, features);
}

const char *pt_gpu_attention_name(const pt_attention_shape *shape, pt_kernel kernel) {
    return kernel == PT_KERNEL_UNFUSED ? "unfused" : is_decode(shape) ? "split decode" : "tiled prefill";
}

unsigned pt_gpu_attention_features(const pt_attention_shape *shape, pt_kernel kernel) {
    /* Decode waits on memory, and the unfused kernel is the plain one that flash is compared with. */
    if (kernel == PT_KERNEL_UNFUSED || is_decode(shape)) return 0;
    return PT_GPU_SUBGROUPS | (shape->storage == PT_STORAGE_F16 ? PT_GPU_F16 : 0);
}
