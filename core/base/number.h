#pragma once

#include <stddef.h>

enum { PT_NUMBER_BYTES = 32 };

/* Prints a finite number as JSON, and returns its length. Whole numbers are exact; others have `digits`
 * significant digits, or more if the whole part is longer. */
size_t pt_number_print(char out[PT_NUMBER_BYTES], double value, int digits);
