/* /serving's answer from the simulator: at a rate, with users, or for a trace. */
#pragma once

#include "api/serving_options.h"
#include "api/simulations.h"
#include "formats/traffic/trace_file.h"

typedef struct {
    pt_scenario *scenario;
    pt_serving_options options;
    const pt_trace_file *trace; /* or NULL */
    pt_watch watch;
    double progress;  /* that was made before the simulator starts */
    double most_work; /* for a trace, which has taken its turn already */
} pt_traffic_question;

bool pt_answer_traffic(pt_out *out, pt_traffic_question *question, pt_error *error);

/* Of the outcome at the load that was asked for. */
void pt_warn_of_traffic(const pt_traffic_question *question, const pt_simulated *result);
