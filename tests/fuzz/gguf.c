/* The start of a GGUF file, or of each part of a split one. */
#include "formats/gguf/gguf.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (pt_is_gguf((const char *)data, size)) fuzz_model_file(data, size);
    return 0;
}
