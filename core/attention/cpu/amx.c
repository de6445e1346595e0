/* The product of pairs in Intel's AMX tiles, each 16 rows of one vector. Tiles 0 to 3 hold two by two of c,
 * 4 and 5 hold a, and 6 and 7 hold b. The intrinsics take only literal numbers. */
#include "attention/cpu/body/isa/avx512.h"

#include "attention/cpu/bf16.h"
#include "attention/cpu/body/paired.h"

enum { TILES = 8 };

static const struct {
    uint8_t palette, start_row, reserved[14];
    uint16_t row_bytes[2 * TILES];
    uint8_t rows[2 * TILES];
} CONFIGURATION = {
    .palette = 1, .row_bytes = {64, 64, 64, 64, 64, 64, 64, 64}, .rows = {16, 16, 16, 16, 16, 16, 16, 16}};

/* From `row` on: two tiles' rows if `tall`, and two vectors if `wide`. */
INLINE void multiply_tiles(const pair_product *p, size_t row, bool tall, bool wide) {
    const size_t a_bytes = p->a_row_pairs * sizeof(float), bytes = p->width * sizeof(float);
    const float *a = p->a + row * p->a_row_pairs, *b = p->b;
    float *upper = p->c + row * p->width, *lower = upper + PAIR_STEP * p->width;
    if (p->accumulate) {
        _tile_loadd(0, upper, bytes);
        if (wide) _tile_loadd(1, upper + LANES, bytes);
        if (tall) _tile_loadd(2, lower, bytes);
        if (tall && wide) _tile_loadd(3, lower + LANES, bytes);
    } else {
        _tile_zero(0);
        _tile_zero(1);
        _tile_zero(2);
        _tile_zero(3);
    }
    for (size_t k = 0; k < p->pairs; k += PAIR_STEP, a += PAIR_STEP, b += PAIR_STEP * p->width) {
        _tile_loadd(4, a, a_bytes);
        _tile_loadd(6, b, bytes);
        _tile_dpbf16ps(0, 4, 6);
        if (wide) _tile_loadd(7, b + LANES, bytes);
        if (wide) _tile_dpbf16ps(1, 4, 7);
        if (tall) _tile_loadd(5, a + PAIR_STEP * p->a_row_pairs, a_bytes);
        if (tall) _tile_dpbf16ps(2, 5, 6);
        if (tall && wide) _tile_dpbf16ps(3, 5, 7);
    }
    _tile_stored(0, upper, bytes);
    if (wide) _tile_stored(1, upper + LANES, bytes);
    if (tall) _tile_stored(2, lower, bytes);
    if (tall && wide) _tile_stored(3, lower + LANES, bytes);
}

static void multiply_pairs(const pair_product *p) {
    __asm__ volatile("" ::: "memory"); /* GCC's tile load does not say that it reads memory */
    for (size_t row = 0; row < p->rows; row += 2 * (size_t)PAIR_STEP)
        multiply_tiles(p, row, p->rows - row > PAIR_STEP, p->width > LANES);
}

/* A thread that holds no tiles is cheaper to switch, and its core may sleep more deeply. */
static void attend_in_tiles(const pt_task *task) {
    _tile_loadconfig(&CONFIGURATION);
    attend_paired(task);
    _tile_release();
}

const pt_bf16_unit pt_bf16_amx = {"amx", attend_in_tiles};
