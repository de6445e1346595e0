/* EAGLE heads, which draft for another model from its hidden states. */
#include <string.h>

#include "base/names.h"
#include "formats/config/family.h"
#include "model/quantise.h"

static const char *architecture_of(const pt_reader *r) {
    const char *name = cJSON_GetStringValue(cJSON_GetArrayItem(pt_json_get(r->top, "architectures"), 0));
    return name ? name : "";
}

/* As the speculators library names it; or empty. */
static const char *algorithm_of(const pt_reader *r) {
    return pt_json_text(r->top, "speculators_model_type", "");
}

/* Its authors' own heads go by Llama's architecture, and differ only in the size of their vocabulary. */
static bool is_third(const pt_reader *r) {
    return strstr(architecture_of(r), "Eagle3") || strcmp(algorithm_of(r), "eagle3") == 0 ||
           pt_json_get(r->top, "draft_vocab_size");
}

bool pt_is_eagle(const pt_reader *r) {
    return is_third(r) || strstr(architecture_of(r), "Eagle") || strcmp(algorithm_of(r), "eagle") == 0;
}

/* DFlash and its like, whose layers would pass for a small model's. */
void pt_refuse_other_drafts(pt_reader *r) {
    const char *kind = *algorithm_of(r) ? algorithm_of(r) : architecture_of(r);
    bool is_other = *algorithm_of(r) ? strcmp(kind, "eagle") != 0 && strcmp(kind, "eagle3") != 0
                                     : pt_has_suffix(kind, "DraftModel") && strncmp(kind, "Eagle", 5) != 0;
    if (is_other)
        pt_reader_fail(
            r, PT_UNSUPPORTED,
            "\"%.64s\" is a kind of draft that is not supported; MTP layers, EAGLE heads and whole "
            "models are",
            kind);
}

static int read_size(pt_reader *r, const char *key, int fallback, int max) {
    const cJSON *value = pt_json_get(r->top, key);
    int size = fallback;
    if (value && !cJSON_IsNull(value) && !r->failed &&
        !pt_json_int_in_file(value, key, 1, max, &size, r->error))
        r->failed = true;
    return r->failed ? fallback : size;
}

void pt_read_eagle(pt_reader *r) {
    pt_model *head = r->model;
    head->is_draft_head = true;
    head->tied = !is_third(r); /* the first EAGLE has no head of its own */
    if (is_third(r)) {
        int words = head->vocab;
        head->vocab = read_size(r, "draft_vocab_size", words, words);
        head->embedding.spare_rows = words - head->vocab;
        /* It joins three of the model's hidden states, where other heads join one to the embedding. */
        head->embedding.width = read_size(r, "target_hidden_size", head->hidden, PT_MAX_HIDDEN);
    }
    /* Engines load it as wide as the model that it serves. */
    if (pt_model_total(head).main_format.type == PT_F32)
        pt_model_quantise(head, pt_name_index(pt_scheme_names, "bf16"));
}
