/* Runs a shader over a four-dimensional grid of cells, within any adapter's limits. Each binding is a view:
 * a stride for each axis, and the bytes that one cell touches. Where a view would outgrow the largest
 * binding, or the work may outlast PT_GPU_SUBMISSION_SECONDS, the grid is cut into several passes; workgroups
 * past the limit of one dimension fold into a second. A shader sees none of this (see shaders/grid.wgsl).
 *
 * To add a kernel, write a shader whose workgroups are cells, describe each binding, and give a cell's bytes
 * and FLOPs. It must compile on both hosts: brackets are needed between `*` and `^`, no barrier may follow a
 * return that only some threads take, and wgpu-native does not clear workgroup memory. Passes are kept short
 * because Windows resets a GPU that spends 2 s on one submission. */
#pragma once

#include "attention/webgpu/plan.h"

enum { PT_GPU_AXES = 4 };

typedef struct {
    int buffer;
    uint64_t offset_bytes;
    uint64_t stride_bytes[PT_GPU_AXES];
    uint64_t row_bytes;   /* one more stride, within a cell, for the shader's own use */
    uint64_t cell_bytes;  /* may pass the end of the buffer */
    uint64_t plane_bytes; /* a second stride within a cell */
} pt_gpu_view;

/* Bytes moved to or from memory, and FLOPs. */
typedef struct {
    double bytes, flops;
} pt_gpu_work;

typedef struct {
    int shader;
    int64_t cells[PT_GPU_AXES]; /* the first axis varies fastest */
    int blocks;                 /* workgroups in each cell */
    int rounds;            /* above 1, fewer are started, and the shader goes on to those that were not */
    pt_gpu_work cell_work; /* of the heaviest cell, with all its blocks. A cell is never cut. */
    uint32_t arguments[4];
    int view_count;
    pt_gpu_view views[PT_GPU_MAX_BINDINGS];
} pt_gpu_grid;

void pt_gpu_add_grid(pt_gpu_plan *plan, const pt_gpu_grid *grid);

/* How long a kernel may take over that work: several times its roofline, on a slow GPU if the adapter has not
 * been probed. */
double pt_gpu_work_seconds(const pt_gpu_adapter *adapter, pt_gpu_work work);

/* The most bytes that a view may span in one pass. */
uint64_t pt_gpu_max_view_bytes(const pt_gpu_adapter *adapter);
