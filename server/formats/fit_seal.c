#include "formats/fit_seal.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"

/* Its parts stand for the engine and its constants, for the bands, and for the device. */
enum { PART = 8, SEAL_BYTES = 3 * PART + 1 };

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

/* All but the last part. */
static const char *seal_of(const cJSON *calibration, char seal[SEAL_BYTES]) {
    uint32_t engine = pt_hash(PT_HASH_START, pt_json_text(calibration, "engine", ""));
    snprintf(seal, SEAL_BYTES, "%08" PRIx32 "%08" PRIx32,
             engine + hash_numbers(calibration, "constants") + hash_numbers(calibration, "serving_constants"),
             hash_numbers(calibration, "bands"));
    return seal;
}

static const char *device_part(const pt_hardware *hardware, char part[PART + 1]) {
    char rates[128];
    snprintf(rates, sizeof rates, "%.6g %.6g %.6g", hardware->bytes_per_s, hardware->flops_per_s[PT_MATH_F32],
             hardware->flops_per_s[PT_MATH_F16]);
    snprintf(part, PART + 1, "%08" PRIx32, pt_hash(PT_HASH_START, rates));
    return part;
}

bool pt_fit_seal(cJSON *calibration, const pt_hardware *timed, pt_error *error) {
    char seal[SEAL_BYTES];
    seal_of(calibration, seal);
    device_part(timed, seal + strlen(seal));
    return pt_json_set(calibration, "seal", cJSON_CreateString(seal)) || pt_fail_memory(error);
}

bool pt_fit_suits(const cJSON *calibration, const pt_hardware *hardware) {
    char part[PART + 1];
    const char *seal = pt_json_text(calibration, "seal", "");
    return strlen(seal) != SEAL_BYTES - 1 ||
           strcmp(seal + SEAL_BYTES - 1 - PART, device_part(hardware, part)) == 0;
}

static bool same_member(const cJSON *a, const cJSON *b, const char *key) {
    return pt_json_same(pt_json_get(a, key), pt_json_get(b, key));
}

bool pt_fit_disclaim(cJSON *calibration, const cJSON *before, pt_error *error) {
    static const char *const warning = "It was edited by hand, so its fit's errors and bands were dropped.";
    char now[SEAL_BYTES], fitted[SEAL_BYTES] = "";
    seal_of(calibration, now);
    /* One from release 0.1.0 has no seal, and is known by its errors. */
    bool is_same_fit = pt_json_get(before, "errors") && same_member(calibration, before, "errors");
    if (is_same_fit) seal_of(before, fitted);
    const char *seal = pt_json_text(calibration, "seal", is_same_fit ? fitted : now);
    if (strncmp(seal, now, PART) == 0 && (!is_same_fit || same_member(calibration, before, "hardware")))
        return true;

    bool has_own_bands = strlen(seal) > PART && strncmp(seal + PART, now + PART, PART) != 0;
    if (!has_own_bands) cJSON_DeleteItemFromObjectCaseSensitive(calibration, "bands");
    cJSON_DeleteItemFromObjectCaseSensitive(calibration, "errors");
    cJSON_DeleteItemFromObjectCaseSensitive(calibration, "seal");
    return pt_json_set(calibration, "warnings", cJSON_CreateStringArray(&warning, 1)) ||
           pt_fail_memory(error);
}
