#include "attention/cpu/body/isa/avx512.h"

INLINE vec vec_dot_pairs(vec a, vec b, vec c) {
    return _mm512_dpbf16_ps(c, (__m512bh)a, (__m512bh)b);
}

#include "attention/cpu/bf16.h"
#include "attention/cpu/body/pair_dots.h"
#include "attention/cpu/body/paired.h"

const pt_bf16_unit pt_bf16_avx512 = {"vdpbf16ps", attend_paired};
