#include "serve/traffic/stretch.h"

void pt_decode_for(pt_stretch *s, double steps) {
    s->steps = steps;
    s->ends = s->starts + steps * (s->seconds + s->rise * (steps - 1) / 2);
}

/* Solves that quadratic for the steps, in the form that holds with no rise too. */
void pt_cut_short(pt_stretch *s, double time) {
    if (!s->heeds_arrivals || time >= s->ends) return;
    if (s->steps == 0) {
        s->ends = time;
        return;
    }
    double seconds = time - s->starts, linear = s->seconds - s->rise / 2;
    double steps = ceil(2 * seconds / (linear + sqrt(linear * linear + 2 * s->rise * seconds)));
    pt_decode_for(s, fmin(fmax(steps, 1), s->steps));
}
