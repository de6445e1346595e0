#include "cli/template.h"

#include <stdio.h>
#include <string.h>

#include "cli/units.h"

enum { MAX_HOLE_BYTES = 160, MAX_LISTED = 4 };

typedef struct {
    pt_out *out;
    const cJSON *row, *first;
} filling;

static void put_list(pt_out *out, const cJSON *list, const char *unit) {
    int count = 0;
    for (const cJSON *item = list->child; item && count <= MAX_LISTED; item = item->next) {
        if (count++) pt_out_text(out, strcmp(unit, "sentences") == 0 ? " " : ", ");
        if (count > MAX_LISTED && item->next)
            pt_out_text(out, "...");
        else if (cJSON_IsNumber(item))
            pt_put_quantity(out, item->valuedouble, unit);
        else
            pt_out_text(out, cJSON_IsString(item) ? item->valuestring : "-");
    }
}

static void put_text(pt_out *out, const char *text, bool as_words) {
    for (; *text && !(as_words && strcmp(text, "_seconds") == 0); text++)
        pt_out_bytes(out, as_words && *text == '_' ? " " : text, 1);
    if (*text) pt_out_text(out, " time");
}

static bool fill_hole(filling *f, char *hole, bool is_optional) {
    char *detail = hole + strcspn(hole, ":?|");
    bool has_other = *detail == '|';
    if (*detail) *detail++ = '\0';
    const cJSON *value = pt_json_get(f->row, hole);
    if (!f->first) f->first = value;
    if (has_other) {
        pt_out_text(f->out, cJSON_IsString(value) ? value->valuestring : detail);
    } else if (strcmp(detail, "null") == 0) {
        return cJSON_IsNull(value);
    } else if (cJSON_IsNumber(value) && !(is_optional && value->valuedouble == 0)) {
        pt_put_quantity(f->out, value->valuedouble, detail);
    } else if (cJSON_IsString(value) && *value->valuestring) {
        put_text(f->out, value->valuestring, strcmp(detail, "words") == 0);
    } else if (strcmp(detail, "if") == 0) {
        return cJSON_IsTrue(value);
    } else if (cJSON_IsBool(value)) {
        size_t yes = strcspn(detail, "|");
        const char *no = detail + yes + !!detail[yes];
        pt_out_bytes(f->out, cJSON_IsTrue(value) ? detail : no, cJSON_IsTrue(value) ? yes : strlen(no));
    } else if (cJSON_IsArray(value) && value->child) {
        put_list(f->out, value, detail);
    } else {
        return false;
    }
    return true;
}

/* Returns the end of the part: the template's, or its closing bracket. */
static const char *fill_part(filling *f, const char *at, bool is_optional) {
    size_t start = f->out->length;
    bool whole = true;
    for (; *at && *at != ']'; at++) {
        if (*at == '[') {
            at = fill_part(f, at + 1, true);
        } else if (*at == '{') {
            char hole[MAX_HOLE_BYTES];
            at += snprintf(hole, sizeof hole, "%.*s", (int)strcspn(at + 1, "}"), at + 1) + 1;
            whole &= fill_hole(f, hole, is_optional);
        } else {
            pt_out_bytes(f->out, at, 1);
        }
    }
    if (!whole) f->out->length = start;
    pt_out_text(f->out, "");
    return at;
}

bool pt_template_fill(pt_out *out, const char *template, const cJSON *row) {
    filling f = {out, row, NULL};
    fill_part(&f, template, false);
    return cJSON_IsNumber(f.first);
}
