/* Reading what a client sent. */
#pragma once

#include <civetweb.h>
#include <stdatomic.h>

#include "api/api.h"

/* Every body that the server holds; they have limits together. */
typedef struct {
    atomic_size_t bytes, values;
} pt_uploads;

typedef struct {
    pt_uploads *all;
    size_t counted_bytes, counted_values;
    pt_out out;
    bool has_more; /* than was read */
} pt_body;

/* Reads at most `limit` bytes. Release the body even after a failure. */
bool pt_body_read(struct mg_connection *connection, size_t limit, pt_body *body, pt_error *error);
void pt_body_release(pt_body *body);

/* Closing with unread data resets the connection, which can lose the reply; this reads on for a moment. */
void pt_body_discard(struct mg_connection *connection);

/* Adds a query string's fields to an object. `query` may be NULL. */
bool pt_read_query(const char *query, cJSON *fields, pt_error *error);
