/* Asking a running server whether it is well, for a container's health check. */
#pragma once

#include "base/error.h"

/* True if GET /api/v1/health gets a 200 in good time. */
bool pt_http_ping(const char *address, int port, pt_error *error);
