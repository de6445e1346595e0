/* The WebGPU kernels and their benchmarks, on this machine's first adapter. */
#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "attention/webgpu/attention.h"
#include "attention/webgpu/native.h"
#include "measure/gpu_bench.h"
#include "measure/gpu_timing.h"
#include "webgpu_attend.h"
#include "webgpu_cases.h"

#define assert_ok(call)                                                                                      \
    do {                                                                                                     \
        if (!(call)) fail_msg("%s", error.text);                                                             \
    } while (0)

#define assert_refused(call, part)                                                                           \
    do {                                                                                                     \
        assert_false(call);                                                                                  \
        if (!strstr(error.text, part)) fail_msg("\"%s\" lacks \"%s\"", error.text, part);                    \
    } while (0)

static pt_error error;
static pt_gpu_host *native;

/* The native host, posing as another adapter or meddling with its plans. */
static struct {
    pt_gpu_host host;
    void (*meddle)(pt_gpu_plan *plan);
    int passes, folds;
    int plans;
    double (*made_up_seconds)(const pt_gpu_plan *plan); /* or NULL */
} proxy;

static bool run_by_proxy(pt_gpu_host *host, const pt_gpu_plan *plan, pt_gpu_outcome *outcome,
                         pt_error *failure) {
    proxy.passes = plan->pass_count - plan->setup_passes;
    for (int i = 0; i < plan->pass_count; i++) {
        const pt_gpu_pass *pass = &plan->passes[i];
        assert_true(pt_max(pass->groups[0], pass->groups[1]) <= host->adapter.max_groups);
        for (int j = 0; j < pass->binding_count; j++)
            assert_true(pass->bindings[j].bytes <= host->adapter.max_binding_bytes);
        proxy.folds = pt_max(proxy.folds, pass->groups[1]);
    }
    if (proxy.meddle) proxy.meddle((pt_gpu_plan *)plan);
    bool ran = native->run(native, plan, outcome, failure);
    for (int i = 0; proxy.made_up_seconds && i < outcome->sample_count; i++)
        outcome->sample_seconds[i] = proxy.made_up_seconds(plan);
    proxy.plans++;
    return ran;
}

static int open_adapter(void **state) {
    (void)state;
    native = pt_gpu_native_open(0, &error);
    if (!native) print_error("%s\n", error.text);
    memset(&proxy, 0, sizeof proxy);
    if (native) proxy.host = (pt_gpu_host){native->adapter, run_by_proxy};
    return !native;
}

static int close_adapter(void **state) {
    (void)state;
    pt_gpu_native_close(native);
    return 0;
}

TEST(every_shader_matches_the_reference) {
    assert_ok(check_webgpu_cases(&proxy.host, WEBGPU_TILES, &error));
    proxy.host.adapter.software = !native->adapter.software; /* which divides the work in another way */
    assert_ok(check_webgpu_cases(&proxy.host, 1, &error));
}

TEST(keeps_within_the_limits_of_a_small_adapter) {
    proxy.host.adapter.max_binding_bytes = 70000;
    proxy.host.adapter.max_groups = 19;
    proxy.host.adapter.max_invocations = 128;
    proxy.host.adapter.max_workgroup_bytes = 16384;
    static const webgpu_case cases[] = {
        {"decode", {2, 24, 2, 1, 1100, 32, 32, PT_STORAGE_F16, true, 0}, MASKED},
        {"prefill", {2, 4, 2, 70, 90, 128, 128, PT_STORAGE_F32, true, 0}, PLAIN},
    };
    for (size_t i = 0; i < PT_COUNT(cases); i++)
        for (int kernel = 0; pt_kernel_names[kernel]; kernel++) {
            assert_ok(check_webgpu_case(&proxy.host, &cases[i], kernel, 0, &error));
            assert_true(proxy.passes > 4);
        }
    assert_true(proxy.folds > 1);
}

TEST(fits_the_widest_rows_in_the_least_workgroup_memory) {
    proxy.host.adapter.max_workgroup_bytes = 16384;
    proxy.host.adapter.decode_threads = PT_GPU_MOST_TILE_THREADS;
    const webgpu_case widest = {"widest", {1, 5, 1, 1, 90, 576, 576, PT_STORAGE_F16, true, 0}, PLAIN};
    assert_int_equal(pt_gpu_attention_tile(&proxy.host.adapter, &widest.shape, PT_KERNEL_FLASH).threads, 64);
    assert_ok(check_webgpu_case(&proxy.host, &widest, PT_KERNEL_FLASH, 0, &error));
}

TEST(is_right_when_cut_into_short_passes) {
    static const webgpu_case cases[] = {
        {"decode", {2, 24, 2, 1, 1100, 32, 32, PT_STORAGE_F16, true, 0}, MASKED},
        {"prefill", {2, 4, 2, 70, 90, 128, 128, PT_STORAGE_F32, true, 0}, PLAIN},
    };
    proxy.host.adapter.bytes_per_s = proxy.host.adapter.flops_per_s = 5e7;
    for (size_t i = 0; i < PT_COUNT(cases); i++)
        for (int kernel = 0; pt_kernel_names[kernel]; kernel++) {
            assert_ok(check_webgpu_case(&proxy.host, &cases[i], kernel, 0, &error));
            assert_true(proxy.passes > 4);
        }
}

/* With one key, the output is the new V as it was quantised, so one step more or less would be seen. */
TEST(appends_to_a_q8_0_cache_the_bytes_that_the_cpu_does) {
    for (int keys = 1; keys <= 4; keys += 3) {
        const pt_bench_case bench = {
            .shape = {5, 3, 3, pt_min(keys, 2), keys, 96, 544, PT_STORAGE_Q8_0, true, 0}, .hidden = 40};
        pt_bench_result result;
        assert_ok(pt_gpu_bench_run(native, &bench, &result, &error));
        assert_true(result.max_abs_error < 1e-5);
    }
}

TEST(cuts_the_whole_operator_to_fit_a_small_adapter) {
    proxy.host.adapter.max_binding_bytes = 70000;
    proxy.host.adapter.max_groups = 30;
    const pt_bench_case bench = {.shape = {2, 2, 1, 70, 400, 32, 32, PT_STORAGE_F16, true, 0}, .hidden = 200};
    assert_ok(pt_gpu_bench_run(&proxy.host, &bench, &(pt_bench_result){0}, &error));
    assert_true(proxy.passes > 8 && proxy.folds > 1);
}

/* So many sequences that none is split to fill the GPU, and only the cap on loops divides the long one. */
TEST(keeps_under_the_loop_cap_of_lavapipe) {
    enum { BATCH = 4096, KEYS = 300000 };
    static int32_t lengths[BATCH] = {KEYS};
    static float q[17], out[BATCH][17], k[KEYS], v[KEYS];
    for (int key = 0; key < KEYS; key++) v[key] = (float)key / KEYS;
    for (int queries = 1; queries <= 17; queries += 16) {
        pt_attention problem = {.shape = {BATCH, 1, 1, queries, KEYS, 1, 1, PT_STORAGE_F32, false, 0},
                                .q = {q, 0, 0, 4},
                                .k = {k, 0, 0, 4},
                                .v = {v, 0, 0, 4},
                                .out = {out, sizeof *out, 0, 4},
                                .kv_lens = lengths};
        assert_ok(webgpu_attend(native, &problem, PT_KERNEL_FLASH, 0, &error));
        assert_true(fabs(out[0][queries - 1] - 0.5) < 1e-4);
    }
}

static const pt_bench_case small_case = {.shape = {2, 8, 2, 1, 300, 64, 32, PT_STORAGE_F16, true, 0}};

TEST(times_a_verified_case_in_each_storage) {
    for (pt_storage storage = PT_STORAGE_F32; storage <= PT_STORAGE_Q8_0; storage++) {
        pt_bench_case bench = small_case;
        bench.shape.storage = storage;
        bench.shape.window = storage == PT_STORAGE_BF16 ? 100 : 0;
        bench.shape.q_len = storage == PT_STORAGE_F16 || storage == PT_STORAGE_BF16 ? 20 : 1;
        bench.kernel = storage == PT_STORAGE_BF16 ? PT_KERNEL_UNFUSED : PT_KERNEL_FLASH;
        pt_bench_result result;
        assert_ok(pt_gpu_bench_run(native, &bench, &result, &error));
        assert_true(result.sample_count >= 3 && 0 < result.min_seconds &&
                    result.min_seconds <= result.median_seconds);
        assert_true(result.max_abs_error > 0 &&
                    result.max_abs_error < (strstr(result.method, "f16") ? 1e-2 : 1e-5));
        assert_non_null(strstr(result.method, (const char *[]){"split decode", "tiled prefill", "unfused",
                                                               "split decode"}[storage]));
    }
}

TEST(reads_a_cache_above_the_default_binding_limit) {
    /* K is 136 MiB. The window keeps the work small, at the two ends of the buffer. */
    const webgpu_case large = {"large", {2, 17, 17, 1, 8192, 128, 4, PT_STORAGE_F32, true, 64}, RAGGED};
    proxy.host.adapter.max_binding_bytes = 128 << 20;
    assert_ok(check_webgpu_case(&proxy.host, &large, PT_KERNEL_FLASH, 0, &error));
    assert_true(proxy.passes > 1);
}

static void drop_one_key(pt_gpu_plan *plan) {
    for (int i = 0; i < plan->buffer_count; i++)
        if (plan->buffers[i].data) ((pt_key_range *)plan->buffers[i].data)->end--;
}

static void drop_one_turn(pt_gpu_plan *plan) {
    if (plan->setup_passes == 0) plan->passes[0].uniforms[8]--;
}

TEST(reports_no_time_for_a_wrong_output) {
    proxy.meddle = drop_one_key;
    assert_refused(pt_gpu_bench_run(&proxy.host, &small_case, &(pt_bench_result){0}, &error), "attention");
    assert_non_null(strstr(error.text, "is wrong by"));
    proxy.meddle = drop_one_turn;
    assert_refused(pt_gpu_probe(&proxy.host, &(pt_device_limits){0}, &error), "FLOP/s probe");
}

static void break_a_shader(pt_gpu_plan *plan) {
    plan->shaders[0][0] = '?';
}

static void dispatch_too_much(pt_gpu_plan *plan) {
    plan->passes[0].groups[1] = UINT32_MAX;
}

TEST(survives_a_shader_that_does_not_compile) {
    proxy.meddle = break_a_shader;
    assert_refused(pt_gpu_bench_run(&proxy.host, &small_case, &(pt_bench_result){0}, &error), "WebGPU error");
}

TEST(survives_a_dispatch_that_the_device_refuses) {
    proxy.meddle = dispatch_too_much;
    assert_refused(pt_gpu_bench_run(&proxy.host, &small_case, &(pt_bench_result){0}, &error), "WebGPU error");
}

static void run_once(pt_gpu_plan *plan) {
    plan->copies = plan->timing.min_samples = plan->timing.max_samples = plan->timing.max_calls = 1;
}

static void spoil_features(pt_gpu_plan *plan) {
    run_once(plan);
    if (plan->features & PT_GPU_SUBGROUPS) break_a_shader(plan);
    if (plan->features & PT_GPU_F16) drop_one_key(plan);
}

static double faster_with_features(const pt_gpu_plan *plan) {
    return pow(2, -__builtin_popcount(plan->features));
}

static double slower_with_features(const pt_gpu_plan *plan) {
    return 1 / faster_with_features(plan);
}

TEST(keeps_a_feature_only_if_it_is_right_and_faster) {
    if (native->adapter.features != (PT_GPU_SUBGROUPS | PT_GPU_F16)) skip();
    const pt_bench_case bench = {.shape = {1, 8, 2, 40, 40, 64, 64, PT_STORAGE_F16, true, 0}};
    static const struct {
        void (*meddle)(pt_gpu_plan *plan);
        double (*made_up_seconds)(const pt_gpu_plan *plan);
        double seconds;
        const char *method;
    } trials[] = {
        {spoil_features, faster_with_features, 1, "tiled prefill 32x64/128, fallback, "},
        {run_once, faster_with_features, 0.25, "tiled prefill 32x64/128, subgroups, f16, "},
        {run_once, slower_with_features, 1, "tiled prefill 32x64/128, "},
    };
    proxy.host.adapter.software = false;
    proxy.host.adapter.prefill_threads = 128;
    for (size_t i = 0; i < PT_COUNT(trials); i++) {
        proxy.meddle = trials[i].meddle;
        proxy.made_up_seconds = trials[i].made_up_seconds;
        pt_bench_result result;
        assert_ok(pt_gpu_bench_run(&proxy.host, &bench, &result, &error));
        assert_memory_equal(result.method, trials[i].method, strlen(trials[i].method));
        assert_true(result.median_seconds == trials[i].seconds);
        assert_true((result.max_abs_error > 1e-5) == (trials[i].seconds < 1));
    }
}

static double faster_with_threads(const pt_gpu_plan *plan) {
    return 1.0 / (plan->adapter.decode_threads + plan->adapter.prefill_threads);
}

static void spoil_largest_prefill(pt_gpu_plan *plan) {
    run_once(plan);
    if (plan->adapter.prefill_threads == PT_GPU_MOST_TILE_THREADS) drop_one_key(plan);
}

TEST(keeps_the_fastest_tile_that_is_right) {
    pt_gpu_adapter *adapter = &proxy.host.adapter;
    adapter->software = false;
    adapter->features = 0;
    adapter->bytes_per_s = adapter->flops_per_s = 5e8; /* for short trials */
    proxy.meddle = spoil_largest_prefill;
    proxy.made_up_seconds = faster_with_threads;
    pt_bench_case bench = small_case;
    for (int round = 0; round < 2; round++)
        for (bench.shape.q_len = 1; bench.shape.q_len <= 20; bench.shape.q_len += 19) {
            pt_bench_result result;
            proxy.plans = 0;
            assert_ok(pt_gpu_bench_run(&proxy.host, &bench, &result, &error));
            assert_int_equal(proxy.plans, round == 0 ? WEBGPU_TILES + 1 : 1);
            assert_non_null(strstr(result.method, bench.shape.q_len == 1 ? "split decode 4x128/256, "
                                                                         : "tiled prefill 32x64/128, "));
        }
}

TEST(probes_the_roofline) {
    pt_device_limits limits;
    assert_ok(pt_gpu_probe(native, &limits, &error));
    assert_string_equal(limits.name, native->adapter.name);
    assert_true(limits.bytes_per_s > 0 && limits.flops_per_s > 0 && limits.call_seconds > 0);
    assert_true(native->adapter.bytes_per_s == limits.bytes_per_s &&
                native->adapter.flops_per_s == limits.flops_per_s);
    assert_true(isfinite(limits.bytes_per_s + limits.flops_per_s));
}

static double a_microsecond_a_pass(const pt_gpu_plan *plan) {
    return 1e-6 * (plan->pass_count - plan->setup_passes);
}

TEST(a_first_probe_is_not_slowed_by_its_caution) {
    pt_gpu_adapter *adapter = &proxy.host.adapter;
    adapter->software = true;                          /* for little work */
    adapter->bytes_per_s = adapter->flops_per_s = 1e8; /* which cuts even that into many passes */
    proxy.meddle = run_once;
    proxy.made_up_seconds = a_microsecond_a_pass;
    pt_device_limits first, second;
    assert_ok(pt_gpu_probe(&proxy.host, &first, &error));
    assert_ok(pt_gpu_probe(&proxy.host, &second, &error));
    assert_true(first.bytes_per_s == second.bytes_per_s && first.flops_per_s == second.flops_per_s);
    assert_true(first.bytes_per_s >= pt_gpu_cold_bytes(adapter) / 1e-6); /* all in one pass */
}

TEST(refuses_what_cannot_run) {
    pt_bench_case bench = {.shape = {64, 64, 64, 1, 65536, 128, 128, PT_STORAGE_F16, true, 0}};
    assert_refused(pt_gpu_bench_admit(&bench, &error), "at most 4.00 GiB");
    bench =
        (pt_bench_case){{1, 32, 8, 8192, 8192, 64, 64, PT_STORAGE_F16, true, 0}, .kernel = PT_KERNEL_UNFUSED};
    assert_refused(pt_gpu_bench_admit(&bench, &error), "scores would take 8.00 GiB");
    assert_refused(pt_gpu_bench_in_time(&small_case,
                                        &(pt_device_limits){.bytes_per_s = 1e3, .flops_per_s = 1e9}, &error),
                   "the limit is 2 s");
    assert_refused(pt_gpu_native_open(PT_GPU_MAX_ADAPTERS, &error), "`adapter` is 16");
}

#define ON_ADAPTER(test) cmocka_unit_test_setup_teardown(test, open_adapter, close_adapter)

/* An argument is a pattern of the tests to run. */
int main(int count, char **arguments) {
    if (count > 1) cmocka_set_test_filter(arguments[1]);
    const struct CMUnitTest tests[] = {
        ON_ADAPTER(every_shader_matches_the_reference),
        ON_ADAPTER(keeps_under_the_loop_cap_of_lavapipe),
        ON_ADAPTER(keeps_the_fastest_tile_that_is_right),
        ON_ADAPTER(fits_the_widest_rows_in_the_least_workgroup_memory),
        ON_ADAPTER(is_right_when_cut_into_short_passes),
        ON_ADAPTER(appends_to_a_q8_0_cache_the_bytes_that_the_cpu_does),
        ON_ADAPTER(keeps_a_feature_only_if_it_is_right_and_faster),
        ON_ADAPTER(keeps_within_the_limits_of_a_small_adapter),
        ON_ADAPTER(cuts_the_whole_operator_to_fit_a_small_adapter),
        ON_ADAPTER(times_a_verified_case_in_each_storage),
        ON_ADAPTER(reads_a_cache_above_the_default_binding_limit),
        ON_ADAPTER(reports_no_time_for_a_wrong_output),
        ON_ADAPTER(survives_a_shader_that_does_not_compile),
        ON_ADAPTER(survives_a_dispatch_that_the_device_refuses),
        ON_ADAPTER(probes_the_roofline),
        ON_ADAPTER(a_first_probe_is_not_slowed_by_its_caution),
        cmocka_unit_test(refuses_what_cannot_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
