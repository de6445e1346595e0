#include "api/api.h"

int pt_error_status(const pt_error *error) {
    static const int statuses[] = {[PT_INVALID] = 400,     [PT_UNSUPPORTED] = 422, [PT_NOT_FOUND] = 404,
                                   [PT_CONFLICT] = 409,    [PT_STALE] = 412,       [PT_BUSY] = 429,
                                   [PT_UNAVAILABLE] = 422, [PT_STORAGE] = 507,     [PT_INTERNAL] = 500};
    return statuses[error->kind];
}

const char *pt_status_text(int status) {
    switch (status) {
    case 200: return "OK";
    case 202: return "Accepted";
    case 204: return "No Content";
    case 400: return "Bad Request";
    case 401: return "Unauthorized";
    case 403: return "Forbidden";
    case 404: return "Not Found";
    case 405: return "Method Not Allowed";
    case 409: return "Conflict";
    case 411: return "Length Required";
    case 412: return "Precondition Failed";
    case 413: return "Content Too Large";
    case 414: return "URI Too Long";
    case 422: return "Unprocessable Content";
    case 429: return "Too Many Requests";
    case 431: return "Request Header Fields Too Large";
    case 505: return "HTTP Version Not Supported";
    case 507: return "Insufficient Storage";
    default: return "Internal Server Error";
    }
}

void pt_reply_problem(pt_reply *reply, int status, const pt_error *error) {
    pt_out_release(&reply->out);
    reply->status = status;
    *reply->etag = '\0';
    reply->content_type = "application/problem+json";
    pt_out_object(&reply->out, NULL);
    pt_out_string(&reply->out, "type", "about:blank");
    pt_out_string(&reply->out, "title", pt_status_text(status));
    pt_out_number(&reply->out, "status", status);
    pt_out_unmarked(&reply->out, "detail", error->text);
    if (*error->field) pt_out_string(&reply->out, "field", error->field);
    pt_out_end(&reply->out);
}
