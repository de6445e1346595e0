/* Seeded inputs that NumPy repeats, so that a testbench can make the same ones without pertoken. The
 * generator is Matsumoto and Nishimura's MT19937. */
#include "attention/trace.h"

enum { WORDS = 624, MIDDLE = 397 };

typedef struct {
    uint32_t words[WORDS];
    int next;
} twister;

static uint32_t next_word(twister *state) {
    uint32_t *words = state->words;
    int at = state->next;
    state->next = (at + 1) % WORDS;
    uint32_t x = (words[at] & 0x80000000U) | (words[state->next] & 0x7fffffffU);
    x = words[at] = words[(at + MIDDLE) % WORDS] ^ x >> 1 ^ (x & 1 ? 0x9908b0dfU : 0);
    x ^= x >> 11;
    x ^= x << 7 & 0x9d2c5680U;
    x ^= x << 15 & 0xefc60000U;
    return x ^ x >> 18;
}

/* 53 bits, from 0 up to 1. */
static double next_fraction(twister *state) {
    double high = next_word(state) >> 5;
    return (high * 0x1p26 + (next_word(state) >> 6)) * 0x1p-53;
}

void pt_trace_draw(const pt_trace *trace, float *block, uint32_t seed, double amplitude) {
    twister state = {.words = {seed}};
    for (uint32_t i = 1; i < WORDS; i++)
        state.words[i] = 1812433253U * (state.words[i - 1] ^ state.words[i - 1] >> 30) + i;
    for (pt_trace_tensor tensor = PT_TRACE_Q; tensor <= PT_TRACE_V; tensor++) {
        pt_matrix matrix = pt_trace_matrix(trace, block, tensor);
        for (int i = 0; i < matrix.rows * matrix.columns; i++) {
            int at = tensor == PT_TRACE_K ? i % matrix.rows * matrix.columns + i / matrix.rows : i;
            matrix.values[at] = (float)(2 * amplitude * (next_fraction(&state) - 0.5));
        }
    }
}
