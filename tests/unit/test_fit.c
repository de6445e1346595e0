#include "unit.h"

#include "cost/fit.h"

static pt_model *small_model(void) {
    pt_model *model = pt_model_new(16);
    assert_non_null(model);
    model->hidden = 2048;
    model->vocab = 32000;
    for (pt_layer *layer = model->layers; layer < model->layers + model->layer_count; layer++) {
        *pt_layer_add(layer, 0) =
            (pt_block){PT_BLOCK_ATTENTION, .heads = 16, .kv_heads = 8, .head_dim = 128, .v_dim = 128};
        pt_layer_add(layer, PT_BLOCK_MLP)->width = 8192;
    }
    return model;
}

TEST(a_fit_recovers_known_constants_despite_outliers) {
    static pt_warnings warnings;
    /* Compute is all but free here; otherwise the rows could not tell its share from the bandwidth's. */
    pt_setup setup = {
        .hardware = {.memory_bytes = 1e11, .bytes_per_s = 1e11, .flops_per_s = {[PT_MATH_F16] = 1e15}},
        .engine = {.chunk_tokens = 512},
        .flash_attention = true,
        .kv_cache = true,
        .tensor_parallel = 1,
        .pipeline_parallel = 1,
        .expert_parallel = 1,
        .memory_fraction = 1};
    pt_model *model = small_model();
    pt_deployment deployment;
    pt_error error;
    assert_true(pt_deploy(&deployment, model, &setup, &warnings, &error));

    double guesses[PT_CONSTANT_COUNT], truth[PT_CONSTANT_COUNT], found[PT_CONSTANT_COUNT];
    for (int i = 0; i < PT_CONSTANT_COUNT; i++) guesses[i] = truth[i] = found[i] = pt_constants[i].guess;
    truth[PT_WEIGHT_BANDWIDTH] = 0.55;
    truth[PT_KV_BANDWIDTH] = 0.35;
    pt_observation rows[40];
    for (int i = 0; i < 40; i++) {
        rows[i] = (pt_observation){&deployment, {.batch = 1 + i % 3, .context = 64 << i % 11}, .weight = 1};
        rows[i].seconds = pt_predict(&rows[i], truth) * (i % 10 == 0 ? 5 : 1);
    }
    pt_fit(rows, 40, guesses, 0.1, found);
    assert_near(found[PT_WEIGHT_BANDWIDTH], 0.55, 0.05);
    assert_near(found[PT_KV_BANDWIDTH], 0.35, 0.05);
    assert_near(found[PT_LINK_SECONDS], guesses[PT_LINK_SECONDS], 1e-9); /* the rows say nothing of it */
    pt_deployment_release(&deployment);
    pt_model_free(model);
}

TEST(a_band_holds_four_in_five_and_leans_on_its_prior) {
    double errors[11];
    for (int i = 0; i < 11; i++) errors[i] = 1 - 0.1 * i;
    assert_near(pt_band(errors, 11, 0), exp(0.8), 1e-12);
    assert_near(pt_band(errors, 0, 1.5), 1.5, 1e-12);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fit_recovers_known_constants_despite_outliers),
        cmocka_unit_test(a_band_holds_four_in_five_and_leans_on_its_prior),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
