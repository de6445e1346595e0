#include "cli/model_file.h"

#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/asset.h"
#include "base/names.h"
#include "cli/ask.h"
#include "cli/files.h"
#include "formats/gguf/gguf.h"
#include "formats/gguf/header.h"

extern const pt_asset pt_presets[];

enum { FIRST_READ_BYTES = 1 << 16, MAX_NAMED = 8, PART_DIGITS = 5 };

typedef bool header_parser(const char *bytes, size_t size, pt_gguf *file, pt_error *error);

/* Reads JSON whole, and of a GGUF file ever more until its header parses. What is wrong with either is left
 * for /models/inspect to say. */
static bool read_start(const char *path, header_parser *parse, pt_out *bytes, pt_error *error) {
    int file = pt_file_open(path, error);
    if (file < 0) return false;
    bool ok = true, done = false;
    for (size_t size = FIRST_READ_BYTES; ok && !done; size *= 2) {
        ok = pt_file_read_up_to(file, path, size, bytes, error);
        if (!ok) break;
        bool is_gguf = pt_is_gguf(bytes->text, bytes->length);
        done =
            bytes->length < size || (is_gguf ? size >= PT_MAX_GGUF_HEADER_BYTES : size > PT_MAX_JSON_BYTES);
        if (!is_gguf) continue;
        pt_gguf header;
        done |= parse(bytes->text, bytes->length, &header, error);
        pt_gguf_release(&header);
    }
    close(file);
    return ok;
}

/* Of "name-00002-of-00003.gguf", the place of its own number. 0 if the name is not a part's. */
static size_t part_number_at(const char *path) {
    size_t length = strlen(path), size = strlen("00002-of-00003.gguf");
    if (length <= size || !pt_has_suffix(path, ".gguf")) return 0;
    const char *at = path + length - size;
    bool matches = at[-1] == '-' && strspn(at, "0123456789") == PART_DIGITS &&
                   strncmp(at + PART_DIGITS, "-of-", 4) == 0 &&
                   strspn(at + PART_DIGITS + 4, "0123456789") == PART_DIGITS;
    return matches ? length - size : 0;
}

static bool append_part(const char *path, pt_out *bytes, pt_error *error) {
    pt_out start = {0};
    pt_gguf header = {0};
    bool ok = read_start(path, pt_gguf_parse, &start, error) &&
              (pt_is_gguf(start.text, start.length) ||
               pt_fail(error, PT_INVALID, "%.400s is not a GGUF file", path)) &&
              (pt_gguf_parse(start.text, start.length, &header, error) ||
               pt_fail(error, error->kind, "%.300s: %s", path, error->text));
    if (ok) pt_out_bytes(bytes, start.text, header.header_bytes);
    pt_gguf_release(&header);
    pt_out_release(&start);
    return ok && (bytes->length <= PT_MAX_GGUF_HEADER_BYTES ||
                  pt_fail(error, PT_INVALID, "the GGUF headers are over the limit of %d MiB",
                          PT_MAX_GGUF_HEADER_BYTES >> 20));
}

/* Any part of a split model stands for all of them, which lie beside it. */
static bool read_model_file(const char *path, pt_out *bytes, pt_error *error) {
    size_t at = part_number_at(path);
    long parts = at ? strtol(path + at + PART_DIGITS + 4, NULL, 10) : 0;
    if (parts < 2) return read_start(path, pt_gguf_join, bytes, error);
    for (long part = 1; part <= parts; part++) {
        char sibling[PATH_MAX + 32];
        snprintf(sibling, sizeof sibling, "%.*s%05ld%s", (int)at, path, part, path + at + PART_DIGITS);
        if (!append_part(sibling, bytes, error))
            return pt_fail(error, error->kind, "the model is split into %ld GGUF files, and %s", parts,
                           error->text);
    }
    return !bytes->failed || pt_fail_memory(error);
}

/* An mmproj file is a vision projector that goes with a model, and "._" files are macOS's. */
static int is_model_file(const struct dirent *entry) {
    const char *name = entry->d_name;
    return strcmp(name, "config.json") == 0 ||
           (pt_has_suffix(name, ".gguf") && *name != '.' && !strstr(name, "mmproj"));
}

static bool are_parts_of_one(const char *a, const char *b) {
    size_t at = part_number_at(a);
    return at && at == part_number_at(b) && strncmp(a, b, at) == 0 &&
           strcmp(a + at + PART_DIGITS, b + at + PART_DIGITS) == 0;
}

static bool find_in_folder(const char *folder, char path[PATH_MAX], pt_error *error) {
    struct dirent **entries;
    int count = scandir(folder, &entries, is_model_file, alphasort), models = 0;
    if (count < 0) return pt_fail(error, PT_INVALID, "cannot read %.400s: %s", folder, strerror(errno));
    const char *names[MAX_NAMED + 2] = {0};
    for (int i = 0; i < count; i++) {
        if (i && are_parts_of_one(entries[i - 1]->d_name, entries[i]->d_name)) continue;
        if (models <= MAX_NAMED) names[models] = models < MAX_NAMED ? entries[i]->d_name : "...";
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
    for (int i = 0; i < count; i++) free(entries[i]);
    free(entries);
    return models == 1;
}

static bool refuse_unknown(const char *typed, pt_error *error) {
    if (errno != ENOENT || pt_has_suffix(typed, ".json") || pt_has_suffix(typed, ".gguf"))
        return pt_fail(error, PT_INVALID, "cannot read %.400s: %s", typed, strerror(errno));
    const char *slash = strrchr(typed, '/');
    pt_nearest nearest = {.typed = slash ? slash + 1 : typed};
    for (const pt_asset *preset = pt_presets; preset->name; preset++)
        pt_nearest_offer(&nearest, preset->name);
    return pt_fail(error, PT_INVALID,
                   "\"%.200s\" is not a preset, a file or a folder; the nearest preset is \"%s\". `pertoken "
                   "models` lists them",
                   typed, nearest.best);
}

static bool find_file(const char *typed, char path[PATH_MAX], pt_error *error) {
    struct stat about = {0};
    if (strcmp(typed, "-") != 0 && stat(typed, &about) != 0) return refuse_unknown(typed, error);
    if (S_ISDIR(about.st_mode)) return find_in_folder(typed, path, error);
    snprintf(path, PATH_MAX, "%s", typed);
    return !pt_has_suffix(path, ".safetensors") ||
           pt_fail(error, PT_INVALID, "%.400s holds only weights; name the config.json beside it", path);
}

static const pt_asset *find_preset(const char *typed) {
    const pt_asset *preset = pt_asset_find(pt_presets, typed);
    if (preset && access(typed, F_OK) == 0) {
        char text[PT_MESSAGE_BYTES];
        snprintf(text, sizeof text, "%s is taken to be the preset. For the file or folder here, write ./%s.",
                 typed, typed);
        pt_tell("warning: ", text);
    }
    return preset;
}

static bool inspect(const char *bytes, size_t size, const cJSON *fields, pt_reply *reply, pt_error *error) {
    pt_request request = {.method = PT_POST, .fields = fields, .body = bytes, .body_size = size};
    return pt_call_route(NULL, "/models/inspect", request, reply, error);
}

static bool inspect_file(const char *typed, char path[PATH_MAX], const cJSON *fields, pt_reply *reply,
                         pt_error *error) {
    pt_out bytes = {0};
    bool ok = find_file(typed, path, error) && read_model_file(path, &bytes, error) &&
              (inspect(bytes.text, bytes.length, fields, reply, error) ||
               pt_fail(error, error->kind, "%.200s: %s", pt_file_name(path), error->text));
    pt_out_release(&bytes);
    return ok;
}

bool pt_model_inspect(const char *typed, const cJSON *fields, pt_reply *reply, pt_error *error) {
    const pt_asset *preset = find_preset(typed);
    char path[PATH_MAX];
    return preset ? inspect(preset->data, preset->size, fields, reply, error)
                  : inspect_file(typed, path, fields, reply, error);
}

/* Engines are given a GGUF's first part, or the folder of a config.json. Another file is not a checkpoint. */
static bool add_checkpoint(cJSON *spec, char *path) {
    const char *slash = strrchr(path, '/');
    size_t part_at = part_number_at(path);
    if (part_at) memcpy(path + part_at, "00001", PART_DIGITS);
    if (strcmp(slash ? slash + 1 : path, "config.json") == 0)
        path = dirname(path);
    else if (!pt_has_suffix(path, ".gguf"))
        return true;
    cJSON_DeleteItemFromObject(spec, "checkpoint");
    return cJSON_AddStringToObject(spec, "checkpoint", path);
}

static cJSON *spec_of_file(const char *typed, const cJSON *fields, pt_error *error) {
    pt_reply reply = {0};
    char path[PATH_MAX];
    bool is_read = inspect_file(typed, path, fields, &reply, error);
    cJSON *json = is_read ? cJSON_Parse(reply.out.text) : NULL,
          *spec = cJSON_DetachItemFromObject(json, "spec");
    cJSON_Delete(json);
    pt_out_release(&reply.out);
    if (spec && add_checkpoint(spec, path)) return spec;
    if (is_read) pt_error_set(error, PT_INTERNAL, "out of memory");
    cJSON_Delete(spec);
    return NULL;
}

/* Encoders pass here, to be refused by the commands that cannot cost them. */
cJSON *pt_model_value(const char *typed, pt_error *error) {
    pt_error_set(error, PT_INTERNAL, "out of memory");
    if (find_preset(typed)) return cJSON_CreateString(typed);
    cJSON *fields = cJSON_Parse("{\"encoders\": true}");
    cJSON *spec = fields ? spec_of_file(typed, fields, error) : NULL;
    cJSON_Delete(fields);
    return spec;
}
