/* The search for the cheapest set-ups: each device in each number format at each degree of parallelism. */
#pragma once

#include "serve/capacity.h"

/* Unasked, there is no point in trying a format that leaves more than this of the model's own size. */
#define PT_WORTHWHILE_SHRINKAGE 0.9

typedef struct {
    pt_hardware hardware;
    pt_engine engines[PT_PACKING_COUNT]; /* that would run weights of each packing there */
    double price_per_hour;               /* of one device; 0: none given */
} pt_offer;

typedef struct {
    const pt_model *model;  /* in its own formats */
    pt_setup setup;         /* what all candidates share: not the device, the engine, nor the split */
    bool leaves_cache_open; /* each engine makes its own, whatever the set-up's */
    const pt_pool *host;    /* for the cards whose engine is the same as its own; or NULL */
    pt_workload workload;
    pt_targets targets;
    int max_devices; /* in one replica */
    int offer_count;
    const pt_offer *offers;
    int scheme_count; /* 0: each engine's own list */
    int schemes[PT_MAX_TRIED_SCHEMES];
    pt_warnings *obstacles;                            /* collects why engines would not start */
    bool (*may_go_on)(void *context, pt_error *error); /* asked before each offer */
    void *context;
} pt_search;

typedef struct {
    const pt_offer *offer;
    const pt_engine *engine;
    int scheme, tensor_parallel, expert_parallel, pipeline_parallel;
    bool has_host;
    int64_t devices; /* of all replicas */
    pt_capacity_plan plan;
} pt_candidate;

/* The most units of work that the search takes. */
double pt_search_work(const pt_search *search);

/* Keeps each offer's best split for each format, of those that its engine would take, so `found` needs room
 * for PT_MAX_TRIED_SCHEMES an offer. Those that meet the targets come first, cheapest first; then the others,
 * nearest first. */
bool pt_search_setups(const pt_search *search, pt_candidate *found, int *count, pt_error *error);
