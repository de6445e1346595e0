/* What llama.cpp says of the file that it ran: its label, its size and its parameters. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/names.h"
#include "formats/timings/cells.h"
#include "formats/timings/record.h"
#include "model/quantise.h"

static const double MAX_AMOUNT = 1e18;

static const struct {
    const char *name;
    double factor;
} units[] = {{"KiB", 1024}, {"MiB", PT_MIB}, {"GiB", PT_GIB}, {"TiB", 1024 * PT_GIB},
             {"MB", 1e6},   {"GB", 1e9},     {"K", 1e3},      {"M", 1e6},
             {"B", 1e9},    {"T", 1e12}};

/* "llama 8B Q4_K - Medium" is q4_k_m. "auto" if it names no scheme of ours. */
static const char *scheme_of(const char *description) {
    char words[128] = " ";
    size_t length = 1;
    for (const char *at = description; *at && length + 2 < sizeof words; at++) {
        size_t dash = strncmp(at, " - ", 3) == 0              ? 3
                      : strncmp(at, " \xE2\x80\x93 ", 5) == 0 ? 5
                                                              : 0; /* or an editor's */
        if (dash && isalpha((unsigned char)at[dash])) {
            words[length++] = '_';
            words[length++] = (char)tolower((unsigned char)at[dash]);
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
    return "auto";
}

static double unit_of(const char *text) {
    text += strspn(text, "0123456789.,' ");
    for (size_t i = 0; i < PT_COUNT(units); i++)
        if (strncmp(text, units[i].name, strlen(units[i].name)) == 0) return units[i].factor;
    return 1;
}

/* An exact count, or one that is rounded to a unit: "4.58 GiB", "8.03 B". */
static bool read_amount(const cJSON *cells, const char *keys, const char *logged, int64_t *amount,
                        pt_error *error) {
    const cJSON *cell = pt_cell_of(cells, keys);
    if (!cell && !*logged) return true;
    double number = cell ? pt_cell_number(cells, keys, 0) * unit_of(pt_cell_text(cells, keys))
                         : strtod(logged, NULL) * unit_of(logged);
    char quote[PT_QUOTE_BYTES];
    if (!(number >= 0 && number < MAX_AMOUNT))
        return pt_fail(error, PT_INVALID, "%s is %s, which cannot be read as an amount",
                       cell ? cell->string : "the model's size", cell ? pt_json_quote(cell, quote) : logged);
    *amount = llround(number);
    return true;
}

bool pt_read_llama_model(const pt_record *record, pt_stated *stated, pt_error *error) {
    const char *label = pt_cell_text(record->cells, "model_type|model");
    const pt_llama_load *log = &record->log.load;
    pt_state(stated->engine, "llama.cpp", PT_STATED_BYTES);
    pt_state(stated->label, label, PT_STATED_BYTES);
    stated->scheme = pt_name_index(pt_scheme_names, scheme_of(*label ? label : log->file_type));
    return read_amount(record->cells, "model_size|size", log->file_size, &stated->weight_bytes, error) &&
           read_amount(record->cells, "model_n_params|params", log->parameters, &stated->parameters, error);
}
