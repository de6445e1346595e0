/* What a run left on the host. Each is placed as it ran, never as pertoken would choose. */
#include "api/timed/checks.h"
#include "fit/calibration.h"
#include "place/driver.h"
#include "place/offload.h"

#define NAME_A_HOST "name the `host`, such as desktop-ddr5-6000"

const pt_hardware *pt_timed_cpu(const pt_deployment *d) {
    if (pt_side_of(d) != PT_HOST_SIDE) return NULL;
    return &d->placement.setup.pools[pt_works_on_host(&d->placement) ? PT_HOST_POOL : 0].hardware;
}

static bool check_all_on_cpu(const pt_stated *stated, const char *device, pt_warnings *warnings,
                             pt_error *error) {
    if (stated->presence == PT_GPU_ABSENT || (stated->gpu_layers == 0 && !stated->fits_itself)) return true;
    bool is_own_count = stated->tool == PT_TOOL_NONE && stated->gpu_layers > 0;
    if (stated->presence == PT_GPU_PRESENT || is_own_count)
        return pt_fail(
            error, PT_UNSUPPORTED,
            "the run was on a GPU (%s), but %s is a CPU; give the GPU as `hardware`, and the CPU as "
            "its `host`",
            *stated->gpu->name  ? stated->gpu->name
            : *stated->backends ? stated->backends
                                : "gpu_layers",
            device);
    if (stated->presence == PT_GPU_DOUBTFUL)
        pt_warn(warnings,
                "The backends are %s, and no device is listed. The run is taken to be on the CPU alone.",
                stated->backends);
    return true;
}

static bool leave_host_alone(pt_scenario *s, pt_error *error) {
    pt_setup *setup = &s->given.setup;
    s->is_host_alone = true;
    setup->pools[0].hardware = s->host;
    setup->other_gpus = setup->offload.share_count = 0;
    setup->pipeline_parallel = setup->degrees.tensor_parallel = setup->degrees.expert_parallel = 1;
    return pt_scenario_reshape(s, error);
}

static bool check_modelled(const pt_stated *stated, pt_error *error) {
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
    if (stated->keeps_cache)
        return pt_fail(
            error, PT_UNSUPPORTED,
            "with -nkvo the cache stayed on the CPU, apart from its layers, which is not modelled");
    return !stated->moves_tensors ||
           pt_fail(
               error, PT_UNSUPPORTED,
               "-ot moved tensors to the CPU or among devices, which is not modelled; use -ncmoe or -ngl");
}

static bool refuse_hostless(const pt_scenario *s, pt_error *error) {
    int layers = s->model->layer_count, on_gpu = s->given.setup.offload.gpu_layers;
    if (on_gpu == 0)
        return pt_fail(error, PT_UNSUPPORTED,
                       "only 0 of the %d layers ran on a GPU, so these are timings of the CPU, not of "
                       "%s; " NAME_A_HOST,
                       layers, pt_scenario_pool(s)->hardware.name);
    if (on_gpu > layers) return pt_fail(error, PT_UNSUPPORTED, "experts stayed on the CPU; " NAME_A_HOST);
    return pt_fail(error, PT_UNSUPPORTED,
                   "only %d of the %d layers and the output layer, which counts as one more, ran on the GPU, "
                   "and the rest on the CPU; " NAME_A_HOST,
                   on_gpu, layers);
}

/* Older builds gave the GPU the last N layers and left the output layer, where a scenario gives it that and
 * N - 1. */
static bool settle_head(const pt_stated *stated, pt_scenario *s, pt_warnings *warnings, pt_error *error) {
    pt_setup *setup = &s->given.setup;
    int layers = s->model->layer_count, on_gpu = setup->offload.gpu_layers;
    if (on_gpu == 0 || on_gpu > layers || stated->head_order == PT_HEAD_FIRST) return true;
    if (stated->head_order == PT_HEAD_UNKNOWN) {
        pt_warn(warnings, "There is no build number, so -ngl is taken to count the output layer first, as it "
                          "has since December 2025.");
        return true;
    }
    if ((stated->gpus ? stated->gpus : pt_setup_devices(setup)) > 1)
        return pt_fail(
            error, PT_UNSUPPORTED,
            "builds from before December 2025 left the output layer on the CPU with this -ngl, which "
            "is modelled for one card only; time it with a newer build");
    setup->offload.gpu_layers++;
    setup->rules[setup->rule_count++] = (pt_place_rule){layers, layers, PT_ALL_ROLES, pt_host_place()};
    return true;
}

static bool settle_split(const pt_stated *stated, pt_scenario *s, pt_warnings *warnings, pt_error *error) {
    const pt_hardware *card = &pt_scenario_pool(s)->hardware;
    if (!pt_is_card(card))
        return pt_fail(error, PT_UNSUPPORTED,
                       "a part ran on the CPU, whose memory %s shares; such a split is not modelled, so time "
                       "it with every layer on the GPU, or with -dev none",
                       card->name);
    if (!s->has_host) return refuse_hostless(s, error);
    if (stated->keeps_prefill)
        return pt_fail(error, PT_UNSUPPORTED,
                       "with -nopo the CPU also did its part of each prompt, which is not modelled; time it "
                       "without that, or the CPU alone with -dev none");
    return settle_head(stated, s, warnings, error);
}

bool pt_settle_timed_host(const pt_stated *stated, pt_scenario *s, pt_warnings *warnings, pt_error *error) {
    pt_offload *o = &s->given.setup.offload;
    int layers = s->model->layer_count;
    if (pt_is_on_cpu(s)) return check_all_on_cpu(stated, pt_scenario_pool(s)->hardware.name, warnings, error);
    if (stated->presence == PT_GPU_ABSENT) {
        o->gpu_layers = 0;
        return s->has_host ? leave_host_alone(s, error) : refuse_hostless(s, error);
    }
    if (!check_modelled(stated, error)) return false;
    if (stated->gpu_layers != PT_UNSTATED_LAYERS) o->gpu_layers = stated->gpu_layers;
    if (stated->cpu_moe_layers != PT_UNSTATED_LAYERS) o->cpu_moe_layers = stated->cpu_moe_layers;
    /* In release 0.1.0, which had no hosts, a table of one's own did not count the output layer. */
    if (stated->tool == PT_TOOL_NONE && !s->has_host && o->gpu_layers == layers) o->gpu_layers++;
    if (stated->has_host_cache && o->gpu_layers > layers)
        return pt_fail(error, PT_UNSUPPORTED,
                       "the cache stayed on the CPU though its layers did not, as with -nkvo, which is not "
                       "modelled");
    bool is_split = o->gpu_layers <= layers || (o->cpu_moe_layers > 0 && pt_has_routed_experts(s->model));
    return !is_split || settle_split(stated, s, warnings, error);
}

/* Fewer threads than cores leave the rest idle. More gain nothing. */
bool pt_settle_timed_threads(const pt_stated *stated, pt_scenario *s, pt_warnings *warnings,
                             pt_error *error) {
    pt_hardware *cpu = pt_is_on_cpu(s) ? &s->given.setup.pools[0].hardware : &s->host;
    if (!pt_timed_cpu(&s->deployment) || !stated->threads || cpu->assumes_cores ||
        stated->threads >= cpu->cores)
        return true;
    pt_warn(warnings,
            "Runs on fewer threads than the %d cores of %s are fitted on that many cores, but forecasts use "
            "all %d. If you have or use fewer, calibrate on a profile with that many `cores`.",
            cpu->cores, cpu->name, cpu->cores);
    double share = (double)stated->threads / cpu->cores;
    for (pt_math math = 0; math < PT_MATH_COUNT; math++) cpu->flops_per_s[math] *= share;
    cpu->f16_acc16_flops_per_s *= share;
    cpu->dot_flops_per_s *= share;
    cpu->cores = stated->threads;
    return pt_scenario_deploy(s, error);
}

/* A mapped buffer on the host spans the GPU's tensors between its own, so only the GPUs' buffers tell how a
 * model was split. The margin is for a file whose formats are not quite its scheme's. */
static bool check_gpu_buffers(const pt_stated *stated, const pt_placement *p, double slack, pt_error *error) {
    const double margin = 1.3;
    double loaded = (double)stated->gpu_weight_bytes, placed = 0;
    for (const pt_part *part = p->parts; part < p->parts + p->part_count; part++)
        if (part->place.pool != PT_HOST_POOL) placed += part->count * part->held.weight_bytes;
    return loaded == 0 || (loaded <= margin * placed + slack && placed <= margin * loaded + slack) ||
           pt_fail(error, PT_UNSUPPORTED,
                   "the loader put %.3g GiB of weights on the GPU, but this split puts %.3g GiB there; set "
                   "`cpu_moe_layers` as it ran, and time it without -ot or --fit",
                   loaded / PT_GIB, placed / PT_GIB);
}

/* llama.cpp keeps the embedding on the host in any case, in a format that may be wider than its label's. */
bool pt_check_timed_buffers(const pt_stated *stated, pt_scenario *s, pt_warnings *warnings, pt_error *error) {
    (void)warnings;
    const pt_placement *p = &s->deployment.placement;
    double slack = 0.03 * pt_model_total(s->model).weight_bytes;
    if (pt_works_on_host(p)) return check_gpu_buffers(stated, p, slack, error);
    return pt_is_on_cpu(s) || (double)stated->host_weight_bytes <= 2 * pt_host_weight_bytes(p) + slack ||
           pt_fail(
               error, PT_UNSUPPORTED,
               "the loader kept %.3g GiB of weights on the host, and the file does not say which; if they "
               "are experts, give the `host` and `cpu_moe_layers`",
               (double)stated->host_weight_bytes / PT_GIB);
}
