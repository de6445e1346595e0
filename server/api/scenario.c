#include "api/scenario.h"

#include <stdlib.h>

#include "api/catalog.h"
#include "api/engines.h"
#include "api/fleet.h"
#include "api/home.h"
#include "api/speculation.h"
#include "formats/launch.h"
#include "place/driver.h"

enum { MAX_SEARCH_WORK = PT_MAX_WORK / 50 };

pt_scenario *pt_scenario_parse(const cJSON *fields, unsigned use, pt_binding extra, pt_error *error) {
    pt_scenario *s = calloc(1, sizeof *s);
    if (!s) {
        pt_error_set(error, PT_INTERNAL, "out of memory");
        return NULL;
    }
    pt_binding bindings[] = {extra, {pt_scenario_fields, &s->given, use}, {0}};
    if (!pt_fields_read_all(fields, "", extra.fields ? bindings : bindings + 1, error) ||
        !pt_overrides_read(s->given.overrides, &s->what_ifs, error)) {
        free(s);
        return NULL;
    }
    s->given.setup.degrees.data_parallel = 1;
    if (s->given.kv) pt_format_parse(pt_kv_names[s->given.kv], &s->given.setup.kv);
    return s;
}

bool pt_scenario_equip(pt_app *app, pt_scenario *s, const cJSON *hardware, pt_error *error) {
    s->app = app;
    return pt_home_equip(s, hardware, error);
}

/* A scenario is first deployed before it takes its turn, so that must be quick. */
static bool check_search(const pt_scenario *s, pt_error *error) {
    return !pt_leaves_choices(&s->given.setup) || pt_scenario_effort(s).deploying <= MAX_SEARCH_WORK ||
           pt_fail_in(error, "host", PT_INVALID,
                      "the model has too many layers that differ for their places to be searched; set "
                      "`gpu_layers` and `cpu_moe_layers`, and `tensor_split` for several cards");
}

bool pt_scenario_deploy(pt_scenario *s, pt_error *error) {
    pt_deployment_release(&s->deployment);
    if (!pt_home_settle(s, error) || !check_search(s, error) || !pt_check_speculation(s, error) ||
        !pt_arrange(&s->deployment, s->model, &s->given.setup, &s->given.workload, error))
        return false;
    pt_deployment_warn(&s->deployment, &s->warnings);
    return true;
}

void pt_scenario_suit_weights(pt_scenario *s, const pt_engine_traits *traits) {
    int scheme = pt_engine_scheme(traits, s->model, s->given.weights);
    if (scheme == s->given.weights) return;
    s->given.weights = scheme;
    pt_model_quantise(s->model, scheme);
    pt_warn(&s->warnings, "%s runs this model as %s: the experts in MXFP4 and the rest in q8_0.", traits->id,
            pt_scheme_names[scheme]);
}

/* Also stores the model and the cache as that engine would hold them. */
static bool choose_engine(pt_scenario *s, pt_error *error) {
    pt_setup *setup = &s->given.setup;
    pt_pool *pool = &setup->pools[0];
    pt_engine_choice choice = {s->given.engine, pt_model_packing(s->model), pt_asked_cache(&s->given)};
    if (!choice.id && pt_home_wants_engine(s, choice.packing)) choice.id = pt_home_engine()->id;
    if (!pt_engine_resolve(s->app, choice, &pool->hardware, &pool->engine, &s->warnings, error)) return false;
    const pt_engine_traits *traits = pool->engine.traits;
    if (s->model->loader && !traits->is_roofline && traits->loads & 1U << PT_PACKING_OTHER)
        pt_warn(&s->warnings,
                "Only %s loads these weights. Its times and overheads are not known, so %s's stand in.",
                pt_loader_names[s->model->loader], traits->name);
    if (!s->given.kv) setup->kv.type = pt_engine_cache(traits, s->model);
    pt_scenario_suit_weights(s, traits);
    return true;
}

bool pt_scenario_keep_model(pt_scenario *s, pt_error *error) {
    pt_overrides none;
    if (pt_overrides_read(NULL, &none, error)) s->as_given = pt_model_resolve(s->given.model, &none, error);
    return s->as_given;
}

pt_scenario *pt_scenario_fork(const pt_scenario *s, pt_error *error) {
    pt_scenario *fork = calloc(1, sizeof *fork);
    if (!fork) {
        pt_error_set(error, PT_INTERNAL, "out of memory");
        return NULL;
    }
    fork->app = s->app;
    fork->given = s->given;
    fork->what_ifs = s->what_ifs;
    fork->is_host_alone = s->is_host_alone;
    if (s->as_given) fork->as_given = pt_model_copy(s->as_given);
    if (s->as_given ? fork->as_given || pt_fail_memory(error) : pt_scenario_keep_model(fork, error))
        return fork;
    free(fork);
    return NULL;
}

bool pt_scenario_make_model(pt_scenario *s, pt_error *error) {
    pt_deployment_release(&s->deployment);
    pt_model_free(s->model);
    if (!s->as_given) {
        s->model = pt_model_resolve(s->given.model, &s->what_ifs, error);
        return s->model;
    }
    s->model = pt_model_copy(s->as_given);
    if (!s->model) return pt_fail_memory(error);
    return !pt_overrides_any(&s->what_ifs) || pt_model_override(s->model, &s->what_ifs, error);
}

bool pt_scenario_make_weights(pt_scenario *s, pt_error *error) {
    if (!pt_scenario_make_model(s, error) || !pt_model_generates(s->model, error) ||
        !pt_model_check_scheme(s->model, s->given.weights, error))
        return false;
    pt_warn_all(&s->warnings, &s->model->warnings);
    s->own_format = pt_model_total(s->model).main_format;
    s->own_packing = *s->model->unread ? PT_PACKING_OTHER : pt_model_packing(s->model);
    pt_model_quantise(s->model, s->given.weights);
    return true;
}

bool pt_scenario_reshape(pt_scenario *s, pt_error *error) {
    return pt_scenario_make_weights(s, error) && choose_engine(s, error) && pt_read_draft(s, error) &&
           pt_scenario_deploy(s, error);
}

pt_scenario *pt_scenario_read(pt_app *app, const cJSON *fields, unsigned use, pt_binding extra,
                              pt_error *error) {
    pt_scenario *s = pt_scenario_parse(fields, use, extra, error);
    if (s && pt_scenario_equip(app, s, s->given.hardware, error) && pt_scenario_reshape(s, error) &&
        pt_scenario_read_fleet(s, error))
        return s;
    pt_scenario_free(s);
    return NULL;
}

pt_effort pt_scenario_effort(const pt_scenario *s) {
    return pt_effort_of(pt_bulk_of(s->model), &s->given.setup, &s->given.workload);
}

static void warn_of_lending(pt_scenario *s, const pt_memory *memory) {
    const pt_hardware *hardware = &pt_main_pool(&s->given.setup)->hardware;
    double lent_bytes = hardware->memory_bytes * pt_driver_of(hardware).lent_share;
    if (!pt_is_mac(hardware) || memory->total_bytes <= lent_bytes ||
        memory->total_bytes > hardware->memory_bytes)
        return;
    pt_warn(&s->warnings,
            "macOS lends the GPU only about %.3g GiB; more than that fits only if "
            "iogpu.wired_limit_mb is raised%s.",
            lent_bytes / PT_GIB, memory->fits ? "" : ", and `memory_fraction` with it");
}

void pt_scenario_warn_of_workload(pt_scenario *s, const pt_workload *workload) {
    pt_workload_warn(&s->deployment, workload, &s->warnings);
    pt_warn_of_speculation(s);
}

void pt_scenario_warn_of_unknown_memory(pt_scenario *s) {
    pt_error unknown;
    if (!pt_check_memory_is_known(&pt_scenario_pool(s)->hardware, &unknown))
        pt_warn(&s->warnings, "Nothing is said of what fits: %s.", unknown.text);
}

void pt_scenario_warn_of_memory(pt_scenario *s, const pt_memory *memory) {
    if (memory->obstacle)
        pt_warn(&s->warnings, "It does not start: %s. Times are as if it did.", memory->obstacle);
    else
        warn_of_lending(s, memory);
}

static pt_workload whole_request(const pt_scenario *s) {
    pt_workload request = s->given.workload;
    request.context = 0;
    return request;
}

bool pt_scenario_request_fits(const pt_scenario *s) {
    pt_workload request = whole_request(s);
    return pt_memory_of(&s->deployment.placement, &request).fits;
}

void pt_scenario_warn_of_request(pt_scenario *s, const pt_memory *memory) {
    pt_workload request = whole_request(s);
    if (memory->fits && !pt_scenario_request_fits(s))
        pt_warn(&s->warnings, "It fits at this context, but the whole request of %d tokens does not.",
                pt_workload_context(&request));
}

void pt_scenario_write_launch(pt_out *out, const pt_scenario *s, pt_workload workload) {
    if (pt_overrides_any(&s->what_ifs) || s->model->loader || pt_scenario_pool(s)->hardware.memory_bytes == 0)
        return;
    pt_launch launch = {&s->deployment.placement, workload, pt_scheme_names[s->given.weights], s->own_format,
                        s->own_packing};
    /* A scheme leaves a checkpoint of its own type as it is, except for llama.cpp's, which are mixes. */
    launch.is_own = !s->given.weights ||
                    (pt_model_packing(s->model) != PT_PACKING_GGUF && s->own_packing != PT_PACKING_OTHER &&
                     pt_format_equal(pt_model_total(s->model).main_format, s->own_format));
    launch.role = s->prefill               ? PT_LAUNCH_DECODE
                  : s->given.prefill_fleet ? PT_LAUNCH_PREFILL
                                           : PT_LAUNCH_WHOLE;
    pt_write_launch(out, &launch);
}

void pt_scenario_free(pt_scenario *scenario) {
    if (!scenario) return;
    pt_deployment_release(&scenario->deployment);
    pt_scenario_free(scenario->prefill);
    pt_model_free(scenario->draft);
    pt_model_free(scenario->draft_as_given);
    pt_model_free(scenario->model);
    pt_model_free(scenario->as_given);
    pt_turn_end(&scenario->turn);
    free(scenario);
}

bool pt_schemes_read(const cJSON *given, int schemes[PT_MAX_TRIED_SCHEMES], int *count, pt_error *error) {
    *count = pt_json_item_count(given);
    if (*count < 1 || *count > PT_MAX_TRIED_SCHEMES)
        return pt_refuse(error, "weights", "must list 1 to %d formats", PT_MAX_TRIED_SCHEMES);
    pt_field field = {"weights", .type = PT_FIELD_CHOICE, .choices = pt_scheme_names};
    for (int i = 0; i < *count; i++)
        if (!pt_field_set(&field, pt_json_item(given, i), "", &schemes[i], error)) return false;
    return true;
}
