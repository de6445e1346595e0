#include "model/draft.h"

#include <stdio.h>

/* As EAGLE-3's published heads have them. */
enum { EAGLE_VOCAB = 32000, EAGLE_HEAD_DIM = 128, EAGLE_KV_HEADS = 8, EAGLE_WIDENING = 3 };

const char *const pt_draft_kind_names[] = {"auto", "mtp", "eagle", "model", NULL};

/* The last blocks of each sort; NULL where the model has none. */
typedef struct {
    const pt_block *mixer, *feed_forward, *dense;
} last_blocks;

static last_blocks last_blocks_of(const pt_model *model) {
    last_blocks last = {0};
    for (pt_walk at = {0}; pt_walk_next(model, &at);) {
        const pt_block *b = at.block;
        if (b->for_images) continue;
        /* A hybrid's MTP layer attends, whatever its last layer does. */
        if (pt_block_attends(b) || (pt_block_recurs(b) && !(last.mixer && pt_block_attends(last.mixer))))
            last.mixer = b;
        if (b->kind == PT_BLOCK_MLP) last.dense = b;
        if (b->kind == PT_BLOCK_MLP || b->kind == PT_BLOCK_EXPERTS) last.feed_forward = b;
    }
    return last;
}

static void add_copy(pt_layer *layer, const pt_block *block) {
    if (!block) return;
    pt_block *copy = pt_layer_add(layer, block->kind);
    *copy = *block;
    copy->loops = 0;
    copy->shares_kv = false;
}

/* Zeroed formats are 16 bits, in which these heads are published. */
static void add_eagle_layer(const pt_model *target, last_blocks last, pt_layer *layer) {
    bool is_plain = last.mixer && last.mixer->kind == PT_BLOCK_ATTENTION;
    pt_block *attention = pt_layer_add(layer, PT_BLOCK_ATTENTION);
    attention->norms = 1;
    attention->kv_heads = is_plain ? last.mixer->kv_heads : EAGLE_KV_HEADS;
    attention->heads = is_plain ? last.mixer->heads
                                : EAGLE_KV_HEADS * (int)pt_ceil_div(target->hidden,
                                                                    (int64_t)EAGLE_KV_HEADS * EAGLE_HEAD_DIM);
    attention->head_dim = attention->v_dim = is_plain ? last.mixer->head_dim : EAGLE_HEAD_DIM;

    pt_block *mlp = pt_layer_add(layer, PT_BLOCK_MLP);
    mlp->norms = mlp->gated = 1;
    mlp->width = last.dense ? last.dense->width : EAGLE_WIDENING * target->hidden;
}

pt_model *pt_draft_head(const pt_model *target, pt_draft_kind kind) {
    pt_model *draft = pt_model_new(1);
    if (!draft) return NULL;
    snprintf(draft->name, sizeof draft->name, "%s", pt_draft_kind_names[kind]);
    draft->is_draft_head = true;
    draft->hidden = target->hidden;
    draft->norm_kind = target->norm_kind;
    draft->embedding.formats[PT_ROLE_EMBEDDING] = target->embedding.formats[PT_ROLE_EMBEDDING];
    draft->head.norms = 1;
    last_blocks last = last_blocks_of(target);
    if (kind == PT_DRAFT_EAGLE) {
        draft->vocab = (int)pt_min(target->vocab, EAGLE_VOCAB);
        draft->embedding.spare_rows = target->vocab - draft->vocab;
        add_eagle_layer(target, last, draft->layers);
        return draft;
    }
    draft->vocab = target->vocab;
    draft->tied = true;
    draft->head.formats[PT_ROLE_HEAD] = target->head.formats[PT_ROLE_HEAD];
    add_copy(draft->layers, last.mixer);
    add_copy(draft->layers, last.feed_forward);
    return draft;
}
