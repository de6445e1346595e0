#include "kernels/seeded.h"

#include <string.h>

#include "base/util.h"

enum { WORD_BYTES = 4, MAX_SCALES = 2, RUN_WORDS = 256 };

/* The bits that leave a float of a block a random sign and two binades. */
typedef struct {
    uint32_t keep, set;
} forced_bits;

/* From 2^exponent to four times that. The exponent is odd, so that its field's last bit is free. */
#define F16_FROM(exponent)                                                                                   \
    { 0x87ff, (15 + (exponent)) << 10 }

static const forced_bits forced[PT_TYPE_COUNT][MAX_SCALES] = {
    [PT_F32] = {{0x80ffffff, 0x3f000000}},
    [PT_F16] = {F16_FROM(-1)},
    [PT_BF16] = {{0x80ff, 0x3f00}},
    [PT_Q8_0] = {F16_FROM(-7)},
    [PT_Q4_0] = {F16_FROM(-3)},
    [PT_Q4_1] = {F16_FROM(-5), F16_FROM(-1)},
    [PT_Q5_0] = {F16_FROM(-5)},
    [PT_Q5_1] = {F16_FROM(-5), F16_FROM(-3)},
    [PT_MXFP4] = {{0x01, 124}},
    [PT_Q4_K] = {F16_FROM(-9), F16_FROM(-7)},
    [PT_Q5_K] = {F16_FROM(-11), F16_FROM(-7)},
    [PT_Q6_K] = {F16_FROM(-11)},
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

static void force_bytes(uint32_t *words, int at, uint32_t bits, int bytes) {
    for (int i = 0; i < bytes; i++) ((uint8_t *)words)[at + i] = (uint8_t)(bits >> 8 * i);
}

void pt_seeded_pattern_of(pt_type type, pt_seeded_pattern *masks) {
    pt_block_size block = pt_block_size_of(type);
    masks->words = block.bytes;
    memset(masks->keep, 0xff, WORD_BYTES * (size_t)masks->words);
    memset(masks->set, 0, WORD_BYTES * (size_t)masks->words);
    for (int start = 0; start < WORD_BYTES * masks->words; start += block.bytes)
        for (int i = 0; i < block.scales; i++) {
            int at = start + block.first_scale + i * block.scale_bytes;
            force_bytes(masks->keep, at, forced[type][i].keep, block.scale_bytes);
            force_bytes(masks->set, at, forced[type][i].set, block.scale_bytes);
        }
}

/* Laid end to end, so that a run which starts anywhere in the pattern is one plain loop. */
typedef struct {
    int words; /* 0: not yet made */
    uint32_t keep[sizeof(pt_q6_k_block) + RUN_WORDS], set[sizeof(pt_q6_k_block) + RUN_WORDS];
} long_pattern;

/* Making one takes longer than filling a row, so each thread keeps its last. */
static const long_pattern *long_pattern_of(pt_type type) {
    static _Thread_local long_pattern kept;
    static _Thread_local pt_type kept_type;
    if (kept.words && kept_type == type) return &kept;
    pt_seeded_pattern masks;
    pt_seeded_pattern_of(type, &masks);
    for (size_t i = 0; i < PT_COUNT(kept.keep); i++) {
        kept.keep[i] = masks.keep[i % (size_t)masks.words];
        kept.set[i] = masks.set[i % (size_t)masks.words];
    }
    kept.words = masks.words;
    kept_type = type;
    return &kept;
}

void pt_seeded_fill(const pt_seeded *matrix, uint64_t first_byte, size_t bytes, void *to) {
    const long_pattern *masks = long_pattern_of(matrix->type);
    for (size_t done = 0, length; done < bytes; done += length) {
        uint64_t word = (first_byte + done) / WORD_BYTES;
        size_t phase = word % (uint64_t)masks->words, skipped = (first_byte + done) % WORD_BYTES;
        uint32_t run[RUN_WORDS], seed = matrix->seed;
        length = (size_t)pt_min((int64_t)(sizeof run - skipped), (int64_t)(bytes - done));
        uint32_t count = (uint32_t)pt_ceil_div((int64_t)(skipped + length), WORD_BYTES);
        const uint32_t *keep = masks->keep + phase, *set = masks->set + phase;
#pragma omp simd
        for (uint32_t i = 0; i < count; i++)
            run[i] = (pt_seeded_hash(seed, (uint32_t)word + i) & keep[i]) | set[i];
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
