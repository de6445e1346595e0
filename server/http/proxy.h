/* What gives away a request that has come through a proxy. One that adds nothing, and speaks as a client on
 * this machine would, cannot be told from that client. */
#pragma once

#include <civetweb.h>

/* The name of a header, or other words for the sign; NULL if there is none. It lasts as the request does. */
const char *pt_proxy_sign(const struct mg_request_info *request);
