/* A whole step against a device's limits. */
#include "unit.h"

#include "measure/limits.h"

static const pt_device_limits probed = {.bytes_per_s = 10e9, .flops_per_s = 100e9, .int8_per_s = 400e9};

TEST(each_op_meets_its_own_roof) {
    pt_token_result step = {
        .op_count = 2,
        .ops = {{.bytes = 10e9, .flops = 1e9}, {.bytes = 1e9, .flops = 900e9, .int8_flops = 800e9}}};
    assert_true(pt_limits_least_step_seconds(&probed, &step) == 1 + (1 + 2));
}

TEST(only_a_cold_step_raises_the_bandwidth) {
    pt_device_limits limits = probed;
    pt_token_result step = {.bytes = 80e9, .timed_bytes = 1e9, .timed_seconds = 0.095};
    assert_false(pt_limits_are_passed_by_step(&limits, &step, 1e9));
    step.timed_seconds = 0.0625;
    assert_false(pt_limits_are_passed_by_step(&limits, &step, 2e9));
    assert_true(pt_limits_are_passed_by_step(&limits, &step, 1e9));
    pt_limits_allow_step(&limits, &step);
    assert_true(limits.bytes_per_s == 16e9 && limits.flops_per_s == probed.flops_per_s);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_op_meets_its_own_roof),
                                       cmocka_unit_test(only_a_cold_step_raises_the_bandwidth)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
