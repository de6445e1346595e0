/* The API without its transport: a handler takes JSON and writes a reply. HTTP and the command line both
 * reach handlers through the one table of routes. */
#pragma once

#include "formats/fields.h"
#include "formats/files.h"
#include "formats/json_out.h"

#define PT_HUB_URL "https://huggingface.co"

/* For where a proxy's own sign-in takes the Authorization header. */
#define PT_TOKEN_HEADER "X-Pertoken-Token"

typedef struct pt_app pt_app;

/* Whoever asked. Zeroed, it never leaves. */
typedef struct {
    bool (*has_left)(void *context);
    void *context;
    void (*show_progress)(void *context, double share); /* of long work; may be NULL */
} pt_client;

typedef struct {
    unsigned method;
    const char *id;      /* what stood for {id} in the route's path */
    const cJSON *fields; /* an object: the body's members, then the query's */
    const char *body;    /* as sent, for a route that takes a file */
    size_t body_size;
    const pt_files *files;                /* in place of the body, from the command line; or NULL */
    const char *if_match, *if_none_match; /* RFC 9110's conditions on a stored document, or NULL */
    pt_client client;
    bool is_local; /* the caller is at this machine, so its hardware is theirs */
} pt_request;

/* For a route that takes no fields. */
bool pt_request_is_plain(const pt_request *request, pt_error *error);

enum { PT_ETAG_BYTES = 24 };

typedef struct {
    int status;               /* 200 unless the handler says otherwise */
    const char *content_type; /* JSON, likewise */
    char etag[PT_ETAG_BYTES]; /* of a stored document, without its quotes; or empty */
    pt_out out;
} pt_reply;

/* On failure, whatever was written is dropped. Handlers run on many threads at once, with about 70 KiB of
 * stack. */
typedef bool pt_handler(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error);

enum { PT_GET = 1, PT_POST = 2, PT_DELETE = 4, PT_PUT = 8 };

enum { PT_MAX_BODY_BYTES = 4 << 20, PT_MAX_ID_BYTES = 64 };

typedef struct {
    unsigned methods;
    const char *path; /* under /api/v1 */
    pt_handler *handler;
    const char *name; /* of the operation, in the OpenAPI document */
    const char *group, *summary;
    const pt_field *const *fields; /* NULL-ended, or NULL; of two fields of one name, the first holds */
    unsigned use;                  /* which of a shared table's fields it takes; 0: all */
    const char *reply;             /* a schema in replies/; NULL: status 204 */
    const char *other_type;        /* that the reply may have in place of JSON */
    const char *example;           /* its fields, as JSON */
    const char *example_id;        /* for the path's {id}, unless a step gives one */
    const char *example_file;      /* the body, where that is a file */
    const char *example_steps;     /* what to do first (examples.h) */
    size_t max_body_bytes;         /* 0: PT_MAX_BODY_BYTES */
    bool queues;                   /* status 202 */
    bool needs_token;              /* on a shared server: it starts work or changes what is stored */
    bool is_conditional;           /* takes If-Match */
    bool takes_file;               /* the body is not parsed, and a longer one is cut rather than refused */
    bool takes_rows;               /* that file is read a row at a time, and whole: a longer one is refused */
    bool takes_form;               /* of several files */
} pt_route;

/* Ends with a NULL path. */
extern const pt_route pt_routes[];

/* NULL if there is none; `allowed` then has the methods that the path does take. */
const pt_route *pt_route_find(unsigned method, const char *path, char id[PT_MAX_ID_BYTES], unsigned *allowed,
                              pt_error *error);

int pt_error_status(const pt_error *error);

/* Replaces the reply with an RFC 9457 problem. */
void pt_reply_problem(pt_reply *reply, int status, const pt_error *error);
const char *pt_status_text(int status);
