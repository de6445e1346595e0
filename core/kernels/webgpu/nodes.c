/* The passes of each kind of node. */
#include <stdio.h>

#include "attention/webgpu/attention.h"
#include "kernels/webgpu/layout.h"

enum { ROUTE_LANES = PT_STEP_THREADS / PT_MAX_STEP_TOKENS };

static pt_gpu_view whole_view(int buffer, uint64_t bytes) {
    return (pt_gpu_view){.buffer = buffer, .cell_bytes = bytes};
}

pt_gpu_view pt_step_angles_view(const pt_step_layout *step, int index) {
    uint64_t row_bytes = sizeof(float) * (uint64_t)pt_step_turned(step->graph, &step->graph->nodes[index]);
    return (pt_gpu_view){.buffer = step->buffers[index].angles,
                         .row_bytes = row_bytes,
                         .cell_bytes = pt_graph_tokens(step->graph) * row_bytes};
}

/* A thread for each element. */
static void add_elements(const pt_step_layout *step, int index, const char *file, pt_gpu_view third) {
    const pt_node *node = &step->graph->nodes[index];
    pt_gpu_grid grid = {
        .shader = pt_step_add_shader(step, "", (const char *[]){"elements.wgsl", file, NULL}),
        .cells = {pt_ceil_div(node->width, PT_STEP_THREADS), pt_graph_tokens(step->graph), 1, 1},
        .blocks = 1,
        .cell_work = {.bytes = 3.0 * sizeof(float) * PT_STEP_THREADS},
        .arguments = {node->parts},
        .view_count = 4,
        .views = {pt_step_output_view(step, node->input), pt_step_output_view(step, node->second), third,
                  pt_step_output_view(step, index)},
    };
    pt_gpu_add_grid(step->plan, &grid);
}

static void add_norm(const pt_step_layout *step, int index) {
    const pt_node *node = &step->graph->nodes[index];
    int size = node->weights.columns;
    char constants[48];
    snprintf(constants, sizeof constants, "const EPSILON = %g;\n", PT_NORM_EPSILON);
    const char *files[] = {"norm.wgsl", pt_step_runs_file(size), NULL};
    pt_step_check_turns(step, node, pt_ceil_div(size, 4L * PT_STEP_THREADS) + PT_STEP_THREADS);
    pt_gpu_grid grid = {
        .shader = pt_step_add_shader(step, constants, files),
        .cells = {(int64_t)pt_graph_tokens(step->graph) * node->parts, 1, 1, 1},
        .blocks = (int)pt_ceil_div(size, 4L * PT_STEP_THREADS),
        .cell_work = {.bytes = 3.0 * sizeof(float) * size},
        .arguments = {size},
        .view_count = 3,
        .views = {pt_step_output_view(step, node->input),
                  whole_view(step->buffers[index].weights, pt_seeded_bytes(&node->weights)),
                  pt_step_output_view(step, index)},
    };
    pt_gpu_add_grid(step->plan, &grid);
}

/* The new tokens' rows, by token, head and sequence. */
static pt_gpu_view new_rows_view(const pt_attention_shape *shape, const pt_seeded *cache, int buffer) {
    uint64_t row_bytes = pt_seeded_row_bytes(cache), head_bytes = pt_seeded_copy_bytes(cache);
    return (pt_gpu_view){.buffer = buffer,
                         .offset_bytes = (shape->kv_len - shape->q_len) * row_bytes,
                         .stride_bytes = {row_bytes, head_bytes, shape->kv_heads * head_bytes},
                         .row_bytes = row_bytes,
                         .cell_bytes = row_bytes};
}

static void add_append(const pt_step_layout *step, int index) {
    const pt_node *node = &step->graph->nodes[index];
    const pt_node_buffers *own = &step->buffers[index];
    const pt_attention_shape *shape = &node->shape;
    char file[32];
    snprintf(file, sizeof file, "caches/%s.wgsl", pt_storage_names[shape->storage]);
    bool has_values = node->bias.copies;
    pt_gpu_grid grid = {
        .shader = pt_step_add_shader(step, "", (const char *[]){"append.wgsl", file, NULL}),
        .cells = {shape->q_len, shape->kv_heads, shape->batch, 1},
        .blocks = 1 + has_values,
        .arguments = {shape->q_len, shape->head_dim, shape->v_dim},
        .view_count = 5,
        .views = {pt_step_output_view(step, node->input), pt_step_output_view(step, node->second),
                  new_rows_view(shape, &node->weights, own->weights),
                  has_values ? new_rows_view(shape, &node->bias, own->bias) : whole_view(step->spare, 16),
                  pt_step_output_view(step, index)},
    };
    pt_gpu_add_grid(step->plan, &grid);
}

static void add_attend(const pt_step_layout *step, int index) {
    const pt_node *node = &step->graph->nodes[index];
    const pt_node_buffers *cache = &step->buffers[node->second];
    pt_attention problem = pt_node_attention(step->graph, node);
    pt_gpu_places places = {.q.buffer = step->buffers[node->input].output,
                            .k.buffer = cache->weights,
                            .v.buffer =
                                step->graph->nodes[node->second].bias.copies ? cache->bias : cache->weights,
                            .out.buffer = step->buffers[index].output};
    pt_gpu_add_attention(step->plan, &problem, &places, PT_KERNEL_FLASH);
}

static void add_route(const pt_step_layout *step, int index) {
    const pt_node *node = &step->graph->nodes[index];
    int tokens = pt_graph_tokens(step->graph), experts = step->graph->nodes[node->input].width;
    int64_t picks = (int64_t)tokens * node->parts;
    pt_step_check_turns(step, node,
                        node->parts * (pt_ceil_div(experts, ROUTE_LANES) + 2L * ROUTE_LANES) +
                            3 * (picks + 1) * pt_ceil_div(picks, PT_STEP_THREADS));
    char constants[64];
    snprintf(constants, sizeof constants, "const LANES = %du;\nconst MAX_PICKS = %du;\n", ROUTE_LANES,
             PT_MAX_STEP_TOKENS * PT_MAX_PICKS);
    pt_gpu_grid grid = {
        .shader = pt_step_add_shader(step, constants, (const char *[]){"route.wgsl", NULL}),
        .cells = {1, 1, 1, 1},
        .blocks = 1,
        .arguments = {tokens, experts, node->parts, node->slots},
        .view_count = 3,
        .views = {pt_step_output_view(step, node->input), pt_step_output_view(step, index),
                  whole_view(step->buffers[index].users, (uint64_t)node->slots * PT_STEP_USERS_BYTES)},
    };
    pt_gpu_add_grid(step->plan, &grid);
}

void pt_step_add_node(const pt_step_layout *step, int index) {
    const pt_node *node = &step->graph->nodes[index];
    pt_gpu_view picks = pt_step_output_view(step, node->picks);
    switch (node->kind) {
    case PT_NODE_LOOKUP: pt_step_add_lookup(step, index); break;
    case PT_NODE_NORM: add_norm(step, index); break;
    case PT_NODE_PRODUCT: pt_step_add_product(step, index); break;
    case PT_NODE_ROTATE: add_elements(step, index, "rotate.wgsl", pt_step_angles_view(step, index)); break;
    case PT_NODE_APPEND: add_append(step, index); break;
    case PT_NODE_ATTEND: add_attend(step, index); break;
    case PT_NODE_ACTIVATE: add_elements(step, index, "activate.wgsl", picks); break;
    case PT_NODE_ROUTE: add_route(step, index); break;
    case PT_NODE_SUM: add_elements(step, index, "sum.wgsl", picks); break;
    }
}
