#include "formats/text.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    size_t unit_bytes;
    bool big_endian;
} encoding;

/* Our formats begin with ASCII, so zeros give UTF-16 and UTF-32 away even without a byte order mark. */
static encoding encoding_of(const unsigned char *in, size_t size) {
    if (size < 2) return (encoding){1, false};
    bool big_endian = in[0] == 0 || in[0] == 0xFE;
    bool has_mark = (in[0] == 0xFF && in[1] == 0xFE) || (in[0] == 0xFE && in[1] == 0xFF);
    if (size >= 4 && (big_endian ? !in[0] && !in[1] : (has_mark || !in[1]) && !in[2] && !in[3]))
        return (encoding){4, big_endian};
    return (encoding){has_mark || !in[0] || !in[1] ? 2 : 1, big_endian};
}

static uint32_t unit_at(const unsigned char *in, encoding e) {
    uint32_t code = 0;
    for (size_t i = 0; i < e.unit_bytes; i++) code = code << 8 | in[e.big_endian ? i : e.unit_bytes - 1 - i];
    return code;
}

static char *put_utf8(char *out, uint32_t code) {
    if (code > 0x10FFFF) code = 0xFFFD;
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(more ? (0xFF80 >> more & 0xFF) | code >> 6 * more : code);
    while (more--) *out++ = (char)(0x80 | (code >> 6 * more & 0x3F));
    return out;
}

static size_t narrow(const unsigned char *in, size_t size, encoding e, char *text) {
    char *out = text;
    for (size_t at = 0; at + e.unit_bytes <= size; at += e.unit_bytes) {
        uint32_t code = unit_at(in + at, e);
        if (e.unit_bytes == 2 && code >> 10 == 0xD800 >> 10 && at + 4 <= size) {
            at += 2;
            code = 0x10000 + ((code & 0x3FF) << 10 | (unit_at(in + at, e) & 0x3FF));
        }
        if (at || code != 0xFEFF) out = put_utf8(out, code);
    }
    return (size_t)(out - text);
}

char *pt_text_decode(const char *bytes, size_t size, const char *what, pt_error *error) {
    encoding e = encoding_of((const unsigned char *)bytes, size);
    char *text = calloc(size + 1, e.unit_bytes == 1 ? 1 : 2);
    if (!text) {
        pt_error_set(error, PT_INTERNAL, "out of memory");
        return NULL;
    }
    size_t mark = size >= 3 && memcmp(bytes, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    if (e.unit_bytes == 1)
        memcpy(text, bytes + mark, size -= mark);
    else
        size = narrow((const unsigned char *)bytes, size, e, text);
    if (strlen(text) == size) return text;
    pt_error_set(error, PT_INVALID, "%s is binary, not text: byte %zu is zero", what, strlen(text));
    free(text);
    return NULL;
}
