#include "http/server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "http/access_log.h"
#include "http/allowance.h"
#include "http/exchange.h"

enum { TICKS_A_SECOND = 20, STOP_PAUSE_MILLISECONDS = 5, NANOSECONDS = 1000000000 };

/* How long a peer may keep a full server waiting, and a request one that is stopping. */
static const double CROWDED_SECONDS = 0.5, STOP_SECONDS = 0.75;

struct pt_http {
    pt_site site;
    struct mg_context *context;
    struct sockaddr_in where;
    pthread_t watcher; /* makes room, tidies up, and at last stops civetweb, which may take long */
    pthread_mutex_t mutex;
    pthread_cond_t stop_asked;
    bool is_stopping;
    atomic_bool has_stopped;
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
    pt_crowd_enter(&site_of(mg_get_context(connection))->crowd);
    return 0;
}

static void on_close(const struct mg_connection *connection) {
    pt_crowd_begin_leaving(&site_of(mg_get_context(connection))->crowd, connection);
}

static void on_closed(const struct mg_connection *connection) {
    pt_crowd_end_leaving(&site_of(mg_get_context(connection))->crowd);
}

static int on_unread(struct mg_connection *connection, int status, const char *complaint) {
    pt_exchange_unread(site_of(mg_get_context(connection)), connection, status, complaint);
    return 0;
}

/* Some systems start a process with room for only 256 files, fewer than its connections. */
static void allow_files(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= PT_MAX_OPEN_FILES) return;
    limit.rlim_cur = limit.rlim_max < PT_MAX_OPEN_FILES ? limit.rlim_max : PT_MAX_OPEN_FILES;
    setrlimit(RLIMIT_NOFILE, &limit);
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
    char endpoint[32], threads[8];
    snprintf(threads, sizeof threads, "%d", PT_MAX_CONNECTIONS);
    snprintf(endpoint, sizeof endpoint, "%s:%d", options->address, options->port);
    /* clang-format off */
    const char *settings[] = {
        "listening_ports", endpoint,
        "enable_keep_alive", "yes",
        "keep_alive_timeout_ms", "1230", /* past what replies promise, so that no client races the close */
        "tcp_nodelay", "1", /* else a kept-alive reply waits 40 ms for an acknowledgement */
        "access_control_allow_origin", "",
        "request_timeout_ms", "10000",
        "max_request_size", "65536", /* past our own limit, so that a refusal can say what was too long */
        "num_threads", threads,
        "listen_backlog", "1024",
        NULL,
    };
    /* clang-format on */
    struct mg_callbacks callbacks = {.begin_request = on_request,
                                     .init_connection = on_open,
                                     .connection_close = on_close,
                                     .connection_closed = on_closed,
                                     .http_error = on_unread};
    allow_files();
    pt_allowance_prepare_heap();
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

/* False once the server should stop. */
static bool sleep_a_tick(pt_http *server) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    long later = now.tv_nsec + NANOSECONDS / TICKS_A_SECOND;
    struct timespec until = {now.tv_sec + later / NANOSECONDS, later % NANOSECONDS};
    pthread_mutex_lock(&server->mutex);
    if (!server->is_stopping) pthread_cond_timedwait(&server->stop_asked, &server->mutex, &until);
    bool goes_on = !server->is_stopping;
    pthread_mutex_unlock(&server->mutex);
    return goes_on;
}

static void *watch(void *context) {
    pt_http *server = context;
    for (int tick = 1; sleep_a_tick(server); tick = tick % TICKS_A_SECOND + 1) {
        if (pt_crowd_is_full(&server->site.crowd))
            pt_crowd_dismiss(&server->site.crowd, server->where.sin_port, CROWDED_SECONDS);
        if (tick < TICKS_A_SECOND) continue;
        pt_app_tend(server->site.app);
        pt_allowance_trim_heap();
    }
    mg_stop(server->context);
    server->has_stopped = true;
    return NULL;
}

static void free_server(pt_http *server) {
    mg_exit_library();
    if (server->site.access_log >= 0) close(server->site.access_log);
    pthread_mutex_destroy(&server->site.crowd.mutex);
    pthread_mutex_destroy(&server->mutex);
    pthread_cond_destroy(&server->stop_asked);
    free(server->site.metrics);
    free(server);
}

pt_http *pt_http_start(pt_app *app, pt_http_options *options, pt_error *error) {
    pt_http *server = calloc(1, sizeof *server);
    if (!server) {
        pt_error_set(error, PT_INTERNAL, "out of memory");
        return NULL;
    }
    pt_site *site = &server->site;
    site->app = app;
    site->options = options;
    site->metrics = pt_metrics_new();
    site->access_log = -1;
    pthread_mutex_init(&site->crowd.mutex, NULL);
    pthread_mutex_init(&server->mutex, NULL);
    pthread_cond_init(&server->stop_asked, NULL);
    mg_init_library(0);
    if (options->access_log) site->access_log = pt_access_log_open(options->access_log, error);
    if ((!options->access_log || site->access_log >= 0) && (site->metrics || pt_fail_memory(error)) &&
        start_listening(server, options, error) &&
        (pthread_create(&server->watcher, NULL, watch, server) == 0 ||
         pt_fail(error, PT_UNAVAILABLE, "the server's threads did not start")))
        return server;
    if (server->context) mg_stop(server->context);
    free_server(server);
    return NULL;
}

/* civetweb's threads see that they should stop only when something comes, or two seconds have passed. */
static void wake_threads(pt_http *server) {
    pt_crowd_dismiss(&server->site.crowd, server->where.sin_port, 0);
    int door = socket(AF_INET, SOCK_STREAM, 0);
    if (door < 0) return;
    fcntl(door, F_SETFL, O_NONBLOCK); /* the backlog may be full */
    if (connect(door, (struct sockaddr *)&server->where, sizeof server->where) != 0)
        poll(&(struct pollfd){.fd = door, .events = POLLOUT}, 1, STOP_PAUSE_MILLISECONDS);
    close(door);
}

bool pt_http_stop(pt_http *server) {
    pthread_mutex_lock(&server->mutex);
    server->is_stopping = true;
    pthread_cond_signal(&server->stop_asked);
    pthread_mutex_unlock(&server->mutex);
    for (double deadline = pt_clock_seconds() + STOP_SECONDS; !server->has_stopped;) {
        if (pt_clock_seconds() > deadline && server->site.crowd.count) return false;
        poll(NULL, 0, STOP_PAUSE_MILLISECONDS);
        wake_threads(server);
    }
    pthread_join(server->watcher, NULL);
    free_server(server);
    return true;
}
