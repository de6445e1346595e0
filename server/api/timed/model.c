/* Timings of one model or engine would be fitted to another without a murmur. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "api/catalog.h"
#include "api/presets.h"
#include "api/timed/checks.h"
#include "base/names.h"

/* The size in a name is rounded far more than a count: Llama 3.2 1B has 1.24 billion. */
static const double COUNT_TOLERANCE = 0.03, NAME_TOLERANCE = 1.3;

/* What follows one of these in a checkpoint's name says only how it is stored. */
#define STORAGE_WORDS "-fp8|-fp4|-nvfp4|-mxfp4|-int4|-int8|-awq|-gptq|-w4a|-w8a|-bnb|-bf16|-quantized|-gguf"

bool pt_check_timed_engine(const pt_stated *stated, pt_scenario *s, pt_warnings *warnings, pt_error *error) {
    (void)warnings;
    const char *chosen = pt_scenario_pool(s)->engine.traits->id;
    return !*stated->engine || strcmp(stated->engine, chosen) == 0 ||
           pt_fail(error, PT_UNSUPPORTED, "the engine that was timed is %s, but the calibration is of %s",
                   stated->engine, chosen);
}

static bool is_mixture(const pt_model *model) {
    pt_model_totals totals = pt_model_total(model);
    return totals.active_parameters < totals.parameters;
}

/* A GGUF may hold a tied head twice, and a mixture's a draft layer with an embedding and a head of its own.
 */
static double spare_parameters(const pt_model *model) {
    double table = (double)model->vocab * model->hidden;
    return model->tied * table +
           is_mixture(model) * (pt_model_total(model).parameters / model->layer_count + 2 * table);
}

static bool check_parameters(double stated, const pt_model *model, pt_error *error) {
    double own = pt_model_total(model).parameters;
    return (stated >= (1 - COUNT_TOLERANCE) * own &&
            stated <= (1 + COUNT_TOLERANCE) * own + spare_parameters(model)) ||
           pt_fail(
               error, PT_INVALID,
               "the timed model has %.3g billion parameters, but %s has %.3g billion; choose the model that "
               "was timed",
               stated / 1e9, model->name, own / 1e9);
}

/* "org/Llama-3.1-405B-FP8" is "Llama-3.1-405B". */
static void plain_name(const char *checkpoint, char name[PT_STATED_BYTES]) {
    size_t end = strlen(checkpoint);
    while (end && checkpoint[end - 1] == '/') end--;
    size_t start = end;
    while (start && checkpoint[start - 1] != '/') start--;
    *stpncpy(name, checkpoint + start, end - start) = '\0';
    for (pt_options word = {STORAGE_WORDS}; pt_options_next(&word);) {
        char *at = strcasestr(name, word.text);
        if (at) *at = '\0';
    }
}

/* The parameters in "Qwen3-30B-A3B"; 0 if it has none, as in "8x7B". */
static double size_in(const char *name) {
    for (const char *at = name; *at; at++) {
        if (!isdigit((unsigned char)*at) || (at > name && !strchr("-_ :", at[-1]))) continue;
        const char *unit = at + strspn(at, "0123456789.");
        if (tolower((unsigned char)*unit) == 'b' && !isalnum((unsigned char)unit[1]))
            return strtod(at, NULL) * 1e9;
    }
    return 0;
}

static bool is_near(double named, double count) {
    return named < NAME_TOLERANCE * count && count < NAME_TOLERANCE * named;
}

/* Mixtures come in the sizes of dense models, so a name must have the very size of the model's own, if that
 * has one. Llama 4's is the active count: "17B-16E". */
static bool has_size_of(const char *name, const pt_model *model) {
    pt_model_totals totals = pt_model_total(model);
    double size = size_in(name), own = size_in(model->name);
    if (!size) return true;
    if (!is_mixture(model)) return is_near(size, totals.parameters);
    return own ? size == own : is_near(size, totals.parameters) || is_near(size, totals.active_parameters);
}

/* Not every mixture's label says that it is one, but then it starts as its family's name does. */
static bool check_label(const char *label, const pt_model *model, pt_error *error) {
    enum { TELLING_LETTERS = 3 };
    bool says_mixture = pt_holds_any(label, "moe|B.A|8x|16x|x16E|x128E|deepseek2");
    return says_mixture == is_mixture(model) || strncasecmp(label, model->family, TELLING_LETTERS) == 0 ||
           pt_fail(
               error, PT_INVALID,
               "the timed model is \"%s\", and %s is %sa mixture of experts; choose the model that was timed",
               label, model->name, is_mixture(model) ? "" : "not ");
}

static bool has_shape_of(const pt_asset *preset, const pt_model *model, bool *is_same, pt_error *error) {
    cJSON id = {.type = cJSON_String, .valuestring = (char *)preset->name};
    pt_overrides none;
    pt_model *named = pt_overrides_read(NULL, &none, error) ? pt_model_resolve(&id, &none, error) : NULL;
    if (!named) return false;
    *is_same =
        named->layer_count == model->layer_count && named->hidden == model->hidden &&
        fabs(pt_model_total(named).parameters / pt_model_total(model).parameters - 1) < COUNT_TOLERANCE;
    pt_model_free(named);
    return true;
}

/* A server may call its model anything, so only a preset's name or a size can show it to be another. */
static bool check_name(const char *checkpoint, const pt_model *model, pt_warnings *warnings,
                       pt_error *error) {
    char name[PT_STATED_BYTES];
    const pt_asset *preset;
    plain_name(checkpoint, name);
    if (!pt_preset_find(name, &preset, error)) return false;
    bool may_be = has_size_of(name, model);
    if (preset && !has_shape_of(preset, model, &may_be, error)) return false;
    if (!may_be)
        return pt_fail(error, PT_UNSUPPORTED, "the model that was timed is \"%s\", not %s", checkpoint,
                       model->name);
    if (!preset && strcasecmp(checkpoint, model->checkpoint) != 0)
        pt_warn(warnings, "The file calls its model \"%s\", which is taken to be %s.", checkpoint,
                model->name);
    return true;
}

bool pt_check_timed_model(const pt_stated *stated, pt_scenario *s, pt_warnings *warnings, pt_error *error) {
    return (!stated->parameters || check_parameters((double)stated->parameters, s->model, error)) &&
           (!*stated->label || check_label(stated->label, s->model, error)) &&
           (!*stated->model || check_name(stated->model, s->model, warnings, error));
}
