/* Benchmarks wait here, and one thread runs them in turn. Any thread may call. */
#pragma once

#include "jobs/browser_mailbox.h"
#include "jobs/kernel_call.h"
#include "jobs/stepped_model.h"
#include "store/store.h"

enum { PT_MAX_QUEUED_JOBS = 16 }; /* the running one included */

typedef struct pt_queue pt_queue;

/* NULL on failure. The store must outlive the queue. */
pt_queue *pt_queue_open(pt_store *store, pt_error *error);
/* What has not finished is recorded as interrupted. */
void pt_queue_close(pt_queue *queue);

/* Refuses what could not run, at once. Otherwise it takes `stepped` over, which is NULL but for scope token.
 */
bool pt_queue_submit(pt_queue *queue, const pt_bench_request *request, pt_stepped_model *stepped, int64_t *id,
                     pt_error *error);

int pt_queue_length(pt_queue *queue);

/* Returns once the job is recorded as ended. False if it is not in this queue. */
bool pt_queue_cancel(pt_queue *queue, int64_t id);

/* The mailbox of a browser's job, or NULL if there is no such job in this queue. The queue stands still until
 * pt_queue_return_mailbox, which must follow either way. */
pt_browser_mailbox *pt_queue_borrow_mailbox(pt_queue *queue, int64_t id);
void pt_queue_return_mailbox(pt_queue *queue);

/* For work that does not wait in the queue. */
pt_kernel_calls *pt_queue_kernel_calls(pt_queue *queue);

/* Refuses a native WebGPU adapter that is not there. */
bool pt_queue_check_target(pt_queue *queue, const pt_bench_target *target, pt_error *error);

/* The native WebGPU adapters, or why there are none. */
bool pt_queue_adapters(pt_queue *queue, pt_adapter_list *adapters, pt_error *error);
