#include "api/machine/system.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

extern char **environ; /* NOLINT(readability-redundant-declaration): macOS does not declare it */

enum { POLL_MILLISECONDS = 5 };

bool pt_system_next_line(FILE *file, pt_system_line *line) {
    bool has_line = file && fgets(line->text, sizeof line->text, file);
    size_t length = has_line ? strlen(line->text) : 0;
    while (length && strchr(" \t\r\n", line->text[length - 1])) length--;
    line->text[length] = '\0';
    return has_line;
}

char *pt_system_read(pt_system_line *line, const char *key, const char *path_format, ...) {
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);
    FILE *file = fopen(path, "r");
    bool found = false;
    while (!found && pt_system_next_line(file, line)) found = strncmp(line->text, key, strlen(key)) == 0;
    if (file) fclose(file);
    char *rest = line->text + (found ? strlen(key) : 0);
    return rest + strspn(rest, " \t");
}

/* 0 if it did not start. */
static pid_t start(char *const *arguments, FILE *output) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, fileno(output), STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t pid;
    int code = posix_spawnp(&pid, arguments[0], &files, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&files);
    return code ? 0 : pid;
}

static bool ends_within(pid_t pid, double seconds, int *status) {
    for (double deadline = pt_clock_seconds() + seconds; waitpid(pid, status, WNOHANG) == 0;) {
        if (pt_clock_seconds() > deadline) return false;
        poll(NULL, 0, POLL_MILLISECONDS);
    }
    return true;
}

FILE *pt_system_output(char *const *arguments) {
    FILE *output = tmpfile();
    if (!output) return NULL;
    pid_t pid = start(arguments, output);
    int status = -1;
    if (pid && !ends_within(pid, PT_PROGRAM_SECONDS, &status)) {
        kill(pid, SIGKILL);
        ends_within(pid, 1, &status); /* one that is stuck in a driver never ends */
    }
    if (status == 0 && fseek(output, 0, SEEK_SET) == 0) return output;
    fclose(output);
    return NULL;
}
