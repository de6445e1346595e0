#include "jobs/queue.h"

#include <stdlib.h>
#include <unistd.h>

#include "jobs/child.h"
#include "jobs/job.h"

enum { LISTING_SECONDS = 20 };

struct pt_queue {
    pt_store *store;
    pthread_t runner;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    atomic_bool closing;
    atomic_int count;                 /* so that reading it never waits for a run to be stored */
    pt_job *jobs[PT_MAX_QUEUED_JOBS]; /* the first belongs to the runner */

    pthread_mutex_t listing_mutex;
    pt_adapter_list adapters;
    pt_kernel_calls kernel_calls;
};

static int position_of(const pt_queue *queue, int64_t id) {
    for (int i = 0; i < queue->count; i++)
        if (queue->jobs[i]->id == id) return i;
    return -1;
}

static void remove_job(pt_queue *queue, int position) {
    pt_job_free(queue->jobs[position]);
    queue->count--;
    for (int i = position; i < queue->count; i++) queue->jobs[i] = queue->jobs[i + 1];
    pthread_cond_broadcast(&queue->changed);
}

static void *run_jobs(void *context) {
    pt_queue *queue = context;
    pthread_mutex_lock(&queue->mutex);
    while (queue->count || !atomic_load(&queue->closing)) {
        if (!queue->count) {
            pthread_cond_wait(&queue->changed, &queue->mutex);
            continue;
        }
        pt_job *job = queue->jobs[0];
        pthread_mutex_unlock(&queue->mutex);
        pt_job_run(job, queue->store);
        pthread_mutex_lock(&queue->mutex);
        remove_job(queue, 0);
    }
    pthread_mutex_unlock(&queue->mutex);
    return NULL;
}

static void free_queue(pt_queue *queue) {
    pthread_mutex_destroy(&queue->mutex);
    pthread_mutex_destroy(&queue->listing_mutex);
    pthread_cond_destroy(&queue->changed);
    free(queue);
}

pt_queue *pt_queue_open(pt_store *store, pt_error *error) {
    pt_queue *queue = calloc(1, sizeof *queue);
    if (queue) {
        queue->store = store;
        queue->kernel_calls.folder =
            access(pt_store_folder(store), W_OK) == 0 ? pt_store_folder(store) : NULL;
        pthread_mutex_init(&queue->mutex, NULL);
        pthread_mutex_init(&queue->listing_mutex, NULL);
        pthread_cond_init(&queue->changed, NULL);
        if (pthread_create(&queue->runner, NULL, run_jobs, queue) == 0) return queue;
        free_queue(queue);
    }
    pt_error_set(error, PT_INTERNAL, "the thread that runs benchmarks could not start");
    return NULL;
}

static void stop_job(pt_job *job, pt_run_status status) {
    if (atomic_load(&job->stop)) return;
    job->stop_status = status;
    atomic_store(&job->stop, true);
}

void pt_queue_close(pt_queue *queue) {
    if (!queue) return;
    pthread_mutex_lock(&queue->mutex);
    atomic_store(&queue->closing, true);
    for (int i = 0; i < queue->count; i++) stop_job(queue->jobs[i], PT_RUN_INTERRUPTED);
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->mutex);
    pthread_join(queue->runner, NULL);
    free_queue(queue);
}

/* Only success is remembered, so that a driver installed meanwhile is found. */
bool pt_queue_adapters(pt_queue *queue, pt_adapter_list *adapters, pt_error *error) {
    pthread_mutex_lock(&queue->listing_mutex);
    if (!queue->adapters.count) {
        pt_child worker;
        pt_message message = {.kind = PT_MESSAGE_LIST};
        if (pt_child_start(&worker, &queue->closing, error) &&
            pt_child_ask(&worker, &message, LISTING_SECONDS, error))
            queue->adapters = message.adapters;
        pt_child_end(&worker);
    }
    *adapters = queue->adapters;
    pthread_mutex_unlock(&queue->listing_mutex);
    return adapters->count;
}

pt_kernel_calls *pt_queue_kernel_calls(pt_queue *queue) {
    return &queue->kernel_calls;
}

bool pt_queue_check_target(pt_queue *queue, const pt_bench_target *target, pt_error *error) {
    pt_adapter_list adapters;
    if (target->backend != PT_BACKEND_WEBGPU) return true;
    if (!pt_queue_adapters(queue, &adapters, error))
        return pt_fail(error, PT_UNAVAILABLE, "`backend` webgpu is not available: %s", error->text);
    return target->adapter < adapters.count ||
           pt_refuse(error, "adapter", "is %d; it must be from 0 to %d. `GET /api/v1/backends` lists them",
                     target->adapter, adapters.count - 1);
}

bool pt_queue_submit(pt_queue *queue, const pt_bench_request *request, pt_stepped_model *stepped, int64_t *id,
                     pt_error *error) {
    if (!pt_job_admit(request, stepped, error) || !pt_queue_check_target(queue, &request->target, error))
        return false;
    pthread_mutex_lock(&queue->mutex);
    pt_job *job = NULL;
    if (queue->count < PT_MAX_QUEUED_JOBS)
        job = pt_job_new(queue->store, request, stepped, error);
    else
        pt_error_set(error, PT_BUSY, "the queue holds its limit of %d benchmarks; wait, or cancel one",
                     PT_MAX_QUEUED_JOBS);
    if (job) {
        *id = job->id;
        queue->jobs[queue->count++] = job;
        pthread_cond_broadcast(&queue->changed);
    }
    pthread_mutex_unlock(&queue->mutex);
    return job;
}

int pt_queue_length(pt_queue *queue) {
    return atomic_load(&queue->count);
}

bool pt_queue_cancel(pt_queue *queue, int64_t id) {
    pthread_mutex_lock(&queue->mutex);
    int position = position_of(queue, id);
    if (position >= 0) stop_job(queue->jobs[position], PT_RUN_CANCELLED);
    if (position > 0) {
        pt_job_run(queue->jobs[position], queue->store);
        remove_job(queue, position);
    }
    while (position_of(queue, id) >= 0) pthread_cond_wait(&queue->changed, &queue->mutex);
    pthread_mutex_unlock(&queue->mutex);
    return position >= 0;
}

pt_browser_mailbox *pt_queue_borrow_mailbox(pt_queue *queue, int64_t id) {
    pthread_mutex_lock(&queue->mutex);
    int position = position_of(queue, id);
    bool found = position >= 0 && queue->jobs[position]->request.target.backend == PT_BACKEND_BROWSER;
    return found ? &queue->jobs[position]->mailbox : NULL;
}

void pt_queue_return_mailbox(pt_queue *queue) {
    pthread_mutex_unlock(&queue->mutex);
}
