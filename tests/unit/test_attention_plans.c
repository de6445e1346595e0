/* What can be read from the plans of WebGPU attention, with no adapter to run them. */
#include "unit.h"

#include "attention/operator/operator.h"
#include "attention/webgpu/attention.h"
#include "measure/bench.h"

static const pt_gpu_adapter gpu = {.name = "a GPU",
                                   .max_buffer_bytes = 1ULL << 32,
                                   .max_binding_bytes = INT32_MAX,
                                   .max_workgroup_bytes = 32768,
                                   .max_invocations = 256,
                                   .max_groups = 65535,
                                   .bytes_per_s = 500e9,
                                   .flops_per_s = 20e12};

enum { INPUTS, OUTPUT, CALLERS_BUFFERS };

static pt_gpu_plan *new_plan(const pt_gpu_adapter *adapter) {
    pt_gpu_plan *plan = pt_gpu_plan_new(adapter);
    pt_gpu_add_buffer(plan, "the inputs", adapter->max_buffer_bytes, NULL);
    pt_gpu_add_buffer(plan, "the output", adapter->max_buffer_bytes, NULL);
    return plan;
}

static pt_rows rows_of(int heads, int tokens, pt_storage storage, int width) {
    return pt_layout_rows(NULL, pt_head_major(heads, tokens, pt_storage_bytes(storage, width)));
}

static void add_call(pt_gpu_plan *plan, pt_attention_shape shape, pt_kernel kernel) {
    pt_attention problem = {.shape = shape,
                            .q = rows_of(shape.q_heads, shape.q_len, PT_STORAGE_F32, shape.head_dim),
                            .k = rows_of(shape.kv_heads, shape.kv_len, shape.storage, shape.head_dim),
                            .v = rows_of(shape.kv_heads, shape.kv_len, shape.storage, shape.v_dim),
                            .out = rows_of(shape.q_heads, shape.q_len, PT_STORAGE_F32, shape.v_dim)};
    pt_gpu_add_attention(plan, &problem, &(pt_gpu_places){.out.buffer = OUTPUT}, kernel);
    if (plan->failure.kind) fail_msg("%s", plan->failure.text);
}

static pt_gpu_plan *plan_of(const pt_gpu_adapter *adapter, pt_attention_shape shape, pt_kernel kernel) {
    pt_gpu_plan *plan = new_plan(adapter);
    add_call(plan, shape, kernel);
    return plan;
}

/* All that the kernel adds to the plan is written once and read once, at most. */
static double merge_share(const pt_gpu_plan *plan, pt_attention_shape shape) {
    double bytes = 0;
    for (int i = CALLERS_BUFFERS; i < plan->buffer_count; i++) bytes += 2 * (double)plan->buffers[i].bytes;
    return bytes / pt_bench_cache_bytes(&(pt_bench_case){.shape = shape});
}

TEST(the_merge_adds_little_traffic_and_the_gpu_stays_busy) {
    static const struct {
        pt_attention_shape shape;
        double most;
    } cases[] = {
        {{1, 32, 32, 1, 8192, 128, 128, PT_STORAGE_F16, true, 0}, 0.04},
        {{1, 32, 8, 1, 2048, 128, 128, PT_STORAGE_F16, true, 0}, 0.04},
        {{1, 32, 8, 1, 8192, 128, 128, PT_STORAGE_F16, true, 0}, 0.04},
        {{1, 32, 8, 1, 8192, 128, 128, PT_STORAGE_Q8_0, true, 0}, 0.04},
        {{1, 32, 8, 4, 8192, 128, 128, PT_STORAGE_F16, true, 0}, 0.04},
        {{1, 28, 4, 1, 8192, 128, 128, PT_STORAGE_F16, true, 0}, 0.04},
        {{1, 64, 8, 1, 8192, 128, 128, PT_STORAGE_F16, true, 0}, 0.04},
        {{1, 64, 8, 1, 8192, 64, 64, PT_STORAGE_F16, true, 0}, 0.04},
        {{1, 64, 4, 1, 8192, 128, 128, PT_STORAGE_F16, true, 0}, 0.04},
        {{16, 32, 8, 1, 8192, 128, 128, PT_STORAGE_F16, true, 0}, 0.04},
        {{1, 32, 8, 1, 131072, 128, 128, PT_STORAGE_F16, true, 0}, 0.01},
    };
    for (size_t i = 0; i < PT_COUNT(cases); i++) {
        pt_gpu_plan *plan = plan_of(&gpu, cases[i].shape, PT_KERNEL_FLASH);
        double share = merge_share(plan, cases[i].shape);
        uint32_t workgroups = plan->passes[0].groups[0] * plan->passes[0].groups[1];
        print_message("case %zu: the merge adds %.1f%%, with %u workgroups\n", i, 100 * share, workgroups);
        assert_true(share <= cases[i].most && workgroups >= 64);
        pt_gpu_plan_free(plan);
    }
}

TEST(one_split_needs_no_merge) {
    pt_gpu_plan *plan = plan_of(
        &gpu, (pt_attention_shape){1, 32, 8, 1, 100, 128, 128, PT_STORAGE_F16, true, 0}, PT_KERNEL_FLASH);
    assert_int_equal(plan->pass_count, 1);
    pt_gpu_plan_free(plan);
}

static void assert_short_passes(const pt_gpu_adapter *adapter, const pt_bench_case *bench,
                                double least_seconds) {
    pt_gpu_plan *plan = plan_of(adapter, bench->shape, bench->kernel);
    double seconds = 0;
    for (int i = 0; i < plan->pass_count; i++) {
        assert_true(0 < plan->passes[i].seconds && plan->passes[i].seconds <= PT_GPU_SUBMISSION_SECONDS);
        seconds += plan->passes[i].seconds;
    }
    assert_in_range(seconds / least_seconds, 1, 20); /* cautious, but not so as to shred the work */
    pt_gpu_plan_free(plan);
}

TEST(no_pass_outlasts_a_submission) {
    static const pt_bench_case cases[] = {
        {.shape = {4, 32, 8, 1, 131072, 128, 128, PT_STORAGE_F16, true, 0}},
        {.shape = {1, 128, 1, 1, 524288, 576, 512, PT_STORAGE_F16, true, 0}},
        {.shape = {1, 32, 8, 4096, 4096, 128, 128, PT_STORAGE_F16, true, 0}},
        {.shape = {1, 32, 8, 20000, 20000, 128, 128, PT_STORAGE_F16, true, 0}},
        {.shape = {1, 32, 8, 16384, 16384, 128, 128, PT_STORAGE_F16, true, 512}},
        {.shape = {1, 32, 8, 4096, 4096, 128, 128, PT_STORAGE_F16, true, 0}, .kernel = PT_KERNEL_UNFUSED},
    };
    pt_gpu_adapter slow = gpu, unprobed = gpu;
    slow.bytes_per_s = 10e9;
    slow.flops_per_s = 100e9;
    unprobed.bytes_per_s = unprobed.flops_per_s = 0;
    for (size_t i = 0; i < PT_COUNT(cases); i++) {
        double bytes = pt_bench_bytes(&cases[i]), flops = pt_bench_flops(&cases[i]);
        assert_short_passes(&gpu, &cases[i], fmax(bytes / gpu.bytes_per_s, flops / gpu.flops_per_s));
        double slow_seconds = fmax(bytes / slow.bytes_per_s, flops / slow.flops_per_s);
        assert_short_passes(&slow, &cases[i], slow_seconds);
        assert_short_passes(&unprobed, &cases[i], slow_seconds);
    }
}

TEST(layers_share_shaders_and_scratch_memory) {
    pt_attention_shape full = {2, 32, 8, 2, 8192, 128, 128, PT_STORAGE_Q8_0, true, 0}, windowed = full;
    windowed.window = 1024;
    pt_gpu_plan *plan = new_plan(&gpu);
    for (int layer = 0; layer < 126; layer++) add_call(plan, layer % 2 ? windowed : full, PT_KERNEL_FLASH);
    assert_int_equal(plan->pass_count, 2 * 126);
    assert_int_equal(plan->shader_count, 2);
    assert_int_equal(plan->buffer_count, CALLERS_BUFFERS + 3); /* the parts, and two tables of ranges */
    pt_gpu_plan_free(plan);
}

static uint32_t hash_of_shaders(pt_attention_shape shape, pt_kernel kernel) {
    pt_gpu_plan *plan = plan_of(&gpu, shape, kernel);
    assert_true(plan->shader_count >= 2);
    uint32_t hash = 0;
    for (int i = 0; i < plan->shader_count; i++)
        for (const char *at = plan->shaders[i]; *at; at++) hash = 31 * hash + *at;
    pt_gpu_plan_free(plan);
    return hash;
}

TEST(a_longer_context_needs_no_other_shader) {
    static const int lengths[][2][2] = {{{1, 1}, {1, 70001}}, {{20, 20}, {333, 9000}}};
    for (size_t i = 0; i < PT_COUNT(lengths); i++)
        for (int kernel = 0; pt_kernel_names[kernel]; kernel++) {
            pt_attention_shape shorter = {
                1, 8, 2, lengths[i][0][0], lengths[i][0][1], 64, 64, PT_STORAGE_F16, true, 0};
            pt_attention_shape longer = shorter;
            longer.q_len = lengths[i][1][0];
            longer.kv_len = lengths[i][1][1];
            assert_int_equal(hash_of_shaders(shorter, kernel), hash_of_shaders(longer, kernel));
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_merge_adds_little_traffic_and_the_gpu_stays_busy),
        cmocka_unit_test(one_split_needs_no_merge),
        cmocka_unit_test(no_pass_outlasts_a_submission),
        cmocka_unit_test(layers_share_shaders_and_scratch_memory),
        cmocka_unit_test(a_longer_context_needs_no_other_shader),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
