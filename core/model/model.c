#include "model/model.h"

#include <assert.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

const char *const pt_block_kind_names[] = {
    "embedding",   "attention", "latent_attention", "pooled_attention", "mamba", "mamba2", "deltanet",
    "convolution", "mlp",       "experts",          "layer_input",      "head",  NULL};

const char *const pt_loader_names[] = {"any", "MLX", "ExLlama", NULL};

pt_model *pt_model_new(int layer_count) {
    assert(layer_count >= 1 && layer_count <= PT_MAX_LAYERS);
    pt_model *model = calloc(1, sizeof *model);
    pt_layer *layers = calloc((size_t)layer_count, sizeof *layers);
    if (!model || !layers) {
        free(model);
        free(layers);
        return NULL;
    }
    model->embedding.kind = PT_BLOCK_EMBEDDING;
    model->head.kind = PT_BLOCK_HEAD;
    model->layer_count = layer_count;
    model->layers = layers;
    return model;
}

pt_model *pt_model_copy(const pt_model *model) {
    pt_model *copy = pt_model_new(model->layer_count);
    if (!copy) return NULL;
    pt_layer *layers = memcpy(copy->layers, model->layers, (size_t)model->layer_count * sizeof *layers);
    *copy = *model;
    copy->layers = layers;
    return copy;
}

void pt_model_free(pt_model *model) {
    if (model) free(model->layers);
    free(model);
}

void pt_model_set_checkpoint(pt_model *model, const char *name) {
    size_t length = 0;
    while (!iscntrl((unsigned char)name[length])) length++;
    if (name[length] || length >= sizeof model->checkpoint) length = 0;
    memcpy(model->checkpoint, name, length);
    model->checkpoint[length] = '\0';
}

pt_block *pt_layer_add(pt_layer *layer, pt_block_kind kind) {
    assert(layer->count < PT_MAX_LAYER_BLOCKS);
    pt_block *block = &layer->blocks[layer->count++];
    *block = (pt_block){.kind = kind};
    return block;
}

static void set_residual(pt_model *model, pt_layer *layer, pt_residual residual, int streams) {
    for (int i = 0; i <= layer->count; i++) {
        pt_block *block = i < layer->count ? &layer->blocks[i] : &model->head;
        block->residual = (int)residual;
        block->streams = streams;
    }
}

void pt_model_widen_stream(pt_model *model, int layer, int streams) {
    set_residual(model, &model->layers[layer], PT_RESIDUAL_HYPER, streams);
}

/* Every block is given the mean number of sums, so that layers which are otherwise alike stay equal. */
void pt_model_attend_to_depth(pt_model *model, int layer, int span) {
    int streams = (int)pt_min(2 + model->layer_count / span / 2, PT_MAX_STREAMS);
    set_residual(model, &model->layers[layer], PT_RESIDUAL_ATTENDED, streams);
}

bool pt_walk_next(const pt_model *model, pt_walk *at) {
    if (at->block == &model->head) return false;
    if (!at->block) {
        at->block = (pt_block *)&model->embedding;
        return true;
    }
    while (at->position == model->layers[at->layer].count && at->layer + 1 < model->layer_count) {
        at->layer++;
        at->position = 0;
    }
    pt_layer *layer = &model->layers[at->layer];
    at->block = at->position < layer->count ? &layer->blocks[at->position++] : (pt_block *)&model->head;
    return true;
}

bool pt_walk_repeats(const pt_model *model, const pt_walk *at) {
    if (at->layer == 0 || at->block == &model->head) return false;
    const pt_layer *before = &model->layers[at->layer - 1];
    return at->position <= before->count &&
           memcmp(at->block, &before->blocks[at->position - 1], sizeof *at->block) == 0;
}

bool pt_block_attends(const pt_block *block) {
    return block->kind >= PT_BLOCK_ATTENTION && block->kind <= PT_BLOCK_POOLED;
}

bool pt_block_recurs(const pt_block *block) {
    return block->kind >= PT_BLOCK_MAMBA && block->kind <= PT_BLOCK_CONVOLUTION;
}

int pt_block_passes(const pt_block *block) {
    return block->for_images ? 0 : 1 + block->loops;
}
