/* The numbers by which an engine turns work into time: the shares of a device's peaks that it reaches, what
 * it wastes, and its fixed costs.
 *
 * Some are held, not fitted. A server's work on a request is near what vLLM's lightest loads give. The cost
 * of unpacking a quantised cache is what two machines' timings suggest. The acceptance rate is what a fit of
 * TensorRT-LLM's runs of DeepSeek gives, and all engines share it, since it is the draft's property. */
#pragma once

#include <stdint.h>

/* constants.c says what each means. */
/* clang-format off */
typedef enum {
    PT_WEIGHT_BANDWIDTH, PT_KV_BANDWIDTH, PT_UNFUSED_BANDWIDTH, PT_ACTIVATION_BANDWIDTH, PT_LINK_BANDWIDTH,
    PT_WIDE_COMPUTE, PT_NARROW_COMPUTE, PT_UNPACKED_COMPUTE, PT_DECODE_COMPUTE,
    PT_PREFILL_ATTENTION_COMPUTE, PT_DECODE_ATTENTION_COMPUTE, PT_UNFUSED_COMPUTE,
    PT_SERIAL_SHARE, PT_TILE_TOKENS, PT_LEAST_TOKENS, PT_UNPACK_FLOPS, PT_SCALE_FLOPS, PT_ROUTING_SPREAD,
    PT_OP_SECONDS, PT_PREFILL_OP_SECONDS, PT_LAUNCH_SECONDS, PT_ROUTING_SECONDS, PT_LINK_SECONDS,
    PT_STEP_SECONDS, PT_SEQUENCE_SECONDS, PT_WORKERS_SECONDS, PT_REQUEST_SECONDS, PT_BURST_SHARE,
    PT_QUEUE_STEPS, PT_STAGE_OVERLAP, PT_CACHE_UNPACK_FLOPS,
    PT_FULL_ATTENTION_COMPUTE, PT_UNEVEN_LOAD, PT_DIRECT_BANDWIDTH, PT_EXCHANGE_SECONDS, PT_EXCHANGE_OVERLAP, PT_RANK_OVERLAP,
    PT_ACCEPTANCE_RATE, PT_DRAFT_SECONDS, PT_STEPS_AHEAD, PT_HANDOVER_STEPS, PT_WAVE_SHARE,
    PT_TOKENISE_SECONDS, PT_EXPERT_BANDWIDTH, PT_EXPERT_COMPUTE,
    PT_DRAM_SHARE, PT_CORE_BYTES_PER_S, PT_UPLOAD_SPREAD, /* of a host alone */
    PT_OLDER_SEQUENCE_SECONDS, PT_OLDER_LAUNCH_SECONDS, /* last, being no part of any forecast */
    PT_CONSTANT_COUNT
} pt_constant;
/* clang-format on */

enum { PT_ON_GPUS = 1, PT_ON_HOSTS = 2 };

typedef struct {
    const char *name;
    unsigned fitted; /* on which kinds of device; elsewhere every built-in engine holds it at its guess */
    double neutral;  /* in the roofline */
    double guess;    /* where a fit starts, and stays if the data are silent */
    double min, max; /* of a fit */
    const char *doc;
} pt_constant_info;
extern const pt_constant_info pt_constants[PT_CONSTANT_COUNT];

/* A bit for each constant. */
typedef uint64_t pt_constant_set;
_Static_assert(PT_CONSTANT_COUNT < 64, "a set of constants is one word");
#define PT_CONSTANT_BIT(constant) ((pt_constant_set)1 << (constant))
#define PT_ALL_CONSTANTS (PT_CONSTANT_BIT(PT_CONSTANT_COUNT) - 1)
#define PT_TODAYS_CONSTANTS (PT_CONSTANT_BIT(PT_OLDER_SEQUENCE_SECONDS) - 1)

/* Those that the published timings decide, on GPUs or on hosts. */
pt_constant_set pt_fitted_constants(unsigned on);
