#pragma once

#include "formats/json_out.h"

/* Writes a list of like-shaped objects as RFC 4180 CSV. Nested members become dotted columns. */
void pt_write_csv(pt_out *out, const cJSON *rows);
