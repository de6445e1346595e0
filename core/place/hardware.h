/* A device's limits. */
#pragma once

#include <math.h>

#include "base/error.h"
#include "base/format.h"

#define PT_CPU_CLASS "cpu"

enum { PT_MAX_CORES = 4096 };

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
    bool is_cpu;                       /* and so its memory is the system's */
    double dot_flops_per_s;            /* a CPU's 8-bit dot products, which ggml's formats run on; or 0 */
    int cores;                         /* of a CPU whose bandwidth is its memory's peak; 0: it was measured */
    bool assumes_cores;                /* the profile gave none */
    bool is_measured;                  /* so its rates are what a probe reached, not a datasheet's */
    double call_seconds;               /* a measured device's fixed cost of starting a kernel */
} pt_hardware;

/* In its id, its kernels and its limits. */
bool pt_same_hardware(const pt_hardware *a, const pt_hardware *b);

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

/* What each of them sends at in a ring, which crosses between nodes over all of a node's links at once. */
double pt_ring_link(const pt_hardware *hardware, int devices);

/* The same when its devices lie `stride` apart, and the rings between them have the other links. */
double pt_spaced_ring_link(const pt_hardware *hardware, int devices, int stride);

/* And when it sends each token to so many `choices` of them, at random. If it `forwards`, a token crosses to
 * another node once, and is passed on within it. */
double pt_scatter_link(const pt_hardware *hardware, int devices, int choices, bool forwards);

/* How many of the other places those choices reach, in the mean. */
static inline double pt_others_chosen(double places, int choices) {
    return (places - 1) * (1 - pow(1 - 1 / places, choices));
}

/* The slower of a card's link and its host's. */
double pt_host_link(const pt_hardware *host, const pt_hardware *gpu);
void pt_warn_of_host_link(const pt_hardware *host, pt_warnings *warnings);

/* Marks a CPU as one, and fills in what its profile leaves out. */
void pt_complete_cpu(pt_hardware *cpu);

/* One kernel call on its own, at the roofline: the prediction that a benchmark is set beside. */
double pt_call_seconds(const pt_hardware *hardware, pt_math math, double flops, double bytes);
