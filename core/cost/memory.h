/* What the fullest device must hold, and how far batch and context can grow. */
#pragma once

#include "cost/estimate.h"

typedef struct {
    double weight_bytes, kv_bytes, state_bytes, activation_bytes, total_bytes;
    double kv_reserved_bytes; /* by an engine that keeps the whole context in windowed layers too */
    double budget_bytes;
    bool fits;
} pt_memory;

pt_memory pt_memory_of(const pt_deployment *deployment, const pt_workload *workload);

typedef struct {
    int most; /* 0: not even 1 fits */
    const char
        *limited_by; /* "weights", "kv", "state", "activations", or "none" if the largest allowed fits */
} pt_capacity;

pt_capacity pt_max_batch(const pt_deployment *deployment, const pt_workload *workload);
pt_capacity pt_max_context(const pt_deployment *deployment, const pt_workload *workload);
