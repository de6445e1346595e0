/* A question to a route that calculates, as {"/estimate": {...}}. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const paths[] = {"/estimate", "/sweep",    "/shortlist",     "/runnable", "/serving",
                                        "/plan",     "/training", "/training/nemo", NULL};
    fuzz_post_members(paths, data, size);
    return 0;
}
