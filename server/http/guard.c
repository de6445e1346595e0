#include "http/guard.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "api/api.h"
#include "http/token.h"

enum { MAX_NAME_BYTES = 256 };

static void name_of(const char *authority, char name[MAX_NAME_BYTES]) {
    size_t length = *authority == '[' ? strcspn(++authority, "]") : strcspn(authority, ":");
    snprintf(name, MAX_NAME_BYTES, "%.*s", (int)pt_min((int64_t)length, MAX_NAME_BYTES), authority);
}

static bool is_listed(const char *name, const char *list) {
    while (list && *list) {
        list += strspn(list, ", ");
        size_t length = strcspn(list, ", ");
        if (length && length == strlen(name) && strncasecmp(list, name, length) == 0) return true;
        list += length;
    }
    return false;
}

/* Rebinding needs a name that the attacker controls, so a bare address is safe. */
static bool is_address(const char *name) {
    struct in6_addr address;
    return inet_pton(AF_INET, name, &address) == 1 || inet_pton(AF_INET6, name, &address) == 1;
}

bool pt_guard_is_guest(const pt_caller *caller, const pt_http_options *options) {
    const char *origin = caller->origin;
    if (!origin || !(is_listed(origin, options->allowed_origins) || is_listed("*", options->allowed_origins)))
        return false;
    while (*origin > ' ' && *origin <= '~') origin++;
    return !*origin;
}

bool pt_guard_admits(const pt_caller *caller, const pt_http_options *options, pt_error *error) {
    char name[MAX_NAME_BYTES];
    name_of(caller->host ? caller->host : "localhost", name);
    if (!is_address(name) && !is_listed(name, "localhost") && !is_listed(name, options->allowed_hosts))
        return pt_fail(error, PT_INVALID,
                       "the Host \"%.100s\" is not allowed; start the server with --allow-host %.100s", name,
                       name);
    if (!caller->origin || pt_guard_is_guest(caller, options)) return true;

    const char *scheme_end = strstr(caller->origin, "://"), *authority = scheme_end ? scheme_end + 3 : "";
    name_of(authority, name);
    /* A proxy may rewrite Host, and then only the list can vouch for the page. */
    return (caller->host && strcasecmp(authority, caller->host) == 0) ||
           is_listed(name, options->allowed_hosts) ||
           pt_fail(error, PT_INVALID,
                   "the Origin \"%.100s\" is another site; start the server with --allow-origin to let it in",
                   caller->origin);
}

/* NULL if it is another scheme's. */
static const char *bearer_of(const char *authorization) {
    static const char scheme[] = "Bearer ";
    if (!authorization || strncasecmp(authorization, scheme, strlen(scheme)) != 0) return NULL;
    const char *offered = authorization + strlen(scheme);
    return offered + strspn(offered, " ");
}

/* Either header will do: the other may be a proxy's. */
static bool check_token(const pt_caller *caller, const char *token, pt_error *error) {
    const char *bearer = bearer_of(caller->authorization);
    if (!bearer && !caller->token)
        return pt_fail(error, PT_INVALID,
                       "this server is shared, so starting work or changing what it stores needs its token; "
                       "send the header \"Authorization: Bearer TOKEN\" or \"" PT_TOKEN_HEADER ": TOKEN\"");
    return (bearer && pt_token_matches(token, bearer)) ||
           (caller->token && pt_token_matches(token, caller->token)) ||
           pt_fail(error, PT_INVALID,
                   "the token is wrong; a generated one lasts only until the server stops");
}

bool pt_guard_admits_work(const pt_caller *caller, const pt_http_options *options, pt_error *error) {
    if (options->token) return check_token(caller, options->token, error);
    if (caller->proxy_sign)
        return pt_fail(
            error, PT_INVALID,
            "this request seems to have come through a proxy (it has %.64s), and the server has no "
            "token; start it with --public-url, or set PERTOKEN_TOKEN",
            caller->proxy_sign);
    /* Another site's image or link sends no Origin. */
    const char *site = caller->fetch_site;
    return !site || is_listed(site, "same-origin,none") ||
           pt_fail(error, PT_INVALID, "another site's page may not start work here");
}

bool pt_guard_is_local(const pt_caller *caller, const pt_http_options *options) {
    pt_error reason;
    return !options->token && pt_guard_admits_work(caller, options, &reason);
}
