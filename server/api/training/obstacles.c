/* Why a run cannot happen, in words. */
#include "api/training/results.h"
#include "formats/words.h"

/* clang-format off */
static const char *const kinds[PT_OBSTACLE_COUNT] = {
    "precision", "zero_stage", "virtual_stages", "batch", "interleaving", "bubble", "memory", "host_memory"};
/* clang-format on */

static const char *plural(double count, const char *ending) {
    return count == 1 ? "" : ending;
}

static double rounds_of(const pt_training *run) {
    return (double)pt_micro_batches(run);
}

static void explain_batch(pt_out *words, const pt_training *run) {
    char batch[PT_SPELT_BYTES], replicas[PT_SPELT_BYTES], round[PT_SPELT_BYTES];
    pt_out_format(words,
                  "A step of %s sequence%s cannot be shared among %s replica%s in micro-batches of %d: ",
                  pt_spell(run->global_batch, batch), plural(run->global_batch, "s"),
                  pt_spell(pt_training_replicas(run), replicas), plural(pt_training_replicas(run), "s"),
                  run->micro_batch);
    pt_out_format(words, "it must be a multiple of %s.", pt_spell((double)pt_round_sequences(run), round));
}

static void explain_memory(pt_out *words, const char *holder, double needed, double budget) {
    char need[PT_SPELT_BYTES], room[PT_SPELT_BYTES];
    pt_out_format(words, "It does not fit: %s needs %s GiB and may use %s GiB.", holder,
                  pt_spell(needed / PT_GIB, need), pt_spell(budget / PT_GIB, room));
}

static void explain(pt_out *words, pt_training_obstacle obstacle, const pt_cluster *c, const pt_trial_run *t,
                    double hfu) {
    const pt_training *run = &t->run;
    const char *framework = pt_framework_names[c->framework.kind];
    switch (obstacle) {
    case PT_OBSTACLE_PRECISION:
        pt_out_format(words, "%s has no %s arithmetic.", c->device.name, pt_precision_names[run->precision]);
        break;
    case PT_OBSTACLE_ZERO_STAGE:
        pt_out_format(words, "ZeRO goes no further than stage %d in %s.", pt_traits_of(c)->most_zero_stage,
                      framework);
        break;
    case PT_OBSTACLE_VIRTUAL_STAGES:
        pt_out_format(words, "There are no virtual stages in %s.", framework);
        break;
    case PT_OBSTACLE_BATCH: explain_batch(words, run); break;
    case PT_OBSTACLE_INTERLEAVING:
        pt_out_format(words,
                      "Virtual stages need a micro-batch for each of the %d stages, and a step has %.0f.",
                      run->pipeline_parallel, rounds_of(run));
        break;
    case PT_OBSTACLE_BUBBLE:
        pt_out_format(
            words,
            "With %.0f micro-batch%s a step, %d stages can each work for only %.3g%% of the time, and that "
            "speed needs %.3g%% of their peak.",
            rounds_of(run), plural(rounds_of(run), "es"), run->pipeline_parallel,
            100 * pt_pipeline_ceiling(run), 100 * hfu);
        break;
    case PT_OBSTACLE_MEMORY:
        explain_memory(words, run->devices > 1 ? "the fullest device" : "the device", t->memory.total_bytes,
                       pt_training_budget(c, run));
        break;
    default: explain_memory(words, "the host", t->memory.host_bytes, c->host.memory_bytes);
    }
}

void pt_explain_obstacles(pt_out *words, const pt_training_question *q, unsigned obstacles) {
    for (pt_training_obstacle obstacle = 0; obstacle < PT_OBSTACLE_COUNT; obstacle++) {
        if (!(obstacles >> obstacle & 1)) continue;
        if (words->length) pt_out_text(words, " ");
        explain(words, obstacle, &q->cluster, &(pt_trial_run){q->run}, 0);
    }
}

void pt_write_obstacles(pt_out *out, const pt_training_question *q, const pt_trial_run *t, unsigned obstacles,
                        double hfu) {
    pt_out_array(out, "obstacles");
    for (pt_training_obstacle obstacle = 0; obstacle < PT_OBSTACLE_COUNT; obstacle++) {
        if (!(obstacles >> obstacle & 1)) continue;
        pt_out words = {0};
        explain(&words, obstacle, &q->cluster, t, hfu);
        bool is_narrow =
            obstacle == PT_OBSTACLE_MEMORY &&
            t->memory.total_bytes < (1 + PT_TRAINING_HEADROOM) * pt_training_budget(&q->cluster, &t->run);
        if (is_narrow) pt_out_text(&words, " That is within the forecast's error, so it might just run.");
        pt_out_object(out, NULL);
        pt_out_plain(out, "kind", kinds[obstacle]);
        pt_out_bool(out, "narrow", is_narrow);
        pt_out_string(out, "text", words.text);
        pt_out_end(out);
        out->failed |= words.failed;
        pt_out_release(&words);
    }
    pt_out_end(out);
}
