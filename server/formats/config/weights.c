#include "formats/config/weights.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/names.h"
#include "formats/config/config.h"
#include "model/quantise.h"

/* Less than this share of the weights is put down to scales, buffers and padding. */
static const double SMALL_SHARE = 0.01;

pt_format pt_format_of_size(pt_format like, double bits) {
    double scale_bits = 8 * pt_format_bytes(pt_format_with_bits(like, 1), 1, PT_MAX_GROUP) / PT_MAX_GROUP - 1;
    double width = bits - scale_bits;
    if (like.type == PT_AFFINE && fabs(width - round(width)) < 0.01)
        return pt_format_with_bits(like, round(width));
    pt_math math = pt_format_is_quantised(like) ? pt_format_math(like) : PT_MATH_F16;
    return pt_format_with_math(pt_format_with_bits(pt_format_of(PT_PACKED), bits), math);
}

/* Which matrices take up a difference. */
typedef struct {
    const uint64_t *measured;
    bool only_quantised;
} slack;

/* Returns the bytes that they had. A `factor` of 1 changes nothing. */
static double scale_slack(pt_model *model, slack s, double factor) {
    double sum = 0;
    for (pt_walk at = {0}; pt_walk_next(model, &at);) {
        pt_block before = *at.block;
        pt_tensors tensors;
        pt_block_tensors(model, &before, &tensors);
        for (const pt_tensor *tensor = tensors.at; tensor < tensors.at + tensors.count; tensor++) {
            pt_format format = before.formats[tensor->role];
            if (s.measured && s.measured[at.layer] >> tensor->role & 1) continue;
            if (tensor->borrowed ||
                !(s.only_quantised ? pt_format_is_quantised(format) : pt_role_is_quantised(tensor->role)))
                continue;
            sum += tensor->copies * pt_format_bytes(format, tensor->rows, tensor->columns);
            double bits = 8 * pt_format_bytes(format, 1, tensor->columns) / tensor->columns;
            if (factor != 1) at.block->formats[tensor->role] = pt_format_of_size(format, factor * bits);
        }
    }
    return sum;
}

static bool is_near(const pt_model *model, double bytes) {
    return fabs(pt_model_total(model).weight_bytes - bytes) <= SMALL_SHARE * bytes;
}

static void spread_difference(pt_reader *r, double bytes, const uint64_t *measured) {
    pt_model *model = r->model;
    pt_model_totals totals = pt_model_total(model);
    double width = bytes / totals.parameters;
    if (!measured && (fabs(width / 2 - 1) < SMALL_SHARE || fabs(width / 4 - 1) < SMALL_SHARE)) {
        pt_format wide = pt_format_of(width > 3 ? PT_F32 : PT_BF16);
        pt_model_store_as(model, wide, wide, pt_role_is_quantised);
        return;
    }
    slack s = {measured, .only_quantised = pt_format_is_quantised(totals.main_format)};
    double slack_bytes = scale_slack(model, s, 1), wanted = slack_bytes + bytes - totals.weight_bytes;
    if (slack_bytes > 0 && wanted > slack_bytes / 32 && wanted < 32 * slack_bytes)
        scale_slack(model, s, wanted / slack_bytes);
}

void pt_fit_total(pt_reader *r, double bytes, const uint64_t *measured) {
    pt_model *model = r->model;
    if (!is_near(model, bytes)) spread_difference(r, bytes, measured);
    pt_model_totals totals = pt_model_total(model);
    if (bytes < totals.weight_bytes / 2 || bytes > 2 * totals.weight_bytes) {
        pt_reader_fail(r, PT_INVALID,
                       "the safetensors hold %.0f bytes, which cannot be the config's %.0f parameters", bytes,
                       totals.parameters);
        return;
    }
    if (!is_near(model, bytes))
        pt_warn(r->warnings,
                "The files hold %.4g GB, and the layers as understood here %.4g. Memory follows the files; "
                "times follow the layers.",
                bytes / 1e9, totals.weight_bytes / 1e9);
    model->extra_bytes = round(bytes) - totals.weight_bytes;
    if (*model->unread)
        pt_warn(r->warnings,
                "The quantisation is not understood (%s). The size is the files' own, but times assume an "
                "engine that loads them.",
                model->unread);
    model->unread[0] = '\0';
}

static bool is_lfs_pointer(const pt_file *file) {
    const char *start = "version https://git-lfs";
    return file->size > strlen(start) && memcmp(file->bytes, start, strlen(start)) == 0;
}

static bool is_shard(const pt_file *file) {
    return pt_has_suffix(file->name, ".safetensors") && *file->name != '.' && !is_lfs_pointer(file) &&
           strncmp(file->name, "adapter", 7) != 0;
}

static int by_name(const void *a, const void *b) {
    return strcmp(a, b); /* a file starts with its name */
}

/* Keeps those that the index names. With one missing, it keeps none. */
static void keep_indexed(pt_files *shards, const cJSON *map) {
    bool is_named[PT_MAX_FILES] = {0}, is_complete = true;
    qsort(shards->at, (size_t)shards->count, sizeof *shards->at, by_name);
    for (const cJSON *entry = map->child; entry && is_complete; entry = entry->next) {
        const char *name = cJSON_IsString(entry) ? entry->valuestring : "";
        const pt_file *file = bsearch(name, shards->at, (size_t)shards->count, sizeof *shards->at, by_name);
        if (file) is_named[file - shards->at] = true;
        is_complete = file;
    }
    int kept = 0;
    for (int i = 0; is_complete && i < shards->count; i++)
        if (is_named[i]) shards->at[kept++] = shards->at[i];
    shards->count = kept;
}

/* A folder may hold the model twice: whole and in parts, or in Mistral's layout and in transformers'. */
static int preference(const pt_file *file) {
    return strcmp(file->name, "model.safetensors") == 0 ? 2 : strncmp(file->name, "consolidated", 12) != 0;
}

/* With no index, their names say how many there should be. */
static void keep_one_copy(pt_files *shards) {
    int best = 0, parts = 0, numbered = 0, kept = 0;
    for (int i = 0; i < shards->count; i++) best = (int)pt_max(best, preference(&shards->at[i]));
    for (int i = 0; i < shards->count; i++) {
        if (preference(&shards->at[i]) != best) continue;
        int count = pt_part_name_of(shards->at[i].name).count;
        parts = (int)pt_max(parts, count);
        numbered += count > 0;
        shards->at[kept++] = shards->at[i];
    }
    shards->count = numbered < parts ? 0 : kept;
}

static cJSON *parse_index(pt_reader *r) {
    for (pt_options name = {PT_INDEX_FILES}; pt_options_next(&name);) {
        const pt_file *file = pt_files_find(r->files, name.text);
        if (!file || is_lfs_pointer(file)) continue;
        cJSON *index = pt_json_parse_up_to(file->bytes, file->size, PT_MAX_INDEX_BYTES, file->name, r->error);
        r->failed |= !index;
        return index;
    }
    return NULL;
}

void pt_read_weights(pt_reader *r) {
    cJSON *index = parse_index(r);
    const cJSON *map = pt_json_get(index, "weight_map");
    pt_files shards = {0};
    for (const pt_file *file = r->files->at; !r->failed && file < r->files->at + r->files->count; file++)
        if (is_shard(file) && !pt_files_find(&shards, file->name))
            r->failed = !pt_files_add(&shards, file->name, file->bytes, file->size, r->error);
    bool has_shards = shards.count;
    if (has_shards && cJSON_GetArraySize(map))
        keep_indexed(&shards, map);
    else
        keep_one_copy(&shards);

    bool is_open = !r->failed && !(shards.count && pt_read_headers(r, &shards)) && !r->failed;
    if (is_open && index)
        pt_read_index(r, index);
    else if (is_open && has_shards)
        pt_warn(r->warnings,
                "Some of the safetensors are missing, so the weights are sized from the config alone.");
    pt_files_release(&shards);
    cJSON_Delete(index);
}
