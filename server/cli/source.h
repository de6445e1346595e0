/* Where a model's files come from: a folder, or a repository on the Hub. Only their starts are ever read. */
#pragma once

#include "formats/json_in.h"
#include "formats/json_out.h"

/* Start it zeroed but for the first two members. */
typedef struct {
    const char *name;
    size_t wanted; /* bytes from the start; raise it and fetch again for more */
    pt_out bytes;
    bool is_absent, is_whole;
    int pipe; /* a descriptor plus 1, kept open because it cannot be opened twice */
} pt_fetch;

void pt_fetch_release(pt_fetch *fetch);

typedef struct pt_source pt_source;
struct pt_source {
    /* An absent file is no failure. */
    bool (*fetch)(pt_source *source, pt_fetch *files, int count, pt_error *error);
    /* Its files' names in order, as a list that the caller deletes; NULL on failure. */
    cJSON *(*list)(pt_source *source, pt_error *error);
    const char *place; /* as errors call it */
};

/* With an empty `folder`, names are paths, and "-" is standard input. */
pt_source pt_folder_source(const char *folder);
