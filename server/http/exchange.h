/* One request and its reply. */
#pragma once

#include <civetweb.h>
#include <stdatomic.h>

#include "api/app.h"
#include "http/crowd.h"
#include "http/metrics.h"
#include "http/options.h"

/* What all of a server's exchanges share. */
typedef struct {
    pt_app *app;
    const pt_http_options *options;
    pt_crowd crowd;
    pt_metrics *metrics;
    int access_log;             /* -1: none */
    atomic_size_t shared_bytes; /* see allowance.h */
} pt_site;

/* Returns the status that it sent. */
int pt_exchange(pt_site *site, struct mg_connection *connection);

/* Answers in civetweb's place, for a request that it could not read. `complaint` is its own. */
void pt_exchange_unread(pt_site *site, struct mg_connection *connection, int status, const char *complaint);
