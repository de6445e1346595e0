#include "attention/webgpu/plan.h"

#include <assert.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/grow.h"

extern const pt_asset pt_gpu_shader_files[];

/* To start a dispatch and wait for the one before, however little it does. */
static const double least_pass_seconds = 5e-6;

pt_gpu_plan *pt_gpu_plan_new(const pt_gpu_adapter *adapter) {
    pt_gpu_plan *plan = calloc(1, sizeof *plan);
    if (!plan) return NULL;
    plan->adapter = *adapter;
    plan->copies = 1;
    plan->submission_seconds = PT_GPU_SUBMISSION_SECONDS;
    plan->buffer_room = 1; /* so that index 0 is always harmless */
    plan->buffers = calloc(1, sizeof *plan->buffers);
    if (plan->buffers) return plan;
    free(plan);
    return NULL;
}

void pt_gpu_plan_free(pt_gpu_plan *plan) {
    if (!plan) return;
    for (int i = 0; i < plan->buffer_count; i++) free(plan->buffers[i].data);
    for (int i = 0; i < plan->shader_count; i++) free(plan->shaders[i]);
    free(plan->buffers);
    free(plan->passes);
    free(plan->reads);
    free(plan);
}

void pt_gpu_plan_fail(pt_gpu_plan *plan, pt_error_kind kind, const char *format, ...) {
    if (plan->failure.kind) return;
    plan->failure.kind = kind;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(plan->failure.text, sizeof plan->failure.text, format, arguments);
    va_end(arguments);
}

static bool is_under_limit(pt_gpu_plan *plan, int count, int limit, const char *what) {
    if (count >= limit)
        pt_gpu_plan_fail(plan, PT_UNSUPPORTED, "the work needs more than the limit of %d %s on %s", limit,
                         what, plan->adapter.name);
    return !plan->failure.kind;
}

/* The array, with room for one more unless the plan has failed. */
static void *with_room(pt_gpu_plan *plan, void *array, int count, int *room, size_t item_bytes) {
    if (count < *room) return array;
    void *grown = pt_grown(array, room, item_bytes);
    if (!grown) pt_gpu_plan_fail(plan, PT_INTERNAL, "out of memory");
    return grown ? grown : array;
}

int pt_gpu_add_buffer(pt_gpu_plan *plan, const char *what, uint64_t bytes, const void *data) {
    assert(bytes > 0);
    /* Shaders read up to 16 bytes at a time. */
    pt_gpu_buffer buffer = {.bytes = (bytes + 15) / 16 * 16};
    if (buffer.bytes > plan->adapter.max_buffer_bytes)
        pt_gpu_plan_fail(plan, PT_UNSUPPORTED,
                         "%s would take %.2f GiB of memory; a buffer on %s holds at most %.2f GiB", what,
                         (double)bytes / PT_GIB, plan->adapter.name,
                         (double)plan->adapter.max_buffer_bytes / PT_GIB);
    plan->buffers = with_room(plan, plan->buffers, plan->buffer_count, &plan->buffer_room, sizeof buffer);
    if (!is_under_limit(plan, plan->buffer_count, PT_GPU_MAX_BUFFERS, "buffers")) return 0;
    if (data) {
        buffer.data = calloc(1, buffer.bytes);
        if (buffer.data)
            memcpy(buffer.data, data, bytes);
        else
            pt_gpu_plan_fail(plan, PT_INTERNAL, "out of memory");
    }
    plan->buffers[plan->buffer_count] = buffer;
    return plan->buffer_count++;
}

static const char *shader_file(const pt_asset *folder, const char *name) {
    const pt_asset *file = pt_asset_find(folder, name);
    assert(file);
    return file->data;
}

int pt_gpu_add_shader(pt_gpu_plan *plan, const char *constants, const char *const *files) {
    return pt_gpu_add_shader_from(plan, pt_gpu_shader_files, constants, files);
}

int pt_gpu_add_shader_from(pt_gpu_plan *plan, const pt_asset *folder, const char *constants,
                           const char *const *files) {
    const char *grid = shader_file(pt_gpu_shader_files, "grid.wgsl");
    size_t size = strlen(constants) + strlen(grid) + 1;
    for (int i = 0; files[i]; i++) size += strlen(shader_file(folder, files[i]));
    char *text = malloc(size);
    if (!text) {
        pt_gpu_plan_fail(plan, PT_INTERNAL, "out of memory");
        return 0;
    }
    char *end = stpcpy(stpcpy(text, constants), grid);
    for (int i = 0; files[i]; i++) end = stpcpy(end, shader_file(folder, files[i]));

    for (int i = 0; i < plan->shader_count; i++)
        if (strcmp(plan->shaders[i], text) == 0) {
            free(text);
            return i;
        }
    if (!is_under_limit(plan, plan->shader_count, PT_GPU_MAX_SHADERS, "shaders")) {
        free(text);
        return 0;
    }
    plan->shaders[plan->shader_count] = text;
    return plan->shader_count++;
}

void pt_gpu_add_pass(pt_gpu_plan *plan, const pt_gpu_pass *pass) {
    plan->passes = with_room(plan, plan->passes, plan->pass_count, &plan->pass_room, sizeof *pass);
    if (!is_under_limit(plan, plan->pass_count, PT_GPU_MAX_PASSES, "passes")) return;
    plan->passes[plan->pass_count] = *pass;
    plan->passes[plan->pass_count++].seconds = fmax(pass->seconds, least_pass_seconds);
}

void pt_gpu_add_read(pt_gpu_plan *plan, pt_gpu_range range) {
    plan->reads = with_room(plan, plan->reads, plan->read_count, &plan->read_room, sizeof range);
    if (!is_under_limit(plan, plan->read_count, PT_GPU_MAX_READS, "reads")) return;
    assert(!plan->buffers[range.buffer].rotated && range.offset_bytes % 4 == 0 && range.bytes % 4 == 0);
    plan->reads[plan->read_count++] = range;
}

uint64_t pt_gpu_plan_output_bytes(const pt_gpu_plan *plan) {
    uint64_t bytes = 0;
    for (int i = 0; i < plan->read_count; i++) bytes += plan->reads[i].bytes;
    return bytes;
}

bool pt_gpu_plan_run(const pt_gpu_plan *plan, pt_gpu_host *host, pt_gpu_outcome *outcome, pt_error *error) {
    if (plan->failure.kind) return pt_fail(error, plan->failure.kind, "%s", plan->failure.text);
    return host->run(host, plan, outcome, error);
}
