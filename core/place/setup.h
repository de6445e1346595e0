/* What a model is run on, and how: pools of devices, and which weights go where in them. */
#pragma once

#include "model/draft.h"
#include "place/engine.h"

enum { PT_MAX_RULES = 8, PT_MAX_TENSOR_PARALLEL = 1024, PT_MAX_STAGES = 128, PT_MAX_DRAFT_TOKENS = 32 };

/* The pools are the kinds of device, and then their host. Cards are the devices that a split names. */
enum { PT_MAX_KINDS = 4, PT_HOST_POOL = PT_MAX_KINDS, PT_MAX_POOLS, PT_MAX_CARDS = 16 };

/* Devices of one kind, with the engine that drives them. */
typedef struct {
    pt_hardware hardware;
    pt_engine engine;
    double memory_fraction; /* as the engine means it; 0: its own */
} pt_pool;

/* How a stage's devices share its work. */
typedef struct {
    int tensor_parallel; /* they split each tensor */
    int expert_parallel; /* so many of those split the experts by number rather than by width */
    int data_parallel;   /* copies of all those, which share the sequences evenly */
} pt_degrees;

/* Places of one pool and stage are on the same devices. */
typedef struct {
    int pool, stage;
    pt_degrees degrees;
} pt_place;

/* A bit for each pt_role. */
typedef uint64_t pt_role_set;
_Static_assert(PT_ROLE_COUNT < 64, "a set of roles is one word");
#define PT_ROLE_BIT(role) ((pt_role_set)1 << (role))
#define PT_ALL_ROLES (PT_ROLE_BIT(PT_ROLE_COUNT) - 1)

/* Sends some roles of some layers to a place. The embedding is layer -1, and the head follows the last. */
typedef struct {
    int first_layer, last_layer;
    pt_role_set roles;
    pt_place place;
} pt_place_rule;

enum { PT_OPEN = -1 }; /* left for pt_arrange to choose */

/* How a machine's cards and its host share the layers, in llama.cpp's terms. The head counts as a layer. */
typedef struct {
    int gpu_layers;     /* the last so many are on the cards; with no host, all are */
    int cpu_moe_layers; /* the first so many leave their routed experts on the host */
    int share_count;    /* 0: the cards get equal runs of layers */
    float shares[PT_MAX_CARDS];
} pt_offload;

/* A draft proposes tokens, and one step of the model checks them all. */
typedef struct {
    int draft_tokens;         /* in a step; 0: there is no speculation */
    double acceptance_length; /* the mean tokens that a step yields; 0: by the engine's acceptance rate */
    pt_draft_kind kind;
    const pt_model *model; /* borrowed, for PT_DRAFT_MODEL */
} pt_speculation;

typedef struct {
    /* The layers are dealt out in order to the stages, except where a rule says otherwise. Of two rules, the
     * later holds. A pool that is not used is left zeroed. */
    pt_pool pools[PT_MAX_POOLS];
    int other_gpus; /* further stages, after those of the first pool */
    int other_pools[PT_MAX_CARDS - 1];
    pt_offload offload;
    int pipeline_parallel;
    pt_degrees degrees;
    /* The `tensor_parallel` devices each hold all but the routed experts, and take requests of their own. */
    bool data_parallel_attention;
    pt_speculation speculation;
    int rule_count;
    pt_place_rule rules[PT_MAX_RULES];

    pt_format kv;
    bool flash_attention, kv_cache;
    bool multimodal;   /* the model's towers are loaded */
    int chunk_tokens;  /* of prefill that go through one of those ranks at a time; 0: the engine's */
    int max_sequences; /* that run at once; 0: the engine's, or the batch if that is more */
} pt_setup;

/* The first pool, which a reply means by "the device" and "the engine". */
static inline const pt_pool *pt_main_pool(const pt_setup *setup) {
    return &setup->pools[0];
}

static inline int pt_stage_devices(pt_degrees degrees) {
    return degrees.tensor_parallel * degrees.data_parallel;
}

/* How many parts of a stage have requests, a cache and a chunk of prefill of their own. */
static inline int pt_attention_ranks(const pt_setup *setup) {
    return setup->data_parallel_attention ? setup->degrees.tensor_parallel : 1;
}

static inline int pt_setup_stages(const pt_setup *setup) {
    return setup->pipeline_parallel + setup->other_gpus;
}

static inline pt_place pt_stage_place(const pt_setup *setup, int stage) {
    int other = stage - setup->pipeline_parallel;
    return (pt_place){other < 0 ? 0 : setup->other_pools[other], stage, setup->degrees};
}

/* Without their host. */
static inline int pt_setup_devices(const pt_setup *setup) {
    return pt_stage_devices(setup->degrees) * pt_setup_stages(setup);
}

/* Beside GPUs. A host that runs alone is the main pool. */
static inline bool pt_has_host(const pt_setup *setup) {
    return setup->pools[PT_HOST_POOL].engine.traits;
}

static inline pt_place pt_host_place(void) {
    return (pt_place){PT_HOST_POOL, 0, {1, 1, 1}};
}

static inline const pt_allocator *pt_allocator_of(const pt_pool *pool) {
    return pool->engine.traits->allocator;
}
