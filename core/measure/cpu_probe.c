#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>

#include "attention/cpu/isa.h"
#include "attention/cpu/machine.h"
#include "attention/pages.h"
#include "base/clock.h"
#include "base/statistics.h"
#include "kernels/cpu/products.h"
#include "measure/contention.h"
#include "measure/cpu_bench.h"
#include "measure/cpu_workload.h"

enum { ROUNDS = 7, MULTIPLY_ADD_STEPS = 1 << 20, MAX_STREAMS = 8, PAGE_BYTES = 4096 };

static volatile float sink;

static double multiply_flops_per_s(const pt_isa *isa, int threads) {
    double start = pt_clock_seconds(), flops = 0;
    float total = 0;
#pragma omp parallel num_threads(threads) reduction(+ : total, flops)
    {
        total += isa->multiply_add(MULTIPLY_ADD_STEPS, 1e-7f);
        flops += (double)MULTIPLY_ADD_STEPS * isa->flops_per_step;
    }
    sink = total;
    return flops / (pt_clock_seconds() - start);
}

/* What the quickest real product reaches with its weights in the nearest cache, since no single instruction
 * sets the pace of one: each 32 products are also widened and scaled. */
static double multiply_int8_per_s(const pt_products *products, int threads) {
    enum { GROUPS = 16, CALLS = 512 };
    double start = pt_clock_seconds(), operations = 0;
#pragma omp parallel num_threads(threads) reduction(+ : operations)
    {
        pt_q4_0_block weights[PT_PANEL_ROWS][GROUPS] = {0};
        pt_input_group inputs[GROUPS] = {0};
        float sums[PT_PANEL_ROWS];
        pt_product product = {.weights = (const char *)weights,
                              .row_bytes = sizeof *weights,
                              .rows = PT_PANEL_ROWS,
                              .columns = GROUPS * PT_GROUP_VALUES,
                              .tokens = PT_MAX_STEP_TOKENS};
        for (int token = 0; token < product.tokens; token++) {
            product.inputs[token] = inputs;
            product.sums[token] = sums;
        }
        for (int call = 0; call < CALLS; call++) products->multiply[PT_Q4_0](&product);
        operations += 2.0 * CALLS * product.rows * product.columns * product.tokens;
    }
    return operations / (pt_clock_seconds() - start);
}

static double read_bytes_per_s(const pt_isa *isa, int threads, const char *memory, size_t share_bytes,
                               int streams) {
    /* Not whole pages, or the streams would contend for the same sets and banks. */
    size_t stream_bytes = (share_bytes / streams / PAGE_BYTES - 2) * PAGE_BYTES + 1152;
    double start = pt_clock_seconds(), bytes = 0;
    uint32_t seen = 0;
#pragma omp parallel num_threads(threads) reduction(^ : seen) reduction(+ : bytes)
    {
        seen ^= isa->read(memory + share_bytes * omp_get_thread_num(), stream_bytes, streams);
        bytes += (double)stream_bytes * streams;
    }
    sink = (float)seen;
    return bytes / (pt_clock_seconds() - start);
}

/* A roofline is a limit, so each probe keeps its best. They alternate, so that a short disturbance spoils
 * neither. Some processors need several streams a thread to fill the memory bus; others are best with one. */
static bool probe_roofline(const pt_isa *isa, int threads, pt_device_limits *limits, pt_error *error) {
    char *memory = pt_pages_allocate(PT_COLD_BYTES);
    if (!memory) return pt_fail_memory(error);
    size_t share_bytes = (size_t)PT_COLD_BYTES / threads / PAGE_BYTES * PAGE_BYTES;
#pragma omp parallel num_threads(threads)
    memset(memory + share_bytes * omp_get_thread_num(), 1, share_bytes);

    double contention[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        for (int streams = 1; streams <= MAX_STREAMS; streams *= 2) {
            limits->bytes_per_s =
                fmax(limits->bytes_per_s, read_bytes_per_s(isa, threads, memory, share_bytes, streams));
            limits->flops_per_s = fmax(limits->flops_per_s, multiply_flops_per_s(isa, threads));
            limits->int8_per_s =
                fmax(limits->int8_per_s, multiply_int8_per_s(pt_products_for(isa->name), threads));
        }
        contention[round] = pt_cpu_contention(threads);
    }
    limits->disturbance = pt_quantile(contention, ROUNDS, 0.5);
    pt_pages_free(memory, PT_COLD_BYTES);
    return true;
}

/* The least work that still wakes every thread. */
static bool probe_call_seconds(pt_cpu_options options, pt_device_limits *limits, pt_error *error) {
    pt_bench_case least = {.shape = {.batch = 1,
                                     .q_heads = options.threads,
                                     .kv_heads = options.threads,
                                     .q_len = 2,
                                     .kv_len = 2,
                                     .head_dim = 16,
                                     .v_dim = 16}};
    pt_bench_result result;
    if (!pt_cpu_bench_run(&least, options, &result, error)) return false;
    limits->call_seconds = result.median_seconds;
    /* Not its spread: a call this short varies on the quietest machine. */
    limits->disturbance = fmax(limits->disturbance, result.contention);
    return true;
}

bool pt_cpu_probe(pt_cpu_options options, pt_device_limits *limits, pt_error *error) {
    if (!pt_cpu_options_resolve(&options, error)) return false;
    pt_machine machine = pt_machine_read("");
    if (machine.available_bytes < 1.1 * PT_COLD_BYTES)
        return pt_fail(error, PT_UNAVAILABLE,
                       "measuring bandwidth needs %.2g GiB of memory, and %.2g GiB is free",
                       1.1 * PT_COLD_BYTES / PT_GIB, machine.available_bytes / PT_GIB);

    char name[80];
    pt_machine_cpu_name(name, sizeof name);
    *limits = (pt_device_limits){.memory_bytes = machine.memory_bytes};
    snprintf(limits->name, sizeof limits->name, "%s (%d thread%s, %s)", name, options.threads,
             options.threads == 1 ? "" : "s", options.isa);
    return probe_roofline(pt_isa_find(options.isa), options.threads, limits, error) &&
           probe_call_seconds(options, limits, error);
}
