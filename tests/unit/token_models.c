#include "token_models.h"

#include <assert.h>
#include <string.h>

#include "model/tensors.h"

const char *const token_model_names[] = {"grouped", "windowed", "learned", "routed", "latent", NULL};

static void grouped(pt_model *model, pt_layer *layer) {
    *pt_layer_add(layer, 0) =
        (pt_block){PT_BLOCK_ATTENTION, .norms = 1,     .bias = 1,   .heads = 8,
                   .kv_heads = 2,      .head_dim = 32, .v_dim = 32, .qk_norm = PT_QK_NORM_SHARED};
    *pt_layer_add(layer, 0) = (pt_block){PT_BLOCK_MLP, .norms = 1, .gated = 1, .width = 768};
    model->vocab = 301;
}

static void windowed(pt_model *model, pt_layer *layer) {
    bool is_first = layer == model->layers;
    *pt_layer_add(layer, 0) = (pt_block){PT_BLOCK_ATTENTION,
                                         .norms = 2,
                                         .heads = 3,
                                         .kv_heads = 1,
                                         .head_dim = 96,
                                         .v_dim = 96,
                                         .window = is_first ? 19 : 0,
                                         .k_is_v = !is_first,
                                         .gated = is_first,
                                         .gate_dim = !is_first,
                                         .qk_norm = PT_QK_NORM_PER_HEAD};
    *pt_layer_add(layer, 0) = (pt_block){PT_BLOCK_MLP, .norms = 2, .gated = 1, .width = 160};
}

static void learned(pt_model *model, pt_layer *layer) {
    *pt_layer_add(layer, 0) = (pt_block){PT_BLOCK_ATTENTION, .norms = 1,    .bias = 1,      .out_bias = 1,
                                         .heads = 2,         .kv_heads = 2, .head_dim = 64, .v_dim = 32};
    *pt_layer_add(layer, 0) = (pt_block){PT_BLOCK_MLP, .bias = 1, .width = 203};
    model->hidden = 90;
    model->embedding.table_rows = 1024;
    model->embedding.norms = 1;
    model->embedding.width = model->head.width = 64;
}

static void routed(pt_model *model, pt_layer *layer) {
    bool is_first = layer == model->layers;
    *pt_layer_add(layer, 0) =
        (pt_block){PT_BLOCK_ATTENTION, .norms = 1, .heads = 4, .kv_heads = 1, .head_dim = 64, .v_dim = 64};
    *pt_layer_add(layer, 0) =
        is_first ? (pt_block){PT_BLOCK_EXPERTS, .norms = 1,   .gated = 1,   .bias = 1,
                              .router_bias = 1, .width = 256, .experts = 5, .top_k = 2}
                 : (pt_block){PT_BLOCK_EXPERTS, .norms = 1,         .width = 32,     .experts = 70,
                              .top_k = 3,       .latent_width = 96, .latent_norm = 1};
}

static void latent(pt_model *model, pt_layer *layer) {
    bool is_first = layer == model->layers;
    *pt_layer_add(layer, 0) = (pt_block){PT_BLOCK_LATENT,
                                         .norms = 1,
                                         .heads = 5,
                                         .kv_heads = 1,
                                         .head_dim = 96,
                                         .v_dim = 32,
                                         .q_rank = is_first ? 64 : 0,
                                         .kv_rank = 256,
                                         .rope_dim = 32};
    *pt_layer_add(layer, 0) =
        (pt_block){PT_BLOCK_EXPERTS, .norms = 1, .gated = 1,         .width = 64,
                   .experts = 9,     .top_k = 4, .shared_width = 96, .shared_router = is_first};
}

static void store_as(pt_model *model, pt_type type) {
    for (pt_walk at = {0}; pt_walk_next(model, &at);) {
        pt_tensors tensors;
        pt_block_tensors(model, at.block, &tensors);
        for (const pt_tensor *tensor = tensors.at; tensor < tensors.at + tensors.count; tensor++) {
            int row = (int)(tensor->role == PT_ROLE_K_UP ? tensor->rows / at.block->heads : tensor->columns);
            bool fits = !pt_type_group(type) || row % pt_type_group(type) == 0;
            at.block->formats[tensor->role] = pt_format_of(fits ? type : row % 32 ? PT_F16 : PT_Q8_0);
        }
        at.block->formats[PT_ROLE_NORM] = pt_format_of(PT_F32);
    }
}

pt_model *token_model(const char *name, pt_type type) {
    static void (*const makers[])(pt_model *, pt_layer *) = {grouped, windowed, learned, routed, latent};
    int index = 0;
    while (strcmp(token_model_names[index], name) != 0) index++;
    pt_model *model = pt_model_new(2);
    assert(model);
    model->hidden = 256;
    model->vocab = 37;
    model->head.norms = 1;
    for (int i = 0; i < model->layer_count; i++) makers[index](model, &model->layers[i]);
    store_as(model, type);
    return model;
}
