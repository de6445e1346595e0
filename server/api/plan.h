/* A plan in the making, which the files plan*.c share. */
#pragma once

#include "api/scenario.h"
#include "serve/search.h"

enum { PT_MAX_OFFERS = 256 };

/* The JSON is borrowed from the request. */
typedef struct {
    const cJSON *hardware, *weights, *prices, *layouts;
    int users, max_devices, limit, confirm, frontier_devices, arrivals;
    double requests_per_s, burstiness, length_spread;
    double first_token_seconds, per_token_seconds, tokens_per_s_per_user, percentile;
    bool frontier;
} pt_plan_question;

typedef struct {
    const cJSON *fields; /* the request's */
    pt_plan_question q;
    pt_scenario *scenario;
    pt_search search;
    pt_pool host;
    cJSON *own_ids; /* the list of devices, if the request has none */
    pt_offer offers[PT_MAX_OFFERS];
    const cJSON *devices[PT_MAX_OFFERS]; /* how each offer was named */
    pt_search_result found;
    cJSON *prefill_fields; /* which the scenario borrows, while it stands for a split fleet */
    pt_warnings warnings;  /* not the scenario's, which would be of every set-up listed */
    pt_warnings obstacles;
} pt_plan;

/* Fills in the search's offers and its host. */
bool pt_plan_read_offers(pt_plan *plan, pt_error *error);

/* The fields that give /serving that set-up, and those of them that are its `prefill_fleet`. */
void pt_plan_write_scenario(pt_out *out, const pt_plan *plan, const pt_candidate *candidate);
void pt_plan_write_prefill_fields(pt_out *out, const char *key, const pt_plan *plan, const pt_team *prefill);

/* The members that say how a worker is split. */
void pt_plan_write_layout(pt_out *out, pt_worker_layout layout);

/* For the first, the plan's scenario must have become that set-up. */
void pt_plan_warn_of_setup(pt_plan *plan, const pt_candidate *candidate, const pt_fleet *fleet);
void pt_plan_warn_of_search(pt_plan *plan);

bool pt_plan_write_reply(pt_out *out, pt_plan *plan, pt_error *error);
