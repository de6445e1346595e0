/* Sizes a model's vision and audio encoders, which engines load although no text passes through them. Each is
 * counted as a plain transformer and a projector; patches, positions and biases are a few percent more. */
#include <math.h>
#include <string.h>

#include "formats/config/family.h"

enum { MERGED_PATCHES = 4, CONFORMER_SQUARES = 24, MOBILENET_PARAMETERS = 300000000 };

/* The first of the keys that holds a size. The text's cost does not depend on it, so none is refused. */
static double size_or(const cJSON *tower, const char *const *keys, double fallback) {
    for (; *keys; keys++) {
        double size = cJSON_GetNumberValue(pt_json_get(tower, *keys));
        if (size >= 1 && size <= PT_MAX_HIDDEN) return (int)size;
    }
    return fallback;
}

#define SIZE(tower, fallback, ...) size_or(tower, (const char *const[]){__VA_ARGS__, NULL}, fallback)

static bool is_of(const cJSON *tower, const char *model_type) {
    return strcmp(pt_json_text(tower, "model_type", ""), model_type) == 0;
}

/* Gemma 3n has a convolutional network, and Gemma 4 12B only projects its patches. */
static double layerless_parameters(const cJSON *tower, double text_width) {
    if (is_of(tower, "gemma3n_vision")) return MOBILENET_PARAMETERS;
    double patch = SIZE(tower, 0, "model_patch_size"), positions = 2 * SIZE(tower, 0, "mm_posemb_size");
    return SIZE(tower, 0, "mm_embed_dim") * (3 * patch * patch + positions + text_width);
}

static double vision_parameters(const cJSON *tower, double text_width) {
    /* Qwen2-VL's files leave its sizes out, and its hidden_size is the text's. */
    bool is_qwen2 = is_of(tower, "qwen2_vl");
    double layers =
        SIZE(tower, is_qwen2 ? 32 : 0, "num_hidden_layers", "depth", "vt_num_hidden_layers", "layers");
    double width =
        is_qwen2 ? SIZE(tower, 1280, "embed_dim") : SIZE(tower, 0, "hidden_size", "vt_hidden_size", "width");
    double mlp_width = SIZE(tower, 4 * width, "intermediate_size", "vt_intermediate_size");
    bool is_gated = strcmp(pt_json_text(tower, "hidden_act", ""), "silu") == 0 || is_of(tower, "pixtral") ||
                    is_of(tower, "gemma4_vision") || pt_json_get(tower, "mm_projector_id");
    if (layers == 0) return layerless_parameters(tower, text_width);
    return layers * width * (4 * width + (2 + is_gated) * mlp_width) + MERGED_PATCHES * width * text_width;
}

/* A conformer: attention, a convolution and two MLPs in each layer. */
static double audio_parameters(const cJSON *tower, double text_width) {
    double layers = SIZE(tower, 0, "num_hidden_layers", "conf_num_hidden_layers"),
           width = SIZE(tower, 0, "hidden_size");
    return layers == 0 ? 0 : width * (layers * CONFORMER_SQUARES * width + text_width);
}

void pt_read_towers(pt_reader *r) {
    const cJSON *vision = pt_json_get(r->top, "vision_config"), *audio = pt_json_get(r->top, "audio_config");
    if (!vision) vision = pt_json_get(r->top, "vision_encoder");
    if (!cJSON_IsObject(vision) && !cJSON_IsObject(audio)) return;
    double hidden = r->model->hidden;
    r->model->tower_parameters =
        fmin(vision_parameters(vision, hidden) + audio_parameters(audio, hidden), PT_MAX_TOWER_PARAMETERS);
}
