/* Who may call: keeps other web sites from using the server through a visitor's browser, and keeps those
 * without the token from starting work or changing what is stored. */
#pragma once

#include "base/error.h"
#include "http/options.h"

/* A request's headers. Any may be NULL. */
typedef struct {
    const char *host, *origin, *fetch_site, *authorization, *token, *forwarded_for;
    const char *proxy_sign; /* see proxy.h */
} pt_caller;

/* Refuses a Host that could be DNS rebinding, and an Origin that is neither the Host nor a guest. */
bool pt_guard_admits(const pt_caller *caller, const pt_http_options *options, pt_error *error);

/* Is it a page of another site that has been allowed? Its origin is then safe to put in a header. */
bool pt_guard_is_guest(const pt_caller *caller, const pt_http_options *options);

bool pt_guard_admits_work(const pt_caller *caller, const pt_http_options *options, pt_error *error);

/* Is the caller at this machine, as far as can be told? Never on a shared server, even with its token. */
bool pt_guard_is_local(const pt_caller *caller, const pt_http_options *options);
