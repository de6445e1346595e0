/* Which devices a run of llama.cpp used, and what it left on the host. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/names.h"
#include "formats/timings/cells.h"
#include "formats/timings/record.h"

/* A build from a shallow clone counts only the commits that it has. */
enum { FIRST_REAL_BUILD = 1000 };

/* Until late 2025, RPC was among the backends whenever it was compiled in. */
enum { RPC_MEANS_IN_USE_BUILD = 7000 };

#define HOST_BACKENDS "CPU|BLAS|OpenBLAS|ZenDNN|AMX|zDNN|RPC"
#define INTEGRATED                                                                                           \
    "UHD Graphics|Iris|Intel(R) Graphics|Radeon Graphics|Radeon(TM) Graphics|0M Graphics|llvmpipe"

int pt_llama_build(const pt_record *record) {
    int build = pt_nearest_int(pt_cell_number(record->cells, "build_number", record->log.build));
    return build >= FIRST_REAL_BUILD ? build : 0;
}

/* Names are joined by commas, or in early builds by slashes; but a name may hold either. */
static size_t name_length(const char *list) {
    size_t maker_length = strcspn(list, " "), length = 0;
    for (const char *at = list; *at && length < PT_STATED_BYTES; at++, length++)
        if ((strncmp(at, ", ", 2) == 0 && isalpha((unsigned char)at[2])) ||
            (*at == '/' && strncmp(at + 1, list, maker_length) == 0))
            return length;
    return strlen(list);
}

static void list_gpu_info(const char *text, const char *backends, pt_gpu_list *list) {
    *list = (pt_gpu_list){0};
    while (*text && list->count < PT_MAX_LISTED_GPUS) {
        size_t length = name_length(text);
        pt_listed_gpu gpu = {.index = list->count};
        pt_state(gpu.name, text, length);
        gpu.is_integrated = pt_holds_any(gpu.name, INTEGRATED) && !strcasestr(backends, "ROCm");
        pt_gpu_list_add(list, gpu);
        text += length + strspn(text + length, ",/ ");
    }
}

/* Two backends list one card twice, and llama.cpp takes the first's. It uses an integrated GPU only if there
 * is no other. */
static void keep_default_gpus(pt_gpu_list *list, const char *backends) {
    const pt_listed_gpu *first = list->at, *end = list->at + list->count;
    while (first < end && first->is_integrated) first++;
    if (first == end) return;
    pt_listed_gpu model = *first;
    bool is_listed_twice =
        !model.backend && strcasestr(backends, "Vulkan") && pt_holds_any(backends, "CUDA|ROCm|SYCL");
    list->count = 0;
    for (const pt_listed_gpu *gpu = first; gpu < end; gpu++) {
        bool is_copy = gpu->backend != model.backend && strstr(gpu->name, model.name);
        if (!gpu->is_integrated && !is_copy) list->at[list->count++] = *gpu;
    }
    if (is_listed_twice && list->count % 2 == 0) list->count /= 2;
}

/* `gpu` is NULL if the file does not name it. */
static void use(pt_stated *stated, const pt_listed_gpu *gpu) {
    stated->gpus++;
    if (gpu && !*stated->gpu)
        pt_state(stated->gpu, gpu->name, PT_STATED_BYTES);
    else if (gpu && strcmp(gpu->name, stated->gpu) != 0)
        pt_state(stated->unlike_gpu, gpu->name, PT_STATED_BYTES);
}

/* Keeps those that "CUDA0/CUDA2" names, in its order; one that is not listed has no name. */
static void keep_chosen_gpus(pt_gpu_list *list, const char *devices) {
    pt_gpu_list chosen = {0};
    for (; *devices && chosen.count < PT_MAX_LISTED_GPUS; devices += strspn(devices, "/,")) {
        size_t letters = strcspn(devices, "0123456789/,");
        long index = strtol(devices + letters, NULL, 10);
        for (const pt_listed_gpu *gpu = list->at; gpu < list->at + list->count; gpu++)
            if (gpu->index == index && (!gpu->backend || strncasecmp(gpu->backend, devices, letters) == 0))
                chosen.at[chosen.count] = *gpu;
        chosen.count++;
        devices += strcspn(devices, "/,");
    }
    *list = chosen;
}

static const pt_listed_gpu *named(const pt_gpu_list *list, int position) {
    return position >= 0 && position < list->count && *list->at[position].name ? &list->at[position] : NULL;
}

/* -sm none takes the main GPU, and -ts those with a share: "3.00/0.00/1.00". */
static void use_gpus(const cJSON *cells, const pt_gpu_list *list, pt_stated *stated) {
    const char *mode = pt_cell_text(cells, "split_mode|sm"), *shares = pt_cell_text(cells, "tensor_split|ts");
    stated->splits_tensors = strcasecmp(mode, "row") == 0 || strcasecmp(mode, "tensor") == 0;
    if (strcasecmp(mode, "none") == 0) {
        use(stated, named(list, pt_nearest_int(pt_cell_number(cells, "main_gpu|mg", 0))));
        return;
    }
    if (!strchr(shares, '/') && pt_cell_number(cells, "tensor_split|ts", 0) > 0) shares = "1";
    for (int i = 0; *shares && i < (list->count ? list->count : PT_MAX_LISTED_GPUS); i++) {
        size_t length = strcspn(shares, "/");
        if (strcspn(shares, "123456789") < length) use(stated, named(list, i));
        shares += length + (shares[length] != '\0');
    }
    if (stated->gpus) return;
    for (int i = 0; i < list->count; i++) use(stated, named(list, i));
}

static pt_gpu_presence presence_of(const pt_record *record, const pt_gpu_list *list, const char *backends) {
    const cJSON *cells = record->cells;
    /* Builds of before late 2024 have a flag for each backend, and name only some GPUs. */
    bool is_early_cpu_build =
        pt_cell_number(cells, "gpu_blas", 1) == 0 && pt_cell_number(cells, "metal", 0) == 0;
    bool lists_none = pt_cell_of(cells, "backends") && pt_cell_of(cells, "gpu_info") && !list->count;
    if (strcasecmp(pt_cell_text(cells, "devices|dev"), "none") == 0 || is_early_cpu_build || lists_none ||
        (*backends && pt_has_words("", backends, HOST_BACKENDS)))
        return PT_GPU_ABSENT;
    if (list->count) return PT_GPU_PRESENT;
    if (list->found_none) return PT_GPU_ABSENT;
    /* Packaged builds for any machine have Vulkan and BLAS, and their Markdown has no ngl. */
    if (strcasestr(backends, "BLAS") && pt_has_words("", backends, HOST_BACKENDS "|Vulkan"))
        return PT_GPU_DOUBTFUL;
    return *backends ? PT_GPU_PRESENT : PT_GPU_UNSTATED;
}

static bool check_rpc(const pt_record *record, const char *backends, pt_warnings *warnings, pt_error *error) {
    const char *devices = pt_cell_text(record->cells, "devices|dev");
    bool is_chosen = *devices && strcasecmp(devices, "auto") != 0;
    bool is_in_use = record->log.load.has_remote_buffer;
    if (!is_in_use && !strstr(is_chosen ? devices : backends, "RPC")) return true;
    if (is_in_use || is_chosen || pt_llama_build(record) >= RPC_MEANS_IN_USE_BUILD)
        return pt_fail(error, PT_UNSUPPORTED,
                       "RPC was in use, and a model that runs partly on another host is not modelled");
    pt_warn(warnings, "Older builds list RPC whether or not it is used. The run is taken to be on one host.");
    return true;
}

/* The loader may have put fewer layers on the GPU than the setting asked for. */
static bool read_host_share(const pt_record *record, pt_stated *stated, pt_error *error) {
    const cJSON *cells = record->cells;
    const pt_llama_load *load = &record->log.load;
    double layers = pt_cell_number(cells, "n_gpu_layers|ngl", PT_EVERY_GPU_LAYER);
    if (*load->offloaded) layers = fmin(layers < 0 ? INFINITY : layers, strtod(load->offloaded, NULL));
    if (isnan(layers)) return pt_fail(error, PT_INVALID, "ngl, the layers on the GPU, is not a number");
    stated->host_weight_bytes = (int64_t)pt_nearest_int(load->host_weight_mib) << 20;
    const char *overrides = pt_cell_text(cells, "tensor_buft_overrides|ot");
    bool is_overridden = *overrides && strcasecmp(overrides, "none") != 0;
    stated->gpu_layers = layers < 0 ? PT_EVERY_GPU_LAYER : pt_nearest_int(layers);
    stated->cpu_moe_layers = pt_nearest_int(pt_cell_number(cells, "n_cpu_moe|ncmoe", 0));
    stated->cache_on_host = pt_cell_number(cells, "no_kv_offload|nkvo", 0) != 0 || load->has_host_cache;
    stated->moves_tensors = is_overridden && (stated->gpus != 1 || pt_holds_any(overrides, "=CPU|_Host"));
    stated->fits_itself =
        pt_cell_number(cells, "fit_target|fitt", 0) != 0 || pt_cell_number(cells, "fit_min_ctx|fitc", 0) != 0;
    stated->offloads_prefill =
        stated->presence == PT_GPU_PRESENT && pt_cell_number(cells, "no_op_offload|nopo", 0) == 0;
    return true;
}

bool pt_read_llama_devices(pt_record *record, pt_timed *timed, pt_warnings *warnings, pt_error *error) {
    pt_stated *stated = &timed->stated;
    const char *backends = pt_cell_text(record->cells, "backends|backend"),
               *devices = pt_cell_text(record->cells, "devices|dev"),
               *gpu_info = pt_cell_text(record->cells, "gpu_info");
    pt_gpu_list list = record->log.gpus;
    if (pt_cell_of(record->cells, "gpu_info")) list_gpu_info(gpu_info, backends, &list);
    if (!*backends && list.count && list.at->backend) backends = list.at->backend;
    if (!check_rpc(record, backends, warnings, error)) return false;

    stated->presence = presence_of(record, &list, backends);
    bool is_chosen = *devices && strcasecmp(devices, "auto") != 0;
    pt_state(stated->backends, is_chosen ? devices : backends, PT_STATED_BYTES);
    if (stated->presence != PT_GPU_ABSENT) {
        if (is_chosen)
            keep_chosen_gpus(&list, devices);
        else
            keep_default_gpus(&list, backends);
        if (is_chosen) stated->presence = PT_GPU_PRESENT;
        use_gpus(record->cells, &list, stated);
    }
    return read_host_share(record, stated, error);
}
