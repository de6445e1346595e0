/* The store's own view of itself: an open database, and a way to ask it things. */
#pragma once

#include <limits.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdatomic.h>

#include "store/store.h"

enum { PT_READ_WAIT_SECONDS = 1, PT_WRITE_WAIT_SECONDS = 2 }; /* for another program's lock */

struct pt_store {
    pthread_mutex_t mutex; /* recursive, so that several statements can be one step */
    sqlite3 *database;
    /* Each process that may write locks one byte of this file, and marks its runs with that byte's place.
     * The system lifts the lock when the process ends, however it ends. */
    int owners_file, owner;
    bool awaits_opening; /* a reader's, until its first query */
    pt_error refusal;    /* of every write, if it has a kind */
    int unsaved_runs;
    atomic_bool is_hurried;
    char folder[PATH_MAX];
};

/* Touches no file. NULL on failure. */
pt_store *pt_database_new(const char *folder, pt_error *error);
/* Settles for reading, and sets `refusal`, if the folder cannot be written. */
bool pt_database_open_to_write(pt_store *store, pt_error *error);
void pt_database_free(pt_store *store);

typedef struct {
    void (*take)(void *context, sqlite3_stmt *row); /* gets each row; may be NULL */
    void *context;
    int rows;         /* returned, or else changed */
    bool writes;      /* to the file */
    bool never_waits; /* for another program's lock; for a caller that holds the mutex */
} pt_query_rows;

/* `types` has a letter for each parameter that follows: i for int64_t, t for text or NULL. While another
 * program locks the file it waits a little, and lets other threads go by; then it fails with PT_BUSY. */
bool pt_query(pt_store *store, pt_query_rows *result, pt_error *error, const char *sql, const char *types,
              ...);

/* Pauses before another try for a lock. False, at once, if the wait that began then has lasted long enough.
 */
bool pt_database_pause(pt_store *store, double began_seconds, double patience_seconds);

const char *pt_column_text(sqlite3_stmt *row, int column);
void pt_take_number(void *number, sqlite3_stmt *row);
