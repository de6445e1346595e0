#include "formats/model_out.h"

#include "model/latent.h"
#include "model/tensors.h"
#include "model/windows.h"

void pt_write_model_totals(pt_out *out, const pt_model *model) {
    pt_model_totals totals = pt_model_total(model);
    char format[PT_FORMAT_NAME_BYTES];
    pt_out_string(out, "name", model->name);
    pt_out_string(out, "family", model->family);
    pt_out_number(out, "parameters", totals.parameters);
    pt_out_number(out, "active_parameters", totals.active_parameters);
    pt_out_number(out, "weight_bytes", totals.weight_bytes);
    pt_out_rounded(out, "bits_per_weight", 8 * totals.weight_bytes / totals.parameters, 5);
    pt_out_string(out, "main_format", pt_format_name(totals.main_format, format));
    pt_out_number(out, "layers", model->layer_count);
    pt_out_number(out, "hidden", model->hidden);
    pt_out_number(out, "vocab", model->vocab);
    pt_out_number(out, "trained_context", model->trained_context);
}

void pt_write_model(pt_out *out, const pt_model *model) {
    int counts[PT_BLOCK_HEAD + 1] = {0}, windowed = 0, window = 0;
    const pt_block *attention = NULL, *experts = NULL, *mlp = NULL;
    for (pt_walk at = {0}; pt_walk_next(model, &at);) {
        counts[at.block->kind]++;
        windowed += at.block->window > 0;
        if (at.block->window > window) window = at.block->window;
        if (at.block->kind == PT_BLOCK_MLP && !mlp) mlp = at.block;
        if (pt_block_attends(at.block) && (!attention || attention->window)) attention = at.block;
        if (at.block->experts) experts = at.block;
    }
    pt_out_object(out, "model");
    pt_write_model_totals(out, model);
    if (attention) { /* a full layer's, if there is one */
        pt_out_number(out, "heads", attention->heads);
        if (attention->kv_heads) pt_out_number(out, "kv_heads", attention->kv_heads);
        pt_out_number(out, "head_dim", attention->head_dim);
        pt_out_number(out, "windowed_layers", windowed);
        pt_out_number(out, "window", window);
        int ratio = pt_window_ratio(model);
        if (ratio >= 0) pt_out_number(out, "window_ratio", ratio);
        if (!pt_latent_obstacle(model)) pt_out_number(out, "kv_rank", attention->kv_rank);
        if (attention->kind == PT_BLOCK_LATENT) pt_out_number(out, "rope_dim", attention->rope_dim);
    }
    if (model->tower_parameters > 0) pt_out_number(out, "tower_parameters", model->tower_parameters);
    pt_out_number(out, "draft_layers", model->draft_layers);
    if (model->is_draft_head) pt_out_bool(out, "is_draft_head", true);
    if (mlp) pt_out_number(out, "mlp_width", mlp->width);
    if (experts) {
        pt_out_number(out, "experts", experts->experts);
        pt_out_number(out, "top_k", experts->top_k);
        pt_out_number(out, "expert_width", experts->width);
    }
    pt_out_object(out, "blocks");
    for (int kind = PT_BLOCK_EMBEDDING + 1; kind < PT_BLOCK_HEAD; kind++)
        if (counts[kind]) pt_out_number(out, pt_block_kind_names[kind], counts[kind]);
    pt_out_end(out);
    pt_out_end(out);
}
