/* The steady state of workers that both prefill and decode, under requests that arrive at a rate. */
#pragma once

#include "serve/fleet.h"

pt_serving pt_serve_paced(const pt_workers *workers, const pt_workload *workload, int room, pt_rate rate);

/* The mean wait at one server that takes a fixed time over each job, by Kingman's formula. */
double pt_queue_seconds(double utilisation, double service_seconds, double variability);

/* Step times are costed at a few batches, each about half as large again as the last, and are straight
 * between them. This is the one after `batch`, up to `room`. */
int pt_next_knot(const pt_deployment *deployment, int batch, int room);
