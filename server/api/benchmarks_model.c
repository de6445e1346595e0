#include "api/benchmarks_model.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "api/app.h"
#include "api/catalog.h"
#include "api/scenario.h"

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

static bool find_layers(pt_scenario *s, pt_bench_request *request, pt_error *error) {
    if (!pt_scenario_make_model(s, error) || !pt_model_generates(s->model, error)) return false;
    pt_bench_model *found = &request->model;
    int hidden = request->scope == PT_SCOPE_OPERATOR ? s->model->hidden : 0;
    found->warnings = s->model->warnings;
    for (pt_walk at = {0}; pt_walk_next(s->model, &at);)
        for (int pass = 0; pt_block_attends(at.block) && pass < pt_block_passes(at.block); pass++)
            if (!add_block(found, at.block, hidden, error)) return false;
    return found->layer_count ||
           pt_fail_in(error, "model", PT_UNSUPPORTED, "model has no attention layer to measure");
}

/* The weights are those that llama.cpp would hold, so that its forecast is of the very same work. */
static bool make_whole(pt_scenario *s, pt_bench_request *request, pt_error *error) {
    s->given.weights = request->weights;
    s->given.setup.kv = pt_format_of(pt_storage_type(request->kv));
    if (!pt_scenario_make_weights(s, error)) return false;
    pt_scenario_suit_weights(s, pt_home_engine());
    pt_warn_of_length(s->model, &(pt_workload){.context = request->lengths[pt_bench_longest(request)]},
                      &s->warnings);
    request->model.warnings = s->warnings;
    return pt_token_check_model(s->model, &request->model.warnings, error);
}

static bool hand_over(const pt_app *app, pt_scenario *s, pt_stepped_model **stepped, pt_error *error) {
    pt_stepped_model *made = *stepped = calloc(1, sizeof *made);
    if (!made) return pt_fail_memory(error);
    made->model = s->model;
    made->setup = s->given.setup;
    made->fitted = app->fitted;
    s->model = NULL;
    return true;
}

/* One that has only the benchmark's model and what-ifs, and every default. NULL on failure. */
static pt_scenario *scenario_of(const cJSON *fields, cJSON *own, pt_error *error) {
    const cJSON *overrides = pt_json_get(fields, "overrides");
    bool ok = (own && pt_json_lend(own, "model", pt_json_get(fields, "model")) &&
               (!overrides || pt_json_lend(own, "overrides", overrides))) ||
              pt_fail_memory(error);
    return ok ? pt_scenario_parse(own, PT_FOR_ESTIMATE, (pt_binding){0}, error) : NULL;
}

bool pt_bench_model_read(const pt_app *app, const cJSON *fields, pt_bench_request *request,
                         pt_stepped_model **stepped, pt_error *error) {
    pt_bench_model *found = &request->model;
    bool is_whole = request->scope == PT_SCOPE_TOKEN;
    cJSON *own = cJSON_CreateObject();
    pt_scenario *s = scenario_of(fields, own, error);
    bool ok = s && (is_whole ? make_whole : find_layers)(s, request, error);
    if (ok) {
        found->what_ifs = s->what_ifs;
        pt_overrides_name(&s->what_ifs, *s->model->name ? s->model->name : s->model->family, found->name,
                          sizeof found->name);
    }
    ok = ok && (!is_whole || hand_over(app, s, stepped, error));
    pt_scenario_free(s);
    cJSON_Delete(own);
    return ok;
}
