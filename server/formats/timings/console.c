#include "formats/timings/console.h"

#include <string.h>

#include "formats/timings/cells.h"

#define BAR "\xE2\x94\x82"    /* between the cells of GenAI-Perf's table */
#define CORNER "\xE2\x94\x94" /* at its foot */

typedef struct {
    const char *label, *key;
} label;

/* A value follows its label, after a colon or a bar. */
static const label figures[] = {
    {"Backend", "backend"},
    {"Traffic request rate", "request_rate"},
    {"Request rate configured (RPS)", "request_rate"},
    {"Maximum request concurrency", "max_concurrency"},
    {"Max request concurrency", "max_concurrency"},
    {"Max reqeuest concurrency", "max_concurrency"}, /* as SGLang once spelt it */
    {"Successful requests", "completed"},
    {"Failed requests", "failed"},
    {"Benchmark duration (s)", "duration"},
    {"Total input tokens", "total_input_tokens"},
    {"Total generated tokens", "total_output_tokens"},
    {"Total generated tokens (retokenized)", "total_output_tokens_retokenized"},
    {"Accept length", "accept_length"},
    {"Acceptance length", "accept_length"},
    {"Mean E2E Latency (ms)", "mean_e2e_latency_ms"},
    {"Mean TTFT (ms)", "mean_ttft_ms"},
    {"Mean TPOT (ms)", "mean_tpot_ms"},
    {"Mean ITL (ms)", "mean_itl_ms"},
    /* GenAI-Perf's, whose first column is the mean. */
    {"Time to first token (ms)", "mean_ttft_ms"},
    {"Inter token latency (ms)", "mean_tpot_ms"},
    {"Input sequence length", "mean_input_tokens"},
    {"Input sequence length (tokens)", "mean_input_tokens"},
    {"Output sequence length", "mean_output_tokens"},
    {"Output sequence length (tokens)", "mean_output_tokens"},
    {"Request throughput (per sec)", "request_throughput"},
    {0},
};

/* In the line where Python prints the tool's arguments: Namespace(seed=0, model='gpt2'). */
static const label arguments[] = {
    {"backend=", "backend"},
    {"model=", "model_id"},
    {"num_prompts=", "num_prompts"},
    {"request_rate=", "request_rate"},
    {"max_concurrency=", "max_concurrency"},
    {"pd_separated=", "pd_separated"},
    {0},
};

/* Values stay text, which pt_cell_number reads. */
static bool put(cJSON *cells, const char *key, const char *value, size_t length) {
    char text[PT_STATED_BYTES];
    while (length && value[length - 1] == ' ') length--;
    pt_state(text, value, length);
    cJSON_DeleteItemFromObjectCaseSensitive(cells, key);
    if (strcmp(text, "None") == 0 || strcmp(text, "False") == 0) return true;
    return cJSON_AddStringToObject(cells, key, text);
}

static bool read_arguments(cJSON *cells, const char *list) {
    for (const label *argument = arguments; argument->label; argument++) {
        const char *at = strstr(list, argument->label);
        while (at && at[-1] != ' ' && at[-1] != '(') at = strstr(at + 1, argument->label);
        if (!at) continue;
        at += strlen(argument->label);
        at += *at == '\'';
        if (!put(cells, argument->key, at, strcspn(at, "',)"))) return false;
    }
    return true;
}

/* NULL if the line does not have that label. A log may put its own words before it. */
static const char *value_of(const char *line, const char *text) {
    const char *at = strcasestr(line, text);
    if (!at) return NULL;
    at += strlen(text);
    at += strspn(at, " ");
    size_t mark = *at == ':' || *at == '|' ? 1 : strncmp(at, BAR, strlen(BAR)) == 0 ? strlen(BAR) : 0;
    return mark ? at + mark + strspn(at + mark, " \t") : NULL;
}

bool pt_console_read(cJSON *cells, const char *line) {
    const char *list = strstr(line, "Namespace(");
    if (list) return read_arguments(cells, list);
    if (!strpbrk(line, ":|" BAR)) return true;
    for (const label *figure = figures; figure->label; figure++) {
        const char *value = value_of(line, figure->label);
        if (value) return put(cells, figure->key, value, strlen(value));
    }
    return true;
}

bool pt_console_has_results(const cJSON *cells) {
    return pt_cell_of(cells, "completed|mean_ttft_ms|mean_output_tokens");
}

bool pt_console_ends_run(const cJSON *cells, const char *line) {
    return pt_console_has_results(cells) &&
           (strstr(line, "=====") || strstr(line, CORNER) || strstr(line, "Namespace(") ||
            (pt_cell_of(cells, "completed") && value_of(line, "Successful requests")));
}
