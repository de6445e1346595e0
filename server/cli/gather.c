#include "cli/gather.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/names.h"
#include "formats/config/config.h"
#include "formats/gguf/gguf.h"
#include "formats/gguf/header.h"
#include "formats/safetensors.h"

enum { FIRST_GGUF_BYTES = 1 << 18, FIRST_SHARD_BYTES = 1 << 15, MAX_ALL_HEADER_BYTES = 256 << 20 };

void pt_gathered_release(pt_gathered *g) {
    for (int i = 0; i < g->fetch_count; i++) pt_fetch_release(&g->fetches[i]);
    free(g->fetches);
    pt_files_release(&g->files);
    pt_out_release(&g->body);
    *g = (pt_gathered){0};
}

typedef bool header_parser(const char *bytes, size_t size, pt_gguf *file, pt_error *error);

/* Reads JSON whole, and of a GGUF file ever more until its header parses. What is wrong with either is left
 * for /models/inspect to say. */
static bool read_start(pt_source *source, pt_fetch *file, header_parser *parse, pt_error *error) {
    for (file->wanted = FIRST_GGUF_BYTES;; file->wanted *= 2) {
        if (!source->fetch(source, file, 1, error)) return false;
        if (file->is_absent)
            return pt_fail(error, PT_INVALID, "cannot read %.400s: there is no such file", file->name);
        bool is_gguf = pt_is_gguf(file->bytes.text, file->bytes.length);
        if (file->is_whole || file->wanted >= (is_gguf ? PT_MAX_GGUF_HEADER_BYTES : 2 * PT_MAX_JSON_BYTES))
            return true;
        if (!is_gguf) continue;
        pt_gguf header;
        bool is_settled =
            parse(file->bytes.text, file->bytes.length, &header, error) || error->kind == PT_UNSUPPORTED;
        pt_gguf_release(&header);
        if (is_settled) return true;
    }
}

static bool append_part(pt_source *source, const char *name, pt_out *body, pt_error *error) {
    pt_fetch part = {name};
    pt_gguf header = {0};
    bool ok = read_start(source, &part, pt_gguf_parse, error) &&
              (pt_is_gguf(part.bytes.text, part.bytes.length) ||
               pt_fail(error, PT_INVALID, "%.400s is not a GGUF file", name)) &&
              (pt_gguf_parse(part.bytes.text, part.bytes.length, &header, error) ||
               pt_fail(error, error->kind, "%.300s: %s", name, error->text));
    if (ok) pt_out_bytes(body, part.bytes.text, header.header_bytes);
    pt_gguf_release(&header);
    pt_fetch_release(&part);
    return ok && (body->length <= PT_MAX_GGUF_HEADER_BYTES ||
                  pt_fail(error, PT_INVALID, "the GGUF headers are over the limit of %d MiB",
                          PT_MAX_GGUF_HEADER_BYTES >> 20));
}

bool pt_gather_file(pt_source *source, const char *name, pt_gathered *g, pt_error *error) {
    pt_part_name parts = pt_part_name_of(name);
    if (parts.count < 2) {
        pt_fetch file = {name};
        bool ok = read_start(source, &file, pt_gguf_join, error);
        g->body = file.bytes;
        file.bytes = (pt_out){0};
        pt_fetch_release(&file);
        return ok;
    }
    for (int part = 1; part <= parts.count; part++) {
        char sibling[PATH_MAX + 32];
        snprintf(sibling, sizeof sibling, "%.*s%0*d%s", (int)parts.number_at, name, parts.digits, part,
                 name + parts.number_at + parts.digits);
        if (!append_part(source, sibling, &g->body, error))
            return pt_fail(error, error->kind, "the model is split into %d GGUF files, and %s", parts.count,
                           error->text);
    }
    return !g->body.failed || pt_fail_memory(error);
}

bool pt_is_gguf_model(const char *name, const char *before) {
    if (!pt_has_suffix(name, ".gguf") || strcasestr(name, "mmproj") || strcasestr(name, "imatrix."))
        return false;
    pt_part_name parts = pt_part_name_of(name);
    size_t end = parts.number_at + (size_t)parts.digits;
    return !parts.count || strlen(before) != strlen(name) || strncmp(before, name, parts.number_at) != 0 ||
           strcmp(before + end, name + end) != 0;
}

/* The files being gathered, whose names it owns. */
typedef struct {
    pt_source *source;
    pt_gathered *g;
    cJSON *names;
    pt_error *error;
} gathering;

static bool want(gathering *x, const char *name, size_t bytes) {
    pt_gathered *g = x->g;
    for (int i = g->fetch_count - 1; i >= 0; i--)
        if (strcmp(g->fetches[i].name, name) == 0) return true;
    if (g->fetch_count == PT_MAX_FILES)
        return pt_fail(x->error, PT_INVALID, "the checkpoint has more than the limit of %d files",
                       PT_MAX_FILES);
    cJSON *copy = cJSON_CreateString(name);
    if (!cJSON_AddItemToArray(x->names, copy)) return pt_fail_memory(x->error);
    g->fetches[g->fetch_count++] = (pt_fetch){copy->valuestring, bytes};
    return true;
}

static bool fetch_from(gathering *x, int first) {
    return x->source->fetch(x->source, x->g->fetches + first, x->g->fetch_count - first, x->error);
}

/* `found` gets the first of the names that is there, or NULL. */
static bool fetch_first(gathering *x, const char *names, size_t bytes, const pt_fetch **found) {
    *found = NULL;
    for (pt_options name = {names}; !*found && pt_options_next(&name);) {
        int at = x->g->fetch_count;
        if (!want(x, name.text, bytes) || !fetch_from(x, at)) return false;
        if (!x->g->fetches[at].is_absent) *found = &x->g->fetches[at];
    }
    return true;
}

/* An index is someone else's text, and must not lead out of the checkpoint. */
static bool want_shards(gathering *x, const cJSON *names) {
    const cJSON *name;
    cJSON_ArrayForEach (name, names) {
        const char *text = cJSON_IsString(name) ? name->valuestring : "";
        if (pt_has_suffix(text, ".safetensors") && !strchr(text, '/') && !want(x, text, FIRST_SHARD_BYTES))
            return false;
    }
    return true;
}

/* With no index, and no file of the usual name, a source that cannot be listed has no safetensors. */
static bool find_shards(gathering *x, const pt_fetch *index, const char *whole) {
    const pt_fetch *found = NULL;
    if (!index && (!fetch_first(x, whole, FIRST_SHARD_BYTES, &found) || found)) return found;
    pt_error ignored; /* /models/inspect says what is wrong with an index */
    cJSON *json =
        index ? pt_json_parse_up_to(index->bytes.text, index->bytes.length, PT_MAX_INDEX_BYTES, "", &ignored)
              : x->source->list(x->source, &ignored);
    bool ok = want_shards(x, index ? pt_json_get(json, "weight_map") : json);
    cJSON_Delete(json);
    return ok;
}

static bool fetch_headers(gathering *x, int first) {
    if (!fetch_from(x, first)) return false;
    size_t all_bytes = 0;
    for (pt_fetch *shard = x->g->fetches + first; shard < x->g->fetches + x->g->fetch_count; shard++) {
        size_t bytes = pt_safetensors_header_bytes(shard->bytes.text, shard->bytes.length);
        shard->wanted = bytes <= PT_MAX_JSON_BYTES ? bytes : 0;
        all_bytes += shard->wanted;
        x->g->has_weights |= !shard->is_absent;
    }
    if (all_bytes > MAX_ALL_HEADER_BYTES)
        return pt_fail(x->error, PT_INVALID, "the safetensors' headers are over the limit of %d MiB",
                       MAX_ALL_HEADER_BYTES >> 20);
    return fetch_from(x, first);
}

static bool gather(gathering *x, const char *configs) {
    pt_gathered *g = x->g;
    const pt_fetch *config, *index;
    if (!fetch_first(x, configs, PT_MAX_JSON_BYTES + 1, &config)) return false;
    if (!config) return true;
    g->has_config = true;
    bool is_mistral = strcmp(config->name, "params.json") == 0;
    for (pt_options name = {PT_QUANTISER_FILES}; pt_options_next(&name);)
        if (!want(x, name.text, PT_MAX_JSON_BYTES + 1)) return false;
    if (!fetch_from(x, (int)(config - g->fetches) + 1) ||
        !fetch_first(x, is_mistral ? "consolidated.safetensors.index.json" : "model.safetensors.index.json",
                     PT_MAX_INDEX_BYTES + 1, &index))
        return false;
    g->has_weights = index;
    int first_shard = g->fetch_count;
    return find_shards(x, index, is_mistral ? "consolidated.safetensors" : "model.safetensors") &&
           fetch_headers(x, first_shard);
}

bool pt_gather_checkpoint(pt_source *source, const char *configs, pt_gathered *g, pt_error *error) {
    gathering x = {source, g, cJSON_CreateArray(), error};
    *g = (pt_gathered){.fetches = calloc(PT_MAX_FILES, sizeof *g->fetches)};
    bool ok = ((g->fetches && x.names) || pt_fail_memory(error)) && gather(&x, configs);
    for (const pt_fetch *file = g->fetches; ok && file < g->fetches + g->fetch_count; file++)
        ok = file->is_absent ||
             pt_files_add(&g->files, file->name, file->bytes.text, file->bytes.length, error);
    cJSON_Delete(x.names);
    return ok;
}
