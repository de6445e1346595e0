#include "formats/csv.h"

#include <stdio.h>
#include <string.h>

#include "base/number.h"

/* A spreadsheet would run text that starts like a formula. */
static void put_text(pt_out *out, const char *text) {
    bool quoted = strpbrk(text, ",\"\r\n");
    if (quoted) pt_out_text(out, "\"");
    if (*text && strchr("=+-@\t\r", *text)) pt_out_text(out, "'");
    for (; *text; text++) pt_out_bytes(out, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
    if (quoted) pt_out_text(out, "\"");
}

static void put_cell(pt_out *out, const cJSON *value) {
    char number[PT_NUMBER_BYTES];
    if (cJSON_IsNumber(value)) pt_out_bytes(out, number, pt_number_print(number, value->valuedouble, 15));
    if (cJSON_IsBool(value)) pt_out_text(out, cJSON_IsTrue(value) ? "true" : "false");
    if (cJSON_IsString(value)) put_text(out, value->valuestring);
}

/* With a `prefix`, writes the columns' names instead of their values. */
static void put_cells(pt_out *out, const cJSON *object, const char *prefix) {
    for (const cJSON *member = object->child; member; member = member->next) {
        char name[128] = "";
        bool nests = cJSON_IsObject(member);
        if (prefix) snprintf(name, sizeof name, "%s%s%s", prefix, member->string, nests ? "." : "");
        if (member != object->child) pt_out_text(out, ",");
        if (nests)
            put_cells(out, member, prefix ? name : NULL);
        else if (prefix)
            put_text(out, name);
        else
            put_cell(out, member);
    }
}

void pt_write_csv(pt_out *out, const cJSON *rows) {
    if (!rows || !rows->child) return;
    put_cells(out, rows->child, "");
    pt_out_text(out, "\r\n");
    for (const cJSON *row = rows->child; row; row = row->next) {
        put_cells(out, row, NULL);
        pt_out_text(out, "\r\n");
    }
}
