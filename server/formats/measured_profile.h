/* A measured device's profile. Its `measured` member is the probes' own record, and the rest is the user's: a
 * figure that differs from the record was set by hand, and no later probe changes it. */
#pragma once

#include "formats/bench_request.h"
#include "measure/curve.h"

/* What the probes and the yardsticks found. */
typedef struct {
    pt_backend backend;
    pt_device_limits limits;
    char date[16];
    pt_curve curves[PT_CURVE_KINDS];
} pt_findings;

enum { PT_PROFILE_ID_BYTES = 64 };

/* The same device has the same id on every run. */
void pt_measured_profile_id(const pt_bench_target *target, const char *device_name,
                            char id[PT_PROFILE_ID_BYTES]);

/* Fills all but the back end. False if the profile, which may be NULL, was never probed. */
bool pt_findings_read(const cJSON *profile, pt_findings *found);

/* A copy of the profile, or with NULL a new one, that has these findings. Its name and any memory that was
 * set stay; rates that were set by hand stay only if `keeps_rates`. The caller deletes it; NULL on failure.
 */
cJSON *pt_profile_with_findings(const cJSON *profile, const char *id, const pt_findings *found,
                                bool keeps_rates, pt_error *error);

/* The name that a measured GPU gave itself; NULL for any other profile. */
const char *pt_measured_gpu_name(const cJSON *profile);

/* Release 0.1.0 gave a GPU's largest buffer as its memory. This takes that out. */
void pt_measured_profile_migrate(cJSON *profile);

/* Has `source` say which figures are not the probes'. `before` is the profile that it was made from, or NULL.
 */
bool pt_measured_profile_disclaim(cJSON *profile, const cJSON *before, pt_error *error);
