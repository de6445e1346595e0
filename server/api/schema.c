#include "api/schema.h"

#include <stdio.h>
#include <string.h>

#include "api/engines.h"
#include "base/asset.h"
#include "formats/profile.h"
#include "formats/tensor.h"

/* In replies/ a schema is an object of members, each "TYPE: what it is".
 *   A TYPE is one of JSON Schema's, another schema's name, or several of those with | between them. It may
 *   end in [] for a list of that, or in {} for an object of that under any names.
 *   A member whose name ends in ? may be absent. One named ... stands for all of another schema's members. */
extern const pt_asset pt_reply_schemas[];

enum { MAX_NAME_BYTES = 64 };

void pt_schema_reference(pt_out *out, const char *name) {
    char pointer[2 * MAX_NAME_BYTES];
    snprintf(pointer, sizeof pointer, "#/components/schemas/%s", name);
    pt_out_plain(out, "$ref", pointer);
}

static bool ends_with(const char *text, size_t length, const char *end) {
    return length >= strlen(end) && strncmp(text + length - strlen(end), end, strlen(end)) == 0;
}

static void write_type(pt_out *out, const char *type, size_t length) {
    bool is_list = ends_with(type, length, "[]"), is_map = ends_with(type, length, "{}");
    if (is_list || is_map) {
        pt_out_plain(out, "type", is_list ? "array" : "object");
        pt_out_object(out, is_list ? "items" : "additionalProperties");
        write_type(out, type, length - 2);
        pt_out_end(out);
    } else if (memchr(type, '|', length)) {
        pt_out_array(out, "anyOf");
        for (size_t start = 0, size; start < length; start += size + 1) {
            size = (size_t)pt_min((int64_t)strcspn(type + start, "|"), (int64_t)(length - start));
            pt_out_object(out, NULL);
            write_type(out, type + start, size);
            pt_out_end(out);
        }
        pt_out_end(out);
    } else {
        char name[MAX_NAME_BYTES];
        snprintf(name, sizeof name, "%.*s", (int)length, type);
        if (*name >= 'a')
            pt_out_plain(out, "type", name);
        else
            pt_schema_reference(out, name);
    }
}

static void write_choices(pt_out *out, const char *const *choices) {
    pt_out_plain(out, "type", "string");
    pt_out_names(out, "enum", choices);
}

static void write_one_or_list_of(pt_out *out, const char *const *choices) {
    pt_out_array(out, "anyOf");
    pt_out_object(out, NULL);
    write_choices(out, choices);
    pt_out_end(out);
    pt_out_object(out, NULL);
    pt_out_plain(out, "type", "array");
    pt_out_object(out, "items");
    write_choices(out, choices);
    pt_out_end(out);
    pt_out_end(out);
    pt_out_end(out);
}

static void write_shape(pt_out *out, const pt_field *field) {
    static const char *const types[] = {
        [PT_SHAPE_OBJECT] = "object",         [PT_SHAPE_MODEL] = "string|object",
        [PT_SHAPE_DEVICE] = "string|Profile", [PT_SHAPE_DEVICES] = "string|Profile|Devices",
        [PT_SHAPE_NUMBERS] = "number[]",      [PT_SHAPE_PRICES] = "number{}",
        [PT_SHAPE_TENSOR] = "Tensor",         [PT_SHAPE_TENSORS] = "Tensor{}",
    };
    if (field->members)
        pt_schema_of_tables(out, (const pt_field *[]){field->members, NULL}, 0);
    else if (field->shape == PT_SHAPE_CHOICES)
        write_one_or_list_of(out, field->choices);
    else if (field->shape != PT_SHAPE_ANY)
        write_type(out, types[field->shape], strlen(types[field->shape]));
}

void pt_schema_of_field(pt_out *out, const pt_field *field) {
    if (field->doc) pt_out_unmarked(out, "description", field->doc);
    switch (field->type) {
    case PT_FIELD_INT:
    case PT_FIELD_REAL:
        pt_out_plain(out, "type", field->type == PT_FIELD_INT ? "integer" : "number");
        pt_out_number(out, "minimum", field->min);
        pt_out_number(out, "maximum", field->max);
        if (pt_field_has_default(field)) pt_out_number(out, "default", field->fallback);
        break;
    case PT_FIELD_BOOL:
        pt_out_plain(out, "type", "boolean");
        pt_out_bool(out, "default", field->fallback != 0);
        break;
    case PT_FIELD_CHOICE:
        write_choices(out, field->choices);
        if (pt_field_has_default(field)) pt_out_string(out, "default", field->choices[(int)field->fallback]);
        break;
    case PT_FIELD_TEXT:
        pt_out_plain(out, "type", "string");
        pt_out_number(out, "maxLength", field->max);
        break;
    case PT_FIELD_JSON: write_shape(out, field); break;
    }
}

void pt_schema_of_tables(pt_out *out, const pt_field *const *tables, unsigned use) {
    pt_out_plain(out, "type", "object");
    pt_out_bool(out, "additionalProperties", false);
    pt_out_array(out, "required");
    for (pt_field_walk at = {tables, use}; pt_field_next(&at);)
        if (at.field->required) pt_out_plain(out, NULL, at.field->name);
    pt_out_end(out);
    pt_out_object(out, "properties");
    for (pt_field_walk at = {tables, use}; pt_field_next(&at);) {
        pt_out_object(out, at.field->name);
        pt_schema_of_field(out, at.field);
        pt_out_end(out);
    }
    pt_out_end(out);
}

/* Writes either the names of the members that are always there, or each member's schema. */
static void write_members(pt_out *out, const cJSON *schemas, const cJSON *schema, bool names_only) {
    for (const cJSON *member = schema->child; member; member = member->next) {
        const char *text = member->valuestring, *colon = strchr(text, ':');
        char name[MAX_NAME_BYTES];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(member->string, "?"), member->string);
        if (strcmp(name, "...") == 0) {
            write_members(out, schemas, pt_json_get(schemas, text), names_only);
        } else if (!names_only) {
            pt_out_object(out, name);
            write_type(out, text, strcspn(text, ":"));
            if (colon) pt_out_string(out, "description", colon + 2);
            pt_out_end(out);
        } else if (strcmp(name, member->string) == 0) {
            pt_out_plain(out, NULL, name);
        }
    }
}

/* All the files' schemas, in one object that the caller deletes; NULL on failure. */
static cJSON *read_reply_schemas(pt_error *error) {
    cJSON *all = cJSON_CreateObject();
    bool ok = all || pt_fail_memory(error);
    for (const pt_asset *file = pt_reply_schemas; ok && file->name; file++) {
        cJSON *own = pt_json_parse(file->data, file->size, file->name, error);
        ok = own;
        while (ok && own->child) cJSON_AddItemToArray(all, cJSON_DetachItemViaPointer(own, own->child));
        cJSON_Delete(own);
    }
    if (ok) return all;
    cJSON_Delete(all);
    return NULL;
}

bool pt_schema_components(pt_out *out, pt_error *error) {
    static const struct {
        const char *name;
        const pt_field *tables[2];
    } documents[] = {{"Profile", {pt_profile_fields}},
                     {"Calibration", {pt_calibration_fields}},
                     {"Tensor", {pt_tensor_fields}}};
    for (size_t i = 0; i < PT_COUNT(documents); i++) {
        pt_out_object(out, documents[i].name);
        pt_schema_of_tables(out, documents[i].tables, 0);
        pt_out_end(out);
    }
    static const char devices[] = "string|Profile[]";
    pt_out_object(out, "Devices");
    write_type(out, devices, strlen(devices));
    pt_out_end(out);

    cJSON *schemas = read_reply_schemas(error);
    if (!schemas) return false;
    /* Replies stay open to more members, which later releases may add. */
    for (const cJSON *schema = schemas->child; schema; schema = schema->next) {
        pt_out_object(out, schema->string);
        pt_out_plain(out, "type", "object");
        pt_out_array(out, "required");
        write_members(out, schemas, schema, true);
        pt_out_end(out);
        pt_out_object(out, "properties");
        write_members(out, schemas, schema, false);
        pt_out_end(out);
        pt_out_end(out);
    }
    cJSON_Delete(schemas);
    return true;
}
