#include "http/crowd.h"

#include <arpa/inet.h>
#include <assert.h>
#include <math.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/clock.h"

/* NULL for a stranger. */
static pt_peer *peer_of(const struct mg_connection *connection) {
    return mg_get_user_connection_data(connection);
}

static bool is_same(struct sockaddr_in a, struct sockaddr_in b) {
    return a.sin_port == b.sin_port && a.sin_addr.s_addr == b.sin_addr.s_addr;
}

static pt_peer *find_known(pt_crowd *crowd, struct sockaddr_in address) {
    for (pt_peer *peer = crowd->known; peer < crowd->known + PT_MAX_CONNECTIONS; peer++)
        if (is_same(peer->address, address)) return peer;
    return NULL;
}

void pt_crowd_enter(pt_crowd *crowd) {
    crowd->count++;
}

void pt_crowd_greet(pt_crowd *crowd, const struct mg_connection *connection) {
    if (peer_of(connection)) {
        pt_crowd_attend(connection);
        return;
    }
    const struct mg_request_info *info = mg_get_request_info(connection);
    pthread_mutex_lock(&crowd->mutex);
    pt_peer *peer = find_known(crowd, (struct sockaddr_in){0});
    assert(peer);
    peer->address.sin_port = htons((uint16_t)info->remote_port);
    inet_pton(AF_INET, info->remote_addr, &peer->address.sin_addr);
    peer->awaited_since = INFINITY;
    pthread_mutex_unlock(&crowd->mutex);
    mg_set_user_connection_data(connection, peer);
}

void pt_crowd_await_peer(const struct mg_connection *connection) {
    if (peer_of(connection)) peer_of(connection)->awaited_since = pt_clock_seconds();
}

void pt_crowd_attend(const struct mg_connection *connection) {
    peer_of(connection)->awaited_since = INFINITY;
}

void pt_crowd_begin_leaving(pt_crowd *crowd, const struct mg_connection *connection) {
    pthread_mutex_lock(&crowd->mutex);
    if (peer_of(connection)) peer_of(connection)->address = (struct sockaddr_in){0};
}

void pt_crowd_end_leaving(pt_crowd *crowd) {
    crowd->count--;
    pthread_mutex_unlock(&crowd->mutex);
}

/* civetweb does not tell a connection's socket, so they are found among the open files. */
static bool is_connection(int file, in_port_t port, struct sockaddr_in *far) {
    struct sockaddr_in near = {0};
    return getpeername(file, (struct sockaddr *)far, &(socklen_t){sizeof *far}) == 0 &&
           getsockname(file, (struct sockaddr *)&near, &(socklen_t){sizeof near}) == 0 &&
           near.sin_family == AF_INET && near.sin_port == port;
}

/* One whose bytes lie unread is waiting for a thread, not holding one. */
static const pt_peer *note_stranger(pt_crowd *crowd, int file, struct sockaddr_in address, double now) {
    pt_peer *peer = &crowd->strangers[file];
    if (!is_same(peer->address, address) || poll(&(struct pollfd){.fd = file, .events = POLLIN}, 1, 0) > 0)
        peer->awaited_since = now;
    peer->address = address;
    return peer;
}

int pt_crowd_socket(const struct mg_connection *connection) {
    in_port_t port = htons((uint16_t)mg_get_request_info(connection)->server_port);
    for (int file = 0; file < PT_MAX_OPEN_FILES; file++) {
        struct sockaddr_in address = {0};
        if (is_connection(file, port, &address) && is_same(address, peer_of(connection)->address))
            return file;
    }
    return -1;
}

void pt_crowd_dismiss(pt_crowd *crowd, in_port_t port, double waited_seconds) {
    pthread_mutex_lock(&crowd->mutex);
    double now = pt_clock_seconds();
    for (int file = 0; file < PT_MAX_OPEN_FILES; file++) {
        struct sockaddr_in address = {0};
        if (!is_connection(file, port, &address)) continue;
        const pt_peer *peer = find_known(crowd, address);
        if (!peer) peer = note_stranger(crowd, file, address, now);
        if (now - peer->awaited_since >= waited_seconds) shutdown(file, SHUT_RDWR);
    }
    pthread_mutex_unlock(&crowd->mutex);
}
