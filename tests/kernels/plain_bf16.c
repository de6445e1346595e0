#include "attention/cpu/body/isa/portable.h"

INLINE vec vec_dot_pairs(vec a, vec b, vec c) {
    vec_bits x = (vec_bits)a, y = (vec_bits)b;
    return (vec)(x << 16) * (vec)(y << 16) + (vec)(x & 0xffff0000) * (vec)(y & 0xffff0000) + c;
}

#include "attention/cpu/body/pair_dots.h"
#include "attention/cpu/body/paired.h"
#include "attention_cases.h"

const pt_bf16_unit plain_bf16_unit = {"plain", attend_paired};
