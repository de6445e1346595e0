/* An op's work, and the time that its pool takes over it. */
#pragma once

#include "cost/ops.h"

/* Of one op, once. FLOPs are of one data-parallel copy, and bytes of one device. */
typedef struct {
    double flops, softmax_flops, bytes[PT_TRAFFIC_COUNT];
    double compute_seconds, traffic_seconds[PT_TRAFFIC_COUNT], memory_seconds; /* the last is their sum */
    double fixed_seconds;
    double launch_seconds; /* the host's, which overlap all those */
    bool is_intense; /* its FLOPs for each byte are past the ridge of the device's roofline, or it is a CPU's
                      */
} pt_work;

/* The datasheet's FLOP/s for it. GeForce cards have a second peak, for f16 that is also summed in f16. */
double pt_op_peak(const pt_hardware *hardware, const pt_op *op);

/* FLOPs and bytes are what the op needs, whatever the engine; only the times allow for the engine's waste. */
pt_work pt_work_of(const pt_setup *setup, const pt_op *op, const pt_extent *extent);
