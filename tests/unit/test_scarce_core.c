/* Every entry point of core/ that allocates, with each of its allocations failing in turn. */
#include "unit.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "attention/operator/on_gpu.h"
#include "attention/webgpu/native.h"
#include "cost/deployment.h"
#include "kernels/check.h"
#include "kernels/cpu/step.h"
#include "measure/cpu_bench.h"
#include "measure/gpu_bench.h"
#include "measure/operator_workload.h"
#include "measure/token_cpu.h"
#include "measure/token_gpu.h"
#include "model/overrides.h"
#include "scarcity.h"
#include "token_models.h"
#include "webgpu_attend.h"

#define SHAPE(queries)                                                                                       \
    { 1, 2, 1, queries, 16, 16, 16, PT_STORAGE_F32, true, 0 }

static const pt_bench_case decode = {.shape = SHAPE(1)}, prefill = {.shape = SHAPE(16)},
                           unfused = {.shape = SHAPE(16), .kernel = PT_KERNEL_UNFUSED},
                           projected = {.shape = SHAPE(1), .hidden = 32};
static const pt_cpu_options one_thread = {.threads = 1};

static bool deploy_model(const void *context, pt_error *error) {
    (void)context;
    static const pt_overrides deeper = {5,       PT_KEEP, PT_KEEP, PT_KEEP, PT_KEEP, PT_KEEP, PT_KEEP,
                                        PT_KEEP, PT_KEEP, PT_KEEP, PT_KEEP, PT_KEEP, PT_KEEP, PT_KEEP};
    pt_setup setup = {.pools = {{.engine = pt_ideal_engine()}}, .pipeline_parallel = 2, .degrees = {1, 1, 1}};
    pt_model *model = pt_model_new(2);
    if (!model) return pt_fail_memory(error);
    model->hidden = model->vocab = 64;
    for (int i = 0; i < model->layer_count; i++)
        pt_layer_add(&model->layers[i], PT_BLOCK_MLP)->width = 64 << i;
    pt_deployment deployment = {0};
    bool ok = pt_model_override(model, &deeper, error) && pt_deploy(&deployment, model, &setup, error);
    pt_deployment_release(&deployment);
    pt_model_free(model);
    return ok;
}

TEST(models_and_deployments) {
    fail_each_allocation(deploy_model, NULL);
}

static bool time_on_cpu(const void *bench, pt_error *error) {
    return pt_cpu_bench_run(bench, one_thread, &(pt_bench_result){0}, error);
}

static bool probe_cpu(const void *context, pt_error *error) {
    (void)context;
    return pt_cpu_probe(one_thread, &(pt_device_limits){0}, error);
}

TEST(cpu_benchmarks) {
    fail_each_allocation(time_on_cpu, &decode);
    fail_each_allocation(time_on_cpu, &projected);
    fail_each_allocation(probe_cpu, NULL);
}

/* It is done once a step has been checked, since timing one adds nothing but a wait. */
static bool check_step(const void *model, pt_error *error) {
    pt_graph *graph =
        pt_token_graph(model, &(pt_token_case){1, 1, 4, PT_STORAGE_F16, 1}, pt_cpu_token_room(), error);
    pt_cpu_weights weights = {0};
    pt_cpu_step *step =
        graph ? pt_cpu_step_create(graph, &weights, (pt_cpu_options){1, pt_cpu_isa_name(0)}, error) : NULL;
    double seconds[64];
    if (step) pt_cpu_step_run(step, seconds);
    bool ok = step && (pt_graph_check(graph, pt_cpu_step_outputs(step), true, &(pt_graph_verdict){0}) ||
                       pt_fail_memory(error));
    pt_cpu_step_free(step);
    pt_cpu_weights_release(&weights);
    free(graph);
    return ok;
}

TEST(whole_steps) {
    pt_model *model = token_model("learned", PT_Q4_0);
    omp_set_num_threads(1);
    fail_each_allocation(check_step, model);
    pt_model_free(model);
}

/* Plans are laid out in full for a host that answers with zeros. */
static bool run_nothing(pt_gpu_host *host, const pt_gpu_plan *plan, pt_gpu_outcome *outcome,
                        pt_error *error) {
    (void)host, (void)error;
    memset(outcome->output, 0, pt_gpu_plan_output_bytes(plan));
    outcome->sample_seconds[outcome->sample_count++] = 1;
    return true;
}
/* Its tiles are chosen, since a trial that fails is passed over. */
static pt_gpu_host idle = {
    {"idle", false, 1 << 28, 1 << 27, 32768, 256, 65535, .decode_threads = 256, .prefill_threads = 128},
    run_nothing};

/* With no case, it probes. Either has done its work once it finds the zeros wrong. */
static bool time_on_gpu(const void *bench, pt_error *error) {
    bool ok = bench ? pt_gpu_bench_run(&idle, bench, &(pt_bench_result){0}, error)
                    : pt_gpu_probe(&idle, &(pt_device_limits){0}, error);
    return !ok && strstr(error->text, "is wrong by");
}

/* It has done its work once it finds that the host timed no stage. */
static bool step_on_gpu(const void *graph, pt_error *error) {
    const pt_device_limits limits = {.bytes_per_s = 1e9, .flops_per_s = 1e9};
    return !pt_gpu_token_run(&idle, &limits, graph, &(pt_token_result){0}, error) &&
           strstr(error->text, "kinds of op");
}

static bool run_operator(pt_gpu_host *host, const pt_bench_case *bench, pt_error *error) {
    static float block[1 << 14];
    pt_operator op = pt_bench_operator(bench->hidden ? bench : &projected);
    op.shape = bench->shape;
    assert_true(pt_operator_block_bytes(&op) <= sizeof block);
    pt_operator_memory memory = pt_operator_spread(&op, block);
    pt_attention problem = pt_operator_problem(&op, &memory);
    return bench->hidden ? pt_gpu_operate(host, &op, &memory, bench->kernel, error)
                         : webgpu_attend(host, &problem, bench->kernel, 0, error);
}

static bool lay_out_plan(const void *bench, pt_error *error) {
    return run_operator(&idle, bench, error);
}

TEST(webgpu_plans) {
    const pt_bench_case cases[] = {decode, prefill, unfused, projected};
    for (size_t i = 0; i < PT_COUNT(cases); i++) {
        fail_each_allocation(time_on_gpu, &cases[i]);
        fail_each_allocation(lay_out_plan, &cases[i]);
    }
    fail_each_allocation(time_on_gpu, NULL);

    pt_model *model = token_model("routed", PT_Q4_0);
    pt_graph *graph = pt_token_graph(model, &(pt_token_case){1, 1, 4, PT_STORAGE_F16, 0},
                                     pt_gpu_token_room(NULL), &(pt_error){0});
    fail_each_allocation(step_on_gpu, graph);
    free(graph);
    pt_model_free(model);
}

#ifdef PT_HAS_WGPU
static bool open_and_run(const void *bench, pt_error *error) {
    pt_gpu_adapter adapters[PT_GPU_MAX_ADAPTERS];
    pt_gpu_host *host = pt_gpu_native_list(adapters, &(int){0}, error) ? pt_gpu_native_open(0, error) : NULL;
    bool ok = host && run_operator(host, bench, error);
    pt_gpu_native_close(host);
    return ok;
}

TEST(native_webgpu) {
    fail_each_allocation(open_and_run, &decode);
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(models_and_deployments),
        cmocka_unit_test(cpu_benchmarks),
        cmocka_unit_test(whole_steps),
        cmocka_unit_test(webgpu_plans),
#ifdef PT_HAS_WGPU
        cmocka_unit_test(native_webgpu),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
