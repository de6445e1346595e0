#include "formats/json_out.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/marks.h"
#include "base/number.h"

void pt_out_release(pt_out *out) {
    free(out->text);
    *out = (pt_out){0};
}

static void grow(pt_out *out, size_t size) {
    size_t capacity = 4 * out->length + size + 4096;
    char *text = realloc(out->text, capacity);
    out->failed = !text;
    if (!text) return;
    out->text = text;
    out->capacity = capacity;
}

/* Where the next `size` bytes and a NUL go; NULL when out of memory. */
static inline char *room_for(pt_out *out, size_t size) {
    if (!out->failed && out->length + size >= out->capacity) grow(out, size);
    return out->failed ? NULL : out->text + out->length;
}

void pt_out_bytes(pt_out *out, const char *bytes, size_t size) {
    char *at = room_for(out, size);
    if (!at) return;
    memcpy(at, bytes, size);
    at[size] = '\0';
    out->length += size;
}

void pt_out_text(pt_out *out, const char *text) {
    pt_out_bytes(out, text, strlen(text));
}

void pt_out_format(pt_out *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)pt_max(vsnprintf(NULL, 0, format, arguments), 0);
    va_end(arguments);
    char *at = room_for(out, size);
    if (!at) return;
    va_start(arguments, format);
    vsnprintf(at, size + 1, format, arguments);
    va_end(arguments);
    out->length += size;
}

/* The length of the character at `s` if it is well-formed and needs no escape, else 0. */
static size_t plain_length(const unsigned char *s) {
    if (s[0] < 0x80) return s[0] >= ' ' && s[0] != '"' && s[0] != '\\';
    if (s[0] < 0xC2 || s[0] > 0xF4) return 0;
    size_t length = s[0] < 0xE0 ? 2 : s[0] < 0xF0 ? 3 : 4;
    /* These ranges rule out overlong forms, surrogates and anything past U+10FFFF. */
    int low = s[0] == 0xE0 ? 0xA0 : s[0] == 0xF0 ? 0x90 : 0x80;
    int high = s[0] == 0xED ? 0x9F : s[0] == 0xF4 ? 0x8F : 0xBF;
    for (size_t i = 1; i < length; i++, low = 0x80, high = 0xBF)
        if (s[i] < low || s[i] > high) return 0;
    return length;
}

static void put_quoted(pt_out *out, const char *text) {
    pt_out_bytes(out, "\"", 1);
    while (*text) {
        size_t run = 0;
        for (size_t step; (step = plain_length((const unsigned char *)text + run));) run += step;
        pt_out_bytes(out, text, run);
        unsigned char special = (unsigned char)text[run];
        if (!special) break;
        char escape[8] = {'\\', special == '\n' ? 'n' : (char)special};
        if (special != '"' && special != '\\' && special != '\n')
            snprintf(escape, sizeof escape, "\\u%04x", special < 0x80 ? special : 0xFFFD);
        pt_out_text(out, escape);
        text += run + 1;
    }
    pt_out_bytes(out, "\"", 1);
}

static void begin_value(pt_out *out, const char *key) {
    size_t length = key ? strlen(key) : 0;
    char *at = room_for(out, length + 4);
    if (!at) return;
    if (out->needs_comma) *at++ = ',';
    out->needs_comma = true;
    if (key) {
        *at++ = '"';
        at = stpcpy(at, key);
        *at++ = '"';
        *at++ = ':';
    }
    out->length = (size_t)(at - out->text);
}

static void open_bracket(pt_out *out, const char *key, bool is_array) {
    begin_value(out, key);
    pt_out_bytes(out, is_array ? "[" : "{", 1);
    out->open_arrays = out->open_arrays << 1 | is_array;
    out->needs_comma = false;
}

void pt_out_object(pt_out *out, const char *key) {
    open_bracket(out, key, false);
}

void pt_out_array(pt_out *out, const char *key) {
    open_bracket(out, key, true);
}

void pt_out_end(pt_out *out) {
    pt_out_bytes(out, out->open_arrays & 1 ? "]" : "}", 1);
    out->open_arrays >>= 1;
    out->needs_comma = true;
}

void pt_out_json(pt_out *out, const char *key, const char *json) {
    begin_value(out, key);
    pt_out_text(out, json);
}

void pt_out_rounded(pt_out *out, const char *key, double value, int digits) {
    if (!isfinite(value)) {
        pt_out_json(out, key, "null");
        return;
    }
    begin_value(out, key);
    char *at = room_for(out, PT_NUMBER_BYTES);
    if (at) out->length += pt_number_print(at, value, digits);
}

void pt_out_number(pt_out *out, const char *key, double value) {
    pt_out_rounded(out, key, value, 15);
}

void pt_out_bool(pt_out *out, const char *key, bool value) {
    pt_out_json(out, key, value ? "true" : "false");
}

void pt_out_string(pt_out *out, const char *key, const char *text) {
    begin_value(out, key);
    if (text)
        put_quoted(out, text);
    else
        pt_out_text(out, "null");
}

void pt_out_unmarked(pt_out *out, const char *key, const char *text) {
    char bare[PT_MESSAGE_BYTES];
    snprintf(bare, sizeof bare, "%s", text);
    pt_unmark(bare);
    pt_out_string(out, key, bare);
}

void pt_out_plain(pt_out *out, const char *key, const char *text) {
    begin_value(out, key);
    size_t length = strlen(text);
    char *at = room_for(out, length + 2);
    if (!at) return;
    *at = '"';
    stpcpy(stpcpy(at + 1, text), "\"");
    out->length += length + 2;
}

void pt_out_tree(pt_out *out, const char *key, const cJSON *tree) {
    if (cJSON_IsArray(tree) || cJSON_IsObject(tree)) {
        open_bracket(out, key, cJSON_IsArray(tree));
        for (const cJSON *item = tree->child; item; item = item->next) {
            if (cJSON_IsObject(tree)) { /* its keys may need escapes */
                pt_out_string(out, NULL, item->string);
                pt_out_text(out, ":");
                out->needs_comma = false;
            }
            pt_out_tree(out, NULL, item);
        }
        pt_out_end(out);
    } else if (cJSON_IsNumber(tree)) {
        pt_out_number(out, key, tree->valuedouble);
    } else if (cJSON_IsBool(tree)) {
        pt_out_bool(out, key, cJSON_IsTrue(tree));
    } else {
        pt_out_string(out, key, cJSON_GetStringValue(tree));
    }
}

void pt_out_names(pt_out *out, const char *key, const char *const *names) {
    pt_out_array(out, key);
    while (*names) pt_out_string(out, NULL, *names++);
    pt_out_end(out);
}

void pt_out_warnings(pt_out *out, const pt_warnings *warnings) {
    pt_out_array(out, "warnings");
    for (int i = 0; i < warnings->count; i++) {
        pt_out_unmarked(out, NULL, warnings->text[i]);
        if (out->marked) pt_warn(out->marked, "%s", warnings->text[i]);
    }
    pt_out_end(out);
}
