#include "serve/plan/allowance.h"

#include <math.h>

#include "serve/plan/layouts.h"

/* The steps that may be costed to size a fleet, to find how far a rate may rise, and to trace a layout. */
enum { STEPS_FOR_USERS = 100, STEPS_AT_A_RATE = 600, STEPS_TO_LIMIT_A_RATE = 300, STEPS_TO_TRACE = 200 };

/* Units of work for putting right a set-up that does not pass, and for trying its runners-up. */
static const double MOST_TO_CONFIRM = 3e6;

/* What an answer usually takes in all, and a frontier of that. The simulator gets the rest, or the least. */
static const double USUAL_WORK = 3e6, USUAL_TO_TRACE = 1e6, LEAST_TO_CONFIRM = 6e5;

/* Of the work that there is, the most that these two parts get. The first also gets what no other needs. */
static const double CONFIRMING_SHARE = 0.25, TRACING_SHARE = 0.3;

static int count_schemes(const pt_search *search, const pt_offer *offer) {
    if (search->scheme_count) return search->scheme_count;
    int count = 0;
    while (offer->engines[PT_PACKING_PLAIN].traits->planned_schemes[count]) count++;
    return count;
}

/* Of a worker with a draft if any may have one, and with so many stages. */
static pt_effort effort_of(const pt_search *search, pt_model_bulk bulk, int stages) {
    pt_setup setup = search->setup;
    setup.pipeline_parallel = (int)pt_min(stages, search->model->layer_count);
    if (search->leaves_draft_open) setup.speculation.draft_tokens = 1;
    return pt_effort_of(bulk, &setup, &search->demand.workload);
}

static double trying(const pt_effort *e, double steps) {
    return e->deploying + e->fitting + e->generation + steps * e->step + log2(steps) * e->rearranging;
}

/* For one format on one device. */
typedef struct {
    double least, searching, tracing;
} needs;

static needs needs_of(const pt_search *search, const pt_offer *offer, const pt_effort *usual,
                      const pt_effort *hosted) {
    pt_layouts layouts;
    double most = 0, steps = search->users ? STEPS_FOR_USERS : STEPS_AT_A_RATE;
    for (pt_packing packing = 0; packing < PT_PACKING_COUNT; packing++) {
        if (packing && offer->engines[packing].traits == offer->engines[0].traits) continue;
        pt_list_layouts(search, search->model, &(pt_team){offer, packing, .replicas = 1}, &layouts);
        most = fmax(most, layouts.count);
    }
    /* Pairs of layouts, and the points that are kept, take no more than all the layouts did. */
    needs n = {fmin(most, 4) * trying(usual, 4), 2 * (most + 4) * trying(usual, steps),
               (most + 3 * PT_MAX_FRONTIER_POINTS) * trying(usual, STEPS_TO_TRACE)};
    if (!hosted) return n;
    return (needs){n.least + hosted->deploying + hosted->fitting, n.searching + 4 * trying(hosted, steps),
                   n.tracing + PT_MAX_FRONTIER_POINTS * trying(hosted, STEPS_TO_TRACE)};
}

pt_allowance pt_allowance_of(const pt_search *search) {
    pt_model_bulk bulk = pt_bulk_of(search->model);
    pt_effort usual = effort_of(search, bulk, (int)pt_min(search->max_devices, 8));
    pt_effort hosted = pt_effort_with_choices(effort_of(search, bulk, 1), 1);
    needs all = {0};
    double teams = 0;
    for (const pt_offer *offer = search->offers; offer < search->offers + search->offer_count; offer++) {
        needs n = needs_of(search, offer, &usual, search->host ? &hosted : NULL);
        int schemes = count_schemes(search, offer);
        all.least += schemes * n.least;
        all.searching += schemes * n.searching;
        all.tracing = fmax(all.tracing, schemes * n.tracing);
        teams += schemes;
    }
    const pt_effort *dearest = search->host ? &hosted : &usual;
    double traced = (double)pt_min(search->frontier_devices, search->offer_count);
    double limiting = search->users ? pt_capacity_work(dearest) : trying(dearest, STEPS_TO_LIMIT_A_RATE);
    pt_allowance a = {.listing = fmin(search->listed, teams) * (2 * dearest->deploying + limiting)};
    double left = fmax(search->most_work - a.listing, 0);
    double confirmed = fmin(search->confirmed, teams);
    a.tracing = fmin(traced * all.tracing, TRACING_SHARE * left);
    a.confirming = fmin((confirmed > 0) * MOST_TO_CONFIRM + confirmed * PT_USUAL_TO_CONFIRM,
                        fmax(CONFIRMING_SHARE * left, left - a.tracing - all.searching));
    a.searching = fmax(fmin(all.searching, left - a.confirming - a.tracing), all.least);
    return a;
}

double pt_search_work(const pt_search *search) {
    pt_allowance a = pt_allowance_of(search);
    return floor(a.searching + a.confirming + a.tracing + a.listing);
}

double pt_usual_confirming(const pt_search *search, double searched) {
    return fmax(USUAL_WORK - searched - (search->frontier_devices ? USUAL_TO_TRACE : 0), LEAST_TO_CONFIRM);
}
