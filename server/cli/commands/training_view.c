#include "cli/commands/training_view.h"

#include "formats/json_out.h"

static void put_flag(pt_out *out, const cJSON *field) {
    pt_out_format(out, "%s--%s", out->length ? " " : "", cJSON_IsFalse(field) ? "no-" : "");
    for (const char *at = field->string; *at; at++) pt_out_bytes(out, *at == '_' ? "-" : at, 1);
    if (cJSON_IsString(field)) pt_out_format(out, " %s", field->valuestring);
    if (cJSON_IsNumber(field)) pt_out_format(out, " %.15g", field->valuedouble);
}

static bool add_flags(cJSON *item, const cJSON *fields) {
    pt_out flags = {0};
    const cJSON *field;
    cJSON_ArrayForEach (field, fields) put_flag(&flags, field);
    bool ok = !flags.failed && cJSON_AddStringToObject(item, "flags", flags.text ? flags.text : "");
    pt_out_release(&flags);
    return ok;
}

bool pt_add_flags(cJSON *list, const char *member) {
    cJSON *item;
    cJSON_ArrayForEach (item, list)
        if (!add_flags(item, pt_json_get(item, member))) return false;
    return true;
}
