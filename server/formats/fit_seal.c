#include "formats/fit_seal.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"

/* A seal is these hashes in a row, the last two only if a host was timed. The first covers the engine and all
 * the constants. */
typedef enum { CONSTANTS, BANDS, DEVICE, HOST_BANDS, HOST, PART_COUNT } part;
enum { DIGITS = 8 };

typedef struct {
    char text[PART_COUNT * DIGITS + 1];
} seal;

/* A sum, so that a program which sorts the members has changed nothing. */
static uint32_t hash_numbers(const cJSON *calibration, const char *key) {
    uint32_t sum = 0;
    const cJSON *member;
    cJSON_ArrayForEach (member, pt_json_get(calibration, key)) {
        char entry[128];
        snprintf(entry, sizeof entry, "%s.%s=%.9g", key, member->string ? member->string : "",
                 member->valuedouble);
        sum += pt_hash(PT_HASH_START, entry);
    }
    return sum;
}

static uint32_t hash_rates(const pt_hardware *hardware) {
    char rates[160];
    int length = snprintf(rates, sizeof rates, "%.6g %.6g %.6g", hardware->bytes_per_s,
                          hardware->flops_per_s[PT_MATH_F32], hardware->flops_per_s[PT_MATH_F16]);
    if (hardware->is_cpu)
        snprintf(rates + length, sizeof rates - (size_t)length, " %d %.6g", hardware->cores,
                 hardware->link_bytes_per_s);
    return pt_hash(PT_HASH_START, rates);
}

static seal seal_of(const cJSON *calibration, uint32_t device, uint32_t host) {
    uint32_t constants =
        pt_hash(PT_HASH_START, pt_json_text(calibration, "engine", "")) +
        cJSON_IsTrue(pt_json_get(calibration, "on_cpu")) + hash_numbers(calibration, "constants") +
        hash_numbers(calibration, "serving_constants") + hash_numbers(calibration, "host_constants");
    const uint32_t parts[PART_COUNT] = {constants, hash_numbers(calibration, "bands"), device,
                                        hash_numbers(calibration, "host_bands"), host};
    seal s;
    for (size_t i = 0; i < PART_COUNT; i++) snprintf(s.text + i * DIGITS, DIGITS + 1, "%08" PRIx32, parts[i]);
    return s;
}

/* False if the stored seal lacks that part. */
static bool differs(const char *stored, const seal *now, part which) {
    size_t start = (size_t)which * DIGITS;
    return strlen(stored) > start && strncmp(stored + start, now->text + start, DIGITS) != 0;
}

bool pt_fit_seal(cJSON *calibration, const pt_hardware *device, const pt_hardware *host, pt_error *error) {
    bool has_host = pt_json_get(calibration, "host");
    seal s = seal_of(calibration, hash_rates(device), has_host ? hash_rates(host) : 0);
    if (!has_host) s.text[(size_t)HOST_BANDS * DIGITS] = '\0';
    return pt_json_set(calibration, "seal", cJSON_CreateString(s.text)) || pt_fail_memory(error);
}

bool pt_fit_suits(const cJSON *calibration, pt_fit_members members, const pt_hardware *hardware) {
    seal now = seal_of(NULL, hash_rates(hardware), hash_rates(hardware));
    return !differs(pt_json_text(calibration, "seal", ""), &now, members == PT_HOST_FIT ? HOST : DEVICE);
}

static bool same_member(const cJSON *a, const cJSON *b, const char *key) {
    return pt_json_same(pt_json_get(a, key), pt_json_get(b, key));
}

bool pt_fit_disclaim(cJSON *calibration, const cJSON *before, pt_error *error) {
    static const char *const warning = "It was edited by hand, so its fit's errors and bands were dropped.";
    /* One from release 0.1.0 has no seal, and is known by its errors. */
    bool is_same_fit = pt_json_get(before, "errors") && same_member(calibration, before, "errors");
    seal now = seal_of(calibration, 0, 0), fitted = is_same_fit ? seal_of(before, 0, 0) : now;
    const char *stored = pt_json_text(calibration, "seal", fitted.text);
    bool has_moved = is_same_fit && !(same_member(calibration, before, "hardware") &&
                                      same_member(calibration, before, "host"));
    if (strncmp(stored, now.text, DIGITS) == 0 && !has_moved) return true;

    /* Bands that were edited too are the user's own, as are a host's where none was timed. */
    if (!differs(stored, &now, BANDS)) cJSON_DeleteItemFromObjectCaseSensitive(calibration, "bands");
    if (strlen(stored) > (size_t)HOST_BANDS * DIGITS && !differs(stored, &now, HOST_BANDS))
        cJSON_DeleteItemFromObjectCaseSensitive(calibration, "host_bands");
    cJSON_DeleteItemFromObjectCaseSensitive(calibration, "errors");
    cJSON_DeleteItemFromObjectCaseSensitive(calibration, "seal");
    return pt_json_set(calibration, "warnings", cJSON_CreateStringArray(&warning, 1)) ||
           pt_fail_memory(error);
}
