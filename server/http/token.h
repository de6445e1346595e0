/* The secret that a shared server asks of whoever starts work or changes what is stored. */
#pragma once

#include "base/error.h"

enum { PT_MIN_TOKEN_LENGTH = 16, PT_TOKEN_BYTES = 257 };

bool pt_token_generate(char token[PT_TOKEN_BYTES], pt_error *error);

/* Refuses one that is easy to guess, or that would not pass through a header. `name` says where it is from.
 */
bool pt_token_check(const char *token, const char *name, pt_error *error);

/* Takes a time that does not depend on how much of `offered` is right. */
bool pt_token_matches(const char *token, const char *offered);
