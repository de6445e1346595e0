/* What a plan's reader should know of its set-ups, and of how far the search went. */
#include "api/plan.h"
#include "api/speculation.h"

static void warn_of_engine(const pt_team *team, pt_warnings *warnings) {
    const pt_engine *engine = pt_team_engine(team);
    if (engine->traits->is_roofline)
        pt_warn(warnings, "Set-ups whose engine is %s are a best case, not a forecast.", engine->id);
    else if (team->offer->rows_measured[team->packing])
        return;
    else if (engine->devices_measured <= 1)
        pt_warn(warnings,
                "For some set-ups the engine was never timed on the device, and on one other of its "
                "class at most, so it may not run there.");
    else
        pt_warn(warnings, "For some set-ups the engine was never timed on the device, so its constants come "
                          "from others of the class.");
}

static void warn_of_team(const pt_team *team, pt_warnings *warnings) {
    int devices = pt_layout_devices(team->layout);
    warn_of_engine(team, warnings);
    if (devices > 1) pt_hardware_warn_of_link(&team->offer->hardware, devices, warnings);
}

void pt_plan_warn_of_setup(pt_plan *p, const pt_candidate *c, const pt_fleet *fleet) {
    pt_scenario *s = p->scenario;
    warn_of_team(&c->decode, &p->warnings);
    if (c->prefill.offer) {
        warn_of_team(&c->prefill, &p->warnings);
        pt_warn_of_transfer(fleet, &p->warnings);
    }
    if (c->meets && c->is_simulated && pt_missed_goal(&c->simulated, p->search.goals, &(double){0}))
        pt_warn(&p->warnings, "Some set-ups keep the targets in the steady state, and miss them by under "
                              "5%% in the simulator. Give a `percentile` to have the simulator decide.");
    if (!c->decode.layout.draft_tokens) return;
    s->warnings.count = 0;
    pt_warn_of_speculation(s);
    pt_warn_all(&p->warnings, &s->warnings);
}

void pt_plan_warn_of_search(pt_plan *p) {
    const pt_search_result *found = &p->found;
    if (!found->meeting && found->listed)
        pt_warn(&p->warnings,
                "No set-up meets the targets, however many replicas share the load. The nearest are listed.");
    int unconfirmed = 0;
    for (int i = 0; i < found->listed; i++) unconfirmed += !found->candidates[i].is_simulated;
    if (unconfirmed && (!p->search.users || p->search.goals.percentile > 0))
        pt_warn(&p->warnings,
                "Of the set-ups listed, %d did not go through the simulator. They rest on the steady state, "
                "which knows only means, and may need more workers; try only their devices to have "
                "them confirmed.",
                unconfirmed);
    int doubtful = 0;
    for (int i = 0; i < found->listed; i++)
        doubtful += found->candidates[i].hoped_cost > 0 || found->candidates[i].has_untried_rivals;
    if (doubtful)
        pt_warn(
            &p->warnings,
            "The simulator made %d of the set-ups listed dearer, and not all the other layouts that may now "
            "be cheaper were tried. Try one device, or fewer formats or layouts.",
            doubtful);
    if (!found->meeting || p->q.weights) pt_warn_all(&p->warnings, &p->obstacles);
    if (found->offers_left_out)
        pt_warn(&p->warnings,
                "The search reached its limit of work, and left out the %d devices with least "
                "bandwidth for their price. Try fewer devices, formats or layouts.",
                found->offers_left_out);
    else if (found->is_cut_short)
        pt_warn(&p->warnings, "The search reached its limit of work, so better set-ups may be missing. Try "
                              "fewer devices, formats or layouts.");
}
