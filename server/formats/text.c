#include "formats/text.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

/* Byte order marks, and for wide text without one, the zeros round its first letter, which is a "?" here. */
static const struct encoding {
    const char *name, *start;
    size_t start_bytes, mark_bytes;
} encodings[] = {
    {"UTF-32LE", "\xFF\xFE\0\0", 4, 4}, {"UTF-32BE", "\0\0\xFE\xFF", 4, 4},
    {"UTF-16LE", "\xFF\xFE", 2, 2},     {"UTF-16BE", "\xFE\xFF", 2, 2},
    {"UTF-32LE", "?\0\0\0", 4, 0},      {"UTF-32BE", "\0\0\0?", 4, 0},
    {"UTF-16LE", "?\0", 2, 0},          {"UTF-16BE", "\0?", 2, 0},
    {NULL, "\xEF\xBB\xBF", 3, 3},       {NULL, "", 0, 0}, /* no name: UTF-8 already */
};

static bool starts_like(const char *bytes, size_t size, const struct encoding *encoding) {
    for (size_t i = 0; i < encoding->start_bytes; i++)
        if (i == size || (encoding->start[i] != '?' && encoding->start[i] != bytes[i])) return false;
    return true;
}

/* Sets `length` to the bytes written. A character that the end cuts short is dropped. */
static bool convert(const char *from, const char *bytes, size_t size, char *text, size_t *length) {
    iconv_t converter = iconv_open("UTF-8", from);
    if ((intptr_t)converter == -1) return false;
    char *in = (char *)bytes, *out = text;
    size_t room = 2 * size;
    bool ok = iconv(converter, &in, &size, &out, &room) != (size_t)-1 || errno == EINVAL;
    iconv_close(converter);
    *length = (size_t)(out - text);
    return ok;
}

char *pt_text_decode(const char *bytes, size_t size, const char *what, pt_error *error) {
    const struct encoding *encoding = encodings;
    while (!starts_like(bytes, size, encoding)) encoding++;
    bytes += encoding->mark_bytes;
    size -= encoding->mark_bytes;

    char *text = calloc(size + 1, encoding->name ? 2 : 1);
    if (!text) {
        pt_error_set(error, PT_INTERNAL, "out of memory");
        return NULL;
    }
    if (!encoding->name) memcpy(text, bytes, size);
    if (encoding->name && !convert(encoding->name, bytes, size, text, &size))
        pt_error_set(error, PT_INVALID, "%s is binary, or damaged %s text; save it as UTF-8", what,
                     encoding->name);
    else if (strlen(text) != size)
        pt_error_set(error, PT_INVALID, "%s is binary, not text: byte %zu is zero", what, strlen(text));
    else
        return text;
    free(text);
    return NULL;
}
