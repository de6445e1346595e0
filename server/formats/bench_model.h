/* A model as a benchmark sees it: its name and, unless it is timed whole, its distinct kinds of attention
 * layer. */
#pragma once

#include "base/error.h"
#include "model/overrides.h"

enum { PT_MAX_BENCH_LAYERS = 8 };

typedef struct {
    int count; /* layers of this kind */
    int q_heads, kv_heads, head_dim, v_dim, window;
    int hidden; /* the projection's input; 0 when only the core is timed */
} pt_bench_layer;

typedef struct {
    char name[400]; /* with any what-ifs */
    pt_overrides what_ifs;
    int layer_count;
    pt_bench_layer layers[PT_MAX_BENCH_LAYERS]; /* the kind that reaches furthest comes first */
    pt_warnings warnings;
} pt_bench_model;
