/* WebGPU work as plain data: buffers, shader texts and compute passes. Everything that needs thought happens
 * while a plan is laid out, here in C. A host, native or in a browser, only carries it out:
 *
 *   1. creates the buffers, `copies` times over for the rotated ones;
 *   2. runs the first `setup_passes` passes once on each copy;
 *   3. runs the other passes, which make one call: once, or as `timing` says, each call on the next copy;
 *   4. reads `reads` back, end to end;
 *   5. if the passes are sorted into stages, runs more calls to find how long each stage takes.
 *
 * The first failure sticks to the plan and later additions do nothing, so a caller checks once, at the end.
 */
#pragma once

#include <stdint.h>

#include "base/asset.h"
#include "base/error.h"

enum {
    PT_GPU_MAX_BUFFERS = 1 << 15,
    PT_GPU_MAX_SHADERS = 128,
    PT_GPU_MAX_PASSES = 1 << 15,
    PT_GPU_MAX_BINDINGS = 8, /* storage buffers in a pass: what every adapter allows */
    PT_GPU_MAX_READS = PT_GPU_MAX_BUFFERS,
    PT_GPU_MAX_OUTPUT_BYTES = 64 << 20, /* that a browser may send back */
    PT_GPU_MAX_STAGES = 256,
    PT_GPU_MAX_SAMPLES = 32,
    PT_GPU_UNIFORM_WORDS = 16 + 8 * PT_GPU_MAX_BINDINGS,
};

/* Windows resets a GPU that has spent 2 s on one submission, and the desktop stalls long before. */
#define PT_GPU_SUBMISSION_SECONDS 0.1

/* What only some adapters have. */
typedef enum { PT_GPU_SUBGROUPS = 1, PT_GPU_F16 = 2 } pt_gpu_feature;

/* Opens a shader that uses subgroups. Browsers need it, and wgpu-native refuses it. */
#define PT_GPU_ENABLE_SUBGROUPS "enable subgroups;\n"

typedef struct {
    char name[128];
    bool software; /* a GPU emulated on the CPU */
    uint64_t max_buffer_bytes, max_binding_bytes;
    uint32_t max_workgroup_bytes, max_invocations, max_groups;
    unsigned features;
    double bytes_per_s, flops_per_s;     /* as probed, now or for a stored profile; 0: not known */
    int decode_threads, prefill_threads; /* of the fastest tiles (tile.h); 0: not tried */
} pt_gpu_adapter;

typedef struct {
    uint64_t bytes;
    void *data; /* the first contents, owned by the plan; NULL: zeros */
    bool rotated;
    const char *shared_as; /* the name by which later kernels find it, to use it too; else NULL */
} pt_gpu_buffer;

typedef struct {
    int buffer;
    uint64_t offset_bytes, bytes;
} pt_gpu_range;

/* The uniforms are binding 0, and `bindings` follow. The entry point is `main`. */
typedef struct {
    int shader;
    uint32_t groups[2];
    uint32_t uniforms[PT_GPU_UNIFORM_WORDS];
    int binding_count;
    pt_gpu_range bindings[PT_GPU_MAX_BINDINGS];
    double seconds; /* that it may take, by which a host keeps its submissions short */
    int stage;
} pt_gpu_pass;

/* After one call to warm up, calls are submitted in batches, and the buffers in `reads` are cleared before
 * each. The batch doubles until it lasts `batch_seconds` or holds `max_calls`; from then on each gives a
 * sample. Sampling ends at `max_samples`, or at `min_samples` once it has taken `budget_seconds`.
 *
 * Work is cut into submissions by the passes' `seconds`, and after the warm-up by those times the ratio that
 * the last batch showed. A batch's submissions are queued together, and timed from the first to the last.
 *
 * Stages take another `budget_seconds`. With timestamps, each stretch of passes of one stage is timed within
 * whole calls. Without, a stage's time is what a call saves by leaving it out, at best of `min_samples`.
 * Either way it meets the caches as it does in any call. */
typedef struct {
    int min_samples, max_samples; /* 0: one call, untimed */
    int max_calls;
    double batch_seconds, budget_seconds;
} pt_gpu_timing;

typedef struct {
    pt_gpu_adapter adapter;
    int buffer_count, shader_count, pass_count, read_count;
    int buffer_room, pass_room, read_room;
    pt_gpu_buffer *buffers;
    char *shaders[PT_GPU_MAX_SHADERS];
    pt_gpu_pass *passes;
    pt_gpu_range *reads;
    int setup_passes, copies;
    int stage_count; /* 0: they are not timed */
    double submission_seconds;
    pt_gpu_timing timing;
    unsigned features; /* that kernels may use: none, unless the caller will verify the output */
    pt_error failure;  /* its kind is 0 while all is well */
} pt_gpu_plan;

typedef struct {
    void *output; /* the caller's, of pt_gpu_plan_output_bytes */
    int sample_count;
    double sample_seconds[PT_GPU_MAX_SAMPLES]; /* of one call */
    bool timestamps;                           /* timed by the GPU's own clock */
    int stage_count;
    double stage_seconds[PT_GPU_MAX_STAGES]; /* in one call */
} pt_gpu_outcome;

/* Whatever carries plans out. */
typedef struct pt_gpu_host {
    pt_gpu_adapter adapter;
    bool (*run)(struct pt_gpu_host *host, const pt_gpu_plan *plan, pt_gpu_outcome *outcome, pt_error *error);
} pt_gpu_host;

/* NULL when out of memory. */
pt_gpu_plan *pt_gpu_plan_new(const pt_gpu_adapter *adapter);
void pt_gpu_plan_free(pt_gpu_plan *plan);

void pt_gpu_plan_fail(pt_gpu_plan *plan, pt_error_kind kind, const char *format, ...) PT_PRINTF(3, 4);

/* These return the index of what they add, or on failure one that is harmless. `what` names a buffer in
 * errors; `data` is copied, or NULL. */
int pt_gpu_add_buffer(pt_gpu_plan *plan, const char *what, uint64_t bytes, const void *data);
/* The text is `constants`, then shaders/grid.wgsl, then the NULL-ended `files` of shaders/. */
int pt_gpu_add_shader(pt_gpu_plan *plan, const char *constants, const char *const *files);
/* Likewise, with the files of another folder. */
int pt_gpu_add_shader_from(pt_gpu_plan *plan, const pt_asset *folder, const char *constants,
                           const char *const *files);

void pt_gpu_add_pass(pt_gpu_plan *plan, const pt_gpu_pass *pass);
void pt_gpu_add_read(pt_gpu_plan *plan, pt_gpu_range range);

uint64_t pt_gpu_plan_output_bytes(const pt_gpu_plan *plan);

/* Reports the plan's failure, or has the host carry it out. */
bool pt_gpu_plan_run(const pt_gpu_plan *plan, pt_gpu_host *host, pt_gpu_outcome *outcome, pt_error *error);
