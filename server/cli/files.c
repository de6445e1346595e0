#include "cli/files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

const char *pt_file_name(const char *path) {
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

static bool fail_file(const char *path, pt_error *error) {
    return pt_fail(error, errno == EIO ? PT_UNAVAILABLE : PT_INVALID, "cannot read %.400s: %s",
                   pt_file_name(path), strerror(errno));
}

int pt_file_open(const char *path, pt_error *error) {
    static bool input_is_taken;
    bool is_input = strcmp(path, "-") == 0;
    if (is_input && input_is_taken) {
        pt_error_set(error, PT_INVALID,
                     "\"-\" is given twice, but standard input can be only one of the files");
        return -1;
    }
    input_is_taken |= is_input;
    int file = is_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) fail_file(path, error);
    return file;
}

bool pt_file_read_up_to(int file, const char *path, size_t size, pt_out *bytes, pt_error *error) {
    pt_out_text(bytes, "");
    for (ssize_t count = 1; count && bytes->length < size && !bytes->failed;) {
        char piece[1 << 16];
        count = read(file, piece, (size_t)pt_min(sizeof piece, (int64_t)(size - bytes->length)));
        if (count < 0 && errno != EINTR) return fail_file(path, error);
        if (count > 0) pt_out_bytes(bytes, piece, (size_t)count);
    }
    return !bytes->failed || pt_fail_memory(error);
}

bool pt_file_read(const char *path, size_t limit, pt_out *bytes, pt_error *error) {
    int file = pt_file_open(path, error);
    if (file < 0) return false;
    bool ok = pt_file_read_up_to(file, path, limit + 1, bytes, error);
    close(file);
    return ok && (bytes->length <= limit || pt_fail(error, PT_INVALID, "%.400s is over the limit of %zu MiB",
                                                    pt_file_name(path), limit >> 20));
}

cJSON *pt_file_read_json(const char *path, pt_error *error) {
    pt_out bytes = {0};
    cJSON *json = pt_file_read(path, PT_MAX_JSON_BYTES, &bytes, error)
                      ? pt_json_parse(bytes.text, bytes.length, pt_file_name(path), error)
                      : NULL;
    pt_out_release(&bytes);
    return json;
}
