#include "model/windows.h"

#include <string.h>

#include "model/overrides.h"

enum { USUAL_WINDOW = 4096 }; /* Mistral's and Gemma 2's */

typedef struct {
    int full_count, windowed_count;
    bool pools;
    pt_block full, windowed; /* the first, and the first of the widest */
} survey;

static bool can_slide(const pt_block *block) {
    return pt_block_attends(block) && !block->for_images;
}

static survey survey_of(const pt_model *model) {
    survey s = {0};
    for (pt_walk at = {0}; pt_walk_next(model, &at);) {
        if (!can_slide(at.block)) continue;
        s.pools |= at.block->kind == PT_BLOCK_POOLED;
        if (at.block->window > s.windowed.window) s.windowed = *at.block;
        if (!at.block->window && !s.full_count) s.full = *at.block;
        s.windowed_count += at.block->window > 0;
        s.full_count += !at.block->window;
    }
    return s;
}

static const char *obstacle_of(const survey *s) {
    if (s->pools) return "each of this model's layers has a window beside its pooled keys";
    return s->full_count || s->windowed_count ? NULL : "this model has no attention";
}

int pt_window_ratio(const pt_model *model) {
    survey s = survey_of(model);
    return obstacle_of(&s) ? -1 : s.windowed_count / (s.full_count ? s.full_count : 1);
}

/* Some models give the two kinds of layer different heads. What goes with a layer's place stays. */
static void take_shape(pt_block *block, const pt_block *like) {
    pt_block own = *block;
    *block = *like;
    block->shares_kv = own.shares_kv;
    if (own.kind != like->kind) return;
    memcpy(block->formats, own.formats, sizeof own.formats);
    if (own.k_is_v && !like->k_is_v) block->formats[PT_ROLE_V] = own.formats[PT_ROLE_K];
}

bool pt_model_interleave(pt_model *model, int ratio, int window, pt_error *error) {
    survey s = survey_of(model);
    if (obstacle_of(&s))
        return pt_refuse(error, "overrides.window_ratio", "does not apply: %s", obstacle_of(&s));
    if (ratio && !window)
        return pt_refuse(error, "overrides.window_ratio", "needs a window, and `overrides.window` is 0");
    bool chunked = window == PT_KEEP && s.windowed.chunked;
    if (window == PT_KEEP && ratio && !s.windowed_count)
        pt_warn(&model->warnings,
                "The model has no window of its own, so its windowed layers see %d tokens; "
                "`overrides.window` sets another.",
                USUAL_WINDOW);
    if (window == PT_KEEP) window = s.windowed_count ? s.windowed.window : USUAL_WINDOW;

    int count = 0;
    for (pt_walk at = {0}; pt_walk_next(model, &at);) {
        if (!can_slide(at.block)) continue;
        bool slides = ++count % (ratio + 1) != 0;
        if (slides != (at.block->window > 0) && s.full_count && s.windowed_count)
            take_shape(at.block, slides ? &s.windowed : &s.full);
        at.block->window = slides ? window : 0;
        at.block->chunked = slides && chunked;
    }
    return true;
}
