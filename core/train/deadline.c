/* More devices are not always faster, since some counts divide badly, so halving would miss the fewest. They
 * are found on a coarse ladder of counts, and then in fine steps up to the rung that sufficed. */
#include "train/deadline.h"

#include <stdlib.h>

#include "train/flops.h"

enum { RUNGS_IN_A_DOUBLING = 8, FINE_STEPS_IN_A_DOUBLING = 64, NODE_DEVICES = 8 };

static bool search_on(pt_layout_search *search, int devices, pt_trial_runs *found, pt_error *error) {
    if (search->may_go_on && !search->may_go_on(search->context, error)) return false;
    pt_layout_search sized = *search;
    sized.run.devices = devices;
    sized.run.global_batch = pt_search_batch(&sized.run);
    bool ok = pt_find_layouts(&sized, found, error);
    search->work_left = sized.work_left;
    return ok;
}

/* No layout beats the peak, so no fewer devices could do. */
static bool count_at_peak(const pt_layout_search *s, double *devices, pt_error *error) {
    const pt_hardware *device = &s->cluster->device;
    pt_training run = s->run;
    run.tensor_parallel = 1;
    run.attention = PT_PAIRS_NONE;
    pt_trainee *whole = malloc(sizeof *whole);
    if (!whole) return pt_fail_memory(error);
    bool ok = pt_trainee_make(whole, s->model, device, &run, error);
    double peak = device->flops_per_s[pt_hardware_math(device, pt_training_math(&run))];
    if (ok) *devices = s->least_tokens_per_s * pt_training_flops_of(&whole->deployment, &run).model / peak;
    pt_trainee_release(whole);
    free(whole);
    return ok;
}

/* The multiple of the run's least devices that takes about so many steps from half of `top` to all of it.
 * More than one node's devices come in whole nodes. */
static int step_below(const pt_training *run, int top, int steps) {
    int64_t step = pt_least_devices(run);
    while (step * 2 * steps < top || (top > NODE_DEVICES && step % NODE_DEVICES && step * 2 <= top))
        step *= 2;
    return (int)step;
}

/* Stops at the first count that is enough, of the multiples of `step` above `bottom` and up to `top`. */
static bool climb(pt_layout_search *search, int bottom, int top, int step, pt_trial_runs *found,
                  pt_error *error) {
    found->count = 0;
    for (int devices = (bottom / step + 1) * step; devices <= top && !found->count; devices += step)
        if (!search_on(search, devices, found, error)) return false;
    return true;
}

/* A usual batch suits any count, so if a doubling's last is too few, so are its others. */
static bool search_coarsely(pt_layout_search *search, pt_trial_runs *found, pt_error *error) {
    double least;
    if (!count_at_peak(search, &least, error)) return false;
    found->count = 0;
    for (int64_t top = pt_least_devices(&search->run); top <= PT_MAX_SEARCHED_DEVICES && !found->count;
         top *= 2) {
        if ((double)top < least) continue;
        if (!search->run.global_batch && !search_on(search, (int)top, found, error)) return false;
        bool is_near = search->run.global_batch || found->count;
        int step = step_below(&search->run, (int)top, RUNGS_IN_A_DOUBLING);
        if (is_near && !climb(search, (int)top / 2, (int)top, step, found, error)) return false;
    }
    return true;
}

bool pt_find_fewest_devices(pt_layout_search *search, pt_trial_runs *found, pt_error *error) {
    if (!search_coarsely(search, found, error)) return false;
    if (!found->count) return true;
    int rung = found->at[0].run.devices;
    int step = step_below(&search->run, rung, FINE_STEPS_IN_A_DOUBLING);
    if (!climb(search, rung - rung / RUNGS_IN_A_DOUBLING - 1, rung, step, found, error)) return false;
    return found->count || search_on(search, rung, found, error);
}
