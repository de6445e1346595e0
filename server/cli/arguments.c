#include "cli/arguments.h"

#include <string.h>

#include "base/names.h"
#include "cli/values.h"

/* Lists and objects gather what each use of their flag gives; otherwise the last wins. Takes `value`. */
static bool put(cJSON *object, const char *key, cJSON *value, bool gathers) {
    cJSON *old = cJSON_GetObjectItemCaseSensitive(object, key);
    bool ok = true;
    if (gathers && old && old->type == value->type && value->child) {
        while (ok && value->child) {
            cJSON *item = cJSON_DetachItemViaPointer(value, value->child);
            if (item->string) cJSON_DeleteItemFromObjectCaseSensitive(old, item->string);
            ok = cJSON_AddItemToArray(old, item);
        }
    } else {
        cJSON_Delete(cJSON_DetachItemViaPointer(object, old));
        if (cJSON_AddItemToObject(object, key, value)) return true;
        ok = false;
    }
    cJSON_Delete(value);
    return ok;
}

static bool set(pt_call *call, pt_flag *flag, const char *text, pt_error *error) {
    cJSON *object = flag->is_option ? call->options : call->fields;
    if (flag->parent) {
        cJSON *inner = cJSON_GetObjectItemCaseSensitive(object, flag->parent->name);
        object = inner ? inner : cJSON_AddObjectToObject(object, flag->parent->name);
        if (!object) return pt_fail_memory(error);
    }
    flag->given = true;
    cJSON *value = pt_value_read(flag, text, error);
    return value && (put(object, flag->field->name, value, pt_flag_is_list(flag) || flag->field->members) ||
                     pt_fail_memory(error));
}

static bool refuse_flag(const pt_call *call, const pt_flags *flags, const char *typed, pt_error *error) {
    const char *word = typed + strspn(typed, "-"), *dot = strrchr(word, '.');
    bool negates = strncmp(word, "no-", 3) == 0;
    pt_nearest nearest = {.typed = dot ? dot + 1 : negates ? word + 3 : word};
    for (const pt_flag *flag = flags->at; flag < flags->at + flags->count; flag++)
        if (!negates || flag->field->type == PT_FIELD_BOOL) pt_nearest_offer(&nearest, flag->name + 2);
    return pt_fail(error, PT_INVALID, "%s has no flag \"%s\"; the nearest is --%s%s. See pertoken %s --help",
                   call->command->name, typed, negates && nearest.best ? "no-" : "",
                   nearest.best ? nearest.best : "help", call->command->name);
}

/* Steps over the flag and its value. */
static bool read_flag(pt_call *call, pt_flags *flags, char ***arguments, pt_error *error) {
    const char *argument = *(*arguments)++, *equals = strchr(argument, '=');
    char typed[PT_FLAG_BYTES];
    snprintf(typed, sizeof typed, "%.*s", (int)pt_min((int64_t)strcspn(argument, "="), PT_FLAG_BYTES),
             argument);
    bool negates = strncmp(typed, "--no-", 5) == 0;
    pt_flag *flag = typed[1] == '-' ? pt_flags_find(flags, typed + (negates ? 5 : 2)) : NULL;
    if (!flag || (negates && flag->field->type != PT_FIELD_BOOL))
        return refuse_flag(call, flags, typed, error);
    if (negates)
        return equals ? pt_fail(error, PT_INVALID, "%s takes no value", typed)
                      : set(call, flag, "false", error);

    memcpy(flag->name, typed, sizeof typed);
    if (equals) return set(call, flag, equals + 1, error);
    if (flag->field->type == PT_FIELD_BOOL) return set(call, flag, "true", error);
    if (!**arguments || strncmp(**arguments, "--", 2) == 0)
        return pt_fail(error, PT_INVALID, "%s needs a value: %s", typed, pt_value_doc(flag));
    return set(call, flag, *(*arguments)++, error);
}

/* Bare arguments wait for the flags, since one that --model stands in for is not among them. */
static bool read_operands(pt_call *call, pt_flags *flags, char **bare, int count, pt_error *error) {
    const pt_command *command = call->command;
    int used = 0;
    for (const char *const *name = command->operands; *name; name++) {
        pt_flag *flag = pt_flags_find(flags, *name);
        if (!flag || flag->given) continue;
        if (used < count && !set(call, flag, bare[used++], error)) return false;
        if (!flag->given && flag->field->required)
            return pt_fail(error, PT_INVALID, "%s needs the %s: %s. For example: pertoken %s", command->name,
                           *name, pt_value_doc(flag), command->examples[0]);
    }
    return used == count ||
           pt_fail(error, PT_INVALID, "\"%.64s\" is one argument too many. Usage: pertoken %s %s", bare[used],
                   command->name, command->usage);
}

bool pt_arguments_read(pt_call *call, pt_flags *flags, char **arguments, pt_error *error) {
    enum { MAX_BARE = 3 }; /* one more than any command takes */
    char *bare[MAX_BARE];
    int count = 0;
    for (bool flags_ended = false; *arguments;) {
        if (flags_ended || **arguments != '-' || !(*arguments)[1]) {
            if (count < MAX_BARE) bare[count++] = *arguments;
            arguments++;
        } else if (strcmp(*arguments, "--") == 0) {
            flags_ended = true;
            arguments++;
        } else if (!read_flag(call, flags, &arguments, error)) {
            return false;
        }
    }
    /* Then the handler says which member is missing, not that the object is. */
    for (const pt_flag *flag = flags->at; flag < flags->at + flags->count; flag++)
        if (flag->parent && flag->parent->required && !pt_json_get(call->fields, flag->parent->name) &&
            !cJSON_AddObjectToObject(call->fields, flag->parent->name))
            return pt_fail_memory(error);
    return read_operands(call, flags, bare, count, error);
}
