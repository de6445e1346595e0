/* What the parts of a search share: the model in each format, the workers that are made of it, and the count
 * of the work that is left. */
#pragma once

#include "serve/plan/layouts.h"

/* The model in one scheme. */
typedef struct {
    pt_model *model, *draft; /* the second only if the draft is a model of its own */
    pt_packing packing;
    pt_model_bulk bulk;
    double weight_bytes;
} pt_stock;

/* What the search for a runner-up leaves out. Zeroed, nothing. */
enum { PT_MOST_RIVALS = 16 };
typedef struct {
    unsigned ways; /* a bit for each pt_way */
    int count;
    struct {
        pt_worker_layout decode, prefill;
    } fleets[PT_MOST_RIVALS]; /* with any draft */
} pt_barred;

/* A failure closes it, and each of its functions then does nothing, so only the last caller need check. */
typedef struct {
    const pt_search *search;
    pt_latency_goals goals;         /* the search's, unless the simulator has corrected them for a while */
    const pt_barred *barred;        /* or NULL */
    pt_stock stock[PT_MAX_SCHEMES]; /* made when first needed */
    pt_layouts layouts;             /* of the team that is being searched */
    double work_left;               /* for the part of the search that is under way */
    bool lacked_work;               /* for a run of the simulator */
    bool failed;
    pt_error *error;
} pt_workshop;

void pt_workshop_release(pt_workshop *shop);

/* False once it has failed, or its work has run out. This also asks whether the answer is still wanted. */
bool pt_workshop_goes_on(pt_workshop *shop);

static inline bool pt_workshop_is_open(const pt_workshop *shop) {
    return !shop->failed && shop->work_left > 0;
}

/* Notes a failure if `memory` is NULL. Returns it. */
void *pt_workshop_check(pt_workshop *shop, void *memory);

/* A team of one, with no layout yet, for each format that is worth trying on the offer. Returns how many. */
int pt_list_teams(pt_workshop *shop, const pt_offer *offer, pt_team teams[PT_MAX_TRIED_SCHEMES]);

/* Whether a worker with that layout is, and whether a fleet is. Its `prefill` is zeroed if it is not split.
 */
bool pt_is_worker_barred(const pt_workshop *shop, pt_worker_layout layout);
bool pt_is_fleet_barred(const pt_workshop *shop, pt_worker_layout decode, pt_worker_layout prefill);

/* By the size of the weights alone: false only if they cannot fit. */
bool pt_may_hold_weights(const pt_workshop *shop, const pt_team *team);

/* The share of the most that they can finish which the team's workers are planned for. At a rate, they must
 * keep up even if the forecast is out by its whole band. */
double pt_planned_utilisation(const pt_team *team, bool has_users);

/* Of one worker, and of them all: their hourly price, or without prices their devices. */
double pt_worker_cost(const pt_team *team);
double pt_candidate_cost(const pt_candidate *candidate);

/* One of a team's workers, deployed. */
typedef struct {
    pt_team team;
    pt_setup setup; /* which the deployment may borrow */
    pt_deployment deployment;
    pt_effort effort;
    bool only_prefills;
    int room;       /* PT_OPEN until it is asked for */
    int placed_for; /* the requests at once for which open choices were last made */
} pt_specimen;

/* NULL for a layout that the model or the engine does not allow; `obstacles` may then be told why. */
pt_specimen *pt_specimen_new(pt_workshop *shop, const pt_team *team, bool only_prefills,
                             pt_warnings *obstacles);
void pt_specimen_free(pt_specimen *worker);

/* With the longest request, as its role has it. */
pt_memory pt_specimen_memory(pt_workshop *shop, const pt_specimen *worker);

/* How many requests it can run at once; 0 if the longest does not fit. */
int pt_specimen_room(pt_workshop *shop, pt_specimen *worker);

/* How many it does run. An engine is started for its users, but at a rate it keeps its own limit. */
int pt_specimen_seats(pt_workshop *shop, pt_specimen *worker, bool has_users);

/* Makes any open choices again, for so many requests at once. */
bool pt_specimen_arrange(pt_workshop *shop, pt_specimen *worker, int running);

/* A step of so many requests that only decode, at their mean context. */
double pt_specimen_step_seconds(pt_workshop *shop, const pt_specimen *worker, int batch);

/* The tokens that a request gains in such a step, and the steps that it decodes for. */
double pt_specimen_yield(const pt_workshop *shop, const pt_specimen *worker);
double pt_specimen_steps(const pt_workshop *shop, const pt_specimen *worker);
