/* A step that reads prompts, or a run of steps that only decode and in which nothing else happens. */
#pragma once

#include <math.h>
#include <stdbool.h>

typedef struct {
    double starts, ends;  /* the second is infinite if the worker has nothing to do */
    double steps;         /* 0: it is idle until then */
    double seconds, rise; /* of the first step's decoding alone, and how much longer each next one takes */
    int prompts;          /* the first so many of those that it is reading have a piece in it */
    bool heeds_arrivals;  /* it is cut short for a request that is ready */
} pt_stretch;

/* What its prompts add to it. */
static inline double pt_reading_seconds(const pt_stretch *stretch) {
    return stretch->prompts ? fmax(stretch->ends - stretch->starts - stretch->seconds, 0) : 0;
}

/* Makes it so many steps of decoding. */
void pt_decode_for(pt_stretch *stretch, double steps);

/* Ends it with the step that is running at that time. */
void pt_cut_short(pt_stretch *stretch, double time);
