#include "store/database.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

enum { SCHEMA_VERSION = 1, PAUSE_MILLISECONDS = 5, MAX_OWNERS = 1024 };
static const double HURRIED_SECONDS = 0.1;

static const char schema[] = "BEGIN IMMEDIATE;"
                             "CREATE TABLE IF NOT EXISTS runs ("
                             "  id INTEGER PRIMARY KEY AUTOINCREMENT,"
                             "  created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),"
                             "  status TEXT NOT NULL DEFAULT 'queued',"
                             "  reason TEXT NOT NULL DEFAULT '',"
                             "  owner INTEGER NOT NULL,"
                             "  report TEXT NOT NULL);"
                             "CREATE TABLE IF NOT EXISTS documents ("
                             "  kind INTEGER, id TEXT, body TEXT NOT NULL, PRIMARY KEY (kind, id));"
                             "PRAGMA user_version = 1;"
                             "COMMIT;";

/* From here on nothing is written, so that what can be recovered stays so. */
static bool fail_damaged(pt_store *store, const char *cause, pt_error *error) {
    pt_error_set(&store->refusal, PT_STORAGE,
                 "%s/pertoken.db is damaged (%.100s), and has been left as it is. Restore a copy, or move it "
                 "aside to start afresh; sqlite3's .recover may save its runs",
                 store->folder, cause);
    *error = store->refusal;
    return false;
}

static bool fail_database(pt_store *store, pt_error *error) {
    int code = sqlite3_errcode(store->database);
    const char *cause = sqlite3_errmsg(store->database);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) return fail_damaged(store, cause, error);
    if (code == SQLITE_BUSY)
        return pt_fail(
            error, PT_BUSY,
            "%s/pertoken.db is locked by another program, such as a backup or an open sqlite3; try "
            "again when that has finished",
            store->folder);
    return pt_fail(error, PT_STORAGE, "%s/pertoken.db: %s%s", store->folder, cause,
                   code == SQLITE_IOERR ? "; the disk may be full" : "");
}

static bool open_to_read(pt_store *store, pt_error *error);

static bool run_statement(pt_store *store, pt_query_rows *result, pt_error *error, const char *sql,
                          const char *types, va_list parameters) {
    sqlite3_stmt *statement = NULL;
    int code = sqlite3_prepare_v2(store->database, sql, -1, &statement, NULL);
    for (int i = 0; types[i] && code == SQLITE_OK; i++)
        code = types[i] == 'i'
                   ? sqlite3_bind_int64(statement, i + 1, va_arg(parameters, int64_t))
                   : sqlite3_bind_text(statement, i + 1, va_arg(parameters, const char *), -1, NULL);
    if (code == SQLITE_OK)
        for (; (code = sqlite3_step(statement)) == SQLITE_ROW; result->rows++)
            if (result->take) result->take(result->context, statement);

    bool ok = code == SQLITE_DONE || fail_database(store, error);
    if (ok && !sqlite3_stmt_readonly(statement)) result->rows = sqlite3_changes(store->database);
    sqlite3_finalize(statement);
    return ok;
}

static bool execute(pt_store *store, const char *sql, pt_error *error) {
    return sqlite3_exec(store->database, sql, NULL, NULL, NULL) == SQLITE_OK || fail_database(store, error);
}

/* A write takes its lock first. Left to the commit, a refusal would come after rows had been taken. */
static bool try_statement(pt_store *store, pt_query_rows *result, pt_error *error, const char *sql,
                          const char *types, va_list parameters) {
    if (result->writes && store->refusal.kind) {
        *error = store->refusal;
        return false;
    }
    if (store->awaits_opening && !open_to_read(store, error)) {
        store->awaits_opening = error->kind == PT_BUSY;
        return false;
    }
    if (!result->writes) return run_statement(store, result, error, sql, types, parameters);
    bool ok = execute(store, "BEGIN EXCLUSIVE", error) &&
              run_statement(store, result, error, sql, types, parameters) && execute(store, "COMMIT", error);
    if (!sqlite3_get_autocommit(store->database)) execute(store, "ROLLBACK", &(pt_error){0});
    return ok;
}

bool pt_database_pause(pt_store *store, double began_seconds, double patience_seconds) {
    if (atomic_load(&store->is_hurried)) patience_seconds = fmin(patience_seconds, HURRIED_SECONDS);
    if (pt_clock_seconds() >= began_seconds + patience_seconds) return false;
    poll(NULL, 0, PAUSE_MILLISECONDS);
    return true;
}

/* SQLite's own wait would hold the mutex, and so keep every other thread waiting too. */
bool pt_query(pt_store *store, pt_query_rows *result, pt_error *error, const char *sql, const char *types,
              ...) {
    double began = pt_clock_seconds();
    double patience = result->never_waits ? 0 : result->writes ? PT_WRITE_WAIT_SECONDS : PT_READ_WAIT_SECONDS;
    for (;;) {
        va_list parameters;
        va_start(parameters, types);
        pthread_mutex_lock(&store->mutex);
        bool ok = try_statement(store, result, error, sql, types, parameters);
        pthread_mutex_unlock(&store->mutex);
        va_end(parameters);
        if (ok || error->kind != PT_BUSY || !pt_database_pause(store, began, patience)) return ok;
    }
}

const char *pt_column_text(sqlite3_stmt *row, int column) {
    const unsigned char *text = sqlite3_column_text(row, column);
    return text ? (const char *)text : "";
}

void pt_take_number(void *number, sqlite3_stmt *row) {
    *(int64_t *)number = sqlite3_column_int64(row, 0);
}

/* No other thread has the store yet, so SQLite may do the waiting. */
static bool create_schema(pt_store *store, pt_error *error) {
    sqlite3_busy_timeout(store->database, 1000 * PT_WRITE_WAIT_SECONDS);
    bool ok = execute(store, schema, error);
    sqlite3_busy_timeout(store->database, 0);
    return ok;
}

/* `unsaved` holds changes to runs that the file has not yet taken. */
static bool create_temporary_tables(pt_store *store, pt_error *error) {
    return pt_query(store, &(pt_query_rows){0}, error, "PRAGMA temp_store = MEMORY", "") &&
           pt_query(store, &(pt_query_rows){0}, error,
                    "CREATE TEMP TABLE unsaved (id INTEGER PRIMARY KEY, status, reason, report)", "");
}

static struct flock owner_lock(int owner) {
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = owner, .l_len = 1};
}

/* A process does not see its own lock. */
static void has_gone(sqlite3_context *call, int count, sqlite3_value **values) {
    (void)count;
    const pt_store *store = sqlite3_user_data(call);
    int owner = sqlite3_value_int(*values);
    struct flock lock = owner_lock(owner);
    bool held =
        store->owners_file >= 0 && (fcntl(store->owners_file, F_GETLK, &lock) != 0 || lock.l_type != F_UNLCK);
    sqlite3_result_int(call, owner != store->owner && !held);
}

static bool connect_to(pt_store *store, const char *path, int mode, pt_error *error) {
    sqlite3_close(store->database);
    if (sqlite3_open_v2(path, &store->database, mode, NULL) != SQLITE_OK) return fail_database(store, error);
    sqlite3_create_function(store->database, "has_gone", 1, SQLITE_UTF8, store, has_gone, NULL, NULL);
    return true;
}

/* 0 for a database with no tables yet. */
static bool read_version(pt_store *store, int64_t *version, pt_error *error) {
    if (!pt_query(store, &(pt_query_rows){.take = pt_take_number, .context = version}, error,
                  "SELECT iif(user_version = 0 AND EXISTS (SELECT 1 FROM sqlite_master), -1, user_version) "
                  "FROM pragma_user_version",
                  ""))
        return false;
    if (*version < 0)
        return pt_fail(error, PT_STORAGE,
                       "%s/pertoken.db is some other program's database; choose another --data-dir",
                       store->folder);
    return *version <= SCHEMA_VERSION ||
           pt_fail(
               error, PT_STORAGE,
               "%s/pertoken.db has schema version %lld, from a newer pertoken; this one reads version %d. "
               "Upgrade, or choose another --data-dir",
               store->folder, (long long)*version, SCHEMA_VERSION);
}

enum { FILE_PATH_BYTES = PATH_MAX + 16, VERDICT_BYTES = 128 };

static const char *path_of(const pt_store *store, const char *name, char path[FILE_PATH_BYTES]) {
    snprintf(path, FILE_PATH_BYTES, "%s/%s", store->folder, name);
    return path;
}

static void take_last_line(void *verdict, sqlite3_stmt *row) {
    const char *text = pt_column_text(row, 0), *last = strrchr(text, '\n');
    snprintf(verdict, VERDICT_BYTES, "%s", last ? last + 1 : text);
}

static bool check_pages(pt_store *store, pt_error *error) {
    char verdict[VERDICT_BYTES] = "";
    return pt_query(store, &(pt_query_rows){.take = take_last_line, .context = verdict}, error,
                    "PRAGMA quick_check(1)", "") &&
           (strcmp(verdict, "ok") == 0 || fail_damaged(store, verdict, error));
}

/* Where nothing is stored, an empty database in memory stands in. The file is opened for writing if it can
 * be, only so that SQLite may undo a write that a crash cut short. */
static bool open_to_read(pt_store *store, pt_error *error) {
    char path[FILE_PATH_BYTES];
    store->awaits_opening = false;
    if (store->owners_file < 0)
        store->owners_file = open(path_of(store, "owners.lock", path), O_RDONLY | O_CLOEXEC);
    path_of(store, "pertoken.db", path);
    bool absent = !*store->folder || (access(path, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR));
    int64_t version = 0;
    return (absent || (connect_to(store, path, SQLITE_OPEN_READWRITE, error) &&
                       read_version(store, &version, error))) &&
           (version ||
            (connect_to(store, ":memory:", SQLITE_OPEN_READWRITE, error) && create_schema(store, error))) &&
           create_temporary_tables(store, error);
}

static bool become_owner(pt_store *store) {
    char path[FILE_PATH_BYTES];
    if (access(store->folder, W_OK) != 0) return false;
    store->owners_file = open(path_of(store, "owners.lock", path), O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    for (int owner = 0; store->owners_file >= 0 && store->owner < 0 && owner < MAX_OWNERS; owner++) {
        struct flock lock = owner_lock(owner);
        if (fcntl(store->owners_file, F_SETLK, &lock) == 0) store->owner = owner;
    }
    return store->owner >= 0;
}

static bool settle_for_reading(pt_store *store, const char *cause, pt_error *error) {
    pt_error_set(
        &store->refusal, PT_STORAGE,
        "nothing can be stored, because the data folder %s cannot be written (%s). Mend that or choose "
        "another --data-dir, then start again",
        store->folder, cause);
    return open_to_read(store, error) && check_pages(store, error);
}

bool pt_database_open_to_write(pt_store *store, pt_error *error) {
    char path[FILE_PATH_BYTES];
    int64_t version = 0;
    if (!become_owner(store)) return settle_for_reading(store, strerror(errno), error);
    if (!connect_to(store, path_of(store, "pertoken.db", path), SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
                    error) ||
        !read_version(store, &version, error) || !check_pages(store, error))
        return false;
    if (sqlite3_db_readonly(store->database, "main"))
        return settle_for_reading(store, "pertoken.db is read-only", error);
    if (!version && !create_schema(store, error))
        return settle_for_reading(store, sqlite3_errmsg(store->database), error);
    return create_temporary_tables(store, error);
}

pt_store *pt_database_new(const char *folder, pt_error *error) {
    pt_store *store = calloc(1, sizeof *store);
    if (!store) {
        pt_error_set(error, PT_INTERNAL, "out of memory");
        return NULL;
    }
    pthread_mutexattr_t recursive;
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&store->mutex, &recursive);
    pthread_mutexattr_destroy(&recursive);
    store->owners_file = store->owner = -1;
    snprintf(store->folder, sizeof store->folder, "%s", folder ? folder : "");
    return store;
}

void pt_database_free(pt_store *store) {
    sqlite3_close(store->database);
    if (store->owners_file >= 0) close(store->owners_file);
    pthread_mutex_destroy(&store->mutex);
    free(store);
}
