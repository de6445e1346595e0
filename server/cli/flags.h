/* A command's flags: its route's fields, their members, and its own options. */
#pragma once

#include "cli/command.h"

enum { PT_MAX_FLAGS = 128, PT_FLAG_BYTES = 64 };

typedef struct {
    const pt_field *field, *parent;
    bool is_option;           /* the command's own, not the route's */
    char path[PT_FLAG_BYTES]; /* as in the API: overrides.kv_heads */
    char name[PT_FLAG_BYTES]; /* the shortest that is its alone, --kv-heads, until it is typed otherwise */
    bool given;
} pt_flag;

typedef struct pt_flags {
    int count;
    pt_flag at[PT_MAX_FLAGS];
} pt_flags;

void pt_flags_gather(pt_flags *flags, const pt_command *command);

/* A dash and an underscore are alike. */
bool pt_same_name(const char *a, const char *b);

/* By its path or its field's name. NULL if there is none. */
pt_flag *pt_flags_find(pt_flags *flags, const char *name);

/* Shows each field that `text` marks as its flag, and each route as its command. */
void pt_flags_respell(const pt_flags *flags, char text[PT_MESSAGE_BYTES]);

/* Whether it takes a list, typed with commas. */
bool pt_flag_is_list(const pt_flag *flag);
