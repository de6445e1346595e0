/* Tensors for an attention operator or a trace, as {"/attention": {...}}. The linker puts the two functions
 * here in the worker's place, so that small calls run on the CPU in this process. */
#include <stdlib.h>
#include <string.h>

#include "attention/operator/on_cpu.h"
#include "fuzz.h"
#include "jobs/queue.h"

enum { MAX_RUN_BYTES = 64 << 10 };

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
__typeof__(pt_kernel_call_run) __wrap_pt_kernel_call_run;
__typeof__(pt_queue_check_target) __wrap_pt_queue_check_target;

static void operate(const pt_operation *call, void *block, pt_error *error) {
    pt_cpu_options options = {.threads = 1, .isa = "portable"};
    pt_operator_memory memory = pt_operator_spread(&call->op, block);
    pt_cpu_plan *plan = pt_cpu_plan_create(&call->op.shape, call->kernel, options, error);
    if (!plan) fuzz_fail("a call that passed its checks cannot run: %s", error->text);
    pt_cpu_operate(plan, options, &call->op, &memory);
    pt_cpu_plan_free(plan);
}

bool __wrap_pt_kernel_call_run(pt_kernel_calls *calls, pt_message *message, pt_error *error) {
    (void)calls;
    if (message->payload_bytes > MAX_RUN_BYTES)
        return pt_fail(error, PT_BUSY, "too slow to run while fuzzing");
    message->payload = memcpy(malloc(message->payload_bytes), message->payload, message->payload_bytes);
    if (message->kind == PT_MESSAGE_TRACE) {
        message->trace_errors = pt_trace_run(&message->trace, message->payload);
    } else {
        operate(&message->operation, message->payload, error);
        stpcpy(message->device_name, "this process");
    }
    return true;
}

bool __wrap_pt_queue_check_target(pt_queue *queue, const pt_bench_target *target, pt_error *error) {
    (void)queue, (void)target;
    return pt_fail(error, PT_UNAVAILABLE, "there is no GPU while fuzzing");
}
/* NOLINTEND(bugprone-reserved-identifier) */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const paths[] = {"/attention", "/attention/trace", NULL};
    fuzz_post_members(paths, data, size);
    return 0;
}
