#include "api/study.h"

#include <stdlib.h>
#include <string.h>

#include "api/timings.h"
#include "formats/engine_fit.h"

static bool add_rows(pt_app *app, const cJSON *rows, bool with_host, pt_timings *timings, pt_error *error) {
    for (const cJSON *row = rows->child; row; row = row->next)
        if ((pt_json_get(row, "host") != NULL) == with_host &&
            !pt_timings_add_published(app, timings, row, error))
            return false;
    return true;
}

/* A card beside a host runs as the first study found that its class does. */
static void take_fit(const pt_study *gpus, pt_pool *card) {
    for (const pt_engine_fit *fit = gpus->fits; fit < gpus->fits + gpus->fit_count; fit++)
        if (fit->engine.traits == card->engine.traits && fit->device_class &&
            strcmp(fit->device_class, card->hardware.kernel_class) == 0)
            card->engine = fit->engine;
}

bool pt_study_published(pt_app *app, pt_constant_set held, pt_constant_set freed, pt_out *out,
                        pt_error *error) {
    cJSON *rows = pt_published_rows(error);
    pt_timings plain = {0}, home = {0};
    pt_study gpus = {0}, hosts = {0};
    bool ok = rows && add_rows(app, rows, false, &plain, error) && add_rows(app, rows, true, &home, error) &&
              pt_study_engines(plain.observations, plain.count,
                               (pt_fitted_constants(PT_ON_GPUS) | freed) & ~held, &gpus, error);
    for (int i = 0; ok && i < home.scenario_count; i++)
        take_fit(&gpus, &home.scenarios[i]->deployment.placement.setup.pools[0]);
    ok = ok && pt_study_engines(home.observations, home.count,
                                (pt_fitted_constants(PT_ON_HOSTS) | freed) & ~held, &hosts, error);
    if (ok) pt_write_study(out, &gpus, &hosts);
    free(gpus.fits);
    free(hosts.fits);
    pt_timings_release(&plain);
    pt_timings_release(&home);
    cJSON_Delete(rows);
    return ok && (!out->failed || pt_fail_memory(error));
}
