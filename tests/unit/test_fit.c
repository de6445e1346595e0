#include "unit.h"

#include "fit/fit.h"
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
    pt_fit(rows, 40, (pt_fit_terms){guesses, 0.1, pt_fitted_constants()}, found);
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
