#include "measure/operator_cpu.h"

#include <math.h>
#include <string.h>

#include "attention/operator/on_cpu.h"
#include "attention/pages.h"
#include "measure/cpu_workload.h"

double pt_cpu_operator_bytes(const pt_bench_case *bench) {
    pt_operator op = pt_bench_operator(bench);
    return ceil(PT_COLD_BYTES / pt_operator_block_bytes(&op)) * pt_operator_block_bytes(&op);
}

static void fill(pt_gpu_random random, int64_t count, char *buffer) {
    size_t run_bytes = pt_storage_bytes(random.storage, PT_Q8_0_VALUES);
#pragma omp parallel for
    for (int64_t first = 0; first < count; first += PT_Q8_0_VALUES) {
        float values[PT_Q8_0_VALUES];
        for (int i = 0; i < PT_Q8_0_VALUES; i++) values[i] = pt_gpu_random_at(random, first + i);
        pt_storage_pack(random.storage, values, (int)pt_min(count - first, PT_Q8_0_VALUES),
                        buffer + first / PT_Q8_0_VALUES * run_bytes);
    }
}

bool pt_cpu_operator_create(const pt_bench_case *bench, pt_cpu_operator *workload, pt_error *error) {
    double bytes = pt_cpu_operator_bytes(bench);
    *workload = (pt_cpu_operator){.op = pt_bench_operator(bench), .blocks = pt_pages_allocate(bytes)};
    if (!workload->blocks)
        return pt_fail(error, PT_UNAVAILABLE, "the operator's %.3g GiB of tensors could not be allocated",
                       bytes / PT_GIB);
    const pt_operator *op = &workload->op;
    workload->memory = pt_operator_spread(op, workload->blocks);
    workload->block_bytes = (size_t)pt_operator_block_bytes(op);
    workload->block_count = (size_t)bytes / workload->block_bytes;
    for (pt_operator_buffer i = 0; i < PT_BUFFERS; i++)
        if (pt_operator_random(op, i).seed)
            fill(pt_operator_random(op, i), (int64_t)pt_operator_random_values(op, i),
                 workload->memory.at[i]);
    /* NaN, so that a row that was never written shows. */
    memset(workload->memory.at[PT_BUFFER_OUTPUT], 0xff,
           (size_t)pt_operator_buffer_bytes(op, PT_BUFFER_OUTPUT));
#pragma omp parallel for
    for (size_t block = 1; block < workload->block_count; block++)
        memcpy(workload->blocks + block * workload->block_bytes, workload->blocks, workload->block_bytes);
    return true;
}

void pt_cpu_operator_free(pt_cpu_operator *workload) {
    pt_pages_free(workload->blocks, (double)(workload->block_count * workload->block_bytes));
    workload->blocks = NULL;
}

void pt_cpu_operator_call(pt_cpu_operator *workload, pt_cpu_plan *plan, pt_cpu_options options) {
    workload->block = (workload->block + 1) % workload->block_count;
    pt_operator_memory memory = workload->memory;
    for (pt_operator_buffer i = 0; i < PT_BUFFERS; i++)
        if (pt_operator_is_cold(i))
            memory.at[i] = (char *)memory.at[i] + workload->block * workload->block_bytes;
    pt_cpu_operate(plan, options, &workload->op, &memory);
}

bool pt_cpu_operator_error(const pt_cpu_operator *workload, double *largest, pt_error *error) {
    const pt_operator *op = &workload->op;
    const float *output = workload->memory.at[PT_BUFFER_OUTPUT];
    size_t count = (size_t)pt_operator_buffer_bytes(op, PT_BUFFER_OUTPUT) / sizeof(float);
    *largest = INFINITY;
    for (size_t i = 0; i < count; i++)
        if (!isfinite(output[i])) return true;

    float rows[PT_OPERATOR_CHECKED_ROWS * PT_MAX_HEAD_DIM];
    for (int i = 0; i < PT_OPERATOR_CHECKED_ROWS; i++)
        memcpy(rows + (size_t)i * op->shape.v_dim, (const char *)output + pt_operator_checked_row(op, i),
               op->shape.v_dim * sizeof(float));
    return pt_operator_error(op, rows, largest, error);
}
