/* Another run, as the fields that a request must set to get it, and in words. */
#include "api/training/results.h"
#include "formats/words.h"

typedef struct {
    const char *name;
    size_t offset;
    const char *before, *after; /* its value, in words */
    const char *const *choices;
    int plain; /* a value that a layout's summary passes over */
} setting;

#define SETTING(member) #member, offsetof(pt_training, member)

static const setting devices = {SETTING(devices), "", " devices"};
static const setting batch = {SETTING(global_batch), "", " sequences a step"};

static const setting of_layout[] = {
    {SETTING(tensor_parallel), "tensor parallel ", "", .plain = 1},
    {SETTING(pipeline_parallel), "pipeline parallel ", "", .plain = 1},
    {SETTING(virtual_stages), "virtual stages ", "", .plain = 1},
    {SETTING(context_parallel), "context parallel ", "", .plain = 1},
    {SETTING(expert_parallel), "expert parallel ", "", .plain = 1},
    {SETTING(zero_stage), "ZeRO stage ", ""},
    {SETTING(micro_batch), "micro-batch ", ""},
    {SETTING(recompute), "recompute ", "", pt_recompute_names},
    {0},
};

static const setting others[] = {
    {SETTING(trained), "train ", "", pt_trained_names},
    {SETTING(offload), "offload ", "", pt_offloaded_names},
    {SETTING(precision), "", " precision", pt_precision_names},
    {0},
};

typedef struct {
    pt_out *out;
    const pt_training *run;
    pt_out words;
} writer;

static int value_of(const pt_training *run, const setting *s) {
    return *(const int *)((const char *)run + s->offset);
}

static void say(writer *w, const char *before, const char *value, const char *after) {
    pt_out_format(&w->words, "%s%s%s%s", w->words.length ? ", " : "", before, value, after);
}

static void write_setting(writer *w, const setting *s, bool is_worth_saying) {
    int value = value_of(w->run, s);
    char digits[PT_SPELT_BYTES];
    if (s->choices)
        pt_out_plain(w->out, s->name, s->choices[value]);
    else
        pt_out_number(w->out, s->name, value);
    if (is_worth_saying)
        say(w, s->before, s->choices ? s->choices[value] : pt_spell(value, digits), s->after);
}

static void write_if_changed(writer *w, const pt_training *from, const setting *s) {
    if (value_of(w->run, s) != value_of(from, s)) write_setting(w, s, true);
}

static void finish(writer *w) {
    pt_out_end(w->out);
    pt_out_string(w->out, "summary", w->words.text ? w->words.text : "");
    w->out->failed |= w->words.failed;
    pt_out_release(&w->words);
}

void pt_write_layout(pt_out *out, const pt_training *run) {
    writer w = {out, run};
    pt_out_object(out, "changes");
    write_setting(&w, &devices, false);
    write_setting(&w, &batch, false);
    for (const setting *s = of_layout; s->name; s++) write_setting(&w, s, value_of(run, s) != s->plain);
    finish(&w);
}

void pt_write_run_changes(pt_out *out, const pt_training_question *q, const pt_training *to,
                          const char *weights) {
    const pt_training *from = &q->run;
    writer w = {out, to};
    pt_out_object(out, "changes");
    /* Always, since a request with none would get another count with another split. */
    write_setting(&w, &devices, to->devices != from->devices);
    write_if_changed(&w, from, &batch);
    for (const setting *s = of_layout; s->name; s++) write_if_changed(&w, from, s);
    for (const setting *s = others; s->name; s++) write_if_changed(&w, from, s);
    if (q->step_seconds > 0 && to->global_batch != from->global_batch) {
        double same_speed = q->step_seconds * to->global_batch / from->global_batch;
        pt_out_number(out, "step_seconds", fmin(fmax(same_speed, PT_MIN_STEP_SECONDS), PT_MAX_STEP_SECONDS));
    }
    if (weights) {
        pt_out_plain(out, "weights", weights);
        say(&w, "", weights, " weights");
    }
    if (to->chunked_loss != from->chunked_loss) {
        pt_out_bool(out, "chunked_loss", true);
        say(&w, "a chunked loss", "", "");
    }
    finish(&w);
}
