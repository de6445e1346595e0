/* One seeded table of awkward attention problems, checked against the float64 reference. It does not use
 * cmocka, so that a cross-compiled build can run it with nothing but a C library. */
#pragma once

#include "attention/cpu/bf16.h"

/* Runs every case in every storage, with both kernels and several thread counts. The error names the first
 * that is wrong. */
bool check_attention_cases(const char *isa, pt_error *error);

/* The same in bf16 arithmetic, on queries that are bf16, to its own bound. */
bool check_bf16_cases(const char *isa, const pt_bf16_unit *unit, pt_error *error);

/* The units' shared body over plain C, which any CPU runs. */
extern const pt_bf16_unit plain_bf16_unit;
