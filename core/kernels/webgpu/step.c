#include "kernels/webgpu/step.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/webgpu/layout.h"

extern const pt_asset pt_gpu_step_shader_files[];

int pt_step_add_shader(const pt_step_layout *step, const char *constants, const char *const *files) {
    char all_constants[256];
    snprintf(all_constants, sizeof all_constants, "const THREADS = %du;\nconst USERS_WORDS = %du;\n%s",
             PT_STEP_THREADS, PT_STEP_USERS_BYTES / 4, constants);
    const char *all_files[8] = {"step.wgsl"};
    for (size_t i = 0; files[i] && i + 2 < PT_COUNT(all_files); i++) all_files[i + 1] = files[i];
    return pt_gpu_add_shader_from(step->plan, pt_gpu_step_shader_files, all_constants, all_files);
}

pt_gpu_view pt_step_output_view(const pt_step_layout *step, int node) {
    if (node == PT_NO_NODE) return (pt_gpu_view){.buffer = step->buffers[0].weights, .cell_bytes = 16};
    uint64_t row_bytes = sizeof(float) * (uint64_t)step->graph->nodes[node].width;
    return (pt_gpu_view){.buffer = step->buffers[node].output,
                         .row_bytes = row_bytes,
                         .cell_bytes = pt_graph_tokens(step->graph) * row_bytes};
}

void pt_step_check_turns(const pt_step_layout *step, const pt_node *node, int64_t turns) {
    if (turns > PT_STEP_MAX_TURNS)
        pt_gpu_plan_fail(step->plan, PT_UNSUPPORTED,
                         "%s is too wide for WebGPU: one thread would loop %lld times, and the limit is %d",
                         node->name, (long long)turns, PT_STEP_MAX_TURNS);
}

/* Rotations of one size share a table. */
static int add_angles(const pt_step_layout *step, int index) {
    const pt_graph *graph = step->graph;
    int turned = pt_step_turned(graph, &graph->nodes[index]), pairs = turned / 2;
    for (int i = 0; i < index; i++)
        if (graph->nodes[i].kind == PT_NODE_ROTATE && pt_step_turned(graph, &graph->nodes[i]) == turned)
            return step->buffers[i].angles;
    int count = pt_graph_tokens(graph) * pairs;
    pt_angle *angles = calloc((size_t)count, sizeof *angles);
    if (!angles) pt_gpu_plan_fail(step->plan, PT_INTERNAL, "out of memory");
    for (int i = 0; angles && i < count; i++) angles[i] = pt_rotation(graph, i / pairs, i % pairs, pairs);
    int buffer = pt_gpu_add_buffer(step->plan, "the rotary angles", count * sizeof *angles, angles);
    free(angles);
    return buffer;
}

static void add_buffers(pt_step_layout *step, int index) {
    const pt_node *node = &step->graph->nodes[index];
    pt_node_buffers *own = &step->buffers[index];
    bool is_cache = node->kind == PT_NODE_APPEND;
    own->follower = PT_NO_NODE;
    own->output =
        pt_gpu_add_buffer(step->plan, node->name, pt_step_output_view(step, index).cell_bytes, NULL);
    if (node->kind == PT_NODE_PRODUCT)
        own->weights = pt_step_add_slabs(step, node->name, &node->weights);
    else if (node->weights.copies)
        own->weights = pt_step_add_tensor(step, is_cache ? "one layer's keys" : node->name, &node->weights);
    if (node->bias.copies)
        own->bias = pt_step_add_tensor(step, is_cache ? "one layer's values" : "a bias", &node->bias);
    if (node->kind == PT_NODE_ROUTE)
        own->users =
            pt_gpu_add_buffer(step->plan, node->name, (uint64_t)node->slots * PT_STEP_USERS_BYTES, NULL);
    if (node->kind == PT_NODE_ROTATE) own->angles = add_angles(step, index);
}

/* A dispatch takes a GPU longer than an activation or a rotation does, so a product takes those on. */
static void find_leader(const pt_step_layout *step, int index) {
    const pt_node *node = &step->graph->nodes[index];
    int product = node->second == PT_NO_NODE ? node->input : node->second;
    if (product == PT_NO_NODE || !pt_step_can_follow(step, product, index)) return;
    step->buffers[product].follower = index;
    step->buffers[index].is_follower = true;
}

/* `firsts` has the first node of each stage so far. */
static int find_stage(const pt_step_layout *step, int index, int *firsts) {
    pt_gpu_plan *plan = step->plan;
    const pt_node *nodes = step->graph->nodes, *node = &nodes[index];
    for (int stage = 0; stage < plan->stage_count; stage++)
        if (nodes[firsts[stage]].repeats == node->repeats &&
            strcmp(nodes[firsts[stage]].name, node->name) == 0)
            return stage;
    if (plan->stage_count < PT_GPU_MAX_STAGES) {
        firsts[plan->stage_count] = index;
        return plan->stage_count++;
    }
    pt_gpu_plan_fail(plan, PT_UNSUPPORTED, "the step has more than the limit of %d kinds of op to time",
                     PT_GPU_MAX_STAGES);
    return 0;
}

static void add_call(const pt_step_layout *step, pt_gpu_step_node *nodes) {
    pt_gpu_plan *plan = step->plan;
    int firsts[PT_GPU_MAX_STAGES] = {0};
    for (int i = 0; i < step->graph->node_count && !plan->failure.kind; i++) {
        nodes[i] = (pt_gpu_step_node){.stage = -1};
        if (step->buffers[i].is_follower) continue;
        int pass = plan->pass_count;
        pt_step_add_node(step, i);
        nodes[i].stage = find_stage(step, i, firsts);
        for (; pass < plan->pass_count; pass++) plan->passes[pass].stage = nodes[i].stage;
    }
}

void pt_gpu_add_step(pt_gpu_plan *plan, const pt_graph *graph, pt_gpu_step_node *nodes) {
    pt_step_layout step = {plan, graph, calloc((size_t)graph->node_count, sizeof *step.buffers),
                           .spare = pt_gpu_add_buffer(plan, "a spare", 16, NULL)};
    if (!step.buffers) {
        pt_gpu_plan_fail(plan, PT_INTERNAL, "out of memory");
        return;
    }
    for (int i = 0; i < graph->node_count && !plan->failure.kind; i++) {
        add_buffers(&step, i);
        find_leader(&step, i);
    }
    plan->setup_passes = plan->pass_count;
    add_call(&step, nodes);
    if (!plan->failure.kind) pt_step_add_reads(&step, nodes);
    free(step.buffers);
}
