#include "http/proxy.h"

#include <stdbool.h>
#include <string.h>
#include <strings.h>

#include "base/util.h"

/* How the names of proxies' headers start, and how they end. */
static const char *const starts[] = {
    "Forwarded",    "Via",         "Proxy-",    "CDN-Loop",  "X-Forwarded",     "X-Real-",    "X-Original",
    "X-Proxy",      "X-Scheme",    "X-Client-", "X-Remote-", "X-Auth-Request-", "Remote-",    "Front-End-",
    "CF-",          "CloudFront-", "Fastly-",   "Fly-",      "Ngrok-",          "Tailscale-", "X-Amzn-",
    "X-AppEngine-", "X-ARR-",      "X-Azure-",  "X-Envoy-",  "X-Goog-",         "X-Varnish",
};
static const char *const ends[] = {"-IP", "-ClientIP", "-For"};

static bool starts_with(const char *text, const char *start) {
    return strncasecmp(text, start, strlen(start)) == 0;
}

static bool is_proxy_header(const char *name) {
    size_t length = strlen(name);
    for (size_t i = 0; i < PT_COUNT(starts); i++)
        if (starts_with(name, starts[i])) return true;
    for (size_t i = 0; i < PT_COUNT(ends); i++)
        if (length > strlen(ends[i]) && strcasecmp(name + length - strlen(ends[i]), ends[i]) == 0)
            return true;
    return false;
}

/* The guard has refused every name but localhost. Any port will do, since `ssh -L` changes it. */
static bool is_this_machine(const char *host) {
    return starts_with(host, "localhost") || starts_with(host, "127.") || starts_with(host, "0.0.0.0") ||
           starts_with(host, "[::1]");
}

const char *pt_proxy_sign(const struct mg_request_info *request) {
    for (const struct mg_header *h = request->http_headers; h < request->http_headers + request->num_headers;
         h++) {
        if (is_proxy_header(h->name)) return h->name;
        if (strcasecmp(h->name, "Host") == 0 && !is_this_machine(h->value)) return "another machine's Host";
        if (strcasecmp(h->name, "Authorization") == 0 && starts_with(h->value, "Basic "))
            return "a Basic sign-in";
    }
    /* nginx, left to its defaults, adds no header. */
    return strcmp(request->http_version, "1.0") == 0 ? "HTTP/1.0" : NULL;
}
