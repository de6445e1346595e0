#include "base/decimal.h"

#include <assert.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* All exact in a double. */
static const double tens[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                              1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
enum { MAX_TEN = 22 };
static const double LOG10_OF_2 = 0.30102999566398120;
static const double SMALLEST_FIXED = 1e-13; /* the digits of a smaller number would not fit */

#define TEN(first)                                                                                           \
    first "0" first "1" first "2" first "3" first "4" first "5" first "6" first "7" first "8" first "9"
static const char pairs[] =
    TEN("0") TEN("1") TEN("2") TEN("3") TEN("4") TEN("5") TEN("6") TEN("7") TEN("8") TEN("9");

/* Writes the last `count` digits of `units`, padded with zeros. */
static void put_digits(char *out, uint64_t units, int count) {
    for (; count >= 2; units /= 100) memcpy(out + (count -= 2), pairs + 2 * (units % 100), 2);
    if (count) *out = (char)('0' + units % 10);
}

/* The power of ten at or below a positive number. Its binary exponent leaves two to choose from. */
static int exponent_of(double size) {
    uint64_t bits;
    memcpy(&bits, &size, sizeof bits);
    int above = (int)(((int)(bits >> 52) - 1022) * LOG10_OF_2 + 400) - 400; /* rounds down */
    return above - (above >= 0 ? size < tens[above] : size * tens[-above] < 1);
}

/* Writes whole `units` / 10^places. */
static size_t fixed_point(char *out, double units, int places) {
    int count = units < 10 ? 1 : exponent_of(units) + 1;
    if (!places) {
        put_digits(out, (uint64_t)units, count);
        out[count] = '\0';
        return (size_t)count;
    }
    int whole = count > places ? count - places : 1;
    put_digits(out + 1, (uint64_t)units, whole + places);
    memmove(out, out + 1, (size_t)whole);
    out[whole] = '.';
    char *end = out + whole + 1 + places;
    while (end[-1] == '0') end--;
    end -= end[-1] == '.';
    *end = '\0';
    return (size_t)(end - out);
}

size_t pt_decimal(char out[PT_DECIMAL_BYTES], double value, int digits) {
    assert(isfinite(value) && digits >= 1 && digits <= 15);
    double size = fabs(value);
    if (size >= 0x1p63) return (size_t)snprintf(out, PT_DECIMAL_BYTES, "%.17g", value);

    int places = 0;
    if (size != (double)(int64_t)size) {
        if (size < SMALLEST_FIXED) return (size_t)snprintf(out, PT_DECIMAL_BYTES, "%.*g", digits, value);
        int exponent = exponent_of(size);
        places = exponent < digits ? digits - 1 - exponent : 0;
        size = rint(places > MAX_TEN ? size * tens[MAX_TEN] * tens[places - MAX_TEN] : size * tens[places]);
    }
    size_t sign = value < 0;
    out[0] = '-';
    return sign + fixed_point(out + sign, size, places);
}
