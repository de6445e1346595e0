/* What llama.cpp's programs print around their results: the devices, the model's file and the build. */
#pragma once

#include "formats/timings/timed.h"

typedef struct {
    const char *backend; /* NULL: not known */
    int index;           /* among that backend's */
    bool is_integrated;
    char name[PT_STATED_BYTES];
} pt_listed_gpu;

typedef struct {
    int count;
    bool found_none;
    pt_listed_gpu at[PT_MAX_LISTED_GPUS];
} pt_gpu_list;

/* What the loader said of one run. */
typedef struct {
    char file_type[PT_STATED_BYTES], file_size[PT_STATED_BYTES], parameters[PT_STATED_BYTES];
    char offloaded[PT_STATED_BYTES];                             /* "20/33 layers to GPU" */
    char key_type[PT_STATED_BYTES], value_type[PT_STATED_BYTES]; /* of the cache */
    double host_weight_mib;                                      /* in its largest buffer */
    double gpu_weight_mib;                                       /* in all */
    bool has_host_cache, has_gpu_buffer, has_remote_buffer;
    bool has_results; /* since, so that its next line is of another run */
} pt_llama_load;

typedef struct {
    pt_gpu_list gpus;
    bool has_results;                   /* since that list, so that the next one is of another run */
    int build;                          /* 0: not known */
    char settings[2 * PT_STATED_BYTES]; /* llama-batched-bench's line of them */
    pt_llama_load load;
} pt_llama_log;

/* False if the line is none of those. */
bool pt_llama_log_read(pt_llama_log *log, const char *line);

/* The number in the line that ends llama-bench's Markdown; -1 for any other line. */
int pt_llama_footer(const char *line);

/* Ignores one that is listed already, or past the limit. */
void pt_gpu_list_add(pt_gpu_list *list, pt_listed_gpu gpu);
