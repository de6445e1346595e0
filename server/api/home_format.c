#include "api/home_format.h"

#include "api/engines.h"
#include "base/names.h"
#include "model/quantise.h"

/* A format's scales make it up to this much wider than the checkpoint's without adding to its precision. */
static const double SAME_WIDTH = 1.1;

/* A narrower format must come to less than this share of the usual one, or its loss buys nothing. */
static const double NARROWER = 0.95;

typedef struct {
    const char *wider[4]; /* NULL-ended, the widest first */
    const char *usual, *usual_for_mxfp4;
    const char *narrower[3];
} ladder;

static const ladder gguf_ladder = {{"q8_0", "q6_k", "q5_k_m"}, "q4_k_m", "mxfp4_moe", {"q3_k_m", "q2_k"}};
static const ladder torch_ladder = {{"fp8"}, "int4", "auto"};

/* GGUF's, unless the device, the cache or the request calls for an engine that is not made for it. */
static const ladder *ladder_of(pt_scenario *s, pt_error *error) {
    pt_engine engine;
    pt_engine_choice choice = {s->given.engine, PT_PACKING_GGUF, pt_asked_cache(&s->given)};
    if (!pt_engine_resolve(s->app, choice, &pt_scenario_pool(s)->hardware, &engine, &s->warnings, error))
        return NULL;
    bool takes_gguf = engine.traits->is_roofline || engine.traits->made_for & 1U << PT_PACKING_GGUF;
    return takes_gguf && pt_engine_caches(engine.traits, choice.kv) ? &gguf_ladder : &torch_ladder;
}

typedef struct {
    pt_memory memory;
    double weight_bytes;
} trial;

static bool try_format(pt_scenario *s, const char *scheme, trial *t, pt_error *error) {
    s->warnings.count = 0;
    s->given.weights = pt_name_index(pt_scheme_names, scheme);
    if (!pt_scenario_reshape(s, error)) return false;
    *t = (trial){pt_memory_of(&s->deployment.placement, &s->given.workload),
                 pt_model_total(s->model).weight_bytes};
    return true;
}

/* Precision beyond the usual is not worth the host's slowness, nor the risk of not starting. */
static bool is_comfortable(const pt_scenario *s, const trial *t) {
    return t->memory.fits && !t->memory.is_tight && !pt_works_on_host(&s->deployment.placement) &&
           t->weight_bytes <= SAME_WIDTH * pt_model_total(s->as_given).weight_bytes;
}

bool pt_choose_home_format(pt_scenario *s, bool *fits, pt_error *error) {
    const ladder *formats = ladder_of(s, error);
    if (!formats) return false;
    bool is_mxfp4 = pt_model_has_mxfp4_experts(s->as_given);
    trial t;
    *fits = true;
    if (!is_mxfp4 && !pt_scenario_pool(s)->hardware.is_cpu)
        for (const char *const *scheme = formats->wider; *scheme; scheme++) {
            if (!try_format(s, *scheme, &t, error)) return false;
            if (is_comfortable(s, &t)) return true;
        }
    if (!try_format(s, is_mxfp4 ? formats->usual_for_mxfp4 : formats->usual, &t, error)) return false;
    double usual_bytes = t.weight_bytes;
    *fits = t.memory.fits;
    for (const char *const *scheme = formats->narrower; *scheme && !*fits; scheme++) {
        if (!try_format(s, *scheme, &t, error)) return false;
        *fits = t.memory.fits && t.weight_bytes < NARROWER * usual_bytes;
    }
    return true;
}
