/* Which outputs are read back to be checked. All those of a large model are too much for a browser to send.
 */
#include <string.h>

#include "kernels/webgpu/layout.h"

enum { SMALL_BYTES = 8 << 20 }; /* up to which all are read */

typedef struct {
    const pt_step_layout *step;
    pt_gpu_step_node *nodes;
    uint64_t bytes;
} choice;

static uint64_t output_bytes(const choice *c, int first, int end) {
    uint64_t bytes = 0;
    for (int i = first; i < end; i++) bytes += pt_step_output_view(c->step, i).cell_bytes;
    return bytes;
}

static void read_node(choice *c, int index) {
    if (index == PT_NO_NODE || c->nodes[index].is_read) return;
    pt_gpu_view view = pt_step_output_view(c->step, index);
    pt_gpu_add_read(c->step->plan, (pt_gpu_range){.buffer = view.buffer, .bytes = view.cell_bytes});
    c->nodes[index].is_read = true;
    c->nodes[index].output_at = c->bytes / sizeof(float);
    c->bytes += view.cell_bytes;
}

static void check_nodes(choice *c, int first, int end) {
    for (int i = first; i < end; i++) {
        const pt_node *node = &c->step->graph->nodes[i];
        read_node(c, node->input);
        read_node(c, node->second);
        read_node(c, node->picks);
        read_node(c, i);
    }
}

static bool are_alike(const pt_node *a, const pt_node *b) {
    return a->kind == b->kind && a->width == b->width && a->parts == b->parts &&
           a->weights.type == b->weights.type && a->weights.columns == b->weights.columns &&
           a->shape.window == b->shape.window && strcmp(a->name, b->name) == 0;
}

/* Whether a layer has a node unlike all those of later layers. */
static bool is_last_of_its_kind(const pt_graph *graph, int first, int end) {
    for (int i = first; i < end; i++) {
        int later = end;
        while (later < graph->node_count &&
               (graph->nodes[later].layer < 0 || !are_alike(&graph->nodes[i], &graph->nodes[later])))
            later++;
        if (later == graph->node_count) return true;
    }
    return false;
}

/* The last layer, and then the last of each other kind while there is room for it and its input. */
static void check_layers(choice *c) {
    const pt_graph *graph = c->step->graph;
    for (int end = graph->node_count, first; end > 0; end = first) {
        int layer = graph->nodes[end - 1].layer;
        for (first = end - 1; first > 0 && graph->nodes[first - 1].layer == layer;) first--;
        bool has_room = c->bytes + output_bytes(c, (int)pt_max(first - 1, 0), end) <= PT_GPU_MAX_OUTPUT_BYTES;
        if (layer == graph->layers - 1 || (has_room && is_last_of_its_kind(graph, first, end)))
            check_nodes(c, first, end);
    }
}

void pt_step_add_reads(const pt_step_layout *step, pt_gpu_step_node *nodes) {
    const pt_graph *graph = step->graph;
    choice c = {step, nodes, 0};
    bool is_small = output_bytes(&c, 0, graph->node_count) <= SMALL_BYTES;
    for (int i = 0; i < graph->node_count; i++)
        if (is_small || graph->nodes[i].layer < 0 || graph->nodes[i].kind == PT_NODE_ROUTE)
            check_nodes(&c, i, i + 1);
    check_layers(&c);
    if (c.bytes > PT_GPU_MAX_OUTPUT_BYTES)
        pt_gpu_plan_fail(
            step->plan, PT_UNSUPPORTED,
            "checking one layer and the head would read %.0f MiB back from the GPU, and the limit is "
            "%d MiB; lower `batch` or `q_len`",
            (double)c.bytes / PT_MIB, PT_GPU_MAX_OUTPUT_BYTES >> 20);
}
