/* Benchmark runs, profiles and calibrations, kept in SQLite in the data folder. All are JSON text,
 * which the store leaves to others to judge. Any thread may call, and several processes may share a folder.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum { PT_MAX_STORED_RUNS = 100000, PT_MAX_STORED_DOCUMENTS = 500 };

#define PT_STOPPED_REASON "pertoken stopped before the run ended"
#define PT_DAMAGED_DOCUMENT "the record of \"%.64s\" in pertoken.db is damaged; delete it, or store it again"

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

/* Visits the document with that id if there is one; or with NULL, all of the kind. A text may be garbled. */
bool pt_store_read_documents(pt_store *store, pt_document_kind kind, const char *id,
                             pt_document_visitor *visit, void *context, pt_error *error);
/* Visits the calibrations whose `hardware` is that id. */
bool pt_store_read_calibrations_on(pt_store *store, const char *profile_id, pt_document_visitor *visit,
                                   void *context, pt_error *error);

/* What a change counts on finding under its id. If something else is there, it fails with PT_STALE. */
typedef struct {
    bool is_any;
    const char *text; /* NULL: nothing */
} pt_expected_document;

bool pt_store_save_document(pt_store *store, pt_document_kind kind, const char *id,
                            pt_expected_document expected, const char *text, pt_error *error);
/* A profile that has calibrations goes only with them. */
bool pt_store_delete_document(pt_store *store, pt_document_kind kind, const char *id,
                              pt_expected_document expected, bool with_calibrations, pt_error *error);
/* Expects `text` under the id, and nothing under the new one. A profile's calibrations follow it. */
bool pt_store_rename_document(pt_store *store, pt_document_kind kind, const char *id, const char *text,
                              const char *new_id, pt_error *error);
