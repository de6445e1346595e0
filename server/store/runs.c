/* A change to a run goes first to a table in memory, and from there to the file. If the disk is full, or
 * another program locks the file, it waits there, and is shown all the same, so a run that has finished is
 * not lost. */
#include "store/runs.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/names.h"
#include "store/database.h"

const char *const pt_run_status_names[] = {"queued",    "running",     "done", "failed",
                                           "cancelled", "interrupted", NULL};

#define IS_UNFINISHED "status IN ('queued', 'running')"
#define IS_ORPHAN "run." IS_UNFINISHED " AND has_gone(owner)"
#define IS_WHOLE                                                                                             \
    "iif(json_valid(run.report), json_type(run.report, '$.request') = 'object' AND "                         \
    "  json_type(run.report, '$.results') = 'array', FALSE)"
#define SELECT_RUNS                                                                                          \
    "SELECT id, created, coalesce(unsaved.status, iif(" IS_ORPHAN ", 'interrupted', run.status)),"           \
    "  coalesce(unsaved.reason, iif(" IS_ORPHAN ", '" PT_STOPPED_REASON "', run.reason)),"                   \
    "  coalesce(unsaved.report, iif(" IS_WHOLE ", json(run.report), NULL)), unsaved.id NOT NULL "            \
    "FROM runs AS run LEFT JOIN unsaved USING (id) "

enum { ASIDE_PATH_BYTES = PATH_MAX + 32 };

/* Enough for another pertoken's statement to end. */
static const double UPDATE_WAIT_SECONDS = 0.1;

/* False if only another program's lock is in the way. */
static bool try_to_save(pt_store *store) {
    pt_error error = {0};
    pthread_mutex_lock(&store->mutex);
    if (store->unsaved_runs &&
        pt_query(store, &(pt_query_rows){.writes = true, .never_waits = true}, &error,
                 "UPDATE runs SET status = unsaved.status, reason = unsaved.reason,"
                 "  report = coalesce(unsaved.report, runs.report) FROM unsaved "
                 "WHERE runs.id = unsaved.id AND runs.id IN (SELECT id FROM unsaved)",
                 "") &&
        pt_query(store, &(pt_query_rows){0}, &error, "DELETE FROM unsaved", ""))
        store->unsaved_runs = 0;
    pthread_mutex_unlock(&store->mutex);
    return error.kind != PT_BUSY;
}

static void save_within(pt_store *store, double patience_seconds) {
    double began = pt_clock_seconds();
    while (!try_to_save(store) && pt_database_pause(store, began, patience_seconds)) continue;
}

/* What a process could not save before it stopped is set aside for the next to take its place. */
static const char *aside_path(const pt_store *store, char path[ASIDE_PATH_BYTES]) {
    snprintf(path, ASIDE_PATH_BYTES, "%s/unsaved-%d.db", store->folder, store->owner);
    return path;
}

static bool query_aside(pt_store *store, const char *path, const char *sql) {
    pt_error ignored;
    if (!pt_query(store, &(pt_query_rows){0}, &ignored, "ATTACH ? AS aside", "t", path)) return false;
    bool ok =
        pt_query(store, &(pt_query_rows){0}, &ignored,
                 "CREATE TABLE IF NOT EXISTS aside.held (id INTEGER PRIMARY KEY, status, reason, report)",
                 "") &&
        pt_query(store, &(pt_query_rows){0}, &ignored, sql, "");
    pt_query(store, &(pt_query_rows){0}, &ignored, "DETACH aside", "");
    return ok;
}

/* The last holder of this process's place among the owners has gone, or the place would not be free. */
bool pt_runs_interrupt_orphans(pt_store *store, pt_error *error) {
    if (store->owner < 0) return true;
    pt_query_rows orphans = {0};
    if (!pt_query(store, &orphans, error,
                  "INSERT INTO unsaved SELECT id, 'interrupted', '" PT_STOPPED_REASON
                  "', NULL FROM runs WHERE " IS_UNFINISHED " AND owner = ?",
                  "i", (int64_t)store->owner))
        return false;
    store->unsaved_runs = orphans.rows;
    char path[ASIDE_PATH_BYTES];
    bool is_taken_up = access(aside_path(store, path), F_OK) == 0 &&
                       query_aside(store, path,
                                   "REPLACE INTO unsaved SELECT id, iif(held." IS_UNFINISHED
                                   ", unsaved.status, held.status),"
                                   "  iif(held." IS_UNFINISHED ", unsaved.reason, held.reason), held.report "
                                   "FROM held JOIN unsaved USING (id)");
    save_within(store, UPDATE_WAIT_SECONDS);
    if (is_taken_up && !store->unsaved_runs) unlink(path);
    return true;
}

static void print_unsaved(void *context, sqlite3_stmt *row) {
    (void)context;
    fprintf(stderr, "pertoken: the disk would not take benchmark %s (%s), so here it is: %s\n",
            pt_column_text(row, 0), pt_column_text(row, 1), pt_column_text(row, 2));
}

void pt_runs_flush(pt_store *store) {
    char path[ASIDE_PATH_BYTES];
    save_within(store, PT_WRITE_WAIT_SECONDS);
    if (!store->unsaved_runs) return;
    if (query_aside(store, aside_path(store, path), "REPLACE INTO held SELECT * FROM unsaved"))
        fprintf(
            stderr,
            "pertoken: pertoken.db would not take every benchmark; %s holds the rest for the next start\n",
            path);
    else
        pt_query(store, &(pt_query_rows){.take = print_unsaved}, &(pt_error){0},
                 "SELECT id, status, report FROM unsaved WHERE report NOT NULL", "");
}

int pt_store_unsaved_runs(pt_store *store) {
    pthread_mutex_lock(&store->mutex);
    try_to_save(store);
    int count = store->unsaved_runs;
    pthread_mutex_unlock(&store->mutex);
    return count;
}

bool pt_store_add_run(pt_store *store, const char *report, int64_t *id, pt_error *error) {
    pt_query_rows added = {.take = pt_take_number, .context = id, .writes = true};
    return pt_query(store, &added, error,
                    "INSERT INTO runs (owner, report) SELECT ?, ? WHERE (SELECT count(*) FROM runs) < ? "
                    "RETURNING id",
                    "iti", (int64_t)store->owner, report, (int64_t)PT_MAX_STORED_RUNS) &&
           (added.rows || pt_fail(error, PT_CONFLICT, "%d runs are stored, which is the limit; delete some",
                                  PT_MAX_STORED_RUNS));
}

bool pt_store_update_run(pt_store *store, int64_t id, pt_run_status status, const char *reason,
                         const char *report, pt_error *error) {
    pt_query_rows unsaved = {0};
    pthread_mutex_lock(&store->mutex);
    bool ok = pt_query(store, &(pt_query_rows){0}, error,
                       "REPLACE INTO unsaved "
                       "VALUES (?1, ?2, ?3, coalesce(?4, (SELECT report FROM unsaved WHERE id = ?1)))",
                       "ittt", id, pt_run_status_names[status], reason, report) &&
              pt_query(store, &unsaved, error, "SELECT id FROM unsaved", "");
    if (ok) store->unsaved_runs = unsaved.rows;
    pthread_mutex_unlock(&store->mutex);
    save_within(store, UPDATE_WAIT_SECONDS);
    return ok;
}

static bool found_run(const pt_query_rows *result, int64_t id, pt_error *error) {
    return result->rows || pt_fail(error, PT_NOT_FOUND, "there is no benchmark with id %lld", (long long)id);
}

bool pt_store_delete_run(pt_store *store, int64_t id, pt_error *error) {
    pt_query_rows deleted = {.writes = true};
    return pt_query(store, &deleted, error, "DELETE FROM runs WHERE id = ?", "i", id) &&
           found_run(&deleted, id, error);
}

typedef struct {
    pt_run_visitor *visit;
    void *context;
} visitor;

static void take_run(void *context, sqlite3_stmt *row) {
    const visitor *to = context;
    int status = pt_name_index(pt_run_status_names, pt_column_text(row, 2));
    pt_stored_run run = {.id = sqlite3_column_int64(row, 0),
                         .created = pt_column_text(row, 1),
                         .status = status < 0 ? PT_RUN_FAILED : (pt_run_status)status,
                         .reason = pt_column_text(row, 3),
                         .report = pt_column_text(row, 4),
                         .is_unsaved = sqlite3_column_int(row, 5)};
    if (status < 0 || *run.report != '{') {
        run.status = PT_RUN_FAILED;
        run.reason = "this run's record in pertoken.db is damaged";
        run.report = NULL;
    }
    to->visit(to->context, &run);
}

bool pt_store_find_run(pt_store *store, int64_t id, pt_run_visitor *visit, void *context, pt_error *error) {
    pt_query_rows found = {.take = take_run, .context = &(visitor){visit, context}};
    try_to_save(store);
    return pt_query(store, &found, error, SELECT_RUNS "WHERE id = ?", "i", id) &&
           found_run(&found, id, error);
}

bool pt_store_list_runs(pt_store *store, int64_t before, int limit, pt_run_visitor *visit, void *context,
                        pt_error *error) {
    pt_query_rows found = {.take = take_run, .context = &(visitor){visit, context}};
    try_to_save(store);
    return pt_query(store, &found, error, SELECT_RUNS "WHERE id < ? ORDER BY id DESC LIMIT ?", "ii", before,
                    (int64_t)limit);
}
