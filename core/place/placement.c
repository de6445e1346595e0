#include "place/placement.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "place/defaults.h"
#include "place/layout.h"
#include "place/obstacle.h"
#include "place/offload.h"

enum { MAX_PLACES = PT_MAX_RULES + 2 }; /* of one block */

double pt_shards(const pt_part *part, pt_split split) {
    int devices = part->place.degrees.tensor_parallel;
    if (split == PT_SPLIT_NONE) return 1;
    if (split != PT_SPLIT_KV_HEADS) return devices;
    return part->block->kind == PT_BLOCK_LATENT ? 1 : (double)pt_min(part->block->kv_heads, devices);
}

int pt_redundant_experts(const pt_part *part) {
    int groups = part->place.degrees.expert_parallel;
    return (groups - part->block->experts % groups) % groups;
}

double pt_expert_redundancy(const pt_part *part, pt_role role) {
    return pt_role_is_routed(role) ? 1 + (double)pt_redundant_experts(part) / part->block->experts : 1;
}

void pt_part_tensors(const pt_placement *p, const pt_part *part, pt_tensors *tensors) {
    pt_block_tensors(part->model, part->block, tensors);
    bool is_beside_lender = pt_same_devices(part->place, p->embedding_place) ||
                            (part->model->is_draft_head && part->block->kind == PT_BLOCK_HEAD);
    int kept = 0;
    for (int i = 0; i < tensors->count; i++) {
        pt_tensor tensor = tensors->at[i];
        tensor.borrowed &= is_beside_lender;
        if (part->roles & PT_ROLE_BIT(tensor.role)) tensors->at[kept++] = tensor;
    }
    tensors->count = kept;
}

static void size_tensors(const pt_placement *p, pt_part *part) {
    /* Where tokens are sent to their experts, a device has no buffers for the others'. */
    double receivers = p->setup.data_parallel_attention ? part->place.degrees.expert_parallel : 1;
    part->working_bytes = 2 * pt_stream_elements(part->model, part->block) * PT_ACTIVATION_BYTES / receivers;
    pt_tensors tensors;
    pt_part_tensors(p, part, &tensors);
    for (pt_tensor *tensor = tensors.at; tensor < tensors.at + tensors.count; tensor++) {
        pt_split split = pt_roles[tensor->role].split;
        double shards = pt_shards(part, split);
        if (pt_roles[tensor->role].use == PT_USE_PRODUCT && tensor->role != PT_ROLE_HEAD)
            part->working_bytes += PT_ACTIVATION_BYTES * tensor->rows * tensor->copies_used /
                                   (split == PT_SPLIT_COLUMNS ? receivers : shards);
        if (tensor->borrowed) tensor->rows = 0; /* its bias is its own */
        part->weight_bytes +=
            pt_expert_redundancy(part, tensor->role) * pt_tensor_bytes(part->block, tensor) / shards;
        if (pt_roles[tensor->role].use == PT_USE_PRODUCT)
            part->largest_matrix_bytes =
                fmax(part->largest_matrix_bytes, pt_tensor_bytes(part->block, tensor) / shards);
    }
    if (part->block->kind == PT_BLOCK_EMBEDDING && pt_part_is_home(part))
        part->weight_bytes += part->model->extra_bytes;
}

static void size_cache(pt_format kv, pt_part *part) {
    const pt_block *block = part->block;
    double passes = pt_block_passes(block), far_entries = pt_block_far_entries(block);
    if (pt_block_attends(block) && !block->shares_kv)
        part->key_bytes = passes * pt_format_bytes(kv, 1, pt_block_cache_elements(block)) /
                          pt_shards(part, PT_SPLIT_KV_HEADS);
    if (block->index_heads) part->far_key_bytes = passes * pt_format_bytes(kv, 1, block->index_dim);
    if (far_entries > 0) part->far_key_bytes = far_entries * (part->far_key_bytes + part->key_bytes);
    double state_elements =
        pt_block_state_elements(block) + pt_block_conv_channels(block) * (block->conv_kernel - 1);
    part->state_bytes = passes * state_elements * PT_STATE_BYTES /
                        pt_shards(part, pt_block_recurs(block) ? PT_SPLIT_ROWS : PT_SPLIT_NONE);
}

static bool same_place(pt_place a, pt_place b) {
    return memcmp(&a, &b, sizeof a) == 0;
}

/* NULL if there is none yet. */
static pt_part *equal_part(const pt_placement *p, const pt_part *part) {
    for (int i = p->part_count - 1; i >= 0; i--) {
        pt_part *old = &p->parts[i];
        if (old->block == part->block && old->roles == part->roles && same_place(old->place, part->place))
            return old;
    }
    return NULL;
}

static bool add_part(pt_placement *p, pt_part part, pt_error *error) {
    pt_part *old = equal_part(p, &part);
    if (old) {
        old->count++;
        return true;
    }
    pt_part *parts = realloc(p->parts, ((size_t)p->part_count + 1) * sizeof *parts);
    if (!parts) return pt_fail_memory(error);
    part.count = 1;
    size_tensors(p, &part);
    if (p->setup.kv_cache && pt_part_is_home(&part)) size_cache(p->setup.kv, &part);
    p->parts = parts;
    p->parts[p->part_count++] = part;
    return true;
}

static bool add_crossing(pt_placement *p, pt_place from, pt_place to, pt_error *error) {
    if (pt_same_devices(from, to)) return true; /* collectives do the rest */
    for (int i = 0; i < p->crossing_count; i++) {
        pt_crossing *old = &p->crossings[i];
        if (!same_place(old->from, from) || !same_place(old->to, to)) continue;
        old->count++;
        return true;
    }
    pt_crossing *crossings = realloc(p->crossings, ((size_t)p->crossing_count + 1) * sizeof *crossings);
    if (!crossings) return pt_fail_memory(error);
    p->crossings = crossings;
    p->crossings[p->crossing_count++] = (pt_crossing){from, to, 1};
    return true;
}

static int layer_of(const pt_walk *at) {
    return at->layer - (at->block->kind == PT_BLOCK_EMBEDDING) + (at->block->kind == PT_BLOCK_HEAD);
}

/* What still spans a stage under data-parallel attention: the routed experts, or a dense model's MLPs. */
static pt_role_set spanning_roles(const pt_placement *p) {
    if (p->has_experts) return PT_ROUTED_ROLES;
    return PT_ROLE_BIT(PT_ROLE_GATE) | PT_ROLE_BIT(PT_ROLE_UP) | PT_ROLE_BIT(PT_ROLE_DOWN);
}

/* In these, the place is that of the first of `*roles`, which are narrowed to those that go there too. */

static pt_place place_in_stage(const pt_placement *p, int stage, pt_role_set *roles) {
    pt_place place = pt_stage_place(&p->setup, stage);
    if (!p->setup.data_parallel_attention) return place;
    pt_role_set spanning = spanning_roles(p);
    bool spans = spanning & *roles & -*roles;
    *roles &= spans ? spanning : ~spanning;
    if (!spans) place.degrees = (pt_degrees){1, 1, pt_stage_devices(place.degrees)};
    return place;
}

/* What keeps a block from being split so. */
typedef enum { NO_MISFIT, HEADS, KV_HEADS, EXPERTS } misfit;

static misfit misfit_of(const pt_placement *p, const pt_block *block, pt_degrees degrees) {
    int devices = degrees.tensor_parallel;
    if (block->heads % devices) return HEADS;
    if (block->kind == PT_BLOCK_ATTENTION && block->kv_heads % devices && devices % block->kv_heads)
        return KV_HEADS;
    if (p->setup.data_parallel_attention && block->experts >= degrees.expert_parallel) return NO_MISFIT;
    return block->experts % degrees.expert_parallel ? EXPERTS : NO_MISFIT;
}

/* A draft runs beside the head. What of it cannot be split as the model is, each device holds whole. */
static pt_place place_of_draft(const pt_placement *p, const pt_block *block, pt_role_set *roles) {
    pt_place place = place_in_stage(p, pt_setup_stages(&p->setup) - 1, roles);
    if (misfit_of(p, block, place.degrees)) place.degrees.tensor_parallel = place.degrees.expert_parallel = 1;
    if (!block->experts) place.degrees.expert_parallel = 1;
    return place;
}

static pt_place place_of(const pt_placement *p, int layer, pt_role_set *roles) {
    const pt_setup *setup = &p->setup;
    pt_role_set first = *roles & -*roles;
    for (int i = setup->rule_count - 1; i >= 0; i--) {
        const pt_place_rule *rule = &setup->rules[i];
        if (layer < rule->first_layer || layer > rule->last_layer) continue;
        *roles &= rule->roles & first ? rule->roles : ~rule->roles;
        if (rule->roles & first) return rule->place;
    }
    return place_in_stage(p, pt_stage_of_layer(setup, p->model, layer), roles);
}

static pt_role_set roles_of(const pt_model *model, const pt_block *block) {
    pt_tensors tensors;
    pt_block_tensors(model, block, &tensors);
    pt_role_set roles = 0;
    for (int i = 0; i < tensors.count; i++) roles |= PT_ROLE_BIT(tensors.at[i].role);
    return roles;
}

/* Divides a block among its places, its home first, and returns how many they are. `kin` is a part of it. */
static int divide_block(const pt_placement *p, int layer, const pt_part *kin, pt_part parts[MAX_PLACES]) {
    _Static_assert(PT_ROLE_NORM == 0, "the home's role is placed first");
    int count = 0;
    for (pt_role_set left = kin->block_roles | PT_ROLE_BIT(PT_ROLE_NORM); left;) {
        pt_role_set roles = left;
        pt_place place =
            pt_part_drafts(p, kin) ? place_of_draft(p, kin->block, &roles) : place_of(p, layer, &roles);
        int i = 0;
        while (i < count && !same_place(parts[i].place, place)) i++;
        if (i == count)
            parts[count++] =
                (pt_part){kin->model, kin->block, .block_roles = kin->block_roles, .place = place};
        parts[i].roles |= roles;
        left &= ~roles;
    }
    return count;
}

/* A part of the block's first equal; NULL if none is placed yet. */
static const pt_part *earlier_equal(const pt_placement *p, const pt_model *model, const pt_block *block) {
    for (int i = p->part_count - 1; i >= 0; i--)
        if (p->parts[i].model == model && memcmp(p->parts[i].block, block, sizeof *block) == 0)
            return &p->parts[i];
    return NULL;
}

/* `stream` is where the residual stream is; it moves to the block's home, and visits its other places. */
static bool place_block(pt_placement *p, const pt_walk *at, const pt_part *kin, pt_place *stream,
                        pt_error *error) {
    pt_part parts[MAX_PLACES];
    int count = divide_block(p, layer_of(at), kin, parts);
    pt_place home = parts[0].place;
    if (p->part_count && !add_crossing(p, *stream, home, error)) return false;
    *stream = home;
    for (int i = 0; i < count; i++)
        if (!add_part(p, parts[i], error) || !add_crossing(p, home, parts[i].place, error) ||
            !add_crossing(p, parts[i].place, home, error))
            return false;
    return true;
}

const pt_part *pt_home_part(const pt_placement *p, const pt_walk *at) {
    pt_part parts[MAX_PLACES];
    divide_block(p, layer_of(at), earlier_equal(p, p->model, at->block), parts);
    return equal_part(p, &parts[0]);
}

bool pt_works_on_host(const pt_placement *p) {
    for (const pt_part *part = p->parts; part < p->parts + p->part_count; part++)
        if (part->place.pool == PT_HOST_POOL) return true;
    return false;
}

static void add_site(pt_placement *p, pt_place place) {
    for (int i = 0; i < p->site_count; i++)
        if (pt_same_devices(p->sites[i], place)) return;
    p->sites[p->site_count++] = place;
}

static bool list_sites(pt_placement *p, pt_error *error) {
    const pt_setup *setup = &p->setup;
    int stages = pt_setup_stages(setup);
    p->sites = malloc((size_t)(stages + setup->rule_count + 1) * sizeof *p->sites);
    if (!p->sites) return pt_fail_memory(error);
    for (int stage = 0; stage < stages; stage++) p->sites[p->site_count++] = pt_stage_place(setup, stage);
    for (int i = 0; i < setup->rule_count; i++) add_site(p, setup->rules[i].place);
    if (pt_has_host(setup)) add_site(p, pt_host_place());
    return true;
}

static bool check_part(const pt_placement *p, const pt_part *part, pt_error *error) {
    const pt_block *block = part->block;
    int devices = part->place.degrees.tensor_parallel, groups = part->place.degrees.expert_parallel;
    switch (misfit_of(p, block, part->place.degrees)) {
    case HEADS:
        return pt_refuse(error, "tensor_parallel", "is %d; it must divide the model's %d %s heads", devices,
                         block->heads, pt_block_kind_names[block->kind]);
    case KV_HEADS:
        return pt_refuse(error, "tensor_parallel",
                         "is %d; it must divide the model's %d KV heads or be a multiple of them", devices,
                         block->kv_heads);
    case EXPERTS:
        return pt_refuse(error, "expert_parallel", "is %d; it must divide the model's %d experts", groups,
                         block->experts);
    default: return true;
    }
}

static bool check_split(const pt_placement *p, pt_error *error) {
    pt_degrees degrees = p->setup.degrees;
    if (degrees.tensor_parallel % degrees.expert_parallel)
        return pt_refuse(error, "expert_parallel", "is %d; it must divide `tensor_parallel`, which is %d",
                         degrees.expert_parallel, degrees.tensor_parallel);
    if (p->setup.pipeline_parallel > p->model->layer_count)
        return pt_refuse(error, "pipeline_parallel", "is %d; it can be at most the model's %d layers",
                         p->setup.pipeline_parallel, p->model->layer_count);
    for (const pt_part *part = p->parts; part < p->parts + p->part_count; part++)
        if (!check_part(p, part, error)) return false;
    if (degrees.expert_parallel > 1 && !p->has_experts)
        return pt_refuse(error, "expert_parallel", "is %d, but the model has no experts; it must be 1",
                         degrees.expert_parallel);
    return true;
}

static bool place_blocks(pt_placement *p, const pt_model *model, pt_place *stream, pt_error *error) {
    int distinct = 0;
    for (pt_walk at = {0}; pt_walk_next(model, &at);) {
        const pt_part *equal = earlier_equal(p, model, at.block);
        if (!equal && ++distinct > PT_MAX_DISTINCT_BLOCKS)
            return pt_refuse(error, model == p->model ? "model" : "draft_model",
                             "has more than the limit of %d different blocks", PT_MAX_DISTINCT_BLOCKS);
        if (!place_block(
                p, &at, equal ? equal : &(pt_part){model, at.block, .block_roles = roles_of(model, at.block)},
                stream, error))
            return false;
    }
    return true;
}

static bool place_draft(pt_placement *p, pt_error *error) {
    pt_speculation *s = &p->setup.speculation;
    if (!s->draft_tokens) return true;
    if (s->kind == PT_DRAFT_USUAL) s->kind = pt_usual_draft(p->model);
    if (s->kind != PT_DRAFT_MODEL) p->own_draft = pt_draft_head(p->model, s->kind);
    p->draft = s->kind == PT_DRAFT_MODEL ? s->model : p->own_draft;
    if (!p->draft) return pt_fail_memory(error);
    pt_place stream = pt_stage_place(&p->setup, pt_setup_stages(&p->setup) - 1);
    return place_blocks(p, p->draft, &stream, error);
}

bool pt_place_model(pt_placement *p, const pt_model *model, const pt_setup *setup, pt_error *error) {
    assert(setup->rule_count <= PT_MAX_RULES);
    *p = (pt_placement){.model = model, .setup = *setup, .has_experts = pt_has_routed_experts(model)};
    pt_settle_defaults(&p->setup, model);
    pt_settle_offload(&p->setup, model);
    p->embedding_place = place_of(p, -1, &(pt_role_set){PT_ROLE_BIT(PT_ROLE_EMBEDDING)});
    if (!place_blocks(p, model, &(pt_place){0}, error) || !place_draft(p, error)) return false;
    if (!check_split(p, error) || !list_sites(p, error)) return false;
    p->overlappable_share = pt_overlappable_share(&p->setup, model);
    pt_lay_out(p);
    pt_find_obstacle(p);
    return true;
}

void pt_placement_release(pt_placement *p) {
    pt_model_free(p->own_draft);
    free(p->parts);
    free(p->crossings);
    free(p->sites);
    *p = (pt_placement){0};
}
