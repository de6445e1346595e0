/* A load test of a server, by `vllm bench serve`, SGLang's bench_serving, GuideLLM or GenAI-Perf. The lengths
 * that such a tool was asked for are only bounds, so a row has the means of what it got. */
#include <math.h>
#include <string.h>

#include "base/names.h"
#include "formats/timings/cells.h"
#include "formats/timings/record.h"
#include "model/quantise.h"

/* Failed requests loaded the server too, and those that a run's end cut short were the long ones. */
static const double MAX_FAILED_SHARE = 0.05, MAX_UNFINISHED_SHARE = 0.2;

/* A run that stayed this near its cap was held at it, but for its start and its end. */
static const double CAPPED_SHARE = 0.75;

/* So many tokens came in each streamed piece only if they were drafted. A server that streams at intervals
 * sends more. */
static const double FEWEST_DRAFTED = 1.3, MOST_DRAFTED = 4.5;

#define GUIDELLM(metric) "metrics." metric ".successful.mean"
#define SERVER(setting) "server_info." setting "|server_info.server_args." setting

typedef struct {
    const char *words, *meaning;
} synonyms;

/* "openai" and its like name only a protocol. */
static const synonyms engines[] = {
    {"sgl", "sglang"},
    {"vllm", "vllm"},
    {"trt|tensorrt", "tensorrt-llm"},
    {"llama.cpp|llamacpp|ollama", "llama.cpp"},
    {"lmdeploy", "LMDeploy"},
    {"tgi", "TGI"},
    {"deepspeed", "DeepSpeed"},
    {"scalellm", "ScaleLLM"},
    {0},
};

static const synonyms schemes[] = {
    {"mxfp4", "mxfp4"},
    {"fp4", "nvfp4"},
    {"w4a", "int4"}, /* whatever its activations are */
    {"fp8", "fp8"},
    {"int8|w8a8|w8a16|8bit|8-bit", "int8"},
    {"nf4|bnb-4bit", "nf4"},
    {"int4|awq|gptq", "int4"},
    {0},
};

static const char *meaning_of(const synonyms *table, const char *text, const char *fallback) {
    for (; table->words; table++)
        if (pt_holds_any(text, table->words)) return table->meaning;
    return fallback;
}

/* The longest of llama.cpp's mixes that a file is named for; or "auto". */
static const char *mix_in(const char *name) {
    const char *found = NULL;
    for (const char *const *scheme = pt_scheme_names; *scheme; scheme++)
        if (strchr(*scheme, '_') && strcasestr(name, *scheme) && (!found || strlen(*scheme) > strlen(found)))
            found = *scheme;
    return found ? found : "auto";
}

/* Means over the requests that succeeded. */
typedef struct {
    double prompt, output, first_token_seconds, per_token_seconds, requests_per_s;
} means;

static means means_of(const cJSON *cells) {
    double completed = pt_cell_number(cells, "completed", NAN);
    means m = {
        pt_cell_number(cells, "mean_input_tokens|" GUIDELLM("prompt_token_count"),
                       pt_cell_number(cells, "total_input_tokens", NAN) / completed),
        pt_cell_number(cells, "mean_output_tokens|" GUIDELLM("output_token_count"),
                       pt_cell_number(cells, "total_output_tokens", NAN) / completed),
        pt_cell_number(cells, "mean_ttft_ms|" GUIDELLM("time_to_first_token_ms"), NAN) / 1000,
        /* GuideLLM's "time per output token" counts the first. */
        pt_cell_number(cells, "mean_tpot_ms|" GUIDELLM("inter_token_latency_ms"), NAN) / 1000,
        completed / pt_cell_number(cells, "duration", NAN),
    };
    if (isnan(m.per_token_seconds))
        m.per_token_seconds =
            (pt_cell_number(cells, "mean_e2e_latency_ms", NAN) / 1000 - m.first_token_seconds) /
            (m.output - 1);
    if (isnan(m.requests_per_s))
        m.requests_per_s = pt_cell_number(cells, "request_throughput|" GUIDELLM("requests_per_second"), NAN);
    return m;
}

static bool check_requests(const cJSON *cells, pt_error *error) {
    double completed =
        pt_cell_number(cells, "completed|request_totals.successful|metrics.request_totals.successful", NAN);
    double failed = pt_cell_number(cells, "failed|request_totals.errored|metrics.request_totals.errored",
                                   pt_cell_number(cells, "num_prompts", completed) - completed);
    double unfinished =
        pt_cell_number(cells, "request_totals.incomplete|metrics.request_totals.incomplete", 0);
    if (failed > MAX_FAILED_SHARE * (completed + failed))
        return pt_fail(error, PT_UNSUPPORTED, "%.0f of the %.0f requests failed", failed, completed + failed);
    if (unfinished > MAX_UNFINISHED_SHARE * (completed + unfinished))
        return pt_fail(error, PT_UNSUPPORTED, "the run ended with %.0f of its %.0f requests unfinished",
                       unfinished, completed + unfinished);
    return true;
}

#define ACCEPTED "accept_length|spec_decode_acceptance_length"

static void state_layout(const cJSON *cells, means m, pt_stated *stated) {
    double piece_tokens = pt_cell_number(cells, "mean_itl_ms", 0) / 1000 / m.per_token_seconds;
    bool streams_drafts = piece_tokens > FEWEST_DRAFTED && piece_tokens < MOST_DRAFTED &&
                          pt_cell_number(cells, SERVER("stream_interval"), 1) == 1;
    stated->speculates = streams_drafts || pt_cell_number(cells, ACCEPTED, 0) > 0 ||
                         *pt_cell_text(cells, SERVER("speculative_algorithm"));
    const char *mode = pt_cell_text(cells, SERVER("disaggregation_mode"));
    stated->is_split = (*mode && strcmp(mode, "null") != 0) ||
                       pt_cell_of(cells, "server_info.prefill|server_info.decode") ||
                       pt_cell_number(cells, "pd_separated|disagg", 0) != 0;
    stated->data_parallel =
        pt_nearest_int(pt_cell_number(cells, SERVER("dp_size") "|data_parallel_size|dp_size|dp", 0));
}

static bool check_server(const cJSON *cells, pt_error *error) {
    if (pt_cell_number(cells, SERVER("cpu_offload_gb"), 0) > 0 ||
        *pt_cell_text(cells, SERVER("kt_weight_path")))
        return pt_fail(error, PT_UNSUPPORTED,
                       "weights stayed on the host; a model split with the CPU is not modelled");
    return true;
}

static bool check_means(means m, pt_error *error) {
    const struct {
        double value;
        const char *name;
    } needed[] = {{m.prompt, "input tokens"},
                  {m.output, "output tokens"},
                  {m.requests_per_s, "duration or throughput"},
                  {m.first_token_seconds, "mean time to the first token"},
                  {m.per_token_seconds, "mean time per token"}};
    for (size_t i = 0; i < PT_COUNT(needed); i++)
        if (!(needed[i].value > 0 && isfinite(needed[i].value)))
            return pt_fail(error, PT_UNSUPPORTED, "the run does not give its %s", needed[i].name);
    return true;
}

/* The Hub's cache keeps a model in models--org--name/snapshots/hash. Of any other long path, the end is kept.
 */
static void state_model(const char *path, pt_stated *stated) {
    const char *cached = strstr(path, "models--"),
               *name = cached ? strstr(cached + strlen("models--"), "--") : NULL;
    size_t length = strlen(path);
    if (name)
        pt_state(stated->model, name + 2, strcspn(name + 2, "/"));
    else
        pt_state(stated->model, path + (length < PT_STATED_BYTES ? 0 : length - (PT_STATED_BYTES - 1)),
                 length);
}

static void state_setup(const cJSON *cells, pt_timed *timed) {
    pt_stated *stated = &timed->stated;
    /* vLLM's --metadata adds members of the user's own, which know better than the client's backend. */
    const char *engine = meaning_of(engines, pt_cell_text(cells, "engine|framework"),
                                    meaning_of(engines, pt_cell_text(cells, "backend"), ""));
    pt_state(stated->engine, engine, PT_STATED_BYTES);
    state_model(
        pt_cell_text(cells, SERVER("model_path") "|model_id|worker.backend_model|config.backend.model"),
        stated);
    const char *name = strrchr(stated->model, '/') ? strrchr(stated->model, '/') : stated->model;
    const char *scheme = meaning_of(schemes, pt_cell_text(cells, SERVER("quantization") "|quantization"),
                                    meaning_of(schemes, name, mix_in(name)));
    stated->scheme = pt_name_index(pt_scheme_names, scheme);
    stated->tensor_parallel = pt_nearest_int(
        pt_cell_number(cells, SERVER("tp_size") "|tensor_parallel_size|tensor_parallel|tp_size|tp", 0));
    stated->pipeline_parallel = pt_nearest_int(
        pt_cell_number(cells, SERVER("pp_size") "|pipeline_parallel_size|pipeline_parallel|pp_size", 0));
    stated->expert_parallel = pt_nearest_int(pt_cell_number(cells, SERVER("ep_size") "|ep_size", 0));
    bool is_genai_perf = pt_cell_of(cells, "mean_input_tokens");
    timed->usual_engine = is_genai_perf                                          ? NULL
                          : pt_cell_of(cells, "total_output_tokens_retokenized") ? "sglang"
                                                                                 : "vllm";
}

/* By Little's law, the requests in flight are their rate times how long each takes. */
static int count_requests(const cJSON *cells, means m, pt_timed *timed) {
    double generation = (m.output - 1) * m.per_token_seconds, whole = m.first_token_seconds + generation;
    double in_flight =
        pt_cell_number(cells, "metrics.request_concurrency.total.mean", m.requests_per_s * whole);
    double cap = pt_cell_number(cells, "max_concurrency|args.strategy.streams|config.strategy.streams", NAN);
    double sent = pt_cell_number(cells, "completed", NAN);
    if (isinf(pt_cell_number(cells, "request_rate", 0)) && sent > 1 && !(cap < sent)) {
        timed->arrivals = PT_ARRIVALS_BURST;
    } else if (in_flight >= CAPPED_SHARE * cap) {
        timed->arrivals = PT_ARRIVALS_CAPPED;
        in_flight = cap;
    }
    timed->decoding = (int)pt_max(1, pt_nearest_int(in_flight * generation / whole));
    return (int)pt_max(1, pt_nearest_int(in_flight));
}

static bool add_server_settings(cJSON *row, const cJSON *cells) {
    double chunk_tokens = pt_cell_number(cells, SERVER("chunked_prefill_size"), 0),
           max_sequences = pt_cell_number(cells, SERVER("max_running_requests"), 0);
    bool has_fp8_cache =
        strncmp(pt_cell_text(cells, SERVER("kv_cache_dtype") "|kv_cache_dtype"), "fp8", 3) == 0;
    double accepted = pt_cell_number(cells, ACCEPTED, 0);
    return (!(accepted >= 1) || cJSON_AddNumberToObject(row, "acceptance_length", accepted)) &&
           (!(chunk_tokens > 0) || cJSON_AddNumberToObject(row, "chunk_tokens", chunk_tokens)) &&
           (!(max_sequences > 0) || cJSON_AddNumberToObject(row, "max_sequences", max_sequences)) &&
           (!has_fp8_cache || cJSON_AddStringToObject(row, "kv", "fp8"));
}

/* Only GuideLLM spaces its requests evenly. */
static bool add_load(cJSON *row, const cJSON *cells, means m, pt_timed *timed) {
    if (!cJSON_AddNumberToObject(row, "batch", count_requests(cells, m, timed))) return false;
    bool is_even = strcmp(pt_cell_text(cells, "args.strategy.type_|config.strategy.type_"), "constant") == 0;
    return timed->arrivals != PT_ARRIVALS_PACED ||
           !(is_even || pt_cell_number(cells, "request_rate", 0) > 0) ||
           (cJSON_AddNumberToObject(row, "requests_per_s", m.requests_per_s) &&
            cJSON_AddStringToObject(row, "arrivals", is_even ? "even" : "poisson"));
}

bool pt_read_serving_bench(pt_record *record, pt_timed *timed, pt_warnings *warnings, pt_error *error) {
    (void)warnings;
    cJSON *cells = record->cells;
    means m = means_of(cells);
    if (!check_requests(cells, error) || !check_server(cells, error) || !check_means(m, error)) return false;
    state_setup(cells, timed);
    state_layout(cells, m, &timed->stated);
    /* Apart from the tool's own members, some of which have the names of a scenario's fields. */
    cJSON *row = timed->row = cJSON_AddObjectToObject(cells, "row");
    return (row && add_server_settings(row, cells) && add_load(row, cells, m, timed) &&
            cJSON_AddNumberToObject(row, "prompt_tokens", fmax(1, round(m.prompt))) &&
            cJSON_AddNumberToObject(row, "output_tokens", fmax(1, round(m.output))) &&
            cJSON_AddNumberToObject(row, "per_token_seconds", m.per_token_seconds) &&
            cJSON_AddNumberToObject(row, "first_token_seconds", m.first_token_seconds)) ||
           pt_fail_memory(error);
}
