#include "fit/fit.h"

/* In typical errors. */
static const double FAR_REACH = 8;

static double weight_of(const void *rows, int row) {
    return ((const pt_observation *)rows)[row].weight;
}

static void find_ratios(const void *rows, int first, int count, const double *constants, double *ratios) {
    const pt_observation *observations = (const pt_observation *)rows + first;
    pt_predict(observations, count, constants, ratios);
    for (int i = 0; i < count; i++) ratios[i] /= observations[i].seconds;
}

static pt_fit_data data_of(const pt_observation *observations, int count) {
    return (pt_fit_data){pt_constants, PT_CONSTANT_COUNT, observations, count, weight_of, find_ratios};
}

void pt_fit(const pt_observation *observations, int count, pt_fit_terms terms, double *constants) {
    pt_descend(data_of(observations, count), terms, 1, constants);
}

void pt_fit_from_afar(const pt_observation *observations, int count, pt_fit_terms terms, double *constants) {
    pt_descend(data_of(observations, count), terms, FAR_REACH, constants);
}
