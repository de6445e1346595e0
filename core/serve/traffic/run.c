/* One run: requests arrive, go to the workers in turn, cross to a decode worker if the fleet is split, and
 * end.
 *
 * A trace is played once, into an empty fleet. Drawn requests find a fleet that is already about as busy as
 * it will be, and keep coming before and after the ones that are measured. */
#include <stdlib.h>

#include "serve/traffic/tally.h"

typedef struct {
    pt_scheduler worker;
    double link_is_free; /* from that time on */
    int64_t clock;       /* which that time is by */
} post;

/* What the steady state expects to find in the cell. */
typedef struct {
    int running;
    double in_flight;
} crowd;

typedef struct {
    pt_simulator *sim;
    const pt_recording *requests;
    pt_fleet_cell cell;
    int users;          /* of the cell; 0 at a rate */
    double time_scale;  /* of the requests' own gaps */
    int64_t first, end; /* the serial numbers of those that are measured */

    pt_jobs jobs;
    post *posts; /* the decode workers, and then the prefill ones */
    pt_heap
        events; /* a worker's number when its stretch ends; or a job's, negated, when it reaches a worker */
    double now, next_arrival;
    int64_t clock; /* how often it has been restarted */
    int64_t arrived, dealt, handed_over;
    int in_flight;  /* without those that leave early */
    int present;    /* with them */
    int unfinished; /* of the measured ones */
    pt_tally tally;
} run;

static double intake_seconds(const run *r, int id) {
    return pt_intake_seconds(pt_engine_of(pt_reader_of(&r->sim->fleet)), r->jobs.at[id].input_tokens);
}

static int next_worker(run *r, const pt_serving_job *job) {
    if (job->is_handed_over) return (int)(r->handed_over++ % r->cell.decode);
    return r->cell.prefill ? r->cell.decode + (int)(r->dealt++ % r->cell.prefill)
                           : (int)(r->dealt++ % r->cell.decode);
}

static bool deliver(run *r, int id, double time) {
    if (time > r->now) return pt_heap_push(&r->events, time, -id);
    int number = next_worker(r, &r->jobs.at[id]);
    pt_scheduler *w = &r->posts[number].worker;
    double ends = w->stretch.ends;
    pt_scheduler_offer(w, id, r->now);
    return w->stretch.ends == ends || pt_heap_push(&r->events, w->stretch.ends, number);
}

/* 0 if memory runs out. */
static int next_job(run *r) {
    int64_t serial = r->arrived++;
    if (serial == r->first) r->tally.opens = r->now;
    if (serial == r->end) r->tally.closes = r->now;
    pt_serving_job job = pt_make_job(r->sim, r->requests, serial);
    job.arrived = r->now;
    job.leaves_early = ceil((double)(serial + 1) * r->cell.stayed) == ceil((double)serial * r->cell.stayed);
    job.is_measured = serial >= r->first && serial < r->end && !job.leaves_early;
    r->unfinished += job.is_measured;
    r->in_flight += !job.leaves_early;
    r->present++;
    return pt_add_job(&r->jobs, &job);
}

static bool user_sends(run *r) {
    int id = next_job(r);
    return id && deliver(r, id, r->now + intake_seconds(r, id));
}

/* Over months of idleness, a double would lose the length of a step. */
static void restart_clock(run *r) {
    r->tally.opens -= r->now;
    r->tally.closes -= r->now;
    r->events.count = 0;
    r->now = 0;
    r->clock++;
}

static double gap_after(const run *r, int64_t serial) {
    const pt_recorded *all = r->requests->requests;
    int count = r->requests->count, at = (int)(serial % count);
    if (at + 1 < count) return r->time_scale * (all[at + 1].seconds - all[at].seconds);
    if (r->sim->demand.recording) return INFINITY;
    return r->time_scale * (r->sim->intake.offered - all[at].seconds + all[0].seconds);
}

/* The server's own work on a request holds no other up, so it is put before the arrival. */
static bool request_arrives(run *r) {
    if (!r->present) restart_clock(r);
    r->next_arrival = r->now + gap_after(r, r->arrived);
    int id = next_job(r);
    if (id) r->jobs.at[id].arrived -= intake_seconds(r, id);
    return id && deliver(r, id, r->now);
}

static bool leave(run *r, int id) {
    const pt_serving_job *job = &r->jobs.at[id];
    if (job->is_measured) pt_tally_job(&r->tally, job, r->now);
    r->unfinished -= job->is_measured;
    r->in_flight -= !job->leaves_early;
    r->present--;
    pt_forget_job(&r->jobs, id);
    return !r->users || user_sends(r);
}

static bool transfer(run *r, post *from, int id) {
    pt_serving_job *job = &r->jobs.at[id];
    double seconds = pt_job_transfer_seconds(r->sim, job), wait = fmax(from->link_is_free - r->now, 0);
    if (from->clock != r->clock) wait = 0;
    from->clock = r->clock;
    from->link_is_free = r->now + wait + seconds * pt_link_share(r->sim);
    if (job->leaves_early) return leave(r, id);
    if (job->is_measured) r->tally.transfer_seconds += seconds;
    job->waiting_seconds += wait;
    pt_hand_over(job);
    return deliver(r, id, r->now + wait + seconds);
}

static bool pass_on_done(run *r, post *p) {
    pt_scheduler *w = &p->worker;
    while (w->done.count) {
        int id = pt_leave_line(&r->jobs, &w->done, w->done.first);
        if (!(w->station->duty == PT_ONLY_PREFILLS ? transfer(r, p, id) : leave(r, id))) return false;
    }
    return true;
}

/* A request of one token ends as soon as a decode worker takes it over, which is in planning. */
static bool plan(run *r, int number) {
    post *p = &r->posts[number];
    if (!pt_scheduler_plan(&p->worker, r->now)) return false;
    double ends = p->worker.stretch.ends;
    return (isinf(ends) || pt_heap_push(&r->events, ends, number)) && pass_on_done(r, p);
}

static bool end_stretch(run *r, int number) {
    post *p = &r->posts[number];
    if (p->worker.stretch.ends != r->now) return true; /* it was cut short, and has ended already */
    if (number < r->cell.decode) pt_tally_stretch(&r->tally, &p->worker);
    return pt_scheduler_finish(&p->worker) && pass_on_done(r, p) && plan(r, number);
}

static bool next_event(run *r) {
    double time = fmin(r->next_arrival, pt_heap_least(&r->events));
    pt_tally_time(&r->tally, r->now, time, r->in_flight);
    r->now = time;
    if (time == r->next_arrival) return request_arrives(r);
    int id = pt_heap_pop(&r->events).id;
    return id < 0 ? deliver(r, -id, time) : end_stretch(r, id);
}

/* With users, a group that started together stays together. */
static bool seat_crowd(run *r, int count) {
    int workers = r->cell.decode, each = (int)pt_ceil_div(count, workers);
    double group = r->users && !r->cell.prefill ? pt_prompts_together(r->sim->decode.deployment, each) : 1;
    for (int i = 0; i < count; i++) {
        int id = next_job(r);
        bool is_seated;
        double age = r->cell.prefill ? pt_staggered_age(i, count, 1) : pt_staggered_age(i, each, group);
        if (!id || !pt_scheduler_seat(&r->posts[i % workers].worker, id, age, &is_seated)) return false;
        if (!is_seated && !deliver(r, id, 0)) return false;
    }
    while (r->present < r->users)
        if (!user_sends(r)) return false;
    for (int i = 0; i < workers; i++)
        if (!plan(r, i)) return false;
    return true;
}

static bool play(run *r, crowd expected, pt_error *error) {
    r->posts = calloc((size_t)r->cell.decode + (size_t)r->cell.prefill, sizeof *r->posts);
    if (!r->posts) return pt_fail_memory(error);
    int users_each = (int)pt_ceil_div(r->users, r->cell.decode);
    for (int i = 0; i < r->cell.decode + r->cell.prefill; i++)
        r->posts[i].worker = i < r->cell.decode ? pt_idle_scheduler(&r->sim->decode, &r->jobs, users_each)
                                                : pt_idle_scheduler(&r->sim->prefill, &r->jobs, 0);
    pt_begin_run(r->sim, (1 + !!r->cell.prefill) * ((double)r->end + 2 * expected.in_flight));
    if (!seat_crowd(r, expected.running)) return pt_fail_memory(error);
    int64_t awaited = r->end + !r->sim->demand.recording; /* whose arrival closes the window */
    while (r->arrived < awaited || r->unfinished) {
        if (!pt_count_stretch(r->sim, (double)(r->arrived - r->unfinished) / (double)r->end, error))
            return false;
        if (!next_event(r)) return pt_fail_memory(error);
        if (r->present > PT_MAX_IN_FLIGHT)
            return pt_fail(error, PT_INVALID, "more than the limit of %d requests are in flight at once",
                           PT_MAX_IN_FLIGHT);
    }
    return true;
}

static crowd expected_crowd(const run *r, double requests_per_s) {
    const pt_simulator *sim = r->sim;
    const pt_workload *usual = &sim->intake.lengths.mean;
    if (sim->demand.recording) return (crowd){0};
    if (r->users) {
        int64_t room = pt_max(pt_serving_room(sim->decode.deployment, usual), 1) * r->cell.decode;
        return (crowd){(int)pt_min(r->users, room), r->users};
    }
    pt_rate rate = {requests_per_s * pt_served_share(&sim->intake), pt_variability(&sim->demand)};
    pt_serving steady = pt_fleet_serve_rate(&sim->fleet, usual, sim->decode.crowd, rate);
    int running = (int)((int64_t)steady.running * r->cell.decode / sim->fleet.decode.replicas);
    double in_flight =
        rate.requests_per_s * r->cell.share * (steady.request_seconds - steady.waiting_seconds);
    return (crowd){running, fmax(fmin(in_flight, 2 * pt_cell_crowd(&sim->fleet, r->cell, usual)), running)};
}

/* How many times the cell's throughput the fleet's is. Replicas with a user fewer than the cell's are faster
 * for each, by as much as in the steady state. */
static double copies_with_users(const run *r, int users) {
    const pt_fleet *fleet = &r->sim->fleet;
    if (pt_is_split(fleet) || users % fleet->decode.replicas == 0) return (double)users / r->users;
    pt_workload usual = r->sim->intake.lengths.mean;
    usual.batch = users;
    pt_serving all = pt_fleet_serve(fleet, &usual, pt_serving_room(fleet->decode.deployment, &usual));
    return all.tokens_per_s * all.request_seconds / ((double)r->users * usual.output_tokens);
}

static void release(run *r) {
    for (int i = 0; r->posts && i < r->cell.decode + r->cell.prefill; i++)
        pt_scheduler_release(&r->posts[i].worker);
    free(r->posts);
    free(r->events.items);
    free(r->jobs.at);
    pt_samples_release(&r->tally.samples);
}

bool pt_run_traffic(pt_simulator *sim, double requests_per_s, int users, pt_simulated *result,
                    pt_error *error) {
    run r = {sim, &sim->intake.served, .tally = {.opens = INFINITY, .closes = INFINITY}};
    r.cell = users ? pt_cell_with_users(&sim->fleet) : pt_cell_at_a_rate(&sim->fleet, &sim->demand);
    r.users = (int)pt_ceil_div((int64_t)users * r.cell.decode, sim->fleet.decode.replicas);
    double own_rate = sim->demand.recording ? pt_recorded_rate(sim->demand.recording) : 1;
    r.time_scale = isinf(own_rate) || users ? 0 : own_rate / (requests_per_s * r.cell.share);
    r.next_arrival = users ? INFINITY : 0;

    crowd expected = expected_crowd(&r, requests_per_s);
    int measured = r.requests->count;
    if (r.cell.stayed < 1) measured = (int)pt_max(measured, 2);         /* so that one stays */
    if (users) measured = r.users * (int)pt_max(measured / r.users, 2); /* each user's alike */
    if (!sim->demand.recording)
        r.first = expected.running + pt_warming_requests(measured, expected.in_flight);
    r.end = r.first + measured;
    bool ok = pt_samples_init(&r.tally.samples, measured, sim->goals, error) && play(&r, expected, error);
    if (ok) {
        double copies =
            users ? copies_with_users(&r, users) : (double)sim->fleet.decode.replicas / r.cell.decode;
        double served = pt_served_share(&sim->intake);
        bool is_counted = users || sim->demand.recording;
        result->requests_per_s =
            is_counted ? copies * r.tally.samples.request.count / r.tally.seconds : served * requests_per_s;
        pt_tally_up(&r.tally, sim, r.cell, copies, result);
    }
    sim->runs++;
    release(&r);
    return ok;
}
