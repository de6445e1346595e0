/* How much is simulated, and so what it costs us. */
#include "serve/split.h"
#include "serve/traffic/rig.h"

/* A run measures so many requests, or spans so many lives of one; unless that would be too many chunks. */
enum { USUAL_REQUESTS = 10000, SATURATING_REQUESTS = 3000, FEW_REQUESTS = 200 };
enum { USUAL_LIVES = 20, LEAST_LIVES = 2, AMPLE_FACTOR = 4, AMPLE_CHUNKS = 200000 };

/* That a request takes in a split fleet, beyond those that it would on one worker. */
enum { HANDOVER_STRETCHES = 4 };

/* Units of work for a stretch and for a block of a prefix; and the entries of a step table that a run fills.
 */
static const double STRETCH_WORK = 0.25, BLOCK_WORK = 0.1, FILLED_ENTRIES = 2000;

/* One worker of the rarer kind, and its share of the others. Rounding gives it too many prefill workers, and
 * what they read beyond its share goes elsewhere. A trace is too uneven for a part to stand for the whole. */
pt_fleet_cell pt_cell_at_a_rate(const pt_fleet *fleet, const pt_demand *demand) {
    int prefill = fleet->prefill.replicas, decode = fleet->decode.replicas;
    if (demand->recording) return (pt_fleet_cell){prefill, decode, 1, 1};
    if (!pt_is_split(fleet)) return (pt_fleet_cell){0, 1, 1.0 / decode, 1};
    pt_fleet_cell cell = {(int)pt_ceil_div(prefill, decode), (int)pt_max(decode / prefill, 1), 0, 0};
    cell.share = (double)cell.prefill / prefill;
    cell.stayed = (double)cell.decode / decode / cell.share;
    return cell;
}

pt_fleet_cell pt_cell_with_users(const pt_fleet *fleet) {
    int cells = fleet->decode.replicas;
    for (int rest = fleet->prefill.replicas; rest;) {
        int next = cells % rest;
        cells = rest;
        rest = next;
    }
    return (pt_fleet_cell){fleet->prefill.replicas / cells, fleet->decode.replicas / cells, 1.0 / cells, 1};
}

/* By Little's law, at the rate that the slower kind of worker allows. */
double pt_cell_crowd(const pt_fleet *fleet, pt_fleet_cell cell, const pt_workload *usual) {
    int each = pt_crowd_of(fleet->decode.deployment, usual);
    if (!pt_is_split(fleet)) return (double)each * cell.decode;
    pt_rate fed = {pt_prefill_capacity(fleet, usual), 0};
    pt_serving full = pt_fleet_serve_rate(fleet, usual, each, fed);
    double rate = fmin(fed.requests_per_s, full.running / (full.request_seconds - full.first_token_seconds));
    return rate * full.request_seconds * cell.decode / fleet->decode.replicas;
}

static double chunks_of(const pt_deployment *reader, const pt_workload *usual) {
    return ((double)usual->cached_tokens + usual->prompt_tokens) / reader->placement.setup.chunk_tokens;
}

/* As many as are wanted, from the usual number to a few times that. */
static int enough_requests(const pt_demand *demand, const pt_deployment *reader, double usual,
                           double wanted) {
    double ample = fmin(AMPLE_FACTOR * usual, AMPLE_CHUNKS / chunks_of(reader, &demand->workload));
    return (int)fmax(fmin(fmax(usual, wanted), ample), FEW_REQUESTS);
}

static int capped(const pt_demand *demand, int requests) {
    return demand->most_requests ? (int)pt_min(requests, demand->most_requests) : requests;
}

int pt_measured_requests(const pt_demand *demand, const pt_deployment *reader, double crowd) {
    if (demand->requests) return demand->requests;
    double steady = fmax(USUAL_LIVES * crowd, USUAL_REQUESTS * pt_variability(demand));
    double enough = enough_requests(demand, reader, USUAL_REQUESTS, steady);
    return capped(demand, (int)fmin(fmax(enough, LEAST_LIVES * crowd), PT_MAX_DRAWN_REQUESTS));
}

/* No arrivals are left to chance there, so fewer do. */
int pt_saturating_requests(const pt_demand *demand, const pt_deployment *reader, int crowd) {
    int enough = enough_requests(demand, reader, SATURATING_REQUESTS, USUAL_LIVES * crowd);
    return (int)pt_max(capped(demand, enough), crowd);
}

int pt_warming_requests(int measured, double crowd) {
    return (int)fmin(fmax(crowd, fmin(2 * crowd, measured / 2.0)) + fmin(measured, USUAL_REQUESTS) / 10 + 1,
                     INT32_MAX / 2);
}

static double knots_of(const pt_workload *usual) {
    return 2 * log2(1 + (double)usual->output_tokens / usual->prompt_tokens);
}

/* A request's arrival, its chunks and its end each take one, and so does each knot that its context passes.
 */
double pt_foreseen_stretches(const pt_deployment *reader, const pt_workload *usual, double requests) {
    return requests * (3 + chunks_of(reader, usual) + knots_of(usual));
}

/* With those that come before the measured ones, and those that come while the last of them finish. */
static double drawn_requests(int measured, double crowd) {
    return measured + pt_warming_requests(measured, crowd) + 2 * crowd;
}

/* The knots are those of a batch's mean context, which hardly moves in a crowd. So they do not count for the
 * requests that are there only because of one. */
static double work_of(const pt_fleet *fleet, const pt_demand *demand, double requests, double uncrowded) {
    const pt_recording *recording = demand->recording;
    pt_workload usual = pt_lengths_of(demand).mean;
    double stretches = pt_foreseen_stretches(pt_reader_of(fleet), &usual, requests) -
                       (requests - uncrowded) * knots_of(&usual) +
                       pt_is_split(fleet) * HANDOVER_STRETCHES * requests;
    double blocks = recording ? requests * recording->prefix_count / recording->count : 0;
    return STRETCH_WORK * stretches + BLOCK_WORK * (1 + pt_is_split(fleet)) * blocks;
}

double pt_run_work(const pt_fleet *fleet, const pt_demand *demand, int users, double load) {
    if (demand->recording) return work_of(fleet, demand, demand->recording->count, demand->recording->count);
    pt_workload usual = pt_lengths_of(demand).mean;
    pt_fleet_cell cell = pt_cell_at_a_rate(fleet, demand);
    double crowd = pt_cell_crowd(fleet, cell, &usual) / cell.stayed;
    int measured = pt_measured_requests(demand, pt_reader_of(fleet), crowd);
    double own_users = users * pt_cell_with_users(fleet).share;
    int played = (int)fmin(fmax(measured, LEAST_LIVES * own_users), INT32_MAX);
    return work_of(fleet, demand, drawn_requests(played, users ? own_users : load * crowd),
                   drawn_requests(measured, 0));
}

double pt_simulator_work(const pt_effort *effort, const pt_fleet *fleet, const pt_demand *demand, int runs) {
    pt_workload usual = pt_lengths_of(demand).mean;
    int crowd = pt_crowd_of(fleet->decode.deployment, &usual);
    int measured = pt_saturating_requests(demand, pt_reader_of(fleet), crowd);
    double recorded = demand->recording ? demand->recording->count : 0;
    double saturating = work_of(fleet, demand, recorded + drawn_requests(measured, crowd),
                                recorded + drawn_requests(measured, 0));
    return saturating + sqrt(runs + 1) * FILLED_ENTRIES * effort->step + PT_ROOM_KNOTS * effort->fitting;
}
