#include "api/benchmarks_model.h"

#include <limits.h>
#include <string.h>

#include "api/catalog.h"
#include "formats/overrides.h"

/* The call that decoding one token makes in this block. */
static pt_bench_layer layer_of(const pt_block *block, pt_warnings *warnings) {
    pt_bench_layer layer = {0, block->heads, block->kv_heads, block->head_dim, block->v_dim, block->window};
    if (block->kind == PT_BLOCK_LATENT) {
        layer = (pt_bench_layer){
            0, block->heads, 1, block->kv_rank + block->rope_dim, block->kv_rank, block->window};
        pt_warn(warnings,
                "Latent attention is timed as engines decode it, with every head on one compressed key. "
                "Its values have a cache of their own here, where an engine reads them from the keys.");
    }
    if (block->index_top_k) {
        layer.window = block->index_top_k;
        pt_warn(warnings, "Sparse attention is timed on %d neighbouring keys, without its indexer.",
                layer.window);
    }
    if (block->chunked) pt_warn(warnings, "Chunked attention is timed as a window of %d keys.", layer.window);
    return layer;
}

static int reach(const pt_bench_layer *layer) {
    return layer->window ? layer->window : INT_MAX;
}

static bool add_layer(pt_bench_model *found, pt_bench_layer layer, pt_error *error) {
    for (int i = 0; i < found->layer_count; i++) {
        layer.count = found->layers[i].count;
        if (memcmp(&layer, &found->layers[i], sizeof layer) != 0) continue;
        found->layers[i].count++;
        return true;
    }
    if (found->layer_count == PT_MAX_BENCH_LAYERS)
        return pt_fail_in(
            error, "model", PT_UNSUPPORTED,
            "model has more than the limit of %d shapes of attention; give `q_heads` and `head_dim` instead",
            PT_MAX_BENCH_LAYERS);
    int at = found->layer_count++;
    for (; at > 0 && reach(&found->layers[at - 1]) < reach(&layer); at--)
        found->layers[at] = found->layers[at - 1];
    layer.count = 1;
    found->layers[at] = layer;
    return true;
}

static bool add_block(pt_bench_model *found, const pt_block *block, int hidden, pt_error *error) {
    if (block->kind == PT_BLOCK_POOLED)
        return pt_fail_in(
            error, "model", PT_UNSUPPORTED,
            "model attends to pooled keys, which no kernel here does; give `q_heads` and `head_dim` instead");
    if (hidden && block->kind == PT_BLOCK_LATENT)
        return pt_fail_in(
            error, "scope", PT_UNSUPPORTED,
            "`scope` operator has one QKV projection, which latent attention does not; use `scope` core");
    if (hidden && (block->gated || block->gate_dim || block->k_is_v || block->shares_kv))
        pt_warn(&found->warnings, "Every layer is timed with a plain projection of Q, K and V, though some "
                                  "of this model's have an output gate, or no K or V of their own.");
    pt_bench_layer layer = layer_of(block, &found->warnings);
    layer.hidden = hidden;
    return add_layer(found, layer, error);
}

bool pt_bench_model_read(const cJSON *json, const cJSON *overrides, bool projects, pt_bench_model *found,
                         pt_error *error) {
    if (!pt_overrides_read(overrides, &found->what_ifs, error)) return false;
    pt_model *model = pt_model_resolve(json, &found->what_ifs, error);
    if (!model) return false;
    pt_overrides_name(&found->what_ifs, *model->name ? model->name : model->family, found->name,
                      sizeof found->name);
    found->warnings = model->warnings;
    bool ok = pt_model_generates(model, error);
    for (pt_walk at = {0}; ok && pt_walk_next(model, &at);)
        for (int pass = 0; ok && pt_block_attends(at.block) && pass < pt_block_passes(at.block); pass++)
            ok = add_block(found, at.block, projects ? model->hidden : 0, error);
    pt_model_free(model);
    return ok && (found->layer_count ||
                  pt_fail_in(error, "model", PT_UNSUPPORTED, "model has no attention layer to measure"));
}
