/* /training/layouts: the fastest layouts of some devices, or the fewest devices for a deadline. */
#include <stdlib.h>

#include "api/handlers.h"
#include "api/training/results.h"
#include "formats/model_out.h"
#include "formats/words.h"
#include "train/deadline.h"

enum { SEARCH_WORK = PT_MAX_WORK / 5 - 1, DEADLINE_WORK = PT_MAX_WORK };

/* A field that the request gives is not searched. */
static unsigned held_knobs(const cJSON *fields) {
    unsigned held = 0;
    for (pt_knob knob = 0; knob < PT_KNOB_COUNT; knob++)
        if (pt_json_get(fields, pt_knob_names[knob])) held |= 1U << knob;
    return held;
}

static bool is_wanted(void *turn, pt_error *error) {
    return pt_turn_is_wanted(turn, error);
}

static bool search(pt_training_question *q, unsigned held, pt_trial_runs *found, pt_error *error) {
    static const char *const advice = "give `tensor_parallel` or `pipeline_parallel`";
    bool has_deadline = q->days > 0;
    double work = has_deadline ? DEADLINE_WORK : SEARCH_WORK;
    pt_layout_search s = {q->scenario->model,
                          &q->cluster,
                          q->run,
                          held,
                          .limit = q->limit,
                          .work_left = work,
                          .may_go_on = is_wanted,
                          .context = &q->scenario->turn,
                          .least_tokens_per_s = has_deadline ? q->total_tokens / (q->days * 86400) : 0};
    if (!has_deadline) s.run.global_batch = pt_search_batch(&q->run);
    if (!pt_turn_take(&q->scenario->turn, work, advice, error) ||
        !(has_deadline ? pt_find_fewest_devices : pt_find_layouts)(&s, found, error))
        return false;
    return s.work_left >= 0 ||
           pt_fail(error, PT_INVALID,
                   "there are too many layouts to try within the limit of %.0f million units of work; %s",
                   work / 1e6, advice);
}

/* What the device or the framework lacks, so that no layout could help. */
static unsigned lacks_of(const pt_training_question *q) {
    pt_training one_replica = q->run; /* with `days`, there are no devices yet */
    one_replica.devices = (int)pt_replica_devices(&q->run);
    return pt_schedule_obstacles(&q->cluster, &one_replica, 0) & ~PT_BATCH_OBSTACLES;
}

static void write_why_none(pt_out *out, const pt_training_question *q, unsigned held) {
    char count[PT_SPELT_BYTES], batch[PT_SPELT_BYTES];
    pt_out words = {0};
    const char *keeping = held ? ", with the fields that are given," : "";
    if (lacks_of(q))
        pt_explain_obstacles(&words, q, lacks_of(q));
    else if (q->days > 0)
        pt_out_format(&words, "No layout of up to %s devices%s fits and is done in time%s.",
                      pt_spell(PT_MAX_SEARCHED_DEVICES, count), keeping,
                      q->run.global_batch ? "; a larger batch could keep more of them busy" : "");
    else
        pt_out_format(
            &words,
            "No layout of %s device%s%s fits with a tenth to spare and shares out %s sequences a step.",
            pt_spell(q->run.devices, count), q->run.devices > 1 ? "s" : "", keeping,
            pt_spell(pt_search_batch(&q->run), batch));
    pt_out_string(out, "reason", words.text);
    out->failed |= words.failed;
    pt_out_release(&words);
}

static bool write_answer(pt_out *out, pt_training_question *q, unsigned held, const pt_trial_runs *found,
                         pt_error *error) {
    pt_out_object(out, NULL);
    pt_write_model(out, q->scenario->model);
    if (found->count)
        pt_out_number(out, "devices", found->at[0].run.devices);
    else
        write_why_none(out, q, held);
    pt_out_array(out, "layouts");
    for (const pt_trial_run *t = found->at; t < found->at + found->count; t++) {
        pt_out_object(out, NULL);
        pt_write_layout(out, &t->run);
        pt_write_forecast(out, q, t);
        pt_write_training_memory(out, &q->cluster, t);
        pt_out_end(out);
    }
    pt_out_end(out);
    bool wants_remedies = !found->count && q->days == 0;
    if (!pt_write_training_remedies(out, q, wants_remedies ? 1U << PT_OBSTACLE_MEMORY | lacks_of(q) : 0,
                                    error))
        return false;
    pt_training_warn(q, found->count ? &found->at[0].run : &q->run);
    pt_out_warnings(out, &q->scenario->warnings);
    pt_out_end(out);
    return true;
}

bool pt_api_training_layouts(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    pt_training_question *q = pt_training_read(app, request->fields, PT_FOR_LAYOUTS, error);
    if (!q) return false;
    q->scenario->turn.client = request->client;
    unsigned held = held_knobs(request->fields);
    pt_trial_runs *found = malloc(sizeof *found);
    bool ok = (found || pt_fail_memory(error)) && search(q, held, found, error) &&
              write_answer(&reply->out, q, held, found, error);
    free(found);
    pt_training_free(q);
    return ok;
}
