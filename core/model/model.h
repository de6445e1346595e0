/* A model is an ordered list of blocks: the embedding, each layer's blocks, then the head. A block is a
 * handful of sizes and switches from which its weight tensors follow (see tensors.h). Nothing here knows
 * a family's name. */
#pragma once

#include "base/error.h"
#include "base/format.h"

enum {
    PT_MAX_LAYERS = 1024,
    PT_MAX_LAYER_BLOCKS = 4,
    PT_MAX_HIDDEN = 1 << 18,
    PT_MAX_WIDTH = 1 << 21,
    PT_MAX_VOCAB = 1 << 24,
    PT_MAX_MODEL_HEADS = 4096,
    PT_MAX_DIM = 1 << 16, /* of a head, a rank or a state */
    PT_MAX_EXPERTS = 1 << 16,
    PT_MAX_CONTEXT = 1 << 30,
    PT_MAX_STREAMS = 64,
    PT_MAX_LOOPS = 64,
};

#define PT_MAX_TOWER_PARAMETERS 1e13

typedef enum {
    PT_BLOCK_EMBEDDING,
    PT_BLOCK_ATTENTION,
    PT_BLOCK_LATENT, /* attention over one compressed vector a token */
    PT_BLOCK_POOLED, /* attention over a window, and over one vector for each so many earlier tokens */
    PT_BLOCK_MAMBA,
    PT_BLOCK_MAMBA2,
    PT_BLOCK_DELTANET,
    PT_BLOCK_CONVOLUTION, /* short and gated; its only state is its last inputs */
    PT_BLOCK_MLP,
    PT_BLOCK_EXPERTS,
    PT_BLOCK_LAYER_INPUT, /* a layer's own small embedding, gated into the residual stream */
    PT_BLOCK_HEAD,
} pt_block_kind;
extern const char *const pt_block_kind_names[];

/* What a weight tensor is for. */
/* clang-format off */
typedef enum {
    PT_ROLE_NORM, /* its format is also that of biases */
    PT_ROLE_EMBEDDING, PT_ROLE_POSITION, PT_ROLE_EMBEDDING_PROJ, PT_ROLE_HEAD,
    PT_ROLE_Q, PT_ROLE_K, PT_ROLE_V, PT_ROLE_OUT, PT_ROLE_SINKS, PT_ROLE_ATTENTION_GATE,
    PT_ROLE_Q_DOWN, PT_ROLE_Q_UP, PT_ROLE_KV_DOWN, PT_ROLE_K_UP, PT_ROLE_V_UP, PT_ROLE_OUT_DOWN, PT_ROLE_POOLING,
    PT_ROLE_INDEX_Q, PT_ROLE_INDEX_K, PT_ROLE_INDEX_WEIGHTS,
    PT_ROLE_MIXER_IN, PT_ROLE_MIXER_GATES, PT_ROLE_MIXER_X, PT_ROLE_MIXER_DT, PT_ROLE_MIXER_OUT,
    PT_ROLE_CONV, PT_ROLE_DYNAMICS,
    PT_ROLE_GATE, PT_ROLE_UP, PT_ROLE_DOWN,
    PT_ROLE_ROUTER, PT_ROLE_ROUTER_SCALES, PT_ROLE_EXPERT_GATE, PT_ROLE_EXPERT_UP, PT_ROLE_EXPERT_DOWN,
    PT_ROLE_SHARED_GATE, PT_ROLE_SHARED_UP, PT_ROLE_SHARED_DOWN, PT_ROLE_SHARED_ROUTER,
    PT_ROLE_LATENT_IN, PT_ROLE_LATENT_OUT,
    PT_ROLE_LAYER_TABLE, PT_ROLE_LAYER_PROJ, PT_ROLE_STREAM_MIX, PT_ROLE_SCALARS,
    PT_ROLE_COUNT
} pt_role;
/* clang-format on */

typedef enum { PT_NORM_SCALE, PT_NORM_SCALE_AND_BIAS, PT_NORM_PLAIN } pt_norm_kind;

typedef enum {
    PT_QK_NORM_NONE,
    PT_QK_NORM_SHARED,   /* one scale of head_dim for all heads */
    PT_QK_NORM_PER_HEAD, /* a scale for every element of the projection */
    PT_QK_NORM_SHARED_WITH_BIAS,
} pt_qk_norm;

/* What stands in for the plain sum of the residual stream. */
typedef enum {
    PT_RESIDUAL_PLAIN,
    PT_RESIDUAL_HYPER,       /* each block weighs the streams that it reads and writes */
    PT_RESIDUAL_ALTERNATING, /* a layer computes one stream, and predicts the others from it */
    PT_RESIDUAL_ATTENDED,    /* each block attends to the sums of earlier layers */
} pt_residual;

/* Every member is 32 bits and unused ones are 0, so equal blocks are equal bytes. */
typedef struct {
    int kind;
    int norms;          /* as wide as the residual stream */
    int bias, out_bias; /* on the matrices that read the residual stream; on the one that writes it */
    int gated;          /* an MLP's third matrix; attention's output gate */
    int width;          /* of an MLP, an expert, a Mamba mixer, a layer input, or a narrow embedding */
    int table_rows;     /* learned positions; the vocabulary of a layer input */
    int spare_rows;     /* of the embedding, which the head has none for */
    int residual, streams;
    int side_rank;  /* of a thin branch beside the layer */
    int loops;      /* further passes over the same weights, each with a cache of its own */
    int for_images; /* behind a gate that text leaves shut: it is held, but not run */

    /* Attention. Mamba-2 and DeltaNet also have heads; their kv_heads share B and C, or Q and K. */
    int heads, kv_heads, head_dim, v_dim;
    int window, chunked; /* chunked: the window starts afresh at each multiple of its length */
    int qk_norm, sinks;
    int gate_dim;  /* for each head, of an output gate that is a matrix of its own */
    int fused_qkv; /* one tensor in the file, which llama.cpp quantises as one */
    int k_is_v;    /* no V matrix; both are still cached */
    int shares_kv; /* reads an earlier layer's cache */

    /* Latent attention, whose head_dim includes rope_dim, and its sparse-attention indexer. */
    int q_rank, kv_rank, rope_dim;
    int index_heads, index_dim, index_top_k; /* no heads: reuses an earlier layer's choice of keys */

    /* Pooled attention, whose one KV head is both K and V, and whose index_top_k counts pooled vectors. */
    int pool_tokens, pools_overlap; /* no tokens: it has only its window */
    int out_rank, out_groups;       /* each group of heads is first narrowed to that rank */

    /* Recurrent mixers. */
    int state_dim, conv_kernel, conv_bias;
    int dt_rank, gate_rank; /* in a DeltaNet: of a decay for each channel, and of its output gate */
    int inner_norms; /* Mamba's norms of dt, B and C; in the embedding, the width of the layer inputs' norm */

    int experts, top_k, shared_width, shared_router, shared_bias, router_bias, router_scales;
    int latent_width; /* routed experts read a narrowed copy of the residual stream */
    int latent_norm;

    pt_format formats[PT_ROLE_COUNT];
} pt_block;

typedef struct {
    int count;
    pt_block blocks[PT_MAX_LAYER_BLOCKS];
} pt_layer;

/* Only a generator has a cost for each token; the others can only be trained. */
typedef enum { PT_GENERATOR, PT_ENCODER, PT_CAUSAL_ENCODER } pt_model_use;

/* Weights that only one program reads. */
typedef enum { PT_LOADER_ANY, PT_LOADER_MLX, PT_LOADER_EXLLAMA } pt_loader;
extern const char *const pt_loader_names[];

enum { PT_NAME_BYTES = 96, PT_CHECKPOINT_BYTES = 1024 };

typedef struct {
    char name[PT_NAME_BYTES], family[PT_NAME_BYTES]; /* for people only */
    char checkpoint[PT_CHECKPOINT_BYTES]; /* a Hub id or a path that an engine can load; or empty */
    int hidden, vocab;
    int trained_context; /* 0: not stated */
    int tied;            /* the head is the embedding table */
    int norm_kind;
    int use;
    int headless;            /* an encoder that predicts no tokens */
    double extra_bytes;      /* what the file holds beyond its blocks' sizes: rotary tables and the like */
    double tower_parameters; /* of vision and audio encoders and their projectors, which no block describes */
    int asks_fp8_cache;      /* the checkpoint was calibrated for one */
    int draft_layers;        /* for multi-token prediction, which only speculation loads */
    int is_draft_head;       /* it reads another model's embedding and last hidden state; see draft.h */
    int loader;
    char unread[PT_NAME_BYTES]; /* a quantisation that is not understood, so the formats are unknown; or empty
                                 */
    pt_block embedding, head;
    int layer_count;
    pt_layer *layers; /* owned */
    pt_warnings warnings;
} pt_model;

/* A zeroed model with `layer_count` empty layers, or a copy of one. NULL when out of memory. */
pt_model *pt_model_new(int layer_count);
pt_model *pt_model_copy(const pt_model *model);
void pt_model_free(pt_model *model);

/* A name that is too long, or that a terminal would act on, is taken as none. */
void pt_model_set_checkpoint(pt_model *model, const char *name);

/* Appends a zeroed block of `kind`. */
pt_block *pt_layer_add(pt_layer *layer, pt_block_kind kind);

/* Has a layer's blocks, and the head, weigh that many residual streams. */
void pt_model_widen_stream(pt_model *model, int layer, int streams);

/* Has a layer's blocks, and the head, attend to the sum of each `span` layers before them. */
void pt_model_attend_to_depth(pt_model *model, int layer, int span);

/* Walks every block in order:
 *
 *     for (pt_walk at = {0}; pt_walk_next(model, &at);) use(at.block);
 *
 * The embedding counts as part of the first layer and the head as part of the last. */
typedef struct {
    pt_block *block;
    int layer, position;
} pt_walk;
bool pt_walk_next(const pt_model *model, pt_walk *at);

/* Whether the block equals the one in its place in the layer before, so that work on it can be skipped. */
bool pt_walk_repeats(const pt_model *model, const pt_walk *at);

bool pt_block_attends(const pt_block *block);
bool pt_block_recurs(const pt_block *block);

/* How often a token of text goes through it. */
int pt_block_passes(const pt_block *block);

/* The sizes and switches of a block by name, for validation and for stored descriptions. NULL-ended. */
typedef struct {
    const char *name;
    size_t offset;
    int max;
    unsigned needed_by; /* a bit for each kind in which it cannot be 0 */
} pt_block_field;
extern const pt_block_field pt_block_fields[];

static inline int *pt_block_value(const pt_block *block, const pt_block_field *field) {
    return (int *)((char *)block + field->offset);
}

/* Everything downstream assumes a model that passed. */
bool pt_model_validate(const pt_model *model, pt_error *error);
