#include "jobs/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attention/cpu/machine.h"
#include "attention/operator/on_cpu.h"
#include "attention/operator/on_gpu.h"
#include "formats/plan.h"
#include "jobs/protocol.h"
#include "measure/cpu_bench.h"
#include "measure/gpu_bench.h"
#include "measure/token_cpu.h"
#include "measure/token_gpu.h"

typedef struct {
    pt_bench_target target;
    pt_gpu_host *gpu; /* NULL: the CPU */
    pt_gpu_host browser;
    pt_cpu_weights weights; /* of the last step */
} worker;

/* To the benchmarks a browser is one more host: its plans go out through the server, and outcomes come back.
 */
static bool run_in_browser(pt_gpu_host *host, const pt_gpu_plan *plan, pt_gpu_outcome *outcome,
                           pt_error *error) {
    (void)host;
    pt_out json = {0};
    pt_plan_write(&json, plan);
    pt_message message = {.kind = PT_MESSAGE_PLAN,
                          .payload = json.text,
                          .payload_bytes = json.length,
                          .output_bytes = pt_gpu_plan_output_bytes(plan)};
    bool answered = !json.failed && pt_message_send(PT_WORKER_SOCKET, &message) &&
                    pt_message_receive(PT_WORKER_SOCKET, &message);
    pt_out_release(&json);
    if (!answered) return pt_fail(error, PT_INTERNAL, "a plan could not be passed to the browser");
    if (message.kind == PT_MESSAGE_FAILURE) {
        free(message.payload);
        return pt_fail(error, message.error.kind, "%s", message.error.text);
    }
    message.outcome.output = memcpy(outcome->output, message.payload, message.payload_bytes);
    *outcome = message.outcome;
    free(message.payload);
    return true;
}

/* Held until this process ends, so that no two timings of one data folder overlap. */
static bool wait_for_lock(const char *path, pt_error *error) {
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    return (file >= 0 && flock(file, LOCK_EX) == 0) ||
           pt_fail(error, PT_UNAVAILABLE, "%s cannot be locked: %s", path, strerror(errno));
}

static bool open_target(worker *self, const pt_bench_target *target, pt_message *answer, pt_error *error) {
    self->target = *target;
    if (self->target.backend == PT_BACKEND_CPU) {
        char name[80];
        pt_machine_cpu_name(name, sizeof name);
        snprintf(answer->device_name, sizeof answer->device_name, "%dt %.16s %s", self->target.threads,
                 self->target.isa, name);
        return true;
    }
    self->browser = (pt_gpu_host){self->target.browser, run_in_browser};
    self->gpu = self->target.backend == PT_BACKEND_BROWSER ? &self->browser
                                                           : pt_gpu_native_open(self->target.adapter, error);
    if (self->gpu) memcpy(answer->device_name, self->gpu->adapter.name, sizeof answer->device_name);
    return self->gpu;
}

static bool operate(worker *self, const pt_message *order, pt_error *error) {
    const pt_operation *call = &order->operation;
    pt_operator_memory memory = pt_operator_spread(&call->op, order->payload);
    if (self->gpu) return pt_gpu_operate(self->gpu, &call->op, &memory, call->kernel, error);
    pt_cpu_options options = pt_bench_cpu_options(&self->target);
    pt_cpu_plan *plan = pt_cpu_plan_create(&call->op.shape, call->kernel, options, error);
    if (!plan) return false;
    pt_cpu_operate(plan, options, &call->op, &memory);
    pt_cpu_plan_free(plan);
    return true;
}

static bool return_payload(const pt_message *order, pt_message *answer) {
    answer->payload = order->payload;
    answer->payload_bytes = order->payload_bytes;
    return true;
}

static bool obey(worker *self, const pt_message *order, pt_message *answer, pt_error *error) {
    pt_cpu_options cpu = pt_bench_cpu_options(&self->target);
    switch (order->kind) {
    case PT_MESSAGE_LIST: return pt_gpu_native_list(answer->adapters.at, &answer->adapters.count, error);
    case PT_MESSAGE_OPEN:
        return wait_for_lock(order->payload, error) && open_target(self, &order->target, answer, error);
    case PT_MESSAGE_OPERATE:
        return open_target(self, &order->operation.target, answer, error) && operate(self, order, error) &&
               return_payload(order, answer);
    case PT_MESSAGE_TRACE:
        answer->trace_errors = pt_trace_run(&order->trace, order->payload);
        return return_payload(order, answer);
    case PT_MESSAGE_PROBE:
        return self->gpu ? pt_gpu_probe(self->gpu, &answer->limits, error)
                         : pt_cpu_probe(cpu, &answer->limits, error);
    case PT_MESSAGE_TIME:
        if (self->gpu) pt_gpu_keep_rates(self->gpu, order->payload); /* a stored profile spares the probe */
        return self->gpu ? pt_gpu_bench_run(self->gpu, &order->bench, &answer->result, error)
                         : pt_cpu_bench_run(&order->bench, cpu, &answer->result, error);
    case PT_MESSAGE_STEP:
        return self->gpu ? pt_gpu_token_run(self->gpu, &order->limits, order->payload, &answer->step, error)
                         : pt_cpu_token_run(order->payload, &self->weights, cpu, &answer->step, error);
    default: return pt_fail(error, PT_INTERNAL, "the worker got a message of kind %d", order->kind);
    }
}

/* The main thread may be deep in a kernel, or waiting for a lock, when the server is killed. */
static void *end_with_server(void *unused) {
    struct pollfd server = {.fd = PT_WORKER_SOCKET, .events = POLLHUP};
    while (poll(&server, 1, -1) < 0) continue;
    _exit(EXIT_FAILURE);
    return unused;
}

bool pt_worker_serve(pt_error *error) {
    struct stat socket;
    if (fstat(PT_WORKER_SOCKET, &socket) != 0 || !S_ISSOCK(socket.st_mode))
        return pt_fail(error, PT_INVALID,
                       "worker is for pertoken's own use: the server starts it to run kernels");
    pthread_t watcher;
    if (pthread_create(&watcher, NULL, end_with_server, NULL) != 0)
        return pt_fail(error, PT_UNAVAILABLE, "the worker could not start a thread");
    pthread_detach(watcher);
    worker self = {0};
    for (pt_message order; pt_message_receive(PT_WORKER_SOCKET, &order);) {
        pt_message answer = {.kind = PT_MESSAGE_ANSWER};
        if (!obey(&self, &order, &answer, error))
            answer = (pt_message){.kind = PT_MESSAGE_FAILURE, .error = *error};
        bool sent = pt_message_send(PT_WORKER_SOCKET, &answer);
        free(order.payload);
        if (!sent) break;
    }
    pt_cpu_weights_release(&self.weights);
    if (self.gpu != &self.browser) pt_gpu_native_close(self.gpu);
    return true;
}
