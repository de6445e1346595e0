/* The search for the cheapest set-ups: each device in each number format in each layout, as replicas or as
 * two fleets. Its parts are in plan/. */
#pragma once

#include "serve/traffic/simulator.h"

/* Unasked, there is no point in trying a format that leaves more than this of the model's own size. */
#define PT_WORTHWHILE_SHRINKAGE 0.9

enum { PT_MAX_WORKER_DEVICES = 256, PT_MAX_FRONTIER_DEVICES = 32, PT_MAX_FRONTIER_POINTS = 32 };

typedef struct {
    pt_hardware hardware;
    pt_engine engines[PT_PACKING_COUNT]; /* that would run weights of each packing there */
    int rows_measured[PT_PACKING_COUNT]; /* timings of each of those on this very device */
    double price_per_hour;               /* of one device; 0: none given */
} pt_offer;

/* The ways of using several devices, besides replicas. */
typedef enum { PT_BY_TENSOR, PT_BY_EXPERT, PT_BY_STAGE, PT_BY_REQUEST, PT_BY_PHASE, PT_WAY_COUNT } pt_way;
extern const char *const pt_way_names[];

typedef struct {
    const pt_model *model;  /* in its own formats, as is any draft model of the set-up's */
    pt_setup setup;         /* what all candidates share: not the device, the engine, nor the layout */
    bool leaves_cache_open; /* each engine makes its own, whatever the set-up's */
    bool leaves_draft_open; /* a few lengths of draft are tried, and none */
    const pt_pool *host;    /* for the cards whose engine is the same as its own; or NULL */

    pt_demand demand;
    int users;             /* requests in flight, over all replicas; */
    double requests_per_s; /* or else a rate */
    pt_latency_goals goals;

    int offer_count;
    const pt_offer *offers;
    int scheme_count; /* 0: each engine's own list */
    int schemes[PT_MAX_TRIED_SCHEMES];
    unsigned ways;   /* a bit for each pt_way that may be used */
    int max_devices; /* in one worker */

    int listed;           /* so many of the best are wanted */
    int confirmed;        /* the most of those that go through the simulator */
    int frontier_devices; /* 0: no frontier is wanted */

    double most_work;                                  /* in the units of effort.h */
    pt_warnings *obstacles;                            /* collects why engines would not start */
    bool (*may_go_on)(void *context, pt_error *error); /* asked now and then */
    void *context;
} pt_search;

/* How one worker's devices share the model. */
typedef struct {
    int tensor_parallel, expert_parallel, pipeline_parallel, draft_tokens;
    bool data_parallel_attention;
} pt_worker_layout;

static inline int pt_layout_devices(pt_worker_layout layout) {
    return layout.tensor_parallel * layout.pipeline_parallel;
}

/* Workers that are all alike. */
typedef struct {
    const pt_offer *offer;
    pt_packing packing; /* which chooses among the offer's engines */
    int scheme;
    pt_worker_layout layout;
    int replicas;
} pt_team;

static inline const pt_engine *pt_team_engine(const pt_team *team) {
    return &team->offer->engines[team->packing];
}

typedef struct {
    pt_team decode;  /* which also prefill, unless there are the next */
    pt_team prefill; /* zeroed if there are none */
    bool has_host;
    int placed_for; /* the requests at once for which the host's share of the layers was chosen */
    int users;      /* that the figures are of; 0: they are of the search's rate */
    pt_serving
        serving; /* of the whole fleet: its steady state, or at a rate the simulator's means if it ran */
    pt_token_prices prices; /* of a point of a frontier */

    bool meets;
    double miss;    /* if it does not, by what factor: 1.2 is 20% over */
    pt_limit limit; /* then, what it misses; else, once it is listed, what stops one user more */
    int max_batch;  /* once it is listed: the most users for each decode worker that keep the targets */
    bool is_tight;  /* the margin by which it starts */

    bool is_settled; /* false: all that is known is that it meets the targets, and costs more than those
                        listed */
    bool is_put_to_test, is_simulated; /* the simulator may not have been able to run it */
    pt_simulated simulated;
    /* If the simulator made it dearer, and other layouts have yet to be tried: what it cost before. Else 0.
     */
    double hoped_cost;
    bool has_untried_rivals; /* the work ran out before those were done with */
} pt_candidate;

static inline double pt_candidate_devices(const pt_candidate *c) {
    return (double)c->decode.replicas * pt_layout_devices(c->decode.layout) +
           (double)c->prefill.replicas * pt_layout_devices(c->prefill.layout);
}

/* What each user's speed costs on one device. */
typedef struct {
    int count;
    pt_candidate points[PT_MAX_FRONTIER_POINTS]; /* the slowest and cheapest first */
} pt_frontier;

typedef struct {
    /* The best for each offer and format. Those that meet the targets come first, cheapest first; then the
     * others, nearest first. */
    pt_candidate *candidates;
    int count, meeting, listed; /* the last is how many of those that meet them are complete */
    pt_frontier *frontiers;
    int frontier_count;
    int offers_left_out; /* the least promising, when the work ran out */
    bool is_cut_short;   /* it ran out somewhere in the search or the frontier */
} pt_search_result;

/* The most units of work that the search takes. It is past `most_work` only if not even a few layouts of each
 * device and format could be tried within that. */
double pt_search_work(const pt_search *search);

/* Release the result even after a failure. */
bool pt_search_setups(const pt_search *search, pt_search_result *found, pt_error *error);
void pt_search_result_release(pt_search_result *found);
