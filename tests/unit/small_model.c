#include "small_model.h"

#include "unit.h"

pt_model *small_model(pt_block_kind feed_forward) {
    pt_model *model = pt_model_new(LAYERS);
    assert_non_null(model);
    model->hidden = HIDDEN;
    model->vocab = VOCAB;
    for (pt_layer *layer = model->layers; layer < model->layers + LAYERS; layer++) {
        *pt_layer_add(layer, 0) =
            (pt_block){PT_BLOCK_ATTENTION, .heads = 16, .kv_heads = 8, .head_dim = 128, .v_dim = 128};
        pt_block *second = pt_layer_add(layer, feed_forward);
        second->width = WIDTH;
        if (feed_forward != PT_BLOCK_EXPERTS) continue;
        second->experts = EXPERTS;
        second->top_k = TOP_K;
    }
    return model;
}

pt_setup small_setup(const char *engine) {
    pt_hardware device = {.memory_bytes = 1e11,
                          .bytes_per_s = 1e11,
                          .flops_per_s = {[PT_MATH_F16] = 1e15},
                          .link_bytes_per_s = 5e10};
    return (pt_setup){
        .pools = {{device, pt_engine_unfitted(pt_engine_find(engine)), .memory_fraction = 1}},
        .pipeline_parallel = 1,
        .degrees = {1, 1, 1},
        .flash_attention = true,
        .kv_cache = true,
    };
}
