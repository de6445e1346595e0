/* What a run is trained on. Neighbouring devices split tensors; then come those that split the context, then
 * the replicas, and the stages lie furthest apart. */
#pragma once

#include "train/framework.h"
#include "train/run.h"

typedef struct {
    pt_hardware device;
    pt_hardware host; /* of up to eight of them */
    pt_framework framework;
    double memory_fraction; /* 0: all that the driver and the collectives leave */
} pt_cluster;

static inline const pt_framework_traits *pt_traits_of(const pt_cluster *cluster) {
    return &pt_frameworks[cluster->framework.kind];
}

/* Whether the layers' products run in fp8 or fp4. */
static inline bool pt_casts(const pt_cluster *cluster, const pt_training *run) {
    return pt_training_math(run) > PT_MATH_F16 && cluster->device.flops_per_s[pt_training_math(run)] > 0;
}

/* What the framework's allocator may take of one device. */
double pt_training_budget(const pt_cluster *cluster, const pt_training *run);

/* That share one host. */
int pt_host_devices(const pt_cluster *cluster, const pt_training *run);
