/* How an engine takes a device's memory, as data. memory.c has the one sum that these figures go into. */
#pragma once

#include <stdbool.h>

/* What the engine's memory fraction is a share of, and what has to fit within it. */
typedef enum {
    PT_FRACTION_HOLDS_ALL,         /* of the device: everything */
    PT_FRACTION_HOLDS_ALL_OWN,     /* of the device: everything but the driver's context */
    PT_FRACTION_HOLDS_STATIC,      /* of what is free before loading: the weights and the cache */
    PT_FRACTION_HOLDS_CACHE_ALONE, /* of what is free at the peak of a step */
} pt_fraction_meaning;

/* The defaults on devices of at least some size. */
typedef struct {
    double from_gib;
    int chunk_tokens, sequences;
    int graph_batch, wide_graph_batch; /* the largest step captured: alone, and split four ways or more */
} pt_tier;

enum { PT_MAX_TIERS = 5 };

typedef struct {
    pt_fraction_meaning fraction_means;
    double fraction;             /* 0: what is left after a reserve for steps and graphs */
    pt_tier tiers[PT_MAX_TIERS]; /* smallest first */
    const char *lowest_tier_for; /* part of the name of a device that gets it whatever its size */

    /* Weights. */
    bool keeps_tables_on_host; /* the embeddings that are only looked up */
    bool loads_towers_apart;   /* whole, and not counted as the model's */
    bool pads_mxfp4_experts;
    int rotary_bytes; /* of each element of a table for all the positions that the model was trained on */

    /* The cache. */
    int block_tokens;
    int most_slots;          /* if not 0, each sequence has a slot of the whole context from the start */
    bool admits_whole;       /* a request starts only when there is room for all that it will write */
    double window_share;     /* of the context that a windowed layer keeps, at the least */
    bool needs_a_full_layer; /* else it ignores the windows */
    bool forgets_window;     /* and then attends to all that it keeps */
    bool pools_layers;       /* all kinds of layer draw equal pages from one pool, in groups of equal size */
    bool packs_sparse;       /* sparse attention's caches have layouts of their own */
    int state_copies;        /* of each sequence's recurrent state */
    double state_pool_share; /* that pool's size beside the cache's; 0: they share one */

    /* A step. */
    bool rehearses;        /* its peak is that of the most sequences allowed, not of those that run */
    double working_factor; /* its buffers, over a block's inputs and outputs at 16 bits */
    int logit_bytes;       /* for each word of the vocabulary and each sequence, sampling included */
    bool builds_masks;     /* of every token against every cached position */
    bool widens_cache;     /* attention copies one layer's quantised cache to 16 bits */

    bool runs_on_torch; /* and so has libraries and graphs */
    double error_gib;   /* a margin within this is called tight */
} pt_allocator;

extern const pt_allocator pt_vllm_allocator, pt_sglang_allocator, pt_tensorrt_allocator,
    pt_llama_cpp_allocator;
