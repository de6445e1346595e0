/* What each device must hold, and how far batch and context can grow. */
#pragma once

#include "place/placement.h"
#include "place/workload.h"

typedef struct {
    double weight_bytes, kv_bytes, state_bytes, activation_bytes, total_bytes;
    double kv_reserved_bytes; /* by an engine that keeps the whole context in windowed layers too */
    double budget_bytes;
    bool fits;
} pt_memory;

/* Of one of the place's devices, with all else that is on it. */
pt_memory pt_memory_at(const pt_placement *placement, const pt_workload *workload, pt_place place);

/* Of the device that is fullest for its budget. If that one fits, all do. */
pt_memory pt_memory_of(const pt_placement *placement, const pt_workload *workload);

typedef struct {
    int most; /* 0: not even 1 fits */
    /* "weights", "kv", "state", "activations", or "none" if the largest allowed fits. */
    const char *limited_by;
} pt_capacity;

pt_capacity pt_max_batch(const pt_placement *placement, const pt_workload *workload);
pt_capacity pt_max_context(const pt_placement *placement, const pt_workload *workload);
