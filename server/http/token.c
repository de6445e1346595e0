#include "http/token.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

bool pt_token_generate(char token[PT_TOKEN_BYTES], pt_error *error) {
    unsigned char random[16];
    if (getentropy(random, sizeof random) != 0)
        return pt_fail(error, PT_UNAVAILABLE, "no token could be made: %s. Set PERTOKEN_TOKEN",
                       strerror(errno));
    for (size_t i = 0; i < sizeof random; i++) snprintf(token + 2 * i, 3, "%02x", random[i]);
    return true;
}

bool pt_token_check(const char *token, const char *name, pt_error *error) {
    size_t length = 0;
    while (token[length] > ' ' && token[length] <= '~') length++;
    return (!token[length] && length >= PT_MIN_TOKEN_LENGTH && length < PT_TOKEN_BYTES) ||
           pt_fail(error, PT_INVALID,
                   "%s must be %d to %d ASCII characters with no spaces; `openssl rand -hex 16` makes one",
                   name, PT_MIN_TOKEN_LENGTH, PT_TOKEN_BYTES - 1);
}

bool pt_token_matches(const char *token, const char *offered) {
    /* One byte longer than any token, so that a longer offer differs too. */
    char right[PT_TOKEN_BYTES + 1] = {0}, given[PT_TOKEN_BYTES + 1] = {0};
    snprintf(right, sizeof right, "%s", token);
    snprintf(given, sizeof given, "%s", offered);
    volatile int difference = 0;
    for (size_t i = 0; i < sizeof right; i++) difference |= right[i] ^ given[i];
    return !difference;
}
