#include "serve/plan/front.h"

#include <math.h>
#include <string.h>

/* A speed that is greater by less than this factor is not worth a spot of its own. */
static const double SAME_SPEED = 1.002;

bool pt_front_beats(const pt_front *f, double speed, double output) {
    for (const pt_spot *s = f->at; s < f->at + f->count; s++)
        if (SAME_SPEED * s->speed >= speed) return s->output >= output;
    return false;
}

static void remove_spot(pt_front *f, int at) {
    f->count--;
    memmove(f->at + at, f->at + at + 1, (size_t)(f->count - at) * sizeof *f->at);
}

void pt_front_add(pt_front *f, const pt_spot *spot) {
    if (!(spot->output > 0) || pt_front_beats(f, spot->speed, spot->output)) return;
    pt_front_thin(f, PT_MAX_SPOTS - 1);
    int at = 0;
    while (at < f->count && f->at[at].speed <= SAME_SPEED * spot->speed) {
        if (f->at[at].output <= spot->output)
            remove_spot(f, at);
        else
            at++;
    }
    memmove(f->at + at + 1, f->at + at, (size_t)(f->count - at) * sizeof *f->at);
    f->at[at] = *spot;
    f->count++;
}

void pt_front_drop_beaten(pt_front *f, const pt_front *by) {
    for (int i = f->count - 1; i >= 0; i--)
        if (pt_front_beats(by, f->at[i].speed, f->at[i].output)) remove_spot(f, i);
}

/* What would no longer lie under the logarithmic plot, without an inner spot. */
static double area_of(const pt_spot *s) {
    return log(s->speed / s[-1].speed) * log(s->output / s[1].output);
}

void pt_front_thin(pt_front *f, int most) {
    while (f->count > most) {
        int least = 1;
        double least_area = INFINITY;
        for (int i = 1; i + 1 < f->count; i++) {
            double area = area_of(&f->at[i]);
            if (area >= least_area) continue;
            least = i;
            least_area = area;
        }
        remove_spot(f, least);
    }
}
