#include "attention/cpu/body/isa/neon.h"

INLINE vec vec_dot_pairs(vec a, vec b, vec c) {
    return vbfdotq_f32(c, vreinterpretq_bf16_f32(a), vreinterpretq_bf16_f32(b));
}

#include "attention/cpu/bf16.h"
#include "attention/cpu/body/pair_dots.h"
#include "attention/cpu/body/paired.h"

const pt_bf16_unit pt_bf16_neon = {"bfdot", attend_paired};
