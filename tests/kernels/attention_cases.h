/* One seeded table of awkward attention problems, checked against the float64 reference. It does not use
 * cmocka, so that a cross-compiled build can run it with nothing but a C library. */
#pragma once

#include "attention/cpu/cpu.h"

/* Runs every case in every storage, with both kernels and several thread counts. The error names the first
 * that is wrong. */
bool check_attention_cases(const char *isa, pt_error *error);
