#include "formats/words.h"

#include <stdio.h>

const char *pt_spell(double value, char text[PT_SPELT_BYTES]) {
    char digits[PT_SPELT_BYTES];
    if (value < 100 || value >= 1e15) {
        snprintf(text, PT_SPELT_BYTES, "%.3g", value);
        return text;
    }
    char *end = text;
    for (int count = snprintf(digits, sizeof digits, "%.0f", value), i = 0; i < count; i++) {
        if (i && (count - i) % 3 == 0) *end++ = ',';
        *end++ = digits[i];
    }
    *end = '\0';
    return text;
}
