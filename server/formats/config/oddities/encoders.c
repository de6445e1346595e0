/* Encoders, which can only be trained. */
#include "formats/config/family.h"

static void bert_finish(pt_reader *r, int i, pt_layer *layer) {
    (void)i, (void)layer;
    r->model->use = PT_ENCODER;
    r->model->head.width = r->is[HIDDEN]; /* the masked-language head has a square matrix first */
}
const pt_oddity pt_bert = {.finish = bert_finish};

/* Patches enter through a product, like a narrow embedding; the one row of the table is the class token. */
static void vit_finish(pt_reader *r, int i, pt_layer *layer) {
    (void)i, (void)layer;
    pt_model *model = r->model;
    int patch = (int)pt_max(pt_read_int(r, "patch_size", r->is[EMBEDDING_NORM] ? 32 : 16, 256), 1);
    int across = pt_read_int(r, "image_size", 224, 16384) / patch;
    model->use = PT_ENCODER;
    model->headless = true;
    model->embedding.width = pt_read_int(r, "num_channels", 3, 32) * patch * patch;
    model->embedding.table_rows = model->trained_context = across * across + 1;
}
const pt_oddity pt_vit = {.finish = vit_finish};

static void clip_text_finish(pt_reader *r, int i, pt_layer *layer) {
    (void)i, (void)layer;
    r->model->use = PT_CAUSAL_ENCODER;
    r->model->headless = true;
}
const pt_oddity pt_clip_text = {.finish = clip_text_finish};
