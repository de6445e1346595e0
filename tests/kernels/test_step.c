/* Whole steps of tiny models against float64, on each instruction set that is named, or that the CPU has. It
 * needs no test library, so that it can be cross-compiled. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "../unit/token_models.h"
#include "kernels/check.h"
#include "kernels/cpu/step.h"
#include "measure/token_graph.h"

static const pt_type types[] = {PT_F32,  PT_F16,  PT_BF16,  PT_Q8_0, PT_Q4_0, PT_Q4_1,
                                PT_Q5_0, PT_Q5_1, PT_MXFP4, PT_Q4_K, PT_Q5_K, PT_Q6_K};

static const struct {
    pt_token_case token;
    int threads;
} cases[] = {{{1, 1, 70, PT_STORAGE_F16, 0}, 2},
             {{1, 1, 1, PT_STORAGE_BF16, 0}, 1},
             {{1, 5, 33, PT_STORAGE_Q8_0, 0}, 3},
             {{7, 1, 21, PT_STORAGE_F32, 0}, 1},
             {{8, 2, 12, PT_STORAGE_F16, 0}, 2}};

static bool passes(const pt_graph *graph, pt_cpu_weights *weights, pt_cpu_options options, pt_error *error) {
    pt_cpu_step *step = pt_cpu_step_create(graph, weights, options, error);
    double *seconds = calloc((size_t)graph->node_count, sizeof *seconds);
    pt_graph_verdict verdict = {0};
    bool ok = step && seconds;
    for (int run = 0; ok && run < 2; run++) { /* the second finds what the first left behind */
        pt_cpu_step_clear(step);
        pt_cpu_step_run(step, seconds);
    }
    ok = ok && pt_graph_check(graph, pt_cpu_step_outputs(step), true, &verdict) &&
         ((verdict.checked == graph->node_count && verdict.error <= PT_NODE_TOLERANCE) ||
          pt_fail(error, PT_INTERNAL, "node %d (%s) is wrong by %g", verdict.node,
                  graph->nodes[verdict.node].name, verdict.error));
    free(seconds);
    pt_cpu_step_free(step);
    return ok;
}

/* Every format meets every case in the first model, and the others take the cases in turn. */
static int count_failures(const char *isa) {
    int failures = 0;
    pt_cpu_weights weights = {0}; /* which a case sometimes takes over from the one before */
    for (size_t m = 0; token_model_names[m]; m++)
        for (size_t t = 0; t < PT_COUNT(types); t++)
            for (size_t c = 0; c < PT_COUNT(cases); c++) {
                if (m && c != (m + t) % PT_COUNT(cases)) continue;
                pt_model *model = token_model(token_model_names[m], types[t]);
                pt_error error = {0};
                pt_warnings warnings = {0};
                pt_graph *graph = pt_token_check_model(model, &warnings, &error)
                                      ? pt_token_graph(model, &cases[c].token,
                                                       (pt_token_room){INFINITY, INFINITY, 0}, &error)
                                      : NULL;
                if (!graph || !passes(graph, &weights, (pt_cpu_options){cases[c].threads, isa}, &error)) {
                    char name[PT_FORMAT_NAME_BYTES];
                    printf("%s, %s in %s, case %zu: %s\n", isa, token_model_names[m],
                           pt_format_name(pt_format_of(types[t]), name), c, error.text);
                    failures++;
                }
                free(graph);
                pt_model_free(model);
            }
    pt_cpu_weights_release(&weights);
    return failures;
}

int main(int argc, char **argv) {
    int failures = 0;
    for (int i = 0; argc > 1 ? i + 1 < argc : pt_cpu_isa_name(i) != NULL; i++)
        failures += count_failures(argc > 1 ? argv[i + 1] : pt_cpu_isa_name(i));
    return failures != 0;
}
