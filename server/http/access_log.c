#include "http/access_log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* A line then fits the 4 KiB that a pipe takes in one piece, however its text is escaped. */
enum { MOST_SHOWN_BYTES = 200 };

int pt_access_log_open(const char *path, pt_error *error) {
    int log = strcmp(path, "-") == 0 ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                     : open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0640);
    if (log < 0)
        pt_error_set(error, PT_UNAVAILABLE, "cannot write the access log %s: %s", path, strerror(errno));
    return log;
}

static void write_until(pt_out *out, const char *key, const char *text, const char *stops) {
    char shown[MOST_SHOWN_BYTES + 1];
    snprintf(shown, sizeof shown, "%.*s", (int)strcspn(text, stops), text);
    pt_out_string(out, key, shown);
}

void pt_access_log_write(int log, const struct mg_request_info *request, const pt_caller *caller,
                         const pt_reply *reply, double seconds) {
    char when[32];
    strftime(when, sizeof when, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    pt_out line = {0};
    pt_out_object(&line, NULL);
    pt_out_plain(&line, "time", when);
    pt_out_string(&line, "client", request->remote_addr);
    if (caller->forwarded_for) write_until(&line, "forwarded_for", caller->forwarded_for, "");
    write_until(&line, "method", request->request_method, "");
    /* Mail and chat programs sometimes escape a link's #token=..., which then arrives as part of the path. */
    write_until(&line, "path", request->local_uri ? request->local_uri : "", "#?&=");
    pt_out_number(&line, "status", reply->status);
    pt_out_number(&line, "bytes", (double)reply->out.length);
    pt_out_rounded(&line, "seconds", seconds, 3);
    pt_out_end(&line);
    pt_out_text(&line, "\n");

    static atomic_bool has_complained;
    if (!line.failed && write(log, line.text, line.length) < 0 && !atomic_exchange(&has_complained, true))
        fprintf(stderr, "pertoken: the access log is losing lines: %s\n", strerror(errno));
    pt_out_release(&line);
}
