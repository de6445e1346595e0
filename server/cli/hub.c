#include "cli/hub.h"

#include <ctype.h>
#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/names.h"

enum { AT_ONCE = 8, MAX_REDIRECTS = 5, CONNECT_SECONDS = 10, STALL_SECONDS = 20, TRANSFER_SECONDS = 300 };
enum { MAX_TOKEN_BYTES = 1024 };

typedef struct {
    CURL *curl; /* NULL: the slot is free */
    pt_fetch *file;
    size_t offset; /* of the next byte that arrives */
} transfer;

static long status_of(CURL *curl) {
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

/* A server that ignores ranges sends the file from its start, and is cut off once there is enough. */
static size_t receive(const char *data, size_t one, size_t size, void *context) {
    (void)one;
    transfer *t = context;
    pt_out *bytes = &t->file->bytes;
    if (status_of(t->curl) == 206 && t->offset < bytes->length) t->offset = bytes->length;
    size_t known = (size_t)pt_min((int64_t)(bytes->length - t->offset), (int64_t)size);
    size_t taken = (size_t)pt_min((int64_t)(size - known), (int64_t)(t->file->wanted - bytes->length));
    pt_out_bytes(bytes, data + known, taken);
    t->offset += known + taken;
    return bytes->failed ? 0 : known + taken;
}

/* libcurl gives the token to this host alone, and not to one that it redirects to. */
static bool start(pt_hub *hub, transfer *t, const char *url, bool is_ranged, pt_error *error) {
    char range[48];
    snprintf(range, sizeof range, "%zu-%zu", t->file->bytes.length, t->file->wanted - 1);
    pt_out_text(&t->file->bytes, "");
    CURL *curl = t->curl = curl_easy_init();
    if (!curl || !url) return pt_fail_memory(error);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "pertoken/" PT_VERSION);
    if (is_ranged) curl_easy_setopt(curl, CURLOPT_RANGE, range);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, (long)MAX_REDIRECTS);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)TRANSFER_SECONDS);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, t);
    curl_easy_setopt(curl, CURLOPT_PRIVATE, t);
    if (hub->token) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, hub->token);
    }
    return curl_multi_add_handle(hub->transfers, curl) == CURLM_OK || pt_fail_memory(error);
}

static void stop(pt_hub *hub, transfer *t) {
    if (t->curl) curl_multi_remove_handle(hub->transfers, t->curl);
    curl_easy_cleanup(t->curl);
    *t = (transfer){0};
}

/* The Hub answers 401 both for a gated model and for one that does not exist; its own code tells them apart.
 */
static bool explain_status(const pt_hub *hub, const transfer *t, long status, pt_error *error) {
    struct curl_header *header;
    const char *id = hub->name->id,
               *code = curl_easy_header(t->curl, "X-Error-Code", 0, CURLH_HEADER, -1, &header)
                           ? ""
                           : header->value;
    const char *advice =
        hub->token ? "check that HF_TOKEN may read it" : "set HF_TOKEN to a token that may read it";
    if (strcmp(code, "GatedRepo") == 0 || status == 403)
        return pt_fail(error, PT_INVALID, "%s is gated: accept its terms on the Hub, and %s", id, advice);
    if (strcmp(code, "RevisionNotFound") == 0)
        return pt_fail(error, PT_INVALID, "%s has no branch or revision \"%s\"", id, hub->name->revision);
    if (strcmp(code, "RepoNotFound") == 0 || status == 401)
        return pt_fail(error, PT_NOT_FOUND,
                       "%s is no file here, and was not found on the Hub. If it is private, %s", id, advice);
    t->file->is_absent = status == 404;
    t->file->is_whole = true;
    return status == 404 || status == 416 || /* the range starts at the file's end */
           pt_fail(error, PT_UNAVAILABLE, "the Hub answered with status %ld for %s; try again later", status,
                   id);
}

static bool finish(const pt_hub *hub, const transfer *t, CURLcode result, pt_error *error) {
    pt_fetch *file = t->file;
    if (file->bytes.failed) return pt_fail_memory(error);
    if (result == CURLE_HTTP_RETURNED_ERROR) return explain_status(hub, t, status_of(t->curl), error);
    file->is_whole = file->bytes.length < file->wanted;
    return result == CURLE_OK || !file->is_whole ||
           pt_fail(error, PT_UNAVAILABLE, "%s is no file here, and the Hub cannot be reached: %s",
                   hub->name->id, curl_easy_strerror(result));
}

/* Waits a while, and frees the slots of the transfers that have ended. */
static bool advance(pt_hub *hub, pt_error *error) {
    int running, left;
    bool ok = curl_multi_perform(hub->transfers, &running) == CURLM_OK || pt_fail_memory(error),
         has_ended = false;
    for (CURLMsg *message; ok && (message = curl_multi_info_read(hub->transfers, &left)); has_ended = true) {
        transfer *t;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &t);
        ok = finish(hub, t, message->data.result, error);
        stop(hub, t);
    }
    if (ok && !has_ended) curl_multi_poll(hub->transfers, NULL, 0, 1000, NULL);
    return ok;
}

static void add_path(pt_out *url, const char *path) {
    if (*path) pt_out_text(url, "/");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        pt_out_format(url, isalnum(*at) || strchr("/._-", *at) ? "%c" : "%%%02X", *at);
}

static bool start_file(pt_hub *hub, transfer *t, pt_error *error) {
    pt_out url = {0};
    pt_out_format(&url, "%s/%s/resolve/%s", hub->endpoint, hub->name->id, hub->name->revision);
    add_path(&url, hub->folder);
    add_path(&url, t->file->name);
    bool ok = start(hub, t, url.failed ? NULL : url.text, true, error);
    pt_out_release(&url);
    return ok;
}

static bool fetch(pt_source *source, pt_fetch *files, int count, pt_error *error) {
    pt_hub *hub = (pt_hub *)source;
    transfer slots[AT_ONCE] = {0};
    pt_fetch *next = files, *end = files + count;
    bool ok = true;
    for (bool is_busy = true; ok && is_busy; ok = ok && (!is_busy || advance(hub, error))) {
        is_busy = false;
        for (transfer *t = slots; ok && t < slots + AT_ONCE; t++) {
            while (next < end && (next->is_whole || next->bytes.length >= next->wanted)) next++;
            if (!t->curl && next < end) {
                t->file = next++;
                ok = start_file(hub, t, error);
            }
            is_busy |= t->curl != NULL;
        }
    }
    for (transfer *t = slots; t < slots + AT_ONCE; t++) stop(hub, t);
    return ok;
}

static cJSON *describe(pt_hub *hub, pt_error *error) {
    bool is_main = strcmp(hub->name->revision, "main") == 0;
    char url[PT_ENDPOINT_BYTES + sizeof *hub->name + 32];
    snprintf(url, sizeof url, "%s/api/models/%s%s%s", hub->endpoint, hub->name->id,
             is_main ? "" : "/revision/", is_main ? "" : hub->name->revision);
    pt_fetch reply = {"", PT_MAX_JSON_BYTES + 1};
    transfer t = {.file = &reply};
    bool ok = start(hub, &t, url, false, error);
    while (ok && t.curl) ok = advance(hub, error);
    stop(hub, &t);
    ok = ok &&
         (!reply.is_absent ||
          pt_fail(error, PT_NOT_FOUND, "%s is no file here, and was not found on the Hub", hub->name->id));
    cJSON *json =
        ok ? pt_json_parse(reply.bytes.text, reply.bytes.length, "the Hub's list of files", error) : NULL;
    pt_fetch_release(&reply);
    return json;
}

static cJSON *list(pt_source *source, pt_error *error) {
    pt_hub *hub = (pt_hub *)source;
    cJSON *about = describe(hub, error), *names = about ? cJSON_CreateArray() : NULL;
    bool ok = about && (names || pt_fail_memory(error));
    size_t skipped = *hub->folder ? strlen(hub->folder) + 1 : 0;
    const cJSON *files = pt_json_get(about, "siblings");
    for (const cJSON *file = files ? files->child : NULL; ok && file; file = file->next) {
        const char *name = pt_json_text(file, "rfilename", "");
        if (strstr(name, "..") ||
            (skipped && (strncmp(name, hub->folder, skipped - 1) != 0 || name[skipped - 1] != '/')))
            continue;
        ok = cJSON_AddItemToArray(names, cJSON_CreateString(name + skipped)) || pt_fail_memory(error);
    }
    cJSON_Delete(about);
    if (ok) return names;
    cJSON_Delete(names);
    return NULL;
}

static bool is_token(const char *text) {
    size_t length = 0;
    while (isgraph((unsigned char)text[length])) length++;
    return !text[length] && length <= MAX_TOKEN_BYTES;
}

bool pt_hub_open(pt_hub *hub, const pt_hub_name *name, const char *folder, pt_error *error) {
    const char *token = getenv("HF_TOKEN"), *offline = getenv("HF_HUB_OFFLINE");
    *hub = (pt_hub){{fetch, list, name->id}, name, folder, token && *token ? token : NULL};
    pt_hub_endpoint(hub->endpoint);
    if (offline && pt_choice_index((const char *[]){"1", "true", "on", "yes", NULL}, offline) >= 0)
        return pt_fail(error, PT_UNAVAILABLE, "%s is no file here, and HF_HUB_OFFLINE is set", name->id);
    if (strncmp(hub->endpoint, "https://", 8) != 0 && strncmp(hub->endpoint, "http://", 7) != 0)
        return pt_fail(error, PT_INVALID,
                       "HF_ENDPOINT must be an address that starts with https:// or http://");
    if (hub->token && !is_token(hub->token))
        return pt_fail(error, PT_INVALID, "HF_TOKEN must be one word of at most %d bytes", MAX_TOKEN_BYTES);
    hub->transfers = curl_multi_init();
    return hub->transfers || pt_fail_memory(error);
}

void pt_hub_close(pt_hub *hub) {
    curl_multi_cleanup(hub->transfers);
}
