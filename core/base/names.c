#include "base/names.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"

enum { COMPARED_BYTES = 48 };

int pt_name_index(const char *const *names, const char *name) {
    for (int i = 0; names[i]; i++)
        if (strcmp(names[i], name) == 0) return i;
    return -1;
}

const char *pt_names_join(const char *const *names, char *out, size_t size) {
    size_t used = 0;
    out[0] = '\0';
    for (int i = 0; names[i] && used < size; i++)
        used += (size_t)snprintf(out + used, size - used, "%s%s", i ? ", " : "", names[i]);
    return out;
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

void pt_nearest_offer(pt_nearest *nearest, const char *candidate) {
    /* "4090" means rtx-4090, although many names are fewer edits away. */
    int is_part = strlen(nearest->typed) >= 3 && strcasestr(candidate, nearest->typed);
    int distance = edit_distance(nearest->typed, candidate) + (is_part ? 0 : COMPARED_BYTES);
    if (nearest->best && distance >= nearest->distance) return;
    nearest->best = candidate;
    nearest->distance = distance;
}
