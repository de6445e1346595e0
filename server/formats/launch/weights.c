/* The checkpoints that a command names, and the formats that it loads them in. */
#include <string.h>

#include "formats/launch/recipe.h"
#include "place/obstacle.h"

const char *pt_torch_dtype(pt_type type) {
    return type == PT_F32 ? "float32" : type == PT_F16 ? "float16" : "bfloat16";
}

static bool has_scheme(const pt_recipe *r) {
    return strcmp(r->launch->scheme, "auto") != 0;
}

void pt_recipe_add_checkpoint(pt_recipe *r, bool is_loadable, const char *stand_in, const char *kind) {
    if (is_loadable && *r->model->checkpoint) {
        pt_shell_path(&r->command, r->model->checkpoint);
        return;
    }
    pt_shell_words(&r->command, "%s", stand_in);
    char own[PT_FORMAT_NAME_BYTES];
    if (is_loadable)
        pt_warn(&r->notes, "In place of %s, put this %s's path.", stand_in, kind);
    else
        pt_warn(&r->notes, "In place of %s, put a %s of this model in %s.", stand_in, kind,
                has_scheme(r) ? r->launch->scheme : pt_format_name(r->format, own));
}

/* These engines cast, or quantise to fp8, a checkpoint that is not yet quantised. */
bool pt_recipe_add_torch_checkpoint(pt_recipe *r, bool can_quantise) {
    const pt_launch *l = r->launch;
    bool is_wide = !pt_format_is_quantised(l->own_format) && l->own_packing == PT_PACKING_PLAIN;
    bool is_quantised_now = can_quantise && is_wide && r->format.type == PT_FP8;
    bool is_cast = is_wide && !pt_format_is_quantised(r->format);
    pt_recipe_add_checkpoint(r, l->is_own || is_cast || is_quantised_now, "MODEL", "checkpoint");
    pt_degrees degrees = r->setup->degrees;
    if (pt_cuts_fp8_experts(r->model, degrees.tensor_parallel / degrees.expert_parallel))
        pt_warn(&r->notes,
                "An fp8 checkpoint that is scaled by blocks, as most are, needs expert parallelism here.");
    return is_quantised_now;
}

static bool is_sparse(const pt_block *block) {
    return block->index_top_k && block->kind != PT_BLOCK_ATTENTION;
}

void pt_recipe_add_torch_weights(pt_recipe *r, const char *wide_cache, const char *fp8_cache) {
    if (pt_recipe_add_torch_checkpoint(r, true)) pt_shell_words(&r->command, "--quantization fp8");
    if (!pt_format_is_quantised(r->format))
        pt_shell_words(&r->command, "--dtype %s", pt_torch_dtype(r->format.type));
    /* Unasked, they choose fp8 as the checkpoint wishes, or for sparse attention on some devices. */
    if (r->setup->kv.type == PT_FP8)
        pt_shell_words(&r->command, "--kv-cache-dtype %s", fp8_cache);
    else if (r->model->asks_fp8_cache || pt_recipe_has_block(r, is_sparse))
        pt_shell_words(&r->command, "--kv-cache-dtype %s", wide_cache);
}

pt_drafting pt_recipe_drafting(const pt_recipe *r) {
    const pt_model *draft = r->launch->placement->draft;
    if (!draft) return PT_NO_DRAFTS;
    if (r->setup->speculation.kind == PT_DRAFT_MTP) return PT_BY_MTP;
    if (!draft->is_draft_head) return PT_BY_MODEL;
    return draft->tied ? PT_BY_EAGLE : PT_BY_EAGLE3; /* the first EAGLE borrows the model's head */
}

const char *pt_recipe_draft_checkpoint(pt_recipe *r, bool as_gguf) {
    const pt_model *draft = r->launch->placement->draft;
    const char *stand_in = as_gguf ? "DRAFT.gguf" : "DRAFT", *kind = as_gguf ? "GGUF" : "checkpoint";
    if (r->setup->speculation.kind == PT_DRAFT_EAGLE)
        pt_warn(&r->notes, "In place of %s, put a %s of an EAGLE-3 head that was trained for this model.",
                stand_in, kind);
    else if (has_scheme(r) && !draft->is_draft_head)
        pt_warn(&r->notes, "In place of %s, put a %s of the draft in %s.", stand_in, kind, r->launch->scheme);
    else if (!*draft->checkpoint || as_gguf != (pt_model_packing(draft) == PT_PACKING_GGUF))
        pt_warn(&r->notes, "In place of %s, put a %s of the draft.", stand_in, kind);
    else
        return draft->checkpoint;
    return stand_in;
}
