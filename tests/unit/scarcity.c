#include "scarcity.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "unit.h"

static long asked, doomed, held;

static bool refuses(void) {
    if (++asked != doomed) return false;
    errno = ENOMEM;
    return true;
}

static void *counted(void *block) {
    held += block != NULL;
    return block;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
#define WRAP(name) __typeof__(name) __real_##name, __wrap_##name
WRAP(malloc);
WRAP(calloc);
WRAP(realloc);
WRAP(strdup);
WRAP(free);
WRAP(mmap);
WRAP(munmap);

void *__wrap_malloc(size_t size) {
    return refuses() ? NULL : counted(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size) {
    return refuses() ? NULL : counted(__real_calloc(count, size));
}

void *__wrap_realloc(void *block, size_t size) {
    if (refuses()) return NULL;
    return block ? __real_realloc(block, size) : counted(__real_malloc(size));
}

char *__wrap_strdup(const char *text) {
    return refuses() ? NULL : counted(__real_strdup(text));
}

void __wrap_free(void *block) {
    held -= block != NULL;
    __real_free(block);
}

void *__wrap_mmap(void *at, size_t size, int protection, int flags, int file, off_t offset) {
    return refuses() ? MAP_FAILED : counted(__real_mmap(at, size, protection, flags, file, offset));
}

int __wrap_munmap(void *at, size_t size) {
    held--;
    return __real_munmap(at, size);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void fail_allocations(scarce_attempt *attempt, const void *context, bool each) {
    for (long n = 1;; n += each ? 1 : 1 + n / 3) {
        pt_error error = {0};
        asked = held = 0;
        doomed = n;
        bool ok = attempt(context, &error);
        doomed = 0;
        if (held) fail_msg("when allocation %ld fails, %ld blocks are left", n, held);
        if (asked < n) {
            if (!ok) fail_msg("with all the memory that it wants, it fails: %s", error.text);
            assert_true(asked > 0);
            return;
        }
        if (ok) fail_msg("the failure of allocation %ld goes unnoticed", n);
        if ((error.kind != PT_INTERNAL && error.kind != PT_UNAVAILABLE) ||
            (!strstr(error.text, "out of memory") && !strstr(error.text, "could not be allocated")))
            fail_msg("the failure of allocation %ld is told as: %s", n, error.text);
    }
}

void fail_each_allocation(scarce_attempt *attempt, const void *context) {
    fail_allocations(attempt, context, true);
}

void fail_some_allocations(scarce_attempt *attempt, const void *context) {
    fail_allocations(attempt, context, false);
}
