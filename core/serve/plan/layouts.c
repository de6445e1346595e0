#include "serve/plan/layouts.h"

#include <assert.h>

#include "place/obstacle.h"

const char *const pt_way_names[] = {"tensor_parallel",         "expert_parallel", "pipeline_parallel",
                                    "data_parallel_attention", "prefill_fleet",   NULL};

/* Up to a machine's cards, a split by layer tries every count. Experts are spread over whole machines. */
enum { CARDS_IN_A_MACHINE = 8 };

/* Few drafts beyond these are accepted, and each is checked by every request. */
enum { LONGEST_TRIED_DRAFT = 3 };

typedef struct {
    const pt_search *search;
    const pt_model *model;
    const pt_engine_traits *traits;
    int node_devices;
    int experts; /* of a layer; 0: the model is dense */
    pt_layouts *layouts;
} listing;

static bool may_split(const listing *l, pt_way way) {
    return l->search->ways >> way & 1;
}

static bool is_power_of_two(int n) {
    return (n & (n - 1)) == 0;
}

static int experts_of(const pt_model *model) {
    for (pt_walk at = {0}; pt_walk_next(model, &at);)
        if (at.block->experts) return at.block->experts;
    return 0;
}

/* Unasked, a pipeline gets no draft, which most engines refuse there. */
static void add_with_drafts(listing *l, pt_worker_layout layout) {
    const pt_speculation *asked = &l->search->setup.speculation;
    bool can_draft = layout.pipeline_parallel == 1 && (l->traits->drafts_with_heads || asked->model);
    int longest = l->search->leaves_draft_open && can_draft ? LONGEST_TRIED_DRAFT : asked->draft_tokens;
    for (layout.draft_tokens = asked->draft_tokens; layout.draft_tokens <= longest; layout.draft_tokens++) {
        assert(l->layouts->count < PT_MAX_LAYOUTS);
        l->layouts->at[l->layouts->count++] = layout;
    }
}

static bool divides_experts(const listing *l, int ways) {
    return l->experts && l->experts % ways == 0;
}

/* A layer's collectives may cross to one more node, but only where there are no stages to cross instead. */
static void add_split_layers(listing *l, int across, int stages) {
    if (stages > 1 && !may_split(l, PT_BY_STAGE)) return;
    if (stages > l->model->layer_count || across > (stages > 1 ? 1 : 2) * l->node_devices) return;
    /* Published fp8 checkpoints are mostly scaled by blocks, and whole experts suit any. */
    if (across == 1 || (may_split(l, PT_BY_TENSOR) && !pt_cuts_fp8_experts(l->model, across)))
        add_with_drafts(l, (pt_worker_layout){across, 1, stages, 0, false});
    if (across > 1 && may_split(l, PT_BY_EXPERT) && divides_experts(l, across))
        add_with_drafts(l, (pt_worker_layout){across, across, stages, 0, false});
}

static void add_split_requests(listing *l, int devices) {
    if (devices == 1 || !may_split(l, PT_BY_REQUEST) || !l->traits->splits_by_request) return;
    if (divides_experts(l, devices) && (is_power_of_two(devices) || devices % CARDS_IN_A_MACHINE == 0))
        add_with_drafts(l, (pt_worker_layout){devices, devices, 1, 0, true});
    if (!l->experts && l->traits->splits_dense_by_request && is_power_of_two(devices) &&
        devices <= l->node_devices)
        add_with_drafts(l, (pt_worker_layout){devices, 1, 1, 0, true});
}

static void add_layouts_of(listing *l, int devices) {
    if (l->traits->splits_by_layer) {
        if (devices <= CARDS_IN_A_MACHINE || devices == PT_MAX_CARDS) add_split_layers(l, 1, devices);
        return;
    }
    for (int across = devices; is_power_of_two(devices) && across >= 1; across /= 2)
        add_split_layers(l, across, devices / across);
    add_split_requests(l, devices);
}

void pt_list_layouts(const pt_search *search, const pt_model *model, const pt_team *team,
                     pt_layouts *layouts) {
    const pt_hardware *hardware = &team->offer->hardware;
    listing l = {
        search, model, pt_team_engine(team)->traits, pt_hardware_node_devices(hardware), experts_of(model),
        layouts};
    int most = hardware->link_bytes_per_s > 0 ? search->max_devices : 1;
    layouts->count = 0;
    for (int devices = 1; devices <= most; devices++) add_layouts_of(&l, devices);
}

unsigned pt_ways_of(pt_worker_layout layout) {
    unsigned stages = layout.pipeline_parallel > 1 ? 1U << PT_BY_STAGE : 0;
    if (layout.data_parallel_attention) return stages | 1U << PT_BY_REQUEST;
    if (layout.expert_parallel > 1) return stages | 1U << PT_BY_EXPERT;
    return layout.tensor_parallel > 1 ? stages | 1U << PT_BY_TENSOR : stages;
}

bool pt_is_split_alike(pt_worker_layout a, pt_worker_layout b) {
    return a.tensor_parallel == b.tensor_parallel && a.expert_parallel == b.expert_parallel &&
           a.pipeline_parallel == b.pipeline_parallel &&
           a.data_parallel_attention == b.data_parallel_attention;
}

bool pt_has_middling_draft(const pt_search *search, pt_worker_layout layout) {
    return search->leaves_draft_open && layout.draft_tokens > 0 && layout.draft_tokens < LONGEST_TRIED_DRAFT;
}
