/* A row of llama-bench. Its Markdown has shorter names than its CSV and JSON, and leaves out each setting
 * that is at its default. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/timings/cells.h"
#include "formats/timings/record.h"

enum { USUAL_BATCH = 2048, USUAL_MICRO_BATCH = 512 };

/* The defaults became -fa auto and -ngl -1. Before, they were -fa 0 and -ngl 99. */
enum { AUTO_FLASH_BUILD = 9437 };

typedef struct {
    double prompt, generated, depth, tokens_per_s;
} test;

static double number_after(const char *text, const char *mark) {
    const char *at = strcasestr(text, mark);
    return at ? strtod(at + strlen(mark), NULL) : 0;
}

/* The table writes a test as "pp512", "tg128 @ d4096" or "pp512+tg128". */
static test test_of(const cJSON *cells) {
    const char *name = pt_cell_text(cells, "test"), *at = strchr(name, '@');
    return (test){
        pt_cell_number(cells, "n_prompt", number_after(name, "pp")),
        pt_cell_number(cells, "n_gen", number_after(name, "tg")),
        pt_cell_number(cells, "n_depth", at ? number_after(at, "d") : 0),
        pt_cell_number(cells, "avg_ts|t/s", 0),
    };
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

/* "auto", or -1, turns it on wherever the backend has it. A file that cannot say leaves it to the scenario.
 */
static bool add_flash_attention(const pt_record *record, pt_warnings *warnings) {
    cJSON *cells = record->cells;
    int build = pt_llama_build(record);
    bool is_on = true;
    if (pt_cell_of(cells, "flash_attn|fa")) {
        is_on = pt_cell_number(cells, "flash_attn|fa", 0) != 0 &&
                strcasecmp(pt_cell_text(cells, "flash_attn|fa"), "off") != 0;
    } else if (build && build < AUTO_FLASH_BUILD) {
        is_on = false;
        pt_warn(warnings, "There is no fa column, which in build %d means that flash attention was off.",
                build);
    } else if (!build) {
        pt_warn(warnings,
                "There is no fa column and no build number. Flash attention is taken to be on, as it is from "
                "build %d, unless `flash_attention` is false.",
                AUTO_FLASH_BUILD);
        return true;
    }
    return cJSON_AddBoolToObject(cells, "flash_attention", is_on);
}

bool pt_read_llama_bench(pt_record *record, pt_timed *timed, pt_warnings *warnings, pt_error *error) {
    cJSON *cells = record->cells;
    test t = test_of(cells);
    char quote[PT_QUOTE_BYTES];
    if (!(t.tokens_per_s > 0 && isfinite(t.tokens_per_s)))
        return pt_fail(error, PT_INVALID, "the tokens a second are %s, which cannot be read as one rate",
                       pt_json_quote(pt_cell_of(cells, "avg_ts|t/s"), quote));
    if (!(t.prompt + t.generated > 0))
        return pt_fail(error, PT_INVALID, "the test cannot be read; it must be such as pp512 or tg128");
    if (pt_cell_number(cells, "embeddings|embd", 0) != 0)
        return pt_fail(error, PT_UNSUPPORTED,
                       "the run made embeddings; only the making of tokens is modelled");
    const char *kv = pt_json_text(cells, "type_k", "f16");
    if (strcmp(kv, pt_json_text(cells, "type_v", "f16")) != 0)
        return pt_fail(error, PT_UNSUPPORTED,
                       "type_k and type_v differ; only a cache of one format is modelled");
    if (!pt_read_llama_model(record, &timed->stated, error) ||
        !pt_read_llama_devices(record, timed, warnings, error))
        return false;

    double chunk_tokens = fmin(pt_cell_number(cells, "n_batch", USUAL_BATCH),
                               pt_cell_number(cells, "n_ubatch", USUAL_MICRO_BATCH));
    cJSON_DeleteItemFromObjectCaseSensitive(cells, "model"); /* a description, not a preset's id */
    return (add_timing(cells, t) && cJSON_AddNumberToObject(cells, "batch", 1) &&
            cJSON_AddNumberToObject(cells, "chunk_tokens", chunk_tokens) &&
            cJSON_AddStringToObject(cells, "kv", kv) && add_flash_attention(record, warnings)) ||
           pt_fail_memory(error);
}
