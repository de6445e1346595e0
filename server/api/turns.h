/* The limit on one calculation's work (cost/effort.h), and the turns that long ones take, so that they leave
 * memory and the cores' time for quick ones. Any thread may call. */
#pragma once

#include "api/api.h"

enum { PT_MAX_WORK = 5000000 };

/* For a trace that is sent to a server, and for one on the command line. */
enum { PT_MAX_SENT_TRACE_WORK = 60000000, PT_MAX_TRACE_WORK = 2000000000 };

/* A place in a line. Zeroed, it is none. */
typedef struct {
    struct pt_line *line;
    pt_client client; /* to be set first, for work that is worth giving up */
} pt_turn;

/* Waits for the turn, unless the work is slight. Refuses work past the limit with `advice` on what to cut,
 * and any for which the line is full. */
bool pt_turn_take(pt_turn *turn, double work, const char *advice, pt_error *error);

/* A trace's work is not known until it has been read, so traces have a line of their own, and a later check.
 */
bool pt_turn_take_for_trace(pt_turn *turn, pt_error *error);
bool pt_check_work(double work, double limit, const char *advice, pt_error *error);

void pt_turn_end(pt_turn *turn);

/* For long work to ask between its steps. Fails once nobody waits for the answer. */
bool pt_turn_is_wanted(const pt_turn *turn, pt_error *error);
