#include "api/app.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/catalog.h"
#include "api/engines.h"
#include "api/timings.h"
#include "api/training/measured.h"
#include "jobs/queue.h"
#include "store/stop.h"

static bool make_folders(const char *path, pt_error *error) {
    char partial[PATH_MAX];
    size_t length = strlen(path);
    if (!length || length >= sizeof partial - 64)
        return pt_fail(error, PT_INVALID, "the data folder's path is empty or too long");
    bool ok = true;
    for (size_t end = 1; ok && end <= length; end++) {
        if (path[end] && path[end] != '/') continue;
        snprintf(partial, sizeof partial, "%.*s", (int)end, path);
        ok = mkdir(partial, 0700) == 0 || errno == EEXIST;
    }
    snprintf(partial, sizeof partial, "%s/.", path);
    return (ok && access(partial, X_OK) == 0) ||
           pt_fail(error, PT_UNAVAILABLE, "cannot use the data folder %s: %s. Choose another with --data-dir",
                   path, strerror(errno));
}

/* NULL if the environment names no home. */
static const char *default_data_dir(char path[PATH_MAX]) {
    const char *xdg = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
    if (xdg && *xdg == '/')
        snprintf(path, PATH_MAX, "%s/pertoken", xdg);
    else if (home && *home)
        snprintf(path, PATH_MAX, "%s/.local/share/pertoken", home);
    else
        return NULL;
    return path;
}

static pt_store *open_store(const char *data_dir, pt_app_use use, pt_error *error) {
    char default_path[PATH_MAX];
    const char *folder = data_dir ? data_dir : default_data_dir(default_path);
    if (use == PT_APP_READS) return pt_store_open_to_read(folder, error);
    bool ok = folder ? make_folders(folder, error)
                     : pt_fail(error, PT_INVALID, "HOME is not set; say where to keep runs with --data-dir");
    return ok ? pt_store_open(folder, error) : NULL;
}

bool pt_app_open(pt_app *app, pt_app_use use, pt_error *error) {
    app->fitted = pt_engines_load(error);
    app->frameworks = pt_frameworks_load(error);
    if (use == PT_APP_SERVES) app->published = pt_published_rows(error);
    if (!app->fitted || !app->frameworks || (use == PT_APP_SERVES && !app->published)) return false;
    app->store = open_store(app->data_dir, use, error);
    if (app->store) app->queue = pt_queue_open(app->store, error);
    return app->queue && pt_find_outranking_profiles(app, error);
}

void pt_app_close(pt_app *app) {
    pt_queue_close(app->queue); /* first, since its jobs borrow the constants */
    cJSON_Delete(app->outranking);
    cJSON_Delete(app->fitted);
    cJSON_Delete(app->frameworks);
    cJSON_Delete(app->published);
    pt_store_close(app->store);
}

bool pt_app_takes_writes(const pt_app *app, pt_error *error) {
    return pt_store_takes_writes(app->store, error);
}

void pt_app_tend(pt_app *app) {
    pt_store_unsaved_runs(app->store);
}

void pt_app_hurry(pt_app *app) {
    atomic_store(&pt_queue_kernel_calls(app->queue)->stop, true);
    pt_store_hurry(app->store);
}

void pt_app_abandon(pt_app *app) {
    pt_store_seal(app->store);
}

pt_app_backlog pt_app_backlog_of(const pt_app *app) {
    return (pt_app_backlog){pt_queue_length(app->queue), pt_store_unsaved_runs(app->store)};
}
