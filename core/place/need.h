/* The least memory that the architecture needs, whatever the engine. */
#pragma once

#include "place/placement.h"
#include "place/workload.h"

typedef struct {
    double weight_bytes, kv_bytes, state_bytes, activation_bytes;
    double kv_reserved_bytes; /* if windowed layers kept the whole context too */
} pt_need;

/* Of one of the place's devices, with all else that is on it. */
pt_need pt_need_at(const pt_placement *placement, const pt_workload *workload, pt_place place);

/* What the draft has of that, on the device that it runs on. */
pt_need pt_draft_need(const pt_placement *placement, const pt_workload *workload);

/* Of all the instances of one part. */
pt_need pt_part_need(const pt_placement *placement, const pt_workload *workload, const pt_part *part);

/* Those of one data-parallel copy. */
static inline int pt_part_sequences(const pt_part *part, int sequences) {
    return (int)pt_ceil_div(sequences, part->place.degrees.data_parallel);
}
