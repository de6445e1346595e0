#include "cli/hub_model.h"

#include <stdio.h>
#include <string.h>

#include "cli/hub.h"
#include "cli/terminal.h"
#include "formats/config/config.h"

#define USUAL_TAG "Q4_K_M" /* which llama.cpp also takes when it is given none */

/* As a word of its own: F16 is not in "BF16", nor Q2_K in "Q2_K_L". */
static bool has_tag(const char *file, const char *tag) {
    for (const char *at = file; (at = strcasestr(at, tag)); at++)
        if ((at == file || strchr("-._/", at[-1])) && strchr("-./", at[strlen(tag)])) return true;
    return false;
}

/* What follows the last dash or dot of the model's own name. */
static void list_tag(pt_out *tags, const char *file) {
    pt_part_name parts = pt_part_name_of(file);
    const char *end = parts.count ? file + parts.number_at - 1 : strrchr(file, '.'), *start = end;
    while (start > file && !strchr("-./", start[-1])) start--;
    pt_out_format(tags, "%s%.*s", tags->length ? ", " : "", (int)(end - start), start);
}

typedef struct {
    const char *first, *tagged; /* of those with the tag, the one with the plainest name */
    int count;
    pt_out tags;
} gguf_files;

static gguf_files find_ggufs(const cJSON *names, const char *tag) {
    gguf_files found = {0};
    const char *before = "";
    for (const cJSON *entry = names->child; entry; before = entry->valuestring, entry = entry->next) {
        const char *file = entry->valuestring;
        if (!pt_is_gguf_model(file, before)) continue;
        if (!found.count++) found.first = file;
        if (has_tag(file, tag) && (!found.tagged || strlen(file) < strlen(found.tagged))) found.tagged = file;
        list_tag(&found.tags, file);
    }
    return found;
}

static bool gather_gguf(pt_hub *hub, const cJSON *names, pt_gathered *g, char *checkpoint, pt_error *error) {
    const pt_hub_name *name = hub->name;
    const char *tag = *name->tag ? name->tag : USUAL_TAG;
    gguf_files found = find_ggufs(names, tag);
    const char *file = found.count == 1 && !*name->tag ? found.first : found.tagged;
    bool ok = file || (g->has_config && !found.count);
    if (!ok && found.count)
        pt_error_set(error, PT_INVALID, "%s has no GGUF file in %s; after a colon, name one of %.360s",
                     name->id, tag, found.tags.failed ? "" : found.tags.text);
    else if (!ok)
        pt_error_set(error, PT_INVALID, "%s has no %sGGUF file", name->id,
                     *name->tag ? "" : "config.json and no ");
    pt_out_release(&found.tags);
    if (!file) return ok;

    if (file == found.tagged)
        snprintf(checkpoint, PT_CHECKPOINT_BYTES, "%s:%s", name->id, tag);
    else
        snprintf(checkpoint, PT_CHECKPOINT_BYTES, "%s", file);
    if (found.count > 1 && !*name->tag)
        pt_tell("warning: ",
                "The repository has several GGUF files; " USUAL_TAG " is taken. Name another after a colon.");
    pt_gathered_release(g);
    return pt_gather_file(&hub->source, file, g, error);
}

/* A repository of GGUF files may have a config.json too, but no safetensors. */
static bool gather_repository(pt_hub *hub, pt_gathered *g, char *checkpoint, pt_error *error) {
    if (!*hub->name->tag && !pt_gather_checkpoint(&hub->source, PT_CONFIG_FILES, g, error)) return false;
    if (!*hub->folder) snprintf(checkpoint, PT_CHECKPOINT_BYTES, "%s", hub->name->id);
    if (g->has_weights) return true;
    cJSON *names = hub->source.list(&hub->source, error);
    bool ok = names ? gather_gguf(hub, names, g, checkpoint, error) : g->has_config;
    cJSON_Delete(names);
    return ok;
}

bool pt_gather_from_hub(const pt_hub_name *name, pt_gathered *g, char checkpoint[PT_CHECKPOINT_BYTES],
                        pt_error *error) {
    char folder[sizeof name->path];
    const char *slash = strrchr(name->path, '/'), *file = slash ? slash + 1 : name->path;
    bool is_gguf = pt_has_suffix(file, ".gguf");
    bool is_file = is_gguf || pt_has_suffix(file, ".json") || pt_has_suffix(file, ".safetensors") ||
                   pt_has_suffix(file, ".md");
    snprintf(folder, sizeof folder, "%.*s",
             (int)(!is_file ? sizeof folder - 1
                   : slash  ? (size_t)(slash - name->path)
                            : 0),
             name->path);
    snprintf(checkpoint, PT_CHECKPOINT_BYTES, "%s", is_gguf ? file : "");

    pt_hub hub;
    bool ok =
        pt_hub_open(&hub, name, folder, error) && (is_gguf ? pt_gather_file(&hub.source, file, g, error)
                                                           : gather_repository(&hub, g, checkpoint, error));
    pt_hub_close(&hub);
    if (!is_gguf && strcmp(name->revision, "main") != 0)
        checkpoint[0] = '\0'; /* an engine would load another */
    return ok;
}
