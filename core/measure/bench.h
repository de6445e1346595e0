/* What every back end shares when it times attention: the case, the result and the device's limits. */
#pragma once

#include "attention/problem.h"
#include "base/error.h"

/* One call of one layer's attention. */
typedef struct {
    pt_attention_shape shape;
    pt_kernel kernel;
    int hidden; /* 0: Q, K and V are given. Else they are projected from this width, and K and V appended. */
    pt_storage weights;
} pt_bench_case;

/* Refuses a case that is malformed on any back end. */
bool pt_bench_check(const pt_bench_case *bench, pt_error *error);

/* The same call without the keys that have slid out of every window, as in an engine's rolling cache. */
pt_bench_case pt_bench_kept(const pt_bench_case *bench);

/* The work of a case: Q K^T and P V over unmasked pairs; each tensor moved once, and for the unfused
 * kernel the scores' trips through memory. Both include the projection's share, which follows. */
double pt_bench_flops(const pt_bench_case *bench);
double pt_bench_bytes(const pt_bench_case *bench);
double pt_bench_cache_bytes(const pt_bench_case *bench); /* the keys and values among those */
double pt_bench_projection_flops(const pt_bench_case *bench);
double pt_bench_projection_bytes(const pt_bench_case *bench);

enum { PT_MAX_SAMPLES = 64 };

typedef struct {
    int sample_count;
    double sample_seconds[PT_MAX_SAMPLES]; /* each is the time of one call */
    double median_seconds, min_seconds;
    double spread;     /* interquartile range over the median */
    double contention; /* the share by which other programs held up its threads */
    double max_abs_error;
    bool bf16_products; /* it multiplied in bf16, so the f32 peak says nothing of it */
    char method[64];    /* the instruction set, or the shader variant and its timer */
} pt_bench_result;

/* Fills the median, minimum and spread from the samples. */
void pt_bench_summarise(pt_bench_result *result);

/* The larger of the spread and the contention. */
double pt_bench_disturbance(const pt_bench_result *result);

/* The largest error against the float64 reference with which a timing is still reported. */
double pt_bench_tolerance(pt_storage storage);

/* A back end's measured roofline. */
typedef struct {
    char name[128];
    double bytes_per_s, flops_per_s; /* from main memory; f32 multiply-adds */
    double int8_per_s;               /* the same in a CPU's products of q4_0; else 0 */
    double call_seconds;             /* the fixed cost of starting any kernel */
    double memory_bytes;             /* 0: not known */
    double disturbance;              /* of the probes, as in a result */
    bool software;                   /* a GPU emulated on the CPU */
} pt_device_limits;
