/* Reading JSON as people save it. cJSON does the parsing; this covers what it gets wrong: encodings,
 * Python's Infinity and NaN, duplicate keys, and nesting deep enough to overflow a thread's stack. */
#pragma once

#include <cjson/cJSON.h>

#include "base/error.h"

enum { PT_MAX_JSON_BYTES = 16 << 20, PT_MAX_JSON_DEPTH = 64, PT_QUOTE_BYTES = 72 };

/* `what` names the text in errors: "the body". The caller deletes the result; NULL on failure. */
cJSON *pt_json_parse(const char *bytes, size_t size, const char *what, pt_error *error);
cJSON *pt_json_parse_up_to(const char *bytes, size_t size, size_t limit, const char *what, pt_error *error);

/* The last member of that name, as in Python and JavaScript. NULL if absent, or if `object` is none. */
const cJSON *pt_json_get(const cJSON *object, const char *key);

/* The member if it is a string, else `fallback`. */
const char *pt_json_text(const cJSON *object, const char *key, const char *fallback);

/* For a value that is one item or a list of them. NULL has none. */
int pt_json_item_count(const cJSON *value);
const cJSON *pt_json_item(const cJSON *value, int index);

/* Whether they are equal, with members in one order. cJSON_Compare's time doubles with each level. */
bool pt_json_same(const cJSON *a, const cJSON *b);

/* The first takes the value, even when it fails; the second borrows key and value. cJSON's own leak when
 * memory runs out. */
bool pt_json_add(cJSON *object, const char *key, cJSON *value);
bool pt_json_lend(cJSON *object, const char *key, const cJSON *value);

/* Like pt_json_add, but in place of any member of that name. A NULL value is a failure. */
bool pt_json_set(cJSON *object, const char *key, cJSON *value);

/* Read a whole number, 4096.0 included: a request's field, or what a user's file calls `name`. */
bool pt_json_int(const cJSON *value, const char *field, int min, int max, int *out, pt_error *error);
bool pt_json_int_in_file(const cJSON *value, const char *name, int min, int max, int *out, pt_error *error);

/* A value as an error shows it, cut short. Returns `out`. */
const char *pt_json_quote(const cJSON *value, char out[PT_QUOTE_BYTES]);
