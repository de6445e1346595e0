#include "formats/timings/llama_log.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/names.h"
#include "formats/timings/cells.h"

/* A line that has `mark` and `sign` lists a GPU. Its index follows the mark, and its name lies between the
 * next `opening` and `closing`. */
static const struct banner {
    const char *backend, *mark, *sign, *opening, *closing;
} banners[] = {
    {"ROCm", "Device ", ", gfx", ": ", ","},
    {"CUDA", "Device ", ", compute capability", ": ", ","},
    {"Vulkan", "ggml_vulkan: ", "| uma:", " = ", " |"},
    {"Vulkan", "Vulkan", "| uma:", ": ", " |"},
    {"SYCL", ":gpu:", "]|", "]|", "|"},
    {"Metal", "GPU name:", "(Apple", "(", ")"},
    {"Metal", "GPU name:", "Apple", " ", "\n"},
};

/* Signs that no GPU was found, unless one is also listed. */
static const char *const failures[] = {"ggml_vulkan: No devices found", "ggml_vulkan: Found 0 ",
                                       "ggml_cuda_init: failed to initialize", "no usable GPU found"};

#define KEPT(member) offsetof(pt_llama_load, member)

/* What follows the mark is kept, in a line that also has the sign. */
static const struct remark {
    const char *mark, *sign;
    size_t offset;
} remarks[] = {
    {": file type ", "= ", KEPT(file_type)},     {": model ftype ", "= ", KEPT(file_type)},
    {": file size ", "BPW", KEPT(file_size)},    {": model size ", "BPW", KEPT(file_size)},
    {": model params ", "= ", KEPT(parameters)}, {": offloaded ", "layers to GPU", KEPT(offloaded)},
};

void pt_gpu_list_add(pt_gpu_list *list, pt_listed_gpu gpu) {
    for (const pt_listed_gpu *other = list->at; other < list->at + list->count; other++)
        if (other->backend == gpu.backend && other->index == gpu.index) return;
    if (list->count < PT_MAX_LISTED_GPUS) list->at[list->count++] = gpu;
}

static const char *after(const char *text, const char *mark) {
    const char *at = text ? strstr(text, mark) : NULL;
    return at ? at + strlen(mark) : NULL;
}

static bool read_gpu(const struct banner *banner, const char *line, pt_listed_gpu *gpu) {
    const char *index = after(line, banner->mark), *name = after(index, banner->opening);
    if (!name || !strstr(line, banner->sign)) return false;
    name += strspn(name, " ");
    const char *end = strstr(name, banner->closing);
    *gpu = (pt_listed_gpu){banner->backend, pt_nearest_int(strtod(index, NULL)), strstr(line, "uma: 1")};
    pt_state(gpu->name, name, end ? (size_t)(end - name) : strlen(name));
    return true;
}

static pt_llama_load *current_load(pt_llama_log *log) {
    if (log->load.has_results) log->load = (pt_llama_load){0};
    return &log->load;
}

/* Some backends list their GPUs before the loader speaks, and others after. */
static pt_gpu_list *current_list(pt_llama_log *log) {
    current_load(log);
    if (log->has_results) log->gpus = (pt_gpu_list){0};
    log->has_results = false;
    return &log->gpus;
}

/* "load_tensors: CPU_Mapped model buffer size = 281.81 MiB". */
static bool read_buffer(pt_llama_log *log, const char *line) {
    const char *size = after(after(line, " buffer size"), "=");
    if (!size) return false;
    double mib = strtod(size, NULL);
    bool is_on_host = strstr(line, " CPU") || strstr(line, "_Host");
    bool is_on_gpu = !is_on_host && pt_holds_any(line, "CUDA|ROCm|Vulkan|SYCL|Metal|MTL|OpenCL|MUSA|CANN");
    pt_llama_load *load = current_load(log);
    load->has_gpu_buffer |= is_on_gpu && mib > 0;
    if (is_on_gpu && strstr(line, "_tensors:")) load->gpu_weight_mib += mib;
    load->has_remote_buffer |= mib > 0 && strstr(line, " RPC");
    if (is_on_host && strstr(line, "_tensors:")) load->host_weight_mib = fmax(load->host_weight_mib, mib);
    if (is_on_host && mib > 0 && strstr(line, " KV buffer"))
        load->has_host_cache = log->gpus.found_none = true;
    return true;
}

static bool read_cache_types(pt_llama_log *log, const char *line) {
    const char *keys = after(line, " K ("), *values = after(keys, ", V (");
    if (!values) return false;
    pt_llama_load *load = current_load(log);
    pt_state(load->key_type, keys, strcspn(keys, ")"));
    pt_state(load->value_type, values, strcspn(values, ")"));
    return true;
}

bool pt_llama_log_read(pt_llama_log *log, const char *line) {
    pt_listed_gpu gpu;
    for (const struct banner *banner = banners; banner < banners + PT_COUNT(banners); banner++) {
        if (!read_gpu(banner, line, &gpu)) continue;
        pt_gpu_list_add(current_list(log), gpu);
        return true;
    }
    for (size_t i = 0; i < PT_COUNT(failures); i++) {
        if (!strstr(line, failures[i])) continue;
        current_list(log)->found_none = true;
        return true;
    }
    for (const struct remark *remark = remarks; remark < remarks + PT_COUNT(remarks); remark++) {
        const char *value = after(line, remark->mark);
        if (!value || !strstr(value, remark->sign)) continue;
        pt_state((char *)current_load(log) + remark->offset, value + strspn(value, " ="), PT_STATED_BYTES);
        if (remark->offset == KEPT(offloaded)) log->load.gpu_weight_mib = 0; /* its buffers follow */
        return true;
    }
    if (read_buffer(log, line) || read_cache_types(log, line)) return true;
    const char *settings = strstr(line, "n_kv_max = ");
    if (settings) snprintf(log->settings, sizeof log->settings, "%s", settings);
    return settings;
}

int pt_llama_footer(const char *line) {
    line += strspn(line, " \t");
    const char *number = strncmp(line, "build: ", 7) == 0 ? after(line, " (") : NULL;
    return number && isdigit((unsigned char)*number) ? pt_nearest_int(strtod(number, NULL)) : -1;
}
