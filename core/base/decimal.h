/* Printing numbers. A reply holds thousands, and printf alone would take longer than the answer. */
#pragma once

#include <stddef.h>

enum { PT_DECIMAL_BYTES = 32 };

/* Writes a finite number as JSON, with a NUL, and returns its length. Whole numbers are exact; others have
 * `digits` significant digits, from 1 to 15. */
size_t pt_decimal(char out[PT_DECIMAL_BYTES], double value, int digits);
