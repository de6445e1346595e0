/* The one verdict: whether the engine starts with room for a workload, and how far that can grow. */
#pragma once

#include <math.h>

#include "place/allocation.h"

typedef struct {
    pt_place place;
    pt_allocation taken;
    double total_bytes;
    double kv_capacity_bytes; /* what the rest leaves for the cache and recurrent state; may be below 0 */
    const char *obstacle;     /* borrowed from the placement; NULL if only memory decides */
    bool fits;
    bool is_tight; /* the margin, on either side, is within the forecast's error */
} pt_memory;

/* Of one of the place's devices, with all else that is on it. */
pt_memory pt_memory_at(const pt_placement *placement, const pt_workload *workload, pt_place place);

/* Of the device that is fullest for its budget, their host aside. */
pt_memory pt_fullest_device(const pt_placement *placement, const pt_workload *workload);

/* The same; or of the host, if that is what lacks room or is tight. If this one fits, all do. */
pt_memory pt_memory_of(const pt_placement *placement, const pt_workload *workload);

/* False if the device's memory is not known. There is then no room, and no lack of it. */
static inline bool pt_is_judged(const pt_memory *memory) {
    return !isnan(memory->taken.budget_bytes);
}

static inline bool pt_has_room(const pt_memory *memory) {
    return memory->total_bytes <= memory->taken.budget_bytes;
}

typedef struct {
    int most; /* 0: not even 1 fits */
    /* "weights", "kv", "state", "activations", "max_sequences", "engine", "model", or "none" if the largest
     * allowed fits. */
    const char *limited_by;
} pt_capacity;

/* The most sequences that may run at once, whatever the memory. */
pt_capacity pt_sequence_limit(const pt_setup *setup);

/* What a workload would take: in one placement, or in whichever would be chosen for it. */
typedef struct {
    pt_memory (*memory_of)(void *context, const pt_workload *workload);
    void *context;
} pt_sizer;

pt_sizer pt_as_placed(const pt_placement *placement);

pt_capacity pt_max_batch(const pt_placement *placement, pt_sizer sizer, const pt_workload *workload);
pt_capacity pt_max_context(const pt_placement *placement, pt_sizer sizer, const pt_workload *workload);

/* The largest batch that there is room for with `spare_bytes` set aside, even if the engine has an obstacle.
 */
pt_capacity pt_batch_room(const pt_placement *placement, const pt_workload *workload, double spare_bytes);

/* A largest context, cut to the length that the model states. */
pt_capacity pt_within_model(const pt_model *model, pt_capacity context);
