/* The HTTP server: the embedded page, /metrics, and the API under /api/v1. Only this folder knows civetweb.
 */
#pragma once

#include "api/app.h"
#include "http/options.h"

typedef struct pt_http pt_http;

/* NULL on failure. The app and the options must outlive the server. */
pt_http *pt_http_start(pt_app *app, pt_http_options *options, pt_error *error);

/* Waits a short time for the requests in progress. False if some go on: they still use the app, so the
 * process must end without closing it. */
bool pt_http_stop(pt_http *server);
