#include "http/input.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"

enum { PIECE_BYTES = 16384, MAX_UPLOAD_SECONDS = 120, LINGER_SECONDS = 1 };

/* A small body is never refused on account of others' large ones. */
enum { SMALL_BODY_BYTES = 64 << 10, MAX_ALL_BYTES = 256 << 20, MAX_ALL_VALUES = 1 << 23 };

/* At most this many JSON values. Parsed, each takes forty times the two bytes that it may arrive in. */
static size_t count_values(const char *piece, size_t size) {
    size_t count = 0;
    for (size_t i = 0; i < size; i++) count += piece[i] == ',' || piece[i] == '[' || piece[i] == '{';
    return count;
}

static bool append(pt_body *body, const char *piece, size_t size, pt_error *error) {
    pt_out_bytes(&body->out, piece, size);
    if (body->out.failed) return pt_fail_memory(error);
    size_t values = count_values(piece, size);
    size_t all_bytes = atomic_fetch_add(&body->all->bytes, size) + size;
    size_t all_values = atomic_fetch_add(&body->all->values, values) + values;
    body->counted_bytes += size;
    body->counted_values += values;
    return (all_bytes <= MAX_ALL_BYTES && all_values <= MAX_ALL_VALUES) ||
           body->out.length <= SMALL_BODY_BYTES ||
           pt_fail(error, PT_BUSY,
                   "uploads in progress have reached their limit of %d MiB or %d values; try again",
                   MAX_ALL_BYTES >> 20, MAX_ALL_VALUES);
}

bool pt_body_read(struct mg_connection *connection, size_t limit, pt_body *body, pt_error *error) {
    long long stated = mg_get_request_info(connection)->content_length;
    const char *expect = mg_get_header(connection, "Expect");
    if (expect && strcasecmp(expect, "100-continue") == 0)
        mg_printf(connection, "HTTP/1.1 100 Continue\r\n\r\n");
    if (!append(body, "", 0, error)) return false;
    if (stated < 0 && !mg_get_header(connection, "Transfer-Encoding")) return true;

    double deadline = pt_clock_seconds() + MAX_UPLOAD_SECONDS;
    int count = 1;
    while (count > 0 && !body->has_more) {
        char piece[PIECE_BYTES];
        size_t room = limit - body->out.length;
        count = pt_clock_seconds() < deadline ? mg_read(connection, piece, sizeof piece) : -1;
        body->has_more = count > 0 && (size_t)count > room;
        if (count > 0 && !append(body, piece, body->has_more ? room : (size_t)count, error)) return false;
    }
    /* A stalled body ends like a whole one, so the count decides. */
    if (count < 0 || (!body->has_more && (long long)body->out.length < stated))
        return pt_fail(error, PT_INVALID, "the body broke off or stalled after %zu bytes", body->out.length);
    return true;
}

void pt_body_release(pt_body *body) {
    atomic_fetch_sub(&body->all->bytes, body->counted_bytes);
    atomic_fetch_sub(&body->all->values, body->counted_values);
    pt_out_release(&body->out);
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
