/* Stands in for the compiler's header when PT_SIMDE is on, so that the AVX-512 back end runs unchanged on
 * any CPU. What SIMDe 0.7 lacks at 512 bits is built here from its 256-bit forms. */
#pragma once

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#include <simde/x86/f16c.h>
#include <string.h>

#define BY_HALVES(name, wide, input, half_input, convert)                                                    \
    static inline wide name(input whole) {                                                                   \
        wide result;                                                                                         \
        for (size_t half = 0; half < 2; half++) {                                                            \
            half_input part = {0};                                                                           \
            memcpy(&part, (char *)&whole + half * sizeof whole / 2, sizeof whole / 2);                       \
            __typeof__(convert(part)) converted = convert(part);                                             \
            memcpy((char *)&result + half * sizeof converted, &converted, sizeof converted);                 \
        }                                                                                                    \
        return result;                                                                                       \
    }

BY_HALVES(halves_cvtph_ps, simde__m512, simde__m256i, simde__m128i, simde_mm256_cvtph_ps)
BY_HALVES(halves_cvtepu16_epi32, simde__m512i, simde__m256i, simde__m128i, simde_mm256_cvtepu16_epi32)
BY_HALVES(halves_cvtepi8_epi32, simde__m512i, simde__m128i, simde__m128i, simde_mm256_cvtepi8_epi32)
BY_HALVES(halves_cvtepi32_ps, simde__m512, simde__m512i, simde__m256i, simde_mm256_cvtepi32_ps)

#ifndef _mm512_cvtph_ps
#define _mm512_cvtph_ps halves_cvtph_ps
#endif
#ifndef _mm512_cvtepu16_epi32
#define _mm512_cvtepu16_epi32 halves_cvtepu16_epi32
#endif
#ifndef _mm512_cvtepi8_epi32
#define _mm512_cvtepi8_epi32 halves_cvtepi8_epi32
#endif
#ifndef _mm512_cvtepi32_ps
#define _mm512_cvtepi32_ps halves_cvtepi32_ps
#endif
#ifndef _mm512_shuffle_f32x4
#define _mm512_shuffle_f32x4 simde_mm512_shuffle_f32x4
#endif

#include "bf16_units.h"
