#include "http/exchange.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/asset.h"
#include "base/clock.h"
#include "base/names.h"
#include "http/access_log.h"
#include "http/guard.h"
#include "http/input.h"
#include "http/proxy.h"

#define API_PREFIX "/api/v1"

extern const pt_asset pt_web_files[];

typedef struct {
    pt_site *site;
    struct mg_connection *connection;
    const struct mg_request_info *info;
    unsigned method;
    pt_caller caller;
    const pt_route *route; /* NULL: none was found */
    pt_out headers;        /* besides those of every reply */
    bool body_is_unread;   /* in whole or part: the connection cannot be used again */
    double start_seconds;
    int socket; /* -1 until it is needed */
    pt_share share;
    pt_reply reply;
} exchange;

static const struct {
    const char *name;
    unsigned method;
} methods[] = {{"GET", PT_GET}, {"HEAD", PT_GET}, {"POST", PT_POST}, {"PUT", PT_PUT}, {"DELETE", PT_DELETE}};

static unsigned method_of(const char *name) {
    for (size_t i = 0; i < PT_COUNT(methods); i++)
        if (strcmp(name, methods[i].name) == 0) return methods[i].method;
    return 0;
}

static void refuse(exchange *x, int status, const pt_error *error) {
    if (!status) status = pt_error_status(error);
    if (status == 401) pt_out_text(&x->headers, "WWW-Authenticate: Bearer realm=\"pertoken\"\r\n");
    if (status == 429) pt_out_text(&x->headers, "Retry-After: 1\r\n");
    pt_reply_problem(&x->reply, status, error);
}

static void refuse_method(exchange *x, unsigned allowed) {
    const char *names[PT_COUNT(methods) + 1] = {0};
    for (size_t i = 0, count = 0; i < PT_COUNT(methods); i++)
        if (methods[i].method & allowed) names[count++] = methods[i].name;
    char list[48];
    pt_out_format(&x->headers, "Allow: %s\r\n", pt_names_join(names, list, sizeof list));
    pt_error error;
    pt_error_set(&error, PT_INVALID, "%.64s takes %s, not %.16s", x->info->local_uri, list,
                 x->info->request_method);
    refuse(x, 405, &error);
}

static const char *content_type_of(const char *name) {
    static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".svg", "image/svg+xml"}};
    const char *extension = strrchr(name, '.');
    for (size_t i = 0; extension && i < PT_COUNT(types); i++)
        if (strcmp(extension, types[i][0]) == 0) return types[i][1];
    return "application/octet-stream";
}

static void answer_page(exchange *x, const char *path) {
    bool is_metrics = strcmp(path, "/metrics") == 0;
    const pt_asset *file =
        *path == '/' ? pt_asset_find(pt_web_files, path[1] ? path + 1 : "index.html") : NULL;
    if (!file && !is_metrics) {
        refuse(x, 404,
               &(pt_error){.text =
                               "there is no such page; the dashboard is at / and the API under " API_PREFIX});
    } else if (x->method != PT_GET) {
        refuse_method(x, PT_GET);
    } else if (file) {
        x->reply.content_type = content_type_of(file->name);
        pt_out_bytes(&x->reply.out, file->data, file->size);
        pt_out_format(&x->headers,
                      "Referrer-Policy: no-referrer\r\n"
                      "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; "
                      "img-src 'self' data: blob:; connect-src 'self' %s%s; base-uri 'none'; "
                      "form-action 'self'; frame-ancestors 'none'\r\n",
                      x->site->app->hub_url,
                      /* The Hub keeps large files on hosts of their own. */
                      strcmp(x->site->app->hub_url, PT_HUB_URL) == 0
                          ? " https://*.hf.co https://*.huggingface.co"
                          : "");
    } else {
        x->reply.content_type = "text/plain; version=0.0.4; charset=utf-8";
        pt_metrics_write(x->site->metrics, x->site->app, x->site->crowd.count, &x->reply.out);
    }
}

static size_t body_limit(const pt_route *route) {
    return route->max_body_bytes ? route->max_body_bytes : PT_MAX_BODY_BYTES;
}

static bool call_handler(exchange *x, pt_request *request, pt_error *error) {
    bool is_json = request->body_size && !x->route->takes_file;
    cJSON *fields = is_json ? pt_json_parse_up_to(request->body, request->body_size, body_limit(x->route),
                                                  "the body", error)
                            : cJSON_CreateObject();
    if (!fields) return is_json ? false : pt_fail_memory(error);
    request->fields = fields;
    bool ok = (cJSON_IsObject(fields) || pt_fail(error, PT_INVALID, "the body must be a JSON object")) &&
              pt_read_query(x->info->query_string, fields, error) &&
              x->route->handler(x->site->app, request, &x->reply, error);
    cJSON_Delete(fields);
    return ok;
}

/* A client that closes only its own side looks the same, so quick answers are never given up. A socket that
 * was reset has no peer, and is not found. */
static bool has_left(void *context) {
    exchange *x = context;
    if (pt_clock_seconds() - x->start_seconds < 1) return false;
    if (x->socket < 0) x->socket = pt_crowd_socket(x->connection);
    ssize_t count = recv(x->socket, &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT);
    return count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
}

static void answer_route(exchange *x, const char *id) {
    const pt_route *route = x->route;
    size_t limit = body_limit(route);
    bool may_cut = route->takes_file && !route->takes_rows;
    pt_body body = {.share = &x->share,
                    .is_rows = route->takes_rows,
                    .has_more = !may_cut && x->info->content_length > (long long)limit};
    pt_error error;
    bool ok = body.has_more || pt_body_read(x->connection, limit, &body, &error);
    x->body_is_unread = body.has_more || !ok;

    pt_request request = {.method = x->method,
                          .id = id,
                          .body = body.out.text,
                          .body_size = body.out.length,
                          .if_match = mg_get_header(x->connection, "If-Match"),
                          .if_none_match = mg_get_header(x->connection, "If-None-Match"),
                          .client = {has_left, x, NULL},
                          .is_local = pt_guard_is_local(&x->caller, x->site->options)};
    if (ok && body.has_more && !may_cut) {
        pt_error_set(&error, PT_INVALID, "the body is over this route's limit of %zu MiB", limit >> 20);
        refuse(x, 413, &error);
    } else if (!ok || !call_handler(x, &request, &error)) {
        refuse(x, 0, &error);
    }
    if (*x->reply.etag) pt_out_format(&x->headers, "ETag: \"%s\"\r\n", x->reply.etag);
    pt_out_release(&body.out);
    pt_share_end(&x->share);
    /* A client that reads slowly holds its reply. What has been done cannot be refused any more. */
    if (!pt_share_grow(&x->share, x->reply.out.length, &error) && !route->needs_token) refuse(x, 0, &error);
}

static void answer_api(exchange *x, const char *path) {
    char id[PT_MAX_ID_BYTES];
    unsigned allowed;
    pt_error error;
    x->route = pt_route_find(x->method, path, id, &allowed, &error);
    if (!x->route && allowed)
        refuse_method(x, allowed);
    else if (!x->route)
        refuse(x, 0, &error);
    else if (x->route->needs_token && !pt_guard_admits_work(&x->caller, x->site->options, &error))
        refuse(x, x->site->options->token ? 401 : 403, &error);
    else
        answer_route(x, id);
}

static void answer_preflight(exchange *x) {
    x->reply.status = 204;
    pt_out_text(&x->headers,
                "Access-Control-Allow-Methods: GET, POST, PUT, DELETE\r\n"
                "Access-Control-Allow-Headers: Authorization, " PT_TOKEN_HEADER ", Content-Type, "
                "If-Match, If-None-Match\r\n"
                "Access-Control-Max-Age: 600\r\n");
}

static void answer(exchange *x) {
    const char *path = x->info->local_uri ? x->info->local_uri : "";
    const pt_http_options *options = x->site->options;
    bool is_guest = pt_guard_is_guest(&x->caller, options);
    if (options->allowed_origins) pt_out_text(&x->headers, "Vary: Origin\r\n");
    if (is_guest)
        pt_out_format(&x->headers,
                      "Access-Control-Allow-Origin: %s\r\nAccess-Control-Expose-Headers: ETag\r\n",
                      x->caller.origin);

    pt_error error;
    int oversized = pt_head_check(x->info, &error);
    if (oversized)
        refuse(x, oversized, &error);
    else if (!pt_guard_admits(&x->caller, options, &error))
        refuse(x, 403, &error);
    else if (is_guest && strcmp(x->info->request_method, "OPTIONS") == 0)
        answer_preflight(x);
    else if (strncmp(path, API_PREFIX, strlen(API_PREFIX)) == 0)
        answer_api(x, path + strlen(API_PREFIX));
    else
        answer_page(x, path);
    if (x->reply.out.failed) pt_reply_problem(&x->reply, 500, &(pt_error){.text = "out of memory"});
}

static bool send_piece(struct mg_connection *connection, const char *bytes, size_t size) {
    pt_crowd_await_peer(connection);
    return mg_write(connection, bytes, size) == (int)size;
}

/* Headers and the body's first piece leave in one write: apart, they cost a second packet and a second
 * wake-up. */
static void send_reply(exchange *x, size_t body_size) {
    enum { PIECE_BYTES = 128 << 10 };
    const pt_reply *reply = &x->reply;
    size_t copied = (size_t)pt_min((int64_t)body_size, PIECE_BYTES);
    /* Others may be waiting for the thread, which a busy client would never give up. */
    bool closes = x->body_is_unread || pt_crowd_is_full(&x->site->crowd);
    pt_out packet = {0};
    pt_out_format(&packet,
                  "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\n%s%s"
                  "Cache-Control: no-cache\r\nX-Content-Type-Options: nosniff\r\n\r\n",
                  reply->status, pt_status_text(reply->status), reply->content_type, reply->out.length,
                  x->headers.length ? x->headers.text : "",
                  closes ? "Connection: close\r\n" : "Keep-Alive: timeout=1\r\n");
    if (copied) pt_out_bytes(&packet, reply->out.text, copied);
    bool sent = !packet.failed && !x->headers.failed && send_piece(x->connection, packet.text, packet.length);
    pt_out_release(&packet);
    for (size_t at = copied; sent && at < body_size; at += PIECE_BYTES)
        sent = send_piece(x->connection, reply->out.text + at,
                          (size_t)pt_min((int64_t)(body_size - at), PIECE_BYTES));
    if (!sent || closes) mg_disable_connection_keep_alive(x->connection);
    pt_crowd_await_peer(x->connection);
}

static pt_caller caller_of(const struct mg_connection *connection) {
    const char *forwarded_for = mg_get_header(connection, "X-Forwarded-For");
    return (pt_caller){.host = mg_get_header(connection, "Host"),
                       .origin = mg_get_header(connection, "Origin"),
                       .fetch_site = mg_get_header(connection, "Sec-Fetch-Site"),
                       .authorization = mg_get_header(connection, "Authorization"),
                       .token = mg_get_header(connection, PT_TOKEN_HEADER),
                       .proxy_sign = pt_proxy_sign(mg_get_request_info(connection)),
                       .forwarded_for =
                           forwarded_for ? forwarded_for : mg_get_header(connection, "Forwarded")};
}

int pt_exchange(pt_site *site, struct mg_connection *connection) {
    const struct mg_request_info *info = mg_get_request_info(connection);
    exchange x = {
        .site = site,
        .connection = connection,
        .info = info,
        .method = method_of(info->request_method),
        .caller = caller_of(connection),
        .body_is_unread = info->content_length > 0 || mg_get_header(connection, "Transfer-Encoding"),
        .start_seconds = pt_clock_seconds(),
        .socket = -1,
        .share = {.all_bytes = &site->shared_bytes},
        .reply = {.status = 200, .content_type = "application/json"},
    };
    pt_crowd_greet(&site->crowd, connection);
    answer(&x);
    /* Before the reply leaves, so that whoever has it finds it counted. */
    double seconds = pt_clock_seconds() - x.start_seconds;
    pt_metrics_count(site->metrics, x.route, x.reply.status, seconds);
    if (site->access_log >= 0) pt_access_log_write(site->access_log, info, &x.caller, &x.reply, seconds);
    send_reply(&x, strcmp(info->request_method, "HEAD") == 0 ? 0 : x.reply.out.length);
    pt_out_release(&x.reply.out);
    pt_out_release(&x.headers);
    pt_share_end(&x.share);
    if (x.body_is_unread) pt_body_discard(connection);
    return x.reply.status;
}

/* civetweb has one complaint for a head that outgrew its buffer, broke off or is not text. */
void pt_exchange_unread(pt_site *site, struct mg_connection *connection, int status, const char *complaint) {
    pt_error error;
    if (strcmp(complaint, "Malformed message") == 0)
        pt_error_set(&error, PT_INVALID,
                     "the URL and headers are over their limit of %d KiB, or else they broke off or are not "
                     "plain HTTP; POST long fields as a JSON body",
                     PT_MAX_HEAD_BYTES >> 10);
    else
        pt_error_set(&error, PT_INVALID, "the request is not valid HTTP/1.1: %.200s", complaint);
    exchange x = {.site = site, .connection = connection, .body_is_unread = true};
    refuse(&x, status, &error);
    pt_metrics_count(site->metrics, NULL, status, 0);
    send_reply(&x, x.reply.out.length);
    pt_out_release(&x.reply.out);
    pt_out_release(&x.headers);
}
