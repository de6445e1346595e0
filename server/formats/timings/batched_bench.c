/* A row of llama-batched-bench: B prompts of PP tokens, then TG steps of them all. Its JSON has the settings
 * in each row; its Markdown has them in a line above. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/timings/cells.h"
#include "formats/timings/record.h"

static const char *const settings[] = {"n_batch",        "n_ubatch",     "flash_attn", "is_pp_shared",
                                       "is_tg_separate", "n_gpu_layers", "n_threads"};

static bool add_settings(pt_record *record) {
    for (size_t i = 0; i < PT_COUNT(settings); i++) {
        char mark[32];
        int length = snprintf(mark, sizeof mark, " %s = ", settings[i]);
        const char *at = strstr(record->log.settings, mark);
        if (at && !pt_cell_of(record->cells, settings[i]) &&
            !cJSON_AddNumberToObject(record->cells, settings[i], strtod(at + length, NULL)))
            return false;
    }
    return true;
}

/* The scenario supplies what a table without its line of settings leaves out. */
static bool add_setup(cJSON *cells) {
    double chunk_tokens = fmin(pt_cell_number(cells, "n_batch", NAN), pt_cell_number(cells, "n_ubatch", NAN));
    double flash = pt_cell_number(cells, "flash_attn", NAN);
    return (isnan(chunk_tokens) || cJSON_AddNumberToObject(cells, "chunk_tokens", chunk_tokens)) &&
           (isnan(flash) || cJSON_AddBoolToObject(cells, "flash_attention", flash != 0));
}

/* Only the loader tells the cache's format. */
static bool add_cache(const pt_record *record, pt_error *error) {
    const pt_llama_load *load = &record->log.load;
    if (strcmp(load->key_type, load->value_type) != 0)
        return pt_fail(error, PT_UNSUPPORTED,
                       "K and V differ in format; only a cache of one format is modelled");
    return !*load->key_type || cJSON_AddStringToObject(record->cells, "kv", load->key_type) ||
           pt_fail_memory(error);
}

bool pt_read_batched_bench(pt_record *record, pt_timed *timed, pt_warnings *warnings, pt_error *error) {
    cJSON *cells = record->cells;
    if (!add_settings(record) || !add_setup(cells)) return pt_fail_memory(error);
    double prompt = pt_cell_number(cells, "pp", NAN), steps = pt_cell_number(cells, "tg", NAN),
           batch = pt_cell_number(cells, "pl|b", NAN);
    double prefill_rate = pt_cell_number(cells, "speed_pp|s_pp_t/s", NAN),
           decode_rate = pt_cell_number(cells, "speed_tg|s_tg_t/s", NAN);
    if (!(batch > 0 && prompt + steps > 0) || (prompt > 0 && !(prefill_rate > 0)) ||
        (steps > 0 && !(decode_rate > 0)))
        return pt_fail(error, PT_INVALID,
                       "a row of llama-batched-bench needs PP, TG, B and their tokens a second");
    if (batch > 1 && pt_cell_number(cells, "is_tg_separate", 0) != 0)
        return pt_fail(error, PT_UNSUPPORTED,
                       "the sequences were decoded one at a time (-tgs), which is not modelled");
    if (batch > 1 && pt_cell_number(cells, "is_pp_shared", 0) != 0) {
        pt_warn(warnings,
                "Batches that share their prompt (-pps) may read its cache once or for each sequence, "
                "so their decode times were left out.");
        batch = 1;
        steps = 0;
    }
    if (!add_cache(record, error) || !pt_read_llama_model(record, &timed->stated, error) ||
        !pt_read_llama_devices(record, timed, warnings, error))
        return false;
    if (!timed->stated.parameters || timed->stated.presence == PT_GPU_UNSTATED)
        pt_warn(warnings, "llama-batched-bench's table names no model, device or format of the cache, so the "
                          "scenario's are trusted.");

    bool ok =
        cJSON_AddNumberToObject(cells, "batch", batch) && cJSON_AddNumberToObject(cells, "cached_tokens", 0);
    if (ok && prompt > 0)
        ok = cJSON_AddNumberToObject(cells, "prompt_tokens", prompt) &&
             cJSON_AddNumberToObject(cells, "prefill_seconds", batch * prompt / prefill_rate);
    if (ok && steps > 0)
        ok = cJSON_AddNumberToObject(cells, "context", prompt + ceil(steps / 2)) &&
             cJSON_AddNumberToObject(cells, "decode_seconds", batch / decode_rate);
    return ok || pt_fail_memory(error);
}
