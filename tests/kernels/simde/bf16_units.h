/* AVX512-BF16's dot product and AMX's tiles in plain C, after the descriptions in Intel's manual. What would
 * fault on a real processor aborts here. */
#pragma once

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Both instructions read subnormal numbers as zero, and write zero for them. */
static inline float flushed(float x) {
    return fpclassify(x) == FP_SUBNORMAL ? copysignf(0, x) : x;
}

static inline float add_bf16_product(float sum, uint16_t a, uint16_t b) {
    float factors[2];
    memcpy(factors, (uint32_t[]){(uint32_t)a << 16, (uint32_t)b << 16}, sizeof factors);
    return flushed((float)((double)flushed(factors[0]) * flushed(factors[1]) + flushed(sum)));
}

typedef uint16_t emulated_m512bh __attribute__((vector_size(64)));

static __attribute__((noinline, unused)) simde__m512 emulated_dpbf16_ps(simde__m512 sums, emulated_m512bh a,
                                                                        emulated_m512bh b) {
    for (int i = 0; i < 16; i++)
        sums[i] = add_bf16_product(add_bf16_product(sums[i], a[2 * i + 1], b[2 * i + 1]), a[2 * i], b[2 * i]);
    return sums;
}

#undef _mm512_dpbf16_ps
#define _mm512_dpbf16_ps emulated_dpbf16_ps
#define __m512bh emulated_m512bh

enum { AMX_TILES = 8, AMX_ROWS = 16, AMX_ROW_BYTES = 64 };

typedef struct {
    int rows, row_bytes; /* 0 until it is configured */
    union {
        float floats[AMX_ROW_BYTES / 4];
        uint16_t halves[AMX_ROW_BYTES / 2];
    } at[AMX_ROWS];
} amx_tile;

static _Thread_local amx_tile amx_tiles[AMX_TILES];

static inline void amx_require(int condition) {
    if (!condition) abort();
}

static inline amx_tile *amx_configured(int index) {
    amx_require(index < AMX_TILES && amx_tiles[index].rows && amx_tiles[index].row_bytes % 4 == 0);
    return &amx_tiles[index];
}

static inline void _tile_release(void) {
    memset(amx_tiles, 0, sizeof amx_tiles);
}

/* Byte 0 is the palette and 1 the row to restart at. From 16 come the tiles' widths, and from 48 their rows.
 */
static inline void _tile_loadconfig(const void *configuration) {
    const uint8_t *bytes = configuration;
    _tile_release();
    amx_require(bytes[0] == 1);
    for (int i = 1; i < 16; i++) amx_require(!bytes[i]);
    for (int i = 0; i < 16; i++) {
        int row_bytes = bytes[16 + 2 * i] | bytes[17 + 2 * i] << 8, rows = bytes[48 + i];
        amx_require(row_bytes <= AMX_ROW_BYTES && rows <= (i < AMX_TILES ? AMX_ROWS : 0) &&
                    !rows == !row_bytes);
        if (rows) amx_tiles[i] = (amx_tile){.rows = rows, .row_bytes = row_bytes};
    }
}

static inline void _tile_zero(int index) {
    memset(amx_configured(index)->at, 0, sizeof amx_tiles->at);
}

static inline void _tile_loadd(int index, const void *from, size_t stride) {
    amx_tile *t = amx_configured(index);
    _tile_zero(index);
    for (int row = 0; row < t->rows; row++)
        memcpy(&t->at[row], (const char *)from + row * stride, t->row_bytes);
}

static inline void _tile_stored(int index, void *to, size_t stride) {
    const amx_tile *t = amx_configured(index);
    for (int row = 0; row < t->rows; row++) memcpy((char *)to + row * stride, &t->at[row], t->row_bytes);
}

/* The pairs' first and second members have a sum each, and both join c at the end. */
static inline void _tile_dpbf16ps(int sums, int left, int right) {
    amx_tile *c = amx_configured(sums);
    const amx_tile *a = amx_configured(left), *b = amx_configured(right);
    amx_require(c != a && c != b && a != b);
    amx_require(c->rows == a->rows && c->row_bytes == b->row_bytes && a->row_bytes == 4 * b->rows);
    for (int m = 0; m < c->rows; m++)
        for (int n = 0; n < c->row_bytes / 4; n++) {
            float parts[2] = {0};
            for (int k = 0; k < b->rows; k++)
                for (int i = 0; i < 2; i++)
                    parts[i] =
                        add_bf16_product(parts[i], a->at[m].halves[2 * k + i], b->at[k].halves[2 * n + i]);
            c->at[m].floats[n] = flushed(flushed(c->at[m].floats[n]) + flushed(parts[0] + parts[1]));
        }
}
