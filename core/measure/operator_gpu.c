#include "measure/operator_gpu.h"

#include <math.h>

#include "attention/operator/on_gpu.h"
#include "measure/gpu_timing.h"

enum { MAX_COPIES = 512 }; /* a host makes a bind group for each pass of each */

void pt_gpu_operator_lay_out(pt_gpu_plan *plan, const pt_bench_case *bench) {
    pt_operator op = pt_bench_operator(bench);
    int buffers[PT_BUFFERS];
    for (pt_operator_buffer i = 0; i < PT_BUFFERS; i++) {
        pt_gpu_random random = pt_operator_random(&op, i);
        buffers[i] = PT_GPU_NO_BUFFER;
        if (!random.seed) continue;
        buffers[i] =
            pt_gpu_add_random(plan, pt_operator_buffer_names[i], random, pt_operator_random_values(&op, i));
        plan->buffers[buffers[i]].rotated = pt_operator_is_cold(i);
    }
    plan->copies =
        (int)fmin(ceil(pt_gpu_cold_bytes(&plan->adapter) / pt_operator_block_bytes(&op)), MAX_COPIES);
    pt_gpu_add_operator(plan, &op, &(pt_operator_memory){0}, bench->kernel, buffers);
    for (int i = 0; i < PT_OPERATOR_CHECKED_ROWS; i++)
        pt_gpu_add_read(plan, (pt_gpu_range){buffers[PT_BUFFER_OUTPUT], pt_operator_checked_row(&op, i),
                                             op.shape.v_dim * sizeof(float)});
}
