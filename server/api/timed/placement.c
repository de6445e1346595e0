/* Where a run's layers were: on the host, on one device or on several. A scenario has one pool, so a run that
 * used both the host and a GPU is refused here. */
#include <string.h>

#include "api/timed/checks.h"

#define NO_SPLIT "a model split with the CPU is not modelled"

bool pt_is_on_cpu(const pt_scenario *scenario) {
    return strcmp(pt_scenario_pool(scenario)->hardware.device_class, "cpu") == 0;
}

static bool check_all_on_cpu(const pt_stated *stated, const char *device, pt_warnings *warnings,
                             pt_error *error) {
    if (stated->presence == PT_GPU_ABSENT || (stated->gpu_layers == 0 && !stated->fits_itself)) return true;
    bool is_own_count = stated->tool == PT_TOOL_NONE && stated->gpu_layers > 0;
    if (stated->presence == PT_GPU_PRESENT || is_own_count)
        return pt_fail(error, PT_UNSUPPORTED, "the run was on a GPU (%s), but %s is a CPU",
                       *stated->gpu        ? stated->gpu
                       : *stated->backends ? stated->backends
                                           : "gpu_layers",
                       device);
    if (stated->presence == PT_GPU_DOUBTFUL)
        pt_warn(warnings,
                "The backends are %s, and no device is listed. The run is taken to be on the CPU alone.",
                stated->backends);
    return true;
}

static bool check_all_on_gpu(const pt_stated *stated, const char *device, int layers, pt_error *error) {
    if (stated->presence == PT_GPU_ABSENT || stated->gpu_layers == 0)
        return pt_fail(
            error, PT_UNSUPPORTED,
            "only 0 of the %d layers ran on a GPU, so these are timings of the CPU, not of %s; choose "
            "a profile of class cpu",
            layers, device);
    if (stated->presence == PT_GPU_DOUBTFUL)
        return pt_fail(
            error, PT_UNSUPPORTED,
            "a build with %s also runs on the CPU alone, and its table does not say which ran; send "
            "llama-bench's log with it, or use -o json",
            stated->backends);
    if (stated->fits_itself)
        return pt_fail(
            error, PT_UNSUPPORTED,
            "with -fitt or -fitc, llama.cpp may move weights to the CPU and does not say so; time it "
            "without them");
    bool counts_output = stated->tool != PT_TOOL_NONE;
    if (stated->gpu_layers != PT_EVERY_GPU_LAYER && stated->gpu_layers < layers + counts_output)
        return pt_fail(error, PT_UNSUPPORTED, "only %d of the %d layers%s ran on the GPU; " NO_SPLIT,
                       stated->gpu_layers, layers,
                       counts_output ? " and the output layer, which counts as one more," : "");
    if (stated->cpu_moe_layers || stated->cache_on_host)
        return pt_fail(error, PT_UNSUPPORTED, "%s stayed on the CPU; " NO_SPLIT,
                       stated->cpu_moe_layers ? "experts" : "the cache");
    return !stated->moves_tensors ||
           pt_fail(error, PT_UNSUPPORTED, "-ot moved tensors to the CPU or among devices; " NO_SPLIT);
}

bool pt_check_timed_host(const pt_stated *stated, pt_scenario *s, pt_warnings *warnings, pt_error *error) {
    const char *device = pt_scenario_pool(s)->hardware.name;
    return pt_is_on_cpu(s) ? check_all_on_cpu(stated, device, warnings, error)
                           : check_all_on_gpu(stated, device, s->model->layer_count, error);
}

static bool check_degree(const char *field, int stated, int own, pt_error *error) {
    return !stated || stated == own ||
           pt_fail(error, PT_UNSUPPORTED, "the run had a `%s` of %d, but the scenario's is %d", field, stated,
                   own);
}

/* llama.cpp deals whole layers to its GPUs, unless -sm has them share each one. */
static bool settle_gpus(const pt_stated *stated, pt_scenario *s, pt_warnings *warnings, pt_error *error) {
    pt_setup *setup = &s->given.setup;
    const char *field = stated->splits_tensors ? "tensor_parallel" : "pipeline_parallel";
    int *degree = stated->splits_tensors ? &setup->degrees.tensor_parallel : &setup->pipeline_parallel;
    int devices = pt_setup_devices(setup);
    if (!stated->gpus)
        return !stated->splits_tensors || *degree > 1 ||
               pt_fail(
                   error, PT_UNSUPPORTED,
                   "-sm split each layer among GPUs that the file does not list; set `%s` to their number",
                   field);
    if (devices == stated->gpus && *degree == devices) return true;
    if (devices > 1)
        return pt_fail(error, PT_UNSUPPORTED,
                       "the run was on %d GPU%s, which is a `%s` of %d and no other split", stated->gpus,
                       stated->gpus > 1 ? "s" : "", field, stated->gpus);
    if (!*stated->gpu)
        return pt_fail(
            error, PT_UNSUPPORTED,
            "the run was split among %d GPUs that the file does not name; if they are alike, set `%s` "
            "to %d",
            stated->gpus, field, stated->gpus);
    *degree = stated->gpus;
    pt_warn(warnings, "The run was split among %d GPUs, and is fitted with a `%s` of %d.", *degree, field,
            *degree);
    return pt_scenario_deploy(s, error);
}

bool pt_settle_timed_split(const pt_stated *stated, pt_scenario *s, pt_warnings *warnings, pt_error *error) {
    const pt_setup *setup = &s->given.setup;
    return check_degree("tensor_parallel", stated->tensor_parallel, setup->degrees.tensor_parallel, error) &&
           check_degree("pipeline_parallel", stated->pipeline_parallel, setup->pipeline_parallel, error) &&
           check_degree("expert_parallel", stated->expert_parallel, setup->degrees.expert_parallel, error) &&
           (pt_is_on_cpu(s) || settle_gpus(stated, s, warnings, error));
}

/* llama.cpp keeps the embedding on the host in any case, in a format that may be wider than its label's. */
bool pt_check_timed_buffers(const pt_stated *stated, pt_scenario *s, pt_warnings *warnings, pt_error *error) {
    (void)warnings;
    double usual_bytes =
        2 * pt_host_weight_bytes(&s->deployment.placement) + 0.03 * pt_model_total(s->model).weight_bytes;
    return pt_is_on_cpu(s) || (double)stated->host_weight_bytes <= usual_bytes ||
           pt_fail(error, PT_UNSUPPORTED, "the loader kept %.3g GiB of weights on the host; " NO_SPLIT,
                   (double)stated->host_weight_bytes / PT_GIB);
}
