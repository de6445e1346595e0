/* A command, as data. Most put a question to one route, whose tables of fields are their flags: --kv-cache
 * sets kv_cache. The parser, the help and the manual all read these. */
#pragma once

#include "api/app.h"
#include "cli/view.h"

#define PT_DATA_DIR_DOC "where runs, profiles and calibrations are kept; by default ~/.local/share/pertoken"

typedef struct pt_command pt_command;

/* One use of a command. */
typedef struct {
    const pt_command *command;
    const struct pt_flags *flags;
    cJSON *fields;       /* the route's that were given */
    cJSON *options;      /* the command's own that were given */
    pt_out output;       /* goes to standard output at the end, even after a failure */
    cJSON *reply;        /* whose warnings follow that */
    pt_warnings marked;  /* those of them that were written just now, with their marks */
    pt_warnings assumed; /* of this machine, by --here */
    int signal;          /* that cut the command short, or 0 */
} pt_call;

typedef struct {
    const pt_section *view;
    const char *csv_rows;                                /* a path (rows.h) */
    void (*write_csv)(pt_out *out, const pt_call *call); /* in its place */
    /* In place of `view`, for replies of several kinds. It may add members for the view; NULL if memory ran
     * out. */
    const pt_section *(*choose_view)(cJSON *reply);
} pt_display;

struct pt_command {
    const char *name, *summary; /* no summary: for programs' use, and left out of the help */
    const char *about;
    const char *usage;       /* what follows the name */
    const char *operands[3]; /* the flags that bare arguments stand for, in order */
    const char *examples[6]; /* each without "pertoken " */
    const pt_field *options; /* its own flags, which hide the route's of the same name */

    unsigned method;
    const char *path;
    const char *table_needs; /* a JSON object: defaults for the request when the reply becomes a table */
    pt_display display;

    bool (*run)(pt_call *call, pt_error *error); /* NULL: pt_ask */
};

/* Ends with NULL. */
extern const pt_command *const pt_commands[];

extern const pt_command pt_estimate_command, pt_sweep_command, pt_shortlist_command, pt_serving_command,
    pt_plan_command, pt_training_command, pt_layouts_command, pt_bench_command, pt_runs_command,
    pt_calibrate_command, pt_trace_command, pt_models_command, pt_inspect_command, pt_hardware_command,
    pt_calibrations_command, pt_engines_command, pt_backends_command, pt_serve_command, pt_health_command,
    pt_fit_command, pt_manual_command, pt_worker_command, pt_machine_command, pt_runnable_command,
    pt_hosts_command, pt_accuracy_command;
