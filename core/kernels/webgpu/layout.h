/* What the files of this folder share while they lay a step out. */
#pragma once

#include "attention/webgpu/grid.h"
#include "kernels/webgpu/step.h"

enum {
    PT_STEP_THREADS = 128, /* in a workgroup: what every adapter allows */
    /* Mesa's lavapipe 22 silently ends an invocation after 65,535 loop turns. */
    PT_STEP_MAX_TURNS = 60000,
    PT_STEP_USERS_BYTES = 4 * (1 + PT_MAX_STEP_TOKENS), /* of one slot; see shaders/route.wgsl */
};

/* Each output has a buffer of its own, because WebGPU lets no pass both read and write one. */
typedef struct {
    int output;
    int weights, bias; /* a product's weights are a run of buffers, one for each slab */
    int users;         /* of a route */
    int angles;        /* of a rotation: [token][pair] */
    int follower;      /* the node whose work a product takes on, or PT_NO_NODE */
    bool is_follower;
} pt_node_buffers;

typedef struct {
    pt_gpu_plan *plan;
    const pt_graph *graph;
    pt_node_buffers *buffers;    /* [node] */
    int spare;                   /* bound where a shader could write, and will not */
    int patterns[PT_TYPE_COUNT]; /* 0 until one is needed */
} pt_step_layout;

/* Whole copies of a matrix, or some rows of one: as much as a buffer holds. */
typedef struct {
    int first_copy, copies, first_row, rows;
    uint64_t offset_bytes; /* in its buffer, which starts on a word of the matrix */
} pt_slab;

/* tensors.c */
int pt_step_slab_count(const pt_gpu_adapter *adapter, const pt_seeded *matrix);
pt_slab pt_step_slab(const pt_gpu_adapter *adapter, const pt_seeded *matrix, int index);
/* These add buffers, and the setup passes that fill them. They return the first buffer. */
int pt_step_add_tensor(pt_step_layout *step, const char *what, const pt_seeded *matrix);
int pt_step_add_slabs(pt_step_layout *step, const char *what, const pt_seeded *matrix);

/* step.c. The shader may use THREADS, and follows shaders/step.wgsl. */
int pt_step_add_shader(const pt_step_layout *step, const char *constants, const char *const *files);
/* The output of `node`, with its tokens `row_bytes` apart. With no node, some buffer that is only read, and a
 * `row_bytes` of 0. */
pt_gpu_view pt_step_output_view(const pt_step_layout *step, int node);
void pt_step_check_turns(const pt_step_layout *step, const pt_node *node, int64_t turns);

/* product.c */
bool pt_step_can_follow(const pt_step_layout *step, int product, int index);
void pt_step_add_product(const pt_step_layout *step, int index);
void pt_step_add_lookup(const pt_step_layout *step, int index);

/* nodes.c */
void pt_step_add_node(const pt_step_layout *step, int index);
pt_gpu_view pt_step_angles_view(const pt_step_layout *step, int index); /* of a rotation */

/* reads.c */
void pt_step_add_reads(const pt_step_layout *step, pt_gpu_step_node *nodes);

/* Elements of a head that a rotation turns. */
static inline int pt_step_turned(const pt_graph *graph, const pt_node *rotation) {
    return graph->nodes[rotation->input].width / rotation->parts;
}

/* The file that defines `Run` for lengths that are multiples of `values`. */
static inline const char *pt_step_runs_file(int values) {
    return values % 4 ? "runs_of_one.wgsl" : "runs_of_four.wgsl";
}
