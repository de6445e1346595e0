/* Attention on the CPU. A plan chooses the instruction set, divides the work among threads and owns all
 * scratch memory, so that a call allocates nothing and cannot fail. */
#pragma once

#include "attention/problem.h"
#include "base/error.h"

enum { PT_MAX_THREADS = 1024 };

typedef struct {
    int threads;     /* 0: every core that this process may use */
    const char *isa; /* NULL: the environment's PERTOKEN_ISA, or else the widest that the CPU has */
} pt_cpu_options;

/* What `threads = 0` stands for. */
int pt_cpu_default_threads(void);

/* The instruction sets that this build and this CPU can run, widest first; NULL past the last. */
const char *pt_cpu_isa_name(int index);

/* Checks the options and replaces their defaults with what they stand for. */
bool pt_cpu_options_resolve(pt_cpu_options *options, pt_error *error);

typedef struct pt_cpu_plan pt_cpu_plan;

/* What a plan would allocate, for a valid shape and resolved options. The flash kernel's does not depend
 * on kv_len past a few thousand keys; the unfused kernel's holds every score. */
double pt_cpu_plan_bytes(const pt_attention_shape *shape, pt_kernel kernel, pt_cpu_options options);

/* NULL on failure. */
pt_cpu_plan *pt_cpu_plan_create(const pt_attention_shape *shape, pt_kernel kernel, pt_cpu_options options,
                                pt_error *error);
void pt_cpu_plan_free(pt_cpu_plan *plan);

/* Fills problem->out. The problem has the plan's shape, except that its cache may be shorter. Keys past a
 * sequence's length are never read. A plan serves one call at a time. */
void pt_cpu_attend(pt_cpu_plan *plan, const pt_attention *problem);

/* The same, for every thread of a team of at most the plan's threads to call. It ends with a barrier. */
void pt_cpu_attend_together(pt_cpu_plan *plan, const pt_attention *problem);
