/* Several files that are read together, such as those of a checkpoint. */
#pragma once

#include "base/error.h"

enum { PT_MAX_FILES = 1024, PT_FILE_NAME_BYTES = 256 };

typedef struct {
    char name[PT_FILE_NAME_BYTES]; /* without its folder */
    const char *bytes;             /* borrowed; of a large file, only the start */
    size_t size;
} pt_file;

typedef struct {
    int count;
    pt_file *at; /* owned */
} pt_files;

bool pt_files_add(pt_files *files, const char *name, const char *bytes, size_t size, pt_error *error);
void pt_files_release(pt_files *files);

/* NULL if absent, or if `files` is. */
const pt_file *pt_files_find(const pt_files *files, const char *name);

/* multipart/form-data, as browsers and `curl -F` send it. Its first line is its boundary. */
bool pt_is_form(const char *bytes, size_t size);
bool pt_files_of_form(pt_files *files, const char *bytes, size_t size, pt_error *error);

/* Whatever the case. */
bool pt_has_suffix(const char *text, const char *suffix);

/* Of "name-00002-of-00003.gguf", with any extension. All 0 if the name is not a part's. */
typedef struct {
    size_t number_at;
    int digits, count;
} pt_part_name;

pt_part_name pt_part_name_of(const char *name);
