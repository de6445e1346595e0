#include "jobs/protocol.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

enum { MAX_PAYLOAD_BYTES = 64 << 20 };

static bool transfer(int socket, bool sending, void *data, size_t bytes) {
    for (char *at = data; bytes > 0;) {
        ssize_t moved = sending ? send(socket, at, bytes, MSG_NOSIGNAL) : recv(socket, at, bytes, 0);
        if (moved < 0 && errno == EINTR) continue;
        if (moved <= 0) return false;
        at += moved;
        bytes -= (size_t)moved;
    }
    return true;
}

bool pt_message_send(int socket, const pt_message *message) {
    return transfer(socket, true, (void *)message, sizeof *message) &&
           transfer(socket, true, message->payload, message->payload_bytes);
}

bool pt_message_receive(int socket, pt_message *message) {
    bool ok =
        transfer(socket, false, message, sizeof *message) && message->payload_bytes <= MAX_PAYLOAD_BYTES;
    message->payload = NULL;
    if (!ok || message->payload_bytes == 0) return ok;
    message->payload = calloc(message->payload_bytes + 1, 1);
    if (message->payload && transfer(socket, false, message->payload, message->payload_bytes)) return true;
    free(message->payload);
    message->payload = NULL;
    return false;
}
