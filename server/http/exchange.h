/* One request and its reply. */
#pragma once

#include <civetweb.h>
#include <stdatomic.h>

#include "api/app.h"
#include "http/input.h"
#include "http/metrics.h"
#include "http/options.h"

/* What all of a server's exchanges share. */
typedef struct {
    pt_app *app;
    const pt_http_options *options;
    atomic_int connections; /* open ones, each of which holds a thread */
    pt_metrics *metrics;
    int access_log; /* -1: none */
    pt_uploads uploads;
} pt_site;

/* Returns the status that it sent. */
int pt_exchange(pt_site *site, struct mg_connection *connection);
