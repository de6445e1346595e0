#include "train/step_time.h"

#include "train/stage.h"

const char *const pt_spending_names[] = {"forward",        "backward",
                                         "recompute",      "optimiser",
                                         "tensor_traffic", "context_traffic",
                                         "expert_traffic", "pipeline_traffic",
                                         "data_traffic",   "offload",
                                         "bubble",         "launch",
                                         "stragglers",     NULL};

static double total(const double spent[PT_SPENT_COUNT]) {
    double sum = 0;
    for (int i = 0; i < PT_SPENT_COUNT; i++) sum += spent[i];
    return sum;
}

/* One micro-batch, forward and back. Returns how long the stage works in it. */
static pt_pass_seconds time_round(pt_timed_stage *s, double spent[PT_SPENT_COUNT]) {
    pt_time_passes(s, spent);
    double passes = total(spent), forward_share = passes > 0 ? spent[PT_SPENT_FORWARD] / passes : 0;
    pt_time_layer_traffic(s, spent);
    double on_device = total(spent), all = fmax(pt_together(on_device, pt_launching_seconds(s)), on_device);
    spent[PT_SPENT_LAUNCH] = all - on_device;
    pt_pass_seconds busy = {forward_share * all, (1 - forward_share) * all};
    pt_time_round_traffic(s, busy, spent);
    return busy;
}

/* The slowest stage does every micro-batch. Before and after, it waits for one chunk of each of the others.
 */
pt_step_time pt_step_time_of(const pt_pipeline *p, const pt_cluster *cluster, const pt_training *run) {
    pt_timed_stage s = {p,
                        cluster,
                        run,
                        &cluster->device,
                        cluster->framework.constants,
                        .tokens = pt_micro_tokens(run),
                        .repeated = pt_repeated_of(run)};
    pt_step_time slowest = {0}, longest_update = {0};
    double all_stages = 0;
    for (const pt_stages *alike = p->at; alike < p->at + p->count; alike++) {
        s.tally = &alike->tally;
        pt_weight_groups(s.tally, run, s.groups);
        pt_step_time round = {0}, update = {0};
        pt_pass_seconds busy = time_round(&s, round.spent);
        round.seconds = total(round.spent);
        pt_time_step_traffic(&s, busy, update.spent);
        update.spent[PT_SPENT_OPTIMISER] = pt_optimiser_seconds(&s);
        update.seconds = total(update.spent);
        all_stages += alike->count * round.seconds;
        if (round.seconds > slowest.seconds) slowest = round;
        if (update.seconds > longest_update.seconds) longest_update = update;
    }
    pt_step_time step = longest_update;
    double rounds = (double)pt_micro_batches(run);
    for (int i = 0; i < PT_SPENT_COUNT; i++) step.spent[i] += rounds * slowest.spent[i];
    step.spent[PT_SPENT_BUBBLE] = (all_stages - slowest.seconds) / run->virtual_stages;
    double nodes = fmax((double)run->devices / pt_hardware_node_devices(s.device), 1);
    step.spent[PT_SPENT_STRAGGLERS] = s.k[PT_TRAIN_STRAGGLING] * log2(nodes) * total(step.spent);
    step.seconds = total(step.spent);
    return step;
}
