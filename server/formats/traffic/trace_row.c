#include "formats/traffic/trace_row.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/names.h"
#include "formats/files.h"
#include "formats/traffic/date.h"

/* As formats/table.h spells them: in lower case, with "_" for a space. */
/* clang-format off */
static const char *const time_columns[] = {
    "timestamp", "time", "seconds", "arrival", "arrival_time", "arrived_at", "arrival_seconds", "time_s",
    "timestamp_s", "timestamp_ms", "time_ms", "arrival_ms", NULL};
const char *const pt_input_columns[] = {
    "contexttokens", "context_tokens", "request_tokens", "input_length", "prompt_tokens", "input_tokens",
    "num_prefill_tokens", "prompt_length", "prompt_len", "input_len", "prompt", "input", "isl", NULL};
static const char *const output_columns[] = {
    "generatedtokens", "generated_tokens", "response_tokens", "output_length", "output_tokens",
    "completion_tokens", "num_decode_tokens", "output_len", "output", "osl", NULL};
static const char *const cached_columns[] = {"cached_tokens", "cached", NULL};
/* clang-format on */

static const struct {
    const char *const *spellings;
    const char *meaning; /* NULL: it may be left out */
} kinds[PT_TRACE_COLUMNS] = {{time_columns, "the time of arrival"},
                             {pt_input_columns, "the prompt's tokens"},
                             {output_columns, "the output's tokens"},
                             {cached_columns, NULL}};

/* As seconds since 1970 that is the year 5138, and as milliseconds 1973. */
static const double MOST_SECONDS = 1e11;

static const char *layout_of(const pt_trace_columns *c, bool has_mooncake_form) {
    const char *input = c->names[PT_INPUT_COLUMN];
    if (strcmp(c->names[PT_TIME_COLUMN], "timestamp") != 0) return "plain";
    if (strcmp(input, "contexttokens") == 0) return "azure";
    if (strcmp(input, "request_tokens") == 0) return "burstgpt";
    return strcmp(input, "input_length") == 0 && has_mooncake_form ? "mooncake" : "plain";
}

bool pt_find_trace_columns(bool (*has)(const void *header, const char *name), const void *header,
                           bool is_json, pt_trace_columns *c, pt_error *error) {
    for (pt_trace_column kind = 0; kind < PT_TRACE_COLUMNS; kind++) {
        const char *const *name = kinds[kind].spellings;
        while (*name && !has(header, *name)) name++;
        c->names[kind] = *name;
        char list[300];
        if (!*name && kinds[kind].meaning)
            return pt_fail(error, PT_INVALID, "nothing gives %s; name it one of %s", kinds[kind].meaning,
                           pt_names_join(kinds[kind].spellings, list, sizeof list));
    }
    c->layout = layout_of(c, is_json || has(header, "hash_ids"));
    c->time_unit =
        strcmp(c->layout, "mooncake") == 0 || pt_has_suffix(c->names[PT_TIME_COLUMN], "_ms") ? 1e-3 : 1;
    return true;
}

/* A table leaves "1,250" as text, since that could be a thousand. Between semicolons it is not. NAN if it is
 * no number. */
static double number_in(const pt_trace_columns *c, const cJSON *value) {
    if (!cJSON_IsString(value) || !c->has_decimal_commas) return cJSON_GetNumberValue(value);
    char digits[sizeof "999,999"], *end;
    if (snprintf(digits, sizeof digits, "%s", value->valuestring) >= (int)sizeof digits ||
        !strchr(digits, ','))
        return NAN;
    *strchr(digits, ',') = '.';
    double number = strtod(digits, &end);
    return *end ? NAN : number;
}

static bool read_time(const pt_trace_columns *c, const cJSON *row, double *seconds, pt_error *error) {
    const char *name = c->names[PT_TIME_COLUMN];
    const cJSON *value = pt_json_get(row, name);
    char quote[PT_QUOTE_BYTES];
    if (cJSON_IsString(value) && pt_read_date(value->valuestring, seconds)) return true;
    *seconds = number_in(c, value) * c->time_unit;
    if (isnan(*seconds))
        return pt_fail(error, PT_INVALID,
                       "%s is %s; it must be a number, or a date like 2024-05-10 14:30:00.25", name,
                       pt_json_quote(value, quote));
    return fabs(*seconds) < MOST_SECONDS ||
           pt_fail(error, PT_INVALID, "%s is %s, which is too large to be in %s", name,
                   pt_json_quote(value, quote),
                   c->time_unit == 1 ? "seconds; if those are milliseconds, name the column timestamp_ms"
                                     : "milliseconds");
}

static bool read_tokens(const pt_trace_columns *c, const cJSON *row, pt_trace_column kind, int *tokens,
                        pt_error *error) {
    const cJSON *value = c->names[kind] ? pt_json_get(row, c->names[kind]) : NULL;
    if (!kinds[kind].meaning && (!value || cJSON_IsNull(value))) return true;
    return pt_json_int_in_file(value, c->names[kind], 0, PT_MAX_LENGTH, tokens, error);
}

static bool record_blocks(pt_recording *recording, const cJSON *ids, int input_tokens, pt_error *error) {
    char quote[PT_QUOTE_BYTES];
    if (!cJSON_IsArray(ids))
        return pt_fail(error, PT_INVALID, "hash_ids is %s; it must be a list", pt_json_quote(ids, quote));
    int count = cJSON_GetArraySize(ids), blocks = (int)pt_ceil_div(input_tokens, PT_PREFIX_BLOCK_TOKENS);
    if (count > blocks)
        return pt_fail(error, PT_INVALID,
                       "there are %d hash_ids for %d tokens, but each must stand for a block of %d", count,
                       input_tokens, PT_PREFIX_BLOCK_TOKENS);
    if (recording->prefix_count > PT_MAX_TRACE_BLOCKS - count)
        return pt_fail(error, PT_INVALID, "the hash_ids pass their limit of %d in all", PT_MAX_TRACE_BLOCKS);
    for (const cJSON *id = ids->child; id; id = id->next) {
        if (!cJSON_IsNumber(id))
            return pt_fail(error, PT_INVALID, "hash_ids has %s; each must be a number",
                           pt_json_quote(id, quote));
        uint64_t bits;
        memcpy(&bits, &id->valuedouble, sizeof bits); /* a hash may be larger than any integer */
        if (!pt_record_block(recording, bits, error)) return false;
    }
    return true;
}

/* In a table, the list is text. */
static bool read_blocks(pt_recording *recording, const cJSON *ids, int input_tokens, pt_error *error) {
    if (!ids || cJSON_IsNull(ids)) return true;
    if (!cJSON_IsString(ids)) return record_blocks(recording, ids, input_tokens, error);
    cJSON *list = pt_json_parse_up_to(ids->valuestring, strlen(ids->valuestring), PT_MAX_TRACE_ROW_BYTES,
                                      "hash_ids", error);
    bool ok = list && record_blocks(recording, list, input_tokens, error);
    cJSON_Delete(list);
    return ok;
}

bool pt_read_trace_row(pt_trace_file *trace, const pt_trace_columns *c, const cJSON *row, int line,
                       pt_error *error) {
    pt_recorded q = {.line = line};
    if (!read_time(c, row, &q.seconds, error) ||
        !read_tokens(c, row, PT_INPUT_COLUMN, &q.input_tokens, error) ||
        !read_tokens(c, row, PT_OUTPUT_COLUMN, &q.output_tokens, error) ||
        !read_tokens(c, row, PT_CACHED_COLUMN, &q.cached_tokens, error))
        return false;
    if (q.cached_tokens > q.input_tokens)
        return pt_fail(error, PT_INVALID, "%s is %d, but it must be a part of the prompt's %d tokens",
                       c->names[PT_CACHED_COLUMN], q.cached_tokens, q.input_tokens);
    if (!q.input_tokens || !q.output_tokens) {
        trace->skipped++;
        return true;
    }
    q.cached_tokens = (int)pt_min(q.cached_tokens, q.input_tokens - 1); /* the last token gives the logits */
    return pt_record_request(&trace->recording, q, error) &&
           read_blocks(&trace->recording, pt_json_get(row, "hash_ids"), q.input_tokens, error);
}
