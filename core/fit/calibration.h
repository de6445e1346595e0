/* Fits an engine again, to a user's own timings of one machine.
 *
 * Runs wholly on the cards decide the cards' constants, and the others then decide the host's. The errors on
 * left-out rows come from five folds, or from two past 100 timings. */
#pragma once

#include "fit/observation.h"

/* A unit is one of the model's distinct ops, in one step of an observation, in one fit. */
enum { PT_MAX_CALIBRATION_WORK = 200000 };

/* A fit that is typically further than this from a figure's timings has not described the machine. */
#define PT_MAX_MISS 0.3

/* A machine's two engines. A timing is the host's if a CPU ran any of the model, and otherwise the card's. */
typedef enum { PT_CARD_SIDE, PT_HOST_SIDE, PT_SIDE_COUNT } pt_side;

pt_side pt_side_of(const pt_deployment *deployment);

typedef struct {
    pt_engine engines[PT_SIDE_COUNT];
    int counts[PT_SIDE_COUNT]; /* of the timings that decided each */
    pt_errors before, after, left_out;
} pt_calibration;

/* Refuses observations that would take too long to fit. Ask as they are gathered. */
bool pt_check_calibration_work(const pt_observation *observations, int count, pt_error *error);

/* Moves the calibration's engines, which start as the observations' own: first the card's, and then the
 * host's beside that card. Refuses timings that no constants describe. */
bool pt_calibrate(const pt_observation *observations, int count, pt_calibration *calibration,
                  pt_error *error);
