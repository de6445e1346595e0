#include "api/study.h"

#include <stdlib.h>

#include "api/timings.h"
#include "formats/engine_fit.h"

bool pt_study_published(pt_app *app, pt_constant_set fitted, pt_out *out, pt_error *error) {
    cJSON *rows = pt_published_rows(error);
    if (!rows) return false;
    pt_timings timings = {0};
    bool ok = true;
    for (const cJSON *row = rows->child; ok && row; row = row->next)
        ok = pt_timings_add_published(app, &timings, row, error);

    pt_study study = {0};
    ok = ok && pt_study_engines(timings.observations, timings.count, fitted, &study, error);
    if (ok) pt_write_study(out, &study);
    free(study.fits);
    pt_timings_release(&timings);
    cJSON_Delete(rows);
    return ok && (!out->failed || pt_fail_memory(error));
}
