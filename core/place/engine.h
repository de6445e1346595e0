/* An inference engine, as data: its traits, which are facts about the program, and its constants, which are
 * fitted to timings. The rooflines are engines too, whose shares of the peaks are 1 and whose costs are 0. */
#pragma once

#include "model/quantise.h"
#include "place/allocator.h"
#include "place/constants.h"
#include "place/hardware.h"

enum { PT_MAX_TRIED_SCHEMES = 8 };

typedef struct {
    const char *id, *summary;
    const char *name;            /* in a sentence */
    const char *default_for[8];  /* classes of device; NULL-ended */
    const char *fallback_for[8]; /* where it is the default if the usual engine is not made for the formats */
    const pt_allocator *allocator; /* NULL: it is taken to hold only what the architecture needs */

    /* Sets of pt_packing, and of pt_type for the cache. */
    unsigned made_for, loads;
    uint64_t cache_types;
    bool heeds_cache_wish;      /* of a checkpoint that asks for fp8 */
    bool caches_as_it_computes; /* in f32 if the weights are, and only then */
    bool splits_experts_wholly; /* among all the devices of a stage, or not at all */

    bool is_roofline;
    bool adds_times; /* a roofline in which compute and memory time do not overlap */

    bool sums_in_f16;           /* whatever the weights' format, which GeForce cards do at twice the rate */
    bool unpacks_all;           /* it has no arithmetic on quantised weights as they are stored */
    bool has_vector_kernels;    /* so a product of few tokens is not padded to a tensor core's tile */
    bool launches_from_python;  /* slowly enough that a short prefill waits for the host */
    int graphed_prefill_tokens; /* except a step of up to so many, which it replays from a graph */
    bool splits_by_layer; /* over any number of devices; else each layer is split among a power of two */
    bool overlaps_stages; /* a prompt's micro-batches follow one another through them */
    bool uses_host;       /* it can leave layers there, and mix unlike cards */

    /* Serving on many devices. */
    bool pipelines_batches;       /* its batches are in different stages at once, in decode too */
    bool splits_by_request;       /* it has data-parallel attention */
    bool splits_dense_by_request; /* and not only beside experts */
    bool splits_fleets;           /* its workers can hand a cache on */
    bool receives_in_one_stage;   /* but not to a pipeline */

    /* Speculation. Any engine can draft with a whole model. */
    bool drafts_with_heads; /* MTP layers and EAGLE */
    bool drafts_in_pipelines;
    bool drafts_by_request_with_heads_only; /* under data-parallel attention */

    /* Schemes of weights, widest first and NULL-ended: those that a plan tries unasked, and a shortlist. */
    const char *planned_schemes[PT_MAX_TRIED_SCHEMES + 1], *listed_schemes[PT_MAX_TRIED_SCHEMES + 1];
    /* What it converts a checkpoint with MXFP4 experts to; NULL: it runs as it is. */
    const char *mxfp4_scheme;
} pt_engine_traits;

/* Ends with a NULL id. */
extern const pt_engine_traits pt_engines[];

/* NULL if there is none. */
const pt_engine_traits *pt_engine_find(const char *id);

/* The device's usual engine, unless another runs there that is made for such weights and such a cache and the
 * usual one is not. NULL if the device has none. */
const pt_engine_traits *pt_engine_default(const pt_hardware *hardware, pt_packing packing, pt_type kv);

/* The real engine that uses a host. */
const pt_engine_traits *pt_home_engine(void);

/* False on a class that has a usual engine and that this one is not known on. */
bool pt_engine_may_run(const pt_engine_traits *traits, const pt_hardware *hardware);

/* Whether it is meant for such weights and such a cache. */
bool pt_engine_is_made_for(const pt_engine_traits *traits, pt_packing packing, pt_type kv);

static inline bool pt_engine_caches(const pt_engine_traits *traits, pt_type kv) {
    return traits->cache_types >> kv & 1;
}

/* What can be measured, and so has an error band. */
typedef enum {
    PT_FIGURE_DECODE,
    PT_FIGURE_PREFILL,
    PT_FIGURE_REQUEST,
    PT_FIGURE_PER_TOKEN, /* this and the next under continuous batching */
    PT_FIGURE_FIRST_TOKEN,
    PT_FIGURE_COUNT
} pt_figure;
extern const char *const pt_figure_names[];

enum { PT_MAX_BAND = 1000 };

typedef struct {
    char id[64]; /* its traits', or a calibration's */
    const pt_engine_traits *traits;
    int devices_measured;       /* of this class: what the constants were fitted to */
    bool has_no_dots;           /* it times a CPU's products as a GPU's: a calibration from release 0.1.0 */
    bool has_no_prefill_graphs; /* an older release */
    double constants[PT_CONSTANT_COUNT];
    double decode_launch_seconds;  /* for each op; 0 in today's releases, which replay decode from graphs */
    double bands[PT_FIGURE_COUNT]; /* four in five measurements lie within this factor of the prediction */
} pt_engine;

/* A roofline, or a real engine with the first guess at each constant. */
pt_engine pt_engine_unfitted(const pt_engine_traits *traits);

/* Each op takes the larger of its compute and its memory time. */
pt_engine pt_ideal_engine(void);

/* An engine's shares of a GPU's bandwidth were fitted against datasheets, and so include what the memory
 * itself loses. A measured bandwidth has lost that already; this takes it out of the shares. */
void pt_engine_suit_measured_gpu(pt_engine *engine);

/* Of a built-in engine whose constants for this class of device rest on little. One that `was_named`, and is
 * not the device's usual one, may not run there at all. */
void pt_engine_warn_of_few_timings(const pt_engine *engine, bool was_named, pt_warnings *warnings);

/* The scheme in which the engine runs a model that is stored in `scheme`: mostly that same one. */
int pt_engine_scheme(const pt_engine_traits *traits, const pt_model *model, int scheme);

/* The cache that it makes for the model unless told otherwise. */
pt_type pt_engine_cache(const pt_engine_traits *traits, const pt_model *model);
