/* Counts of requests, and the state of the process, in Prometheus's text format. Any thread may call. */
#pragma once

#include "api/app.h"

typedef struct pt_metrics pt_metrics;

/* NULL if memory ran out. Release it with free. */
pt_metrics *pt_metrics_new(void);

/* `route` is NULL for a request that reached none. */
void pt_metrics_count(pt_metrics *metrics, const pt_route *route, int status, double seconds);

void pt_metrics_write(pt_metrics *metrics, const pt_app *app, int connections, pt_out *out);
