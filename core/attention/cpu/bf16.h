/* Flash attention over a bf16 cache with the CPU's own bf16 multiplications. They take two bf16 factors, so
 * Q and the softmax's weights are rounded to bf16. Products are exact, and sums and softmax stay f32.
 *
 * Only a caller that asks gets this arithmetic, since it is coarser than f32 and on some CPUs slower.
 *
 * No unit has run on real hardware. scripts/test-cross emulates AMX and vdpbf16ps in C, and runs BFDOT under
 * qemu-user. */
#pragma once

#include "attention/cpu/cpu.h"
#include "attention/cpu/task.h"

typedef struct {
    const char *name;
    /* Runs every pass over the task's keys, into task->partial. */
    void (*attend)(const pt_task *task);
} pt_bf16_unit;

extern const pt_bf16_unit pt_bf16_amx, pt_bf16_avx512, pt_bf16_neon;

enum { PT_MAX_BF16_UNITS = 2 };

typedef struct {
    int count;
    const pt_bf16_unit *at[PT_MAX_BF16_UNITS];
} pt_bf16_units;

/* Those that this CPU has beside an instruction set that it runs. It asks the system for leave to use AMX. */
pt_bf16_units pt_bf16_units_of(const char *isa);

/* As pt_cpu_plan_create, for a shape whose storage is bf16. */
pt_cpu_plan *pt_cpu_plan_create_bf16(const pt_attention_shape *shape, const pt_bf16_unit *unit,
                                     pt_cpu_options options, pt_error *error);

/* What this adds to f32's error, for a Q that is bf16 already. An output is the sum of w * v over weights w
 * that total 1, and rounding to 8 significant bits moves each w by at most w / 2^8. */
static inline double pt_bf16_error_bound(double largest_value) {
    return 0x1p-8 * largest_value;
}
