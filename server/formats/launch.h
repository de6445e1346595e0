/* The command that starts an engine on a set-up, and the figure to look for in its log. */
#pragma once

#include "formats/json_out.h"
#include "place/memory.h"

/* The part that a worker plays in its fleet. */
typedef enum { PT_LAUNCH_WHOLE, PT_LAUNCH_PREFILL, PT_LAUNCH_DECODE } pt_launch_role;

typedef struct {
    const pt_placement *placement;
    pt_workload workload; /* its batch runs at once, at its context */
    const char *scheme;   /* that the weights are in, by name */
    /* How the model's checkpoint is stored, which may not be how it is to run. */
    pt_format own_format;
    pt_packing own_packing;
    bool is_own; /* it runs as it is stored */
    pt_launch_role role;
} pt_launch;

/* Writes the member `launch`, unless no command starts the engine so. */
void pt_write_launch(pt_out *out, const pt_launch *launch);
