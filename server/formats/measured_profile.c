#include "formats/measured_profile.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "formats/curves.h"
#include "formats/profile.h"

#define PROBES "Measured by the probes of pertoken "
#define BY_HAND "; set by hand: "

typedef struct {
    const char *name;         /* in the record, and in `source` */
    const char *parent, *key; /* in the profile */
    size_t offset;            /* in pt_device_limits */
    double unit;
} figure;

static const figure figures[] = {
    {"memory_gib", NULL, "memory_gib", offsetof(pt_device_limits, memory_bytes), PT_GIB},
    {"bandwidth_gb_s", NULL, "bandwidth_gb_s", offsetof(pt_device_limits, bytes_per_s), 1e9},
    {"f32_tflops", "tflops", "f32", offsetof(pt_device_limits, flops_per_s), 1e12},
    {"call_seconds", NULL, "call_seconds", offsetof(pt_device_limits, call_seconds), 1},
    {"int8_tflops", "tflops", "int8", offsetof(pt_device_limits, int8_per_s), 1e12},
};
#define MEMORY (&figures[0])
#define INT8 (&figures[4])
#define FIGURES_END (figures + PT_COUNT(figures))

void pt_measured_profile_id(const pt_bench_target *target, const char *device_name,
                            char id[PT_PROFILE_ID_BYTES]) {
    /* The hash tells apart devices that differ only in what the readable part leaves out. */
    enum { HASH_BYTES = sizeof "-abcd" };
    size_t length = (size_t)snprintf(id, PT_PROFILE_ID_BYTES, "%s-", pt_backend_names[target->backend]);
    for (const unsigned char *at = (const unsigned char *)device_name; *at; at++)
        if (length < PT_PROFILE_ID_BYTES - HASH_BYTES && (isalnum(*at) || id[length - 1] != '-'))
            id[length++] = isalnum(*at) ? (char)tolower(*at) : '-';
    uint32_t hash = pt_hash(pt_hash(PT_HASH_START, device_name), target->browser_id);
    snprintf(id + length - (id[length - 1] == '-'), HASH_BYTES, "-%04x", hash >> 16);
}

/* These two are NAN where there is no such figure. */
static double shown(const cJSON *profile, const figure *f) {
    return cJSON_GetNumberValue(pt_json_get(f->parent ? pt_json_get(profile, f->parent) : profile, f->key));
}

static double probed(const cJSON *profile, const figure *f) {
    const cJSON *measured = pt_json_get(profile, "measured"), *record = pt_json_get(measured, "probed");
    if (record) return cJSON_GetNumberValue(pt_json_get(record, f->name));
    /* Release 0.1.0 kept no record apart from the figures themselves. */
    bool was_probed =
        pt_json_get(measured, "backend") && f != INT8 && !(f == MEMORY && pt_measured_gpu_name(profile));
    return was_probed ? shown(profile, f) : NAN;
}

static bool is_set_by_hand(const cJSON *profile, const figure *f) {
    return !isnan(shown(profile, f)) && shown(profile, f) != probed(profile, f);
}

const char *pt_measured_gpu_name(const cJSON *profile) {
    const cJSON *measured = pt_json_get(profile, "measured");
    const char *cpu = pt_backend_names[PT_BACKEND_CPU];
    if (strcmp(pt_json_text(measured, "backend", cpu), cpu) == 0) return NULL;
    return pt_json_text(measured, "device", pt_json_text(profile, "name", ""));
}

bool pt_findings_read(const cJSON *profile, pt_findings *found) {
    const cJSON *measured = pt_json_get(profile, "measured");
    pt_device_limits *limits = &found->limits;
    *limits = (pt_device_limits){.software = cJSON_IsTrue(pt_json_get(measured, "software"))};
    for (const figure *f = figures; f < FIGURES_END; f++)
        *(double *)((char *)limits + f->offset) = fmax(probed(profile, f) * f->unit, 0);
    snprintf(limits->name, sizeof limits->name, "%s",
             pt_json_text(measured, "device", pt_json_text(profile, "name", "")));
    snprintf(found->date, sizeof found->date, "%s", pt_json_text(measured, "date", ""));
    pt_curves_read(measured, found->curves);
    return limits->bytes_per_s > 0 && limits->flops_per_s > 0;
}

/* To the four digits that a probe can claim. */
static double found_figure(const pt_device_limits *limits, const figure *f) {
    char digits[32];
    snprintf(digits, sizeof digits, "%.4g", *(const double *)((const char *)limits + f->offset) / f->unit);
    return strtod(digits, NULL);
}

static bool is_known(const pt_device_limits *limits, const figure *f) {
    return (f != MEMORY && f != INT8) || found_figure(limits, f) > 0;
}

static bool put_record(cJSON *measured, const pt_device_limits *limits) {
    cJSON *record = cJSON_CreateObject();
    bool ok = pt_json_set(measured, "probed", record);
    for (const figure *f = figures; f < FIGURES_END; f++)
        ok =
            ok && (!is_known(limits, f) || cJSON_AddNumberToObject(record, f->name, found_figure(limits, f)));
    return ok;
}

static bool put_measured(cJSON *profile, const pt_findings *found) {
    cJSON *measured = cJSON_CreateObject();
    return pt_json_set(profile, "measured", measured) &&
           cJSON_AddStringToObject(measured, "backend", pt_backend_names[found->backend]) &&
           cJSON_AddStringToObject(measured, "device", found->limits.name) &&
           cJSON_AddBoolToObject(measured, "software", found->limits.software) &&
           cJSON_AddStringToObject(measured, "date", found->date) && put_record(measured, &found->limits) &&
           pt_curves_put(measured, found->curves);
}

static bool put_figure(cJSON *profile, const figure *f, double value) {
    cJSON *parent = f->parent ? (cJSON *)pt_json_get(profile, f->parent) : profile;
    if (!parent) parent = cJSON_AddObjectToObject(profile, f->parent);
    return parent && pt_json_set(parent, f->key, cJSON_CreateNumber(value));
}

static bool names_probes(const char *source) {
    return strncmp(source, PROBES, strlen(PROBES)) == 0;
}

static bool is_probed_peak(const char *key) {
    for (const figure *f = figures; f < FIGURES_END; f++)
        if (f->parent && strcmp(f->key, key) == 0) return true;
    return false;
}

/* `lead` is the source, of which any earlier list is dropped. */
static bool put_source(cJSON *profile, const char *lead) {
    const char *list = strstr(lead, BY_HAND), *separator = BY_HAND;
    pt_out source = {0};
    pt_out_bytes(&source, lead, list ? (size_t)(list - lead) : strlen(lead));
    for (const figure *f = figures; f < FIGURES_END; f++) {
        if (!is_set_by_hand(profile, f)) continue;
        pt_out_format(&source, "%s%s", separator, f->name);
        separator = ", ";
    }
    const cJSON *peak;
    cJSON_ArrayForEach (peak, pt_json_get(profile, "tflops")) {
        if (is_probed_peak(peak->string)) continue;
        pt_out_format(&source, "%s%s_tflops", separator, peak->string);
        separator = ", ";
    }
    bool ok = !source.failed && pt_json_set(profile, "source", cJSON_CreateString(source.text));
    pt_out_release(&source);
    return ok;
}

static cJSON *new_profile(const char *id, const pt_findings *found) {
    cJSON *profile = cJSON_CreateObject();
    if (cJSON_AddNumberToObject(profile, "version", PT_PROFILE_VERSION) &&
        cJSON_AddStringToObject(profile, "id", id) &&
        cJSON_AddStringToObject(profile, "name", found->limits.name) &&
        cJSON_AddStringToObject(profile, "class", found->backend == PT_BACKEND_CPU ? "cpu" : "webgpu"))
        return profile;
    cJSON_Delete(profile);
    return NULL;
}

cJSON *pt_profile_with_findings(const cJSON *profile, const char *id, const pt_findings *found,
                                bool keeps_rates, pt_error *error) {
    const pt_device_limits *limits = &found->limits;
    cJSON *next = profile ? cJSON_Duplicate(profile, true) : new_profile(id, found);
    bool ok = next;
    for (const figure *f = figures; f < FIGURES_END; f++) {
        bool stays = !is_known(limits, f) || (is_set_by_hand(profile, f) && (keeps_rates || f == MEMORY));
        ok = ok && (stays || put_figure(next, f, found_figure(limits, f)));
    }
    bool has_own_source = keeps_rates && !names_probes(pt_json_text(profile, "source", PROBES));
    const char *source = limits->software ? PROBES PT_VERSION ", on a software adapter" : PROBES PT_VERSION;
    if (ok && put_measured(next, found) && (has_own_source || put_source(next, source))) return next;
    cJSON_Delete(next);
    pt_error_set(error, PT_INTERNAL, "out of memory");
    return NULL;
}

void pt_measured_profile_migrate(cJSON *profile) {
    static const char note[] =
        "WebGPU does not report a device's memory: memory_gib is its largest buffer, up to 4 GiB.";
    if (!pt_measured_gpu_name(profile) || strcmp(pt_json_text(profile, "notes", ""), note) != 0) return;
    cJSON_DeleteItemFromObjectCaseSensitive(profile, "notes");
    if (shown(profile, MEMORY) <= 4) cJSON_DeleteItemFromObjectCaseSensitive(profile, MEMORY->key);
}

/* An edit to a profile that has no record would become the record. */
static bool inherit_record(cJSON *profile, const cJSON *before) {
    cJSON *measured = (cJSON *)pt_json_get(profile, "measured");
    pt_findings found;
    bool is_edited = false;
    for (const figure *f = figures; f < FIGURES_END; f++)
        is_edited |= !isnan(shown(profile, f)) && shown(profile, f) != shown(before, f);
    if (!cJSON_IsObject(measured) || pt_json_get(measured, "probed") || !is_edited ||
        !pt_findings_read(before, &found))
        return true;
    return put_record(measured, &found.limits);
}

bool pt_measured_profile_disclaim(cJSON *profile, const cJSON *before, pt_error *error) {
    const char *source = pt_json_text(profile, "source", "");
    return (inherit_record(profile, before) && (!names_probes(source) || put_source(profile, source))) ||
           pt_fail_memory(error);
}
