/* A table of fields describes a JSON object and the structure that it fills. Parsing, defaults, limits,
 * error text, flags, the OpenAPI document and the dashboard's controls all come from the one table. */
#pragma once

#include "formats/json_in.h"

typedef enum {
    PT_FIELD_INT,    /* int, from min to max */
    PT_FIELD_REAL,   /* double, from min to max */
    PT_FIELD_BOOL,   /* bool */
    PT_FIELD_CHOICE, /* int: a position in `choices` */
    PT_FIELD_TEXT,   /* const char *, of at most `max` bytes; borrowed from the JSON */
    PT_FIELD_JSON,   /* const cJSON *, borrowed; the owner of the table checks it */
} pt_field_type;

/* What a JSON field holds, for the command line and the OpenAPI document. */
typedef enum {
    PT_SHAPE_ANY,     /* or with `members`, an object of those */
    PT_SHAPE_OBJECT,  /* whose members no one table lists */
    PT_SHAPE_MODEL,   /* a preset's id, a config.json or a spec */
    PT_SHAPE_DEVICE,  /* a profile, or its id */
    PT_SHAPE_DEVICES, /* one of those, or a list */
    PT_SHAPE_CHOICES, /* one of `choices`, or a list */
    PT_SHAPE_NUMBERS, /* a list */
    PT_SHAPE_PRICES,  /* a number for each device's id */
    PT_SHAPE_TENSOR,
    PT_SHAPE_TENSORS, /* by name */
} pt_shape;

/* Where the dashboard puts a field's control, unless the page has one of its own for it. */
typedef enum { PT_PANEL_NONE, PT_PANEL_MAIN, PT_PANEL_FOLDED } pt_panel;

/* A table ends with a NULL name. An absent or null field takes `fallback`, which may lie outside the
 * limits to mean "not given"; text and JSON take NULL. */
typedef struct pt_field {
    const char *name;
    bool required;
    pt_field_type type;
    size_t offset;
    double fallback, min, max;
    const char *const *choices;
    const char *doc;
    pt_shape shape;
    const struct pt_field *members;
    unsigned uses; /* of a table that several routes read: a bit for each use that takes the field; 0: all */

    /* For people. Only a field with a label is listed in /fields. */
    const char *label, *unit;
    const char *hint;    /* its control starts empty, and shows this */
    const char *caption; /* in a pin or an export, with {} for the value; by default from the label */
    pt_panel panel;
    bool sweeps;
    double sweep_from, sweep_to; /* a telling range; 0: one around the model's own value */
} pt_field;

/* `use` is one of those bits, or 0 for the whole table. */
static inline bool pt_field_serves(const pt_field *field, unsigned use) {
    return !use || !field->uses || field->uses & use;
}

/* False for a number or a choice whose fallback only means "not given", and for text and JSON. */
bool pt_field_has_default(const pt_field *field);

/* The start of a row whose member has the field's name: {PT_FIELD(options, port, INT), 8080, 0, 65535}. */
#define PT_FIELD(structure, member, kind)                                                                    \
    .name = #member, .type = PT_FIELD_##kind, .offset = offsetof(structure, member)

#define PT_SWEEPS(from, to) .sweeps = true, .sweep_from = (from), .sweep_to = (to)

/* A table and the structure that it fills. A list of them ends with a NULL table. A field that `use` does not
 * take, or whose name an earlier table has, gets its fallback. */
typedef struct {
    const pt_field *fields;
    void *into;
    unsigned use;
} pt_binding;

/* Refuses a member that no table names, and suggests the nearest. `path` prefixes names in errors: "sweep.".
 */
bool pt_fields_read_all(const cJSON *object, const char *path, const pt_binding *bindings, pt_error *error);
bool pt_fields_read(const cJSON *object, const char *path, const pt_field *fields, void *into,
                    pt_error *error);

const pt_field *pt_field_find(const pt_field *fields, const char *name);

/* Visits the fields of a NULL-ended list of tables, less any whose name an earlier table has:
 * for (pt_field_walk at = {tables, use}; pt_field_next(&at);) */
typedef struct {
    const pt_field *const *tables; /* may be NULL */
    unsigned use;
    const pt_field *field;
    int table;
} pt_field_walk;

bool pt_field_next(pt_field_walk *at);

/* Checks one value and stores it. */
bool pt_field_set(const pt_field *field, const cJSON *value, const char *path, void *into, pt_error *error);

/* Sets `name` from a query string's or a flag's text, which is read as JSON if it is that, else as a string.
 * A dotted name such as "sweep.from" reaches into objects. */
bool pt_fields_put(cJSON *object, const char *name, const char *text, pt_error *error);
