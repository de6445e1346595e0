#include "base/names.h"

#include <assert.h>
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/util.h"

enum { COMPARED_BYTES = 48, SQUEEZED_BYTES = 160 };

int pt_name_index(const char *const *names, const char *name) {
    for (int i = 0; names[i]; i++)
        if (strcmp(names[i], name) == 0) return i;
    return -1;
}

int pt_choice_index(const char *const *names, const char *name) {
    for (int i = 0; names[i]; i++)
        if (strcasecmp(names[i], name) == 0) return i;
    return -1;
}

static bool is_idle(const char *word, size_t length, const char *idle) {
    for (pt_options at = {.rest = idle}; pt_options_next(&at);)
        if (strlen(at.text) == length && strncasecmp(at.text, word, length) == 0) return true;
    return false;
}

/* Moves to the next word that is not idle, and returns its length; 0 at the end. */
static size_t next_word(const char **text, const char *idle) {
    for (;;) {
        while (**text && !isalnum((unsigned char)**text)) ++*text;
        size_t length = 0;
        while (isalnum((unsigned char)(*text)[length])) length++;
        if (!length || !is_idle(*text, length, idle)) return length;
        *text += length;
    }
}

/* Its words run together; none if they are too long. */
static const char *squeeze(const char *name, const char *idle, char out[SQUEEZED_BYTES]) {
    size_t used = 0;
    if (strnlen(name, SQUEEZED_BYTES) < SQUEEZED_BYTES)
        for (size_t length; (length = next_word(&name, idle)); name += length, used += length)
            memcpy(out + used, name, length);
    out[used] = '\0';
    return out;
}

bool pt_same_words(const char *a, const char *b, const char *idle) {
    char first[SQUEEZED_BYTES], second[SQUEEZED_BYTES];
    return *squeeze(a, idle, first) && strcasecmp(first, squeeze(b, idle, second)) == 0;
}

bool pt_has_words(const char *name, const char *part, const char *idle) {
    char whole[SQUEEZED_BYTES], word[SQUEEZED_BYTES];
    squeeze(name, NULL, whole);
    if (strnlen(part, SQUEEZED_BYTES) == SQUEEZED_BYTES) return false;
    for (size_t length; (length = next_word(&part, idle)); part += length) {
        memcpy(word, part, length);
        word[length] = '\0';
        if (!strcasestr(whole, word)) return false;
    }
    return true;
}

const char *pt_names_join(const char *const *names, char *out, size_t size) {
    size_t used = 0;
    out[0] = '\0';
    for (int i = 0; names[i] && used < size; i++)
        used += (size_t)snprintf(out + used, size - used, "%s%s", i ? ", " : "", names[i]);
    return out;
}

bool pt_options_next(pt_options *at) {
    if (!at->rest) return false;
    size_t length = strcspn(at->rest, "|");
    assert(length < sizeof at->text);
    memcpy(at->text, at->rest, length);
    at->text[length] = '\0';
    at->rest = at->rest[length] ? at->rest + length + 1 : NULL;
    return true;
}

static int same(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Edits between two names, a swap of neighbours counting as one. */
static int edit_distance(const char *a, const char *b) {
    int rows = (int)strnlen(a, COMPARED_BYTES), columns = (int)strnlen(b, COMPARED_BYTES);
    unsigned char edits[COMPARED_BYTES + 1][COMPARED_BYTES + 1] = {{0}};
    for (int i = 0; i <= rows; i++)
        for (int j = 0; j <= columns; j++) {
            int64_t least = i + j;
            if (i && j)
                least = pt_min(pt_min(edits[i - 1][j], edits[i][j - 1]) + 1,
                               edits[i - 1][j - 1] + !same(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
                least = pt_min(least, edits[i - 2][j - 2] + 1);
            edits[i][j] = (unsigned char)least;
        }
    return edits[rows][columns];
}

bool pt_holds_any(const char *text, const char *parts) {
    for (pt_options part = {.rest = parts}; pt_options_next(&part);)
        if (strcasestr(text, part.text)) return true;
    return false;
}

void pt_nearest_offer(pt_nearest *nearest, const char *candidate) {
    /* "4090" means rtx-4090, although many names are fewer edits away. */
    int is_part = strlen(nearest->typed) >= 3 && strcasestr(candidate, nearest->typed);
    int distance = edit_distance(nearest->typed, candidate) + (is_part ? 0 : COMPARED_BYTES);
    if (nearest->best && distance >= nearest->distance) return;
    nearest->best = candidate;
    nearest->distance = distance;
}
