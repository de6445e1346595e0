/* A trace of requests, in any layout. Its length chooses the set-up that plays it. */
#include "fuzz.h"

#define SMALL "\"model\": \"gpt2\", \"hardware\": \"t4\", \"memory_fraction\": 0.1, \"max_sequences\": 8"

static double figure(const cJSON *reply, const char *object, const char *name) {
    return cJSON_GetNumberValue(pt_json_get(pt_json_get(reply, object), name));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const set_ups[] = {"{" SMALL "}",
                                          "{" SMALL ", \"replicas\": 2, \"prefill_fleet\": {}}"};
    cJSON *fields = cJSON_Parse(set_ups[size % PT_COUNT(set_ups)]);
    cJSON *reply = fuzz_post("/serving/trace", fields, (const char *)data, size);
    if (cJSON_IsFalse(pt_json_get(reply, "overloaded")) &&
        figure(reply, "traffic", "requests") + figure(reply, "traffic", "rejected") !=
            figure(reply, "trace", "requests"))
        fuzz_fail("a request was neither served nor rejected");
    cJSON_Delete(reply);
    cJSON_Delete(fields);
    return 0;
}
