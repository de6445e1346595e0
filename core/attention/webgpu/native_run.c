#include "attention/webgpu/native_run.h"

#include <math.h>
#include <stdlib.h>

#include "attention/webgpu/native_resources.h"
#include "base/clock.h"
#include "base/grow.h"

enum { NO_STAGE = -1, MAX_STRETCHES = PT_NATIVE_MAX_TICKS / 2 };

typedef struct {
    pt_native_resources held;
    pt_native_device *native;
    const pt_gpu_plan *plan;
    int next_copy;
    double pace; /* real seconds for each one that the plan expects */
} execution;

/* Passes `first` to `end`, `repeats` times over, and how far they have been encoded. */
typedef struct {
    int first, end, repeats;
    int skipped_stage;
    int next;
} batch;

typedef struct {
    double seconds;
    bool timestamps;
} reading;

static bool healthy(const execution *run) {
    return !run->native->failure.kind;
}

static batch calls_of(const pt_gpu_plan *plan, int calls, int skipped_stage) {
    return (batch){plan->setup_passes, plan->pass_count, calls, skipped_stage, plan->setup_passes};
}

/* Encodes the batch's next pass, and goes on to the one after. */
static void dispatch(execution *run, WGPUComputePassEncoder compute, batch *work) {
    const pt_gpu_plan *plan = run->plan;
    const pt_gpu_pass *pass = &plan->passes[work->next];
    if (pass->stage != work->skipped_stage) {
        WGPUBindGroup group = run->held.bind_groups[run->next_copy * plan->pass_count + work->next];
        pt_wgpu.ComputePassEncoderSetPipeline(compute, run->held.pipelines[pass->shader]);
        pt_wgpu.ComputePassEncoderSetBindGroup(compute, 0, group, 0, NULL);
        pt_wgpu.ComputePassEncoderDispatchWorkgroups(compute, pass->groups[0], pass->groups[1], 1);
    }
    if (++work->next < work->end) return;
    work->next = work->first;
    work->repeats--;
    run->next_copy = (run->next_copy + 1) % plan->copies;
}

/* Whether the batch has a next pass that fits a submission with `seconds` in it. Any fits an empty one. */
static bool has_room(const execution *run, const batch *work, double seconds) {
    if (!work->repeats) return false;
    return seconds == 0 ||
           run->pace * (seconds + run->plan->passes[work->next].seconds) <= run->plan->submission_seconds;
}

/* One compute pass, which writes timestamps `tick` and `tick + 1`. It ends when the submission is full, or
 * `by_stage` with the stage. Returns the submission's seconds. */
static double encode_stretch(execution *run, WGPUCommandEncoder encoder, batch *work, double seconds,
                             uint32_t tick, bool by_stage) {
    const pt_gpu_pass *passes = run->plan->passes;
    WGPUComputePassTimestampWrites writes = {run->held.queries, tick, tick + 1};
    WGPUComputePassEncoder compute = pt_wgpu.CommandEncoderBeginComputePass(
        encoder, &(WGPUComputePassDescriptor){.timestampWrites = run->held.queries ? &writes : NULL});
    int stage = passes[work->next].stage;
    do {
        seconds += passes[work->next].seconds;
        dispatch(run, compute, work);
    } while (has_room(run, work, seconds) && (!by_stage || passes[work->next].stage == stage));
    pt_wgpu.ComputePassEncoderEnd(compute);
    pt_wgpu.ComputePassEncoderRelease(compute);
    return seconds;
}

static double seconds_between(const execution *run, uint64_t start, uint64_t end) {
    return 1e-9 * (double)(int64_t)(end - start) * pt_wgpu.QueueGetTimestampPeriod(run->native->queue);
}

/* All is encoded first, so that the GPU never waits for the next submission. The first writes timestamps 0
 * and 1, and each of the others 2 and 3. */
static reading run_batch(execution *run, batch work) {
    WGPUCommandBuffer *commands = NULL;
    int count = 0, room = 0;
    while (work.repeats && work.first < work.end && healthy(run)) {
        WGPUCommandBuffer *grown =
            count < room ? commands : pt_grown(commands, &room, sizeof(WGPUCommandBuffer));
        if (!grown) {
            pt_error_set(&run->native->failure, PT_INTERNAL, "out of memory");
            break;
        }
        commands = grown;
        WGPUCommandEncoder encoder = pt_wgpu.DeviceCreateCommandEncoder(run->native->device, NULL);
        encode_stretch(run, encoder, &work, 0, count ? 2 : 0, false);
        commands[count++] = pt_wgpu.CommandEncoderFinish(encoder, NULL);
        pt_wgpu.CommandEncoderRelease(encoder);
    }
    double start = pt_clock_seconds();
    for (int i = 0; i < count && healthy(run); i++) pt_wgpu.QueueSubmit(run->native->queue, 1, &commands[i]);
    if (healthy(run)) pt_wgpu.DevicePoll(run->native->device, true, NULL);
    reading wall = {pt_clock_seconds() - start, false};
    for (int i = 0; i < count; i++) pt_wgpu.CommandBufferRelease(commands[i]);
    free(commands);
    if (!run->held.queries || !count) return wall;

    uint64_t ticks[4] = {0};
    int last = count > 1 ? 3 : 1;
    pt_native_read_ticks(&run->held, last + 1, ticks);
    double seconds = seconds_between(run, ticks[0], ticks[last]);
    return seconds > 0 ? (reading){seconds, true} : wall; /* a clock can stand still */
}

/* The time of one of them. */
static reading run_calls(execution *run, int calls) {
    const pt_gpu_plan *plan = run->plan;
    pt_native_clear_reads(&run->held);
    reading call = run_batch(run, calls_of(plan, calls, NO_STAGE));
    call.seconds /= calls;
    double expected = 0;
    for (int i = plan->setup_passes; i < plan->pass_count; i++) expected += plan->passes[i].seconds;
    run->pace = call.seconds / expected;
    return call;
}

static void take_samples(execution *run, pt_gpu_outcome *outcome) {
    const pt_gpu_timing *timing = &run->plan->timing;
    double deadline = pt_clock_seconds() + timing->budget_seconds;
    outcome->sample_count = 0;
    outcome->timestamps = true;
    for (int calls = 1; outcome->sample_count < timing->max_samples && healthy(run);) {
        reading call = run_calls(run, calls);
        if (!outcome->sample_count && calls * call.seconds < timing->batch_seconds &&
            calls < timing->max_calls) {
            calls *= 2;
            continue;
        }
        outcome->timestamps &= call.timestamps;
        outcome->sample_seconds[outcome->sample_count++] = call.seconds;
        if (outcome->sample_count >= timing->min_samples && pt_clock_seconds() > deadline) break;
    }
}

/* Runs one submission. Each stretch counts from the end of the one before, so no time is lost between them,
 * and the rounding of one timestamp is made up by the next. */
static void stamp_submission(execution *run, batch *work, double *stage_seconds) {
    int stages[MAX_STRETCHES], count = 0;
    WGPUCommandEncoder encoder = pt_wgpu.DeviceCreateCommandEncoder(run->native->device, NULL);
    for (double seconds = 0; count < MAX_STRETCHES && has_room(run, work, seconds); count++) {
        stages[count] = run->plan->passes[work->next].stage;
        seconds = encode_stretch(run, encoder, work, seconds, 2 * count, true);
    }
    pt_native_submit(run->native, encoder);
    uint64_t ticks[PT_NATIVE_MAX_TICKS] = {0};
    pt_native_read_ticks(&run->held, 2 * count, ticks);
    for (int i = 0; i < count; i++)
        stage_seconds[stages[i]] += seconds_between(run, ticks[i ? 2 * i - 1 : 0], ticks[2 * i + 1]);
}

/* A mean, since a clock that ticks more slowly than a stage runs is right only on average. */
static void stamp_stages(execution *run, int calls, double *stage_seconds) {
    double deadline = pt_clock_seconds() + run->plan->timing.budget_seconds;
    int done = 0;
    do {
        for (batch work = calls_of(run->plan, calls, NO_STAGE); work.repeats && healthy(run);)
            stamp_submission(run, &work, stage_seconds);
        done += calls;
    } while (pt_clock_seconds() < deadline && healthy(run));
    for (int stage = 0; stage < run->plan->stage_count; stage++) stage_seconds[stage] /= done;
}

static void leave_stages_out(execution *run, int calls, double *stage_seconds) {
    const pt_gpu_plan *plan = run->plan;
    double whole = INFINITY;
    for (int stage = 0; stage < plan->stage_count; stage++) stage_seconds[stage] = INFINITY;
    for (int round = 0; round < plan->timing.min_samples; round++) {
        whole = fmin(whole, run_batch(run, calls_of(plan, calls, NO_STAGE)).seconds);
        for (int stage = 0; stage < plan->stage_count; stage++)
            stage_seconds[stage] =
                fmin(stage_seconds[stage], run_batch(run, calls_of(plan, calls, stage)).seconds);
    }
    for (int stage = 0; stage < plan->stage_count; stage++)
        stage_seconds[stage] = (whole - stage_seconds[stage]) / calls;
}

static void time_stages(execution *run, pt_gpu_outcome *outcome) {
    const pt_gpu_plan *plan = run->plan;
    outcome->stage_count = plan->stage_count;
    if (!plan->stage_count || !healthy(run)) return;
    for (int stage = 0; stage < plan->stage_count; stage++) outcome->stage_seconds[stage] = 0;
    int calls =
        (int)fmin(ceil(plan->submission_seconds / outcome->sample_seconds[0]), plan->timing.max_calls);
    if (outcome->timestamps)
        stamp_stages(run, calls, outcome->stage_seconds);
    else
        leave_stages_out(run, calls, outcome->stage_seconds);
}

bool pt_native_run(pt_gpu_host *host, const pt_gpu_plan *plan, pt_gpu_outcome *outcome, pt_error *error) {
    pt_native_device *native = (pt_native_device *)host;
    execution run = {pt_native_create(native, plan), native, plan, .pace = 1};
    run_batch(&run, (batch){0, plan->setup_passes, plan->copies, NO_STAGE, 0});
    run_calls(&run, 1);
    take_samples(&run, outcome);
    pt_native_read_output(&run.held, outcome->output);
    time_stages(&run, outcome);
    pt_native_release(&run.held);
    bool ok = healthy(&run) || pt_fail(error, native->failure.kind, "%s", native->failure.text);
    if (!native->lost) native->failure.kind = 0; /* nothing invalid outlives its plan */
    return ok;
}
