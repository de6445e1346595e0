/* A file of timings: a table or llama-bench's output. Or what a browser says of its adapter and of a plan. */
#include <stdlib.h>

#include "api/calibrate.h"
#include "api/engines.h"
#include "formats/plan.h"
#include "fuzz.h"

/* What a fit writes must be a calibration that can be stored and used. */
static void check_calibration(const pt_out *out) {
    cJSON *json = fuzz_check_reply(out);
    pt_hardware hardware = {0};
    pt_engine engine;
    pt_error error;
    if (!pt_calibration_read(fuzz_app(), json, &hardware, &engine, &(pt_warnings){0}, &error))
        fuzz_fail("a calibration cannot be read back: %s", error.text);
    cJSON_Delete(json);
}

static void calibrate(const char *file, size_t size) {
    cJSON *scenario = cJSON_Parse("{\"model\": \"llama-3.2-1b\", \"hardware\": \"rtx-4090\"}");
    pt_out out = {0};
    pt_error error = {0};
    pt_out_object(&out, NULL);
    bool ok = pt_calibrate_on_file(fuzz_app(), scenario, file, size, &out, &error);
    pt_out_end(&out);
    if (ok)
        check_calibration(&out);
    else
        fuzz_check_refusal(&error);
    pt_out_release(&out);
    cJSON_Delete(scenario);
}

static void hear_browser(const cJSON *json) {
    uint32_t words[4];
    pt_gpu_outcome outcome = {.output = words};
    pt_gpu_adapter adapter;
    pt_error error = {0};
    if (!pt_adapter_read(pt_json_get(json, "adapter"), &adapter, &error)) fuzz_check_refusal(&error);
    if (!pt_outcome_read(pt_json_get(json, "outcome"), sizeof words, &outcome, &error))
        fuzz_check_refusal(&error);
    else if (outcome.sample_count < 1 || !(outcome.sample_seconds[0] > 0))
        fuzz_fail("an outcome has no time");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    cJSON *json = pt_json_parse((const char *)data, size, "the body", &(pt_error){0});
    if (pt_json_get(json, "outcome"))
        hear_browser(json);
    else
        calibrate((const char *)data, size);
    cJSON_Delete(json);
    return 0;
}
