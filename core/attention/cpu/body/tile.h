/* A tile is a run of K or V rows: the cache's own, or a copy widened to f32 and padded to whole vectors. */
#pragma once

#include "attention/cpu/body/vector.h"

enum { QUAD = 4 };
typedef float quad __attribute__((vector_size(QUAD * sizeof(float))));

typedef struct {
    const char *rows;
    size_t row_bytes, used_bytes; /* from one row to the next, and of a row's values */
    pt_storage storage;
    int columns;
    pt_key_range keys;
} tile;

INLINE int key_count(pt_key_range keys) {
    return keys.end - keys.first;
}

INLINE pt_key_range overlap(pt_key_range a, pt_key_range b) {
    return (pt_key_range){(int)pt_max(a.first, b.first), (int)pt_min(a.end, b.end)};
}

INLINE pt_key_range keys_from(int first, int count) {
    return (pt_key_range){first, first + count};
}

INLINE int whole_vectors(int floats) {
    return (floats + LANES - 1) / LANES * LANES;
}

/* The part of a tile that holds `keys`, which may be nothing. */
INLINE tile cut_tile(tile whole, pt_key_range keys) {
    keys = overlap(keys, whole.keys);
    if (key_count(keys) > 0) whole.rows += (size_t)(keys.first - whole.keys.first) * whole.row_bytes;
    whole.keys = keys;
    return whole;
}

INLINE void widen_as(pt_storage storage, const tile *from, float *to, size_t stride) {
    const int strip = 32, whole = from->columns / strip * strip, rest = from->columns - whole;
    const char *row = from->rows;
    for (int key = key_count(from->keys); key > 0; key--, row += from->row_bytes, to += stride) {
        for (int column = 0; column < whole; column += strip) {
            UNROLLED for (int v = 0; v < strip / LANES; v++) {
                vec_store(to + column + (size_t)v * LANES, vec_load_stored(storage, row, (size_t)column, v));
            }
        }
        if (!rest) continue;
        int column = whole;
        for (; column + LANES <= from->columns; column += LANES)
            vec_store(to + column, vec_load_stored(storage, row, (size_t)column, 0));
        if (column < from->columns)
            pt_storage_unpack(storage, row + pt_storage_bytes(storage, column), from->columns - column,
                              to + column);
    }
}

/* The scratch memory's padding is zero from the start, and nothing writes to it. */
static inline tile widen(tile from, float *scratch) {
    size_t stride = pt_tile_stride(from.columns);
    switch (from.storage) {
    case PT_STORAGE_F32: widen_as(PT_STORAGE_F32, &from, scratch, stride); break;
    case PT_STORAGE_F16: widen_as(PT_STORAGE_F16, &from, scratch, stride); break;
    case PT_STORAGE_BF16: widen_as(PT_STORAGE_BF16, &from, scratch, stride); break;
    case PT_STORAGE_Q8_0: widen_as(PT_STORAGE_Q8_0, &from, scratch, stride); break;
    }
    return (tile){(const char *)scratch, stride * sizeof(float), from.columns * sizeof(float),
                  PT_STORAGE_F32,        from.columns,           from.keys};
}

INLINE bool is_dense(const tile *t) {
    return t->row_bytes == t->used_bytes;
}

INLINE void prefetch(const char *at, int bytes) {
    UNROLLED for (int offset = 0; offset < bytes; offset += PT_LINE_BYTES) __builtin_prefetch(at + offset);
}

/* Requests a stretch of memory piece by piece, from each of its parts in turn: a core keeps more lines on
 * their way from several streams than from one. With only `at` set, it is one stream. */
typedef struct {
    const char *at;
    uintptr_t end;
    ptrdiff_t part_bytes, all_bytes;
} fetcher;

static inline fetcher fetcher_of(const char *start, size_t bytes, int parts) {
    ptrdiff_t part_bytes = pt_ceil_div((int64_t)bytes, (int64_t)parts * PT_LINE_BYTES) * PT_LINE_BYTES;
    return (fetcher){start, (uintptr_t)start + parts * part_bytes, part_bytes, parts * part_bytes};
}

INLINE void fetch(fetcher *f, int bytes) {
    const int piece = bytes % (2 * PT_LINE_BYTES) ? bytes : 2 * PT_LINE_BYTES; /* longer ones are slower */
    UNROLLED for (int done = 0; done < bytes; done += piece) {
        prefetch(f->at, piece);
        f->at += f->part_bytes;
        if ((uintptr_t)f->at >= f->end) f->at += piece - f->all_bytes;
    }
}

/* Requests up to `count` rows of a tile, and drops them from it. */
INLINE void prefetch_rows(tile *t, int count) {
    for (; count > 0 && t->keys.first < t->keys.end; count--, t->keys.first++, t->rows += t->row_bytes)
        for (size_t offset = 0; offset < t->used_bytes; offset += PT_LINE_BYTES)
            __builtin_prefetch(t->rows + offset);
}
