#include "formats/tensor.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base64.h"
#include "formats/fields.h"

enum { NAME_BYTES = 64, DIMS_BYTES = 16 * PT_MAX_RANK, FLOAT_DIGITS = 9 };

typedef struct {
    const cJSON *dims, *data;
    const char *base64;
} tensor_json;

const pt_field pt_tensor_fields[] = {
    {PT_FIELD(tensor_json, dims, JSON), .shape = PT_SHAPE_NUMBERS, .required = true,
     .doc = "the size of each axis"},
    {PT_FIELD(tensor_json, data, JSON), .doc = "the values, in one flat list"},
    {PT_FIELD(tensor_json, base64, TEXT), .max = PT_MAX_JSON_BYTES, .doc = "the values as little-endian f32"},
    {0},
};

static const char *dims_text(pt_dims dims, char text[DIMS_BYTES]) {
    char *end = stpcpy(text, "[");
    for (int axis = 0; axis < dims.rank; axis++) {
        if (axis) end = stpcpy(end, ", ");
        end = dims.at[axis] < 0 ? stpcpy(end, "any") : end + snprintf(end, 12, "%d", dims.at[axis]);
    }
    stpcpy(end, "]");
    return text;
}

void pt_tensor_complain(const pt_operand *tensor, pt_error *error, const char *format, ...) {
    char dims[DIMS_BYTES], rule[PT_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(rule, sizeof rule, format, arguments);
    va_end(arguments);
    pt_error_set_field(error, tensor->name, "has dims %s; %s", dims_text(tensor->dims, dims), rule);
}

static double count_of(pt_dims dims) {
    double count = 1;
    for (int axis = 0; axis < dims.rank; axis++) count *= dims.at[axis];
    return count;
}

static bool read_dims(const cJSON *list, pt_operand *tensor, pt_error *error) {
    if (!cJSON_IsArray(list) || cJSON_GetArraySize(list) > PT_MAX_RANK)
        return pt_fail_in(error, tensor->name, PT_INVALID, "%s.dims must be a list of at most %d sizes",
                          tensor->name, PT_MAX_RANK);
    for (const cJSON *size = list->child; size; size = size->next) {
        char name[NAME_BYTES];
        snprintf(name, sizeof name, "%s.dims[%d]", tensor->name, tensor->dims.rank);
        if (!pt_json_int(size, name, 0, PT_MAX_TENSOR_VALUES, &tensor->dims.at[tensor->dims.rank++], error))
            return false;
    }
    if (count_of(tensor->dims) > PT_MAX_TENSOR_VALUES)
        return pt_tensor_fail(tensor, error, "the limit is %d values", PT_MAX_TENSOR_VALUES);
    tensor->count = (size_t)count_of(tensor->dims);
    return true;
}

/* Halfway from FLT_MAX to the next power of two: anything less rounds to a finite f32. */
static const double float_limit = 0x1.ffffffp127;

static bool is_of_kind(double value, pt_tensor_kind kind) {
    if (kind == PT_TENSOR_WHOLE) return fabs(value) <= 0x1p24 && value == floor(value);
    return fabs(value) < float_limit || (kind == PT_TENSOR_ADDEND && value < 0);
}

static bool refuse_value(const pt_operand *tensor, size_t index, const char *value, pt_tensor_kind kind,
                         pt_error *error) {
    static const char *const wanted[] = {"a finite f32 number", "a finite f32 number or -Infinity",
                                         "a whole number of at most 2^24 in size"};
    return pt_fail_in(error, tensor->name, PT_INVALID, "value %zu of `%s` is %s; it must be %s", index,
                      tensor->name, value, wanted[kind]);
}

static bool read_list(const cJSON *list, pt_tensor_kind kind, pt_operand *tensor, pt_error *error) {
    char quote[PT_QUOTE_BYTES];
    if (!cJSON_IsArray(list))
        return pt_fail_in(error, tensor->name, PT_INVALID, "%s.data is %s; it must be a flat list of numbers",
                          tensor->name, pt_json_quote(list, quote));
    size_t count = 0;
    for (const cJSON *item = list->child; item; item = item->next, count++) {
        double value = cJSON_GetNumberValue(item);
        if (!is_of_kind(value, kind))
            return refuse_value(tensor, count, pt_json_quote(item, quote), kind, error);
        if (count < tensor->count) tensor->values[count] = value > -float_limit ? (float)value : -INFINITY;
    }
    return count == tensor->count ||
           pt_tensor_fail(tensor, error, "its data must have %zu values, not %zu", tensor->count, count);
}

static bool read_base64(const char *text, pt_tensor_kind kind, pt_operand *tensor, pt_error *error) {
    size_t letters;
    if (!pt_base64_check(text, &letters))
        return pt_fail_in(error, tensor->name, PT_INVALID, "%s.base64 is not base64 from character %zu on",
                          tensor->name, letters);
    size_t bytes = pt_base64_bytes(letters);
    if (bytes != tensor->count * sizeof(float))
        return pt_tensor_fail(tensor, error, "its base64 must hold %zu bytes of f32, not %zu",
                              tensor->count * sizeof(float), bytes);
    pt_base64_decode(text, bytes, tensor->values);
    for (size_t i = 0; i < tensor->count; i++) {
        if (is_of_kind(tensor->values[i], kind)) continue;
        char quote[PT_QUOTE_BYTES];
        snprintf(quote, sizeof quote, "%g", tensor->values[i]);
        return refuse_value(tensor, i, quote, kind, error);
    }
    return true;
}

bool pt_tensor_read(const cJSON *json, const char *name, pt_tensor_kind kind, pt_operand *tensor,
                    pt_error *error) {
    char path[NAME_BYTES];
    snprintf(path, sizeof path, "%s.", name);
    tensor->name = name;
    tensor_json given;
    if (!pt_fields_read(json, path, pt_tensor_fields, &given, error) || !read_dims(given.dims, tensor, error))
        return false;
    if (!given.data == !given.base64)
        return pt_refuse(error, name, "must have exactly one of data and base64");
    tensor->values = calloc(tensor->count + 1, sizeof(float));
    if (!tensor->values) return pt_fail_memory(error);
    return given.data ? read_list(given.data, kind, tensor, error)
                      : read_base64(given.base64, kind, tensor, error);
}

bool pt_tensor_has(const pt_operand *tensor, pt_dims wanted) {
    if (tensor->dims.rank != wanted.rank) return false;
    for (int axis = 0; axis < wanted.rank; axis++) {
        int size = tensor->dims.at[axis];
        if (wanted.at[axis] == PT_ANY ? size == 0 : wanted.at[axis] != PT_ANY_OR_0 && size != wanted.at[axis])
            return false;
    }
    return true;
}

bool pt_tensor_expect(const pt_operand *tensor, const char *axes, pt_dims wanted, pt_error *error) {
    char dims[DIMS_BYTES];
    return pt_tensor_has(tensor, wanted) ||
           pt_tensor_fail(tensor, error, "it must have (%s), here %s%s", axes, dims_text(wanted, dims),
                          tensor->count ? "" : ", and not be empty");
}

void pt_tensor_write_start(pt_out *out, const char *key, pt_dims dims) {
    pt_out_object(out, key);
    pt_out_array(out, "dims");
    for (int axis = 0; axis < dims.rank; axis++) pt_out_number(out, NULL, dims.at[axis]);
    pt_out_end(out);
    pt_out_array(out, "data");
}

void pt_tensor_write_values(pt_out *out, const float *values, size_t count) {
    for (size_t i = 0; i < count; i++) pt_out_rounded(out, NULL, values[i], FLOAT_DIGITS);
}

void pt_tensor_write_end(pt_out *out) {
    pt_out_end(out);
    pt_out_end(out);
}

void pt_tensor_write(pt_out *out, const char *key, pt_dims dims, const float *values) {
    pt_tensor_write_start(out, key, dims);
    pt_tensor_write_values(out, values, (size_t)count_of(dims));
    pt_tensor_write_end(out);
}
