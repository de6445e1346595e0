#include "cli/hub_name.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/api.h"

#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

void pt_hub_endpoint(char out[PT_ENDPOINT_BYTES]) {
    const char *given = getenv("HF_ENDPOINT");
    snprintf(out, PT_ENDPOINT_BYTES, "%s", given && *given ? given : PT_HUB_URL);
    for (size_t length = strlen(out); length && out[length - 1] == '/';) out[--length] = '\0';
}

/* Moves past `start`, if the text has it. */
static bool skip(const char **text, const char *start) {
    size_t length = strlen(start);
    if (strncmp(*text, start, length) != 0) return false;
    *text += length;
    return true;
}

static bool skip_host(const char **text) {
    char endpoint[PT_ENDPOINT_BYTES];
    pt_hub_endpoint(endpoint);
    const char *at = *text;
    bool is_mirror = skip(&at, endpoint) && skip(&at, "/");
    if (!is_mirror) {
        at = *text;
        if (!skip(&at, "https://")) skip(&at, "http://");
        skip(&at, "www.");
    }
    if (!is_mirror && !skip(&at, "huggingface.co/") && !skip(&at, "hf.co/")) return false;
    *text = at;
    return true;
}

static bool take(const char **text, size_t length, char *out, size_t size) {
    if (!length || length >= size) return false;
    snprintf(out, size, "%.*s", (int)length, *text);
    *text += length;
    return true;
}

/* "/tree/BRANCH/FOLDER" or "/blob/BRANCH/FILE". Any other page of the repository is of its main branch. */
static bool read_page(const char *at, pt_hub_name *name) {
    if (!skip(&at, "/tree/") && !skip(&at, "/blob/") && !skip(&at, "/resolve/") && !skip(&at, "/raw/"))
        return true;
    if (skip(&at, "refs/pr/")) {
        snprintf(name->revision, sizeof name->revision, "refs%%2Fpr%%2F%ld", strtol(at, NULL, 10));
        at += strcspn(at, "/?#");
    } else if (*at == '.' || !take(&at, strspn(at, WORD "%+"), name->revision, sizeof name->revision)) {
        return false;
    }
    size_t length = skip(&at, "/") ? strcspn(at, "?#") : 0;
    while (length && at[length - 1] == '/') length--;
    return !length || (take(&at, length, name->path, sizeof name->path) && !strstr(name->path, ".."));
}

bool pt_hub_name_read(const char *typed, pt_hub_name *name) {
    *name = (pt_hub_name){.revision = "main"};
    bool is_address = skip_host(&typed);
    size_t owner = strspn(typed, WORD),
           repository = typed[owner] == '/' ? strspn(typed + owner + 1, WORD) : 0;
    if (!owner || !repository || strchr(".-", typed[0]) || strchr(".-", typed[owner + 1]) ||
        !take(&typed, owner + 1 + repository, name->id, sizeof name->id))
        return false;
    if (skip(&typed, ":")) return take(&typed, strspn(typed, WORD), name->tag, sizeof name->tag) && !*typed;
    if (is_address) return read_page(typed, name);
    return !*typed && !pt_has_suffix(name->id, ".json") && !pt_has_suffix(name->id, ".gguf") &&
           !pt_has_suffix(name->id, ".safetensors");
}
