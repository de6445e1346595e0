#include "formats/timings/cells.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/names.h"

/* Writes on `path`. */
static const cJSON *member_at(const cJSON *value, char *path) {
    while (path) value = pt_json_get(value, strsep(&path, "."));
    return value;
}

const cJSON *pt_cell_of(const cJSON *cells, const char *keys) {
    for (pt_options path = {keys}; pt_options_next(&path);) {
        const cJSON *value = member_at(cells, path.text);
        if (value && !cJSON_IsNull(value)) return value;
    }
    return NULL;
}

bool pt_has_cell(const cJSON *cells, const char *keys) {
    for (pt_options path = {keys}; pt_options_next(&path);)
        if (member_at(cells, path.text)) return true;
    return false;
}

const char *pt_cell_text(const cJSON *cells, const char *keys) {
    const char *text = cJSON_GetStringValue(pt_cell_of(cells, keys));
    return text ? text : "";
}

static bool is_group(const char *text) {
    return strspn(text, "0123456789") == 3;
}

/* The digits and their marks. A space or an apostrophe belongs only before a group of three. */
static size_t numeral_length(const char *text) {
    size_t length = *text == '-';
    while (isdigit((unsigned char)text[length]) ||
           (text[length] && strchr(".,", text[length]) && isdigit((unsigned char)text[length + 1])) ||
           (text[length] && strchr(" '", text[length]) && is_group(text + length + 1)))
        length++;
    return length;
}

/* The last mark is the decimal one, unless it comes twice. "1,250" could be either. */
static double read_numeral(const char *text) {
    char digits[40], *out = digits;
    size_t length = numeral_length(text);
    if (!length || length >= sizeof digits) return strncmp(text, "inf", 3) == 0 ? INFINITY : NAN;
    const char *decimal = NULL;
    for (const char *at = text; at < text + length; at++)
        if (*at == '.' || *at == ',') decimal = memchr(text, *at, (size_t)(at - text)) ? NULL : at;
    bool is_only_mark = decimal == text + strspn(text, "0123456789");
    if (is_only_mark && *decimal == ',' && is_group(decimal + 1) && decimal - text <= 3) return NAN;
    for (const char *at = text; at < text + length; at++)
        if (at == decimal || *at == '-' || isdigit((unsigned char)*at))
            *out++ = (char)(at == decimal ? '.' : *at);
    *out = '\0';
    return strtod(digits, NULL);
}

double pt_cell_number(const cJSON *cells, const char *keys, double fallback) {
    const cJSON *value = pt_cell_of(cells, keys);
    if (cJSON_IsBool(value)) return cJSON_IsTrue(value);
    if (cJSON_IsString(value)) return read_numeral(value->valuestring);
    return value ? cJSON_GetNumberValue(value) : fallback;
}

int pt_nearest_int(double number) {
    return isnan(number) ? 0 : (int)lround(fmax(fmin(number, INT_MAX), -INT_MAX));
}

void pt_state(char into[PT_STATED_BYTES], const char *text, size_t length) {
    memset(into, 0, PT_STATED_BYTES);
    memcpy(into, text, strnlen(text, length < PT_STATED_BYTES ? length : PT_STATED_BYTES - 1));
}
