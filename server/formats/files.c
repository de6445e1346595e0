#include "formats/files.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_BOUNDARY_BYTES = 72, MAX_PART_DIGITS = 6 };

bool pt_files_add(pt_files *files, const char *name, const char *bytes, size_t size, pt_error *error) {
    if (files->count == PT_MAX_FILES)
        return pt_fail(error, PT_INVALID, "there are more than the limit of %d files", PT_MAX_FILES);
    pt_file *at = realloc(files->at, ((size_t)files->count + 1) * sizeof *at);
    if (!at) return pt_fail_memory(error);
    files->at = at;
    pt_file *file = &at[files->count++];
    const char *slash = strrchr(name, '/');
    *file = (pt_file){.bytes = bytes, .size = size};
    snprintf(file->name, sizeof file->name, "%s", slash ? slash + 1 : name);
    return true;
}

void pt_files_release(pt_files *files) {
    free(files->at);
    *files = (pt_files){0};
}

const pt_file *pt_files_find(const pt_files *files, const char *name) {
    for (int i = 0; files && i < files->count; i++)
        if (strcmp(files->at[i].name, name) == 0) return &files->at[i];
    return NULL;
}

static const char *find(const char *at, const char *end, const char *text) {
    return memmem(at, (size_t)(end - at), text, strlen(text));
}

bool pt_is_form(const char *bytes, size_t size) {
    return size > 2 && memcmp(bytes, "--", 2) == 0 &&
           find(bytes, bytes + pt_min((int64_t)size, MAX_BOUNDARY_BYTES + 2), "\r\n");
}

/* The part runs from the line break after its boundary to `end`. */
static bool add_part(pt_files *files, const char *at, const char *end, pt_error *error) {
    const char *body = find(at, end, "\r\n\r\n"), *key = "filename=\"";
    const char *start = body ? find(at, body, key) : NULL,
               *quote = start ? find(start + strlen(key), body, "\"") : NULL;
    if (!quote) return pt_fail(error, PT_INVALID, "each part of the form must be a file, with its name");
    char name[4 * PT_FILE_NAME_BYTES];
    start += strlen(key);
    snprintf(name, sizeof name, "%.*s", (int)pt_min(quote - start, sizeof name), start);
    return pt_files_add(files, name, body + 4, (size_t)(end - body - 4), error);
}

bool pt_files_of_form(pt_files *files, const char *bytes, size_t size, pt_error *error) {
    const char *end = bytes + size, *at = find(bytes, end, "\r\n");
    char boundary[MAX_BOUNDARY_BYTES + 3];
    snprintf(boundary, sizeof boundary, "\r\n%.*s", (int)(at - bytes), bytes);
    while (end - at < 2 || memcmp(at, "--", 2) != 0) {
        const char *next = find(at, end, boundary);
        if (!next)
            return pt_fail(error, PT_INVALID,
                           "the form breaks off, or is over this route's limit. Of a file of weights, send "
                           "only the start");
        if (!add_part(files, at, next, error)) return false;
        at = next + strlen(boundary);
    }
    return true;
}

bool pt_has_suffix(const char *text, const char *suffix) {
    size_t length = strlen(text), size = strlen(suffix);
    return length >= size && strcasecmp(text + length - size, suffix) == 0;
}

/* How many digits end just before `end`. */
static int digits_before(const char *start, const char *end) {
    int digits = 0;
    while (end - digits > start && isdigit((unsigned char)end[-digits - 1])) digits++;
    return digits <= MAX_PART_DIGITS ? digits : 0;
}

pt_part_name pt_part_name_of(const char *name) {
    const char *dot = strrchr(name, '.'), *count = dot ? dot - digits_before(name, dot) : NULL;
    if (count == dot || count - name < 6 || strncmp(count - 4, "-of-", 4) != 0) return (pt_part_name){0};
    int digits = digits_before(name, count - 4);
    const char *number = count - 4 - digits;
    if (!digits || number == name || number[-1] != '-') return (pt_part_name){0};
    return (pt_part_name){(size_t)(number - name), digits, (int)strtol(count, NULL, 10)};
}
