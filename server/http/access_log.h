/* A line of JSON for each request. It holds no query and no credentials. */
#pragma once

#include <civetweb.h>

#include "api/api.h"
#include "http/guard.h"

/* `path` is - for standard output. Returns a descriptor to close, or -1. */
int pt_access_log_open(const char *path, pt_error *error);

void pt_access_log_write(int log, const struct mg_request_info *request, const pt_caller *caller,
                         const pt_reply *reply, double seconds);
