#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Counts the letters that `text` opens with. False if anything but padding follows them. */
bool pt_base64_check(const char *text, size_t *letters);

static inline size_t pt_base64_bytes(size_t letters) {
    return letters * 6 / 8;
}

/* Of a text that has letters enough for `bytes`. */
void pt_base64_decode(const char *text, size_t bytes, void *to);
