/* Sorts a GGUF file's tensors by layer and by what llama.cpp's name for them means. */
#pragma once

#include "formats/gguf/header.h"
#include "model/model.h"

/* A slot is a pt_role, or one of these. */
enum {
    PT_SLOT_QKV = PT_ROLE_COUNT,
    PT_SLOT_Q_NORM,
    PT_SLOT_MIXER_NORM,
    PT_SLOT_FEED_NORM,
    PT_SLOT_EXPERT_NORM,
    PT_SLOT_KV_NORM,
    PT_SLOT_STATE_NORM,
    PT_SLOT_GATE_UP, /* the experts' gate and up matrices as one */
    PT_SLOT_EMBEDDING_NORM,
    PT_SLOT_STEP_NORM, /* Mamba's of dt */
    PT_SLOT_LATENT_NORM,
    PT_SLOT_GATE_RANK,   /* the second half of a DeltaNet's thin gate */
    PT_SLOT_POOL_PLACES, /* a bias for each place in a pool */
    PT_SLOT_STREAM_ROUTER,
    PT_SLOT_SIDE_BRANCH,
    PT_SLOT_COUNT
};

typedef struct {
    const pt_gguf_tensor *largest; /* NULL: the slot is empty */
    int count;
    bool has_bias;
} pt_slot;

typedef struct {
    pt_slot at[PT_SLOT_COUNT];
} pt_slots;

typedef struct {
    double parameters, bytes;
    bool has_unknown;
    bool has_draft; /* tensors beyond the layers, which are not counted */ /* tensors */
} pt_gguf_totals;

/* `layers` has layer_count + 1 zeroed entries; the last gets the tensors outside any layer. Tensors of
 * later layers, which predict further tokens, are left out. */
pt_gguf_totals pt_sort_tensors(const pt_gguf *file, pt_slots *layers, int layer_count, pt_warnings *warnings);
