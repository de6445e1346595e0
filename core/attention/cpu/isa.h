/* What one instruction set provides. Each is the same body (body/isa_body.h), compiled over a handful of
 * vector primitives that its own small file defines. */
#pragma once

#include "attention/cpu/projection.h"
#include "attention/cpu/task.h"

typedef struct {
    const char *name;
    int lanes;

    /* Runs the given passes over the task's keys, into task->partial. */
    void (*attend)(const pt_task *task, pt_passes passes);
    /* Merges the partial results of the same rows over `count` spans of keys, and writes the output. */
    void (*finish)(const pt_task *task, const pt_partial *partials, int count);
    void (*project)(const pt_projection *task);

    /* The probes' loops. They return a value that depends on all their work, so that none is dropped. */
    float (*multiply_add)(int steps, float seed);
    int flops_per_step;
    uint32_t (*read)(const char *memory, size_t stream_bytes, int streams);
} pt_isa;

extern const pt_isa pt_isa_avx512, pt_isa_avx2, pt_isa_neon, pt_isa_portable;

/* NULL unless this CPU can run it. */
const pt_isa *pt_isa_find(const char *name);
