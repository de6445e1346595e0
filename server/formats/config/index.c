/* An index has one total for all the tensors, so what is not the decoder's must be estimated and taken off.
 */
#include <math.h>

#include "formats/config/weights.h"
#include "model/quantise.h"

enum { WIDE_BYTES = 2 };
static const double TOWER_ERROR = 0.15, DECODER_ERROR = 0.005;

/* What the index lists beside the decoder. */
typedef struct {
    bool has_towers, has_head;
    int draft_layers;
} contents;

/* With no list of tensors, it is taken to hold all that the config describes. */
static contents contents_of(const pt_reader *r, const cJSON *map) {
    if (!cJSON_IsObject(map)) return (contents){true, false, pt_read_draft_layers(r)};
    contents c = {0};
    for (const cJSON *entry = map->child; entry; entry = entry->next) {
        const char *rest;
        int layer = pt_layer_named(&r->names, entry->string, &rest);
        if (layer >= 0)
            c.draft_layers =
                (int)pt_max(c.draft_layers, pt_min(layer, 2L * PT_MAX_LAYERS) + 1 - r->model->layer_count);
        else if (pt_names_draft(entry->string))
            c.draft_layers = (int)pt_max(pt_max(c.draft_layers, 1), pt_read_draft_layers(r));
        c.has_towers |= layer < 0 && pt_names_tower(entry->string);
        c.has_head |= pt_has_suffix(entry->string, "lm_head.weight");
    }
    return c;
}

void pt_read_index(pt_reader *r, const cJSON *index) {
    pt_model *model = r->model;
    pt_model_totals stated = pt_model_total(model);
    double total = cJSON_GetNumberValue(pt_json_get(pt_json_get(index, "metadata"), "total_size"));
    /* Some quantisers copy the original's index, and DeepSeek's count two bytes for each fp8 weight. */
    bool is_quantised = pt_format_is_quantised(stated.main_format) || *model->unread;
    if (!(total >= 1 && total <= 1e15) || (is_quantised && total > 0.99 * WIDE_BYTES * stated.parameters)) {
        pt_warn(r->warnings,
                "The index has no total that can be right, so the weights are sized from the config alone.");
        return;
    }
    contents c = contents_of(r, pt_json_get(index, "weight_map"));
    if (!model->draft_layers) model->draft_layers = c.draft_layers > 0; /* Qwen3-Next's config omits it */
    if (!c.has_towers) model->tower_parameters = 0;
    r->has_measured_towers = !c.has_towers;
    double table_bytes = (double)WIDE_BYTES * model->vocab * model->hidden,
           tower_bytes = WIDE_BYTES * model->tower_parameters;
    total -= tower_bytes + (model->tied && c.has_head ? table_bytes : 0);

    /* A draft's layer may be left wide, and have its own copies of the embedding and the head. */
    double draft_share = (double)c.draft_layers / model->layer_count;
    double doubt = TOWER_ERROR * tower_bytes + DECODER_ERROR * total, spare = total - stated.weight_bytes;
    double most_draft_bytes =
        2 * (draft_share * WIDE_BYTES * stated.parameters + c.draft_layers * table_bytes);
    bool is_explained =
        (tower_bytes > 0 || c.draft_layers) && spare > -doubt && spare < most_draft_bytes + doubt;
    if (is_explained && !*model->unread) return;
    if (tower_bytes > 0 || c.draft_layers)
        pt_warn(r->warnings,
                "The index's total includes a tower or a draft's layers, whose share is estimated. "
                "With the safetensors themselves, the size is exact.");
    pt_fit_total(r, total / (1 + draft_share), NULL);
}
