#include "formats/profile.h"

#include <stdio.h>
#include <string.h>

#include "place/engine.h"

typedef struct {
    int version, devices_per_node, cores;
    bool stored;
    const char *id, *name, *class, *kernel_class, *engine, *source, *notes;
    double memory_gib, bandwidth_gb_s, link_gb_s, node_link_gb_s, call_seconds, tdp_w;
    const cJSON *tflops, *measured;
} profile;

typedef struct {
    double f32, f16, bf16, f16_acc16, fp8, int8, fp4;
} peaks;

#define PEAK(name)                                                                                           \
    { PT_FIELD(peaks, name, REAL), 0, 1e-9, 1e9, .doc = "TFLOP/s" }
static const pt_field peak_fields[] = {
    PEAK(f32),
    PEAK(f16),
    PEAK(bf16),
    {PT_FIELD(peaks, f16_acc16, REAL), 0, 1e-9, 1e9, .doc = "TFLOP/s with sums in f16, as on a GeForce"},
    PEAK(fp8),
    PEAK(int8),
    PEAK(fp4),
    {0},
};

const pt_field pt_profile_fields[] = {
    {PT_FIELD(profile, version, INT), PT_PROFILE_VERSION, 1, PT_PROFILE_VERSION, .doc = "of this format"},
    {PT_FIELD(profile, id, TEXT), .max = 63, .doc = "what a scenario calls it"},
    {PT_FIELD(profile, name, TEXT), .max = 127, .doc = "what people call it"},
    {PT_FIELD(profile, class, TEXT), .max = 31,
     .doc = "the kind of device, such as nvidia-dc or apple; cpu for a host"},
    {PT_FIELD(profile, kernel_class, TEXT), .max = 31,
     .doc = "the class whose kernels it runs, if not its own"},
    {PT_FIELD(profile, engine, TEXT), .max = 31,
     .doc = "its default engine for all formats, if not its class's"},
    {PT_FIELD(profile, memory_gib, REAL), 0, 1e-3, 1e7,
     .doc = "its memory in GiB, as its driver reports it; only a measured GPU's may be unknown",
     .label = "Device memory", .unit = "GiB", PT_SWEEPS(8, 256)},
    {PT_FIELD(profile, bandwidth_gb_s, REAL), 0, 1e-6, 1e9, .required = true,
     .doc = "its memory bandwidth in GB/s", .label = "Memory bandwidth", .unit = "GB/s",
     PT_SWEEPS(100, 10000)},
    {PT_FIELD(profile, tflops, JSON), .members = peak_fields,
     .doc =
         "its dense peaks, such as {\"f16\": 989}; only a CPU's may be left out, and then follow its cores"},
    {PT_FIELD(profile, cores, INT), 0, 1, PT_MAX_CORES, .doc = "of a CPU: the physical ones that are used"},
    {PT_FIELD(profile, link_gb_s, REAL), 0, 1e-6, 1e9,
     .doc = "one way, to the other devices of a node; of a host, to a card", .label = "Link bandwidth",
     .unit = "GB/s", PT_SWEEPS(10, 1000)},
    {PT_FIELD(profile, devices_per_node, INT), 0, 1, 1 << 20, .doc = "how many that link joins"},
    {PT_FIELD(profile, node_link_gb_s, REAL), 0, 1e-6, 1e9, .doc = "one way for each device, between nodes"},
    {PT_FIELD(profile, call_seconds, REAL), 0, 0, 10, .doc = "the measured cost of starting a kernel"},
    {PT_FIELD(profile, tdp_w, REAL), 0, 0, 1e6, .doc = "its rated power in watts"},
    {PT_FIELD(profile, source, TEXT), .max = 2000, .doc = "where the figures come from"},
    {PT_FIELD(profile, notes, TEXT), .max = 2000, .doc = "which figures are weak, and why"},
    {PT_FIELD(profile, stored, BOOL), .doc = "set in lists, on a profile that is not built in"},
    {PT_FIELD(profile, measured, JSON), .shape = PT_SHAPE_OBJECT, .doc = "how and when it was probed"},
    {0},
};

/* `field` holds the profile in a request. */
static bool refuse_member(const char *field, const char *member, const char *text, pt_error *error) {
    char path[PT_FIELD_PATH_BYTES];
    snprintf(path, sizeof path, "%s.%s", field, member);
    return pt_refuse(error, path, "%s", text);
}

static bool read_members(const cJSON *json, const char *field, profile *p, peaks *t, pt_error *error) {
    char path[PT_FIELD_PATH_BYTES], peaks_path[PT_FIELD_PATH_BYTES];
    snprintf(path, sizeof path, "%s.", field);
    snprintf(peaks_path, sizeof peaks_path, "%s.tflops.", field);
    if (!pt_fields_read(json, path, pt_profile_fields, p, error) ||
        !pt_fields_read(p->tflops, peaks_path, peak_fields, t, error))
        return false;
    if (!p->memory_gib && !p->measured)
        return refuse_member(field, "memory_gib", "is required: its memory in GiB", error);
    if (!p->engine || pt_engine_find(p->engine)) return true;
    char text[PT_MESSAGE_BYTES];
    snprintf(text, sizeof text, "is \"%s\"; it must be a built-in engine, such as llama.cpp", p->engine);
    return refuse_member(field, "engine", text, error);
}

bool pt_profile_read(const cJSON *json, pt_hardware *hardware, pt_error *error) {
    return pt_profile_read_as(json, "hardware", "", hardware, error);
}

bool pt_profile_read_as(const cJSON *json, const char *field, const char *usual_class, pt_hardware *hardware,
                        pt_error *error) {
    profile p;
    peaks t;
    if (!read_members(json, field, &p, &t, error)) return false;
    if (!p.class) p.class = usual_class;
    bool is_cpu = strcmp(p.class, PT_CPU_CLASS) == 0;
    double half = t.f16 ? t.f16 : t.bf16 ? t.bf16 : t.f16_acc16;
    if (t.f32 + half + t.fp8 + t.int8 + t.fp4 == 0 && !is_cpu)
        return refuse_member(field, "tflops",
                             p.tflops ? "is empty; it needs one of f32, f16, fp8, int8 or fp4"
                                      : "is required: its dense peaks, such as {\"f16\": 989}",
                             error);
    if (p.cores && !is_cpu) return refuse_member(field, "cores", "is only for a profile of class cpu", error);

    *hardware = (pt_hardware){
        .memory_bytes = p.memory_gib * PT_GIB,
        .bytes_per_s = p.bandwidth_gb_s * 1e9,
        .flops_per_s = {t.f32 * 1e12, half * 1e12, t.fp8 * 1e12, t.int8 * 1e12, t.fp4 * 1e12},
        .f16_acc16_flops_per_s = t.f16_acc16 * 1e12,
        .link_bytes_per_s = p.link_gb_s * 1e9,
        .devices_per_node = p.devices_per_node,
        .node_link_bytes_per_s = p.node_link_gb_s * 1e9,
        .cores = p.cores,
        .is_measured = p.measured,
        .call_seconds = p.call_seconds,
    };
    snprintf(hardware->id, sizeof hardware->id, "%s", p.id ? p.id : "custom");
    snprintf(hardware->name, sizeof hardware->name, "%s", p.name ? p.name : hardware->id);
    snprintf(hardware->device_class, sizeof hardware->device_class, "%s", p.class);
    snprintf(hardware->kernel_class, sizeof hardware->kernel_class, "%s",
             p.kernel_class ? p.kernel_class : hardware->device_class);
    snprintf(hardware->usual_engine, sizeof hardware->usual_engine, "%s", p.engine ? p.engine : "");
    if (is_cpu) pt_complete_cpu(hardware);
    return true;
}
