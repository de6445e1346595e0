#include "cli/values.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/names.h"
#include "cli/files.h"
#include "cli/model_file.h"

static cJSON *made(cJSON *value, pt_error *error) {
    if (!value) pt_error_set(error, PT_INTERNAL, "out of memory");
    return value;
}

/* NAN if the suffix means nothing here. Lengths and other whole sizes go by 1024, as on the page; rates and
 * budgets go by 1000, as people quote them. */
static double apply_suffix(const pt_flag *flag, double number, const char *suffix) {
    const pt_field *field = flag->field;
    bool is_size = (field->type != PT_FIELD_REAL && field->shape != PT_SHAPE_PRICES) || flag->parent;
    if (!*suffix) return number;
    if (pt_has_suffix(field->name, "seconds"))
        return strcmp(suffix, "s") == 0 ? number : strcmp(suffix, "ms") == 0 ? number / 1000 : NAN;
    if (field->type == PT_FIELD_REAL && field->max == 1) return strcmp(suffix, "%") == 0 ? number / 100 : NAN;
    static const char *const multiples[] = {"k", "m", "b", "t"};
    for (int i = 0; i < (is_size ? 2 : 4); i++)
        if (strcasecmp(suffix, multiples[i]) == 0) return number * pow(is_size ? 1024 : 1000, i + 1);
    return NAN;
}

/* What is no number stays text, for the handler to refuse with the field's limits. */
static cJSON *read_number(const pt_flag *flag, const char *text, pt_error *error) {
    char *suffix;
    double number = strtod(text, &suffix);
    bool is_decimal = suffix > text && suffix <= text + strspn(text, "0123456789.eE+-");
    number = is_decimal ? apply_suffix(flag, number, suffix) : NAN;
    return made(isfinite(number) ? cJSON_CreateNumber(number) : cJSON_CreateString(text), error);
}

static cJSON *read_bool(const pt_flag *flag, const char *text, pt_error *error) {
    int value = pt_name_index((const char *[]){"false", "true", NULL}, text);
    if (value >= 0) return made(cJSON_CreateBool(value), error);
    pt_error_set(error, PT_INVALID, "%s is \"%.64s\"; it must be true or false", flag->name, text);
    return NULL;
}

/* A choice may be typed as a flag is: kv-heads for overrides.kv_heads. */
static cJSON *read_choice(const pt_flag *flag, const char *text, pt_error *error) {
    for (const char *const *choice = flag->field->choices; choice && *choice; choice++) {
        const char *dot = strchr(*choice, '.');
        if (pt_same_name(*choice, text) || (dot && pt_same_name(dot + 1, text)))
            return made(cJSON_CreateString(*choice), error);
    }
    return made(cJSON_CreateString(text), error);
}

static cJSON *read_device(const char *text, pt_error *error) {
    bool is_file = strcmp(text, "-") == 0 || strchr(text, '/') || pt_has_suffix(text, ".json");
    return is_file ? pt_file_read_json(text, error) : made(cJSON_CreateString(text), error);
}

static bool add_item(const pt_flag *flag, cJSON *list, char *text, pt_error *error) {
    pt_shape shape = flag->field->shape;
    char *equals = strchr(text, '=');
    if (shape == PT_SHAPE_PRICES) {
        if (!equals)
            return pt_fail(error, PT_INVALID, "%s has \"%.64s\"; each item must be like h100-sxm=2.5",
                           flag->name, text);
        *equals = '\0';
    }
    cJSON *item = shape == PT_SHAPE_DEVICES ? read_device(text, error)
                  : shape == PT_SHAPE_CHOICES
                      ? read_choice(flag, text, error)
                      : read_number(flag, shape == PT_SHAPE_PRICES ? equals + 1 : text, error);
    if (!item) return false;
    if (shape == PT_SHAPE_PRICES ? cJSON_AddItemToObject(list, text, item) : cJSON_AddItemToArray(list, item))
        return true;
    cJSON_Delete(item);
    return pt_fail_memory(error);
}

static cJSON *read_list(const pt_flag *flag, const char *text, pt_error *error) {
    cJSON *list = flag->field->shape == PT_SHAPE_PRICES ? cJSON_CreateObject() : cJSON_CreateArray();
    char *copy = strdup(text), *rest = copy;
    bool ok = (list && copy) || pt_fail_memory(error);
    while (ok && rest) {
        char *item = strsep(&rest, ",");
        item += strspn(item, " ");
        ok = *item ? add_item(flag, list, item, error)
                   : pt_fail(error, PT_INVALID,
                             "%s has an empty item; put one comma, and no space, between items", flag->name);
    }
    free(copy);
    if (ok) return list;
    cJSON_Delete(list);
    return NULL;
}

static cJSON *read_json(const pt_flag *flag, const char *text, pt_error *error) {
    const pt_field *field = flag->field;
    if (*text == '{' || (*text == '[' && !field->members && field->shape != PT_SHAPE_MODEL))
        return pt_json_parse(text, strlen(text), flag->name, error);
    if (pt_flag_is_list(flag)) return read_list(flag, text, error);
    if (strcmp(flag->path, "draft_model") == 0) return pt_draft_value(text, error);
    if (field->shape == PT_SHAPE_MODEL) return pt_model_value(text, error);
    if (field->shape == PT_SHAPE_DEVICE) return read_device(text, error);
    if (field->shape != PT_SHAPE_ANY) return pt_file_read_json(text, error);
    if (!field->members) return read_number(flag, text, error);
    pt_error_set(error, PT_INVALID, "%s takes a JSON object; to set one member, write it as in %s.%s",
                 flag->name, flag->name, field->members->name);
    return NULL;
}

cJSON *pt_value_read(const pt_flag *flag, const char *text, pt_error *error) {
    if (!*text) {
        pt_error_set(error, PT_INVALID, "%s is empty; it takes a value: %s", flag->name, pt_value_doc(flag));
        return NULL;
    }
    switch (flag->field->type) {
    case PT_FIELD_INT:
    case PT_FIELD_REAL: return read_number(flag, text, error);
    case PT_FIELD_BOOL: return read_bool(flag, text, error);
    case PT_FIELD_CHOICE: return read_choice(flag, text, error);
    case PT_FIELD_JSON: return read_json(flag, text, error);
    default: return made(cJSON_CreateString(text), error); /* a folder called 2024 is still text */
    }
}

const char *pt_value_placeholder(const pt_flag *flag) {
    static const char *const by_shape[] = {
        [PT_SHAPE_ANY] = "VALUE",     [PT_SHAPE_OBJECT] = "FILE",         [PT_SHAPE_MODEL] = "MODEL",
        [PT_SHAPE_DEVICE] = "DEVICE", [PT_SHAPE_DEVICES] = "DEVICE,...",  [PT_SHAPE_CHOICES] = "NAME,...",
        [PT_SHAPE_NUMBERS] = "N,...", [PT_SHAPE_PRICES] = "ID=PRICE,...", [PT_SHAPE_TENSOR] = "FILE",
        [PT_SHAPE_TENSORS] = "FILE"};
    const pt_field *field = flag->field;
    switch (field->type) {
    case PT_FIELD_BOOL: return "";
    case PT_FIELD_INT: return "N";
    case PT_FIELD_REAL: return pt_has_suffix(field->name, "seconds") ? "TIME" : "X";
    case PT_FIELD_JSON: return (size_t)field->shape < PT_COUNT(by_shape) ? by_shape[field->shape] : "VALUE";
    default:
        if (field->shape != PT_SHAPE_ANY) return by_shape[field->shape];
        return pt_has_suffix(field->name, "_dir")   ? "FOLDER"
               : pt_has_suffix(field->name, "_url") ? "URL"
                                                    : "NAME";
    }
}

const char *pt_value_doc(const pt_flag *flag) {
    return flag->field->shape == PT_SHAPE_MODEL ? "a preset, a config.json, a GGUF file, a folder, a Hub id "
                                                  "(owner/repo, owner/repo:Q4_K_M), or - for standard input"
                                                : flag->field->doc;
}
