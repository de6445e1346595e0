#include "api/speculation.h"

#include <stdlib.h>

#include "api/catalog.h"
#include "base/names.h"
#include "cost/payoff.h"

/* Models of one family pad their vocabularies differently. */
enum { VOCAB_SLACK = 512 };

/* A head may predict fewer words than it reads. */
static int words_of(const pt_model *model) {
    return model->vocab + (model->is_draft_head ? model->embedding.spare_rows : 0);
}

static bool check_draft(const pt_scenario *s, pt_error *error) {
    const pt_model *draft = s->draft;
    int read_width = draft->embedding.width ? draft->embedding.width : draft->hidden;
    if (draft->is_draft_head && read_width != s->model->hidden)
        return pt_refuse(
            error, "draft_model",
            "is a head for a model of hidden size %d, and this one's is %d; a head drafts only for "
            "the model that it was trained on",
            read_width, s->model->hidden);
    if (abs(words_of(draft) - s->model->vocab) > VOCAB_SLACK)
        return pt_refuse(
            error, "draft_model",
            "has a vocabulary of %d and the model one of %d; a draft must share the model's tokeniser",
            words_of(draft), s->model->vocab);
    return true;
}

/* The config of a first EAGLE's head does not say that it is one. */
static void recognise_head(pt_scenario *s) {
    if (s->draft->is_draft_head || s->draft->layer_count > 1 || s->draft->hidden != s->model->hidden) return;
    s->draft->is_draft_head = s->draft->tied = true;
    pt_warn(&s->warnings,
            "The `draft_model` is one layer as wide as the model, so it is taken for an EAGLE head.");
}

static bool read_draft_model(pt_scenario *s, pt_error *error) {
    if (!s->draft_as_given) s->draft_as_given = pt_model_or_head(s->given.draft_model, error);
    if (!s->draft_as_given || !pt_model_generates(s->draft_as_given, error) ||
        !pt_model_check_scheme(s->draft_as_given, s->given.weights, error)) {
        pt_error_blame(error, "draft_model");
        pt_error_prefix(error, "in `draft_model`, which is mtp, eagle or a model, ");
        return false;
    }
    pt_model_free(s->draft);
    s->draft = pt_model_copy(s->draft_as_given);
    if (!s->draft) return pt_fail_memory(error);
    recognise_head(s);
    if (!s->draft->is_draft_head) pt_model_quantise(s->draft, s->given.weights);
    return check_draft(s, error);
}

bool pt_read_draft(pt_scenario *s, pt_error *error) {
    pt_speculation *speculation = &s->given.setup.speculation;
    const cJSON *given = s->given.draft_model;
    int kind = !given                  ? PT_DRAFT_USUAL
               : cJSON_IsString(given) ? pt_name_index(pt_draft_kind_names, given->valuestring)
                                       : -1;
    speculation->kind = kind < 0 ? PT_DRAFT_MODEL : kind;
    speculation->model = NULL;
    if (speculation->kind != PT_DRAFT_MODEL) return true;
    if (!read_draft_model(s, error)) return false;
    speculation->model = s->draft;
    return true;
}

bool pt_check_speculation(const pt_scenario *s, pt_error *error) {
    const pt_speculation *speculation = &s->given.setup.speculation;
    if (!speculation->draft_tokens) return true;
    if (!s->given.setup.kv_cache)
        return pt_refuse(error, "draft_tokens", "are checked against a cache, so they need `kv_cache`");
    return speculation->acceptance_length <= 1 + speculation->draft_tokens ||
           pt_refuse(error, "acceptance_length",
                     "is %g; a step yields at most its %d `draft_tokens` and one more",
                     speculation->acceptance_length, speculation->draft_tokens);
}

void pt_warn_of_speculation(pt_scenario *s) {
    const pt_speculation *given = &s->given.setup.speculation;
    if (!given->draft_tokens) {
        if (given->acceptance_length > 0 || s->given.draft_model)
            pt_warn(&s->warnings, "Nothing is drafted until `draft_tokens` is above 0.");
        return;
    }
    if (given->acceptance_length == 0)
        pt_warn(
            &s->warnings,
            "Each drafted token is assumed to be accepted %.0f%% of the time, if those before it were. That "
            "depends on the draft and on the text: set `acceptance_length` from your own server's log.",
            100 * pt_engine_of(&s->deployment)->constants[PT_ACCEPTANCE_RATE]);
    if (s->model->draft_layers) return;
    if (given->kind == PT_DRAFT_USUAL)
        pt_warn(&s->warnings,
                "The model has no MTP layer, so an EAGLE-style head is assumed. It needs one that was "
                "trained for it, or a `draft_model`.");
    if (given->kind == PT_DRAFT_MTP)
        pt_warn(&s->warnings,
                "The model is not known to have an MTP layer; one like its last layer is assumed.");
}

bool pt_write_speculation(pt_out *out, const pt_scenario *s, const pt_workload *workload, pt_error *error) {
    const pt_placement *p = &s->deployment.placement;
    pt_payoff payoff;
    if (!p->draft) return true;
    if (!pt_find_payoff(&s->deployment, workload, &payoff, error)) return false;
    double yield = pt_step_yield(&s->deployment);
    pt_need draft = pt_draft_need(p, workload);
    pt_out_object(out, "speculation");
    pt_out_plain(out, "kind", pt_draft_kind_names[p->setup.speculation.kind]);
    pt_out_number(out, "draft_tokens", p->setup.speculation.draft_tokens);
    pt_out_number(out, "acceptance_length", yield);
    pt_out_bool(out, "acceptance_assumed", p->setup.speculation.acceptance_length == 0);
    pt_out_number(out, "weight_bytes", draft.weight_bytes);
    pt_out_number(out, "kv_bytes", draft.kv_bytes + draft.state_bytes);
    pt_out_number(out, "step_seconds", yield * payoff.seconds);
    pt_out_number(out, "plain_seconds", payoff.plain_seconds);
    pt_out_number(out, "speedup", payoff.plain_seconds / payoff.seconds);
    pt_out_number(out, "stops_paying_at_batch", payoff.losing_batch ? (double)payoff.losing_batch : NAN);
    pt_out_end(out);
    return true;
}

double pt_speculation_work(const pt_scenario *s, const pt_effort *e) {
    return s->given.setup.speculation.draft_tokens ? e->deploying + PT_PAYOFF_STEPS * e->step : 0;
}
