/* What lives as long as the process does. */
#pragma once

#include "api/api.h"

struct pt_app {
    const char *data_dir; /* NULL: the default */
    const char *hub_url;  /* where the page fetches a config.json by its id */
    bool needs_token;     /* the server is shared */
    cJSON *fitted;        /* the engines' constants */
    cJSON *published;     /* the measurements that they were fitted to */
    cJSON *frameworks;    /* the training frameworks' constants */
    cJSON *outranking;    /* ids of stored profiles that a later release gave to built-in ones, as keys */
    struct pt_store *store;
    struct pt_queue *queue;
};

typedef enum {
    PT_APP_READS,  /* one command, for which the data folder may be missing or read-only */
    PT_APP_WRITES, /* one command that stores something */
    PT_APP_SERVES, /* every route; only this loads `published` */
} pt_app_use;

/* `app` arrives with its settings filled in and the rest zeroed. Close it even after a failure. */
bool pt_app_open(pt_app *app, pt_app_use use, pt_error *error);
void pt_app_close(pt_app *app);

/* False, with the reason, if nothing can be stored. */
bool pt_app_takes_writes(const pt_app *app, pt_error *error);

/* Now and then, in a server: stores what the database would not take before. */
void pt_app_tend(pt_app *app);

/* Ends the waits of the requests in progress, for the process is about to stop. */
void pt_app_hurry(pt_app *app);

/* In place of closing it, if requests still use it. The process must then end at once; its workers follow,
 * and its unfinished runs read as interrupted. */
void pt_app_abandon(pt_app *app);

typedef struct {
    int queued_runs, unsaved_runs;
} pt_app_backlog;

pt_app_backlog pt_app_backlog_of(const pt_app *app);
