#include "cli/source.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/files.h"
#include "formats/files.h"

void pt_fetch_release(pt_fetch *fetch) {
    pt_out_release(&fetch->bytes);
    if (fetch->pipe) close(fetch->pipe - 1);
    fetch->pipe = 0;
}

static bool read_more(const char *folder, pt_fetch *file, pt_error *error) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s%s", folder, !*folder || pt_has_suffix(folder, "/") ? "" : "/",
             file->name);
    bool is_input = strcmp(path, "-") == 0;
    file->is_absent = !is_input && access(path, F_OK) != 0 && errno == ENOENT;
    if (file->is_absent) return true;
    int descriptor = file->pipe ? file->pipe - 1 : pt_file_open(path, error);
    if (descriptor < 0) return false;
    if (is_input || lseek(descriptor, (off_t)file->bytes.length, SEEK_SET) < 0) file->pipe = descriptor + 1;
    bool ok = pt_file_read_up_to(descriptor, path, file->wanted, &file->bytes, error);
    if (!file->pipe) close(descriptor);
    file->is_whole = file->bytes.length < file->wanted;
    return ok;
}

static bool fetch_from_folder(pt_source *source, pt_fetch *files, int count, pt_error *error) {
    for (pt_fetch *file = files; file < files + count; file++)
        if (!file->is_whole && file->bytes.length < file->wanted && !read_more(source->place, file, error))
            return false;
    return true;
}

/* "._" files are macOS's. */
static int is_shown(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

static cJSON *list_folder(pt_source *source, pt_error *error) {
    struct dirent **entries;
    int count = scandir(source->place, &entries, is_shown, alphasort);
    if (count < 0) {
        pt_error_set(error, PT_INVALID, "cannot read %.400s: %s", source->place, strerror(errno));
        return NULL;
    }
    cJSON *names = cJSON_CreateArray();
    bool ok = names;
    for (int i = 0; i < count; i++) {
        ok = ok && cJSON_AddItemToArray(names, cJSON_CreateString(entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    if (ok || pt_fail_memory(error)) return names;
    cJSON_Delete(names);
    return NULL;
}

pt_source pt_folder_source(const char *folder) {
    return (pt_source){fetch_from_folder, list_folder, folder};
}
