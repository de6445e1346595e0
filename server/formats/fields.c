#include "formats/fields.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "base/names.h"

enum { MAX_NAME_BYTES = 96 };

const pt_field *pt_field_find(const pt_field *fields, const char *name) {
    for (; fields->name; fields++)
        if (fields->name[0] == name[0] && strcmp(fields->name, name) == 0) return fields;
    return NULL;
}

bool pt_field_has_default(const pt_field *field) {
    if (field->required || field->type == PT_FIELD_TEXT || field->type == PT_FIELD_JSON) return false;
    if (field->type == PT_FIELD_INT || field->type == PT_FIELD_REAL)
        return field->fallback >= field->min && field->fallback <= field->max;
    return field->fallback >= 0;
}

static bool table_takes(const pt_field *fields, unsigned use, const char *name) {
    const pt_field *field = pt_field_find(fields, name);
    return field && pt_field_serves(field, use);
}

bool pt_field_next(pt_field_walk *at) {
    while (at->tables && at->tables[at->table]) {
        at->field = at->field ? at->field + 1 : at->tables[at->table];
        if (!at->field->name) {
            at->table++;
            at->field = NULL;
            continue;
        }
        bool is_taken = pt_field_serves(at->field, at->use);
        for (int earlier = 0; is_taken && earlier < at->table; earlier++)
            is_taken = !table_takes(at->tables[earlier], at->use, at->field->name);
        if (is_taken) return true;
    }
    return false;
}

static bool set_choice(const pt_field *field, const cJSON *value, const char *name, int *slot,
                       pt_error *error) {
    const char *text = cJSON_GetStringValue(value);
    int index = text ? pt_choice_index(field->choices, text) : -1;
    if (index >= 0) {
        *slot = index;
        return true;
    }
    char quote[PT_QUOTE_BYTES], allowed[400];
    return pt_refuse(error, name, "is %s; it must be one of %s", pt_json_quote(value, quote),
                     pt_names_join(field->choices, allowed, sizeof allowed));
}

bool pt_field_set(const pt_field *field, const cJSON *value, const char *path, void *into, pt_error *error) {
    char name[MAX_NAME_BYTES], quote[PT_QUOTE_BYTES];
    assert(strlen(path) + strlen(field->name) < sizeof name);
    stpcpy(stpcpy(name, path), field->name);
    void *slot = (char *)into + field->offset;
    switch (field->type) {
    case PT_FIELD_INT: return pt_json_int(value, name, (int)field->min, (int)field->max, slot, error);
    case PT_FIELD_CHOICE: return set_choice(field, value, name, slot, error);
    case PT_FIELD_REAL:
        if (!cJSON_IsNumber(value) || value->valuedouble < field->min || value->valuedouble > field->max)
            return pt_refuse(error, name, "is %s; it must be a number from %g to %g",
                             pt_json_quote(value, quote), field->min, field->max);
        *(double *)slot = value->valuedouble;
        break;
    case PT_FIELD_BOOL:
        if (!cJSON_IsBool(value))
            return pt_refuse(error, name, "is %s; it must be true or false", pt_json_quote(value, quote));
        *(bool *)slot = cJSON_IsTrue(value);
        break;
    case PT_FIELD_TEXT:
        if (!cJSON_IsString(value) || (double)strlen(value->valuestring) > field->max)
            return pt_refuse(error, name, "is %s; it must be text of at most %g bytes",
                             pt_json_quote(value, quote), field->max);
        *(const char **)slot = value->valuestring;
        break;
    case PT_FIELD_JSON: *(const cJSON **)slot = value; break;
    }
    return true;
}

static void set_fallback(const pt_field *field, void *into) {
    void *slot = (char *)into + field->offset;
    switch (field->type) {
    case PT_FIELD_INT:
    case PT_FIELD_CHOICE: *(int *)slot = (int)field->fallback; break;
    case PT_FIELD_REAL: *(double *)slot = field->fallback; break;
    case PT_FIELD_BOOL: *(bool *)slot = field->fallback != 0; break;
    case PT_FIELD_TEXT: *(const char **)slot = NULL; break;
    case PT_FIELD_JSON: *(const cJSON **)slot = NULL; break;
    }
}

static bool check_known(const char *name, const char *path, const pt_binding *bindings, pt_error *error) {
    for (const pt_binding *binding = bindings; binding->fields; binding++)
        if (table_takes(binding->fields, binding->use, name)) return true;
    pt_nearest nearest = {.typed = name};
    for (const pt_binding *binding = bindings; binding->fields; binding++)
        for (const pt_field *field = binding->fields; field->name; field++)
            if (pt_field_serves(field, binding->use)) pt_nearest_offer(&nearest, field->name);
    char typed[PT_FIELD_PATH_BYTES];
    snprintf(typed, sizeof typed, "%s%.64s", path, name);
    if (!nearest.best)
        return pt_fail_in(error, typed, PT_INVALID, "\"%s\" is not a field; none is taken here", typed);
    return pt_fail_in(error, typed, PT_INVALID, "\"%s\" is not a field; the nearest is \"%s%s\"", typed, path,
                      nearest.best);
}

static bool refuse_object(const cJSON *value, const char *path, pt_error *error) {
    char name[MAX_NAME_BYTES], quote[PT_QUOTE_BYTES];
    if (!*path)
        return pt_fail(error, PT_INVALID, "the request is %s; it must be an object",
                       pt_json_quote(value, quote));
    snprintf(name, sizeof name, "%.*s", (int)strlen(path) - 1, path);
    return pt_refuse(error, name, "is %s; it must be an object", pt_json_quote(value, quote));
}

static bool is_taken(const pt_binding *bindings, const pt_binding *own, const pt_field *field) {
    for (const pt_binding *earlier = bindings; earlier < own; earlier++)
        if (table_takes(earlier->fields, earlier->use, field->name)) return false;
    return pt_field_serves(field, own->use);
}

bool pt_fields_read_all(const cJSON *object, const char *path, const pt_binding *bindings, pt_error *error) {
    if (object && !cJSON_IsObject(object)) return refuse_object(object, path, error);
    for (const cJSON *member = object ? object->child : NULL; member; member = member->next)
        if (!check_known(member->string, path, bindings, error)) return false;

    for (const pt_binding *binding = bindings; binding->fields; binding++)
        for (const pt_field *field = binding->fields; field->name; field++) {
            bool takes = is_taken(bindings, binding, field);
            const cJSON *value = takes ? pt_json_get(object, field->name) : NULL;
            if (value && !cJSON_IsNull(value)) {
                if (!pt_field_set(field, value, path, binding->into, error)) return false;
            } else if (takes && field->required) {
                char name[MAX_NAME_BYTES];
                snprintf(name, sizeof name, "%s%s", path, field->name);
                return pt_refuse(error, name, "is required: %s", field->doc);
            } else {
                set_fallback(field, binding->into);
            }
        }
    return true;
}

bool pt_fields_read(const cJSON *object, const char *path, const pt_field *fields, void *into,
                    pt_error *error) {
    return pt_fields_read_all(object, path, (pt_binding[]){{fields, into}, {0}}, error);
}

bool pt_fields_put(cJSON *object, const char *name, const char *text, pt_error *error) {
    char key[MAX_NAME_BYTES];
    if (strlen(name) >= sizeof key) return pt_fail(error, PT_INVALID, "\"%.64s...\" is not a field", name);
    for (const char *dot; (dot = strchr(name, '.')); name = dot + 1) {
        snprintf(key, sizeof key, "%.*s", (int)(dot - name), name);
        cJSON *inner = (cJSON *)pt_json_get(object, key);
        if (inner && !cJSON_IsObject(inner))
            return pt_refuse(error, key, "is given both as a value and as an object of fields");
        object = inner ? inner : cJSON_AddObjectToObject(object, key);
        if (!object) return pt_fail_memory(error);
    }
    cJSON *value = pt_json_parse(text, strlen(text), name, error);
    if (!value && (*text == '{' || *text == '[' || error->kind == PT_INTERNAL)) return false;
    return pt_json_add(object, name, value ? value : cJSON_CreateString(text)) || pt_fail_memory(error);
}
