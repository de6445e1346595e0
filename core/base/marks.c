#include "base/marks.h"

#include <stdio.h>
#include <string.h>

/* The length of the name in the mark that `text` starts with, or 0. */
static size_t marked_length(const char *text) {
    if (*text++ != '`') return 0;
    size_t length = strcspn(text, "`"), word = strcspn(text, " ");
    if (!text[length] || length >= PT_FIELD_PATH_BYTES) return 0;
    return word > length || text[word + 1] == '/' ? length : 0;
}

void pt_respell(char text[PT_MESSAGE_BYTES], pt_speller *spell, const void *context) {
    char out[PT_MESSAGE_BYTES + PT_FIELD_PATH_BYTES];
    size_t used = 0;
    bool quoted = false;
    for (const char *at = text; *at && used < PT_MESSAGE_BYTES;) {
        if (*at == '"') quoted = !quoted;
        size_t length = quoted ? 0 : marked_length(at);
        if (!length) {
            out[used++] = *at++;
            continue;
        }
        snprintf(out + used, PT_FIELD_PATH_BYTES, "%.*s", (int)length, at + 1);
        if (spell) spell(out + used, context);
        used += strlen(out + used);
        at += length + 2;
    }
    if (used >= PT_MESSAGE_BYTES) used = PT_MESSAGE_BYTES - 1;
    memcpy(text, out, used);
    text[used] = '\0';
}

void pt_unmark(char text[PT_MESSAGE_BYTES]) {
    pt_respell(text, NULL, NULL);
}
