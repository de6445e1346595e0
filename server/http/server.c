#include "http/server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "http/access_log.h"
#include "http/exchange.h"

struct pt_http {
    pt_site site;
    struct mg_context *context;
    struct sockaddr_in where;
};

static pt_site *site_of(const struct mg_context *context) {
    return mg_get_user_data(context);
}

/* Never returns 0, which would hand the request to civetweb's own file server. */
static int on_request(struct mg_connection *connection) {
    return pt_exchange(site_of(mg_get_context(connection)), connection);
}

static int on_open(const struct mg_connection *connection, void **data) {
    *data = NULL;
    atomic_fetch_add(&site_of(mg_get_context(connection))->connections, 1);
    return 0;
}

static void on_closed(const struct mg_connection *connection) {
    atomic_fetch_sub(&site_of(mg_get_context(connection))->connections, 1);
}

/* Some systems start a process with room for only 256 files, fewer than its connections. */
static void allow_files(void) {
    enum { WANTED = 2048 };
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= WANTED) return;
    limit.rlim_cur = limit.rlim_max < WANTED ? limit.rlim_max : WANTED;
    setrlimit(RLIMIT_NOFILE, &limit);
}

/* Threads take connections in rotation, and each of glibc's heaps keeps what its largest request took. */
static void limit_heaps(void) {
#ifdef __GLIBC__
    mallopt(M_ARENA_MAX, 2);
#endif
}

/* civetweb only logs why it could not listen, so find out by trying the same. */
static void explain_failure(const pt_http_options *options, struct sockaddr_in where, pt_error *error) {
    int probe = socket(AF_INET, SOCK_STREAM, 0);
    int cause = probe < 0 || bind(probe, (struct sockaddr *)&where, sizeof where) != 0 ? errno : 0;
    if (probe >= 0) close(probe);
    pt_error_set(error, PT_UNAVAILABLE, "cannot listen on %s:%d: %s%s", options->address, options->port,
                 cause ? strerror(cause) : "the server's threads did not start",
                 cause == EADDRINUSE || cause == EACCES ? ". Choose another port with --port" : "");
}

static bool start_listening(pt_http *server, pt_http_options *options, pt_error *error) {
    server->where = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons((uint16_t)options->port)};
    if (inet_pton(AF_INET, options->address, &server->where.sin_addr) != 1)
        return pt_fail(error, PT_INVALID,
                       "--listen is \"%.64s\"; it must be an IPv4 address, such as 127.0.0.1 or 0.0.0.0",
                       options->address);
    char endpoint[32];
    snprintf(endpoint, sizeof endpoint, "%s:%d", options->address, options->port);
    /* clang-format off */
    const char *settings[] = {
        "listening_ports", endpoint,
        "enable_keep_alive", "yes",
        "keep_alive_timeout_ms", "1230", /* past what replies promise, so that no client races the close */
        "tcp_nodelay", "1", /* else a kept-alive reply waits 40 ms for an acknowledgement */
        "access_control_allow_origin", "",
        "request_timeout_ms", "10000",
        "num_threads", "512",
        "listen_backlog", "1024",
        NULL,
    };
    /* clang-format on */
    struct mg_callbacks callbacks = {
        .begin_request = on_request, .init_connection = on_open, .connection_closed = on_closed};
    allow_files();
    limit_heaps();
    server->context = mg_start(&callbacks, &server->site, settings);

    struct mg_server_port bound;
    if (!server->context || mg_get_server_ports(server->context, 1, &bound) != 1) {
        explain_failure(options, server->where, error);
        return false;
    }
    options->port = bound.port;
    server->where.sin_port = htons((uint16_t)bound.port);
    return true;
}

pt_http *pt_http_start(pt_app *app, pt_http_options *options, pt_error *error) {
    pt_http *server = malloc(sizeof *server);
    if (!server) {
        pt_error_set(error, PT_INTERNAL, "out of memory");
        return NULL;
    }
    *server =
        (pt_http){.site = {.app = app, .options = options, .metrics = pt_metrics_new(), .access_log = -1}};
    mg_init_library(0);
    if (options->access_log) server->site.access_log = pt_access_log_open(options->access_log, error);
    if ((!options->access_log || server->site.access_log >= 0) &&
        (server->site.metrics || pt_fail_memory(error)) && start_listening(server, options, error))
        return server;
    pt_http_stop(server);
    return NULL;
}

/* civetweb sees that it should stop only when a connection comes, or two seconds have passed. */
static void *knock_until_closed(void *where) {
    enum { PAUSE_MILLISECONDS = 10, MOST_KNOCKS = 200 };
    bool is_open = true;
    for (int i = 0; is_open && i < MOST_KNOCKS; i++) {
        poll(NULL, 0, PAUSE_MILLISECONDS);
        int door = socket(AF_INET, SOCK_STREAM, 0);
        is_open = door >= 0 && connect(door, where, sizeof(struct sockaddr_in)) == 0;
        if (door >= 0) close(door);
    }
    return NULL;
}

static void stop_listening(pt_http *server) {
    pthread_t knocker;
    bool knocks = pthread_create(&knocker, NULL, knock_until_closed, &server->where) == 0;
    mg_stop(server->context);
    if (knocks) pthread_join(knocker, NULL);
}

void pt_http_stop(pt_http *server) {
    if (server->context) stop_listening(server);
    mg_exit_library();
    if (server->site.access_log >= 0) close(server->site.access_log);
    free(server->site.metrics);
    free(server);
}
