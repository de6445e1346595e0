/* What the server and `pertoken worker` say to each other over a socket. Both are the same program, so a
 * message is a plain structure, followed by `payload_bytes` of anything longer. The server gives an order and
 * the worker answers it; before it does, it may send plans for a browser, and waits for each one's outcome.
 */
#pragma once

#include "attention/operator/operator.h"
#include "attention/trace.h"
#include "attention/webgpu/native.h"
#include "formats/bench_request.h"
#include "measure/token_result.h"

enum { PT_WORKER_SOCKET = 3 }; /* not the standard output, where drivers write */

typedef enum {
    /* From the server. */
    PT_MESSAGE_LIST,    /* -> adapters */
    PT_MESSAGE_OPEN,    /* target; the payload is the path of the lock to wait for -> device_name */
    PT_MESSAGE_PROBE,   /* -> limits */
    PT_MESSAGE_TIME,    /* bench; the payload is the limits -> result */
    PT_MESSAGE_STEP,    /* limits; the payload is a graph -> step */
    PT_MESSAGE_OUTCOME, /* outcome; the payload is its output. A FAILURE may answer a PLAN too. */
    PT_MESSAGE_OPERATE, /* operation; the payload is its buffers, and comes back filled -> device_name */
    PT_MESSAGE_TRACE,   /* trace; the payload is its tensors, likewise -> trace_errors */
    /* From the worker. */
    PT_MESSAGE_ANSWER,
    PT_MESSAGE_FAILURE, /* error */
    PT_MESSAGE_PLAN,    /* output_bytes; the payload is the plan as JSON */
} pt_message_kind;

typedef struct {
    int count;
    pt_gpu_adapter at[PT_GPU_MAX_ADAPTERS];
} pt_adapter_list;

typedef struct {
    pt_bench_target target;
    pt_kernel kernel;
    pt_operator op;
} pt_operation;

typedef struct {
    pt_message_kind kind;
    size_t payload_bytes;
    void *payload; /* once received: the receiver's to free, and followed by a NUL */
    union {
        pt_adapter_list adapters;
        pt_bench_target target;
        char device_name[128];
        pt_device_limits limits;
        pt_bench_case bench;
        pt_bench_result result;
        pt_token_result step;
        pt_gpu_outcome outcome;
        pt_operation operation;
        pt_trace trace;
        pt_trace_errors trace_errors;
        uint64_t output_bytes;
        pt_error error;
    };
} pt_message;

/* Both block. False when the other side has gone. */
bool pt_message_send(int socket, const pt_message *message);
bool pt_message_receive(int socket, pt_message *message);
