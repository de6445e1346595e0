/* A trace as a tar archive of raw little-endian files, with a manifest that says how each is laid out. */
#include <stdio.h>
#include <string.h>

#include "attention/half.h"
#include "formats/trace.h"

enum { MANIFEST_VERSION = 1, BLOCK_BYTES = 512, WORD_BYTES = 4, FILE_NAME_BYTES = 64 };

/* Every layout is a list of 32-bit words: an f32, or a pair of f16 with the first in the low half. */
typedef struct {
    const char *name;
    bool by_column;              /* the words go down a column, then down the next */
    int pair_rows, pair_columns; /* where a word's second value lies from its first */
    const char *index;
} layout;

static const layout layouts[] = {
    {"f32_by_row", false, 0, 0, "r * columns + c"},
    {"f32_by_column", true, 0, 0, "c * rows + r"},
    {"f16_row_pairs", true, 0, 1, "2 * (c / 2 * rows + r) + c % 2"},
    {"f16_column_pairs", false, 1, 0, "2 * (r / 2 * columns + c) + r % 2"},
};

/* A single column would be much the same in all of them. */
static size_t layout_count(pt_trace_tensor tensor) {
    bool is_vector = tensor == PT_TRACE_ROW_MAX || tensor == PT_TRACE_RESCALE || tensor == PT_TRACE_ROW_SUM;
    return is_vector ? 1 : PT_COUNT(layouts);
}

static int word_rows(const pt_matrix *matrix, const layout *form) {
    return (int)pt_ceil_div(matrix->rows, 1 + form->pair_rows);
}

static int word_columns(const pt_matrix *matrix, const layout *form) {
    return (int)pt_ceil_div(matrix->columns, 1 + form->pair_columns);
}

static size_t file_bytes(const pt_matrix *matrix, const layout *form) {
    return (size_t)word_rows(matrix, form) * word_columns(matrix, form) * WORD_BYTES;
}

static const char *file_name(const pt_matrix *matrix, const layout *form, char name[FILE_NAME_BYTES]) {
    snprintf(name, FILE_NAME_BYTES, "%s.%s.bin", matrix->name, form->name);
    return name;
}

/* 0 past the end, for the last pair of an odd size. */
static float value_at(const pt_matrix *matrix, int row, int column) {
    bool inside = row < matrix->rows && column < matrix->columns;
    return inside ? matrix->values[(size_t)row * matrix->columns + column] : 0;
}

static uint32_t word_at(const pt_matrix *matrix, const layout *form, int row, int column) {
    if (!form->pair_rows && !form->pair_columns) return pt_float_bits(value_at(matrix, row, column));
    row *= 1 + form->pair_rows;
    column *= 1 + form->pair_columns;
    uint32_t second = pt_f16_narrow(value_at(matrix, row + form->pair_rows, column + form->pair_columns));
    return pt_f16_narrow(value_at(matrix, row, column)) | second << 16;
}

static void write_zeros(pt_out *out, size_t bytes) {
    static const char zeros[BLOCK_BYTES];
    pt_out_bytes(out, zeros, bytes);
}

static void finish_block(pt_out *out) {
    write_zeros(out, -out->length % BLOCK_BYTES);
}

/* POSIX ustar, with no owner and no date, so that the same trace is the same bytes. */
static void start_file(pt_out *out, const char *name, size_t bytes) {
    struct {
        char name[100], mode[8], user[8], group[8], size[12], time[12], checksum[8], type, link[100];
        char magic[6], version[2], rest[247];
    } header = {.mode = "0000644",
                .user = "0000000",
                .group = "0000000",
                .time = "00000000000",
                .type = '0',
                .magic = "ustar",
                .version = {'0', '0'}};
    _Static_assert(sizeof header == BLOCK_BYTES, "a header is one block");
    snprintf(header.name, sizeof header.name, "trace/%s", name);
    snprintf(header.size, sizeof header.size, "%011o", (unsigned)bytes);
    memset(header.checksum, ' ', sizeof header.checksum);
    uint16_t sum = 0;
    for (size_t i = 0; i < sizeof header; i++) sum += ((const unsigned char *)&header)[i];
    snprintf(header.checksum, sizeof header.checksum - 1, "%06o", sum);
    pt_out_bytes(out, (const char *)&header, sizeof header);
}

static void write_file(pt_out *out, const pt_matrix *matrix, const layout *form) {
    char name[FILE_NAME_BYTES];
    start_file(out, file_name(matrix, form, name), file_bytes(matrix, form));
    int rows = word_rows(matrix, form), columns = word_columns(matrix, form);
    for (int i = 0; i < rows * columns; i++) {
        uint32_t word = form->by_column ? word_at(matrix, form, i % rows, i / rows)
                                        : word_at(matrix, form, i / columns, i % columns);
        const unsigned char bytes[WORD_BYTES] = {word, word >> 8, word >> 16, word >> 24};
        pt_out_bytes(out, (const char *)bytes, sizeof bytes);
    }
    finish_block(out);
}

static void list_file(pt_out *out, const pt_matrix *matrix, const layout *form) {
    char name[FILE_NAME_BYTES];
    pt_out_object(out, NULL);
    pt_out_string(out, "file", file_name(matrix, form, name));
    pt_out_string(out, "tensor", matrix->name);
    pt_out_number(out, "rows", matrix->rows);
    pt_out_number(out, "columns", matrix->columns);
    pt_out_string(out, "type", form->pair_rows || form->pair_columns ? "f16" : "f32");
    pt_out_string(out, "layout", form->name);
    pt_out_string(out, "index", form->index);
    pt_out_number(out, "bytes", (double)file_bytes(matrix, form));
    pt_out_end(out);
}

static void each_file(pt_out *out, const pt_trace_call *call,
                      void (*visit)(pt_out *out, const pt_matrix *matrix, const layout *form)) {
    for (pt_trace_tensor tensor = 0; tensor < PT_TRACE_TENSORS; tensor++) {
        pt_matrix matrix = pt_trace_matrix(&call->trace, call->block, tensor);
        for (size_t i = 0; i < layout_count(tensor); i++) visit(out, &matrix, &layouts[i]);
    }
}

static void write_manifest(pt_out *out, const pt_trace_call *call) {
    pt_out manifest = {0};
    pt_out_object(&manifest, NULL);
    pt_out_number(&manifest, "version", MANIFEST_VERSION);
    pt_out_string(&manifest, "byte_order", "little-endian");
    pt_trace_write_summary(&manifest, call);
    pt_out_array(&manifest, "files");
    each_file(&manifest, call, list_file);
    pt_out_end(&manifest);
    pt_out_end(&manifest);
    pt_out_text(&manifest, "\n");
    out->failed |= manifest.failed;
    start_file(out, "manifest.json", manifest.length);
    pt_out_bytes(out, manifest.text, manifest.length);
    finish_block(out);
    pt_out_release(&manifest);
}

void pt_trace_write_tar(pt_out *out, const pt_trace_call *call) {
    write_manifest(out, call);
    each_file(out, call, write_file);
    write_zeros(out, BLOCK_BYTES); /* two empty blocks end an archive */
    write_zeros(out, BLOCK_BYTES);
}
