/* What holds for every reply of /training and /training/layouts. */
#include <math.h>
#include <stdio.h>

#include "fuzz.h"

static double number_in(const cJSON *object, const char *key) {
    return cJSON_GetNumberValue(pt_json_get(object, key));
}

static void check_sum(const char *what, double parts, double whole) {
    if (!(whole > 0 && fabs(parts - whole) <= 1e-9 * whole))
        fuzz_fail("the parts of %s come to %g, not %g", what, parts, whole);
}

static void check_forecast(const cJSON *forecast) {
    const cJSON *figure, *part;
    cJSON_ArrayForEach (figure, forecast) {
        char low[64], high[64];
        snprintf(low, sizeof low, "%s_low", figure->string);
        snprintf(high, sizeof high, "%s_high", figure->string);
        if (number_in(forecast, low) > figure->valuedouble || number_in(forecast, high) < figure->valuedouble)
            fuzz_fail("%s is outside its band", figure->string);
    }
    double seconds = 0;
    cJSON_ArrayForEach (part, pt_json_get(forecast, "spent")) seconds += number_in(part, "seconds");
    check_sum("a step", seconds, number_in(forecast, "step_seconds"));
}

static void check_memory(const cJSON *memory) {
    static const char *const parts[] = {"weight_bytes",     "gradient_bytes", "optimiser_bytes",
                                        "activation_bytes", "gathered_bytes", "buffer_bytes",
                                        "overhead_bytes"};
    double bytes = 0, total = number_in(memory, "total_bytes");
    for (size_t i = 0; i < PT_COUNT(parts); i++) bytes += number_in(memory, parts[i]);
    check_sum("the memory", bytes, total);
    if (cJSON_IsTrue(pt_json_get(memory, "fits")) && total > number_in(memory, "budget_bytes"))
        fuzz_fail("%g bytes are said to fit in fewer", total);
}

/* The reply to it is checked in turn, and being possible has no offers of its own. */
static void check_offer(const cJSON *fields, const cJSON *offer, double tokens_per_s) {
    cJSON *asked = cJSON_Duplicate(fields, true);
    const cJSON *change;
    cJSON_DeleteItemFromObjectCaseSensitive(asked, "days");
    cJSON_DeleteItemFromObjectCaseSensitive(asked, "limit");
    cJSON_ArrayForEach (change, pt_json_get(offer, "changes"))
        pt_json_set(asked, change->string, cJSON_Duplicate(change, true));
    cJSON *reply = fuzz_post("/training", asked, "", 0);
    if (!cJSON_IsTrue(pt_json_get(reply, "possible")) ||
        number_in(pt_json_get(reply, "forecast"), "tokens_per_s") != tokens_per_s)
        fuzz_fail("an offer does not work as it says: %s", cJSON_PrintUnformatted(offer));
    cJSON_Delete(reply);
    cJSON_Delete(asked);
}

static void check_run(const cJSON *run) {
    check_forecast(pt_json_get(run, "forecast"));
    check_memory(pt_json_get(run, "memory"));
}

void fuzz_check_training(const cJSON *fields, const cJSON *reply) {
    const cJSON *layouts = pt_json_get(reply, "layouts"), *offer;
    if (pt_json_get(reply, "forecast")) check_run(reply);
    if (layouts && !layouts->child == !pt_json_get(reply, "reason"))
        fuzz_fail("a search must have either layouts or a reason");
    cJSON_ArrayForEach (offer, layouts) {
        double tokens_per_s = number_in(pt_json_get(offer, "forecast"), "tokens_per_s");
        check_run(offer);
        if (number_in(pt_json_get(offer->next, "forecast"), "tokens_per_s") > tokens_per_s)
            fuzz_fail("a layout comes before a faster one");
        if (offer == layouts->child) check_offer(fields, offer, tokens_per_s);
    }
    cJSON_ArrayForEach (offer, pt_json_get(reply, "remedies"))
        check_offer(fields, offer, number_in(offer, "tokens_per_s"));
}
