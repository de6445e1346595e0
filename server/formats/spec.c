#include "formats/spec.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/names.h"
#include "formats/fields.h"
#include "model/tensors.h"

enum { MAX_BLOCKS = PT_MAX_LAYERS * PT_MAX_LAYER_BLOCKS };

static const char *const norm_names[] = {"scale", "scale_and_bias", "plain", NULL};

static const char *const use_names[] = {"generator", "encoder", "causal_encoder", NULL};

typedef struct {
    int pertoken_spec, hidden, vocab, trained_context, norm, use, loader, draft_layers;
    bool tied, headless, asks_fp8_cache, is_draft_head;
    double extra_bytes, tower_parameters;
    const char *name, *family, *checkpoint, *unread;
    const cJSON *embedding, *head, *blocks, *layers, *warnings;
} spec;

static const pt_field spec_fields[] = {
    {PT_FIELD(spec, pertoken_spec, INT), 0, 1, PT_SPEC_VERSION, .required = true,
     .doc = "the format's version"},
    {PT_FIELD(spec, name, TEXT), .max = 4 * PT_NAME_BYTES},
    {PT_FIELD(spec, family, TEXT), .max = 4 * PT_NAME_BYTES},
    {PT_FIELD(spec, checkpoint, TEXT), .max = 4 * PT_CHECKPOINT_BYTES},
    {PT_FIELD(spec, hidden, INT), 0, 1, PT_MAX_HIDDEN, .required = true,
     .doc = "the residual stream's width"},
    {PT_FIELD(spec, vocab, INT), 0, 1, PT_MAX_VOCAB, .required = true, .doc = "the number of tokens"},
    {PT_FIELD(spec, trained_context, INT), 0, 0, INT32_MAX},
    {PT_FIELD(spec, tied, BOOL)},
    {PT_FIELD(spec, use, CHOICE), .choices = use_names},
    {PT_FIELD(spec, headless, BOOL)},
    {PT_FIELD(spec, norm, CHOICE), .choices = norm_names},
    {PT_FIELD(spec, extra_bytes, REAL), 0, -1e15, 1e15},
    {PT_FIELD(spec, tower_parameters, REAL), 0, 0, PT_MAX_TOWER_PARAMETERS},
    {PT_FIELD(spec, asks_fp8_cache, BOOL)},
    {PT_FIELD(spec, draft_layers, INT), 0, 0, PT_MAX_LAYERS},
    {PT_FIELD(spec, is_draft_head, BOOL)},
    {PT_FIELD(spec, loader, CHOICE), .choices = pt_loader_names},
    {PT_FIELD(spec, unread, TEXT), .max = 4 * PT_NAME_BYTES},
    {PT_FIELD(spec, embedding, JSON), .required = true, .doc = "the first block"},
    {PT_FIELD(spec, head, JSON), .required = true, .doc = "the last block"},
    {PT_FIELD(spec, blocks, JSON), .required = true, .doc = "the layers' distinct blocks"},
    {PT_FIELD(spec, layers, JSON), .required = true, .doc = "for each layer, its blocks' positions"},
    {PT_FIELD(spec, warnings, JSON)},
    {0},
};

bool pt_is_spec(const cJSON *json) {
    return pt_json_get(json, "pertoken_spec");
}

static bool read_format(const cJSON *value, pt_format *format, pt_error *error) {
    char quote[PT_QUOTE_BYTES];
    return (cJSON_IsString(value) && pt_format_parse(value->valuestring, format)) ||
           pt_fail(error, PT_INVALID, "the spec's %.64s is %s, which is no number format", value->string,
                   pt_json_quote(value, quote));
}

static bool read_formats(const cJSON *formats, pt_block *block, pt_error *error) {
    if (!cJSON_IsObject(formats)) return pt_fail(error, PT_INVALID, "a block's formats must be an object");
    for (const cJSON *member = formats->child; member; member = member->next) {
        int role = 0;
        while (role < PT_ROLE_COUNT && strcmp(pt_roles[role].name, member->string) != 0) role++;
        if (role == PT_ROLE_COUNT)
            return pt_fail(error, PT_INVALID, "the spec gives a format to \"%.64s\", which is no tensor",
                           member->string);
        if (!read_format(member, &block->formats[role], error)) return false;
    }
    return true;
}

static bool read_block_member(const cJSON *member, pt_block *block, pt_error *error) {
    if (strcmp(member->string, "kind") == 0 || strcmp(member->string, "format") == 0) return true;
    if (strcmp(member->string, "formats") == 0) return read_formats(member, block, error);
    for (const pt_block_field *field = pt_block_fields; field->name; field++)
        if (strcmp(field->name, member->string) == 0)
            return pt_json_int_in_file(member, field->name, 0, field->max, pt_block_value(block, field),
                                       error);
    return pt_fail(error, PT_INVALID, "\"%.64s\" is not a field of a spec's block", member->string);
}

static bool read_block(const cJSON *json, int first_kind, int last_kind, pt_block *block, pt_error *error) {
    const char *kind = pt_json_text(json, "kind", "");
    *block = (pt_block){.kind = pt_name_index(pt_block_kind_names, kind)};
    if (block->kind < first_kind || block->kind > last_kind)
        return pt_fail(error, PT_INVALID, "the spec has a block of kind \"%.64s\" where none can stand",
                       kind);

    const cJSON *main_format = pt_json_get(json, "format");
    if (main_format && !read_format(main_format, &block->formats[0], error)) return false;
    for (int role = 1; role < PT_ROLE_COUNT; role++) block->formats[role] = block->formats[0];
    for (const cJSON *member = json->child; member; member = member->next)
        if (!read_block_member(member, block, error)) return false;
    return true;
}

static bool read_layer(const cJSON *json, const pt_block *blocks, int count, pt_layer *layer,
                       pt_error *error) {
    if (!cJSON_IsArray(json) || cJSON_GetArraySize(json) > PT_MAX_LAYER_BLOCKS)
        return pt_fail(error, PT_INVALID, "each of the spec's layers must list at most %d blocks",
                       PT_MAX_LAYER_BLOCKS);
    for (const cJSON *item = json->child; item; item = item->next) {
        int index;
        if (!pt_json_int_in_file(item, "a layer's block", 0, count - 1, &index, error)) return false;
        layer->blocks[layer->count++] = blocks[index];
    }
    return true;
}

static bool read_layers(const spec *s, pt_model *model, pt_error *error) {
    int count = cJSON_IsArray(s->blocks) ? cJSON_GetArraySize(s->blocks) : 0, i = 0;
    if (count < 1 || count > MAX_BLOCKS)
        return pt_fail(error, PT_INVALID, "the spec's blocks must be a list of 1 to %d", MAX_BLOCKS);
    pt_block *blocks = calloc((size_t)count, sizeof *blocks);
    bool ok = blocks || pt_fail_memory(error);
    for (const cJSON *item = s->blocks->child; ok && item; item = item->next)
        ok = read_block(item, PT_BLOCK_EMBEDDING + 1, PT_BLOCK_HEAD - 1, &blocks[i++], error);
    pt_layer *layer = model->layers;
    for (const cJSON *item = s->layers->child; ok && item; item = item->next)
        ok = read_layer(item, blocks, count, layer++, error);
    free(blocks);
    return ok;
}

static bool fill(const spec *s, pt_model *model, pt_error *error) {
    snprintf(model->name, sizeof model->name, "%s", s->name ? s->name : "");
    snprintf(model->family, sizeof model->family, "%s", s->family ? s->family : "");
    model->hidden = s->hidden;
    model->vocab = s->vocab;
    model->trained_context = s->trained_context;
    model->tied = s->tied;
    model->use = s->use;
    model->headless = s->headless;
    model->norm_kind = s->norm;
    model->extra_bytes = s->extra_bytes;
    model->tower_parameters = s->tower_parameters;
    model->asks_fp8_cache = s->asks_fp8_cache;
    model->draft_layers = s->draft_layers;
    model->is_draft_head = s->is_draft_head;
    model->loader = s->loader;
    snprintf(model->unread, sizeof model->unread, "%s", s->unread ? s->unread : "");
    pt_model_set_checkpoint(model, s->checkpoint ? s->checkpoint : "");
    const cJSON *warning;
    cJSON_ArrayForEach (warning, s->warnings)
        if (cJSON_IsString(warning)) pt_warn(&model->warnings, "%s", warning->valuestring);
    return read_block(s->embedding, PT_BLOCK_EMBEDDING, PT_BLOCK_EMBEDDING, &model->embedding, error) &&
           read_block(s->head, PT_BLOCK_HEAD, PT_BLOCK_HEAD, &model->head, error) &&
           read_layers(s, model, error) && pt_model_validate(model, error) &&
           (pt_model_total(model).weight_bytes > 0 ||
            pt_fail(error, PT_INVALID, "the spec's extra_bytes takes away more than its weights"));
}

pt_model *pt_spec_read(const cJSON *json, pt_error *error) {
    spec s;
    if (!pt_fields_read(json, "model.", spec_fields, &s, error)) return NULL;
    int layers = cJSON_IsArray(s.layers) ? cJSON_GetArraySize(s.layers) : 0;
    if (layers < 1 || layers > PT_MAX_LAYERS) {
        pt_error_set(error, PT_INVALID, "the spec's layers must be a list of 1 to %d", PT_MAX_LAYERS);
        return NULL;
    }
    pt_model *model = pt_model_new(layers);
    if ((model || pt_fail_memory(error)) && fill(&s, model, error)) return model;
    pt_error_blame_file(error, "model");
    pt_model_free(model);
    return NULL;
}

/* The format of the block's last tensor stands for all but those listed. */
static void write_formats(pt_out *out, const pt_model *model, const pt_block *block) {
    pt_tensors tensors;
    pt_block_tensors(model, block, &tensors);
    bool used[PT_ROLE_COUNT] = {[PT_ROLE_NORM] = true}, listing = false;
    for (int i = 0; i < tensors.count; i++) used[tensors.at[i].role] = true;

    char name[PT_FORMAT_NAME_BYTES];
    pt_format main_format = block->formats[tensors.at[tensors.count - 1].role];
    pt_out_string(out, "format", pt_format_name(main_format, name));
    for (int role = 0; role < PT_ROLE_COUNT; role++) {
        if (!used[role] || pt_format_equal(block->formats[role], main_format)) continue;
        if (!listing) pt_out_object(out, "formats");
        listing = true;
        pt_out_string(out, pt_roles[role].name, pt_format_name(block->formats[role], name));
    }
    if (listing) pt_out_end(out);
}

static void write_block(pt_out *out, const char *key, const pt_model *model, const pt_block *block) {
    pt_out_object(out, key);
    pt_out_string(out, "kind", pt_block_kind_names[block->kind]);
    for (const pt_block_field *field = pt_block_fields; field->name; field++)
        if (*pt_block_value(block, field)) pt_out_number(out, field->name, *pt_block_value(block, field));
    write_formats(out, model, block);
    pt_out_end(out);
}

/* Writes each distinct block as it is first met, and gathers the layers' lists on the side. */
static void write_layers(pt_out *out, const pt_model *model) {
    const pt_block **seen =
        calloc((size_t)model->layer_count * PT_MAX_LAYER_BLOCKS, sizeof(const pt_block *));
    int seen_count = 0;
    pt_out layers = {0};
    pt_out_array(out, "blocks");
    pt_out_array(&layers, NULL);
    for (const pt_layer *layer = model->layers; seen && layer < model->layers + model->layer_count; layer++) {
        pt_out_array(&layers, NULL);
        for (const pt_block *block = layer->blocks; block < layer->blocks + layer->count; block++) {
            int index = 0;
            while (index < seen_count && memcmp(seen[index], block, sizeof *block) != 0) index++;
            if (index == seen_count) write_block(out, NULL, model, seen[seen_count++] = block);
            pt_out_number(&layers, NULL, index);
        }
        pt_out_end(&layers);
    }
    pt_out_end(&layers);
    pt_out_end(out);
    out->failed |= !seen || layers.failed;
    if (!layers.failed) pt_out_json(out, "layers", layers.text);
    pt_out_release(&layers);
    free((void *)seen);
}

void pt_spec_write(pt_out *out, const char *key, const pt_model *model) {
    pt_out_object(out, key);
    pt_out_number(out, "pertoken_spec", PT_SPEC_VERSION);
    pt_out_string(out, "name", model->name);
    pt_out_string(out, "family", model->family);
    if (*model->checkpoint) pt_out_string(out, "checkpoint", model->checkpoint);
    pt_out_number(out, "hidden", model->hidden);
    pt_out_number(out, "vocab", model->vocab);
    pt_out_number(out, "trained_context", model->trained_context);
    pt_out_bool(out, "tied", model->tied);
    if (model->use) pt_out_string(out, "use", use_names[model->use]);
    if (model->headless) pt_out_bool(out, "headless", true);
    pt_out_string(out, "norm", norm_names[model->norm_kind]);
    if (model->extra_bytes != 0) pt_out_number(out, "extra_bytes", model->extra_bytes);
    if (model->tower_parameters > 0) pt_out_number(out, "tower_parameters", model->tower_parameters);
    if (model->asks_fp8_cache) pt_out_bool(out, "asks_fp8_cache", true);
    if (model->draft_layers) pt_out_number(out, "draft_layers", model->draft_layers);
    if (model->is_draft_head) pt_out_bool(out, "is_draft_head", true);
    if (model->loader) pt_out_string(out, "loader", pt_loader_names[model->loader]);
    if (*model->unread) pt_out_string(out, "unread", model->unread);
    write_block(out, "embedding", model, &model->embedding);
    write_layers(out, model);
    write_block(out, "head", model, &model->head);
    if (model->warnings.count) { /* with their marks, since they are read back */
        pt_out_array(out, "warnings");
        for (int i = 0; i < model->warnings.count; i++) pt_out_string(out, NULL, model->warnings.text[i]);
        pt_out_end(out);
    }
    pt_out_end(out);
}
