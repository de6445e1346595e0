#include "attention/webgpu/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __APPLE__
#define FILE_NAME "libwgpu_native.dylib"
#define BESIDE_PROGRAM "@executable_path/"
#else
#define FILE_NAME "libwgpu_native.so"
#define BESIDE_PROGRAM "$ORIGIN/"
#endif

enum { MAJOR_VERSION = 27 }; /* its structures change with each one */

pt_wgpu_functions pt_wgpu;

static void *open_library(pt_error *error) {
    /* A prefix that the user names is the only place to look: falling back would hide a mistake in it. */
    const char *prefix = getenv("PT_WGPU_PREFIX");
    char named[PATH_MAX];
    snprintf(named, sizeof named, "%s/lib/" FILE_NAME, prefix ? prefix : "");
    const char *const only[] = {named, NULL};
    const char *const searched[] = {BESIDE_PROGRAM FILE_NAME, BESIDE_PROGRAM "../lib/pertoken/" FILE_NAME,
                                    PT_WGPU_BUILT_WITH, FILE_NAME, NULL};
    for (const char *const *path = prefix && *prefix ? only : searched; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW | RTLD_LOCAL);
        if (library) return library;
    }
    pt_error_set(error, PT_UNAVAILABLE,
                 "wgpu-native could not be loaded (%.300s). Put " FILE_NAME " beside the program, or set "
                 "PT_WGPU_PREFIX to a folder that holds lib/" FILE_NAME,
                 dlerror());
    return NULL;
}

bool pt_wgpu_load(pt_error *error) {
#define ROW(name) {"wgpu" #name, offsetof(pt_wgpu_functions, name)},
    static const struct {
        const char *name;
        size_t offset;
    } functions[] = {PT_WGPU_FUNCTIONS(ROW)};

    if (pt_wgpu.GetVersion) return true;
    void *library = open_library(error);
    if (!library) return false;
    pt_wgpu_functions found = {0};
    for (size_t i = 0; i < PT_COUNT(functions); i++) {
        void *address = dlsym(library, functions[i].name);
        if (!address)
            return pt_fail(error, PT_UNAVAILABLE, FILE_NAME " has no %s; install wgpu-native %d",
                           functions[i].name, MAJOR_VERSION);
        memcpy((char *)&found + functions[i].offset, &address, sizeof address);
    }
    unsigned major = found.GetVersion ? found.GetVersion() >> 24 : 0; /* 0 in a build from an untagged tree */
    if (major && major != MAJOR_VERSION)
        return pt_fail(error, PT_UNAVAILABLE, "wgpu-native is version %u; install version %d", major,
                       MAJOR_VERSION);
    pt_wgpu = found;
    return true;
}
