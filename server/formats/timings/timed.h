/* One timed run, whichever tool timed it: a row of timings, and what its file says of the set-up. The readers
 * only report; whether that set-up is the scenario's is for api/timed to judge. */
#pragma once

#include <limits.h>

#include "formats/json_in.h"

typedef enum { PT_TOOL_NONE, PT_TOOL_LLAMA_BENCH, PT_TOOL_BATCHED_BENCH, PT_TOOL_SERVING } pt_tool;

enum { PT_STATED_BYTES = 128, PT_MAX_LISTED_GPUS = 32 };

/* Counts of layers. The scenario supplies one that the tool does not report. */
enum { PT_UNSTATED_LAYERS = -1, PT_ALL_LAYERS = INT_MAX };

/* Where the output layer comes among those that -ngl counts. */
typedef enum { PT_HEAD_FIRST, PT_HEAD_LAST, PT_HEAD_UNKNOWN } pt_head_order;

/* A GPU that a run used. */
typedef struct {
    char name[PT_STATED_BYTES];
    int index; /* among the machine's */
    int share; /* of -ts, in the hundredths that it is printed to */
} pt_stated_gpu;

/* Whether a GPU was there to be used. */
typedef enum {
    PT_GPU_UNSTATED,
    PT_GPU_PRESENT,
    PT_GPU_DOUBTFUL, /* the build runs with or without one */
    PT_GPU_ABSENT,
} pt_gpu_presence;

/* How a server's requests came. */
typedef enum {
    PT_ARRIVALS_PACED,  /* at some rate, whether or not it kept up */
    PT_ARRIVALS_CAPPED, /* each as another ended */
    PT_ARRIVALS_BURST,  /* all at once */
} pt_arrivals;

/* What is not stated is 0 or empty. It has no padding, so equal statements are equal bytes. */
typedef struct {
    int64_t parameters, weight_bytes;
    int64_t host_weight_bytes; /* the largest buffer of them that llama.cpp's loader put there */
    int64_t gpu_weight_bytes;  /* and all that it put on the GPUs */
    int tool;
    int scheme; /* that the weights are labelled with */
    char engine[PT_STATED_BYTES], model[PT_STATED_BYTES];
    char label[PT_STATED_BYTES]; /* llama.cpp's: "qwen3moe 30B.A3B Q4_K - Medium" */

    int tensor_parallel, pipeline_parallel, expert_parallel; /* of a server */
    int data_parallel;
    int16_t speculates, is_split;

    /* llama.cpp's devices. */
    int presence;
    int gpus, splits_tensors; /* those in use, and whether they share each layer */
    char backends[PT_STATED_BYTES];
    pt_stated_gpu gpu[PT_MAX_LISTED_GPUS];

    /* What it kept on the host. */
    int gpu_layers, head_order, cpu_moe_layers;
    int threads;
    int has_host_cache;   /* some layer's, by the loader's log */
    int keeps_cache;      /* every layer's, with -nkvo */
    int keeps_prefill;    /* with -nopo, the host's weights do not go to the GPU for a prompt */
    int moves_tensors;    /* by pattern, with -ot */
    int fits_itself;      /* with -fitt, it chooses all these and does not say how */
    int deals_by_default; /* no share is given, and the tool would have shown one */
} pt_stated;

typedef struct {
    cJSON *row; /* a scenario's fields and times, as api/timings.h takes them; borrowed from the record */
    pt_stated stated;
    const char *usual_engine; /* of the tool; or NULL */
    bool is_spent;            /* none of its times is left to fit */

    /* Of a server's run. */
    int decoding; /* requests past their first token, on average */
    pt_arrivals arrivals;
} pt_timed;
