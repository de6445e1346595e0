#include "api/evidence.h"
#include "formats/words.h"

/* With fewer timings, "nine in ten" would be only the worst of them. */
enum { ENOUGH_FOR_A_TAIL = 10 };

static const struct {
    const char *title, *noun;
} figures[PT_FIGURE_COUNT] = {
    {"Decode step", "decode steps"},
    {"Prefill", "prefill"},
    {"Whole request", "whole requests"},
    {"Each token in serving", "each token in serving"},
    {"First token in serving", "the first token in serving"},
};

static const char *kind_of(const pt_subject *of) {
    return of->pool->hardware.is_cpu ? "host" : "device";
}

static void say_percent(pt_out *words, double fraction) {
    bool is_small = fraction < 0.1;
    pt_out_format(words, "%.*f%%", is_small, is_small ? 100 * fraction : round(100 * fraction));
}

static void say_count(pt_out *words, int count, const char *noun) {
    char number[PT_SPELT_BYTES];
    pt_out_format(words, "%s %s%s", pt_spell(count, number), noun, count == 1 ? "" : "s");
}

static void say_spread(pt_out *words, pt_error_spread spread) {
    pt_out_text(words, spread.count == 1 ? "the forecast is within " : "half of the forecasts are within ");
    say_percent(words, spread.median);
    if (spread.count >= ENOUGH_FOR_A_TAIL) {
        pt_out_text(words, ", and nine in ten within ");
        say_percent(words, spread.p90);
    }
    pt_out_text(words, ".");
}

static void say_subject(pt_out *words, const pt_subject *of, pt_figure figure) {
    const pt_pool *card = pt_scenario_pool(of->scenario);
    const pt_engine *engine = &card->engine;
    bool is_named = !of->is_calibrated && !engine->traits->is_roofline;
    pt_out_format(words, "%s with %s on %s", figures[figure].title,
                  is_named ? engine->traits->name : engine->id, card->hardware.name);
    if (of->pool->hardware.is_cpu && !card->hardware.is_cpu)
        pt_out_format(words, " and its host, %s", of->pool->hardware.name);
    pt_out_text(words, ": ");
}

/* What the published timings say. It goes on from a colon. */
static void say_published(pt_out *words, const pt_subject *of, const pt_evidence *e) {
    if (e->basis == PT_OF_NOTHING) {
        pt_out_text(words, "nothing like it was measured.");
        return;
    }
    if (e->basis == PT_OF_CLASS) pt_out_format(words, "this %s was not timed. Over ", kind_of(of));
    if (e->basis == PT_OF_DEVICE) pt_out_text(words, "over ");
    say_count(words, e->error.count, "published timing");
    if (e->basis == PT_OF_DEVICE) {
        pt_out_format(words, " of this very %s and engine, ", kind_of(of));
    } else if (of->pool->hardware.is_cpu) {
        pt_out_text(words, " of this engine on ");
        say_count(words, e->devices, "other host");
        pt_out_text(words, pt_scenario_pool(of->scenario)->hardware.is_cpu ? " alone, " : " beside a card, ");
    } else {
        pt_out_text(words, " of this engine on ");
        say_count(words, e->devices, "other device");
        pt_out_text(words, " of its class, ");
    }
    say_spread(words, e->error);
}

static void say_verdict(pt_out *words, const pt_subject *of, const pt_evidence *e) {
    say_subject(words, of, e->figure);
    if (e->basis == PT_OF_ROOFLINE) {
        pt_out_text(words, "this is a best case and no forecast, so nothing like it was measured.");
    } else if (e->basis == PT_OF_CALIBRATION) {
        pt_error_spread spread = e->left_out.count ? e->left_out : e->error;
        pt_out_text(words, "over ");
        say_count(words, spread.count, "timing");
        pt_out_text(words, e->left_out.count ? " of your own, each left out of the fit, " : " of your own, ");
        say_spread(words, spread);
    } else if (of->is_calibrated) {
        pt_out_format(words, "your calibration has no such timings of this %s, so its error is not known.",
                      kind_of(of));
    } else {
        say_published(words, of, e);
    }
}

static void say_fit(pt_out *words, const pt_subject *of, const pt_evidence *e) {
    if (e->basis != PT_OF_NOTHING)
        pt_out_text(words, "The constants were fitted to those timings, which flatters them. ");
    else if (of->is_class_fitted)
        pt_out_format(words, "The constants come from other kinds of timing on %s. ",
                      of->pool->hardware.is_cpu ? "hosts" : "this class of device");
    else
        pt_out_format(words,
                      "%s was never timed on this class of device, so its constants from others stand in. ",
                      of->pool->engine.traits->name);
    if (e->older > 1 && e->older == e->error.count) {
        pt_out_text(words, "All are of older releases of the engine. ");
    } else if (e->older) {
        say_count(words, e->older, "timing");
        pt_out_format(words, " %s of older releases of the engine. ", e->older == 1 ? "is" : "are");
    }
    if (!e->left_out.count) return;
    if (of->is_class_fitted)
        pt_out_format(words, "Over all engines, on a %s that was left out of the fit, ", kind_of(of));
    else
        pt_out_text(words, "Over all engines, on a class that was left out of the fit, ");
    say_spread(words, e->left_out);
    pt_out_text(words, " ");
}

static void say_other_figures(pt_out *words, const pt_subject *of) {
    int said = 0;
    for (pt_figure figure = 0; figure < PT_FIGURE_COUNT; figure++) {
        if (!of->device_timings[figure]) continue;
        if (!said) pt_out_format(words, " This very %s and engine were timed for ", kind_of(of));
        pt_out_format(words, "%s%s", said++ ? ", and for " : "", figures[figure].noun);
    }
    if (said) pt_out_text(words, ".");
}

static void say_detail(pt_out *words, const pt_subject *of, const pt_evidence *e) {
    if (e->basis == PT_OF_ROOFLINE) {
        pt_out_text(words,
                    "Times are at the device's peak rates, and have no band. Real engines take longer: "
                    "choose one for a forecast.");
        return;
    }
    if (e->basis == PT_OF_CALIBRATION && e->left_out.count) {
        pt_out_text(words, "With all of them in the fit, ");
        say_spread(words, e->error);
        pt_out_text(words, " ");
    } else if (e->basis == PT_OF_CALIBRATION) {
        pt_out_text(words, "The constants were fitted to those timings, which flatters them. ");
    } else if (of->is_calibrated) {
        pt_out_format(words, "With the built-in constants of %s instead, ", of->pool->engine.traits->name);
        say_published(words, of, e);
        pt_out_text(words, " ");
    } else {
        say_fit(words, of, e);
    }
    pt_out_format(words, "The band is a factor of %.3g either way", e->band);
    if (of->is_calibrated)
        pt_out_text(words, ".");
    else
        pt_out_format(words, ", and rests on the errors of %s that were left out of the fit.",
                      !of->is_class_fitted        ? "whole classes"
                      : of->pool->hardware.is_cpu ? "hosts"
                                                  : "devices");
    if (e->basis == PT_OF_CLASS || e->basis == PT_OF_NOTHING) say_other_figures(words, of);
}

void pt_write_evidence_words(pt_out *out, const pt_subject *of, const pt_evidence *e) {
    pt_out verdict = {0}, detail = {0};
    say_verdict(&verdict, of, e);
    say_detail(&detail, of, e);
    out->failed |= verdict.failed || detail.failed;
    pt_out_string(out, "verdict", verdict.text);
    pt_out_string(out, "detail", detail.text);
    pt_out_release(&verdict);
    pt_out_release(&detail);
}
