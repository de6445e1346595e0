#include "base/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* An estimate holds over a thousand of these, and printf would add half to its time. */
static size_t print_whole(char *out, long long value) {
    size_t length = value < 0 ? 2 : 1;
    for (long long rest = value / 10; rest; rest /= 10) length++;
    out[0] = '-';
    out[length] = '\0';
    char *digit = out + length;
    do *--digit = (char)('0' + llabs(value % 10));
    while (value /= 10);
    return length;
}

size_t pt_number_print(char out[PT_NUMBER_BYTES], double value, int digits) {
    if (fabs(value) >= 0x1p63) return (size_t)snprintf(out, PT_NUMBER_BYTES, "%.17g", value);
    if (value == floor(value) || fabs(value) >= pow(10, digits - 1)) return print_whole(out, llrint(value));
    return (size_t)snprintf(out, PT_NUMBER_BYTES, "%.*g", digits, value);
}
