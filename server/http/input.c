#include "http/input.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "http/crowd.h"

enum { PIECE_BYTES = 16384, MAX_UPLOAD_SECONDS = 120, LINGER_SECONDS = 1 };

int pt_head_check(const struct mg_request_info *request, pt_error *error) {
    const char *query = request->query_string;
    size_t url = strlen(request->request_uri) + (query ? 1 + strlen(query) : 0), headers = 0;
    for (int i = 0; i < request->num_headers; i++)
        headers += strlen(request->http_headers[i].name) + strlen(request->http_headers[i].value);
    if (url + headers > PT_MAX_HEAD_BYTES) {
        pt_error_set(error, PT_INVALID,
                     "the URL has %zu bytes and the headers %zu, over their limit of %d KiB together%s", url,
                     headers, PT_MAX_HEAD_BYTES >> 10,
                     url > headers ? "; POST the fields as a JSON body instead" : "");
        return url > headers ? 414 : 431;
    }
    /* civetweb drops those that it has no room for, and one of them might be a proxy's. */
    if (request->num_headers < MG_MAX_HEADERS) return 0;
    pt_error_set(error, PT_INVALID, "the request has more than the limit of %d headers", MG_MAX_HEADERS - 1);
    return 431;
}

/* The most that text takes once parsed: itself, a decoded copy and its strings; a node for each JSON value;
 * and the heap's least block for each string. */
static size_t parsed_bytes(const char *text, size_t size) {
    enum { TEXT_COPIES = 4, NODE_BYTES = 80, STRING_BYTES = 32 };
    size_t values = 0, quotes = 0;
    for (size_t i = 0; i < size; i++) {
        values += text[i] == ',' || text[i] == '[' || text[i] == '{';
        quotes += text[i] == '"' || text[i] == 'N'; /* NaN is read as a string */
    }
    return TEXT_COPIES * size + NODE_BYTES * values + STRING_BYTES / 2 * quotes;
}

static bool append(pt_body *body, const char *piece, size_t size, pt_error *error) {
    enum { ROWS_COPIES = 6 }; /* itself, a decoded copy, and what is kept of each row */
    if (!pt_share_grow(body->share, body->is_rows ? ROWS_COPIES * size : parsed_bytes(piece, size), error))
        return false;
    pt_out_bytes(&body->out, piece, size);
    return !body->out.failed || pt_fail_memory(error);
}

/* A whole piece, or what is left, is the progress that keeps a connection its thread. */
static int read_piece(struct mg_connection *connection, char piece[PIECE_BYTES]) {
    pt_crowd_await_peer(connection);
    int count = mg_read(connection, piece, PIECE_BYTES);
    pt_crowd_attend(connection);
    return count;
}

bool pt_body_read(struct mg_connection *connection, size_t limit, pt_body *body, pt_error *error) {
    long long stated = mg_get_request_info(connection)->content_length;
    const char *expect = mg_get_header(connection, "Expect");
    if (expect && strcasecmp(expect, "100-continue") == 0)
        mg_printf(connection, "HTTP/1.1 100 Continue\r\n\r\n");
    const char *query = mg_get_request_info(connection)->query_string;
    if (query && !pt_share_grow(body->share, parsed_bytes(query, strlen(query)), error)) return false;
    if (!append(body, "", 0, error)) return false;
    if (stated < 0 && !mg_get_header(connection, "Transfer-Encoding")) return true;

    double deadline = pt_clock_seconds() + MAX_UPLOAD_SECONDS;
    int count = 1;
    while (count > 0 && !body->has_more) {
        char piece[PIECE_BYTES];
        size_t room = limit - body->out.length;
        count = pt_clock_seconds() < deadline ? read_piece(connection, piece) : -1;
        body->has_more = count > 0 && (size_t)count > room;
        if (count > 0 && !append(body, piece, body->has_more ? room : (size_t)count, error)) return false;
    }
    /* A stalled body ends like a whole one, so the count decides. */
    if (count < 0 || (!body->has_more && (long long)body->out.length < stated))
        return pt_fail(error, PT_INVALID, "the body broke off or stalled after %zu bytes", body->out.length);
    return true;
}

void pt_body_discard(struct mg_connection *connection) {
    char piece[PIECE_BYTES];
    double deadline = pt_clock_seconds() + LINGER_SECONDS;
    while (pt_clock_seconds() < deadline && mg_read(connection, piece, sizeof piece) > 0) {
    }
}

static bool decode(char *text, pt_error *error) {
    int length = (int)strlen(text);
    length = mg_url_decode(text, length, text, length + 1, 1);
    return (int)strlen(text) == length || pt_fail(error, PT_INVALID, "the query string holds a zero byte");
}

bool pt_read_query(const char *query, cJSON *fields, pt_error *error) {
    if (!query) return true;
    char *copy = strdup(query), *rest = NULL;
    if (!copy) return pt_fail_memory(error);
    bool ok = true;
    for (char *name = strtok_r(copy, "&", &rest); ok && name; name = strtok_r(NULL, "&", &rest)) {
        char *value = name + strcspn(name, "=");
        if (*value) *value++ = '\0';
        ok = decode(name, error) && decode(value, error) && pt_fields_put(fields, name, value, error);
    }
    free(copy);
    return ok;
}
