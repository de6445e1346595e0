/* The open connections. civetweb gives each a thread for as long as it lasts, so when none is left, those
 * that keep the server waiting must make way. Any thread may call. */
#pragma once

#include <civetweb.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdbool.h>

/* The process's open files are its connections and a few more, and a new one takes the lowest free number. */
enum { PT_MAX_CONNECTIONS = 512, PT_MAX_OPEN_FILES = 2048 };

typedef struct {
    struct sockaddr_in address;   /* its port is 0 for none */
    _Atomic double awaited_since; /* to send or to read; infinite while the server is at work */
} pt_peer;

typedef struct {
    pthread_mutex_t mutex;
    _Atomic int count;
    pt_peer known[PT_MAX_CONNECTIONS];    /* civetweb names a peer only once it has sent a whole head */
    pt_peer strangers[PT_MAX_OPEN_FILES]; /* the others, by socket, from when a dismissal first saw them */
} pt_crowd;

static inline bool pt_crowd_is_full(const pt_crowd *crowd) {
    return crowd->count == PT_MAX_CONNECTIONS;
}

void pt_crowd_enter(pt_crowd *crowd);

/* At the start of each request. From then the peer waits for the server. */
void pt_crowd_greet(pt_crowd *crowd, const struct mg_connection *connection);

/* From now the server waits for the peer, or the peer for the server. */
void pt_crowd_await_peer(const struct mg_connection *connection);
void pt_crowd_attend(const struct mg_connection *connection);

/* Before and after a socket closes. Between them nobody is dismissed, lest its number be another's by then.
 */
void pt_crowd_begin_leaving(pt_crowd *crowd, const struct mg_connection *connection);
void pt_crowd_end_leaving(pt_crowd *crowd);

/* The socket of a connection that has been greeted, or -1. It takes a search. */
int pt_crowd_socket(const struct mg_connection *connection);

/* Cuts off every connection to `port` whose peer has kept it waiting that long. */
void pt_crowd_dismiss(pt_crowd *crowd, in_port_t port, double waited_seconds);
