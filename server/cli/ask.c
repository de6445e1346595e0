#include "cli/ask.h"

#include <string.h>
#include <unistd.h>

#include "api/catalog.h"
#include "cli/flags.h"
#include "cli/rows.h"

#define JSON_TYPE "application/json"

bool pt_call_route(pt_app *app, const char *path, pt_request request, pt_reply *reply, pt_error *error) {
    char id[PT_MAX_ID_BYTES];
    const pt_route *route = pt_route_find(request.method, path, id, &(unsigned){0}, error);
    request.id = id;
    request.is_local = true;
    reply->content_type = JSON_TYPE;
    return route && route->handler(app, &request, reply, error) &&
           (!reply->out.failed || pt_fail_memory(error));
}

static bool is_set(const pt_call *call, const char *option) {
    return cJSON_IsTrue(pt_json_get(call->options, option));
}

/* Some routes have a `format` of their own, whose reply is passed on as it is. */
static bool wants_reply_itself(const pt_call *call) {
    return is_set(call, "json") || pt_json_get(call->fields, "format");
}

static bool check_output(const pt_call *call, pt_error *error) {
    const char *format = pt_json_text(call->fields, "format", NULL);
    if (is_set(call, "json") + is_set(call, "csv") + !!format > 1)
        return pt_fail(error, PT_INVALID, "%s each choose the output; give one of them",
                       format ? "--format, --json and --csv" : "--json and --csv");
    return !format || strcmp(format, "tar") != 0 || !isatty(STDOUT_FILENO) ||
           pt_fail(error, PT_INVALID,
                   "an archive is not for a terminal; send it to a file, or pipe it to `tar x`");
}

bool pt_call_open(const pt_call *call, pt_app_use use, pt_app *app, pt_error *error) {
    *app = (pt_app){.data_dir = pt_json_text(call->options, "data_dir", NULL)};
    return check_output(call, error) && pt_app_open(app, use, error);
}

static void write_csv(pt_out *out, const pt_display *display, const pt_call *call) {
    if (display->write_csv) {
        display->write_csv(out, call);
        return;
    }
    cJSON *rows = pt_rows_of(call->reply, display->csv_rows ? display->csv_rows : "");
    pt_rows_write_csv(out, rows);
    cJSON_Delete(rows);
}

void pt_write_csv_with_settings(pt_out *out, const pt_call *call) {
    cJSON *rows = pt_rows_of(call->reply, call->command->display.csv_rows);
    const cJSON *settings = pt_json_get(call->reply, "settings");
    for (cJSON *row = rows ? rows->child : NULL; row; row = row->next)
        for (const cJSON *setting = settings->child; setting; setting = setting->next)
            if (!pt_json_get(row, setting->string))
                out->failed |= !pt_json_lend(row, setting->string, setting);
    pt_rows_write_csv(out, rows);
    cJSON_Delete(rows);
}

static bool asks_of_host_alone(const cJSON *fields) {
    return strcmp(pt_json_text(fields, "hardware", ""), PT_NO_HARDWARE) == 0;
}

const char *pt_asked_device(const cJSON *fields) {
    const char *field = asks_of_host_alone(fields) ? "host" : "hardware";
    const cJSON *profile = pt_json_get(fields, field);
    return cJSON_IsObject(profile) ? pt_json_text(profile, "name", "your profile")
                                   : pt_json_text(fields, field, PT_DEFAULT_HARDWARE);
}

/* Not every reply says which devices it is about, and the default ones must not go unsaid. */
static bool add_devices(cJSON *asked, const cJSON *fields) {
    double replica = cJSON_GetNumberValue(pt_json_get(asked, "tensor_parallel")) *
                     cJSON_GetNumberValue(pt_json_get(asked, "pipeline_parallel"));
    bool is_fleet = pt_json_get(fields, "replicas") || pt_json_get(fields, "prefill_fleet");
    return (asks_of_host_alone(fields) ? cJSON_AddStringToObject(asked, "alone", "the host alone")
                                       : cJSON_AddNumberToObject(asked, "like_devices", replica)) &&
           cJSON_AddBoolToObject(asked, "is_fleet", is_fleet) &&
           cJSON_AddStringToObject(asked, "hardware", pt_asked_device(fields)) &&
           cJSON_AddNumberToObject(asked, "device_count", replica);
}

static bool add_asked(const pt_call *call) {
    cJSON *asked = cJSON_AddObjectToObject(call->reply, "asked");
    cJSON *typed = cJSON_AddObjectToObject(asked, "given");
    for (const pt_flag *flag = call->flags->at; typed && flag < call->flags->at + call->flags->count;
         flag++) {
        if (flag->parent) continue;
        const cJSON *given = pt_json_get(call->fields, flag->path);
        if (!cJSON_AddBoolToObject(typed, flag->path, given != NULL)) return false;
        if (cJSON_IsTrue(given) && !cJSON_AddTrueToObject(asked, flag->path)) return false;
        if (flag->field->type != PT_FIELD_INT) continue;
        if (!cJSON_AddNumberToObject(asked, flag->path, given ? given->valuedouble : flag->field->fallback))
            return false;
    }
    return typed && add_devices(asked, call->fields);
}

bool pt_call_show(pt_call *call, const pt_display *display, const pt_reply *reply, pt_error *error) {
    pt_out *out = &call->output;
    bool is_json = strcmp(reply->content_type, JSON_TYPE) == 0;
    if (is_json) call->reply = cJSON_Parse(reply->out.text);
    if (is_json && !call->reply) return pt_fail_memory(error);
    if (wants_reply_itself(call)) {
        pt_out_bytes(out, reply->out.text, reply->out.length);
        if (is_json && !out->failed && out->text[out->length - 1] != '\n') pt_out_text(out, "\n");
    } else if (is_set(call, "csv")) {
        write_csv(out, display, call);
    } else {
        const pt_section *view = display->choose_view ? display->choose_view(call->reply) : display->view;
        if (!view || !add_asked(call)) return pt_fail_memory(error);
        pt_view_write(out, pt_screen_of(stdout), view, call->reply, call->options);
    }
    return true;
}

bool pt_ask_at(pt_call *call, pt_app_use use, const char *path, pt_request request, const pt_display *display,
               pt_error *error) {
    pt_app app;
    pt_reply reply = {.out.marked = &call->marked};
    request.fields = call->fields;
    bool ok = pt_call_open(call, use, &app, error) && pt_call_route(&app, path, request, &reply, error) &&
              pt_call_show(call, display, &reply, error);
    pt_app_close(&app);
    pt_out_release(&reply.out);
    return ok;
}

static bool add_missing(cJSON *object, const cJSON *defaults) {
    for (const cJSON *member = defaults->child; member; member = member->next) {
        cJSON *given = cJSON_GetObjectItemCaseSensitive(object, member->string);
        if (given ? cJSON_IsObject(given) && !add_missing(given, member)
                  : !cJSON_AddItemToObject(object, member->string, cJSON_Duplicate(member, true)))
            return false;
    }
    return true;
}

bool pt_call_default(pt_call *call, const char *json, pt_error *error) {
    cJSON *defaults = cJSON_Parse(json);
    bool ok = (defaults && add_missing(call->fields, defaults)) || pt_fail_memory(error);
    cJSON_Delete(defaults);
    return ok;
}

bool pt_ask(pt_call *call, pt_error *error) {
    const pt_command *command = call->command;
    bool needs_more = command->table_needs && !wants_reply_itself(call) && !is_set(call, "csv");
    return (!needs_more || pt_call_default(call, command->table_needs, error)) &&
           pt_ask_at(call, PT_APP_READS, command->path, (pt_request){command->method}, &command->display,
                     error);
}

bool pt_call_item_path(const pt_call *call, const char *action, char path[PT_ITEM_PATH_BYTES],
                       pt_error *error) {
    const char *id = pt_json_text(call->options, "id", "");
    if (strlen(id) >= PT_MAX_ID_BYTES)
        return pt_fail(error, PT_INVALID, "the id has %zu characters; the limit is %d", strlen(id),
                       PT_MAX_ID_BYTES - 1);
    if (!*id || strchr(id, '/'))
        return pt_fail(error, PT_INVALID, "\"%s\" is not an id; `pertoken %s` lists them", id,
                       call->command->name);
    snprintf(path, PT_ITEM_PATH_BYTES, "%s/%s%s", call->command->path, id, action);
    return true;
}

bool pt_ask_list_or_item(pt_call *call, const pt_display *item, pt_error *error) {
    char path[PT_ITEM_PATH_BYTES];
    if (!pt_json_get(call->options, "id")) return pt_ask(call, error);
    if (!pt_call_item_path(call, "", path, error)) return false;
    if (call->fields->child)
        return pt_refuse(error, call->fields->child->string, "is for the list, not for one item of it");
    if (pt_ask_at(call, PT_APP_READS, path, (pt_request){PT_GET}, item, error)) return true;
    return error->kind == PT_NOT_FOUND &&
           pt_fail(error, PT_NOT_FOUND, "%s. `pertoken %s` lists them", error->text, call->command->name);
}
