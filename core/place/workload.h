/* The requests that a set-up is given: `batch` of them, all alike. */
#pragma once

enum { PT_MAX_SEQUENCES = 1 << 24, PT_MAX_LENGTH = 1 << 28 };

typedef struct {
    int batch, prompt_tokens, output_tokens, cached_tokens;
    int context; /* 0: the sum of those three */
} pt_workload;

static inline int pt_request_tokens(const pt_workload *workload) {
    return workload->cached_tokens + workload->prompt_tokens + workload->output_tokens;
}

static inline int pt_workload_context(const pt_workload *workload) {
    return workload->context ? workload->context : pt_request_tokens(workload);
}
