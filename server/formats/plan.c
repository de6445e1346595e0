#include "formats/plan.h"

#include <math.h>
#include <stdio.h>

#include "formats/base64.h"
#include "formats/fields.h"

typedef struct {
    const char *name;
    bool software, subgroups, f16;
    double max_buffer_bytes, max_binding_bytes;
    int max_workgroup_bytes, max_invocations, max_groups;
} adapter_json;

/* The least of each is what WebGPU promises of every adapter. */
#define LIMIT(member, kind, least, most, name)                                                               \
    { PT_FIELD(adapter_json, member, kind), 0, least, most, .required = true, .doc = "the adapter's " name }

static const pt_field adapter_fields[] = {
    {PT_FIELD(adapter_json, name, TEXT), .max = 127, .required = true, .doc = "what to call the GPU"},
    {PT_FIELD(adapter_json, software, BOOL), .required = true, .doc = "whether it is emulated on the CPU"},
    {PT_FIELD(adapter_json, subgroups, BOOL), .doc = "whether it has the feature subgroups"},
    {PT_FIELD(adapter_json, f16, BOOL), .doc = "whether it has the feature shader-f16"},
    LIMIT(max_buffer_bytes, REAL, 1 << 28, 0x1p62, "maxBufferSize"),
    LIMIT(max_binding_bytes, REAL, 1 << 27, 0x1p62, "maxStorageBufferBindingSize"),
    LIMIT(max_workgroup_bytes, INT, 16384, INT32_MAX, "maxComputeWorkgroupStorageSize"),
    LIMIT(max_invocations, INT, 128, INT32_MAX, "maxComputeInvocationsPerWorkgroup"),
    LIMIT(max_groups, INT, 65535, INT32_MAX, "maxComputeWorkgroupsPerDimension"),
    {0},
};

bool pt_adapter_read(const cJSON *json, pt_gpu_adapter *adapter, pt_error *error) {
    adapter_json read;
    if (!pt_fields_read(json, "adapter.", adapter_fields, &read, error)) return false;
    *adapter =
        (pt_gpu_adapter){.software = read.software,
                         .max_buffer_bytes = (uint64_t)read.max_buffer_bytes,
                         .max_binding_bytes = (uint64_t)read.max_binding_bytes,
                         .max_workgroup_bytes = read.max_workgroup_bytes,
                         .max_invocations = read.max_invocations,
                         .max_groups = read.max_groups,
                         .features = (read.subgroups ? PT_GPU_SUBGROUPS : 0) | (read.f16 ? PT_GPU_F16 : 0)};
    snprintf(adapter->name, sizeof adapter->name, "%s", read.name);
    return true;
}

static void write_words(pt_out *out, const char *key, const uint32_t *words, uint64_t count) {
    pt_out_array(out, key);
    for (uint64_t i = 0; i < count; i++) pt_out_number(out, NULL, words[i]);
    pt_out_end(out);
}

static void write_ranges(pt_out *out, const char *key, const pt_gpu_range *ranges, int count) {
    pt_out_array(out, key);
    for (int i = 0; i < count; i++) {
        pt_out_object(out, NULL);
        pt_out_number(out, "buffer", ranges[i].buffer);
        pt_out_number(out, "offset_bytes", (double)ranges[i].offset_bytes);
        pt_out_number(out, "bytes", (double)ranges[i].bytes);
        pt_out_end(out);
    }
    pt_out_end(out);
}

static void write_buffer(pt_out *out, const pt_gpu_buffer *buffer) {
    pt_out_object(out, NULL);
    pt_out_number(out, "bytes", (double)buffer->bytes);
    pt_out_bool(out, "rotated", buffer->rotated);
    if (buffer->data) write_words(out, "words", buffer->data, buffer->bytes / 4);
    pt_out_end(out);
}

static void write_pass(pt_out *out, const pt_gpu_pass *pass) {
    pt_out_object(out, NULL);
    pt_out_number(out, "shader", pass->shader);
    write_words(out, "groups", pass->groups, PT_COUNT(pass->groups));
    write_words(out, "uniforms", pass->uniforms, PT_COUNT(pass->uniforms));
    write_ranges(out, "bindings", pass->bindings, pass->binding_count);
    pt_out_number(out, "seconds", pass->seconds);
    pt_out_number(out, "stage", pass->stage);
    pt_out_end(out);
}

static void write_timing(pt_out *out, const pt_gpu_timing *timing) {
    pt_out_object(out, "timing");
    pt_out_number(out, "min_samples", timing->min_samples);
    pt_out_number(out, "max_samples", timing->max_samples);
    pt_out_number(out, "max_calls", timing->max_calls);
    pt_out_number(out, "batch_seconds", timing->batch_seconds);
    pt_out_number(out, "budget_seconds", timing->budget_seconds);
    pt_out_end(out);
}

void pt_plan_write(pt_out *out, const pt_gpu_plan *plan) {
    pt_out_object(out, NULL);
    pt_out_array(out, "buffers");
    for (int i = 0; i < plan->buffer_count; i++) write_buffer(out, &plan->buffers[i]);
    pt_out_end(out);
    pt_out_array(out, "shaders");
    for (int i = 0; i < plan->shader_count; i++) pt_out_string(out, NULL, plan->shaders[i]);
    pt_out_end(out);
    pt_out_array(out, "passes");
    for (int i = 0; i < plan->pass_count; i++) write_pass(out, &plan->passes[i]);
    pt_out_end(out);
    write_ranges(out, "reads", plan->reads, plan->read_count);
    pt_out_number(out, "setup_passes", plan->setup_passes);
    pt_out_number(out, "copies", plan->copies);
    pt_out_number(out, "stage_count", plan->stage_count);
    pt_out_number(out, "submission_seconds", plan->submission_seconds);
    write_timing(out, &plan->timing);
    pt_out_end(out);
}

typedef struct {
    const cJSON *sample_seconds, *stage_seconds, *words;
    const char *base64;
    bool timestamps;
} outcome_json;

static const pt_field outcome_fields[] = {
    {PT_FIELD(outcome_json, sample_seconds, JSON), .required = true, .doc = "the times of one call"},
    {PT_FIELD(outcome_json, timestamps, BOOL), .doc = "whether the GPU's own clock gave them"},
    {PT_FIELD(outcome_json, stage_seconds, JSON), .doc = "the time of each stage in one call"},
    {PT_FIELD(outcome_json, base64, TEXT), .max = PT_MAX_OUTCOME_BYTES, .doc = "what was read back"},
    {PT_FIELD(outcome_json, words, JSON), .doc = "or the same as 32-bit words"},
    {0},
};

static int count_within(const cJSON *list, double least, double most, bool whole) {
    int count = 0;
    for (const cJSON *item = cJSON_IsArray(list) ? list->child : NULL; item; item = item->next, count++) {
        double value = cJSON_GetNumberValue(item);
        if (!(value >= least && value <= most) || (whole && value != floor(value))) return -1;
    }
    return count;
}

static bool read_words(const cJSON *list, uint64_t bytes, uint32_t *words, pt_error *error) {
    if (count_within(list, 0, UINT32_MAX, true) != (int64_t)bytes / 4)
        return pt_refuse(error, "outcome.words", "must be a list of %llu unsigned 32-bit numbers",
                         (unsigned long long)bytes / 4);
    const cJSON *item;
    cJSON_ArrayForEach (item, list) *words++ = (uint32_t)item->valuedouble;
    return true;
}

static bool read_base64(const char *text, uint64_t bytes, void *output, pt_error *error) {
    size_t letters;
    if (!pt_base64_check(text, &letters) || pt_base64_bytes(letters) != bytes)
        return pt_refuse(error, "outcome.base64", "must be the base64 of %llu bytes",
                         (unsigned long long)bytes);
    pt_base64_decode(text, bytes, output);
    return true;
}

static void copy_numbers(const cJSON *list, double *numbers) {
    const cJSON *item;
    cJSON_ArrayForEach (item, list) *numbers++ = item->valuedouble;
}

bool pt_outcome_read(const cJSON *json, uint64_t output_bytes, pt_gpu_outcome *outcome, pt_error *error) {
    outcome_json read;
    if (!pt_fields_read(json, "outcome.", outcome_fields, &read, error)) return false;
    int samples = count_within(read.sample_seconds, 1e-9, 1e3, false);
    if (samples < 1 || samples > PT_GPU_MAX_SAMPLES)
        return pt_refuse(error, "outcome.sample_seconds",
                         "must be a list of 1 to %d times, each from 1e-9 to 1000", PT_GPU_MAX_SAMPLES);
    /* Noise can make a difference of two times negative. */
    int stages = count_within(read.stage_seconds, -1e3, 1e3, false);
    if (stages < 0 || stages > PT_GPU_MAX_STAGES ||
        (read.stage_seconds && !cJSON_IsArray(read.stage_seconds)))
        return pt_refuse(error, "outcome.stage_seconds",
                         "must be a list of at most %d times, each from -1000 to 1000", PT_GPU_MAX_STAGES);
    if (!read.base64 == !read.words)
        return pt_refuse(error, "outcome", "must have exactly one of base64 and words");

    outcome->sample_count = samples;
    outcome->stage_count = stages;
    outcome->timestamps = read.timestamps;
    copy_numbers(read.sample_seconds, outcome->sample_seconds);
    copy_numbers(read.stage_seconds, outcome->stage_seconds);
    return read.base64 ? read_base64(read.base64, output_bytes, outcome->output, error)
                       : read_words(read.words, output_bytes, outcome->output, error);
}
