#include "unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "fit/fit.h"
#include "fit/study.h"
#include "small_model.h"

TEST(a_fit_recovers_known_constants_despite_outliers) {
    /* Compute is all but free here; otherwise the rows could not tell its share from the bandwidth's. */
    pt_setup setup = small_setup("vllm");
    pt_model *model = small_model(PT_BLOCK_MLP);
    pt_deployment deployment;
    pt_error error;
    assert_true(pt_deploy(&deployment, model, &setup, &error));

    double guesses[PT_CONSTANT_COUNT], truth[PT_CONSTANT_COUNT], found[PT_CONSTANT_COUNT];
    for (int i = 0; i < PT_CONSTANT_COUNT; i++) guesses[i] = truth[i] = found[i] = pt_constants[i].guess;
    truth[PT_WEIGHT_BANDWIDTH] = 0.55;
    truth[PT_KV_BANDWIDTH] = 0.35;
    pt_observation rows[40];
    for (int i = 0; i < 40; i++) {
        rows[i] = (pt_observation){&deployment, {.batch = 1 + i % 3, .context = 64 << i % 11}, .weight = 1};
        pt_predict(&rows[i], 1, truth, &rows[i].seconds);
        if (i % 10 == 0) rows[i].seconds *= 5;
    }
    pt_fit(rows, 40, (pt_fit_terms){guesses, 0.1, PT_ALL_CONSTANTS}, found);
    assert_near(found[PT_WEIGHT_BANDWIDTH], 0.55, 0.05);
    assert_near(found[PT_KV_BANDWIDTH], 0.35, 0.05);
    assert_near(found[PT_LINK_SECONDS], guesses[PT_LINK_SECONDS], 1e-9); /* the rows say nothing of it */
    pt_deployment_release(&deployment);
    pt_model_free(model);
}

enum { ROWS = 12 };

/* Decode steps that take `slowness` times as long as the guesses say. */
static void time_steps(const pt_deployment *deployment, double slowness, pt_observation rows[ROWS]) {
    for (int i = 0; i < ROWS; i++) {
        rows[i] = (pt_observation){
            deployment, {.batch = 1, .context = 64 + i}, .weight = 1, .source = "", .release = ""};
        pt_predict(&rows[i], 1, NULL, &rows[i].seconds);
        rows[i].seconds *= slowness;
    }
}

TEST(rows_that_beat_the_device_move_only_fitted_constants_and_none_onto_a_bound) {
    pt_setup setup = small_setup("vllm");
    pt_model *model = small_model(PT_BLOCK_MLP);
    pt_deployment deployment;
    pt_error error;
    assert_true(pt_deploy(&deployment, model, &setup, &error));
    pt_observation rows[ROWS];
    time_steps(&deployment, 0.7, rows);

    double prior[PT_CONSTANT_COUNT], found[PT_CONSTANT_COUNT];
    for (int i = 0; i < PT_CONSTANT_COUNT; i++) prior[i] = pt_constants[i].guess;
    pt_fit_terms terms = {prior, 0.3, PT_CONSTANT_BIT(PT_WEIGHT_BANDWIDTH)};
    pt_fit(rows, ROWS, terms, found);
    assert_true(found[PT_WEIGHT_BANDWIDTH] > 0.9 && found[PT_WEIGHT_BANDWIDTH] < 0.999);
    assert_true(found[PT_OP_SECONDS] == prior[PT_OP_SECONDS]);

    prior[PT_WEIGHT_BANDWIDTH] = 1; /* as a stored calibration may have it */
    time_steps(&deployment, 1, rows);
    pt_fit(rows, ROWS, terms, found);
    assert_near(found[PT_WEIGHT_BANDWIDTH], pt_constants[PT_WEIGHT_BANDWIDTH].guess, 0.05);
    pt_deployment_release(&deployment);
    pt_model_free(model);
}

TEST(a_device_that_is_left_out_is_judged_by_a_fit_and_a_band_that_never_saw_it) {
    enum { DEVICES = 4 };
    pt_model *model = small_model(PT_BLOCK_MLP);
    pt_deployment deployments[DEVICES];
    pt_observation rows[DEVICES][ROWS];
    pt_error error;
    for (int i = 0; i < DEVICES; i++) {
        pt_setup setup = small_setup("vllm");
        snprintf(setup.pools[0].hardware.id, sizeof setup.pools[0].hardware.id, "device-%d", i);
        assert_true(pt_deploy(&deployments[i], model, &setup, &error));
        time_steps(&deployments[i], i == 0 ? 2 : 1, rows[i]);
    }
    pt_study study;
    assert_true(
        pt_study_engines(&rows[0][0], DEVICES * ROWS, pt_fitted_constants(PT_ON_GPUS), &study, &error));

    /* The slow device is forecast at half its time. It is a quarter of the rows, so the shipped band holds
     * it; the band that the others set does not. */
    assert_near(study.errors[PT_UNSEEN_DEVICE].of[PT_FIGURE_DECODE].p90, 0.5, 0.01);
    assert_near(study.fits[1].engine.bands[PT_FIGURE_DECODE], 2, 0.01);
    assert_near(study.within_band[PT_UNSEEN_DEVICE], 0.75, 1e-12);
    free(study.fits);
    for (int i = 0; i < DEVICES; i++) pt_deployment_release(&deployments[i]);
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
        cmocka_unit_test(rows_that_beat_the_device_move_only_fitted_constants_and_none_onto_a_bound),
        cmocka_unit_test(a_device_that_is_left_out_is_judged_by_a_fit_and_a_band_that_never_saw_it),
        cmocka_unit_test(a_band_holds_four_in_five_and_leans_on_its_prior),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
