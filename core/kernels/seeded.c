#include "kernels/seeded.h"

#include <string.h>

#include "attention/problem.h"

enum { WORD_BYTES = 4, MAX_SCALES = 2 };

/* Where a block has its floats, and the bits that leave each a random sign and two binades. */
typedef struct {
    int offset, bytes;
    uint32_t keep, set;
} forced_field;

/* From 2^exponent to four times that. The exponent is odd, so that its field's last bit is free. */
#define F16_FIELD(offset, exponent)                                                                          \
    { offset, 2, 0x87ff, (15 + (exponent)) << 10 }

static const forced_field forced[PT_TYPE_COUNT][MAX_SCALES] = {
    [PT_F32] = {{0, 4, 0x80ffffff, 0x3f000000}},
    [PT_F16] = {F16_FIELD(0, -1)},
    [PT_BF16] = {{0, 2, 0x80ff, 0x3f00}},
    [PT_Q8_0] = {F16_FIELD(0, -7)},
    [PT_Q4_0] = {F16_FIELD(0, -3)},
    [PT_Q5_0] = {F16_FIELD(0, -5)},
    [PT_Q5_1] = {F16_FIELD(0, -5), F16_FIELD(2, -3)},
    [PT_MXFP4] = {{0, 1, 0x01, 124}},
    [PT_Q4_K] = {F16_FIELD(0, -9), F16_FIELD(2, -7)},
    [PT_Q5_K] = {F16_FIELD(0, -11), F16_FIELD(2, -7)},
    [PT_Q6_K] = {F16_FIELD(offsetof(pt_q6_k_block, scale), -11)},
};

size_t pt_seeded_row_bytes(const pt_seeded *matrix) {
    pt_block_size block = pt_block_size_of(matrix->type);
    return (size_t)(matrix->columns / block.values) * (size_t)block.bytes;
}

uint64_t pt_seeded_copy_bytes(const pt_seeded *matrix) {
    return (uint64_t)matrix->rows * pt_seeded_row_bytes(matrix);
}

uint64_t pt_seeded_bytes(const pt_seeded *matrix) {
    return (uint64_t)matrix->copies * pt_seeded_copy_bytes(matrix);
}

void pt_seeded_pattern_of(pt_type type, pt_seeded_pattern *masks) {
    size_t block_bytes = (size_t)pt_block_size_of(type).bytes;
    masks->words = (int)block_bytes;
    memset(masks->keep, 0xff, WORD_BYTES * block_bytes);
    memset(masks->set, 0, WORD_BYTES * block_bytes);
    for (size_t start = 0; start < WORD_BYTES * block_bytes; start += block_bytes)
        for (const forced_field *field = forced[type]; field < forced[type] + MAX_SCALES; field++) {
            memcpy((char *)masks->keep + start + field->offset, &field->keep, (size_t)field->bytes);
            memcpy((char *)masks->set + start + field->offset, &field->set, (size_t)field->bytes);
        }
}

void pt_seeded_fill(const pt_seeded *matrix, uint64_t first_byte, size_t bytes, void *to) {
    enum { RUN_WORDS = 256 };
    pt_seeded_pattern masks;
    pt_seeded_pattern_of(matrix->type, &masks);
    /* Laid end to end, so that a run which starts anywhere in the pattern is one plain loop. */
    uint32_t keep[PT_COUNT(masks.keep) + RUN_WORDS], set[PT_COUNT(keep)], run[RUN_WORDS];
    for (int i = 0, at = 0; i < masks.words + RUN_WORDS; i++, at = at + 1 < masks.words ? at + 1 : 0) {
        keep[i] = masks.keep[at];
        set[i] = masks.set[at];
    }
    for (size_t done = 0, length; done < bytes; done += length) {
        uint64_t word = (first_byte + done) / WORD_BYTES;
        size_t phase = word % (uint64_t)masks.words, skipped = (first_byte + done) % WORD_BYTES;
#pragma omp simd
        for (size_t i = 0; i < RUN_WORDS; i++)
            run[i] = (pt_seeded_hash(matrix->seed, (uint32_t)(word + i)) & keep[phase + i]) | set[phase + i];
        length = (size_t)pt_min((int64_t)(sizeof run - skipped), (int64_t)(bytes - done));
        memcpy((char *)to + done, (char *)run + skipped, length);
    }
}

void pt_seeded_widen_row(const pt_seeded *matrix, int64_t row, double *values) {
    pt_block_size block = pt_block_size_of(matrix->type);
    uint32_t stored[1024];
    int blocks = matrix->columns / block.values, most = (int)sizeof stored / block.bytes;
    for (int first = 0; first < blocks; first += most) {
        int count = (int)pt_min(most, blocks - first);
        pt_seeded_fill(matrix, (uint64_t)(row * blocks + first) * (uint64_t)block.bytes,
                       (size_t)count * (size_t)block.bytes, stored);
        pt_blocks_widen(matrix->type, stored, count, values + (size_t)first * (size_t)block.values);
    }
}
