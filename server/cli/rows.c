#include "cli/rows.h"

#include <string.h>

#include "cli/terminal.h"
#include "formats/csv.h"

enum { MAX_KEY_BYTES = 128 };

static bool add(cJSON *row, const char *key, cJSON *value) {
    if (cJSON_AddItemToObject(row, key, value)) return true;
    cJSON_Delete(value);
    return false;
}

static bool flatten(cJSON *row, const cJSON *object, const char *prefix) {
    bool ok = true;
    for (const cJSON *member = cJSON_IsObject(object) ? object->child : NULL; ok && member;
         member = member->next) {
        char key[MAX_KEY_BYTES];
        snprintf(key, sizeof key, "%s%s%s", prefix, member->string, cJSON_IsObject(member) ? "." : "");
        pt_neutralise(key);
        ok = cJSON_IsObject(member)  ? flatten(row, member, key)
             : cJSON_IsArray(member) ? add(row, key, cJSON_CreateArrayReference(member->child))
                                     : add(row, key, cJSON_Duplicate(member, false));
    }
    return ok;
}

static bool step_names(const char *step, const char *name) {
    for (size_t size; (size = strcspn(step, "|/")); step += size + (step[size] == '|'))
        if (*step == '*' || (strlen(name) == size && strncmp(step, name, size) == 0)) return true;
    return false;
}

/* The way down to a row. */
typedef struct trail {
    const struct trail *outer;
    const cJSON *members;
    const char *key;
} trail;

static bool fill(cJSON *row, const trail *t) {
    if (!t) return true;
    return fill(row, t->outer) &&
           (!t->key || add(row, pt_json_get(row, "key") ? "subkey" : "key", cJSON_CreateString(t->key))) &&
           flatten(row, t->members, "");
}

static bool gather(cJSON *rows, const cJSON *at, const char *path, const trail *outer) {
    if (cJSON_IsArray(at)) {
        for (const cJSON *item = at->child; item; item = item->next)
            if (!gather(rows, item, path, *path ? &(trail){outer, item} : outer)) return false;
        return true;
    }
    if (!*path) {
        cJSON *row = cJSON_CreateObject();
        return cJSON_AddItemToArray(rows, row) && fill(row, &(trail){outer, at});
    }
    size_t size = strcspn(path, "/");
    bool several = strcspn(path, "*|") < size;
    for (const cJSON *member = cJSON_IsObject(at) ? at->child : NULL; member; member = member->next)
        if (step_names(path, member->string) &&
            !gather(rows, member, path + size + !!path[size],
                    several ? &(trail){outer, NULL, member->string} : outer))
            return false;
    return true;
}

cJSON *pt_rows_of(const cJSON *reply, const char *path) {
    cJSON *rows = cJSON_CreateArray();
    bool ok = rows;
    for (const char *comma = path; ok && comma && !rows->child; path = comma ? comma + 1 : path) {
        char one[MAX_KEY_BYTES];
        snprintf(one, sizeof one, "%.*s", (int)strcspn(path, ","), path);
        ok = gather(rows, reply, one, NULL);
        comma = strchr(path, ',');
    }
    if (ok) return rows;
    cJSON_Delete(rows);
    return NULL;
}

void pt_rows_write_csv(pt_out *out, const cJSON *rows) {
    cJSON *columns = cJSON_CreateObject(), *alike = cJSON_CreateArray();
    bool ok = rows && columns && alike;
    for (const cJSON *row = ok ? rows->child : NULL; row; row = row->next)
        for (const cJSON *cell = row->child; cell; cell = cell->next)
            if (!cJSON_IsArray(cell) && !pt_json_get(columns, cell->string))
                ok &= cJSON_AddNullToObject(columns, cell->string) != NULL;

    for (const cJSON *row = ok ? rows->child : NULL; ok && row; row = row->next) {
        cJSON *copy = cJSON_CreateObject();
        ok = cJSON_AddItemToArray(alike, copy);
        for (const cJSON *column = columns->child; ok && column; column = column->next) {
            const cJSON *cell = pt_json_get(row, column->string);
            cJSON *value = cJSON_Duplicate(cell ? cell : column, false);
            if (cJSON_IsString(value)) pt_neutralise(value->valuestring);
            ok = add(copy, column->string, value);
        }
    }
    if (ok) pt_write_csv(out, alike);
    out->failed |= !ok;
    cJSON_Delete(columns);
    cJSON_Delete(alike);
}
