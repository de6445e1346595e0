/* How the HTTP server is set up. A list is separated by commas, and may be NULL. */
#pragma once

typedef struct {
    const char *address;         /* IPv4 */
    int port;                    /* 0: any free one; set to the one in use once started */
    const char *allowed_hosts;   /* names besides localhost */
    const char *allowed_origins; /* other sites whose pages may call the API; * is any */
    const char *token;           /* NULL: only this machine can reach the server, so none is needed */
    const char *access_log;      /* a path, - for standard output, or NULL */
} pt_http_options;
