/* What one workgroup of an attention kernel takes at a time. A row is one query of one head.
 *
 * Each kernel has three tiles. A run on a real GPU times and verifies them, and keeps the fastest; the choice
 * is not stored. A result's method names it as rows x keys / threads. */
#pragma once

typedef struct {
    int rows, keys, threads;
} pt_gpu_tile;

/* Each kernel has a tile for every power of two from the one to the other. It uses the one that the adapter
 * names, or a smaller where the adapter's limits or a lack of rows ask for that. */
enum { PT_GPU_LEAST_TILE_THREADS = 64, PT_GPU_MOST_TILE_THREADS = 256 };
