/* What an engine allocates on a device, by its allocator's rules.
 *
 * Weights include rotary tables, the padding of MXFP4 experts, and towers at 16 bits. Activations are the
 * larger of a chunk's widest block and sampling. llama.cpp's builds from before June 2026 also keep logits
 * for the whole chunk, which is not counted.
 *
 * The overheads are set by 35 logs of vLLM, on H100s and a Radeon, whose room for the cache they miss by 0.12
 * GiB in the median. Graphs are taken from the room in every log, as vLLM does from 0.21 on. */
#pragma once

#include "place/need.h"

typedef struct {
    double weight_bytes, kv_bytes, state_bytes;
    double activation_bytes; /* at the peak of a step */
    double overhead_bytes;   /* libraries, graphs and the like, as far as they count against the budget */
    double budget_bytes;
} pt_allocation;

/* Of one of the place's devices. An engine with no allocator takes just what is needed. */
pt_allocation pt_allocation_at(const pt_placement *placement, const pt_workload *workload, pt_place place);

/* The weights, cache and state of one instance of a part. */
double pt_part_bytes(const pt_placement *placement, const pt_workload *workload, const pt_part *part);

/* The weights that the engine leaves in its host's memory. */
double pt_host_weight_bytes(const pt_placement *placement);
