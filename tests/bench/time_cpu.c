/* Times one case of CPU attention, or with no case measures the roofline, and prints a line of JSON. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/names.h"
#include "measure/cpu_bench.h"

static const char USAGE[] =
    "usage: time_cpu ISA|widest THREADS [KERNEL STORAGE BATCH Q_HEADS KV_HEADS HEAD_DIM "
    "Q_LEN KV_LEN CAUSAL]\n";

static bool probe(pt_cpu_options options, pt_error *error) {
    pt_device_limits limits;
    if (!pt_cpu_probe(options, &limits, error)) return false;
    printf("{\"name\": \"%s\", \"bytes_per_s\": %g, \"flops_per_s\": %g, \"call_seconds\": %g}\n",
           limits.name, limits.bytes_per_s, limits.flops_per_s, limits.call_seconds);
    return true;
}

static bool time_case(char **words, pt_cpu_options options, pt_error *error) {
    int kernel = pt_name_index(pt_kernel_names, words[0]),
        storage = pt_name_index(pt_storage_names, words[1]);
    if (kernel < 0 || storage < 0) return pt_fail(error, PT_INVALID, "unknown kernel or storage");
    pt_bench_case bench = {
        .kernel = kernel,
        .shape = {.storage = storage,
                  .batch = atoi(words[2]),
                  .q_heads = atoi(words[3]),
                  .kv_heads = atoi(words[4]),
                  .head_dim = atoi(words[5]),
                  .v_dim = atoi(words[5]),
                  .q_len = atoi(words[6]),
                  .kv_len = atoi(words[7]),
                  .causal = atoi(words[8])},
    };
    pt_bench_result result;
    if (!pt_cpu_bench_run(&bench, options, &result, error)) return false;
    printf("{\"seconds\": %g, \"min_seconds\": %g, \"flops\": %g, \"bytes\": %g, \"error\": %g, \"method\": "
           "\"%s\"}\n",
           result.median_seconds, result.min_seconds, pt_bench_flops(&bench), pt_bench_bytes(&bench),
           result.max_abs_error, result.method);
    return true;
}

int main(int count, char **words) {
    if (count != 3 && count != 12) return fputs(USAGE, stderr), 2;
    pt_cpu_options options = {.isa = strcmp(words[1], "widest") != 0 ? words[1] : NULL,
                              .threads = atoi(words[2])};
    pt_error error;
    if (count == 3 ? probe(options, &error) : time_case(words + 3, options, &error)) return 0;
    fprintf(stderr, "%s\n", error.text);
    return 1;
}
