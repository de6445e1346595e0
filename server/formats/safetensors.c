#include "formats/safetensors.h"

#include <math.h>
#include <string.h>

#include "formats/json_in.h"

enum { LENGTH_BYTES = 8 };
static const double MAX_FILE_BYTES = 0x1p44;

size_t pt_safetensors_header_bytes(const char *bytes, size_t size) {
    if (size <= LENGTH_BYTES || bytes[LENGTH_BYTES] != '{') return 0;
    uint64_t length = 0;
    for (int i = LENGTH_BYTES - 1; i >= 0; i--) length = length << 8 | (unsigned char)bytes[i];
    return length <= INT32_MAX ? LENGTH_BYTES + (size_t)length : 0;
}

static pt_type type_of(const char *dtype) {
    if (strcmp(dtype, "BF16") == 0) return PT_BF16;
    if (strcmp(dtype, "F16") == 0) return PT_F16;
    if (strcmp(dtype, "F32") == 0) return PT_F32;
    return strncmp(dtype, "F8_", 3) == 0 ? PT_FP8 : PT_PACKED;
}

static cJSON *parse_header(const pt_file *file, pt_error *error) {
    size_t size = pt_safetensors_header_bytes(file->bytes, file->size);
    if (!size)
        pt_error_set(error, PT_INVALID, "%s is not a safetensors file", file->name);
    else if (size > file->size && size <= PT_MAX_JSON_BYTES)
        pt_error_set(error, PT_INVALID, "%s is cut short: its header is the first %zu bytes", file->name,
                     size);
    else
        return pt_json_parse(file->bytes + LENGTH_BYTES, size - LENGTH_BYTES, file->name, error);
    return NULL;
}

bool pt_safetensors_list(const pt_file *file, pt_tensor_taker *take, void *context, pt_error *error) {
    cJSON *header = parse_header(file, error);
    bool ok = header;
    for (const cJSON *entry = ok ? header->child : NULL; ok && entry; entry = entry->next) {
        if (strcmp(entry->string, "__metadata__") == 0) continue;
        const cJSON *offsets = pt_json_get(entry, "data_offsets");
        double start = cJSON_GetNumberValue(cJSON_GetArrayItem(offsets, 0));
        double end = cJSON_GetNumberValue(cJSON_GetArrayItem(offsets, 1));
        ok = (start >= 0 && end >= start && end <= MAX_FILE_BYTES) ||
             pt_fail(error, PT_INVALID, "in %s, the tensor %.80s has no usable data_offsets", file->name,
                     entry->string);
        if (ok)
            take(context, &(pt_stored_tensor){entry->string, floor(end - start),
                                              type_of(pt_json_text(entry, "dtype", ""))});
    }
    cJSON_Delete(header);
    return ok;
}
