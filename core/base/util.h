/* Small helpers that every folder needs. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define PT_COUNT(array) (sizeof(array) / sizeof *(array))
#define PT_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

#define PT_MIB 1048576.0
#define PT_GIB 1073741824.0

static inline int64_t pt_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t pt_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t pt_ceil_div(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}
