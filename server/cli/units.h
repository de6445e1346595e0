/* Numbers as people read them: three significant digits and a unit, as on the page. */
#pragma once

#include "formats/json_out.h"

/* `unit` is seconds, bytes, flops, count, length, percent, price or inverse; "share" is a percentage
 * with one decimal, for the parts of a whole; "" is a bare number, and "plain" one as a flag takes it. */
void pt_put_quantity(pt_out *out, double value, const char *unit);
