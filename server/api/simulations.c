#include "api/simulations.h"

#include <pthread.h>
#include <string.h>

#include "api/handlers.h"
#include "api/turns.h"

#define ID_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

/* Each belongs to a request in progress, so there are no more than the server has threads. */
static pt_watch *watches;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static pt_watch **link_to(const char *id) {
    pt_watch **link = &watches;
    while (*link && strcmp((*link)->id, id) != 0) link = &(*link)->next;
    return link;
}

bool pt_watch_begin(pt_watch *watch, const char *id, pt_client client, pt_error *error) {
    *watch = (pt_watch){.client = client};
    if (!id) return true;
    if (!*id || id[strspn(id, ID_CHARACTERS)])
        return pt_refuse(error, "progress_id", "must consist of letters, digits, - and _");
    pthread_mutex_lock(&mutex);
    pt_watch **link = link_to(id);
    if (!*link) {
        watch->id = id;
        *link = watch;
    }
    pthread_mutex_unlock(&mutex);
    return watch->id || pt_fail_in(error, "progress_id", PT_CONFLICT,
                                   "a simulation named \"%s\" is running; choose another `progress_id`", id);
}

void pt_watch_end(pt_watch *watch) {
    if (!watch->id) return;
    pthread_mutex_lock(&mutex);
    *link_to(watch->id) = watch->next;
    pthread_mutex_unlock(&mutex);
}

bool pt_watch_report(pt_watch *watch, double progress, pt_error *error) {
    watch->progress = progress;
    if (watch->client.show_progress) watch->client.show_progress(watch->client.context, progress);
    if (watch->is_cancelled) return pt_fail(error, PT_CONFLICT, "the simulation was cancelled");
    return pt_turn_is_wanted(&(pt_turn){.client = watch->client}, error);
}

bool pt_api_simulation(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    (void)app;
    if (!pt_request_is_plain(request, error)) return false;
    pthread_mutex_lock(&mutex);
    pt_watch *watch = *link_to(request->id);
    double progress = watch ? watch->progress : -1;
    if (watch && request->method == PT_DELETE) watch->is_cancelled = true;
    pthread_mutex_unlock(&mutex);
    if (progress < 0)
        return pt_fail(error, PT_NOT_FOUND, "no simulation named \"%s\" is running", request->id);
    pt_out_object(&reply->out, NULL);
    pt_out_number(&reply->out, "progress", progress);
    pt_out_end(&reply->out);
    return true;
}
