/* The most that one deployment can serve within latency targets. */
#pragma once

#include "cost/effort.h"
#include "serve/fleet.h"

/* 0 is no target. */
typedef struct {
    double first_token_seconds, per_token_seconds;
} pt_targets;

typedef enum {
    PT_LIMIT_NONE,
    PT_LIMIT_MEMORY,
    PT_LIMIT_FIRST_TOKEN,
    PT_LIMIT_PER_TOKEN,
    PT_LIMIT_SEQUENCES,
    PT_LIMIT_ENGINE,
    PT_LIMIT_THROUGHPUT
} pt_limit;
extern const char *const pt_limit_names[];

typedef struct {
    int users;      /* 0: not even one is served within the targets */
    pt_limit limit; /* what stops one more */
    double miss;    /* if there are none, by what factor: 1.2 is 20% over */
} pt_most_users;

/* `workers` is the fleet's decode deployment, whose open choices are made again for each load that is tried.
 */
bool pt_find_most_users(pt_deployment *workers, const pt_fleet *fleet, pt_workload workload,
                        const pt_targets *targets, pt_most_users *most, pt_error *error);

/* The most units of work that it takes. */
double pt_capacity_work(const pt_effort *effort);
