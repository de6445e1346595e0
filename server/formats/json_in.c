#include "formats/json_in.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/text.h"

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static void overwrite(char *at, const char *replacement) {
    while (*replacement) *at++ = *replacement++;
}

/* Replacements keep their length, so that an error's position is still true. False if nested too deeply. */
static bool prepare(char *at) {
    bool quoted = false;
    for (int depth = 0; *at; at++) {
        if (*at == '"') {
            quoted = !quoted;
        } else if (quoted) {
            if (*at != '\\' || !at[1]) continue;
            if (starts_with(++at, "u0000")) overwrite(at, "ufffd"); /* would end the string */
        } else if (*at == '[' || *at == '{') {
            if (++depth > PT_MAX_JSON_DEPTH) return false;
        } else if (*at == ']' || *at == '}') {
            depth -= depth > 0;
        } else if (*at == 'I' && starts_with(at, "Infinity")) {
            overwrite(at, "1e999999");
        } else if (*at == 'N' && starts_with(at, "NaN")) {
            overwrite(at, "\"?\"");
            at += 2;
        }
    }
    return true;
}

static void explain(const char *text, const char *stop, const char *what, pt_error *error) {
    const char *first = text + strspn(text, " \t\r\n"), *line_start = text;
    int line = 1;
    for (const char *at = text; at < stop; at++)
        if (*at == '\n') line++, line_start = at + 1;

    if (*first == '<')
        pt_error_set(error, PT_INVALID, "%s is an HTML page, not JSON; download the raw file instead", what);
    else if (starts_with(first, "version https://git-lfs"))
        pt_error_set(
            error, PT_INVALID,
            "%s is a Git LFS pointer, not the file that it stands for; fetch that with `git lfs pull`", what);
    else if (!*first)
        pt_error_set(error, PT_INVALID, "%s is empty", what);
    else
        pt_error_set(error, PT_INVALID,
                     "%s is not valid JSON: it breaks off or goes wrong at line %d, column %d. JSON has no "
                     "comments and no trailing commas",
                     what, line, (int)(stop - line_start) + 1);
}

cJSON *pt_json_parse(const char *bytes, size_t size, const char *what, pt_error *error) {
    return pt_json_parse_up_to(bytes, size, PT_MAX_JSON_BYTES, what, error);
}

cJSON *pt_json_parse_up_to(const char *bytes, size_t size, size_t limit, const char *what, pt_error *error) {
    if (size > limit) {
        pt_error_set(error, PT_INVALID, "%s is over the limit of %zu MiB for JSON", what, limit >> 20);
        return NULL;
    }
    char *text = pt_text_decode(bytes, size, what, error);
    if (!text) return NULL;
    const char *stop = NULL;
    cJSON *root = NULL;
    errno = 0; /* only this tells cJSON's lack of memory from a fault in the text */
    if (!prepare(text))
        pt_error_set(error, PT_INVALID, "%s nests deeper than the limit of %d levels", what,
                     PT_MAX_JSON_DEPTH);
    else if (root = cJSON_ParseWithLengthOpts(text, strlen(text) + 1, &stop, true), !root && errno == ENOMEM)
        pt_error_set(error, PT_INTERNAL, "out of memory");
    else if (!root)
        explain(text, stop ? stop : text, what, error);
    free(text);
    return root;
}

const cJSON *pt_json_get(const cJSON *object, const char *key) {
    const cJSON *found = NULL;
    if (!cJSON_IsObject(object)) return NULL;
    for (const cJSON *member = object->child; member; member = member->next)
        if (member->string[0] == key[0] && (!key[0] || member->string[1] == key[1]) &&
            strcmp(member->string, key) == 0)
            found = member;
    return found;
}

const char *pt_json_text(const cJSON *object, const char *key, const char *fallback) {
    const char *text = cJSON_GetStringValue(pt_json_get(object, key));
    return text ? text : fallback;
}

int pt_json_item_count(const cJSON *value) {
    return cJSON_IsArray(value) ? cJSON_GetArraySize(value) : value != NULL;
}

const cJSON *pt_json_item(const cJSON *value, int index) {
    return cJSON_IsArray(value) ? cJSON_GetArrayItem(value, index) : value;
}

bool pt_json_same(const cJSON *a, const cJSON *b) {
    if (!a || !b) return a == b;
    if (!cJSON_IsArray(a) && !cJSON_IsObject(a)) return cJSON_Compare(a, b, true);
    if (cJSON_IsArray(a) ? !cJSON_IsArray(b) : !cJSON_IsObject(b)) return false;
    for (a = a->child, b = b->child; a && b; a = a->next, b = b->next)
        if ((a->string && strcmp(a->string, b->string) != 0) || !pt_json_same(a, b)) return false;
    return a == b;
}

bool pt_json_add(cJSON *object, const char *key, cJSON *value) {
    if (cJSON_AddItemToObject(object, key, value)) return true;
    cJSON_Delete(value);
    return false;
}

bool pt_json_set(cJSON *object, const char *key, cJSON *value) {
    cJSON *old = (cJSON *)pt_json_get(object, key);
    if (!old || !value) return pt_json_add(object, key, value);
    /* The name changes hands, which keeps the member's place and needs no memory. */
    if (!(value->type & cJSON_StringIsConst)) cJSON_free(value->string); /* a member's copy has one */
    value->string = old->string;
    value->type = (value->type & ~cJSON_StringIsConst) | (old->type & cJSON_StringIsConst);
    old->string = NULL;
    return cJSON_ReplaceItemViaPointer(object, old, value);
}

bool pt_json_lend(cJSON *object, const char *key, const cJSON *value) {
    cJSON *view = cJSON_CreateNull();
    if (!view) return false;
    *view = *value;
    view->type |= cJSON_IsReference;
    view->string = NULL;
    view->next = view->prev = NULL;
    return cJSON_AddItemToObjectCS(object, key, view);
}

#define NOT_WHOLE "is %s; it must be a whole number from %d to %d"

static bool read_int(const cJSON *value, int min, int max, int *out) {
    double number = cJSON_IsNumber(value) ? value->valuedouble : NAN;
    bool ok = number >= min && number <= max && number == floor(number);
    if (ok) *out = (int)number;
    return ok;
}

bool pt_json_int_in_file(const cJSON *value, const char *name, int min, int max, int *out, pt_error *error) {
    char quote[PT_QUOTE_BYTES];
    return read_int(value, min, max, out) ||
           pt_fail(error, PT_INVALID, "%s " NOT_WHOLE, name, pt_json_quote(value, quote), min, max);
}

bool pt_json_int(const cJSON *value, const char *field, int min, int max, int *out, pt_error *error) {
    char quote[PT_QUOTE_BYTES];
    return read_int(value, min, max, out) ||
           pt_refuse(error, field, NOT_WHOLE, pt_json_quote(value, quote), min, max);
}

const char *pt_json_quote(const cJSON *value, char out[PT_QUOTE_BYTES]) {
    if (!value) return "missing";
    if (cJSON_IsNumber(value))
        snprintf(out, PT_QUOTE_BYTES, "%.15g", value->valuedouble);
    else if (cJSON_IsString(value))
        snprintf(out, PT_QUOTE_BYTES, "\"%.64s\"", value->valuestring);
    else if (cJSON_IsBool(value))
        return cJSON_IsTrue(value) ? "true" : "false";
    else
        return cJSON_IsArray(value) ? "a list" : cJSON_IsObject(value) ? "an object" : "null";
    return out;
}
