#include "http/ping.h"

#include <civetweb.h>

enum { PATIENCE_MILLISECONDS = 4000 };

bool pt_http_ping(const char *address, int port, pt_error *error) {
    char reason[200] = "";
    int status = 0;
    mg_init_library(0);
    struct mg_connection *connection = mg_connect_client(address, port, 0, reason, sizeof reason);
    if (connection) {
        mg_printf(connection, "GET /api/v1/health HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n");
        if (mg_get_response(connection, reason, sizeof reason, PATIENCE_MILLISECONDS) >= 0)
            status = mg_get_response_info(connection)->status_code;
        mg_close_connection(connection);
    }
    mg_exit_library();
    if (!status)
        return pt_fail(error, PT_UNAVAILABLE, "no server answers at %s:%d: %s", address, port, reason);
    return status == 200 || pt_fail(error, PT_UNAVAILABLE, "the server at %s:%d answers with status %d",
                                    address, port, status);
}
