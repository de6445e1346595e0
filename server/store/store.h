/* Benchmark runs, profiles and calibrations, kept in SQLite in the data folder. All are JSON text
 * that the store does not look into. Any thread may call, and several processes may share a folder. */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum { PT_MAX_STORED_RUNS = 100000, PT_MAX_STORED_DOCUMENTS = 500 };

#define PT_STOPPED_REASON "pertoken stopped before the run ended"
#define PT_DAMAGED_DOCUMENT "the record of \"%.64s\" in pertoken.db is damaged; store it again"

typedef struct pt_store pt_store;

typedef enum {
    PT_RUN_QUEUED,
    PT_RUN_RUNNING,
    PT_RUN_DONE,
    PT_RUN_FAILED,
    PT_RUN_CANCELLED,
    PT_RUN_INTERRUPTED,
} pt_run_status;
extern const char *const pt_run_status_names[];

/* The texts last only for the visit. */
typedef struct {
    int64_t id;
    const char *created; /* RFC 3339, in UTC */
    pt_run_status status;
    const char *reason; /* why it did not finish, or "" */
    const char *report; /* NULL if it is damaged */
    bool is_unsaved;    /* the disk has not yet taken its latest state */
} pt_stored_run;

typedef void pt_run_visitor(void *context, const pt_stored_run *run);

typedef enum { PT_PROFILE, PT_CALIBRATION } pt_document_kind; /* stored as these numbers */
typedef void pt_document_visitor(void *context, const char *id, const char *text);

/* Creates the database if need be, and refuses a damaged one. In a folder that cannot be written, what is
 * stored can still be read. Runs left unfinished by a process that has gone are interrupted. NULL on failure.
 */
pt_store *pt_store_open(const char *folder, pt_error *error);
/* Touches no file before the first query, and creates none: a folder that is missing, or NULL, holds nothing.
 */
pt_store *pt_store_open_to_read(const char *folder, pt_error *error);
void pt_store_close(pt_store *store);

const char *pt_store_folder(const pt_store *store);

/* False, with the reason, if every write will be refused. */
bool pt_store_takes_writes(pt_store *store, pt_error *error);

bool pt_store_add_run(pt_store *store, const char *report, int64_t *id, pt_error *error);
/* A NULL report keeps the one that is there. What the disk will not take is held until it does. */
bool pt_store_update_run(pt_store *store, int64_t id, pt_run_status status, const char *reason,
                         const char *report, pt_error *error);
bool pt_store_delete_run(pt_store *store, int64_t id, pt_error *error);
int pt_store_unsaved_runs(pt_store *store);

/* PT_NOT_FOUND if there is no such run. */
bool pt_store_find_run(pt_store *store, int64_t id, pt_run_visitor *visit, void *context, pt_error *error);
/* The newest `limit` runs whose id is below `before`, newest first. */
bool pt_store_list_runs(pt_store *store, int64_t before, int limit, pt_run_visitor *visit, void *context,
                        pt_error *error);

/* Replaces any document of that kind and id. */
bool pt_store_save_document(pt_store *store, pt_document_kind kind, const char *id, const char *text,
                            pt_error *error);
bool pt_store_delete_document(pt_store *store, pt_document_kind kind, const char *id, pt_error *error);
/* Visits the document if there is one. A damaged one is an error. */
bool pt_store_read_document(pt_store *store, pt_document_kind kind, const char *id,
                            pt_document_visitor *visit, void *context, pt_error *error);
/* Visits all of the kind. The text of a damaged one is NULL. */
bool pt_store_list_documents(pt_store *store, pt_document_kind kind, pt_document_visitor *visit,
                             void *context, pt_error *error);
