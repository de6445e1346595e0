#include "cli/command.h"
#include "http/ping.h"

typedef struct {
    int port;
    const char *listen;
} options;

static const pt_field flags[] = {
    {PT_FIELD(options, port, INT), 8080, 1, 65535, .doc = "the server's port"},
    {PT_FIELD(options, listen, TEXT), .max = 64, .doc = "the server's address; by default 127.0.0.1"},
    {0},
};

static bool check_health(pt_call *call, pt_error *error) {
    options o;
    if (!pt_fields_read(call->options, "", flags, &o, error) ||
        !pt_http_ping(o.listen ? o.listen : "127.0.0.1", o.port, error))
        return false;
    pt_out_text(&call->output, "ok\n");
    return true;
}

const pt_command pt_health_command = {
    "health",
    "check that a running server answers",
    .about = "Asks a running server for /api/v1/health, and ends with status 0 if it answers, else 1.",
    .usage = "[FLAG]...",
    .examples = {"health --port 9000"},
    .options = flags,
    .run = check_health,
};
