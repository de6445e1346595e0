#include "cli/model_file.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/presets.h"
#include "base/names.h"
#include "cli/ask.h"
#include "cli/files.h"
#include "cli/hub_model.h"
#include "formats/config/config.h"
#include "model/draft.h"

enum { MAX_NAMED = 8 };

/* A model as it was found: a preset, or else what was gathered. */
typedef struct {
    const pt_asset *preset;
    pt_gathered gathered;
    char path[PATH_MAX];                  /* as errors call it */
    char checkpoint[PT_CHECKPOINT_BYTES]; /* as engines do; or empty */
    bool is_on_hub;
} found_model;

static const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_config(const char *name) {
    return strcmp(name, "config.json") == 0 || strcmp(name, "params.json") == 0;
}

static bool find_in_folder(const char *folder, char path[PATH_MAX], pt_error *error) {
    pt_source source = pt_folder_source(folder);
    cJSON *listed = source.list(&source, error);
    if (!listed) return false;
    const char *names[MAX_NAMED + 2] = {0}, *before = "";
    int models = 0;
    bool has_config = false;
    for (const cJSON *entry = listed->child; entry; before = entry->valuestring, entry = entry->next) {
        const char *name = entry->valuestring;
        if (is_config(name) ? has_config : !pt_is_gguf_model(name, before)) continue;
        has_config |= is_config(name);
        if (models <= MAX_NAMED) names[models] = models < MAX_NAMED ? name : "...";
        models++;
    }
    char list[440];
    if (models == 1)
        snprintf(path, PATH_MAX, "%s%s%s", folder, pt_has_suffix(folder, "/") ? "" : "/", names[0]);
    else if (models)
        pt_error_set(error, PT_INVALID, "the folder %.120s holds %d models; name one of %s", folder, models,
                     pt_names_join(names, list, sizeof list));
    else
        pt_error_set(error, PT_INVALID, "the folder %.400s holds no config.json and no GGUF file", folder);
    cJSON_Delete(listed);
    return models == 1;
}

static void set_checkpoint(found_model *m, const char *name) {
    if (strlen(name) < sizeof m->checkpoint) memcpy(m->checkpoint, name, strlen(name) + 1);
}

/* A config.json or a file of safetensors stands for its whole folder, which is what engines are given. */
static bool gather_folder(found_model *m, pt_error *error) {
    char copy[PATH_MAX];
    const char *name = base_name(m->path), *folder = dirname(memcpy(copy, m->path, sizeof copy));
    pt_source source = pt_folder_source(folder);
    set_checkpoint(m, folder);
    return pt_gather_checkpoint(&source, is_config(name) ? name : PT_CONFIG_FILES, &m->gathered, error) &&
           (m->gathered.has_config ||
            pt_fail(error, PT_INVALID, "%.400s holds only weights, and has no config.json beside it",
                    m->path));
}

/* Engines are given a GGUF's first part. Any other file is not a checkpoint. */
static bool gather_file(found_model *m, pt_error *error) {
    if (pt_has_suffix(m->path, ".gguf")) set_checkpoint(m, m->path);
    pt_part_name parts = pt_part_name_of(m->checkpoint);
    for (int i = 0; i < parts.digits; i++)
        m->checkpoint[parts.number_at + (size_t)i] = i + 1 < parts.digits ? '0' : '1';
    pt_source source = pt_folder_source("");
    return pt_gather_file(&source, m->path, &m->gathered, error);
}

/* "models/mine" is more likely a slip in a path than a repository, if there is a folder "models". */
static bool names_hub(const char *typed, pt_hub_name *name) {
    char owner[sizeof name->id];
    snprintf(owner, sizeof owner, "%.*s", (int)strcspn(typed, "/"), typed);
    return pt_hub_name_read(typed, name) && access(owner, F_OK) != 0;
}

/* A preset is made from its repository's config, so it serves when that is gated or out of reach. */
static bool find_on_hub(const pt_hub_name *name, found_model *m, pt_error *error) {
    m->is_on_hub = true;
    if (pt_gather_from_hub(name, &m->gathered, m->checkpoint, error)) return true;
    pt_error lookup;
    bool is_plain = !*name->tag && !*name->path && strcmp(name->revision, "main") == 0;
    if (!is_plain || error->kind == PT_INTERNAL || !pt_preset_find(name->id, &m->preset, &lookup) ||
        !m->preset)
        return false;
    char text[2 * PT_MESSAGE_BYTES];
    snprintf(text, sizeof text, "%s. The preset %s is used, which is that model.", error->text,
             m->preset->name);
    pt_tell("warning: ", text);
    return true;
}

static bool find_elsewhere(const char *typed, found_model *m, pt_error *error) {
    int cause = errno;
    pt_hub_name name;
    if (cause == ENOENT && names_hub(typed, &name)) return find_on_hub(&name, m, error);
    if (cause != ENOENT || pt_has_suffix(typed, ".json") || pt_has_suffix(typed, ".gguf"))
        return pt_fail(error, PT_INVALID, "cannot read %.400s: %s", typed, strerror(cause));
    return pt_preset_find(typed, &m->preset, error) &&
           (m->preset ||
            pt_fail(error, PT_INVALID,
                    "\"%.200s\" is not a preset, a file, a folder or a Hub id; the nearest preset is \"%s\". "
                    "`pertoken models` lists them",
                    typed, pt_preset_nearest(typed)));
}

/* Release what was gathered whatever happens. */
static bool find_model(const char *typed, found_model *m, pt_error *error) {
    *m = (found_model){pt_asset_find(pt_presets, typed)};
    snprintf(m->path, sizeof m->path, "%s", typed);
    struct stat about = {0};
    bool exists = strcmp(typed, "-") == 0 || stat(typed, &about) == 0;
    if (m->preset && exists) {
        char text[PT_MESSAGE_BYTES];
        snprintf(text, sizeof text, "%s is taken to be the preset. For the file or folder here, write ./%s.",
                 typed, typed);
        pt_tell("warning: ", text);
    }
    if (m->preset) return true;
    if (!exists) return find_elsewhere(typed, m, error);
    if (S_ISDIR(about.st_mode) && !find_in_folder(typed, m->path, error)) return false;
    bool is_of_folder = is_config(base_name(m->path)) || pt_has_suffix(m->path, ".safetensors") ||
                        pt_has_suffix(m->path, ".safetensors.index.json");
    return is_of_folder ? gather_folder(m, error) : gather_file(m, error);
}

static bool inspect(const found_model *m, const cJSON *fields, pt_reply *reply, pt_error *error) {
    const pt_gathered *g = &m->gathered;
    pt_request request = {.method = PT_POST, .fields = fields};
    request.body = m->preset ? m->preset->data : g->body.text;
    request.body_size = m->preset ? m->preset->size : g->body.length;
    if (!m->preset && g->files.count) request.files = &g->files;
    if (pt_call_route(NULL, "/models/inspect", request, reply, error)) return true;
    if (!m->preset) pt_error_prefix(error, "%.200s: ", pt_file_name(m->path));
    return false;
}

bool pt_model_inspect(const char *typed, const cJSON *fields, pt_reply *reply, pt_error *error) {
    found_model m;
    bool ok = find_model(typed, &m, error) && inspect(&m, fields, reply, error);
    pt_gathered_release(&m.gathered);
    return ok;
}

static bool set_text(cJSON *object, const char *key, const char *text) {
    cJSON_DeleteItemFromObject(object, key);
    return cJSON_AddStringToObject(object, key, text);
}

/* Encoders and unknown quantisations pass here, to be refused by the commands that cannot cost them. */
static cJSON *spec_of(const found_model *m, pt_error *error) {
    pt_reply reply = {0};
    cJSON *fields = cJSON_Parse("{\"spec_only\": true}");
    bool is_read = (fields || pt_fail_memory(error)) && inspect(m, fields, &reply, error);
    cJSON *json = is_read ? cJSON_Parse(reply.out.text) : NULL,
          *spec = cJSON_DetachItemFromObject(json, "spec");
    cJSON_Delete(json);
    cJSON_Delete(fields);
    pt_out_release(&reply.out);
    const char *name = m->is_on_hub ? (*m->checkpoint ? m->checkpoint : m->path) : NULL;
    if (spec && ((!*m->checkpoint && !m->is_on_hub) || set_text(spec, "checkpoint", m->checkpoint)) &&
        (!name || strlen(name) >= PT_NAME_BYTES || set_text(spec, "name", name)))
        return spec;
    if (is_read) pt_error_set(error, PT_INTERNAL, "out of memory");
    cJSON_Delete(spec);
    return NULL;
}

cJSON *pt_model_value(const char *typed, pt_error *error) {
    found_model m;
    cJSON *value = NULL;
    if (find_model(typed, &m, error)) {
        pt_error_set(error, PT_INTERNAL, "out of memory");
        value = m.preset ? cJSON_CreateString(m.preset->name) : spec_of(&m, error);
    }
    pt_gathered_release(&m.gathered);
    return value;
}

cJSON *pt_draft_value(const char *typed, pt_error *error) {
    if (pt_name_index(pt_draft_kind_names, typed) < 0) return pt_model_value(typed, error);
    cJSON *kind = cJSON_CreateString(typed);
    if (!kind) pt_error_set(error, PT_INTERNAL, "out of memory");
    return kind;
}
