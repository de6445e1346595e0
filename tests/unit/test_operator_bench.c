/* The check of a timed operator passes a right output, and notices each step going wrong. */
#include "unit.h"

#include <string.h>

#include "measure/operator_cpu.h"

static const pt_bench_case bench = {
    .shape = {2, 6, 3, 5, 40, 32, 64, PT_STORAGE_F16, true, 0}, .hidden = 70, .weights = PT_STORAGE_BF16};

/* Runs one call of what `spoil` leaves, and judges it as the unspoilt operator. */
static double error_after(void (*spoil)(pt_cpu_operator *workload)) {
    pt_error error;
    pt_cpu_options options = {.threads = 1};
    pt_cpu_operator workload;
    assert_true(pt_cpu_options_resolve(&options, &error));
    assert_true(pt_cpu_operator_create(&bench, &workload, &error));
    pt_cpu_plan *plan = pt_cpu_plan_create(&bench.shape, bench.kernel, options, &error);
    assert_non_null(plan);
    workload.block = workload.block_count - 1; /* so that the call takes the first copy */
    if (spoil) spoil(&workload);
    pt_cpu_operator_call(&workload, plan, options);
    workload.op = pt_bench_operator(&bench);
    double largest = NAN;
    assert_true(pt_cpu_operator_error(&workload, &largest, &error));
    pt_cpu_plan_free(plan);
    pt_cpu_operator_free(&workload);
    return largest;
}

static void drop_a_weight(pt_cpu_operator *workload) {
    uint16_t *weights = workload->memory.at[PT_BUFFER_WEIGHTS];
    weights[pt_operator_weight_at(&workload->op, 69, pt_operator_columns(&workload->op) / 2)] = 0;
}

static void drop_the_bias(pt_cpu_operator *workload) {
    workload->memory.at[PT_BUFFER_BIAS] = NULL;
}

static void drop_an_append(pt_cpu_operator *workload) {
    workload->op.new_keys--;
}

static void drop_a_past_key(pt_cpu_operator *workload) {
    memset(workload->memory.at[PT_BUFFER_KEY_CACHE], 0, bench.shape.head_dim * sizeof(uint16_t));
}

TEST(a_right_output_passes) {
    assert_true(error_after(NULL) < pt_bench_tolerance(PT_STORAGE_F16));
}

TEST(a_wrong_step_shows) {
    void (*const spoils[])(pt_cpu_operator *) = {drop_a_weight, drop_the_bias, drop_an_append,
                                                 drop_a_past_key};
    for (size_t i = 0; i < PT_COUNT(spoils); i++)
        assert_true(error_after(spoils[i]) > 10 * pt_bench_tolerance(PT_STORAGE_F16));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_right_output_passes),
                                       cmocka_unit_test(a_wrong_step_shows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
