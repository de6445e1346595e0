#include "formats/gguf/gguf.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/gguf/builder.h"
#include "model/tensors.h"

/* Converters add and drop a few vectors, and keep some matrices that are never used. */
static const double PARAMETER_SLACK = 0.01;

/* Where a role has no tensor of its own, it is part of this slot's, or goes by its name. */
static int other_slot(const pt_slots *slots, int role) {
    switch (role) {
    case PT_ROLE_Q:
    case PT_ROLE_K:
    case PT_ROLE_V: return PT_SLOT_QKV;
    case PT_ROLE_MIXER_IN: return slots->at[PT_SLOT_QKV].largest ? PT_SLOT_QKV : PT_ROLE_Q;
    case PT_ROLE_MIXER_OUT: return PT_ROLE_OUT;
    case PT_ROLE_ATTENTION_GATE: return PT_ROLE_MIXER_GATES;
    case PT_ROLE_EXPERT_GATE:
    case PT_ROLE_EXPERT_UP: return PT_SLOT_GATE_UP;
    case PT_ROLE_GATE: return PT_ROLE_UP;
    case PT_ROLE_K_UP: return PT_ROLE_V_UP;
    default: return role;
    }
}

static void take_format(pt_block *block, int role, const pt_slot *slot) {
    if (slot->largest) block->formats[role] = pt_format_of(slot->largest->type);
}

static void take_formats(const pt_model *model, pt_block *block, const pt_slots *slots) {
    for (int role = 0; role < PT_ROLE_COUNT; role++) block->formats[role] = pt_format_of(PT_F32);
    pt_tensors tensors;
    pt_block_tensors(model, block, &tensors);
    for (int i = 0; i < tensors.count; i++) {
        int role = tensors.at[i].role;
        take_format(block, role, &slots->at[slots->at[role].largest ? role : other_slot(slots, role)]);
    }
}

static void build_ends(pt_builder *b, pt_model *model) {
    const pt_slots *ends = b->ends;
    model->hidden = pt_builder_needs(b, pt_slot_size(ends, PT_ROLE_EMBEDDING, 0), "token_embd");
    model->vocab = pt_slot_size(ends, PT_ROLE_EMBEDDING, 1);
    model->trained_context = (int)pt_max(pt_builder_setting(b, "context_length", 0), 0);
    model->tied = !ends->at[PT_ROLE_HEAD].largest;
    model->norm_kind = ends->at[PT_ROLE_NORM].has_bias ? PT_NORM_SCALE_AND_BIAS : PT_NORM_SCALE;
    model->embedding.inner_norms = pt_slot_size(ends, PT_SLOT_STATE_NORM, 0);
    model->embedding.table_rows = pt_slot_size(ends, PT_ROLE_POSITION, 1);
    /* LFM2's last norm goes by the name of the embedding's. */
    int first_norms = ends->at[PT_SLOT_EMBEDDING_NORM].count, last_norms = ends->at[PT_ROLE_NORM].count;
    model->embedding.norms = last_norms ? first_norms : 0;
    model->head.norms = last_norms ? last_norms : first_norms;
    model->head.bias = ends->at[PT_ROLE_HEAD].has_bias;
    snprintf(model->family, sizeof model->family, "%s", b->architecture);
    pt_gguf_text(b->file, "general.name", model->name, sizeof model->name);
    if (!*model->name) memcpy(model->name, model->family, sizeof model->name);
}

/* Memory follows the file to the byte, whatever the blocks leave out. */
static void settle_formats(pt_model *model, const pt_slots *slots, pt_gguf_totals in_file) {
    const pt_slots *ends = &slots[model->layer_count];
    for (pt_walk at = {0}; pt_walk_next(model, &at);) {
        bool is_end = at.block == &model->embedding || at.block == &model->head;
        take_formats(model, at.block, is_end ? ends : &slots[at.layer]);
        if (at.block->kind == PT_BLOCK_LAYER_INPUT)
            take_format(at.block, PT_ROLE_LAYER_TABLE, &ends->at[PT_ROLE_LAYER_TABLE]);
    }
    if (model->tied) take_format(&model->head, PT_ROLE_HEAD, &ends->at[PT_ROLE_EMBEDDING]);

    pt_model_totals in_blocks = pt_model_total(model);
    model->extra_bytes = in_file.bytes - in_blocks.weight_bytes;
    if (in_file.has_unknown || fabs(in_file.parameters / in_blocks.parameters - 1) > PARAMETER_SLACK)
        pt_warn(&model->warnings,
                "The file holds %.0f parameters, and the layers as understood here %.0f. Memory follows the "
                "file; "
                "times follow the layers.",
                in_file.parameters, in_blocks.parameters);
}

static bool build(pt_builder *b, pt_slots *slots, pt_error *error) {
    pt_model *model = b->model;
    pt_gguf_totals in_file = pt_sort_tensors(b->file, slots, model->layer_count, &model->warnings);
    if (!in_file.has_draft) model->draft_layers = 0; /* some converters count layers that they drop */
    b->ends = &slots[model->layer_count];
    build_ends(b, model);
    if (b->missing)
        return pt_fail(error, PT_INVALID, "the GGUF file has no %s, so it is no whole model", b->missing);
    for (b->layer = 0; b->layer < model->layer_count; b->layer++) {
        b->slots = &slots[b->layer];
        pt_build_gguf_layer(b, &model->layers[b->layer]);
        if (b->missing)
            return pt_fail(error, PT_INVALID, "the GGUF file has no usable %s for layer %d of its %d",
                           b->missing, b->layer, model->layer_count);
    }
    if (!pt_model_validate(model, error)) {
        pt_error_blame_file(error, "model");
        pt_error_prefix(error, "the GGUF file is inconsistent: ");
        return false;
    }
    settle_formats(model, slots, in_file);
    return true;
}

static pt_model *read_model(const pt_gguf *file, pt_error *error) {
    pt_builder b = {.file = file};
    pt_gguf_text(file, "general.architecture", b.architecture, sizeof b.architecture);
    b.family = pt_family_of_gguf(b.architecture);
    if (!b.family) {
        pt_error_set(error, PT_UNSUPPORTED,
                     "the GGUF file's general.architecture, \"%s\", is not supported. `GET /api/v1/models` "
                     "lists those that are",
                     b.architecture);
        return NULL;
    }
    int64_t draft_layers = pt_builder_setting(&b, "nextn_predict_layers", 0);
    int64_t layers = pt_builder_setting(&b, "block_count", 0) - draft_layers;
    if (layers < 1 || layers > PT_MAX_LAYERS) {
        pt_error_set(error, PT_INVALID, "the GGUF file's block_count must be from 1 to %d", PT_MAX_LAYERS);
        return NULL;
    }
    b.model = pt_model_new((int)layers);
    if (b.model && draft_layers > 0) b.model->draft_layers = (int)pt_min(draft_layers, PT_MAX_LAYERS);
    pt_slots *slots = calloc((size_t)layers + 1, sizeof *slots);
    bool ok = ((b.model && slots) || pt_fail_memory(error)) && build(&b, slots, error);
    free(slots);
    if (ok) return b.model;
    pt_model_free(b.model);
    return NULL;
}

pt_model *pt_gguf_read(const char *bytes, size_t size, pt_error *error) {
    pt_gguf file;
    pt_model *model = pt_gguf_join(bytes, size, &file, error) ? read_model(&file, error) : NULL;
    pt_gguf_release(&file);
    return model;
}
