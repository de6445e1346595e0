#include "formats/llama_bench.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/names.h"
#include "model/quantise.h"

/* "-ngl 99", and "-ngl -1" in later builds, put every layer on the GPU. */
enum { ALL_LAYERS = 99 };

/* The Markdown table leaves out -b and -ub while they have these values. */
enum { USUAL_BATCH = 2048, USUAL_MICRO_BATCH = 512 };

typedef struct {
    double prompt, generated, depth, tokens_per_s;
} test;

bool pt_is_llama_bench(const cJSON *row) {
    return pt_json_get(row, "avg_ts") || pt_json_get(row, "t/s");
}

/* Also the number that text starts with, as in "151.2 ± 0.4". */
static double number_of(const cJSON *value, double fallback) {
    if (cJSON_IsBool(value)) return cJSON_IsTrue(value);
    if (cJSON_IsString(value)) return strtod(value->valuestring, NULL);
    return cJSON_IsNumber(value) ? value->valuedouble : fallback;
}

/* The Markdown table has shorter names for its columns. */
static const cJSON *either(const cJSON *row, const char *key, const char *short_key) {
    const cJSON *value = pt_json_get(row, key);
    return value ? value : pt_json_get(row, short_key);
}

static double number_after(const char *text, const char *mark) {
    const char *at = strstr(text, mark);
    return at ? strtod(at + strlen(mark), NULL) : 0;
}

/* The table writes a test as "pp512", "tg128 @ d4096" or "pp512+tg128". */
static test test_of(const cJSON *row) {
    const char *name = pt_json_text(row, "test", "");
    return (test){
        number_of(pt_json_get(row, "n_prompt"), number_after(name, "pp")),
        number_of(pt_json_get(row, "n_gen"), number_after(name, "tg")),
        number_of(pt_json_get(row, "n_depth"), number_after(name, "@ d")),
        number_of(either(row, "avg_ts", "t/s"), 0),
    };
}

/* "llama 8B Q4_K - Medium" is q4_k_m. NULL if it names no scheme of ours. */
static const char *scheme_of(const char *description) {
    char words[128] = " ";
    size_t length = 1;
    for (const char *at = description; *at && length + 2 < sizeof words; at++) {
        if (strncmp(at, " - ", 3) == 0 && isalpha((unsigned char)at[3])) {
            words[length++] = '_';
            words[length++] = (char)tolower((unsigned char)at[3]);
            break;
        }
        words[length++] = (char)tolower((unsigned char)*at);
    }
    if (strstr(words, " mxfp4 moe")) return "mxfp4_moe";
    if (strstr(words, " q2_k_m")) return "q2_k";
    if (strstr(words, " iq3_s mix")) return "iq3_m";
    for (char *rest = NULL, *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        if (pt_name_index(pt_scheme_names, word) > 0)
            return pt_scheme_names[pt_name_index(pt_scheme_names, word)];
    return NULL;
}

static bool add_timing(cJSON *row, test t) {
    double seconds = (t.prompt + t.generated) / t.tokens_per_s;
    if (t.prompt == 0) /* the rate is a mean over the run, so it is that of its middle */
        return cJSON_AddNumberToObject(row, "context", t.depth + ceil(t.generated / 2)) &&
               cJSON_AddNumberToObject(row, "decode_seconds", 1 / t.tokens_per_s);
    return cJSON_AddNumberToObject(row, "cached_tokens", t.depth) &&
           cJSON_AddNumberToObject(row, "prompt_tokens", t.prompt) &&
           cJSON_AddNumberToObject(row, "output_tokens", t.generated + 1) &&
           cJSON_AddNumberToObject(row, t.generated > 0 ? "request_seconds" : "prefill_seconds", seconds);
}

bool pt_read_llama_bench(cJSON *row, pt_error *error) {
    test t = test_of(row);
    if (!(t.tokens_per_s > 0 && t.prompt + t.generated > 0))
        return pt_fail(error, PT_INVALID, "the test or its tokens a second cannot be read");
    const char *kv = pt_json_text(row, "type_k", "f16");
    if (strcmp(kv, pt_json_text(row, "type_v", "f16")) != 0)
        return pt_fail(error, PT_UNSUPPORTED,
                       "type_k and type_v differ; only a cache of one format is modelled");

    if (number_of(either(row, "n_cpu_moe", "ncmoe"), 0) > 0 ||
        number_of(either(row, "no_kv_offload", "nkvo"), 0) > 0)
        return pt_fail(error, PT_UNSUPPORTED,
                       "experts or the cache stayed on the CPU; a model split with the CPU is not modelled");

    const char *scheme = scheme_of(pt_json_text(row, "model_type", pt_json_text(row, "model", "")));
    double parameters = number_of(pt_json_get(row, "model_n_params"), 0),
           layers = number_of(either(row, "n_gpu_layers", "ngl"), -1);
    const char *backend = cJSON_GetStringValue(either(row, "backends", "backend"));
    if (backend && (strcmp(backend, "CPU") == 0 || strcmp(backend, "BLAS") == 0)) layers = 0;
    const char *rounded = pt_json_text(row, "params", NULL);
    if (rounded) parameters = strtod(rounded, NULL) * (strchr(rounded, 'M') ? 1e6 : 1e9);
    bool flash = number_of(either(row, "flash_attn", "fa"), 0) != 0;
    double chunk_tokens = fmin(number_of(pt_json_get(row, "n_batch"), USUAL_BATCH),
                               number_of(pt_json_get(row, "n_ubatch"), USUAL_MICRO_BATCH));
    cJSON_DeleteItemFromObjectCaseSensitive(row, "model"); /* a description, not a preset's id */

    return (add_timing(row, t) && cJSON_AddNumberToObject(row, "batch", 1) &&
            cJSON_AddNumberToObject(row, "chunk_tokens", chunk_tokens) &&
            cJSON_AddStringToObject(row, "kv", kv) && cJSON_AddBoolToObject(row, "flash_attention", flash) &&
            (!scheme || cJSON_AddStringToObject(row, "weights", scheme)) &&
            (parameters <= 0 || cJSON_AddNumberToObject(row, "parameters", parameters)) &&
            (layers < 0 || layers >= ALL_LAYERS || cJSON_AddNumberToObject(row, "gpu_layers", layers))) ||
           pt_fail_memory(error);
}
