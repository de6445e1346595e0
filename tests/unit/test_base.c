#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/format.h"
#include "base/marks.h"
#include "base/names.h"
#include "base/number.h"

static const char *nearest_to(const char *typed) {
    static const char *const names[] = {"t4", "a40", "rtx-3090", "rtx-4090", "batch", "context"};
    pt_nearest nearest = {.typed = typed};
    for (size_t i = 0; i < PT_COUNT(names); i++) pt_nearest_offer(&nearest, names[i]);
    return nearest.best;
}

TEST(finds_what_was_meant) {
    assert_string_equal(nearest_to("bacth"), "batch");
    assert_string_equal(nearest_to("RTX-4909"), "rtx-4090");
    assert_string_equal(nearest_to("4090"), "rtx-4090");
}

TEST(joins_names_within_the_buffer) {
    static const char *const names[] = {"one", "two", "three", NULL};
    char text[9];
    assert_string_equal(pt_names_join(names, text, sizeof text), "one, two");
}

TEST(an_error_can_wrap_itself) {
    pt_error error;
    pt_error_set(&error, PT_INVALID, "inner");
    pt_error_set(&error, error.kind, "outer: %s", error.text);
    assert_string_equal(error.text, "outer: inner");
}

TEST(only_names_and_routes_lose_their_marks) {
    char text[PT_MESSAGE_BYTES] = "`sweep.to` is \"`a`\"; see `GET /api/v1/models`, `git lfs pull` or `";
    pt_unmark(text);
    assert_string_equal(text, "sweep.to is \"`a`\"; see GET /api/v1/models, `git lfs pull` or `");
}

TEST(warnings_drop_repeats_and_admit_overflow) {
    pt_warnings warnings = {0};
    pt_warn(&warnings, "same");
    pt_warn(&warnings, "same");
    assert_int_equal(warnings.count, 1);
    for (int i = 0; i < 100; i++) pt_warn(&warnings, "number %d", i);
    assert_string_equal(warnings.text[PT_MAX_WARNINGS - 1], "More warnings were left out.");
}

TEST(whole_numbers_print_exactly_and_others_to_15_digits) {
    static const struct {
        double value;
        const char *text;
    } cases[] = {{0, "0"},
                 {-0.0, "0"},
                 {-120, "-120"},
                 {-0.25, "-0.25"},
                 {1e15, "1000000000000000"},
                 {0x1p53 - 1, "9007199254740991"},
                 {0.1 + 0.2, "0.3"},
                 {1e-5, "1e-05"},
                 {0.9999999999999999, "1"},
                 {1e-300, "1e-300"}};
    char text[PT_NUMBER_BYTES];
    for (size_t i = 0; i < PT_COUNT(cases); i++) {
        pt_number_print(text, cases[i].value, 15);
        assert_string_equal(text, cases[i].text);
    }
    for (int i = -4000; i < 4000; i++) {
        double value = -pow(1.0173, i);
        pt_number_print(text, value, 15);
        assert_near(strtod(text, NULL), value, 6e-15);
    }
    char exact[PT_NUMBER_BYTES];
    for (int base = 2; base <= 10; base += 8)
        for (int power = 0; pow(base, power) < 0x1p63; power++)
            for (int step = -1; step <= 1; step++) {
                double value = pow(base, power) + step;
                snprintf(exact, sizeof exact, "%.0f", value);
                assert_int_equal(pt_number_print(text, value, 15), strlen(exact));
                assert_string_equal(text, exact);
            }
}

TEST(a_format_reads_back_from_its_name) {
    char name[PT_FORMAT_NAME_BYTES];
    pt_format read;
    for (pt_type type = 0; type < PT_TYPE_COUNT; type++) {
        assert_true(pt_format_parse(pt_format_name(pt_format_of(type), name), &read));
        assert_true(read.type == (int)type && read.group == 0);
    }
    assert_true(pt_format_parse("uint3/row", &read));
    assert_string_equal(pt_format_name(read, name), "uint3/row");
    assert_false(pt_format_parse("uint3/0", &read));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_what_was_meant),
        cmocka_unit_test(whole_numbers_print_exactly_and_others_to_15_digits),
        cmocka_unit_test(a_format_reads_back_from_its_name),
        cmocka_unit_test(joins_names_within_the_buffer),
        cmocka_unit_test(an_error_can_wrap_itself),
        cmocka_unit_test(only_names_and_routes_lose_their_marks),
        cmocka_unit_test(warnings_drop_repeats_and_admit_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
