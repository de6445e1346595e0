/* The verdict on memory as JSON. Each function writes members of the object that is open. */
#pragma once

#include "formats/json_out.h"
#include "place/memory.h"

/* `fits`, `tight` and `obstacle`. */
void pt_write_verdict(pt_out *out, const pt_memory *memory);

/* The fullest device's totals, with the verdict. */
void pt_write_memory(pt_out *out, const pt_placement *placement, const pt_workload *workload,
                     const pt_memory *memory);

/* `places`, and which is the `fullest`. */
void pt_write_places(pt_out *out, const pt_placement *placement, const pt_workload *workload,
                     const pt_memory *fullest);

/* Only `fits`, which is null if the memory is not known. */
void pt_write_fits(pt_out *out, const pt_memory *memory);
