#include "api/turns.h"

#include <math.h>
#include <pthread.h>

/* Turns are given in the order of arrival. */
typedef struct pt_line {
    int least_work, most_running, most_in_line;
    int64_t arrived, ended;
} pt_line;

/* The longest have a line of their own, so that an ordinary plan never waits behind them. The lines are the
 * process's, as its cores are. */
static pt_line lines[] = {
    {.least_work = PT_MAX_WORK / 5, .most_running = 2, .most_in_line = 32},
    {.least_work = 10000, .most_running = 8, .most_in_line = 256},
};
static pt_line traces = {.most_running = 2, .most_in_line = 32};
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t turn_ended = PTHREAD_COND_INITIALIZER;

static bool wait_in(pt_line *line, pt_turn *turn, pt_error *error) {
    pthread_mutex_lock(&mutex);
    bool has_room = line->arrived - line->ended < line->most_in_line;
    if (has_room) {
        int64_t ticket = line->arrived++;
        while (ticket - line->ended >= line->most_running) pthread_cond_wait(&turn_ended, &mutex);
        turn->line = line;
    }
    pthread_mutex_unlock(&mutex);
    return has_room ||
           pt_fail(error, PT_BUSY, "the limit of %d calculations of this size at once is reached; try again",
                   line->most_in_line);
}

bool pt_check_work(double work, double limit, const char *advice, pt_error *error) {
    return work <= limit ||
           pt_fail(error, PT_INVALID,
                   "this would take %.1f million units of work, and the limit for one calculation is %.0f "
                   "million; %s, or a model with fewer layers and fewer different blocks",
                   ceil(work / 1e5) / 10, limit / 1e6, advice);
}

bool pt_turn_take_for_trace(pt_turn *turn, pt_error *error) {
    return wait_in(&traces, turn, error);
}

bool pt_turn_take(pt_turn *turn, double work, const char *advice, pt_error *error) {
    if (!pt_check_work(work, PT_MAX_WORK, advice, error)) return false;
    for (pt_line *line = lines; line < lines + PT_COUNT(lines); line++)
        if (work >= line->least_work) return wait_in(line, turn, error) && pt_turn_is_wanted(turn, error);
    return true;
}

bool pt_turn_is_wanted(const pt_turn *turn, pt_error *error) {
    return !turn->client.has_left || !turn->client.has_left(turn->client.context) ||
           pt_fail(error, PT_INVALID, "the client closed its connection, so the calculation was given up");
}

void pt_turn_end(pt_turn *turn) {
    if (!turn->line) return;
    pthread_mutex_lock(&mutex);
    turn->line->ended++;
    pthread_cond_broadcast(&turn_ended);
    pthread_mutex_unlock(&mutex);
    turn->line = NULL;
}
