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

/* From then on, -ngl gives the GPU the output layer before any other. */
enum { HEAD_FIRST_BUILD = 7470 };
#define HEAD_FIRST_DATE "2025-12-18"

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

/* A GPU that is not listed has no name. */
static void use(pt_stated *stated, const pt_gpu_list *list, int position, double share) {
    bool is_listed = position >= 0 && position < list->count;
    pt_stated_gpu *gpu = &stated->gpu[stated->gpus++];
    pt_state(gpu->name, is_listed ? list->at[position].name : "", PT_STATED_BYTES);
    gpu->index = is_listed ? list->at[position].index : position;
    gpu->share = pt_nearest_int(100 * share);
}

/* Keeps those that "CUDA0/CUDA2" names, in its order; one that is not listed has no name. */
static void keep_chosen_gpus(pt_gpu_list *list, const char *devices) {
    pt_gpu_list chosen = {0};
    for (; *devices && chosen.count < PT_MAX_LISTED_GPUS; devices += strspn(devices, "/,")) {
        size_t letters = strcspn(devices, "0123456789/,");
        int index = pt_nearest_int((double)strtol(devices + letters, NULL, 10));
        chosen.at[chosen.count].index = index;
        for (const pt_listed_gpu *gpu = list->at; gpu < list->at + list->count; gpu++)
            if (gpu->index == index && (!gpu->backend || strncasecmp(gpu->backend, devices, letters) == 0))
                chosen.at[chosen.count] = *gpu;
        chosen.count++;
        devices += strcspn(devices, "/,");
    }
    *list = chosen;
}

/* In "3.00/0.00/1.00". Some locales write a decimal comma. */
static double share_at(const char *text) {
    char number[32] = {0};
    memcpy(number, text, (size_t)pt_min((int64_t)strcspn(text, "/"), sizeof number - 1));
    char *comma = strchr(number, ',');
    if (comma) *comma = '.';
    return strtod(number, NULL);
}

/* -sm none takes the main GPU, and -ts those with a share. */
static void use_gpus(const cJSON *cells, const pt_gpu_list *list, pt_stated *stated) {
    const char *mode = pt_cell_text(cells, "split_mode|sm"), *shares = pt_cell_text(cells, "tensor_split|ts");
    stated->splits_tensors = strcasecmp(mode, "row") == 0 || strcasecmp(mode, "tensor") == 0;
    if (strcasecmp(mode, "none") == 0) {
        use(stated, list, pt_nearest_int(pt_cell_number(cells, "main_gpu|mg", 0)), 0);
        return;
    }
    if (!strchr(shares, '/') && pt_cell_number(cells, "tensor_split|ts", 0) > 0) shares = "1";
    for (int i = 0; *shares && i < (list->count ? list->count : PT_MAX_LISTED_GPUS); i++) {
        if (share_at(shares) >= 0.005) use(stated, list, i, share_at(shares));
        size_t length = strcspn(shares, "/");
        shares += length + (shares[length] != '\0');
    }
    if (stated->gpus) return;
    for (int i = 0; i < list->count; i++) use(stated, list, i, 0);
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
    if (list->count || record->log.load.has_gpu_buffer) return PT_GPU_PRESENT;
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

static pt_head_order head_order_of(const pt_record *record) {
    int build = pt_llama_build(record);
    if (build) return build < HEAD_FIRST_BUILD ? PT_HEAD_LAST : PT_HEAD_FIRST;
    const char *date = pt_cell_text(record->cells, "test_time");
    return isdigit((unsigned char)*date) && strcmp(date, HEAD_FIRST_DATE) < 0 ? PT_HEAD_LAST
                                                                              : PT_HEAD_UNKNOWN;
}

/* llama-bench shows whatever is not at its default, except for ngl in the Markdown of a build with BLAS.
 * llama-batched-bench shows ngl alone. The loader may have put fewer layers on the GPU than were asked for.
 */
static bool read_layers(const pt_record *record, pt_stated *stated, pt_error *error) {
    const cJSON *cells = record->cells;
    const char *offloaded = record->log.load.offloaded;
    bool shows_all = record->tool == PT_TOOL_LLAMA_BENCH;
    bool hides_layers = !pt_cell_of(cells, "n_gpu_layers|ngl") && strcasestr(stated->backends, "BLAS");
    double layers = pt_cell_number(cells, "n_gpu_layers|ngl", -1),
           experts = pt_cell_number(cells, "n_cpu_moe|ncmoe", 0);
    if (isnan(layers)) return pt_fail(error, PT_INVALID, "ngl, the layers on the GPU, is not a number");
    if (isnan(experts))
        return pt_fail(error, PT_INVALID, "n_cpu_moe, the layers with experts on the CPU, is not a number");
    if (*offloaded) layers = fmin(layers < 0 ? INFINITY : layers, strtod(offloaded, NULL));
    if (layers >= 0)
        stated->gpu_layers = pt_nearest_int(layers);
    else if (shows_all && !hides_layers)
        stated->gpu_layers = PT_ALL_LAYERS;
    if (shows_all) stated->cpu_moe_layers = pt_nearest_int(fmax(experts, 0));
    stated->head_order = head_order_of(record);
    stated->deals_by_default = shows_all && stated->gpu->share == 0;
    return true;
}

static void read_host_share(const pt_record *record, pt_stated *stated) {
    const cJSON *cells = record->cells;
    const pt_llama_load *load = &record->log.load;
    stated->host_weight_bytes = (int64_t)pt_nearest_int(fmax(load->host_weight_mib, 0)) << 20;
    stated->gpu_weight_bytes = (int64_t)pt_nearest_int(fmax(load->gpu_weight_mib, 0)) << 20;
    const char *overrides = pt_cell_text(cells, "tensor_buft_overrides|ot");
    bool is_overridden = *overrides && strcasecmp(overrides, "none") != 0;
    stated->threads = pt_nearest_int(fmax(pt_cell_number(cells, "n_threads|threads", 0), 0));
    stated->has_host_cache = load->has_host_cache;
    stated->keeps_cache = pt_cell_number(cells, "no_kv_offload|nkvo", 0) != 0;
    stated->keeps_prefill = pt_cell_number(cells, "no_op_offload|nopo", 0) != 0;
    stated->moves_tensors = is_overridden && (stated->gpus != 1 || pt_holds_any(overrides, "=CPU|_Host"));
    stated->fits_itself =
        pt_cell_number(cells, "fit_target|fitt", 0) != 0 || pt_cell_number(cells, "fit_min_ctx|fitc", 0) != 0;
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
    cJSON_DeleteItemFromObjectCaseSensitive(record->cells, "tensor_split"); /* not as a scenario spells it */
    read_host_share(record, stated);
    return read_layers(record, stated, error);
}
