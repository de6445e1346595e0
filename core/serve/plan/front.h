/* A Pareto front: set-ups of which none is both faster for each user, and yields more, than another. */
#pragma once

#include "serve/search.h"

/* Far more than a plot can tell apart. */
enum { PT_MAX_SPOTS = 256 };

typedef struct {
    double speed, output;   /* tokens a second for each user, and for each device */
    double prefill_workers; /* for each decode worker, in a forecast that has no whole numbers of them yet */
    int room;               /* of such a forecast's decode worker, which spares finding it again */
    pt_candidate candidate;
} pt_spot;

/* The slowest first, and so the most output first. */
typedef struct {
    int count;
    pt_spot at[PT_MAX_SPOTS];
} pt_front;

/* Whether some spot is as good in both. */
bool pt_front_beats(const pt_front *front, double speed, double output);

/* Unless it is beaten. Those that it beats go. */
void pt_front_add(pt_front *front, const pt_spot *spot);

void pt_front_drop_beaten(pt_front *front, const pt_front *by);

/* Keeps both ends, and the spots that say most between them; `most` is 2 or more. */
void pt_front_thin(pt_front *front, int most);
