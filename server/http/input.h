/* Reading what a client sent. */
#pragma once

#include <civetweb.h>

#include "api/api.h"
#include "http/allowance.h"

enum { PT_MAX_HEAD_BYTES = 16 << 10 };

/* 0 if the URL and the headers are within their limits; else the status of the refusal. */
int pt_head_check(const struct mg_request_info *request, pt_error *error);

typedef struct {
    pt_share *share; /* grows by what the body and the query will take once parsed */
    bool is_rows;    /* of which only one at a time is parsed */
    pt_out out;
    bool has_more; /* than was read */
} pt_body;

/* Reads at most `limit` bytes. Release `out` even after a failure. */
bool pt_body_read(struct mg_connection *connection, size_t limit, pt_body *body, pt_error *error);

/* Closing with unread data resets the connection, which can lose the reply; this reads on for a moment. */
void pt_body_discard(struct mg_connection *connection);

/* Adds a query string's fields to an object. `query` may be NULL. */
bool pt_read_query(const char *query, cJSON *fields, pt_error *error);
