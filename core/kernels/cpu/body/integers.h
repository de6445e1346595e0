/* What an instruction set's integer primitives are written in. */
#pragma once

#include <string.h>

#include "kernels/cpu/products.h"

typedef int32_t vec_ints __attribute__((vector_size(sizeof(vec))));

enum { ANY_LEVEL = 255 };

INLINE int32_t four_inputs(const int8_t *inputs, int word) {
    int32_t four;
    memcpy(&four, inputs + sizeof four * word, sizeof four);
    return four;
}
