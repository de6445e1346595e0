#include "unit.h"

#include <ftw.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attention/cpu/isa.h"
#include "attention/cpu/machine.h"
#include "base/marks.h"
#include "measure/contention.h"
#include "measure/cpu_bench.h"
#include "measure/cpu_workload.h"
#include "measure/limits.h"

static const pt_cpu_options DEFAULTS = {0};

static pt_bench_case case_of(int q_len, int kv_len) {
    return (pt_bench_case){.shape = {1, 8, 2, q_len, kv_len, 64, 32, PT_STORAGE_F16, true, 0}};
}

TEST(flops_count_only_the_pairs_that_are_seen) {
    for (int q_len = 1; q_len < 9; q_len++)
        for (int window = 0; window < 9; window++)
            for (int causal = 0; causal < 2; causal++) {
                pt_bench_case bench = case_of(q_len, 6);
                bench.shape.window = window;
                bench.shape.causal = causal;
                int pairs = 0;
                for (int query = 0; query < q_len; query++) {
                    pt_key_range keys = pt_visible_keys(&(pt_attention){.shape = bench.shape}, 0, query);
                    pairs += keys.end - keys.first;
                }
                assert_near(pt_bench_flops(&bench), 2.0 * 8 * pairs * (64 + 32), 0);
            }
}

TEST(bytes_move_each_tensor_once_and_unfused_scores_four_times) {
    pt_bench_case bench = case_of(1, 1000);
    assert_near(pt_bench_bytes(&bench), 2 * 1000 * 96 * 2 + 8 * 96 * 4, 0);
    bench.shape.window = 100;
    bench.kernel = PT_KERNEL_UNFUSED;
    assert_near(pt_bench_bytes(&bench), 2 * 100 * 96 * 2 + 8 * 96 * 4 + 4 * 8 * 100 * 4, 0);
}

TEST(a_summary_shrugs_off_an_outlier) {
    pt_bench_result result = {.sample_count = 5, .sample_seconds = {4, 100, 2, 5, 3}};
    pt_bench_summarise(&result);
    assert_true(result.median_seconds == 4 && result.min_seconds == 2 && result.spread == 0.5);
    assert_true(result.sample_seconds[1] == 100);
}

static void assert_refused(pt_bench_case bench, pt_cpu_options options, const char *words) {
    pt_error error;
    pt_bench_result result;
    assert_false(pt_cpu_bench_admit(&bench, options, &error));
    assert_false(pt_cpu_bench_run(&bench, options, &result, &error));
    pt_unmark(error.text);
    if (!strstr(error.text, words)) fail_msg("\"%s\" lacks \"%s\"", error.text, words);
}

TEST(what_cannot_run_is_refused_with_its_cause) {
    assert_refused(case_of(1, 64), (pt_cpu_options){.isa = "mmx"}, "portable");
    assert_refused(case_of(1, 64), (pt_cpu_options){.threads = -1}, "threads is -1");
    assert_refused(case_of(65, 64), DEFAULTS, "more than kv_len");
    assert_refused(case_of(1 << 17, 1 << 17), (pt_cpu_options){.threads = 1, .isa = "portable"},
                   "the cap is");

    pt_bench_case bench = case_of(1 << 20, 1 << 20);
    bench.kernel = PT_KERNEL_UNFUSED;
    assert_refused(bench, DEFAULTS, "use the flash kernel");
    bench.shape =
        (pt_attention_shape){PT_MAX_BATCH,    PT_MAX_HEADS,    PT_MAX_HEADS,   PT_MAX_TOKENS, PT_MAX_TOKENS,
                             PT_MAX_HEAD_DIM, PT_MAX_HEAD_DIM, PT_STORAGE_F32, false,         0};
    assert_refused(bench, DEFAULTS, "GiB of memory");
}

TEST(a_run_is_verified_and_names_its_instruction_set) {
    pt_bench_case bench = case_of(40, 40);
    pt_bench_result result;
    pt_error error;
    assert_true(pt_cpu_bench_run(&bench, (pt_cpu_options){.isa = "portable"}, &result, &error));
    assert_string_equal(result.method, "portable");
    assert_in_range(result.sample_count, 3, PT_MAX_SAMPLES);
    assert_true(result.min_seconds > 0 && result.min_seconds <= result.median_seconds);
    assert_true(result.max_abs_error > 0 && result.max_abs_error <= 1e-5);
}

static void attend_in_f32(const pt_task *task) {
    pt_isa_portable.attend(task, PT_PASS_ALL);
}

static void attend_slowly(const pt_task *task) {
    usleep(100000);
    attend_in_f32(task);
}

/* Each of these does a fraction of the work. With a single key in the cache, one row's answer is every row's.
 */
static void attend_quickly(const pt_task *task) {
    pt_task first = *task;
    first.rows = 1;
    attend_in_f32(&first);
    size_t columns = pt_padded(task->problem->shape.v_dim);
    for (int row = 1; row < task->rows; row++) {
        task->partial.totals[row] = task->partial.totals[0];
        memcpy(task->partial.sums + row * columns, task->partial.sums, columns * sizeof(float));
    }
}

static void attend_wrongly(const pt_task *task) {
    attend_quickly(task);
    task->partial.sums[0] += 0.01f;
}

static void assert_method(int q_len, pt_bf16_units units, const char *method) {
    pt_bench_case bench = {.shape = {1, 16, 1, q_len, 1, 576, 16, PT_STORAGE_BF16, false, 0}};
    pt_bench_result result;
    pt_error error;
    assert_true(pt_cpu_bench_run_among(&bench, (pt_cpu_options){1, "portable"}, units, &result, &error));
    assert_string_equal(result.method, method);
    assert_int_equal(result.bf16_products, strchr(method, '+') != NULL);
    assert_true(result.max_abs_error <= 1e-5);
}

TEST(a_bf16_unit_is_used_only_in_prefill_and_where_it_is_right_and_faster) {
    const pt_bf16_unit slow = {"slow", attend_slowly}, quick = {"quick", attend_quickly},
                       wrong = {"wrong", attend_wrongly};
    assert_method(17, (pt_bf16_units){2, {&slow, &wrong}}, "portable");
    assert_method(17, (pt_bf16_units){2, {&quick, &slow}}, "portable+quick");
    assert_method(16, (pt_bf16_units){1, {&quick}}, "portable");
}

TEST(the_environment_can_choose_the_instruction_set) {
    pt_cpu_options options = DEFAULTS;
    pt_error error;
    setenv("PERTOKEN_ISA", "portable", 1);
    assert_true(pt_cpu_options_resolve(&options, &error));
    assert_string_equal(options.isa, "portable");
    unsetenv("PERTOKEN_ISA");
}

/* Computes the workload's output, and returns its error. */
static double attend(const pt_attention_shape *planned, pt_cpu_workload *workload) {
    pt_error error;
    pt_cpu_plan *plan = pt_cpu_plan_create(planned, PT_KERNEL_FLASH, DEFAULTS, &error);
    assert_non_null(plan);
    pt_cpu_attend(plan, &workload->problem);
    pt_cpu_plan_free(plan);
    return pt_cpu_workload_error(workload);
}

TEST(verification_sees_a_wrong_or_missing_output) {
    pt_attention_shape shape = case_of(20, 20).shape, roomier = case_of(20, 5000).shape;
    pt_cpu_workload workload;
    pt_error error;
    assert_true(pt_cpu_workload_create(&shape, &workload, &error));
    assert_true(isinf(pt_cpu_workload_error(&workload)));
    assert_true(attend(&roomier, &workload) <= 1e-5);
    ((float *)pt_row(&workload.problem.out, 0, 5, 7))[31] += 0.01f;
    assert_near(pt_cpu_workload_error(&workload), 0.01, 1e-3);
    pt_cpu_workload_free(&workload);
}

TEST(long_decode_is_right_on_the_copy_that_it_read) {
    int keys = (int)(PT_COLD_BYTES / 4096); /* so that there are several copies */
    pt_attention_shape shape = case_of(1, keys).shape;
    pt_cpu_workload workload;
    pt_error error;
    assert_true(pt_cpu_workload_create(&shape, &workload, &error));
    assert_true((double)(workload.copy_count * workload.copy_bytes) >= PT_COLD_BYTES);
    assert_true(attend(&shape, &workload) <= 1e-5);
    pt_cpu_workload_rotate(&workload);
    assert_true(pt_cpu_workload_error(&workload) > 1e-3);
    pt_cpu_workload_free(&workload);
}

TEST(flash_scratch_stays_within_a_few_mib_a_thread) {
    pt_error error;
    for (int threads = 1; threads <= 64; threads *= 4)
        for (int q_len = 1; q_len <= 131072; q_len *= 2) {
            pt_cpu_options options = {.threads = threads};
            assert_true(pt_cpu_options_resolve(&options, &error));
            pt_attention_shape shape = {1, 32, 8, q_len, 131072, 128, 128, PT_STORAGE_F16, true, 0};
            assert_true(pt_cpu_plan_bytes(&shape, PT_KERNEL_FLASH, options) < threads * 3.0 * (1 << 20));
            assert_true(pt_cpu_plan_bytes(&shape, PT_KERNEL_UNFUSED, options) > 4.0 * 32 * q_len * 131072);
        }
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position) {
    (void)status, (void)kind, (void)position;
    return remove(path);
}

/* Reads a made-up system, given as paths and their contents. */
static pt_machine machine_of(const char *const *files) {
    char root[] = "machine-XXXXXX", path[256];
    assert_non_null(mkdtemp(root));
    for (; *files; files += 2) {
        snprintf(path, sizeof path, "%s/%s", root, files[0]);
        for (char *slash = strchr(path, '/'); slash; *slash = '/', slash = strchr(slash + 1, '/')) {
            *slash = '\0';
            mkdir(path, 0700);
        }
        FILE *file = fopen(path, "w");
        assert_true(file && fputs(files[1], file) >= 0 && fclose(file) == 0);
    }
    pt_machine machine = pt_machine_read(root);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return machine;
}

TEST(a_container_limits_memory_and_cores) {
    // clang-format off
    pt_machine second = machine_of((const char *[]){
        "proc/meminfo", "MemTotal: 99999 kB\nMemAvailable: 9000 kB\n",
        "proc/self/cgroup", "0::/pod/box\n",
        "sys/fs/cgroup/pod/box/memory.max", "max\n",
        "sys/fs/cgroup/pod/box/cpu.max", "max 100000\n",
        "sys/fs/cgroup/pod/memory.max", "5000000\n",
        "sys/fs/cgroup/pod/memory.stat", "anon_thp 7\nanon 1000000\nfile 3000000\n",
        "sys/fs/cgroup/cpu.max", "150000 100000\n", NULL});
    pt_machine first = machine_of((const char *[]){
        "proc/meminfo", "MemAvailable: 9000 kB\n",
        "proc/self/cgroup", "4:memory:/docker/a1\n2:cpu,cpuacct:/docker/a1\n",
        "sys/fs/cgroup/memory/memory.limit_in_bytes", "3000000\n",
        "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "200000\n",
        "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n", NULL});
    // clang-format on
    pt_machine bare = machine_of((const char *[]){"proc/meminfo", "MemAvailable: 9000 kB\n", NULL});
    assert_true(second.memory_bytes == 5e6 && second.available_bytes == 4e6 && second.quota_cores == 1.5);
    assert_true(first.available_bytes == 3e6 && first.quota_cores == 2);
    assert_true(bare.available_bytes == 9000 * 1024 && isinf(bare.quota_cores));
}

TEST(limits_rise_to_what_a_case_reached_from_main_memory) {
    pt_bench_case decode = case_of(1, 32768), small = case_of(1, 64);
    double seconds = pt_bench_cache_bytes(&decode) / 17.8e9;
    pt_device_limits limits = {.bytes_per_s = 6.7e9, .flops_per_s = 1e12, .call_seconds = 1e-9};
    assert_false(pt_limits_are_passed(&limits, &small, pt_bench_cache_bytes(&small) / 17.8e9));
    assert_true(pt_limits_are_passed(&limits, &decode, seconds));
    pt_limits_allow_case(&limits, &decode, seconds);
    assert_float_equal(limits.bytes_per_s / 1e9, 17.8, 1e-4);
    assert_true(limits.flops_per_s == 1e12);
    assert_false(pt_limits_are_passed(&limits, &decode, 0.95 * seconds));

    limits.call_seconds = 10e-3;
    assert_true(pt_limits_are_passed(&limits, &small, 214e-6));
    pt_limits_allow_case(&limits, &small, 214e-6);
    assert_true(limits.call_seconds == 214e-6);
}

static void *spin_until(void *stop) {
    while (!atomic_load((atomic_bool *)stop)) continue;
    return NULL;
}

TEST(rivals_for_the_cores_are_seen) {
    enum { RIVALS_A_CORE = 3, CHECKS = 10 };
    int cores = pt_cpu_default_threads(), count = RIVALS_A_CORE * (int)sysconf(_SC_NPROCESSORS_ONLN);
    pthread_t *rivals = calloc(count, sizeof *rivals);
    atomic_bool stop = false;
    for (int i = 0; i < count; i++) assert_int_equal(pthread_create(&rivals[i], NULL, spin_until, &stop), 0);
    double contention = 0, oversubscribed = pt_cpu_contention(cores + 1);
    for (int i = 0; i < CHECKS; i++) contention += pt_cpu_contention(cores) / CHECKS;
    atomic_store(&stop, true);
    for (int i = 0; i < count; i++) pthread_join(rivals[i], NULL);
    free(rivals);
    assert_true(contention > 0.25 && oversubscribed == 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flops_count_only_the_pairs_that_are_seen),
        cmocka_unit_test(bytes_move_each_tensor_once_and_unfused_scores_four_times),
        cmocka_unit_test(a_summary_shrugs_off_an_outlier),
        cmocka_unit_test(what_cannot_run_is_refused_with_its_cause),
        cmocka_unit_test(a_run_is_verified_and_names_its_instruction_set),
        cmocka_unit_test(a_bf16_unit_is_used_only_in_prefill_and_where_it_is_right_and_faster),
        cmocka_unit_test(the_environment_can_choose_the_instruction_set),
        cmocka_unit_test(verification_sees_a_wrong_or_missing_output),
        cmocka_unit_test(long_decode_is_right_on_the_copy_that_it_read),
        cmocka_unit_test(flash_scratch_stays_within_a_few_mib_a_thread),
        cmocka_unit_test(a_container_limits_memory_and_cores),
        cmocka_unit_test(limits_rise_to_what_a_case_reached_from_main_memory),
        cmocka_unit_test(rivals_for_the_cores_are_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
