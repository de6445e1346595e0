#include "unit.h"

#include <string.h>

#include "attention/half.h"
#include "attention/reference.h"
#include "base/marks.h"

TEST(every_f16_survives_a_round_trip) {
    for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) {
        float value = pt_f16_widen((uint16_t)bits);
        if (isnan(value))
            assert_true(isnan(pt_f16_widen(pt_f16_narrow(value))));
        else
            assert_int_equal(pt_f16_narrow(value), bits);
    }
    assert_true(pt_f16_widen(0xc100) == -2.5f && pt_f16_widen(1) == 0x1p-24f &&
                pt_f16_widen(0x7bff) == 65504);
}

TEST(narrowing_rounds_to_the_nearest_even) {
    assert_int_equal(pt_f16_narrow(1 + 0x1p-11f), 0x3c00);
    assert_int_equal(pt_f16_narrow(1 + 0x3p-11f), 0x3c02);
    assert_int_equal(pt_f16_narrow(0x3p-25f), 2);
    assert_int_equal(pt_f16_narrow(65519), 0x7bff);
    assert_int_equal(pt_f16_narrow(-1e9f), 0xfc00);
    assert_int_equal(pt_bf16_narrow(1 + 0x1p-8f), 0x3f80);
    assert_int_equal(pt_bf16_narrow(1 + 0x3p-8f), 0x3f82);
    assert_true(isnan(pt_bf16_widen(pt_bf16_narrow(pt_bits_float(0x7fffffff)))));
}

TEST(q8_0_is_a_scale_and_32_bytes) {
    float values[64] = {[0] = -254, [1] = 3.2f, [31] = 100}, unpacked[64];
    pt_q8_0_block blocks[2];
    assert_int_equal(pt_storage_bytes(PT_STORAGE_Q8_0, 64), 68);
    pt_storage_pack(PT_STORAGE_Q8_0, values, 64, blocks);
    assert_int_equal(blocks[0].scale, 0x4000);
    pt_storage_unpack(PT_STORAGE_Q8_0, blocks, 64, unpacked);
    assert_true(unpacked[0] == -254 && unpacked[1] == 4 && unpacked[31] == 100 && unpacked[40] == 0);
}

static void assert_sees(const pt_attention *problem, int query, int first, int end) {
    pt_key_range keys = pt_visible_keys(problem, 0, query);
    assert_int_equal(keys.first, first);
    assert_int_equal(keys.end, end);
}

TEST(a_query_sees_up_to_its_own_position) {
    pt_attention problem = {.shape = {.q_len = 3, .kv_len = 10}};
    assert_sees(&problem, 0, 0, 10);
    problem.shape.causal = true;
    assert_sees(&problem, 0, 0, 8);
    problem.shape.window = 4;
    assert_sees(&problem, 2, 6, 10);
    problem.kv_lens = (int32_t[]){2};
    assert_sees(&problem, 0, 0, 0);
    problem.pasts = (int32_t[]){4};
    assert_sees(&problem, 0, 1, 2);
}

TEST(the_reference_is_a_softmax_average) {
    float q[] = {2, 0}, k[] = {0, 5, 1, 7}, v[] = {10, 20}, bias[] = {0, logf(3) - 1};
    pt_attention problem = {
        .shape =
            {.batch = 1, .q_heads = 1, .kv_heads = 1, .q_len = 1, .kv_len = 2, .head_dim = 2, .v_dim = 1},
        .scale = 0.5f,
        .q = {.data = q},
        .k = {.data = k, .token_bytes = 8},
        .v = {.data = v, .token_bytes = 4},
        .addends = {[1] = {.data = bias}},
    };
    double out;
    pt_reference_row(&problem, 0, 0, 0, &out);
    assert_near(out, (1 * 10 + 3 * 20) / 4.0, 1e-7);

    bias[0] = bias[1] = -INFINITY;
    pt_reference_row(&problem, 0, 0, 0, &out);
    assert_true(out == 0);
}

TEST(a_bad_shape_is_named) {
    const struct {
        pt_attention_shape shape;
        const char *words;
    } cases[] = {
        {{1, 4, 2, 1, 0, 64, 64, PT_STORAGE_F16, true, 0}, "kv_len is 0"},
        {{1, 4, 2, 1, 9, 64, 577, PT_STORAGE_F16, true, 0}, "v_dim is 577; it must be from 1 to 576"},
        {{1, 4, 3, 1, 9, 64, 64, PT_STORAGE_F16, true, 0}, "multiple of kv_heads"},
        {{1, 4, 2, 1, 9, 80, 64, PT_STORAGE_Q8_0, true, 0}, "blocks of 32"},
        {{1, 4096, 1, PT_MAX_TOKENS, 9, 64, 64, PT_STORAGE_F16, true, 0}, "for each KV head"},
    };
    for (size_t i = 0; i < PT_COUNT(cases); i++) {
        pt_error error;
        assert_false(pt_attention_shape_check(&cases[i].shape, &error));
        pt_unmark(error.text);
        assert_non_null(strstr(error.text, cases[i].words));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_f16_survives_a_round_trip),
        cmocka_unit_test(narrowing_rounds_to_the_nearest_even),
        cmocka_unit_test(q8_0_is_a_scale_and_32_bytes),
        cmocka_unit_test(a_query_sees_up_to_its_own_position),
        cmocka_unit_test(the_reference_is_a_softmax_average),
        cmocka_unit_test(a_bad_shape_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
