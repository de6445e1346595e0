/* The GGUF container: typed metadata, then a table of tensors. Everything points into the caller's bytes. */
#pragma once

#include "base/error.h"
#include "base/format.h"

typedef struct {
    const char *text; /* not NUL-ended */
    size_t length;
} pt_gguf_string;

typedef struct {
    pt_gguf_string key;
    uint32_t type; /* of the elements, if it is an array */
    uint64_t count;
    bool is_array;
    const unsigned char *data;
} pt_gguf_value;

typedef struct {
    pt_gguf_string name;
    int64_t dims[4]; /* the row length first; unused ones are 1 */
    pt_type type;
    double elements, bytes;
} pt_gguf_tensor;

typedef struct {
    size_t header_bytes, value_count, tensor_count;
    pt_gguf_value *values;
    pt_gguf_tensor *tensors;
    bool big_endian;
} pt_gguf;

enum { PT_MAX_GGUF_TENSORS = 1 << 17 };

/* One file's header. Release it even after a failure. */
bool pt_gguf_parse(const char *bytes, size_t size, pt_gguf *file, pt_error *error);

/* The same, but of a split model it gathers every part: their starts follow one another in `bytes`. */
bool pt_gguf_join(const char *bytes, size_t size, pt_gguf *whole, pt_error *error);

void pt_gguf_release(pt_gguf *file);

/* NULL if absent. */
const pt_gguf_value *pt_gguf_find(const pt_gguf *file, const char *key);

/* A whole number, or element `index` of a list of them. `fallback` if it is neither, and -1 if out of int's
 * range. */
int pt_gguf_int(const pt_gguf *file, const pt_gguf_value *value, int index, int fallback);

/* Empty unless the value is a string. */
void pt_gguf_text(const pt_gguf *file, const char *key, char *out, size_t size);
