/* The one table of a scenario's fields. It gives /estimate, /sweep, /serving, /shortlist, /plan and /training
 * their fields, the command line its flags, a sweep its axes, and the dashboard its controls and captions. */
#pragma once

#include "formats/overrides.h"
#include "place/setup.h"
#include "place/workload.h"

/* What the table fills. The JSON and the text are borrowed from the request. */
typedef struct {
    const cJSON *model, *overrides, *hardware;
    const cJSON *host, *other_gpus, *tensor_split;
    const cJSON *draft_model, *prefill_fleet;
    double host_memory_gib;
    const char *engine;
    int weights, kv, replicas;
    pt_setup setup;
    pt_workload workload;
} pt_settings;

/* The table's uses. /sweep and /shortlist take what an estimate does; /serving and calibrations, a fleet too.
 */
enum { PT_FOR_ESTIMATE = 1, PT_FOR_PLAN = 2, PT_FOR_TRAINING = 4, PT_FOR_FLEET = 8, PT_FOR_LAYOUTS = 16 };
enum { PT_FOR_SERVING = PT_FOR_ESTIMATE | PT_FOR_FLEET };
extern const char *const pt_use_names[]; /* by bit */

extern const pt_field pt_scenario_fields[];
extern const char *const pt_kv_names[]; /* "auto" first */

/* The cache that the choice of an engine allows for. Any engine has one for "auto". */
static inline pt_type pt_asked_cache(const pt_settings *given) {
    return given->kv ? (pt_type)given->setup.kv.type : PT_F16;
}

/* Whether a field of that table can change with no new deployment. */
bool pt_is_workload_field(const pt_field *field);

/* The tables within a scenario, each with the start of its fields' paths. Ends with NULL. */
typedef struct {
    const char *prefix;
    const pt_field *fields;
} pt_scenario_table;
extern const pt_scenario_table pt_scenario_tables[];

/* The paths of their fields that can be swept, "context" first. NULL-ended. */
extern const char *pt_sweep_paths[];
