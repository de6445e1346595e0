/* The most requests a second that a fleet finishes: what one worker of each kind gets through when its queue
 * never empties. A backlog clears if, and only if, requests arrive more slowly than that. */
#include <stdlib.h>

#include "serve/traffic/random.h"
#include "serve/traffic/rig.h"

typedef struct {
    pt_simulator *sim;
    const pt_recording *requests;
    int ways; /* that a trace is dealt out */
    pt_jobs jobs;
    pt_scheduler worker;
    int64_t offered, ended;
    double link_seconds, reading_seconds; /* since the start */
} mill;

/* A trace comes one worker's part after another, and the parts and the rounds share no prefix. */
static bool next_job(mill *m, int *id) {
    int64_t each = pt_ceil_div(m->requests->count, m->ways), part, index;
    do {
        part = m->offered / each;
        index = m->offered++ % each * m->ways + part % m->ways;
    } while (index >= m->requests->count);
    pt_serving_job job = pt_make_job(m->sim, m->requests, index);
    job.prefix.salt = pt_scramble((uint64_t)part);
    *id = pt_add_job(&m->jobs, &job);
    return *id;
}

static void offer(mill *m, int id, double now) {
    if (m->worker.station->duty == PT_TAKES_OVER) pt_hand_over(&m->jobs.at[id]);
    pt_scheduler_offer(&m->worker, id, now);
    m->jobs.at[id].ready = now;
}

static bool seat_crowd(mill *m) {
    const pt_station *s = m->worker.station;
    double group = s->duty == PT_DOES_BOTH ? pt_prompts_together(s->deployment, s->crowd) : 1;
    for (int i = 0, id; i < s->crowd && s->duty != PT_ONLY_PREFILLS; i++) {
        bool is_seated;
        if (!next_job(m, &id)) return false;
        m->jobs.at[id].prefix.count *= s->duty == PT_DOES_BOTH;
        if (!pt_scheduler_seat(&m->worker, id, pt_staggered_age(i, s->crowd, group), &is_seated))
            return false;
        if (!is_seated) offer(m, id, 0);
    }
    return true;
}

static bool take_stretch(mill *m, double *now) {
    pt_scheduler *w = &m->worker;
    for (int id; w->waiting.count <= w->station->crowd; offer(m, id, *now))
        if (!next_job(m, &id)) return false;
    if (!pt_scheduler_plan(w, *now)) return false;
    if (w->stretch.steps > 0) *now = w->stretch.ends;
    m->reading_seconds += pt_reading_seconds(&w->stretch);
    if (!pt_scheduler_finish(w)) return false;
    for (; w->done.count; m->ended++) {
        int id = pt_leave_line(&m->jobs, &w->done, w->done.first);
        if (w->station->duty == PT_ONLY_PREFILLS)
            m->link_seconds += pt_job_transfer_seconds(m->sim, &m->jobs.at[id]) * pt_link_share(m->sim);
        pt_forget_job(&m->jobs, id);
    }
    return true;
}

/* Requests of one token cost a decode worker nothing, so no time may pass at all. */
static bool grind(mill *m, int measured, double *requests_per_s, pt_error *error) {
    int warming = pt_warming_requests(measured, m->worker.station->crowd);
    double now = 0, opened = 0;
    int64_t before = 0;
    pt_begin_run(m->sim, warming + measured + 2.0 * m->worker.station->crowd);
    if (!seat_crowd(m)) return pt_fail_memory(error);
    while (!before || m->ended - before < measured) {
        if (!pt_count_stretch(m->sim, (double)m->ended / (warming + measured), error)) return false;
        if (!take_stretch(m, &now)) return pt_fail_memory(error);
        if (before || m->ended < warming) continue;
        before = m->ended;
        opened = now;
    }
    double each = fmax((now - opened) / (double)(m->ended - before), m->link_seconds / (double)m->ended);
    *requests_per_s = 1 / each;
    if (m->worker.station->duty == PT_DOES_BOTH) m->sim->saturated_prefill_share = m->reading_seconds / now;
    return true;
}

static bool mill_requests(pt_simulator *sim, pt_station *station, const pt_recording *requests, int ways,
                          double *requests_per_s, pt_error *error) {
    int wanted = pt_saturating_requests(&sim->demand, pt_reader_of(&sim->fleet), station->crowd);
    mill m = {sim, requests, .ways = (int)pt_min(ways, requests->count)};
    m.worker = pt_idle_scheduler(station, &m.jobs, 0);
    bool ok = grind(&m, requests->count * (int)pt_ceil_div(wanted, requests->count), requests_per_s, error);
    pt_scheduler_release(&m.worker);
    free(m.jobs.at);
    return ok;
}

/* Whole rounds of the requests are measured. Drawn ones are drawn again, as many as this needs, unless that
 * would change which are rejected. */
static bool saturate(pt_simulator *sim, pt_station *station, int workers, double *requests_per_s,
                     pt_error *error) {
    pt_recording drawn = {0};
    pt_intake again = {0};
    bool ok = true;
    if (!sim->demand.recording && !sim->intake.copy) {
        int count = pt_saturating_requests(&sim->demand, pt_reader_of(&sim->fleet), station->crowd);
        ok = pt_draw_requests(&drawn, &sim->demand, count, 0, error) &&
             pt_take_in(&again, &sim->fleet, &drawn, sim->demand.workload, error);
    }
    const pt_recording *requests = again.served.count ? &again.served : &sim->intake.served;
    ok = ok &&
         mill_requests(sim, station, requests, sim->demand.recording ? workers : 1, requests_per_s, error);
    *requests_per_s *= workers / pt_served_share(&sim->intake);
    sim->runs++;
    free(again.copy);
    pt_recording_release(&drawn);
    return ok;
}

bool pt_saturate(pt_simulator *sim, pt_error *error) {

    if (!saturate(sim, &sim->decode, sim->fleet.decode.replicas, &sim->max_requests_per_s, error))
        return false;
    if (!pt_is_split(&sim->fleet)) return true;
    if (!saturate(sim, &sim->prefill, sim->fleet.prefill.replicas, &sim->prefill_requests_per_s, error))
        return false;
    sim->max_requests_per_s = fmin(sim->max_requests_per_s, sim->prefill_requests_per_s);
    return true;
}
