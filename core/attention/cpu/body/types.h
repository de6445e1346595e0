/* The vector types. An instruction set's file defines LANES and REGISTERS, includes this, and then defines
 * the primitives that the compiler's own vector arithmetic does not give:
 *
 *     vec_splat(x)          x in every lane
 *     vec_fma(a, b, c)      a * b + c
 *     vec_max(a, b)
 *     vec_any_above(a, b)   whether a > b in any lane
 *     vec_from_f16(p), vec_from_bf16(p), vec_from_i8(p)    LANES stored values, widened
 *     vec_splat_f16(half)
 *     vec_sums(v)           lane i holds the sum of the lanes of v[i]
 *     vec_quad_sums(v)      the same for quads of four lanes, lane by lane
 *     vec_swap_ones(a), vec_swap_twos(a)    lane i holds a's lane i ^ 1, or i ^ 2 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef float vec __attribute__((vector_size(LANES * sizeof(float))));
typedef uint32_t vec_bits __attribute__((vector_size(LANES * sizeof(float))));

/* These stand in for templates: a function that is inlined with constant sizes has its loops unrolled and
 * its arrays in registers. The sanitizers would take minutes to instrument all those copies. */
#if defined(PT_KEEP_LOOPS)
#define INLINE static inline
#define UNROLLED
#elif defined(__clang__)
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 32")
#endif
#define NOT_INLINE static __attribute__((noinline))
