#include "serve/fleet.h"

#include <math.h>

#include "serve/paced.h"
#include "serve/split.h"

double pt_workers_devices(const pt_workers *w) {
    return w->deployment ? (double)w->replicas * pt_setup_devices(&w->deployment->placement.setup) : 0;
}

double pt_fleet_devices(const pt_fleet *fleet) {
    return pt_workers_devices(&fleet->decode) + pt_workers_devices(&fleet->prefill);
}

static double hourly_price(const pt_workers *w) {
    return pt_workers_devices(w) * w->price_per_hour;
}

double pt_fleet_price_per_hour(const pt_fleet *fleet) {
    double decode = hourly_price(&fleet->decode), prefill = hourly_price(&fleet->prefill);
    return decode > 0 && (prefill > 0 || !pt_is_split(fleet)) ? decode + prefill : 0;
}

static const pt_hardware *hardware_of(const pt_workers *w) {
    return &pt_main_pool(&w->deployment->placement.setup)->hardware;
}

bool pt_is_of_one_device(const pt_fleet *fleet) {
    return !pt_is_split(fleet) || pt_same_hardware(hardware_of(&fleet->decode), hardware_of(&fleet->prefill));
}

/* How many neighbouring devices a cache may cross. Unlike devices are in different machines. */
static int transfer_span(const pt_fleet *fleet) {
    return pt_is_of_one_device(fleet) ? (int)fmin(pt_fleet_devices(fleet), INT32_MAX) : INT32_MAX;
}

void pt_warn_of_transfer(const pt_fleet *fleet, pt_warnings *warnings) {
    const pt_hardware *decode = hardware_of(&fleet->decode), *prefill = hardware_of(&fleet->prefill);
    if (pt_is_of_one_device(fleet))
        pt_hardware_warn_of_link(decode, transfer_span(fleet), warnings);
    else if (decode->node_link_bytes_per_s <= 0 || prefill->node_link_bytes_per_s <= 0)
        pt_warn(warnings,
                "The two fleets are in different machines, and a profile has no node_link_gb_s; %.3g GB/s "
                "for each "
                "device is assumed between them.",
                fmin(pt_hardware_link(decode, INT32_MAX), pt_hardware_link(prefill, INT32_MAX)) / 1e9);
}

/* Every device moves its own part at once. */
static double moving_seconds(const pt_fleet *fleet, const pt_workers *end, int tokens) {
    const pt_placement *p = &end->deployment->placement;
    pt_need need = pt_need_at(p, &(pt_workload){.batch = 1, .context = tokens}, p->sites[0]);
    double share = pt_engine_of(end->deployment)->constants[PT_DIRECT_BANDWIDTH];
    return (need.kv_bytes + need.state_bytes) /
           (pt_hardware_link(hardware_of(end), transfer_span(fleet)) * share);
}

double pt_transfer_seconds(const pt_fleet *fleet, int tokens) {
    return fmax(moving_seconds(fleet, &fleet->prefill, tokens),
                moving_seconds(fleet, &fleet->decode, tokens));
}

/* The users are dealt out evenly, so some replicas may have one fewer. The times are those of the fullest. */
static pt_serving serve_replicas(const pt_workers *w, const pt_workload *workload, int room) {
    pt_workload each = *workload;
    each.batch = (int)pt_ceil_div(workload->batch, w->replicas);
    pt_serving s = pt_serve(w->deployment, &each, room);
    s.running = (int)pt_min(workload->batch, (int64_t)s.running * w->replicas);
    each.batch--;
    int fuller = workload->batch - each.batch * w->replicas;
    s.tokens_per_s *= fuller;
    if (each.batch && fuller < w->replicas)
        s.tokens_per_s += (w->replicas - fuller) * pt_serve(w->deployment, &each, room).tokens_per_s;
    return s;
}

pt_serving pt_fleet_serve(const pt_fleet *fleet, const pt_workload *workload, int room) {
    return pt_is_split(fleet) ? pt_serve_split(fleet, workload, room)
                              : serve_replicas(&fleet->decode, workload, room);
}

pt_serving pt_fleet_serve_rate(const pt_fleet *fleet, const pt_workload *workload, int room, pt_rate rate) {
    return pt_is_split(fleet) ? pt_serve_split_rate(fleet, workload, room, rate)
                              : pt_serve_paced(&fleet->decode, workload, room, rate);
}

pt_token_prices pt_prices_per_million(const pt_fleet *fleet, const pt_workload *workload,
                                      const pt_serving *serving) {
    double hourly = pt_fleet_price_per_hour(fleet), whole = hourly / 3600 * 1e6 / serving->tokens_per_s;
    if (hourly == 0) return (pt_token_prices){0};
    double on_input = pt_is_split(fleet) ? hourly_price(&fleet->prefill) / hourly : serving->prefill_share;
    return (pt_token_prices){whole, on_input * whole * workload->output_tokens / workload->prompt_tokens,
                             (1 - on_input) * whole};
}
