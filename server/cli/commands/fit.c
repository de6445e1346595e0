#include "api/study.h"
#include "cli/command.h"

/* The published rows name only built-in devices and engines, so no data folder is opened. */
static bool fit(pt_call *call, pt_error *error) {
    pt_app app = {0};
    bool ok = pt_study_published(&app, pt_fitted_constants(), &call->output, error);
    if (ok)
        pt_out_text(&call->output, "\n");
    else
        pt_out_release(&call->output);
    return ok;
}

const pt_command pt_fit_command = {
    "fit",
    "fit the built-in engines' constants to the published measurements",
    .about = "Fits the built-in engines' constants to the published measurements, and prints them as JSON. "
             "This is for working on pertoken; for timings of your own, see `pertoken calibrate`.",
    .usage = "",
    .run = fit,
};
