#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/app.h"
#include "base/names.h"
#include "fuzz.h"

void fuzz_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("A property fails: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\n", stderr);
    va_end(arguments);
    abort();
}

pt_app *fuzz_app(void) {
    static pt_app app = {.data_dir = "/nonexistent"};
    pt_error error;
    if (app.store) return &app;
    if (!setlocale(LC_CTYPE, "C.UTF-8")) fuzz_fail("there is no C.UTF-8 locale");
    if (!pt_app_open(&app, PT_APP_READS, &error)) fuzz_fail("%s", error.text);
    return &app;
}

void fuzz_check_refusal(const pt_error *error) {
    enum { SHORTEST_SENTENCE = 12 };
    if (!error->kind || pt_error_status(error) >= 500 || strlen(error->text) < SHORTEST_SENTENCE)
        fuzz_fail("a refusal of kind %d: %s", error->kind, error->text);
}

/* A number that is not finite is written as null, so a null is a fault unless the manual gives it a meaning.
 */
static bool may_be_null(const cJSON *parent, const char *name) {
    static const char *const nullable[] = {
        "best", "crossover_context", "obstacle", "stops_paying_at_batch", "judged", NULL};
    const char *owner = parent->string ? parent->string : "";
    if (strcmp(name, "speedup") == 0 && pt_json_get(parent, "traffic")) return true; /* all at once */
    if (strcmp(name, "requests_per_s") == 0)
        return strcmp(owner, "traffic") == 0 || strcmp(owner, "trace") == 0;
    if (strcmp(owner, "crossovers") == 0) return true;
    if (strcmp(name, "budget_bytes") == 0) return strcmp(pt_json_text(parent, "name", ""), "host") == 0;
    return pt_name_index(nullable, name) >= 0;
}

static void check_figures(const cJSON *parent) {
    static const char *const unchecked[] = {"extra_bytes", "tensors", "settings", "error", NULL};
    if (cJSON_IsTrue(pt_json_get(parent, "overloaded"))) return; /* and so has no times */
    for (const cJSON *value = parent->child; value; value = value->next) {
        const char *name = value->string ? value->string : "an item";
        if (pt_name_index(unchecked, name) >= 0) continue;
        if (cJSON_IsNull(value) && !may_be_null(parent, name)) fuzz_fail("%s is not a number", name);
        if (value->string && cJSON_GetNumberValue(value) < 0 && strcmp(name, "kv_capacity_bytes") != 0)
            fuzz_fail("%s is %g", name, value->valuedouble);
        check_figures(value);
    }
}

cJSON *fuzz_check_reply(const pt_out *out) {
    if (out->failed || strlen(out->text) != out->length || mbstowcs(NULL, out->text, 0) == (size_t)-1)
        fuzz_fail("the reply is not text in UTF-8");
    cJSON *json = cJSON_ParseWithOpts(out->text, NULL, true);
    if (!cJSON_IsObject(json) || strpbrk(out->text, "\n\r\t"))
        fuzz_fail("the reply is not JSON: %s", out->text);
    check_figures(json);
    return json;
}

cJSON *fuzz_post(const char *path, const cJSON *fields, const char *body, size_t size) {
    char id[PT_MAX_ID_BYTES];
    pt_error error = {0};
    const pt_route *route = pt_route_find(PT_GET | PT_POST, path, id, &(unsigned){0}, &error);
    if (!route) fuzz_fail("%s", error.text);
    pt_request request = {.method = PT_POST, .id = id, .fields = fields, .body = body, .body_size = size};
    pt_reply reply = {0};
    cJSON *json = NULL;
    if (!route->handler(fuzz_app(), &request, &reply, &error))
        fuzz_check_refusal(&error);
    else if (!reply.content_type)
        json = fuzz_check_reply(&reply.out);
    pt_out_release(&reply.out);
    if (json && strncmp(path, "/training", strlen("/training")) == 0) fuzz_check_training(fields, json);
    return json;
}

void fuzz_post_members(const char *const *paths, const uint8_t *data, size_t size) {
    pt_error error = {0};
    cJSON *json = pt_json_parse((const char *)data, size, "the body", &error);
    if (!json) fuzz_check_refusal(&error);
    for (; *paths; paths++)
        if (cJSON_IsObject(pt_json_get(json, *paths)))
            cJSON_Delete(fuzz_post(*paths, pt_json_get(json, *paths), "", 0));
    cJSON_Delete(json);
}

static cJSON *inspect(const char *bytes, size_t size) {
    cJSON *fields = cJSON_Parse("{\"encoders\": true}");
    cJSON *reply = fuzz_post("/models/inspect", fields, bytes, size);
    cJSON_Delete(fields);
    /* A spec cuts long text short, and mends any that is not UTF-8. */
    for (cJSON *part = reply ? reply->child : NULL; part; part = part->next) {
        cJSON_DeleteItemFromObject(part, "name");
        cJSON_DeleteItemFromObject(part, "family");
        cJSON_DeleteItemFromObject(part, "checkpoint");
        cJSON_DeleteItemFromObject(part, "warnings");
    }
    cJSON_DeleteItemFromObject(reply, "warnings");
    return reply;
}

static void cost(const cJSON *spec, const char *path, const char *question) {
    cJSON *fields = cJSON_Parse(question);
    cJSON_AddItemReferenceToObject(fields, "model", (cJSON *)spec);
    cJSON_Delete(fuzz_post(path, fields, "", 0));
    cJSON_Delete(fields);
}

void fuzz_model_file(const uint8_t *data, size_t size) {
    cJSON *first = inspect((const char *)data, size);
    if (!first) return;
    const cJSON *spec = pt_json_get(first, "spec");
    pt_out text = {0};
    pt_out_tree(&text, NULL, spec);
    cJSON *second = inspect(text.text, text.length);
    if (!cJSON_Compare(first, second, true))
        fuzz_fail("a spec reads back as another model:\n%s\n%s", cJSON_PrintUnformatted(first),
                  second ? cJSON_PrintUnformatted(second) : "none");
    if (size % 2)
        cost(spec, "/estimate", "{\"hardware\": \"rtx-4090\", \"weights\": \"q4_k_m\", \"explain\": true}");
    else
        cost(spec, "/estimate", "{\"batch\": 3, \"context\": 100000}");
    /* On a device so large that few runs need the slow search for remedies. */
    cost(spec, "/training",
         "{\"sequence\": 4096, \"mfu\": 0.4,"
         " \"hardware\": {\"memory_gib\": 1e6, \"bandwidth_gb_s\": 2000, \"tflops\": {\"f16\": 300}}}");
    pt_out_release(&text);
    cJSON_Delete(first);
    cJSON_Delete(second);
}
