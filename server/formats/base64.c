#include "formats/base64.h"

#include <stdint.h>
#include <string.h>

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

bool pt_base64_check(const char *text, size_t *letters) {
    *letters = strspn(text, alphabet);
    return !text[*letters + strspn(text + *letters, "=")];
}

void pt_base64_decode(const char *text, size_t bytes, void *to) {
    uint8_t values[UINT8_MAX + 1] = {0}, *byte = to;
    for (uint8_t i = 0; alphabet[i]; i++) values[(uint8_t)alphabet[i]] = i;
    uint32_t pending = 0;
    for (size_t i = 0, bits = 0; i < bytes; i++, bits -= 8) {
        for (; bits < 8; bits += 6) pending = pending << 6 | values[(uint8_t)*text++];
        byte[i] = (uint8_t)(pending >> (bits - 8));
    }
}
