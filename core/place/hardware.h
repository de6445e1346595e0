/* A device's limits. */
#pragma once

#include "base/error.h"
#include "base/format.h"

typedef struct {
    char id[64], name[128], device_class[32];
    char kernel_class[32]; /* whose kernels it runs, and so whose engine constants apply */
    char usual_engine[32]; /* empty: its class's */
    double memory_bytes;   /* as the driver reports it; 0: not known */
    double bytes_per_s;
    double flops_per_s[PT_MATH_COUNT]; /* dense; 0: the device lacks that arithmetic */
    double f16_acc16_flops_per_s;      /* GeForce cards are faster when sums are kept in f16 too; or 0 */
    double link_bytes_per_s;           /* one way, within a node; 0: not known */
    int devices_per_node;              /* 0: not known */
    double node_link_bytes_per_s;      /* one way for each device, between nodes; 0: not known */
    double call_seconds;               /* a measured device's fixed cost of starting a kernel */
} pt_hardware;

/* The arithmetic that the device runs when asked for `wanted`: 16 bits if it lacks that, else its widest. */
pt_math pt_hardware_math(const pt_hardware *hardware, pt_math wanted);

/* NVLink and its like, as against PCIe or a network. */
static inline bool pt_link_is_fast(double bytes_per_s) {
    return bytes_per_s >= 100e9;
}

int pt_hardware_node_devices(const pt_hardware *hardware);

/* The slowest link among `devices` neighbours, and a warning where that had to be assumed. */
double pt_hardware_link(const pt_hardware *hardware, int devices);
void pt_hardware_warn_of_link(const pt_hardware *hardware, int devices, pt_warnings *warnings);

/* One kernel call on its own, at the roofline: the prediction that a benchmark is set beside. */
double pt_call_seconds(const pt_hardware *hardware, pt_math math, double flops, double bytes);
