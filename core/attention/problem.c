#include "attention/problem.h"

#include <math.h>
#include <string.h>

#include "attention/half.h"

const char *const pt_storage_names[] = {"f32", "f16", "bf16", "q8_0", NULL};
const char *const pt_kernel_names[] = {"flash", "unfused", NULL};

enum { MAX_GROUP_QUERIES = 1 << 30 }; /* kernels count them in an int */

bool pt_attention_shape_check(const pt_attention_shape *shape, pt_error *error) {
    const struct {
        const char *name;
        int value, least, most;
    } sizes[] = {
        {"batch", shape->batch, 1, PT_MAX_BATCH},       {"q_heads", shape->q_heads, 1, PT_MAX_HEADS},
        {"kv_heads", shape->kv_heads, 1, PT_MAX_HEADS}, {"q_len", shape->q_len, 1, PT_MAX_TOKENS},
        {"kv_len", shape->kv_len, 1, PT_MAX_TOKENS},    {"head_dim", shape->head_dim, 1, PT_MAX_HEAD_DIM},
        {"v_dim", shape->v_dim, 1, PT_MAX_HEAD_DIM},    {"window", shape->window, 0, INT32_MAX},
    };
    for (size_t i = 0; i < PT_COUNT(sizes); i++)
        if (sizes[i].value < sizes[i].least || sizes[i].value > sizes[i].most)
            return pt_refuse(error, sizes[i].name, "is %d; it must be from %d to %d", sizes[i].value,
                             sizes[i].least, sizes[i].most);
    if (shape->q_heads % shape->kv_heads)
        return pt_refuse(error, "q_heads", "(%d) must be a multiple of `kv_heads` (%d)", shape->q_heads,
                         shape->kv_heads);
    if ((int64_t)shape->q_len * (shape->q_heads / shape->kv_heads) > MAX_GROUP_QUERIES)
        return pt_refuse(error, "q_len", "times the query heads for each KV head must be at most %d",
                         MAX_GROUP_QUERIES);
    if (shape->storage == PT_STORAGE_Q8_0 &&
        (shape->head_dim % PT_Q8_0_VALUES || shape->v_dim % PT_Q8_0_VALUES))
        return pt_fail_in(
            error, "head_dim", PT_INVALID,
            "q8_0 stores blocks of %d, so `head_dim` (%d) and `v_dim` (%d) must be multiples of that",
            PT_Q8_0_VALUES, shape->head_dim, shape->v_dim);
    return true;
}

pt_key_range pt_visible_keys(const pt_attention *problem, int batch, int query) {
    const pt_attention_shape *shape = &problem->shape;
    int kv_len = problem->kv_lens ? problem->kv_lens[batch] : shape->kv_len;
    if (!shape->causal && !shape->window) return (pt_key_range){0, kv_len};

    int64_t past = problem->pasts ? problem->pasts[batch] : kv_len - shape->q_len;
    int64_t next = pt_max(past + query + 1, 0);
    int64_t first = shape->window ? pt_max(next - shape->window, 0) : 0;
    return (pt_key_range){(int)pt_min(first, kv_len), (int)pt_min(next, kv_len)};
}

size_t pt_storage_bytes(pt_storage storage, int elements) {
    if (storage == PT_STORAGE_Q8_0)
        return (size_t)pt_ceil_div(elements, PT_Q8_0_VALUES) * sizeof(pt_q8_0_block);
    return (size_t)elements * (storage == PT_STORAGE_F32 ? sizeof(float) : sizeof(uint16_t));
}

static pt_q8_0_block quantise(const float *values, int count) {
    float largest = 0;
    for (int i = 0; i < count; i++) largest = fmaxf(largest, fabsf(values[i]));
    pt_q8_0_block block = {.scale = pt_f16_narrow(largest / INT8_MAX)};
    for (int i = 0; i < count && largest > 0; i++)
        block.values[i] = (int8_t)lrintf(values[i] / largest * INT8_MAX);
    return block;
}

void pt_storage_pack(pt_storage storage, const float *values, int elements, void *row) {
    uint16_t *halves = row;
    pt_q8_0_block *blocks = row;
    switch (storage) {
    case PT_STORAGE_F32: memcpy(row, values, pt_storage_bytes(storage, elements)); break;
    case PT_STORAGE_F16:
        for (int i = 0; i < elements; i++) halves[i] = pt_f16_narrow(values[i]);
        break;
    case PT_STORAGE_BF16:
        for (int i = 0; i < elements; i++) halves[i] = pt_bf16_narrow(values[i]);
        break;
    case PT_STORAGE_Q8_0:
        for (int i = 0; i < elements; i += PT_Q8_0_VALUES)
            *blocks++ = quantise(values + i, (int)pt_min(elements - i, PT_Q8_0_VALUES));
        break;
    }
}

void pt_storage_unpack(pt_storage storage, const void *row, int elements, float *values) {
    const uint16_t *halves = row;
    const pt_q8_0_block *blocks = row;
    switch (storage) {
    case PT_STORAGE_F32: memcpy(values, row, pt_storage_bytes(storage, elements)); break;
    case PT_STORAGE_F16:
        for (int i = 0; i < elements; i++) values[i] = pt_f16_widen(halves[i]);
        break;
    case PT_STORAGE_BF16:
        for (int i = 0; i < elements; i++) values[i] = pt_bf16_widen(halves[i]);
        break;
    case PT_STORAGE_Q8_0:
        for (int i = 0; i < elements; i++) {
            const pt_q8_0_block *block = &blocks[i / PT_Q8_0_VALUES];
            values[i] = pt_f16_widen(block->scale) * (float)block->values[i % PT_Q8_0_VALUES];
        }
        break;
    }
}
