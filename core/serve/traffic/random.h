/* SplitMix64: any seed is a good one, and the numbers are the same on every machine. */
#pragma once

#include <stdint.h>

/* Every bit of the result depends on every bit of `x`, and no two values give the same. */
static inline uint64_t pt_scramble(uint64_t x) {
    x += 0x9e3779b97f4a7c15U;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
    x = (x ^ x >> 27) * 0x94d049bb133111ebU;
    return x ^ x >> 31;
}

/* Above 0 and below 1. `state` starts as a scrambled seed. */
static inline double pt_uniform(uint64_t *state) {
    return ((double)(pt_scramble(++*state) >> 12) + 0.5) * 0x1p-52;
}
