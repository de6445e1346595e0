/* A model laid out on devices. Each tensor role of each layer gets a place, and an op runs where its weights
 * live. Equal blocks in equal places are merged, so that they are sized once.
 *
 * Tensor parallelism divides matrices, the embedding and KV heads, and copies norms, routers and latent
 * down-projections. A device holds at least one KV head, and a latent cache whole. Data-parallel attention is
 * two places on the same devices, one for the routed experts and one for the rest. A draft is more parts, on
 * the last stage. */
#pragma once

#include "model/tensors.h"
#include "place/setup.h"

enum { PT_ACTIVATION_BYTES = 2, PT_STATE_BYTES = 4, PT_MAX_DISTINCT_BLOCKS = 512 };

/* The roles of a block that are in one place. Bytes are for one device. */
typedef struct {
    const pt_model *model; /* the placement's, or its draft */
    const pt_block *block; /* the first of its equals, so that blocks compare by address */
    pt_role_set roles;
    pt_role_set block_roles; /* those that the block has tensors for, here or elsewhere */
    pt_place place;
    int count; /* how often the model has it */
    double weight_bytes;
    double largest_matrix_bytes;
    double key_bytes;     /* cached for each token in the window */
    double far_key_bytes; /* and for every token: the indexer's keys, and a share of the pooled vectors */
    double state_bytes;   /* for each sequence */
    double working_bytes; /* for each token in flight */

    /* The same as the pool's engine holds them (layout.h). */
    struct {
        double weight_bytes, host_bytes; /* on the device, and left on its host */
        double key_bytes, far_key_bytes, state_bytes;
        int window; /* 0: it keeps the whole context */
    } held;
} pt_part;

/* The activations of every token go from one place to another, `count` times in a step. */
typedef struct {
    pt_place from, to;
    int count;
} pt_crossing;

typedef struct {
    const pt_model *model; /* borrowed */
    const pt_model *draft; /* NULL without speculation */
    pt_model *own_draft;   /* the same, if it is a head that was made here */
    pt_setup setup;        /* with its defaults settled */
    bool has_experts;
    int block_tokens;                /* the cache grows by this many */
    char obstacle[PT_MESSAGE_BYTES]; /* why the engine would not start, whatever the memory; or empty */
    pt_place embedding_place;  /* which a tied head shares its table with, if it is on the same devices */
    double overlappable_share; /* see offload.h */
    int part_count, crossing_count, site_count;
    pt_part *parts; /* in the model's order, and then the draft's */
    pt_crossing *crossings;
    pt_place
        *sites; /* one for each set of devices, even if it holds nothing: the stages first, the host last */
} pt_placement;

/* Refuses a split that the model's heads, experts or layers do not allow. Release it even then. */
bool pt_place_model(pt_placement *placement, const pt_model *model, const pt_setup *setup, pt_error *error);
void pt_placement_release(pt_placement *placement);

/* A block's home is where its norms are. The residual stream passes through there, and all that has no
 * weights is there too: attention, the cache and recurrent state. */
static inline bool pt_part_is_home(const pt_part *part) {
    return part->roles & PT_ROLE_BIT(PT_ROLE_NORM);
}

static inline bool pt_part_drafts(const pt_placement *placement, const pt_part *part) {
    return part->model != placement->model;
}

/* How many ranks of data-parallel attention send the part their tokens. */
static inline int pt_part_ranks(const pt_placement *placement, const pt_part *part) {
    return placement->setup.data_parallel_attention ? part->place.degrees.tensor_parallel : 1;
}

static inline bool pt_same_devices(pt_place a, pt_place b) {
    return a.pool == b.pool && a.stage == b.stage;
}

/* The part that is the home of the block that a walk of the model has reached. */
const pt_part *pt_home_part(const pt_placement *placement, const pt_walk *at);

/* Whether the host has any ops to run. */
bool pt_works_on_host(const pt_placement *placement);

/* The block's tensors that this part holds. A tied head is `borrowed` only beside its table. */
void pt_part_tensors(const pt_placement *placement, const pt_part *part, pt_tensors *tensors);

/* Where ranks send tokens to experts that do not divide among them, the engine fills each device up with
 * copies of popular ones. This is how many there are, and all the experts over the model's own. */
int pt_redundant_experts(const pt_part *part);
double pt_expert_redundancy(const pt_part *part, pt_role role);

/* Into how many different pieces tensor parallelism cuts one of the part's tensors, or its cache. */
double pt_shards(const pt_part *part, pt_split split);
