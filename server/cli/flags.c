#include "cli/flags.h"

#include <assert.h>
#include <string.h>

#include "api/scenario_fields.h"
#include "base/marks.h"

static const pt_field question_options[] = {
    {"json", .type = PT_FIELD_BOOL, .doc = "print the API's reply"},
    {"csv", .type = PT_FIELD_BOOL, .doc = "print CSV, in bytes, FLOPs and seconds"},
    {"data_dir", .type = PT_FIELD_TEXT, .doc = PT_DATA_DIR_DOC},
    {0},
};

static const pt_field scenario_options[] = {
    {"here", .type = PT_FIELD_BOOL,
     .doc = "on this machine, as `GET /api/v1/machine` shows it; other flags change parts of it"},
    {0},
};

bool pt_same_name(const char *a, const char *b) {
    for (; *a && *b; a++, b++)
        if (*a != *b && !(strchr("-_", *a) && strchr("-_", *b))) return false;
    return *a == *b;
}

pt_flag *pt_flags_find(pt_flags *flags, const char *name) {
    pt_flag *found = NULL;
    int namesakes = 0;
    for (pt_flag *flag = flags->at; flag < flags->at + flags->count; flag++) {
        if (pt_same_name(flag->path, name)) return flag;
        if (pt_same_name(flag->field->name, name)) found = flag, namesakes++;
    }
    return namesakes == 1 ? found : NULL;
}

static bool has_path(const pt_flags *flags, const char *path) {
    for (const pt_flag *flag = flags->at; flag < flags->at + flags->count; flag++)
        if (strcmp(flag->path, path) == 0) return true;
    return false;
}

static void add_table(pt_flags *flags, const pt_field *table, const pt_field *parent, bool is_option);

/* Of two fields with one name, the first is the flag. */
static void add_field(pt_flags *flags, const pt_field *field, const pt_field *parent, bool is_option) {
    if (!parent && has_path(flags, field->name)) return;
    assert(flags->count < PT_MAX_FLAGS);
    pt_flag *flag = &flags->at[flags->count++];
    *flag = (pt_flag){field, parent, is_option};
    snprintf(flag->path, sizeof flag->path, "%s%s%s", parent ? parent->name : "", parent ? "." : "",
             field->name);
    if (!parent && field->shape == PT_SHAPE_ANY) add_table(flags, field->members, field, is_option);
}

static void add_table(pt_flags *flags, const pt_field *table, const pt_field *parent, bool is_option) {
    for (const pt_field *field = table; field && field->name; field++)
        add_field(flags, field, parent, is_option);
}

void pt_flags_gather(pt_flags *flags, const pt_command *command) {
    char id[PT_MAX_ID_BYTES];
    const pt_route *route =
        command->path ? pt_route_find(command->method, command->path, id, &(unsigned){0}, &(pt_error){0})
                      : NULL;
    flags->count = 0;
    add_table(flags, command->options, NULL, true);
    if (route)
        for (pt_field_walk at = {route->fields, route->use}; pt_field_next(&at);)
            add_field(flags, at.field, NULL, false);
    /* A file of timings says for itself where it was made. */
    if (route && route->use & PT_FOR_ESTIMATE && !route->takes_file)
        add_table(flags, scenario_options, NULL, true);
    if (command->path) add_table(flags, question_options, NULL, true);

    for (pt_flag *flag = flags->at; flag < flags->at + flags->count; flag++) {
        const char *name = pt_flags_find(flags, flag->field->name) == flag ? flag->field->name : flag->path;
        char *to = stpcpy(flag->name, "--");
        for (; *name && to < flag->name + PT_FLAG_BYTES - 1; name++) *to++ = *name == '_' ? '-' : *name;
        *to = '\0';
    }
}

/* A member goes by its own name too, if it was given. */
static const pt_flag *flag_called(const pt_flags *flags, const char *name) {
    const pt_flag *found = NULL;
    for (const pt_flag *flag = flags->at; flag < flags->at + flags->count; flag++) {
        if (flag->given && strcmp(flag->field->name, name) == 0) return flag;
        if (strcmp(flag->path, name) == 0) found = flag;
    }
    return found;
}

static const pt_command *command_at(const char *route) {
    for (const pt_command *const *command = pt_commands; *command; command++) {
        if (!(*command)->path) continue;
        char own[PT_FIELD_PATH_BYTES];
        snprintf(own, sizeof own, "%s /api/v1%s", (*command)->method == PT_GET ? "GET" : "POST",
                 (*command)->path);
        if (strcmp(own, route) == 0) return *command;
    }
    return NULL;
}

/* The model is usually a bare argument, so it keeps its name. */
static void spell(char *name, const void *flags) {
    const pt_flag *flag = flag_called(flags, name);
    const pt_command *command = command_at(name);
    if (flag && strcmp(flag->path, "model") != 0) snprintf(name, PT_FIELD_PATH_BYTES, "%s", flag->name);
    if (command) snprintf(name, PT_FIELD_PATH_BYTES, "`pertoken %s`", command->name);
}

void pt_flags_respell(const pt_flags *flags, char text[PT_MESSAGE_BYTES]) {
    pt_respell(text, spell, flags);
}

bool pt_flag_is_list(const pt_flag *flag) {
    pt_shape shape = flag->field->shape;
    return shape == PT_SHAPE_DEVICES || shape == PT_SHAPE_CHOICES || shape == PT_SHAPE_NUMBERS ||
           shape == PT_SHAPE_PRICES;
}
