#include <string.h>

#include "api/study.h"
#include "api/training/measured.h"
#include "cli/command.h"

typedef struct {
    bool training;
    const char *hold, *free;
} options;

static const pt_field flags[] = {
    {PT_FIELD(options, training, BOOL), .doc = "fit the training frameworks instead"},
    {PT_FIELD(options, hold, TEXT), .max = 64,
     .doc = "a constant to keep at its guess, to see what it earns"},
    {PT_FIELD(options, free, TEXT), .max = 64, .doc = "a held constant to fit, to see what it would earn"},
    {0},
};

/* No name is no constant. */
static bool find_constant(const options *o, const char *flag, const char *name, pt_constant_set *found,
                          pt_error *error) {
    const pt_constant_info *constants = o->training ? pt_training_constants : pt_constants;
    int count = o->training ? (int)PT_TRAIN_CONSTANT_COUNT : (int)PT_CONSTANT_COUNT;
    *found = 0;
    if (!name) return true;
    for (int i = 0; i < count; i++)
        if (strcmp(constants[i].name, name) == 0) *found = PT_CONSTANT_BIT(i);
    return *found || pt_refuse(error, flag, "is \"%s\"; `pertoken %s` lists the constants", name,
                               o->training ? "fit --training" : "engines --json");
}

/* The published rows name only built-in devices and engines, so no data folder is opened. */
static bool fit(pt_call *call, pt_error *error) {
    options o;
    pt_constant_set held, freed;
    if (!pt_fields_read(call->options, "", flags, &o, error) ||
        !find_constant(&o, "hold", o.hold, &held, error) || !find_constant(&o, "free", o.free, &freed, error))
        return false;
    pt_app app = {0};
    bool ok =
        (o.training ? pt_study_measured_runs : pt_study_published)(&app, held, freed, &call->output, error);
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
    .usage = "[FLAG]...",
    .options = flags,
    .run = fit,
};
