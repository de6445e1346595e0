#include "jobs/child.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

#include "base/clock.h"

extern char **environ; /* NOLINT(readability-redundant-declaration): macOS does not declare it */

enum { POLL_MILLISECONDS = 50, LAST_WORDS_BYTES = 300 };

static const char *own_path(char path[PATH_MAX]) {
#ifdef __APPLE__
    return _NSGetExecutablePath(path, &(uint32_t){PATH_MAX}) == 0 ? path : "pertoken";
#else
    (void)path;
    return "/proc/self/exe"; /* still this very program after a rebuild has replaced its file */
#endif
}

static int spawn(pt_child *child, int its_socket) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    if (child->log) {
        posix_spawn_file_actions_adddup2(&files, fileno(child->log), STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&files, fileno(child->log), STDERR_FILENO);
    }
    posix_spawn_file_actions_adddup2(&files, its_socket, PT_WORKER_SOCKET);

    /* In a group of its own, Ctrl-C reaches only the server, which then records the run as interrupted. */
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigmask(&attributes, &none);

    char path[PATH_MAX], *arguments[] = {"pertoken", "worker", NULL};
    int code = posix_spawn(&child->pid, own_path(path), &files, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    if (code) child->pid = 0;
    return code;
}

/* A worker that inherited another's socket would hide that one's death, so starts take turns. */
static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;

bool pt_child_start(pt_child *child, const atomic_bool *stop, pt_error *error) {
    pthread_mutex_lock(&starting);
    *child = (pt_child){.socket = -1, .log = tmpfile(), .stop = stop};
    if (child->log) fcntl(fileno(child->log), F_SETFD, FD_CLOEXEC);
    int ends[2], code = socketpair(AF_UNIX, SOCK_STREAM, 0, ends) ? errno : 0;
    if (!code) {
        child->socket = ends[0];
        fcntl(ends[0], F_SETFD, FD_CLOEXEC);
        code = spawn(child, ends[1]);
        close(ends[1]);
    }
    pthread_mutex_unlock(&starting);
    return !code || pt_fail(error, PT_UNAVAILABLE, "the worker process could not start: %s", strerror(code));
}

/* Returns its wait status. A process that is already dying keeps the cause that it has. */
static int reap(pt_child *child) {
    int status = 0;
    kill(child->pid, SIGKILL);
    while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR) continue;
    child->pid = 0;
    return status;
}

void pt_child_end(pt_child *child) {
    if (child->pid) reap(child);
    if (child->socket >= 0) close(child->socket);
    if (child->log) fclose(child->log);
}

static void read_last_words(FILE *log, char words[LAST_WORDS_BYTES]) {
    size_t length = 0;
    if (log) {
        if (fseek(log, 1 - LAST_WORDS_BYTES, SEEK_END) != 0) rewind(log);
        length = fread(words, 1, LAST_WORDS_BYTES - 1, log);
    }
    for (size_t i = 0; i < length; i++)
        if (!isprint((unsigned char)words[i])) words[i] = ' ';
    words[length] = '\0';
}

static bool report_death(pt_child *child, pt_error *error) {
    int status = reap(child);
    char words[LAST_WORDS_BYTES];
    read_last_words(child->log, words);
    const char *lead = *words ? ". Its last output: " : "";
    if (!WIFSIGNALED(status))
        return pt_fail(error, PT_INTERNAL, "the worker process exited with status %d%s%s",
                       WEXITSTATUS(status), lead, words);
    return pt_fail(error, PT_INTERNAL, "the worker process was ended by signal %d (%s)%s%s%s",
                   WTERMSIG(status), strsignal(WTERMSIG(status)),
                   WTERMSIG(status) == SIGKILL ? ", as when memory runs out" : "", lead, words);
}

bool pt_child_ask(pt_child *child, pt_message *message, double patience_seconds, pt_error *error) {
    bool sent = pt_message_send(child->socket, message);
    message->payload = NULL;
    if (!sent) return report_death(child, error);
    double deadline = pt_clock_seconds() + patience_seconds;
    for (struct pollfd waiting = {.fd = child->socket, .events = POLLIN}; !waiting.revents;) {
        if (atomic_load(child->stop)) return pt_fail(error, PT_CONFLICT, "the work was stopped");
        if (pt_clock_seconds() > deadline)
            return pt_fail(error, PT_UNAVAILABLE, "the worker process gave no answer in %.0f s",
                           patience_seconds);
        poll(&waiting, 1, POLL_MILLISECONDS);
    }
    if (!pt_message_receive(child->socket, message)) return report_death(child, error);
    if (message->kind == PT_MESSAGE_FAILURE) *error = message->error;
    return message->kind != PT_MESSAGE_FAILURE;
}
