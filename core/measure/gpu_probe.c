/* A WebGPU device's roofline. Each probe's result is checked, as a kernel's is. */
#include <math.h>
#include <stdio.h>

#include "attention/webgpu/grid.h"
#include "attention/webgpu/random.h"
#include "attention/webgpu/storage.h"
#include "measure/gpu_bench.h"
#include "measure/gpu_timing.h"

enum {
    THREADS = 128,
    LOADS = 32, /* by each thread */
    CELL_FLOATS = 4 * LOADS * THREADS,
    TURNS = 256,
    CHAINS = 16,
    MULTIPLY_ADDS = 128 * TURNS, /* by each thread */
};

static const pt_gpu_random random_data = {.seed = 1, .storage = PT_STORAGE_F32, .amplitude = 1};

/* Each thread of each cell writes one number. Those of the last cell are checked. */
typedef struct {
    const char *name, *file;
    int64_t cells;
    pt_gpu_work cell_work; /* bytes or FLOPs alone */
    double tolerance;
    void (*add_inputs)(pt_gpu_plan *plan, pt_gpu_grid *grid);
    double (*expected)(int64_t cell, int thread);
} probe;

static void add_data(pt_gpu_plan *plan, pt_gpu_grid *grid) {
    int buffer = pt_gpu_add_random(plan, "the probe's data", random_data, grid->cells[0] * CELL_FLOATS);
    plan->buffers[buffer].rotated = true;
    uint64_t bytes = CELL_FLOATS * sizeof(float);
    plan->copies = (int)ceil(pt_gpu_cold_bytes(&plan->adapter) / (double)(grid->cells[0] * bytes));
    grid->views[grid->view_count++] =
        (pt_gpu_view){.buffer = buffer, .stride_bytes = {bytes}, .cell_bytes = bytes};
}

static double sum_of_data(int64_t cell, int thread) {
    double sum = 0;
    for (int64_t i = 0; i < 4L * LOADS; i++)
        sum += pt_gpu_random_at(random_data, cell * CELL_FLOATS + 4 * (i / 4 * THREADS + thread) + i % 4);
    return sum;
}

static void add_turns(pt_gpu_plan *plan, pt_gpu_grid *grid) {
    (void)plan;
    grid->arguments[0] = TURNS;
    grid->arguments[1] = pt_gpu_float_word(1);
}

static double sum_of_chains(int64_t cell, int thread) {
    (void)cell;
    return CHAINS * (thread + (CHAINS - 1) / 2.0) + MULTIPLY_ADDS;
}

static void lay_out(pt_gpu_plan *plan, const probe *kind) {
    char constants[64];
    snprintf(constants, sizeof constants, "const THREADS = %du;\nconst LOADS = %du;\n", THREADS, LOADS);
    pt_gpu_grid grid = {.shader = pt_gpu_add_shader(plan, constants, (const char *[]){kind->file, NULL}),
                        .cells = {kind->cells, 1, 1, 1},
                        .blocks = 1,
                        .cell_work = kind->cell_work};
    kind->add_inputs(plan, &grid);
    uint64_t bytes = THREADS * sizeof(float);
    int out = pt_gpu_add_buffer(plan, "the probe's output", kind->cells * bytes, NULL);
    grid.views[grid.view_count++] =
        (pt_gpu_view){.buffer = out, .stride_bytes = {bytes}, .cell_bytes = bytes};
    pt_gpu_add_grid(plan, &grid);
    pt_gpu_add_read(plan, (pt_gpu_range){out, (kind->cells - 1) * bytes, bytes});
}

typedef struct {
    double work_per_s, spread;
    bool was_cut; /* into several passes */
} reading;

static bool take_reading(pt_gpu_host *host, const probe *kind, reading *taken, pt_error *error) {
    pt_gpu_plan *plan = pt_gpu_plan_new(&host->adapter);
    if (!plan) return pt_fail_memory(error);
    lay_out(plan, kind);
    taken->was_cut = plan->pass_count - plan->setup_passes > 1;
    float output[THREADS];
    pt_bench_result result;
    bool ran = pt_gpu_time(host, plan, output, &result, error);
    pt_gpu_plan_free(plan);
    if (!ran) return false;

    double largest = 0;
    for (int thread = 0; thread < THREADS; thread++)
        largest = pt_worse_error(largest, fabs(output[thread] - kind->expected(kind->cells - 1, thread)));
    taken->work_per_s =
        (double)kind->cells * (kind->cell_work.bytes + kind->cell_work.flops) / result.min_seconds;
    taken->spread = result.spread;
    return pt_gpu_accept(host, kind->name, largest, kind->tolerance, error);
}

/* Until its rate is known, work is cut for the slowest GPU, and a fast one idles between so many short
 * passes. So a reading that was cut serves only to lay out the next. `adapter_rate` is in the host's adapter.
 */
static bool measure_rate(pt_gpu_host *host, const probe *kind, double *adapter_rate, double *disturbance,
                         pt_error *error) {
    reading taken;
    if (!take_reading(host, kind, &taken, error)) return false;
    *adapter_rate = taken.work_per_s;
    if (taken.was_cut && !take_reading(host, kind, &taken, error)) return false;
    *adapter_rate = taken.work_per_s;
    *disturbance = fmax(*disturbance, taken.spread);
    return true;
}

void pt_gpu_keep_rates(pt_gpu_host *host, const pt_device_limits *limits) {
    host->adapter.bytes_per_s = limits->bytes_per_s;
    host->adapter.flops_per_s = limits->flops_per_s;
}

bool pt_gpu_probe(pt_gpu_host *host, pt_device_limits *limits, pt_error *error) {
    pt_gpu_adapter *adapter = &host->adapter;
    /* As much as can be, since each call also pays for starting and draining the GPU. */
    double call_bytes = fmin(pt_gpu_cold_bytes(adapter), (double)adapter->max_buffer_bytes);
    const probe bandwidth = {
        .name = "the bandwidth probe",
        .file = "probe_bandwidth.wgsl",
        .cells = (int64_t)call_bytes / CELL_FLOATS / (int64_t)sizeof(float),
        .cell_work.bytes = (CELL_FLOATS + THREADS) * sizeof(float),
        .tolerance = 1e-4,
        .add_inputs = add_data,
        .expected = sum_of_data,
    };
    const probe arithmetic = {
        .name = "the FLOP/s probe",
        .file = "probe_flops.wgsl",
        .cells = adapter->software ? 64 : 8192,
        .cell_work.flops = 2.0 * MULTIPLY_ADDS * THREADS,
        .add_inputs = add_turns,
        .expected = sum_of_chains,
    };
    const pt_bench_case least = {
        .shape = {
            .batch = 1, .q_heads = 1, .kv_heads = 1, .q_len = 1, .kv_len = 1, .head_dim = 4, .v_dim = 4}};

    *limits = (pt_device_limits){.software = adapter->software};
    snprintf(limits->name, sizeof limits->name, "%s", adapter->name);
    pt_bench_result call;
    if (!measure_rate(host, &bandwidth, &adapter->bytes_per_s, &limits->disturbance, error) ||
        !measure_rate(host, &arithmetic, &adapter->flops_per_s, &limits->disturbance, error))
        return false;
    limits->bytes_per_s = adapter->bytes_per_s;
    limits->flops_per_s = adapter->flops_per_s;
    if (!pt_gpu_bench_run(host, &least, &call, error)) return false;
    limits->call_seconds = call.median_seconds;
    return true;
}
