/* The routes that calculate, with each of their allocations failing in turn, cJSON's included. */
#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "api/app.h"
#include "api/benchmarks_model.h"
#include "api/calibrate.h"
#include "formats/onnx/onnx.h"
#include "formats/trace.h"
#include "jobs/job.h"
#include "scarcity.h"

#define JSON(...) #__VA_ARGS__

static pt_app app = {.data_dir = "/nonexistent"};

typedef struct {
    const char *path, *fields, *file;
} question;

static cJSON *parse(const char *text, pt_error *error) {
    return pt_json_parse(text, strlen(text), "the body", error);
}

/* A calibration is fitted and not stored. */
static bool answer(const question *q, const cJSON *fields, pt_reply *reply, pt_error *error) {
    char id[PT_MAX_ID_BYTES];
    pt_request request = {
        .id = id, .fields = fields, .body = q->file, .body_size = q->file ? strlen(q->file) : 0};
    if (strcmp(q->path, "/calibrations") == 0)
        return pt_calibrate_on_file(&app, fields, request.body, request.body_size, &reply->out, error);
    const pt_route *route = pt_route_find(PT_GET | PT_POST, q->path, id, &(unsigned){0}, error);
    return route && route->handler(&app, &request, reply, error);
}

static bool ask(const void *context, pt_error *error) {
    const question *q = context;
    pt_reply reply = {0};
    cJSON *fields = parse(q->fields, error);
    bool ok = fields && answer(q, fields, &reply, error) && (!reply.out.failed || pt_fail_memory(error));
    pt_out_release(&reply.out);
    cJSON_Delete(fields);
    return ok;
}

TEST(calculations) {
    /* clang-format off */
    static const question questions[] = {
        {"/estimate", JSON({"model": "gpt2", "overrides": {"layers": 2}, "explain": true})},
        {"/estimate", JSON({"model": {"pertoken_spec": 1, "hidden": 8, "vocab": 8, "embedding": {"kind": "embedding"},
                            "head": {"kind": "head"}, "blocks": [{"kind": "mlp", "width": 8}], "layers": [[0]]}})},
        {"/sweep", JSON({"model": "gpt2", "format": "csv", "sweep": {"field": "overrides.heads", "from": 5, "to": 12,
                         "points": 2}})},
        {"/sweep", JSON({"model": "gpt2", "sweep": {"field": "tensor_parallel", "from": 1, "to": 5}})},
        {"/serving", JSON({"model": "gpt2", "curve": true, "per_token_seconds": 1})},
        {"/serving", JSON({"model": "gpt2", "requests_per_s": 1, "requests": 9, "max_sequences": 2, "output_tokens": 2,
                           "prefill_fleet": {}})},
        {"/serving/trace", JSON({"model": "gpt2", "max_sequences": 2}), "time,prompt,output\n0,9,2\n1,99999999,2"},
        {"/serving/trace", JSON({"model": "gpt2", "max_sequences": 2}),
         JSON({"timestamp": 0, "input_length": 600, "output_length": 2, "hash_ids": [1, 2]})},
        {"/plan", JSON({"model": "gpt2", "hardware": ["l4", "m4-10"]})},
        {"/plan", JSON({"model": "gpt2", "hardware": "l4"})},
        {"/plan", JSON({"model": "gpt2", "prices": {"l4": 1, "t4": 1}})},
        {"/estimate", JSON({"model": "gpt2", "overrides": {"layers": 1}, "explain": true, "memory_fraction": 0.019,
                            "hardware": "rtx-4090", "context": 256, "max_sequences": 1})},
        {"/serving", JSON({"model": "gpt2", "overrides": {"layers": 1}, "hardware": "t4", "other_gpus": ["l4"],
                           "host": "laptop-ddr4-3200", "max_sequences": 2, "capacity": true})},
        {"/training", JSON({"model": "gpt2", "sequence": 8})},
        {"/training", JSON({"model": "gpt2", "sequence": 8, "devices": 2, "global_batch": 1, "mfu": 0.1})},
        {"/training/layouts", JSON({"model": "gpt2", "overrides": {"layers": 1}, "sequence": 8, "devices": 2})},
        {"/training/layouts", JSON({"model": "gpt2", "overrides": {"layers": 1}, "sequence": 8, "days": 1,
                                    "total_tokens": 1e6})},
        /* Every kind of remedy is tried, since none works. */
        {"/training/layouts", JSON({"model": "gpt2", "overrides": {"layers": 1}, "sequence": 8, "devices": 1048576,
                                    "global_batch": 1, "hardware": "t4"})},
        {"/training/nemo", JSON({"family": "bert", "config": {"gbs": 8, "enc_seq_len": 8, "hs": 8, "layers": 1,
                                 "vocab_size": 8}})},
        {"/models/inspect", "{}", JSON({"model_type": "llama"})},
        {"/models/inspect", "{}",
         "--x\r\nfilename=\"config.json\"\r\n\r\n" JSON({"model_type": "gpt2", "n_layer": 1})
         "\r\n--x\r\nfilename=\"hf_quant_config.json\"\r\n\r\n" JSON({"quant_algo": "FP8", "ignore": ["attn"]})
         "\r\n--x\r\nfilename=\"model.safetensors.index.json\"\r\n\r\n" JSON({"metadata": {"total_size": 9e7}})
         "\r\n--x--"},
        {"/hardware", "{}"},
        {"/engines", "{}"},
        {"/calibrations", JSON({"model": "gpt2", "hardware": "t4"}), "kv,context,decode_seconds\nf16,9,0.004\nf32,9,0.004"},
        {"/calibrations", JSON({"model": "gpt2", "hardware": "t4"}),
         JSON([{"model_type": "gpt2 F16", "n_gen": 8, "avg_ts": 300}, {"size": "200 MiB", "n_prompt": 512, "avg_ts": 20000}])},
        {"/calibrations", JSON({"model": "gpt2", "hardware": "t4"}),
         "Successful requests: 9\nBenchmark duration (s): 3\nTotal input tokens: 90\nTotal generated tokens: 900\n"
         "Mean TTFT (ms): 20\nMean TPOT (ms): 3\n"},
    };
    /* clang-format on */
    for (size_t i = 0; i < PT_COUNT(questions); i++) {
        print_message("%s\n", questions[i].path);
        fail_each_allocation(ask, &questions[i]);
    }
    fail_some_allocations(ask, &(question){"/training/accuracy", "{}"});
    fail_some_allocations(ask, &(question){"/accuracy/device", JSON({"hardware" : "rtx-3070"})});
    fail_some_allocations(
        ask, &(question){"/shortlist", JSON({"model" : "gpt2", "hardware" : [ "l4", "m4-10" ]})});
}

static bool read_tensors(const void *context, pt_error *error) {
    (void)context;
    static const char text[] = JSON({
        "attributes" : {"num_heads" : 1},
        "inputs" : {"query" : {"dims" : [ 1, 1, 1, 3, 1 ], "data" : [ 1, 2, 3 ]}},
        "trace" : {"q_len" : 2}
    });
    pt_onnx_call call = {.kind = PT_ONNX_MULTI_HEAD};
    pt_trace_call trace = {0};
    cJSON *json = parse(text, error);
    bool ok = json &&
              pt_onnx_lower(pt_json_get(json, "attributes"), pt_json_get(json, "inputs"), &call, error) &&
              pt_trace_read(pt_json_get(json, "trace"), &trace, error);
    free(call.block);
    free(trace.block);
    cJSON_Delete(json);
    return ok;
}

static bool read_query(const void *context, pt_error *error) {
    (void)context;
    cJSON *fields = parse("{}", error);
    bool ok = fields && pt_fields_put(fields, "sweep.from", "1", error) &&
              pt_fields_put(fields, "model", "gpt2", error);
    cJSON_Delete(fields);
    return ok;
}

TEST(inputs) {
    fail_each_allocation(read_tensors, NULL);
    fail_each_allocation(read_query, NULL);
}

/* All that the server does for a run of whole tokens, but for the store and the worker. */
static bool prepare_steps(const void *text, pt_error *error) {
    static const pt_hardware device = {.bytes_per_s = 1e10, .flops_per_s = {1e11}};
    pt_bench_request request;
    pt_stepped_model *stepped = NULL;
    cJSON *fields = parse(text, error);
    bool ok = fields && pt_bench_request_read(fields, &request, error) &&
              pt_bench_model_read(&app, fields, &request, &stepped, error) &&
              pt_job_admit(&request, stepped, error) && pt_stepped_model_deploy(stepped, &device, error);
    pt_stepped_model_free(stepped);
    cJSON_Delete(fields);
    return ok;
}

TEST(whole_tokens) {
    /* clang-format off */
    fail_each_allocation(prepare_steps,
                         JSON({"scope": "token", "model": "gpt2", "overrides": {"layers": 2}, "kv_len": [8]}));
    /* clang-format on */
}

int main(void) {
    cJSON_InitHooks(&(cJSON_Hooks){malloc, free});
    const struct CMUnitTest tests[] = {cmocka_unit_test(calculations), cmocka_unit_test(inputs),
                                       cmocka_unit_test(whole_tokens)};
    int failures =
        !pt_app_open(&app, PT_APP_READS, &(pt_error){0}) || cmocka_run_group_tests(tests, NULL, NULL);
    pt_app_close(&app);
    return failures;
}
