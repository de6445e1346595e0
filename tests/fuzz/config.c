/* A config.json or a spec, in any encoding. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_model_file(data, size);
    return 0;
}
