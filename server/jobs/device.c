#include "jobs/device.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "formats/profile.h"
#include "measure/limits.h"

typedef struct {
    pt_out text; /* its own text is NULL if nothing is stored */
    cJSON *json;
} stored_profile;

static const pt_bench_request *request_of(const pt_device *device) {
    return &device->timer->job->request;
}

static void keep_text(void *out, const char *id, const char *text) {
    (void)id;
    pt_out_text(out, text);
}

/* Release it even after a failure. */
static bool read_stored(const pt_device *device, stored_profile *stored, pt_error *error) {
    *stored = (stored_profile){0};
    if (!pt_store_read_documents(device->store, PT_PROFILE, device->id, keep_text, &stored->text, error))
        return false;
    if (!stored->text.text) return !stored->text.failed || pt_fail_memory(error);
    stored->json = pt_json_parse(stored->text.text, stored->text.length, "the stored profile", error);
    pt_measured_profile_migrate(stored->json);
    return (stored->json && pt_profile_read(stored->json, &(pt_hardware){0}, error)) ||
           pt_fail(error, PT_STORAGE, PT_DAMAGED_DOCUMENT, device->id);
}

static void release_stored(stored_profile *stored) {
    pt_out_release(&stored->text);
    cJSON_Delete(stored->json);
}

/* The curves go, since they were timed beside the limits that this replaces. */
static bool probe(pt_device *device, pt_error *error) {
    pt_findings *found = &device->found;
    struct tm today;
    *found = (pt_findings){.backend = request_of(device)->target.backend};
    strftime(found->date, sizeof found->date, "%Y-%m-%d", gmtime_r(&(time_t){time(NULL)}, &today));
    memset(device->is_disturbed_curve, 0, sizeof device->is_disturbed_curve);
    device->has_news = true;
    return pt_timer_probe(device->timer, &found->limits, error);
}

/* Once in a run, so that a kernel which is simply better than the probe cannot hold it up. */
static bool probe_again(pt_device *device, pt_error *error) {
    if (device->was_revised) return true;
    pt_device_limits before = device->found.limits;
    device->was_revised = true;
    if (!probe(device, error)) return false;
    pt_limits_allow_probe(&device->found.limits, &before);
    return true;
}

static bool time_case(pt_device *device, const pt_bench_case *bench, pt_bench_result *result,
                      pt_error *error) {
    pt_device_limits *limits = &device->found.limits;
    if (!pt_timer_time(device->timer, limits, bench, result, error)) return false;
    if (result->bf16_products || !pt_limits_are_passed(limits, bench, result->median_seconds)) return true;
    if (!probe_again(device, error)) return false;
    pt_limits_allow_case(limits, bench, result->median_seconds);
    device->has_news = true;
    return true;
}

static bool add_yardstick(pt_device *device, int kind, const pt_bench_case *yardstick, pt_error *error) {
    const pt_device_limits *limits = &device->found.limits;
    bool was_revised = device->was_revised;
    pt_bench_result result;
    if (!time_case(device, yardstick, &result, error)) return false;
    if (device->was_revised != was_revised) return true; /* the curves start afresh */
    double seconds = fmax(result.median_seconds - limits->call_seconds,
                          fmax(result.median_seconds / 10, pt_limits_least_seconds(limits, yardstick)));
    pt_curve_add(&device->found.curves[kind], yardstick, seconds);
    device->is_disturbed_curve[kind] |= pt_is_disturbed(request_of(device), pt_bench_disturbance(&result));
    device->has_news = true;
    return true;
}

/* The kind of a curve that this run's predictions need and that lacks a point, or -1. */
static int next_yardstick(const pt_device *device, pt_bench_case *yardstick) {
    const pt_findings *found = &device->found;
    for (int i = 0; i < pt_bench_case_count(request_of(device)); i++) {
        pt_bench_case bench = pt_bench_case_at(request_of(device), i);
        int kind = pt_curve_kind(&bench);
        if (pt_curve_wants(&found->curves[kind], kind, found->limits.flops_per_s, yardstick)) return kind;
    }
    return -1;
}

static bool complete_curves(pt_device *device, pt_error *error) {
    pt_bench_case yardstick;
    for (int kind; (kind = next_yardstick(device, &yardstick)) >= 0;)
        if (!add_yardstick(device, kind, &yardstick, error)) return false;
    return true;
}

/* Older releases did not probe a CPU's products of integers. */
static bool lacks_a_limit(const pt_bench_request *request, const pt_device_limits *limits) {
    return request->scope == PT_SCOPE_TOKEN && request->target.backend == PT_BACKEND_CPU &&
           limits->int8_per_s == 0;
}

bool pt_device_open(pt_device *device, pt_error *error) {
    const pt_bench_request *request = request_of(device);
    pt_findings *found = &device->found;
    stored_profile stored;
    pt_measured_profile_id(&request->target, device->timer->device_name, device->id);
    found->backend = request->target.backend;
    bool ok = read_stored(device, &stored, error);
    device->is_from_store = ok && !request->probe && pt_findings_read(stored.json, found) &&
                            !lacks_a_limit(request, &found->limits);
    release_stored(&stored);
    if (!ok || (!device->is_from_store && !probe(device, error))) return false;
    return (!pt_curves_pass(found->curves, found->limits.bytes_per_s) || probe_again(device, error)) &&
           complete_curves(device, error);
}

bool pt_device_time(pt_device *device, const pt_bench_case *bench, pt_bench_result *result, pt_error *error) {
    return time_case(device, bench, result, error) && complete_curves(device, error);
}

bool pt_device_time_step(pt_device *device, pt_graph *graph, double cold_bytes, pt_token_result *step,
                         pt_error *error) {
    pt_device_limits *limits = &device->found.limits;
    if (!pt_timer_time_step(device->timer, limits, graph, step, error)) return false;
    if (!pt_limits_are_passed_by_step(limits, step, cold_bytes)) return true;
    if (!probe_again(device, error)) return false;
    pt_limits_allow_step(limits, step);
    device->has_news = true;
    return true;
}

static bool is_probe_disturbed(const pt_device *device) {
    return pt_is_disturbed(request_of(device), device->found.limits.disturbance);
}

bool pt_device_is_disturbed(const pt_device *device) {
    bool is_disturbed = is_probe_disturbed(device);
    for (int kind = 0; kind < PT_CURVE_KINDS; kind++) is_disturbed |= device->is_disturbed_curve[kind];
    return is_disturbed;
}

/* Fails with PT_STALE if the user has changed the profile since it was read. */
static bool save(const pt_device *device, const stored_profile *stored, pt_error *error) {
    pt_findings steady = device->found;
    for (int kind = 0; kind < PT_CURVE_KINDS; kind++)
        if (device->is_disturbed_curve[kind] || is_probe_disturbed(device)) steady.curves[kind].count = 0;
    cJSON *profile = pt_profile_with_findings(stored->json, device->id, &steady, true, error);
    pt_out text = {0};
    if (profile) pt_out_tree(&text, NULL, profile);
    bool ok = profile && (!text.failed || pt_fail_memory(error)) &&
              pt_store_save_document(device->store, PT_PROFILE, device->id,
                                     (pt_expected_document){.text = stored->text.text}, text.text, error);
    pt_out_release(&text);
    cJSON_Delete(profile);
    return ok;
}

/* Stored limits that were passed are replaced even after a disturbed probe, since they have only been raised.
 */
static bool is_worth_storing(const pt_device *device) {
    return device->has_news && (!is_probe_disturbed(device) || device->is_from_store);
}

static bool try_to_publish(pt_device *device, pt_error *error) {
    stored_profile stored;
    cJSON_Delete(device->profile);
    bool ok =
        read_stored(device, &stored, error) && (!is_worth_storing(device) || save(device, &stored, error));
    device->profile =
        ok ? pt_profile_with_findings(stored.json, device->id, &device->found, false, error) : NULL;
    release_stored(&stored);
    return device->profile;
}

bool pt_device_publish(pt_device *device, pt_error *error) {
    enum { MAX_TRIES = 3 };
    if (device->profile && !device->has_news) return true;
    for (int tries = 1; !try_to_publish(device, error); tries++)
        if (error->kind != PT_STALE || tries == MAX_TRIES) return false;
    device->has_news = false;
    return true;
}

void pt_device_close(pt_device *device) {
    cJSON_Delete(device->profile);
}
