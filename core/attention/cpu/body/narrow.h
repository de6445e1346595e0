/* The order in which a task of a few rows takes its keys, and what it prefetches meanwhile. K and V go by in
 * runs, whose scores fit L1. A run is some stretches, each prefetched during the one before, and a stretch is
 * some steps, which every panel takes while they are in L1. */
#pragma once

#include "attention/cpu/body/narrow_steps.h"

enum {
    NARROW_ROWS = 31,   /* measured: with more, the wide form is as fast */
    STEP_BYTES = 16384, /* the most that a step should consume */
    STREAMS = 4,
    STRETCH_BYTES = STREAMS * 12288, /* at least: streams that share a page are slower than one */
    LONG_BYTES = 262144,             /* of K in a task, from which streams repay their slow start */
    SLOW_BYTES = 4, /* of cache for each multiply-add of vectors, from which memory sets the pace */
};

INLINE int step_keys(const tile *t) {
    return t->used_bytes * STEP_KEYS <= STEP_BYTES ? STEP_KEYS : STEP_KEYS / 2;
}

/* The keys that are prefetched during as many before them. A stretch of several streams comes faster from
 * memory, but does not stay in L1, and nothing prefetches a task's first. So it is for long tasks of slight
 * arithmetic. */
static int stretch_keys(const block *b) {
    const size_t key_bytes = b->k.used_bytes, multiply_adds = (size_t)b->task->rows * b->k.columns / LANES;
    int keys = step_keys(&b->k);
    if (!is_dense(&b->k) || key_count(b->k.keys) * key_bytes < LONG_BYTES ||
        multiply_adds * SLOW_BYTES > key_bytes)
        return keys;
    while (keys * key_bytes < STRETCH_BYTES) keys *= 2;
    return keys;
}

/* For the stretch that follows `now`: more of the run, or else the start of `after`. A fetcher takes a plain
 * run of bytes, so rows with gaps between them are requested here instead. */
static fetcher fetch_next(const tile *now, int count, const tile *run, const tile *after) {
    tile next = now->keys.end < run->keys.end ? cut_tile(*run, keys_from(now->keys.end, count))
                                              : cut_tile(*after, keys_from(after->keys.first, count));
    if (key_count(next.keys) <= 0 || !is_dense(&next)) {
        prefetch_rows(&next, count);
        return (fetcher){.at = now->rows};
    }
    size_t bytes = (size_t)key_count(next.keys) * next.row_bytes;
    return fetcher_of(next.rows, bytes, bytes < STRETCH_BYTES ? 1 : STREAMS);
}

/* Here and in weighing, only the first panel prefetches; the others find the step's rows in L1. */
INLINE void score_panels(const block *b, tile k, fetcher *ahead) {
    for (const panel *p = b->panels; p < b->end; p++)
        NARROW_STEPS[p->width][k.storage].score(p, &k, p == b->panels ? ahead : &(fetcher){.at = k.rows});
}

/* Scoring takes STREAM_SUMS keys and whole lines, so what falls short of those goes through a copy. */
static void score_step(block *b, tile k, fetcher *ahead) {
    int whole = k.columns % PT_LINE_FLOATS ? 0 : key_count(k.keys) / STREAM_SUMS * STREAM_SUMS;
    tile rest = cut_tile(k, (pt_key_range){k.keys.first + whole, k.keys.end});
    if (whole) score_panels(b, cut_tile(k, keys_from(k.keys.first, whole)), ahead);
    if (key_count(rest.keys) > 0) score_panels(b, widen(rest, b->task->key_tile), ahead);
}

/* Fused, scores become weights a step at a time, so that memory never idles for a whole run. */
static void weigh_step(block *b, tile v, fetcher *ahead) {
    if (v.columns % LANES) v = widen(v, b->task->value_tile);
    for (panel *p = b->panels; p < b->end; p++) {
        if (b->passes == PT_PASS_ALL) exponentiate(p, v.keys);
        NARROW_STEPS[p->width][v.storage].weigh(p, &v, p == b->panels ? ahead : &(fetcher){.at = v.rows});
    }
}

INLINE void take_run(block *b, const tile *run, const tile *after, int stretch,
                     void take_step(block *, tile, fetcher *)) {
    for (int first = run->keys.first, step = step_keys(run); first < run->keys.end; first += stretch) {
        tile now = cut_tile(*run, keys_from(first, stretch));
        fetcher ahead = fetch_next(&now, stretch, run, after);
        for (int key = first; key < now.keys.end; key += step)
            take_step(b, cut_tile(now, keys_from(key, step)), &ahead);
    }
}

static void add_narrow_panels(block *b) {
    for (int row = 0, width; row < b->task->rows; row += width) {
        /* One row of padding costs less than another pass over the keys, and two cost more. */
        int left = b->task->rows - row;
        for (width = NARROW_WIDTH; width > left + (left > 1);) width /= 2;
        panel *p = add_panel(b, row, width);
        p->keys = b->task->keys;
        if (b->passes & PT_PASS_SCORE) pack_narrow_queries(p);
    }
}

/* Long runs of K and of V in turn, because memory serves one stream faster than two. */
static void attend_narrow(block *b) {
    int widths = b->end[-1].first_row - b->task->first_row + b->end[-1].width;
    int run_keys = PT_FUSED_SCORES / widths / STEP_KEYS * STEP_KEYS;
    int stretch = (int)pt_min(stretch_keys(b), run_keys);
    run_keys -= run_keys % stretch;
    for (int key = b->k.keys.first; key < b->k.keys.end; key += run_keys) {
        tile k = cut_tile(b->k, keys_from(key, run_keys)), v = cut_tile(b->v, k.keys);
        tile next = cut_tile(b->passes & PT_PASS_SCORE ? b->k : b->v, keys_from(k.keys.end, run_keys));
        for (panel *p = b->panels; p < b->end && b->passes == PT_PASS_ALL; p++) {
            p->scores = b->task->scores + (size_t)(p->first_row - b->task->first_row) * run_keys;
            p->origin = key;
        }
        if (b->passes & PT_PASS_SCORE)
            take_run(b, &k, b->passes == PT_PASS_ALL ? &v : &next, stretch, score_step);
        for (panel *p = b->panels; p < b->end && b->passes & PT_PASS_SCORE; p++) {
            mask(p, k.keys);
            if (b->passes == PT_PASS_ALL) update_references(p, k.keys);
        }
        if (b->passes & PT_PASS_WEIGH) take_run(b, &v, &next, stretch, weigh_step);
    }
}
