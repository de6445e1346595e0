/* The nodes that read weights in a format: products, and the embedding's lookup.
 *
 * To add a format, write a file in shaders/formats/ as shaders/product.wgsl describes, name it here, and add
 * a row to tests/unit/webgpu_steps.c. */
#include <assert.h>
#include <stdio.h>

#include "attention/webgpu/storage.h"
#include "kernels/webgpu/layout.h"

enum {
    /* Fixed by product.wgsl. */
    TEAM_ROWS = 4,
    LEAST_LANES = 8,
    MOST_ROUTED_TOKENS = 4,
    TURNS_FOR_A_PIECE = 10,
    HAS_BIAS = 1 << 8,
    ADDS = 1 << 9,
    ACTIVATES = 1 << 10,
    IS_GATED = 1 << 11,
    ROTATES = 1 << 12,

    USUAL_LANES = 32,
    WANTED_GROUPS = 256, /* two for each core of the largest GPUs */
};

/* How a shader reads a row: in pieces of so many values, by these files. */
typedef struct {
    int piece_values;
    const char *files[3];
} reader;

static reader reader_of(const pt_seeded *matrix) {
    static const reader readers[PT_TYPE_COUNT] = {
        [PT_F32] = {4, {"formats/f32.wgsl"}},
        [PT_F16] = {8, {"formats/f16.wgsl", "formats/halves.wgsl"}},
        [PT_BF16] = {8, {"formats/bf16.wgsl", "formats/halves.wgsl"}},
        [PT_Q8_0] = {32, {"formats/q8_0.wgsl", "formats/levels.wgsl", "formats/words.wgsl"}},
        [PT_Q4_0] = {32, {"formats/q4_0.wgsl", "formats/levels.wgsl", "formats/words.wgsl"}},
        [PT_Q4_1] = {32, {"formats/q4_1.wgsl", "formats/levels.wgsl"}},
        [PT_Q5_0] = {32, {"formats/q5_0.wgsl", "formats/levels.wgsl", "formats/words.wgsl"}},
        [PT_Q5_1] = {32, {"formats/q5_1.wgsl", "formats/levels.wgsl"}},
        [PT_MXFP4] = {32, {"formats/mxfp4.wgsl", "formats/levels.wgsl", "formats/words.wgsl"}},
        [PT_Q4_K] = {32, {"formats/q4_k.wgsl", "formats/levels.wgsl", "formats/k.wgsl"}},
        [PT_Q5_K] = {32, {"formats/q5_k.wgsl", "formats/levels.wgsl", "formats/k.wgsl"}},
        [PT_Q6_K] = {32, {"formats/q6_k.wgsl", "formats/levels.wgsl", "formats/words.wgsl"}},
    };
    reader usual = readers[matrix->type];
    assert(usual.piece_values);
    return matrix->columns % usual.piece_values ? (reader){1, {"formats/ragged.wgsl"}} : usual;
}

static int piece_count(const pt_seeded *matrix) {
    return matrix->columns / reader_of(matrix).piece_values;
}

static int add_shader(const pt_step_layout *step, const pt_seeded *matrix, const char *constants,
                      const char *body) {
    reader r = reader_of(matrix);
    char all_constants[160];
    snprintf(all_constants, sizeof all_constants, "%sconst IS_F16 = %s;\nconst IS_BF16 = %s;\n", constants,
             matrix->type == PT_F16 ? "true" : "false", matrix->type == PT_BF16 ? "true" : "false");
    return pt_step_add_shader(
        step, all_constants,
        (const char *[]){body, pt_step_runs_file(r.piece_values), r.files[0], r.files[1], r.files[2], NULL});
}

void pt_step_add_lookup(const pt_step_layout *step, int index) {
    const pt_node *node = &step->graph->nodes[index];
    int pieces = piece_count(&node->weights);
    pt_gpu_grid grid = {
        .shader = add_shader(step, &node->weights, "", "lookup.wgsl"),
        .cells = {pt_ceil_div(pieces, PT_STEP_THREADS), pt_graph_tokens(step->graph), 1, 1},
        .blocks = 1,
        .arguments = {pieces},
        .view_count = 3,
        .views = {{.buffer = step->buffers[index].weights,
                   .row_bytes = pt_seeded_row_bytes(&node->weights),
                   .cell_bytes = pt_seeded_bytes(&node->weights)},
                  pt_step_output_view(step, node->second),
                  pt_step_output_view(step, index)},
    };
    pt_gpu_add_grid(step->plan, &grid);
}

bool pt_step_can_follow(const pt_step_layout *step, int product, int index) {
    const pt_node *nodes = step->graph->nodes, *leader = &nodes[product], *node = &nodes[index];
    if (leader->kind != PT_NODE_PRODUCT || leader->second != PT_NO_NODE || leader->width != node->width ||
        step->buffers[product].follower != PT_NO_NODE)
        return false;
    if (node->kind == PT_NODE_ACTIVATE)
        return node->input <= product && nodes[node->input].width == node->width;
    return node->kind == PT_NODE_ROTATE && node->second == PT_NO_NODE && leader->parts == 1 &&
           pt_step_slab_count(&step->plan->adapter, &leader->weights) == 1;
}

/* The tokens that share one read of the weights. An expert has room for one more than its fair share, and is
 * read again, from the cache, for any others. */
static int tokens_at_once(const pt_graph *graph, const pt_node *node) {
    int tokens = pt_graph_tokens(graph);
    if (node->picks == PT_NO_NODE) return tokens;
    int64_t share = pt_ceil_div((int64_t)tokens * node->parts, node->weights.copies);
    return (int)pt_min(pt_min(share + 1, tokens), MOST_ROUTED_TOKENS);
}

static int tile_rows(int lanes) {
    return PT_STEP_THREADS / lanes * TEAM_ROWS;
}

static int64_t turns_of(const pt_graph *graph, const pt_node *node, int lanes) {
    return pt_ceil_div(pt_graph_tokens(graph), tokens_at_once(graph, node)) *
           (TURNS_FOR_A_PIECE * pt_ceil_div(piece_count(&node->weights), lanes) + 2L * PT_STEP_THREADS);
}

/* The threads along a row. Fewer share more of the inputs that they load, and more make more workgroups. A
 * software adapter has few cores, and pays dearly to start a workgroup. */
static int choose_lanes(const pt_step_layout *step, const pt_node *node) {
    const pt_gpu_adapter *adapter = &step->plan->adapter;
    const pt_seeded *matrix = &node->weights;
    int lanes = LEAST_LANES;
    for (; lanes < PT_STEP_THREADS; lanes *= 2) {
        int64_t groups = matrix->copies * pt_ceil_div(matrix->rows, tile_rows(lanes));
        bool pays = !adapter->software && 2 * lanes <= piece_count(matrix) &&
                    (lanes < USUAL_LANES || groups < WANTED_GROUPS);
        bool fits = turns_of(step->graph, node, lanes) <= PT_STEP_MAX_TURNS &&
                    tile_rows(lanes) * pt_seeded_row_bytes(matrix) <= pt_gpu_max_view_bytes(adapter);
        if (fits && !pays) break;
    }
    return lanes;
}

/* A slab of a product, as a grid of tiles of rows by copies. */
typedef struct {
    const pt_step_layout *step;
    const pt_node *node;
    const pt_node_buffers *buffers;
    pt_slab slab;
    int tile_rows;
} tiling;

/* Of an output whose parts are `part_values` long. A copy's part is its own number, or one that the shader
 * finds among the users of the slot. */
static pt_gpu_view parts_view(const tiling *t, int node, int part_values) {
    pt_gpu_view view = pt_step_output_view(t->step, node);
    view.plane_bytes = sizeof(float) * (uint64_t)part_values;
    if (t->node->picks == PT_NO_NODE) view.stride_bytes[1] = view.plane_bytes;
    view.offset_bytes = t->slab.first_copy * view.stride_bytes[1];
    return view;
}

/* Of an output that is laid out like the product's own. */
static pt_gpu_view rows_view(const tiling *t, int node) {
    if (node == PT_NO_NODE) return pt_step_output_view(t->step, node);
    pt_gpu_view view = parts_view(t, node, t->node->weights.rows);
    view.stride_bytes[0] = sizeof(float) * (uint64_t)t->tile_rows;
    view.offset_bytes += sizeof(float) * (uint64_t)t->slab.first_row;
    return view;
}

static pt_gpu_view weights_view(const tiling *t, int slab_index) {
    uint64_t row_bytes = pt_seeded_row_bytes(&t->node->weights), tile_bytes = t->tile_rows * row_bytes;
    return (pt_gpu_view){.buffer = t->buffers->weights + slab_index,
                         .offset_bytes = t->slab.offset_bytes,
                         .stride_bytes = {tile_bytes, pt_seeded_copy_bytes(&t->node->weights)},
                         .row_bytes = row_bytes,
                         .cell_bytes = tile_bytes};
}

static pt_gpu_view bias_view(const tiling *t) {
    if (!t->node->bias.copies) return pt_step_output_view(t->step, PT_NO_NODE);
    uint64_t copy_bytes = pt_seeded_copy_bytes(&t->node->bias), tile_bytes = sizeof(float) * t->tile_rows;
    return (pt_gpu_view){.buffer = t->buffers->bias,
                         .offset_bytes = t->slab.first_copy * copy_bytes + sizeof(float) * t->slab.first_row,
                         .stride_bytes = {tile_bytes, copy_bytes},
                         .cell_bytes = tile_bytes};
}

static pt_gpu_view users_view(const tiling *t) {
    if (t->node->picks == PT_NO_NODE) return pt_step_output_view(t->step, PT_NO_NODE);
    return (pt_gpu_view){.buffer = t->step->buffers[t->node->picks].users,
                         .offset_bytes = (uint64_t)t->slab.first_copy * PT_STEP_USERS_BYTES,
                         .stride_bytes = {0, PT_STEP_USERS_BYTES},
                         .cell_bytes = PT_STEP_USERS_BYTES};
}

/* Appends the views of the other operand and of the follower's output. Returns what is done with them. */
static uint32_t add_ending(const tiling *t, pt_gpu_grid *grid) {
    const pt_graph *graph = t->step->graph;
    pt_gpu_view *other = &grid->views[grid->view_count++], *after = &grid->views[grid->view_count++];
    if (t->buffers->follower == PT_NO_NODE) {
        *other = rows_view(t, t->node->second);
        *after = (pt_gpu_view){.buffer = t->step->spare, .cell_bytes = 16};
        return t->node->second == PT_NO_NODE ? 0 : ADDS;
    }
    const pt_node *follower = &graph->nodes[t->buffers->follower];
    *after = rows_view(t, t->buffers->follower);
    if (follower->kind == PT_NODE_ROTATE) {
        *other = pt_step_angles_view(t->step, t->buffers->follower);
        return ROTATES;
    }
    bool is_gated = follower->second != PT_NO_NODE;
    *other = rows_view(t, is_gated ? follower->input : PT_NO_NODE);
    return is_gated ? ACTIVATES | IS_GATED : ACTIVATES;
}

static pt_gpu_work tile_work(const tiling *t) {
    enum {
        FLOPS_TO_WIDEN = 8
    }; /* a shift, a mask, a conversion and a multiply-add, each as dear as the last */
    const pt_seeded *matrix = &t->node->weights;
    double rows = (double)pt_min(t->tile_rows, matrix->rows);
    return (pt_gpu_work){rows * (double)pt_seeded_row_bytes(matrix),
                         rows * matrix->columns *
                             (FLOPS_TO_WIDEN + 2.0 * tokens_at_once(t->step->graph, t->node))};
}

void pt_step_add_product(const pt_step_layout *step, int index) {
    const pt_node *node = &step->graph->nodes[index];
    const pt_seeded *matrix = &node->weights;
    int lanes = choose_lanes(step, node);
    pt_step_check_turns(step, node, turns_of(step->graph, node, lanes));

    /* No size is compiled in, so a model needs only a shader or two for each of its formats. */
    char constants[64];
    snprintf(constants, sizeof constants, "const TOKENS = %du;\nconst IS_ROUTED = %s;\n",
             tokens_at_once(step->graph, node), node->picks == PT_NO_NODE ? "false" : "true");
    int shader = add_shader(step, matrix, constants, "product.wgsl");
    bool input_has_parts = step->graph->nodes[node->input].width > matrix->columns;

    for (int i = 0; i < pt_step_slab_count(&step->plan->adapter, matrix); i++) {
        tiling t = {step, node, &step->buffers[index], pt_step_slab(&step->plan->adapter, matrix, i),
                    tile_rows(lanes)};
        pt_gpu_grid grid = {
            .shader = shader,
            .cells = {pt_ceil_div(t.slab.rows, t.tile_rows), t.slab.copies, 1, 1},
            .blocks = 1,
            .cell_work = tile_work(&t),
            .arguments = {t.slab.rows, piece_count(matrix), pt_gpu_float_word(node->scale)},
            .view_count = 5,
            .views = {weights_view(&t, i), parts_view(&t, node->input, input_has_parts ? matrix->columns : 0),
                      rows_view(&t, index), bias_view(&t), users_view(&t)},
        };
        grid.arguments[3] = (uint32_t)lanes | (node->bias.copies ? HAS_BIAS : 0) | add_ending(&t, &grid);
        pt_gpu_add_grid(step->plan, &grid);
    }
}
