/* Text files as people save them. */
#pragma once

#include "base/error.h"

/* Returns UTF-8 with a NUL and no byte order mark, from UTF-8, UTF-16 or UTF-32. `what` names the text in
 * errors: "the body". The caller frees it; NULL on failure. */
char *pt_text_decode(const char *bytes, size_t size, const char *what, pt_error *error);
