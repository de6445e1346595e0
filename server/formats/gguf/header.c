#include "formats/gguf/header.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/gguf/gguf.h"

enum { MAX_VALUES = 1 << 14, MAX_NAME_BYTES = 65535, MAX_ARRAY_DEPTH = 4 };
enum { TYPE_F32 = 6, TYPE_STRING = 8, TYPE_ARRAY = 9, TYPE_F64 = 12, TYPE_COUNT = 13 };

static const unsigned char type_bytes[TYPE_COUNT] = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};

/* The first error sticks and later reads give 0, so that the parser need not check each. */
typedef struct {
    const unsigned char *start, *at, *end;
    bool big_endian, failed;
    pt_error *error;
} cursor;

static void fail_corrupt(cursor *c, const char *what, uint64_t value) {
    if (c->failed) return;
    c->failed = true;
    pt_error_set(c->error, PT_INVALID,
                 "the GGUF header is corrupt or beyond a limit: near byte %td, %s is %llu", c->at - c->start,
                 what, (unsigned long long)value);
}

static void fail_cut(cursor *c) {
    if (c->failed) return;
    c->failed = true;
    size_t size = (size_t)(c->end - c->start);
    if (size >= PT_MAX_GGUF_HEADER_BYTES)
        pt_error_set(c->error, PT_INVALID, "the GGUF header is corrupt, or over the limit of %d MiB",
                     PT_MAX_GGUF_HEADER_BYTES >> 20);
    else
        pt_error_set(
            c->error, PT_INVALID,
            "the GGUF header is cut short: it goes on past the %zu bytes sent. Send more of the file's start",
            size);
}

static const unsigned char *take(cursor *c, uint64_t count, uint64_t each_bytes) {
    if (count > (uint64_t)(c->end - c->at) / each_bytes) fail_cut(c);
    if (c->failed) return NULL;
    c->at += count * each_bytes;
    return c->at - count * each_bytes;
}

static uint64_t decode(const unsigned char *bytes, int size, bool big_endian) {
    uint64_t value = 0;
    for (int i = 0; bytes && i < size; i++) value = value << 8 | bytes[big_endian ? i : size - 1 - i];
    return value;
}

static uint64_t take_number(cursor *c, int size, const char *what, uint64_t max) {
    uint64_t value = decode(take(c, 1, (uint64_t)size), size, c->big_endian);
    if (value > max) fail_corrupt(c, what, value);
    return c->failed ? 0 : value;
}

static pt_gguf_string take_string(cursor *c, uint64_t max) {
    uint64_t length = take_number(c, 8, "a string's length", max);
    const char *text = (const char *)take(c, length, 1);
    return (pt_gguf_string){text, text ? length : 0};
}

static void take_value(cursor *c, uint32_t type, int depth, pt_gguf_value *value) {
    value->is_array = type == TYPE_ARRAY;
    value->type = value->is_array ? (uint32_t)take_number(c, 4, "a list's type", TYPE_COUNT - 1) : type;
    value->count = value->is_array ? take_number(c, 8, "a list's length", PT_MAX_GGUF_HEADER_BYTES) : 1;
    value->data = c->at;
    if (depth > MAX_ARRAY_DEPTH) fail_corrupt(c, "the depth of nested lists", (uint64_t)depth);
    if (type_bytes[value->type]) {
        take(c, value->count, type_bytes[value->type]);
        return;
    }
    for (uint64_t i = 0; i < value->count && !c->failed; i++) {
        pt_gguf_value inner;
        if (value->type == TYPE_STRING)
            take_string(c, PT_MAX_GGUF_HEADER_BYTES);
        else
            take_value(c, TYPE_ARRAY, depth + 1, &inner);
    }
}

static void take_tensor(cursor *c, pt_gguf_tensor *tensor) {
    tensor->name = take_string(c, MAX_NAME_BYTES);
    uint64_t rank = take_number(c, 4, "a tensor's number of dimensions", 4);
    tensor->elements = 1;
    for (uint64_t i = 0; i < 4; i++) {
        tensor->dims[i] = i < rank ? (int64_t)take_number(c, 8, "a tensor's dimension", INT32_MAX) : 1;
        tensor->elements *= (double)tensor->dims[i];
    }
    if (tensor->elements == 0 || tensor->elements > 0x1p44)
        fail_corrupt(c, "a tensor's first dimension", (uint64_t)tensor->dims[0]);
    uint32_t id = (uint32_t)take_number(c, 4, "a tensor's type", UINT32_MAX);
    take(c, 1, 8); /* its offset */
    if (c->failed) return;

    int shown = (int)pt_min((int64_t)tensor->name.length, 64);
    if (!pt_type_from_ggml(id, &tensor->type)) {
        c->failed = true;
        pt_error_set(c->error, PT_UNSUPPORTED, "the GGUF tensor %.*s has ggml type %u, which is not known",
                     shown, tensor->name.text, id);
        return;
    }
    int block = pt_type_group(tensor->type);
    if (block && tensor->dims[0] % block)
        fail_corrupt(c, "a row that is no whole number of blocks", (uint64_t)tensor->dims[0]);
    tensor->bytes = pt_format_bytes(pt_format_of(tensor->type), 1, tensor->elements);
}

/* A count is believed only as far as the bytes in hand could hold it. */
static void *allocate(cursor *c, size_t count, size_t least_bytes_each, size_t size) {
    if (count > (size_t)(c->end - c->at) / least_bytes_each) fail_cut(c);
    void *items = c->failed ? NULL : calloc(count + 1, size);
    if (!items && !c->failed) c->failed = !pt_fail_memory(c->error);
    return items;
}

bool pt_is_gguf(const char *bytes, size_t size) {
    return size >= 4 && memcmp(bytes, "GGUF", 4) == 0;
}

bool pt_gguf_parse(const char *bytes, size_t size, pt_gguf *file, pt_error *error) {
    const unsigned char *start = (const unsigned char *)bytes;
    cursor c = {start, start + 4, start + size, .big_endian = size >= 8 && !start[4] && start[7],
                .error = error};
    *file = (pt_gguf){.big_endian = c.big_endian};
    uint64_t version = take_number(&c, 4, "the version", UINT32_MAX);
    if (!c.failed && version != 2 && version != 3)
        return pt_fail(error, PT_UNSUPPORTED, "the GGUF file is of version %llu; versions 2 and 3 are read",
                       (unsigned long long)version);
    file->tensor_count = take_number(&c, 8, "the tensor count", PT_MAX_GGUF_TENSORS);
    file->value_count = take_number(&c, 8, "the metadata count", MAX_VALUES);

    file->values = allocate(&c, file->value_count, 13, sizeof *file->values);
    for (size_t i = 0; file->values && i < file->value_count && !c.failed; i++) {
        file->values[i].key = take_string(&c, MAX_NAME_BYTES);
        take_value(&c, (uint32_t)take_number(&c, 4, "a value's type", TYPE_COUNT - 1), 0, &file->values[i]);
    }
    file->tensors = allocate(&c, file->tensor_count, 24, sizeof *file->tensors);
    for (size_t i = 0; file->tensors && i < file->tensor_count && !c.failed; i++)
        take_tensor(&c, &file->tensors[i]);
    file->header_bytes = (size_t)(c.at - start);
    return !c.failed;
}

void pt_gguf_release(pt_gguf *file) {
    free(file->values);
    free(file->tensors);
}

static bool slice_is(pt_gguf_string slice, const char *text) {
    return slice.length == strlen(text) && memcmp(slice.text, text, slice.length) == 0;
}

const pt_gguf_value *pt_gguf_find(const pt_gguf *file, const char *key) {
    for (size_t i = 0; i < file->value_count; i++)
        if (slice_is(file->values[i].key, key)) return &file->values[i];
    return NULL;
}

int pt_gguf_int(const pt_gguf *file, const pt_gguf_value *value, int index, int fallback) {
    if (!value || !type_bytes[value->type] || value->type == TYPE_F32 || value->type == TYPE_F64)
        return fallback;
    size_t size = type_bytes[value->type], at = value->is_array ? (size_t)index : 0;
    if (at >= value->count) return fallback;
    uint64_t number = decode(value->data + at * size, (int)size, file->big_endian);
    return number <= INT32_MAX ? (int)number : -1;
}

void pt_gguf_text(const pt_gguf *file, const char *key, char *out, size_t size) {
    const pt_gguf_value *value = pt_gguf_find(file, key);
    out[0] = '\0';
    if (!value || value->is_array || value->type != TYPE_STRING) return;
    snprintf(out, size, "%.*s", (int)decode(value->data, 8, file->big_endian), (const char *)value->data + 8);
}
