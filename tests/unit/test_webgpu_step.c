/* Whole steps on this machine's first adapter, and how they are timed. */
#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "attention/webgpu/native.h"
#include "attention/webgpu/native_device.h"
#include "kernels/webgpu/step.h"
#include "measure/token_gpu.h"
#include "token_models.h"
#include "webgpu_steps.h"

#define assert_ok(call)                                                                                      \
    do {                                                                                                     \
        if (!(call)) fail_msg("%s", error.text);                                                             \
    } while (0)

#define assert_refused(call, part)                                                                           \
    do {                                                                                                     \
        assert_false(call);                                                                                  \
        if (!strstr(error.text, part)) fail_msg("\"%s\" lacks \"%s\"", error.text, part);                    \
    } while (0)

static pt_error error;
static pt_gpu_host *native;
static pt_token_result result;
static const pt_device_limits limits = {"a GPU", .bytes_per_s = 1e11, .flops_per_s = 1e12};
static const pt_token_case one_token = {1, 1, 70, PT_STORAGE_F16, 0};

/* The native host, with a plan or its outcome meddled with. It samples briefly. */
static struct meddler {
    void (*before)(pt_gpu_plan *plan);
    void (*after)(const pt_gpu_plan *plan, pt_gpu_outcome *outcome);
} meddler;

static bool run_meddling(pt_gpu_host *host, const pt_gpu_plan *plan, pt_gpu_outcome *outcome,
                         pt_error *failure) {
    (void)host;
    if (!plan->stage_count)
        return native->run(native, plan, outcome, failure); /* a trial of attention's tiles */
    pt_gpu_plan *own = (pt_gpu_plan *)plan;
    own->timing = (pt_gpu_timing){.min_samples = 3, .max_samples = 3, .max_calls = 1};
    if (meddler.before) meddler.before(own);
    bool ran = native->run(native, plan, outcome, failure);
    if (ran && meddler.after) meddler.after(plan, outcome);
    return ran;
}

/* The tiny grouped model, with its first layer `layers` times over. The caller frees the graph. */
static pt_graph *sized_graph(int layers, int hidden, int vocab, pt_token_case token) {
    pt_model *tiny = token_model("grouped", PT_Q4_K), *model = pt_model_new(layers);
    model->hidden = hidden;
    model->vocab = vocab;
    model->embedding = tiny->embedding;
    model->head = tiny->head;
    for (int i = 0; i < layers; i++) model->layers[i] = tiny->layers[0];
    pt_graph *graph = pt_token_graph(model, &token, (pt_token_room){INFINITY, INFINITY, 1e9}, &error);
    assert_non_null(graph);
    pt_model_free(tiny);
    pt_model_free(model);
    return graph;
}

static pt_graph *graph_of(int layers, int vocab, pt_token_case token) {
    return sized_graph(layers, 256, vocab, token);
}

/* Frees the graph. */
static bool time_graph(pt_graph *graph, struct meddler how) {
    meddler = how;
    bool ok =
        pt_gpu_token_run(&(pt_gpu_host){native->adapter, run_meddling}, &limits, graph, &result, &error);
    free(graph);
    return ok;
}

static const pt_token_op *op_named(const char *name) {
    for (int i = 0; i < result.op_count; i++)
        if (strcmp(result.ops[i].name, name) == 0) return &result.ops[i];
    abort();
}

static int open_adapter(void **state) {
    (void)state;
    native = pt_gpu_native_open(0, &error);
    if (!native) print_error("%s\n", error.text);
    return !native;
}

static int close_adapter(void **state) {
    (void)state;
    pt_gpu_native_close(native);
    return 0;
}

TEST(every_node_matches_the_reference) {
    assert_ok(check_webgpu_steps(native, false, &error));
}

/* The head has 10 times the weights of all the rest, so no noise can hide it. */
TEST(tells_time_by_op_with_either_clock) {
    pt_native_device *device = (pt_native_device *)native;
    bool has_timestamps = device->timestamps;
    for (int stamps = 0; stamps <= has_timestamps; stamps++) {
        device->timestamps = stamps;
        assert_ok(time_graph(graph_of(1, 30000, one_token), (struct meddler){0}));
        assert_string_equal(result.step.method, stamps ? "GPU timestamps" : "wall clock");
        assert_true(result.step.max_abs_error > 0 && !result.is_scaled);
        for (int i = 0; i < result.op_count; i++)
            assert_true(result.ops[i].seconds <= op_named("lm_head")->seconds);
    }
}

/* Every pass takes 1 ms, and each stretch that is stamped 0.5 ms more. */
static void make_times_up(const pt_gpu_plan *plan, pt_gpu_outcome *outcome) {
    outcome->timestamps = true;
    memset(outcome->stage_seconds, 0, sizeof outcome->stage_seconds);
    for (const pt_gpu_pass *pass = plan->passes + plan->setup_passes; pass < plan->passes + plan->pass_count;
         pass++) {
        bool opens = pass == plan->passes + plan->setup_passes || pass->stage != pass[-1].stage;
        outcome->stage_seconds[pass->stage] += opens ? 1.5e-3 : 1e-3;
    }
    for (int i = 0; i < outcome->sample_count; i++)
        outcome->sample_seconds[i] = 1e-3 * (plan->pass_count - plan->setup_passes);
}

TEST(scales_a_few_layers_up_without_the_cost_of_timestamps) {
    assert_ok(time_graph(graph_of(6, 301, one_token), (struct meddler){.after = make_times_up}));
    double whole_seconds = result.step.median_seconds;
    pt_token_case few = one_token;
    few.layers = 2;
    assert_ok(time_graph(graph_of(6, 301, few), (struct meddler){.after = make_times_up}));
    assert_true(result.is_scaled && result.timed_seconds < whole_seconds / 2);
    assert_near(result.step.median_seconds, whole_seconds, 1e-9);
    assert_near(op_named("lm_head")->seconds, 1e-3, 1e-9);
    assert_near(op_named("cache_append")->seconds, 6e-3, 1e-9);
}

static struct {
    __typeof__(wgpuQueueSubmit) *submit;
    int count, passes;
} submissions;

static void count_submission(WGPUQueue queue, size_t count, const WGPUCommandBuffer *commands) {
    submissions.count++;
    submissions.submit(queue, count, commands);
}

/* The estimates would fit a whole call in one submission, so only the warm-up can tell that it does not. */
static void underestimate(pt_gpu_plan *plan) {
    plan->submission_seconds = 1e-9;
    for (int i = 0; i < plan->pass_count; i++) plan->passes[i].seconds = 1e-12;
    submissions.passes = plan->pass_count - plan->setup_passes;
}

static void overestimate_setup(pt_gpu_plan *plan) {
    for (int i = 0; i < plan->setup_passes; i++) plan->passes[i].seconds = plan->submission_seconds;
    submissions.passes = plan->setup_passes;
}

static void allow_long_submissions(pt_gpu_plan *plan) {
    plan->submission_seconds = 1000;
}

static int count_submissions(void (*before)(pt_gpu_plan *plan)) {
    submissions.count = 0;
    submissions.submit = pt_wgpu.QueueSubmit;
    pt_wgpu.QueueSubmit = count_submission;
    bool ok = time_graph(graph_of(8, 301, one_token), (struct meddler){.before = before});
    pt_wgpu.QueueSubmit = submissions.submit;
    assert_ok(ok);
    return submissions.count;
}

TEST(cuts_submissions_and_times_them_all) {
    int uncut = count_submissions(allow_long_submissions);
    double uncut_seconds = result.step.min_seconds;
    assert_in_range(uncut, 1, 24);
    assert_true(count_submissions(overestimate_setup) >= uncut + submissions.passes - 1);
    assert_true(count_submissions(underestimate) >= uncut + 3 * (submissions.passes - 1));
    assert_true(result.step.min_seconds > uncut_seconds / 10); /* one pass would be a hundredth */
}

static void skip_a_tile(pt_gpu_plan *plan) {
    plan->passes[plan->pass_count - 1].groups[0]--;
}

static void look_up_in_setup(pt_gpu_plan *plan) {
    plan->setup_passes++;
}

static void lose_stages(const pt_gpu_plan *plan, pt_gpu_outcome *outcome) {
    outcome->stage_count = plan->stage_count - 1;
}

TEST(reports_no_time_for_work_that_the_timed_calls_did_not_do) {
    assert_refused(time_graph(graph_of(1, 301, one_token), (struct meddler){.before = skip_a_tile}),
                   "lm_head");
    assert_non_null(strstr(error.text, "is wrong by"));
    assert_refused(time_graph(graph_of(1, 301, one_token), (struct meddler){.before = look_up_in_setup}),
                   "embedding");
    assert_refused(time_graph(graph_of(1, 301, one_token), (struct meddler){.after = lose_stages}),
                   "kinds of op");
}

TEST(runs_wide_and_deep_models) {
    assert_ok(time_graph(sized_graph(1, 2304, 37, one_token), (struct meddler){0}));
    assert_ok(time_graph(graph_of(126, 301, one_token), (struct meddler){0}));
    assert_int_equal(result.layers, 126);
}

TEST(reads_back_one_layer_of_each_kind_of_a_large_step) {
    pt_graph *graph = graph_of(126, 301, (pt_token_case){16, 1, 70, PT_STORAGE_F16, 0});
    for (pt_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        if (node->layer < 40 && node->weights.type == PT_Q4_K) node->weights.type = PT_Q6_K;
    pt_gpu_plan *plan = pt_gpu_plan_new(&native->adapter);
    pt_gpu_step_node *nodes = calloc((size_t)graph->node_count, sizeof *nodes);
    pt_gpu_add_step(plan, graph, nodes);
    assert_true(!plan->failure.kind && plan->pass_count > 3000);
    for (int i = 0; i < graph->node_count; i++) {
        int layer = graph->nodes[i].layer, next = graph->nodes[pt_min(i + 1, graph->node_count - 1)].layer;
        assert_int_equal(nodes[i].is_read,
                         layer < 0 || layer == 39 || layer == 125 || next == 39 || next == 125);
    }
    free(nodes);
    pt_gpu_plan_free(plan);
    free(graph);
}

static bool lack_memory(pt_gpu_host *host, const pt_gpu_plan *plan, pt_gpu_outcome *outcome,
                        pt_error *failure) {
    (void)host, (void)plan, (void)outcome;
    return pt_fail(failure, PT_INTERNAL, "out of memory on a GPU");
}

static bool time_on_a_full_gpu(pt_graph *graph, const pt_device_limits *device) {
    pt_gpu_host host = {{"a GPU", false, 1 << 28, 1 << 27, 16384, 256, 65535, .decode_threads = 256},
                        lack_memory};
    bool ok = pt_gpu_token_run(&host, device, graph, &result, &error);
    free(graph);
    return ok;
}

static void ask_for_a_petabyte(pt_gpu_plan *plan) {
    plan->buffers[0].bytes = 1ULL << 50;
}

TEST(refuses_what_cannot_run) {
    const pt_token_case long_case = {16, 1, 1 << 18, PT_STORAGE_F16, 0},
                        wide_case = {16, 1, 9, PT_STORAGE_F16, 0};
    const pt_device_limits slow = {.bytes_per_s = 1e3, .flops_per_s = 1e9};
    assert_refused(time_on_a_full_gpu(graph_of(1, 301, one_token), &slow), "the limit is 2 s");
    const pt_device_limits emulator = {.bytes_per_s = 1e6, .flops_per_s = 1e9, .software = true};
    assert_refused(time_on_a_full_gpu(graph_of(1, 301, wide_case), &emulator), "the limit is 8 s");
    assert_refused(time_on_a_full_gpu(graph_of(1, 301, long_case), &limits),
                   "one layer's keys would take 0.50 GiB");
    assert_refused(time_on_a_full_gpu(graph_of(1, 1 << 20, wide_case), &limits), "the limit is 64 MiB");
    assert_refused(time_on_a_full_gpu(graph_of(1, 301, one_token), &limits), "the GPU has no room for");
    assert_refused(time_graph(graph_of(1, 301, one_token), (struct meddler){.before = ask_for_a_petabyte}),
                   "the GPU has no room for");
}

TEST(offers_less_room_where_less_is_known) {
    pt_token_room any = pt_gpu_token_room(NULL), unknown = pt_gpu_token_room(&limits);
    pt_token_room known = pt_gpu_token_room(&(pt_device_limits){.memory_bytes = 24 * PT_GIB});
    pt_token_room software = pt_gpu_token_room(&(pt_device_limits){.software = true});
    assert_true(known.whole_bytes == 12 * PT_GIB && unknown.whole_bytes == 1.5 * PT_GIB);
    assert_true(software.whole_bytes < unknown.whole_bytes && software.cold_bytes < unknown.cold_bytes);
    assert_true(software.most_bytes < unknown.most_bytes && unknown.most_bytes < known.most_bytes &&
                known.most_bytes < any.most_bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_node_matches_the_reference),
        cmocka_unit_test(tells_time_by_op_with_either_clock),
        cmocka_unit_test(scales_a_few_layers_up_without_the_cost_of_timestamps),
        cmocka_unit_test(cuts_submissions_and_times_them_all),
        cmocka_unit_test(reports_no_time_for_work_that_the_timed_calls_did_not_do),
        cmocka_unit_test(runs_wide_and_deep_models),
        cmocka_unit_test(reads_back_one_layer_of_each_kind_of_a_large_step),
        cmocka_unit_test(refuses_what_cannot_run),
        cmocka_unit_test(offers_less_room_where_less_is_known),
    };
    return cmocka_run_group_tests(tests, open_adapter, close_adapter);
}
