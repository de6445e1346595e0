#include "jobs/stepped_model.h"

#include <stdlib.h>

#include "formats/engine_fit.h"
#include "measure/token_cpu.h"
#include "measure/token_gpu.h"

void pt_stepped_model_free(pt_stepped_model *stepped) {
    if (!stepped) return;
    pt_deployment_release(&stepped->forecast);
    pt_model_free(stepped->model);
    free(stepped);
}

/* The longest step's graph, which the caller frees; or NULL if it is refused. */
static pt_graph *admit_longest(const pt_model *model, const pt_bench_request *request,
                               const pt_device_limits *limits, pt_token_room room, pt_error *error) {
    pt_token_case longest = pt_bench_step_at(request, pt_bench_longest(request));
    pt_graph *graph = pt_token_graph(model, &longest, room, error);
    if (!graph) return NULL;
    bool ok = request->target.backend == PT_BACKEND_CPU
                  ? pt_cpu_token_admit(graph, pt_bench_cpu_options(&request->target), error)
                  : pt_gpu_token_admit(graph, limits, error);
    if (ok) return graph;
    free(graph);
    return NULL;
}

bool pt_stepped_model_room(const pt_stepped_model *stepped, const pt_bench_request *request,
                           const pt_device_limits *limits, pt_token_room *room, pt_error *error) {
    *room = request->target.backend == PT_BACKEND_CPU ? pt_cpu_token_room() : pt_gpu_token_room(limits);
    if (!request->length_count) return true;
    pt_graph *graph = admit_longest(stepped->model, request, limits, *room, error);
    if (!graph && error->kind == PT_INTERNAL) return false;
    if (!graph || pt_graph_is_scaled(graph)) room->whole_bytes = 0;

    /* A model that has room may still be too much whole, in time or in passes. */
    if (!graph) graph = admit_longest(stepped->model, request, limits, *room, error);
    bool is_admitted = graph;
    free(graph);
    return is_admitted;
}

bool pt_stepped_model_deploy(pt_stepped_model *stepped, const pt_hardware *hardware, pt_error *error) {
    pt_pool *pool = stepped->setup.pools;
    pool->hardware = *hardware;
    pt_deployment_release(&stepped->forecast);
    return pt_engine_built_in(stepped->fitted, pt_home_engine(), hardware, &pool->engine, error) &&
           pt_deploy(&stepped->forecast, stepped->model, &stepped->setup, error);
}
