/* Sizes each role of each layer by the tensors that lie under its modules' names. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/config/weights.h"
#include "formats/safetensors.h"
#include "model/quantise.h"

/* A format that comes this near is kept, since it also says how the weights are multiplied. */
static const double NEAR_SHARE = 0.03;

typedef struct {
    double elements; /* that the model has */
    double bytes, largest_bytes;
    pt_type type; /* of its largest tensor */
} module;

typedef struct {
    module at[PT_ROLE_COUNT];
    bool has_tensors;
} layer_modules;

typedef struct {
    pt_reader *r;
    layer_modules *layers, *outside; /* the second follows the first */
    double bytes, tower_bytes;
} tally;

static module *module_of(const tally *t, int layer, pt_role role) {
    return &(pt_role_is_outside_layers(role) ? t->outside : &t->layers[layer])->at[role];
}

static void count_elements(const tally *t) {
    for (pt_walk at = {0}; pt_walk_next(t->r->model, &at);) {
        pt_tensors tensors;
        pt_block_tensors(t->r->model, at.block, &tensors);
        for (const pt_tensor *tensor = tensors.at; tensor < tensors.at + tensors.count; tensor++)
            module_of(t, at.layer, tensor->role)->elements += tensor->copies * tensor->rows * tensor->columns;
    }
}

/* The roles of a fused module share its bytes by their sizes. */
static void divide(layer_modules *layer, uint64_t roles, const pt_stored_tensor *tensor) {
    double elements = 0;
    for (pt_role role = 0; role < PT_ROLE_COUNT; role++)
        elements += (double)(roles >> role & 1) * layer->at[role].elements;
    for (pt_role role = 0; role < PT_ROLE_COUNT; role++) {
        module *m = &layer->at[role];
        if (!(roles >> role & 1)) continue;
        m->bytes += tensor->bytes * m->elements / elements;
        if (tensor->bytes > m->largest_bytes) m->type = tensor->type;
        m->largest_bytes = fmax(m->largest_bytes, tensor->bytes);
    }
}

static uint64_t roles_named(const tally *t, const layer_modules *layer, const char *rest) {
    uint64_t roles = 0;
    int expert;
    for (pt_role role = 0; *rest && role < PT_ROLE_COUNT; role++)
        if (layer->at[role].elements > 0 && pt_names_role(&t->r->names, role, rest, &expert))
            roles |= 1ULL << role;
    return roles;
}

/* Whatever the model's own name before it. */
static uint64_t outer_roles_named(const tally *t, const char *name) {
    uint64_t roles = 0;
    for (const char *dot = name; !roles && dot; dot = strchr(dot, '.')) {
        dot += *dot == '.';
        roles = roles_named(t, t->outside, dot);
    }
    return roles;
}

/* Old checkpoints keep masks and rotary tables, which engines make afresh. */
static bool is_unused(const char *name) {
    return pt_has_suffix(name, ".attn.bias") || pt_has_suffix(name, ".attention.bias") ||
           pt_has_suffix(name, "masked_bias") || pt_has_suffix(name, "inv_freq");
}

static void take(void *context, const pt_stored_tensor *tensor) {
    tally *t = context;
    const pt_model *model = t->r->model;
    const char *rest;
    int i = pt_layer_named(&t->r->names, tensor->name, &rest);
    bool drafts = i >= model->layer_count || (i < 0 && pt_names_draft(tensor->name));
    if (drafts && !model->draft_layers) t->r->model->draft_layers = 1; /* Qwen3-Next's config omits it */
    if (drafts || is_unused(tensor->name)) return;
    if (i < 0 && pt_names_tower(tensor->name)) {
        t->tower_bytes += tensor->type == PT_F32 ? tensor->bytes / 2 : tensor->bytes; /* as it is loaded */
        return;
    }
    layer_modules *layer = i < 0 ? t->outside : &t->layers[i];
    uint64_t roles = i < 0 ? outer_roles_named(t, tensor->name) : roles_named(t, layer, rest);
    if (pt_has_suffix(tensor->name, "bias")) roles = 0;
    layer->has_tensors = true;
    t->bytes += tensor->bytes;
    if (roles) divide(layer, roles, tensor);
}

/* Either every layer is there, or the names are not those that were expected and only the total counts. */
static bool is_whole(const tally *t) {
    const pt_model *model = t->r->model;
    int found = 0, wanted = 0;
    for (int i = 0; i < model->layer_count; i++) {
        found += t->layers[i].has_tensors;
        wanted += model->layers[i].count > 0;
    }
    return t->bytes > 0 && (!found || found >= wanted);
}

static bool fits(pt_format format, const module *m, double columns) {
    bool is_float = m->type != PT_PACKED, is_wide = !pt_format_is_quantised(format);
    return (!is_wide || (is_float && format.type == m->type)) &&
           fabs(pt_format_bytes(format, m->elements / columns, columns) / m->bytes - 1) < NEAR_SHARE;
}

static pt_format format_of(const module *m, double columns, pt_format stated, pt_format usual) {
    if (fits(stated, m, columns)) return stated;
    if (fits(usual, m, columns)) return usual;
    double bits = 8 * m->bytes / m->elements, type_bits = 8 * pt_format_bytes(pt_format_of(m->type), 1, 1);
    /* The smaller modules of a role may have no name here. */
    if (m->type != PT_PACKED && bits > type_bits / 2 && bits < 1.1 * type_bits) return pt_format_of(m->type);
    return pt_format_of_size(pt_format_is_quantised(stated) ? stated : usual, bits);
}

/* What has no name, such as a norm, is as wide as the embedding, whatever the config's dtype; but in f32 only
 * if most is. */
static void widen_the_rest(const tally *t) {
    pt_model *model = t->r->model;
    const module *table = &t->outside->at[PT_ROLE_EMBEDDING];
    pt_format stated = model->embedding.formats[PT_ROLE_NORM], found = pt_format_of(table->type);
    if (table->bytes == 0 || pt_format_is_quantised(found)) return;
    if (found.type == PT_F32 && t->bytes < 3 * pt_model_total(model).parameters)
        found = pt_format_of(PT_BF16);
    for (pt_walk at = {0}; pt_walk_next(model, &at);)
        for (pt_role role = 0; role < PT_ROLE_COUNT; role++)
            if (pt_format_equal(at.block->formats[role], stated)) at.block->formats[role] = found;
}

static void settle_formats(const tally *t, uint64_t *measured) {
    pt_model *model = t->r->model;
    widen_the_rest(t);
    pt_format usual = pt_model_total(model).main_format;
    for (pt_walk at = {0}; pt_walk_next(model, &at);) {
        pt_tensors tensors;
        pt_block_tensors(model, at.block, &tensors);
        for (const pt_tensor *tensor = tensors.at; tensor < tensors.at + tensors.count; tensor++) {
            const module *m = module_of(t, at.layer, tensor->borrowed ? PT_ROLE_EMBEDDING : tensor->role);
            if (m->bytes == 0) continue;
            pt_format *format = &at.block->formats[tensor->role];
            *format = format_of(m, tensor->columns, *format, usual);
            measured[at.layer] |= 1ULL << tensor->role;
        }
    }
}

/* A tied head may be stored all the same, and is then passed over; but ExLlama loads it. */
static double loaded_bytes(const tally *t) {
    const pt_model *model = t->r->model;
    bool is_copy =
        model->tied && t->outside->at[PT_ROLE_EMBEDDING].bytes > 0 && model->loader != PT_LOADER_EXLLAMA;
    return t->bytes - (is_copy ? t->outside->at[PT_ROLE_HEAD].bytes : 0);
}

static bool measure(tally *t, const pt_files *shards, uint64_t *measured) {
    pt_reader *r = t->r;
    count_elements(t);
    for (int i = 0; i < shards->count && !r->failed; i++)
        r->failed = !pt_safetensors_list(&shards->at[i], take, t, r->error);
    if (r->failed || !is_whole(t)) return false;
    settle_formats(t, measured);
    r->model->tower_parameters = fmin(ceil(t->tower_bytes / 2), PT_MAX_TOWER_PARAMETERS);
    r->has_measured_towers = true;
    pt_fit_total(r, loaded_bytes(t), measured);
    return !r->failed;
}

bool pt_read_headers(pt_reader *r, const pt_files *shards) {
    size_t layers = (size_t)r->model->layer_count;
    tally t = {r, calloc(layers + 1, sizeof *t.layers)};
    uint64_t *measured = calloc(layers, sizeof *measured);
    if (t.layers && measured)
        t.outside = t.layers + layers;
    else
        pt_reader_fail(r, PT_INTERNAL, "out of memory");
    bool is_read = t.outside && measure(&t, shards, measured);
    free(t.layers);
    free(measured);
    return is_read;
}
