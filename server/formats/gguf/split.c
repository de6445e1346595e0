/* A large model comes as several files, each with a header for its own tensors. Only the first has the
 * metadata. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/gguf/header.h"

enum { MAX_PARTS = 256, SIGNATURE_BYTES = 8 }; /* "GGUF" and the version */

static int number(const pt_gguf *file, const char *key, int fallback) {
    return pt_gguf_int(file, pt_gguf_find(file, key), 0, fallback);
}

/* Moves a part's tensors into the whole, and its metadata too if it is the first part. */
static bool absorb(pt_gguf *whole, pt_gguf *part, pt_error *error) {
    size_t count = whole->tensor_count + part->tensor_count;
    if (count > PT_MAX_GGUF_TENSORS)
        return pt_fail(error, PT_INVALID, "the GGUF parts hold more than the limit of %d tensors",
                       PT_MAX_GGUF_TENSORS);
    pt_gguf_tensor *tensors = realloc(whole->tensors, (count + 1) * sizeof *tensors);
    if (!tensors) return pt_fail_memory(error);
    memcpy(tensors + whole->tensor_count, part->tensors, part->tensor_count * sizeof *tensors);
    whole->tensors = tensors;
    whole->tensor_count = count;
    if (number(part, "split.no", 0) > 0) return true;
    free(whole->values);
    whole->values = part->values;
    whole->value_count = part->value_count;
    part->values = NULL;
    return true;
}

static bool check_complete(const pt_gguf *whole, const bool *seen, int parts, pt_error *error) {
    char missing[96] = "";
    int absent = 0;
    for (int part = 0; part < parts; part++)
        if (!seen[part] && ++absent <= 8)
            snprintf(missing + strlen(missing), sizeof missing - strlen(missing), "%s%d",
                     absent > 1 ? ", " : "", part + 1);
    if (!absent) return true;
    return pt_fail(
        error, PT_INVALID,
        "the model is split into %d GGUF files, and part%s %s%s %s missing: only %zu of its %d tensors are "
        "here. Drop all the parts at once, or send the start of each, one after another",
        parts, absent > 1 ? "s" : "", missing, absent > 8 ? " and more" : "", absent > 1 ? "are" : "is",
        whole->tensor_count, number(whole, "split.tensors.count", 0));
}

static bool mark_seen(const pt_gguf *part, int parts, bool *seen, pt_error *error) {
    int index = number(part, "split.no", -1);
    if (number(part, "split.count", 1) != parts || index < 0 || index >= parts || seen[index])
        return pt_fail(error, PT_INVALID, "the GGUF files are not the %d different parts of one split model",
                       parts);
    return seen[index] = true;
}

bool pt_gguf_join(const char *bytes, size_t size, pt_gguf *whole, pt_error *error) {
    if (!pt_gguf_parse(bytes, size, whole, error)) return false;
    int parts = number(whole, "split.count", 1);
    if (parts <= 1) return true;
    if (parts > MAX_PARTS)
        return pt_fail(error, PT_INVALID, "the model is split into %d GGUF files; the limit is %d", parts,
                       MAX_PARTS);

    bool seen[MAX_PARTS] = {0}, ok = mark_seen(whole, parts, seen, error);
    const char *at = bytes + whole->header_bytes, *end = bytes + size;
    for (int found = 1; ok && found < parts && (at = memmem(at, (size_t)(end - at), bytes, SIGNATURE_BYTES));
         found++) {
        pt_gguf part;
        ok = pt_gguf_parse(at, (size_t)(end - at), &part, error) && mark_seen(&part, parts, seen, error) &&
             absorb(whole, &part, error);
        at += part.header_bytes;
        pt_gguf_release(&part);
    }
    return ok && check_complete(whole, seen, parts, error);
}
