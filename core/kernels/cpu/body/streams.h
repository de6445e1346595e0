/* How products read memory. The rows that are worked on together are not neighbours: each is at the head of
 * an equal stretch of the task's rows. So a thread reads several long streams, and keeps more lines on their
 * way than it could with one. */
#pragma once

#include "attention/cpu/body/vector.h"

enum { STREAMS = 4, AHEAD_BYTES = 896 };

INLINE void fetch(const char *at, size_t bytes) {
    UNROLLED for (size_t line = 0; line < bytes; line += PT_LINE_BYTES) {
        __builtin_prefetch(at + line);
    }
}
