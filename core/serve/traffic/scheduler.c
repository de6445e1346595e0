/* First come, first served, as vLLM schedules: those that decode go first, prompts fill the rest of the step,
 * and when the cache runs out the newest request gives its room up and is read again later.
 *
 * All that decode gain their tokens together. So the worker keeps sums, and touches a request only when it
 * starts and ends. */
#include "serve/traffic/scheduler.h"

#include <stdlib.h>

/* However many decode, prompts get this share of a step's tokens. */
static const double LEAST_PROMPT_SHARE = 0.125;

/* Shares that make a whole must not miss it by a rounding error. */
static const double WHOLE_CACHE = 1 + 1e-9;

pt_scheduler pt_idle_scheduler(pt_station *station, pt_jobs *jobs, int users) {
    return (pt_scheduler){station, jobs, pt_most_sequences(station->deployment, users),
                          .stretch = {.ends = INFINITY, .heeds_arrivals = true}};
}

void pt_scheduler_release(pt_scheduler *w) {
    free(w->endings.items);
    pt_prefix_cache_release(&w->prefixes);
}

static pt_serving_job *job_of(const pt_scheduler *w, int id) {
    return &w->jobs->at[id];
}

static const pt_setup *setup_of(const pt_scheduler *w) {
    return &w->station->deployment->placement.setup;
}

static double free_share(const pt_scheduler *w) {
    return WHOLE_CACHE - w->taken + (double)w->prefixes.reused * w->station->room.block_share;
}

static double share_with(const pt_scheduler *w, const pt_serving_job *job, int made) {
    return pt_cache_share(&w->station->room, job->input_tokens - job->shared_tokens + made);
}

static double first_share(const pt_scheduler *w, const pt_serving_job *job) {
    bool takes_all = w->station->room.admits_whole && w->station->duty != PT_ONLY_PREFILLS;
    return share_with(w, job, takes_all ? job->output_tokens : job->made);
}

static void evict(pt_scheduler *w) {
    if (w->prefixes.idle) pt_evict_prefixes(&w->prefixes, free_share(w) / w->station->room.block_share);
}

static void give_room_up(pt_scheduler *w, const pt_serving_job *job) {
    w->taken -= job->share;
    pt_drop_prefix(&w->prefixes, job->prefix);
    if (!pt_scheduler_running(w)) w->taken = 0;
}

static bool start_decoding(pt_scheduler *w, int id, double now) {
    pt_serving_job *job = job_of(w, id);
    if (isnan(job->first_token)) job->first_token = now;
    if (job->made >= job->output_tokens || w->station->duty == PT_ONLY_PREFILLS) {
        give_room_up(w, job);
        pt_append_job(w->jobs, &w->done, id);
        return true;
    }
    double steps = fmax(floor((job->output_tokens - job->made) / w->station->yield + job->luck), 1);
    job->worker = w;
    job->first_step = w->steps;
    job->last_step = w->steps + steps;
    job->rise = fmax(share_with(w, job, job->output_tokens) - job->share, 0) / steps;
    w->rise += job->rise;
    w->contexts += job->input_tokens + job->made;
    pt_append_job(w->jobs, &w->decoding, id);
    return pt_heap_push(&w->endings, job->last_step, id);
}

static void stop_decoding(pt_scheduler *w, int id) {
    pt_serving_job *job = job_of(w, pt_leave_line(w->jobs, &w->decoding, id));
    double steps = w->steps - job->first_step, gained = steps * w->station->yield;
    w->contexts -= job->input_tokens + job->made + gained;
    w->rise -= job->rise;
    if (!w->decoding.count) w->contexts = w->rise = 0;
    job->share += steps * job->rise;
    job->made = (int)fmin(job->made + gained, job->output_tokens - 1);
    job->last_step = 0;
}

static void preempt_newest(pt_scheduler *w) {
    int id = w->reading.count ? w->reading.last : w->decoding.last;
    if (w->reading.count)
        pt_leave_line(w->jobs, &w->reading, id);
    else
        stop_decoding(w, id);
    pt_serving_job *job = job_of(w, id);
    give_room_up(w, job);
    job->preemptions++;
    if (!job->unread && !job->prefix.count) w->intact += job->share;
    pt_join_line(w->jobs, &w->waiting, 0, id);
}

/* With room for the next step of all that decode, so that it is not put out again at once. */
static bool has_room_for(const pt_scheduler *w, const pt_serving_job *job) {
    if (!pt_scheduler_running(w)) return true;
    if (pt_scheduler_running(w) >= w->most_sequences) return false;
    double saved = pt_match_prefix(&w->prefixes, job->prefix).in_use * w->station->room.block_share;
    return first_share(w, job) - saved + w->rise <= free_share(w);
}

/* A preempted request finds the start of its pages as it left them; the others grow into them from the end.
 */
static int take_intact_tokens(pt_scheduler *w, const pt_serving_job *job) {
    if (!job->preemptions || job->unread || job->prefix.count || w->station->room.block_share == 0) return 0;
    double share = fmin(w->intact, job->share);
    w->intact -= share;
    return (int)(share / job->share * (job->input_tokens + job->made - 1));
}

static bool admit(pt_scheduler *w, int id, double now) {
    pt_serving_job *job = job_of(w, id);
    evict(w);
    int64_t in_blocks = (int64_t)pt_match_prefix(&w->prefixes, job->prefix).found * PT_PREFIX_BLOCK_TOKENS;
    int found = (int)pt_min(pt_max(job->cached_tokens, in_blocks), job->input_tokens - 1);
    found = (int)pt_max(found, take_intact_tokens(w, job));
    if (!pt_hold_prefix(&w->prefixes, job->prefix)) return false;
    job->share = first_share(w, job);
    w->taken += job->share;
    if (!job->preemptions) job->waiting_seconds += now - job->ready;
    if (job->is_handed_over) {
        job->is_handed_over = false;
        return start_decoding(w, id, now);
    }
    if (!job->preemptions) job->found_tokens = found;
    job->unread = job->input_tokens + job->made - found;
    job->read = 0;
    if (!w->reading.count) w->held_until = w->steps + PT_MOST_HELD_STEPS;
    pt_append_job(w->jobs, &w->reading, id);
    return true;
}

bool pt_scheduler_seat(pt_scheduler *w, int id, double age, bool *is_seated) {
    pt_serving_job *job = job_of(w, id);
    job->made = 1 + (int)(age * (job->output_tokens - 1));
    *is_seated = job->made < job->output_tokens && has_room_for(w, job);
    job->is_handed_over = *is_seated;
    if (!*is_seated) job->made = 0;
    return !*is_seated || admit(w, id, 0);
}

/* The prompts' pieces in one step. */
typedef struct {
    int count;
    double tokens, pairs; /* the second is what attention scores */
    double budget;        /* tokens that are left */
} pieces;

static int past_of(const pt_serving_job *job) {
    return job->input_tokens + job->made - job->unread;
}

static void add_piece(pt_serving_job *job, int chunk_tokens, pieces *p) {
    job->piece = (int)fmin((double)pt_min(job->unread, chunk_tokens), p->budget);
    p->count++;
    p->tokens += job->piece;
    p->pairs += job->piece * (past_of(job) + job->piece / 2.0);
    p->budget -= job->piece;
}

static pieces no_pieces(const pt_scheduler *w) {
    double all = w->station->step_tokens;
    double checked = (double)w->decoding.count * (1 + setup_of(w)->speculation.draft_tokens);
    return (pieces){.budget = ceil(fmax(all - checked, LEAST_PROMPT_SHARE * all))};
}

/* Goes on with the prompts that are begun, and starts waiting requests while there are tokens and room. */
static bool fill_step(pt_scheduler *w, double now, pieces *p) {
    int chunk = setup_of(w)->chunk_tokens;
    *p = no_pieces(w);
    for (int id = w->reading.first; id && p->budget > 0; id = job_of(w, id)->after)
        add_piece(job_of(w, id), chunk, p);
    for (int id; (id = w->waiting.first) && p->budget > 0;) {
        pt_serving_job *job = job_of(w, id);
        if (job->ready > now || !has_room_for(w, job)) break;
        if (!admit(w, pt_leave_line(w->jobs, &w->waiting, id), now)) return false;
        if (w->reading.last == id) add_piece(job, chunk, p);
    }
    return true;
}

/* It waits only for as much company as is likely to come in time. */
static bool holds_prompts(const pt_scheduler *w, const pieces *p) {
    if (!setup_of(w)->data_parallel_attention || p->budget <= 0 || w->steps >= w->held_until) return false;
    double likely = 1 + w->decoding.count * PT_MOST_HELD_STEPS / fmax(w->station->usual_steps, 1);
    return p->count + 0.5 <
           fmin(likely, pt_prompts_together(w->station->deployment, pt_scheduler_running(w)));
}

static double mean_context(const pt_scheduler *w) {
    return w->decoding.count ? fmax(w->contexts / w->decoding.count, 1) : 0;
}

/* A chunk of a prompt that is alone costs what it adds to the prompt so far. The chunks then come to what an
 * estimate has for the whole, in which they follow each other through the stages. */
static double lone_piece_seconds(pt_scheduler *w, const pt_serving_job *job) {
    pt_load load = {.prompts = 1, .prompt_tokens = job->read, .prompt_past = past_of(job) - job->read};
    double before = job->read ? pt_tabled_seconds(&w->station->steps, load) : 0;
    load.prompt_tokens += job->piece;
    return fmax(pt_tabled_seconds(&w->station->steps, load) - before, 0);
}

/* Unlike pieces are costed as equal ones that have as many tokens and score as many pairs. */
static double pieces_seconds(pt_scheduler *w, pieces p) {
    if (pt_scheduler_running(w) == 1) return lone_piece_seconds(w, job_of(w, w->reading.first));
    /* The pieces were cut from one budget, but no rank takes more than its own part of it. */
    int ranks = pt_attention_ranks(setup_of(w)), shared_out = ranks * (int)pt_ceil_div(p.count, ranks);
    double most = setup_of(w)->chunk_tokens * pt_lanes(w->station->deployment) * ranks / shared_out;
    if (ranks > 1 && p.tokens / p.count > most) p.count = (int)fmin(ceil(p.tokens / most), shared_out);
    double tokens = p.tokens / p.count;
    pt_load load = {w->decoding.count, (int)mean_context(w), p.count, (int)round(tokens),
                    (int)(p.pairs / p.tokens - tokens / 2)};
    return pt_tabled_seconds(&w->station->steps, load);
}

static void plan_reading(pt_scheduler *w, pieces p) {
    pt_stretch *s = &w->stretch;
    s->steps = 1;
    s->prompts = p.count;
    s->ends = s->starts + pieces_seconds(w, p);
    s->heeds_arrivals = false;
    w->held_until = 0;
}

/* Until a request ends, the cache is full, held prompts are due, or the step's time stops being straight. */
static void plan_decoding(pt_scheduler *w, double reach) {
    double steps =
        fmin(pt_heap_least(&w->endings) - w->steps, ceil((reach - mean_context(w)) / w->station->yield));
    if (w->rise > 0 && pt_scheduler_running(w) > 1) steps = fmin(steps, floor(free_share(w) / w->rise));
    if (w->reading.count) steps = fmin(steps, w->held_until - w->steps);
    pt_decode_for(&w->stretch, fmax(steps, 1));
}

bool pt_scheduler_plan(pt_scheduler *w, double now) {
    while (pt_scheduler_running(w) > 1 && w->rise > free_share(w)) preempt_newest(w);
    pieces p;
    if (!fill_step(w, now, &p)) return false;
    pt_decode_step step = {0};
    if (w->decoding.count) step = pt_tabled_decode(&w->station->steps, w->decoding.count, mean_context(w));
    w->stretch = (pt_stretch){now, INFINITY, .seconds = step.seconds,
                              .rise = fmax(step.slope, 0) * w->station->yield, .heeds_arrivals = true};
    if (p.count && !holds_prompts(w, &p))
        plan_reading(w, p);
    else if (w->decoding.count)
        plan_decoding(w, step.reach);
    if (!w->waiting.count) return true;
    double ready = job_of(w, w->waiting.first)->ready;
    if (ready > now)
        pt_cut_short(&w->stretch, ready); /* else it waits for room, and so for a request's end */
    return true;
}

/* The steps that are scheduled ahead of it; or those of a handover, whose wait for the running step counts.
 */
static double seconds_unseen(const pt_scheduler *w, const pt_serving_job *job) {
    const double *k = pt_engine_of(w->station->deployment)->constants;
    if (!job->is_handed_over) return k[PT_STEPS_AHEAD] * w->stretch.seconds;
    if (w->decoding.count) return fmax(k[PT_HANDOVER_STEPS] - 0.5, 0) * w->stretch.seconds;
    return k[PT_HANDOVER_STEPS] * pt_tabled_decode(&w->station->steps, 1, job->input_tokens + 1).seconds;
}

void pt_scheduler_offer(pt_scheduler *w, int id, double now) {
    pt_serving_job *job = job_of(w, id);
    job->ready = now + seconds_unseen(w, job);
    pt_append_job(w->jobs, &w->waiting, id);
    if (w->waiting.count == 1) pt_cut_short(&w->stretch, job->ready);
}

static void end_requests(pt_scheduler *w) {
    while (pt_heap_least(&w->endings) <= w->steps) {
        pt_keyed ending = pt_heap_pop(&w->endings);
        const pt_serving_job *job = job_of(w, ending.id);
        if (job->worker != w || job->last_step != ending.key) continue;
        stop_decoding(w, ending.id);
        give_room_up(w, job);
        pt_append_job(w->jobs, &w->done, ending.id);
    }
}

/* Micro-batches share the work of a step, but a prompt's last piece still has all the stages to go through.
 * That holds up no other request, so it is put before the arrival. */
static void add_pipeline_latency(pt_scheduler *w, pt_serving_job *job) {
    if (pt_lanes(w->station->deployment) == 1 || job->preemptions) return;
    job->arrived -= fmax(lone_piece_seconds(w, job) - (w->stretch.ends - w->stretch.starts), 0);
}

bool pt_scheduler_finish(pt_scheduler *w) {
    const pt_stretch *s = &w->stretch;
    w->steps += s->steps;
    w->contexts += s->steps * w->decoding.count * w->station->yield;
    w->taken += s->steps * w->rise;
    w->intact = fmin(w->intact, fmax(free_share(w), 0));
    evict(w);
    end_requests(w);
    for (int i = 0, id = w->reading.first, next; i < s->prompts; i++, id = next) {
        pt_serving_job *job = job_of(w, id);
        next = job->after;
        if (job->unread == job->piece) add_pipeline_latency(w, job);
        job->unread -= job->piece;
        job->read += job->piece;
        if (job->unread) continue;
        job->made++;
        if (!start_decoding(w, pt_leave_line(w->jobs, &w->reading, id), s->ends)) return false;
    }
    return true;
}
