/* Costs are worked out at a few sizes, the knots, and taken to be straight between them. */
#pragma once

#include "base/util.h"

/* The knots on either side of a size: low <= size, and size < high unless the two are equal. */
typedef struct {
    int low, high;
} pt_knots;

/* The power of two at or below a size. */
static inline int pt_octave(int size) {
    return 31 - __builtin_clz((unsigned)size | 1);
}

/* Each doubling has 2^bits knots, but none are closer than `closest`, which is a power of two. */
static inline pt_knots pt_knots_around(int size, int bits, int closest) {
    int spacing = (int)pt_max(1 << pt_octave(size) >> bits, closest), low = size & -spacing;
    return (pt_knots){low, low + spacing};
}

/* With one more knot. */
static inline pt_knots pt_with_knot(pt_knots k, int size, int knot) {
    if (knot > k.low && knot <= size) k.low = knot;
    if (knot < k.high && knot > size) k.high = knot;
    return k;
}

/* How far it is from the low one to the high one, from 0 to 1. */
static inline double pt_knot_share(pt_knots k, double size) {
    return size > k.low ? (size - k.low) / (k.high - k.low) : 0;
}
