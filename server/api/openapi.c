/* /openapi.json: the table of routes as an OpenAPI 3.1 document. */
#include <stdio.h>
#include <string.h>

#include "api/handlers.h"
#include "api/schema.h"
#include "base/asset.h"

/* The files of descriptions/, each named after its route. They hold what no single field can say. */
extern const pt_asset pt_route_descriptions[];

static const struct {
    unsigned method;
    const char *name;
} methods[] = {{PT_GET, "get"}, {PT_POST, "post"}, {PT_PUT, "put"}, {PT_DELETE, "delete"}};

/* A member of an object is a parameter of its own: sweep.from. */
static void write_parameter(pt_out *out, const pt_field *field, const char *outer) {
    if (field->members) {
        for (const pt_field *member = field->members; member->name; member++)
            write_parameter(out, member, field->name);
        return;
    }
    char name[96];
    snprintf(name, sizeof name, "%s%s%s", outer, *outer ? "." : "", field->name);
    pt_out_object(out, NULL);
    pt_out_plain(out, "name", name);
    pt_out_plain(out, "in", "query");
    pt_out_bool(out, "required", field->required);
    pt_out_unmarked(out, "description", field->doc);
    bool is_json = field->type == PT_FIELD_JSON;
    if (is_json) {
        pt_out_object(out, "content");
        pt_out_object(out, "application/json");
    }
    pt_out_object(out, "schema");
    pt_schema_of_field(out, field);
    pt_out_end(out);
    if (is_json) {
        pt_out_end(out);
        pt_out_end(out);
    }
    pt_out_end(out);
}

static void write_header(pt_out *out, const char *name, const char *description) {
    pt_out_object(out, NULL);
    pt_out_plain(out, "name", name);
    pt_out_plain(out, "in", "header");
    pt_out_plain(out, "description", description);
    pt_out_json(out, "schema", "{\"type\":\"string\"}");
    pt_out_end(out);
}

static bool has_body(unsigned method) {
    return method == PT_POST || method == PT_PUT;
}

static void write_parameters(pt_out *out, const pt_route *route, unsigned method) {
    pt_out_array(out, "parameters");
    if (strstr(route->path, "{id}"))
        pt_out_json(out, NULL,
                    "{\"name\":\"id\",\"in\":\"path\",\"required\":true,\"schema\":{\"type\":\"string\"}}");
    if (route->is_conditional) {
        write_header(out, "If-Match",
                     "a header, with the ETag that was read: change nothing that has changed since");
        if (method == PT_PUT)
            write_header(out, "If-None-Match", "a header; with *, create, and never replace");
    }
    if (!has_body(method) || route->takes_file)
        for (pt_field_walk at = {route->fields, route->use}; pt_field_next(&at);)
            write_parameter(out, at.field, "");
    pt_out_end(out);
}

static void write_body(pt_out *out, const pt_route *route) {
    pt_out_object(out, "requestBody");
    pt_out_bool(out, "required", true);
    pt_out_object(out, "content");
    if (route->takes_file) {
        pt_out_json(out, "application/octet-stream",
                    "{\"schema\":{\"description\":\"the file, as it was saved\"}}");
        if (route->takes_form)
            pt_out_json(
                out, "multipart/form-data",
                "{\"schema\":{\"type\":\"object\",\"properties\":{\"file\":{\"type\":\"array\","
                "\"items\":{\"description\":\"a file under its own name; of weights, only the start\"}}}}}");
    } else {
        pt_out_object(out, "application/json");
        pt_out_object(out, "schema");
        pt_schema_of_tables(out, route->fields, route->use);
        pt_out_end(out);
        if (route->example) pt_out_json(out, "example", route->example);
        pt_out_end(out);
    }
    pt_out_end(out);
    pt_out_end(out);
}

static void write_response(pt_out *out, const char *status, const char *description, const char *type,
                           const char *schema, const char *other_type) {
    pt_out_object(out, status);
    pt_out_plain(out, "description", description);
    if (schema) {
        pt_out_object(out, "content");
        pt_out_object(out, type);
        pt_out_object(out, "schema");
        pt_schema_reference(out, schema);
        pt_out_end(out);
        pt_out_end(out);
        if (other_type) pt_out_json(out, other_type, "{}");
        pt_out_end(out);
    }
    pt_out_end(out);
}

static void write_operation(pt_out *out, const pt_route *route, unsigned method) {
    char id[64], code[8];
    int status = route->queues ? 202 : route->reply ? 200 : 204;
    snprintf(id, sizeof id, "%s%s", route->name,
             method == PT_GET && route->methods != PT_GET ? "ByQuery" : "");
    snprintf(code, sizeof code, "%d", status);
    pt_out_plain(out, "operationId", id);
    pt_out_string(out, "summary", route->summary);
    const pt_asset *description = pt_asset_find(pt_route_descriptions, route->name);
    if (description) pt_out_string(out, "description", description->data);
    pt_out_array(out, "tags");
    pt_out_string(out, NULL, route->group);
    pt_out_end(out);
    /* The empty requirement is for a server that is not shared. */
    pt_out_json(out, "security", route->needs_token ? "[{\"token\":[]},{\"tokenHeader\":[]},{}]" : "[]");
    write_parameters(out, route, method);
    if (has_body(method) && route->fields) write_body(out, route);
    pt_out_object(out, "responses");
    write_response(out, code, pt_status_text(status), "application/json", route->reply, route->other_type);
    if (route->is_conditional && method == PT_DELETE)
        write_response(out, "204", "It was damaged, so there is nothing to show", NULL, NULL, NULL);
    write_response(out, "default", "A refusal or a failure", "application/problem+json", "Problem", NULL);
    pt_out_end(out);
}

/* Several rows may share a path, which the document names once. */
static void write_path(pt_out *out, const pt_route *first) {
    for (const pt_route *earlier = pt_routes; earlier < first; earlier++)
        if (strcmp(earlier->path, first->path) == 0) return;
    pt_out_object(out, first->path);
    for (const pt_route *route = first; route->path; route++)
        for (size_t i = 0; i < PT_COUNT(methods); i++) {
            if (strcmp(route->path, first->path) != 0 || !(route->methods & methods[i].method)) continue;
            pt_out_object(out, methods[i].name);
            write_operation(out, route, methods[i].method);
            pt_out_end(out);
        }
    pt_out_end(out);
}

bool pt_api_openapi(pt_app *app, const pt_request *request, pt_reply *reply, pt_error *error) {
    (void)app, (void)request; /* viewers add query strings of their own */
    pt_out *out = &reply->out;
    pt_out_object(out, NULL);
    pt_out_plain(out, "openapi", "3.1.0");
    pt_out_object(out, "info");
    pt_out_plain(out, "title", "pertoken");
    pt_out_plain(out, "version", PT_VERSION);
    pt_out_plain(out, "description",
                 "What a transformer's token costs. Figures are bytes, FLOPs, tokens and seconds.");
    pt_out_json(out, "license", "{\"name\":\"MIT\",\"identifier\":\"MIT\"}");
    pt_out_end(out);
    /* Relative to this document, so that it holds behind a proxy's prefix too. */
    pt_out_json(out, "servers", "[{\"url\":\"../v1\"}]");
    pt_out_object(out, "paths");
    for (const pt_route *route = pt_routes; route->path; route++) write_path(out, route);
    pt_out_end(out);
    pt_out_object(out, "components");
    pt_out_json(
        out, "securitySchemes",
        "{\"token\":{\"type\":\"http\",\"scheme\":\"bearer\",\"description\":\"Asked by a shared server\"},"
        "\"tokenHeader\":{\"type\":\"apiKey\",\"in\":\"header\",\"name\":\"" PT_TOKEN_HEADER "\","
        "\"description\":\"The same token, for where a proxy's sign-in takes Authorization\"}}");
    pt_out_object(out, "schemas");
    bool ok = pt_schema_components(out, error);
    pt_out_end(out);
    pt_out_end(out);
    pt_out_end(out);
    return ok;
}
