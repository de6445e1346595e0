/* A product with weights takes 2 FLOPs a weight and token. Softmax takes 3 a score, a norm 5 an element, and
 * a state update 5 an element in Mamba or 7 in gated DeltaNet. Look-ups, biases, activation functions,
 * residual additions and rotary positions are free, since engines fuse them into their neighbours. The mixing
 * of wider residual streams is left out, and layers that only attend to images take no time.
 *
 * An op reads its operands and writes its result once, with activations of 2 bytes. Fused attention counts
 * only the pairs that the mask leaves, and reads a key once for all the heads that share it. Unfused prefill
 * computes the whole square, and moves its scores through memory. A step's bytes include the reads of every
 * device's copy, but its FLOPs count copied work once. */
#include "cost/ops.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "cost/uploads.h"

enum { MAX_PART_OPS = 48, ACT = PT_ACTIVATION_BYTES };
enum { WEIGHTS = PT_TRAFFIC_WEIGHTS, KV = PT_TRAFFIC_KV, ACTIVATIONS = PT_TRAFFIC_ACTIVATIONS };

const char *const pt_group_names[] = {
    "embeddings", "attention", "recurrent", "feed-forward", "norms", "head", "communication", "draft", NULL};

typedef struct {
    const pt_placement *placement;
    const pt_setup *setup;
    pt_ops *ops;
    const pt_part *part;
    const pt_block *block;
    double count;
    double devices; /* that split each tensor */
    unsigned kinds; /* of slice that the next ops work on */
    bool is_far;    /* they attend to pooled vectors, not to the window */
} expansion;

static pt_op_group block_group(const pt_block *block) {
    if (pt_block_attends(block)) return PT_GROUP_ATTENTION;
    if (pt_block_recurs(block)) return PT_GROUP_RECURRENT;
    if (block->kind == PT_BLOCK_MLP || block->kind == PT_BLOCK_EXPERTS) return PT_GROUP_FEED_FORWARD;
    return block->kind == PT_BLOCK_HEAD ? PT_GROUP_HEAD : PT_GROUP_EMBEDDINGS;
}

int pt_row_of(pt_ops *ops, const char *name) {
    for (int row = 0; row < ops->row_count; row++)
        if (strcmp(ops->row_names[row], name) == 0) return row;
    assert(ops->row_count < PT_MAX_ROWS);
    ops->row_names[ops->row_count] = name;
    return ops->row_count++;
}

/* A draft's ops share a few rows. */
static const char *draft_row(const pt_block *block, pt_op_kind kind) {
    if (kind == PT_OP_HOST) return "draft_host";
    if (kind == PT_OP_LINK) return "draft_links";
    if (kind == PT_OP_ATTENTION) return "draft_attention";
    return block->kind == PT_BLOCK_HEAD ? "draft_head" : "draft_layers";
}

static pt_op *add_op(expansion *x, const char *name, pt_op_kind kind, pt_per flops_per,
                     double devices_sharing) {
    assert(x->ops->count < x->ops->capacity);
    const pt_place *place = &x->part->place;
    bool drafts = pt_part_drafts(x->placement, x->part);
    if (drafts) name = draft_row(x->block, kind);
    pt_op *op = &x->ops->at[x->ops->count++];
    *op = (pt_op){
        .name = name,
        .block = x->block,
        .kind = kind,
        .group = block_group(x->block),
        .row = pt_row_of(x->ops, name),
        .count = x->count,
        .scope = {.kinds = x->kinds,
                  .copies = place->degrees.data_parallel,
                  .drafts = drafts ? 0 : x->setup->speculation.draft_tokens},
        .pool = place->pool,
        .devices = pt_stage_devices(place->degrees),
        .ranks = pt_part_ranks(x->placement, x->part),
        .flops_per = flops_per,
        .devices_sharing = devices_sharing,
        .math = PT_MATH_F16,
        .drafts = drafts,
    };
    return op;
}

static void times(pt_op *op, double value, const char *label) {
    pt_factor *slot = op->factors;
    while (slot->label) slot++;
    assert(slot + 1 < op->factors + PT_COUNT(op->factors));
    op->flops = slot == op->factors ? value : op->flops * value;
    *slot = (pt_factor){value, label};
}

/* Only the tokens whose logits are wanted go through the head. */
static pt_per per_token(const expansion *x) {
    return x->block->kind == PT_BLOCK_HEAD ? PT_PER_OUTPUT : PT_PER_TOKEN;
}

/* Without a cache, keys, values and state are activations like any other. */
static int cache_traffic(const expansion *x) {
    return x->setup->kv_cache ? KV : ACTIVATIONS;
}

static double cache_bytes(const expansion *x, double elements) {
    return x->setup->kv_cache ? pt_format_bytes(x->setup->kv, 1, elements) : ACT * elements;
}

static pt_reach block_reach(const expansion *x) {
    const pt_block *b = x->block;
    bool square = !x->setup->flash_attention;
    if (x->is_far)
        return (pt_reach){PT_REACH_CHOSEN,
                          (int)pt_min((int64_t)b->index_top_k * b->pool_tokens, PT_MAX_CONTEXT), square};
    const pt_allocator *allocator = pt_allocator_of(&x->setup->pools[x->part->place.pool]);
    int window = allocator && allocator->forgets_window ? x->part->held.window : b->window;
    if (b->kind != PT_BLOCK_POOLED && b->index_top_k && (!window || b->index_top_k < window))
        return (pt_reach){PT_REACH_CHOSEN, b->index_top_k, square};
    return (pt_reach){b->chunked ? PT_REACH_CHUNK : PT_REACH_WINDOW, window, square};
}

static pt_op *add_product(expansion *x, const pt_tensor *tensor) {
    pt_split split = pt_roles[tensor->role].split;
    double shards = pt_shards(x->part, split);
    double weight_bytes = pt_tensor_bytes(x->block, tensor) / shards;
    pt_op *op = add_op(x, pt_roles[tensor->role].name, PT_OP_LINEAR, per_token(x), shards);
    times(op, 2, "");
    times(op, tensor->columns, "in");
    times(op, tensor->rows, "out");

    /* Routers are stored wide to keep their choices stable, not to be computed so. */
    bool is_router = tensor->role == PT_ROLE_ROUTER || tensor->role == PT_ROLE_SHARED_ROUTER;
    if (!is_router) op->math = pt_format_math(x->block->formats[tensor->role]);
    op->quantised = pt_format_is_quantised(x->block->formats[tensor->role]);
    op->may_sum_in_f16 = pt_format_sums_in_f16(x->block->formats[tensor->role]);
    op->routes = tensor->role == PT_ROLE_ROUTER;

    double whole = split == PT_SPLIT_COLUMNS ? tensor->rows : tensor->columns;
    double divided = tensor->rows + tensor->columns - whole;
    if (pt_role_is_routed(tensor->role)) {
        op->scope.experts = tensor->copies;
        op->scope.top_k = tensor->copies_used;
        times(op, tensor->copies_used, "experts");
        op->bytes[WEIGHTS][PT_PER_EXPERT] =
            pt_expert_redundancy(x->part, tensor->role) * weight_bytes / tensor->copies;
        op->expert_groups = x->part->place.degrees.expert_parallel;
        whole /= x->part->place.degrees.expert_parallel; /* a device sees only its own experts' tokens */
    } else {
        op->bytes[WEIGHTS][PT_PER_STEP] = weight_bytes;
    }
    op->bytes[ACTIVATIONS][op->flops_per] = ACT * tensor->copies_used * (whole + divided / shards);
    return op;
}

/* Decode folds a latent up-projection into each query or output. Prefill, in a kernel of its own, expands
 * every latent vector that it attends to, the cached ones too. */
static void add_up_projection(expansion x, const pt_tensor *tensor) {
    unsigned kinds = x.kinds;
    x.kinds = PT_DECODES;
    if (kinds & PT_DECODES) add_product(&x, tensor);

    x.kinds = PT_PREFILLS;
    if (!(kinds & PT_PREFILLS)) return;
    pt_op *op = add_product(&x, tensor);
    op->flops_per = PT_PER_KEY;
    op->scope.reach = block_reach(&x);
    op->bytes[ACTIVATIONS][PT_PER_KEY] = op->bytes[ACTIVATIONS][PT_PER_TOKEN] - ACT * x.block->kv_rank;
    op->bytes[ACTIVATIONS][PT_PER_TOKEN] = 0;
    if (tensor->role == PT_ROLE_K_UP) /* V's half of the product shares this read */
        op->bytes[cache_traffic(&x)][PT_PER_KEY] += cache_bytes(&x, pt_block_cache_elements(x.block));
}

static void add_lookup(expansion *x, const pt_tensor *tensor) {
    double shards = pt_shards(x->part, pt_roles[tensor->role].split);
    pt_op *op = add_op(x, pt_roles[tensor->role].name, PT_OP_OTHER, PT_PER_TOKEN, shards);
    op->bytes[WEIGHTS][PT_PER_TOKEN] =
        pt_format_bytes(x->block->formats[tensor->role], 1, tensor->columns) / shards;
    op->bytes[ACTIVATIONS][PT_PER_TOKEN] = ACT * tensor->columns;
    if (tensor->role != PT_ROLE_POSITION) return;
    times(op, tensor->columns, "additions");
    op->bytes[ACTIVATIONS][PT_PER_TOKEN] *= 2;
}

static void add_norm(expansion *x, const pt_tensor *tensor) {
    pt_op *op = add_op(x, "norm", PT_OP_OTHER, per_token(x), 1);
    op->group = PT_GROUP_NORMS;
    times(op, 5, "");
    times(op, tensor->normed_elements, "elements");
    op->bytes[WEIGHTS][PT_PER_STEP] = pt_tensor_bytes(x->block, tensor);
    op->bytes[ACTIVATIONS][op->flops_per] = 2 * ACT * tensor->normed_elements;
}

/* One or both of attention's products. `width` is of a head's query, its output, or the two together. */
static pt_op *add_pair_product(expansion *x, const char *name, double width, double cached_elements) {
    const pt_block *b = x->block;
    pt_op *op = add_op(x, name, PT_OP_ATTENTION, PT_PER_PAIR, x->devices);
    op->scope.reach = block_reach(x);
    if (x->setup->kv.type == PT_F32) op->math = PT_MATH_F32;
    op->may_sum_in_f16 =
        pt_format_sums_in_f16(x->setup->kv) && pt_format_sums_in_f16(b->formats[PT_ROLE_OUT]);
    times(op, 2, "");
    times(op, b->heads, "heads");
    times(op, width, "wide");
    op->bytes[ACTIVATIONS][PT_PER_TOKEN] = ACT * b->heads * width / x->devices;
    if (b->kind == PT_BLOCK_LATENT && x->kinds == PT_PREFILLS)
        op->bytes[ACTIVATIONS][PT_PER_KEY] = op->bytes[ACTIVATIONS][PT_PER_TOKEN];
    else
        op->bytes[cache_traffic(x)][PT_PER_KEY] =
            cache_bytes(x, cached_elements) / pt_shards(x->part, PT_SPLIT_KV_HEADS);
    return op;
}

static void add_indexer(expansion *x) {
    const pt_block *b = x->block;
    pt_op *op = add_op(x, "indexer_scores", PT_OP_OTHER, PT_PER_PAIR, 1);
    times(op, 2, "");
    times(op, b->index_heads, "heads");
    times(op, b->index_dim, "wide");
    op->bytes[cache_traffic(x)][PT_PER_KEY] = cache_bytes(x, b->index_dim);
    op->bytes[ACTIVATIONS][PT_PER_TOKEN] = (double)ACT * b->index_heads * b->index_dim;
    op->bytes[ACTIVATIONS][PT_PER_PAIR] = 2 * ACT; /* written, then read to choose the best */
}

static void add_attention_products(expansion x) {
    const pt_block *b = x.block;
    /* With the up-projections absorbed, latent decode attends to the cache as it is. */
    bool absorbed = b->kind == PT_BLOCK_LATENT && x.kinds == PT_DECODES;
    double k_width = absorbed ? b->kv_rank + b->rope_dim : b->head_dim;
    double v_width = absorbed ? b->kv_rank : b->v_dim;
    if (x.setup->flash_attention) {
        pt_op *fused = add_pair_product(&x, "attention", k_width + v_width, pt_block_cache_elements(b));
        fused->softmax_flops = 3.0 * b->heads;
        return;
    }
    double stored_heads = absorbed ? 1 : b->kv_heads, score_bytes = ACT * b->heads / x.devices;
    pt_op *scores = add_pair_product(&x, "attention_scores", k_width, stored_heads * k_width);
    scores->bytes[ACTIVATIONS][PT_PER_PAIR] = score_bytes;

    pt_op *softmax = add_op(&x, "softmax", PT_OP_OTHER, PT_PER_PAIR, x.devices);
    softmax->scope.reach = block_reach(&x);
    times(softmax, 3, "");
    times(softmax, b->heads, "heads");
    softmax->bytes[ACTIVATIONS][PT_PER_PAIR] = 2 * score_bytes;

    pt_op *values = add_pair_product(&x, "attention_values", v_width, stored_heads * v_width);
    values->bytes[ACTIVATIONS][PT_PER_PAIR] = score_bytes;
}

/* Ops from `first` on were sized for a key a token, and have only `share` of that. */
static void thin_out(pt_ops *ops, int first, double share) {
    for (pt_op *op = ops->at + first; op < ops->at + ops->count; op++) {
        times(op, share, "pooled");
        op->softmax_flops *= share;
        for (int traffic = 0; traffic < PT_TRAFFIC_COUNT; traffic++) {
            op->bytes[traffic][PT_PER_KEY] *= share;
            op->bytes[traffic][PT_PER_PAIR] *= share;
        }
    }
}

/* Engines have one attention kernel for decode and one for prefill, and a mixed step runs both. */
static void add_attention(expansion x, unsigned kinds) {
    const pt_block *b = x.block;
    int first = x.ops->count;
    x.kinds &= kinds;
    if (!x.kinds) return;
    if (b->index_heads) add_indexer(&x);
    if (b->pool_tokens) {
        expansion far = x;
        far.is_far = true;
        add_attention_products(far);
        thin_out(x.ops, first, pt_block_far_entries(b));
    }
    add_attention_products(x);
}

/* The convolution, or the recurrence: each reads and writes its state once a step, however many tokens. */
static void add_stateful(expansion *x, const pt_tensor *tensor) {
    const pt_block *b = x->block;
    double channels = pt_block_conv_channels(b), state;
    pt_op *op;
    if (tensor->role == PT_ROLE_CONV) {
        state = channels * (b->conv_kernel - 1);
        op = add_op(x, "convolution", PT_OP_OTHER, PT_PER_TOKEN, x->devices);
        times(op, 2, "");
        times(op, channels * b->conv_kernel, "taps");
    } else {
        state = pt_block_state_elements(b);
        op = add_op(x, "state_update", PT_OP_OTHER, PT_PER_TOKEN, x->devices);
        /* An element is decayed, added to and read out; the delta rule also looks the key up first. */
        times(op, b->kind == PT_BLOCK_DELTANET ? 7 : 5, "");
        times(op, state, "state elements");
    }
    op->bytes[WEIGHTS][PT_PER_STEP] = pt_tensor_bytes(b, tensor) / x->devices;
    op->bytes[ACTIVATIONS][PT_PER_TOKEN] = 2 * ACT * channels / x->devices;
    if (x->setup->kv_cache) op->bytes[KV][PT_PER_SEQUENCE] = 2 * PT_STATE_BYTES * state / x->devices;
}

static void add_tensor(expansion *x, const pt_tensor *tensor) {
    if (tensor->role == PT_ROLE_K_UP || tensor->role == PT_ROLE_V_UP) {
        add_up_projection(*x, tensor);
        return;
    }
    switch (pt_roles[tensor->role].use) {
    case PT_USE_PRODUCT: add_product(x, tensor); break;
    case PT_USE_LOOKUP: add_lookup(x, tensor); break;
    case PT_USE_NORM: add_norm(x, tensor); break;
    case PT_USE_OTHER:
        if (tensor->role == PT_ROLE_CONV || tensor->role == PT_ROLE_DYNAMICS) add_stateful(x, tensor);
        break;
    }
}

/* Each device sends `elements` for each `per`, among the devices that split the part. */
static pt_op *add_transfer(expansion *x, const char *name, pt_per per, double elements) {
    pt_op *op = add_op(x, name, PT_OP_LINK, per, 1);
    op->group = PT_GROUP_COMMUNICATION;
    op->bytes[ACTIVATIONS][per] = ACT * elements;
    op->far_pool = op->pool;
    op->span = x->part->place.degrees.tensor_parallel;
    op->pattern = PT_AROUND_RING;
    return op;
}

/* Each rank sends a token once to every other device that has an expert of its choice, as narrow as those
 * compute, and gets 16-bit sums back. */
static void add_exchange(expansion *x) {
    const pt_block *b = x->block;
    double devices = x->devices, width = b->latent_width ? b->latent_width : x->part->model->hidden;
    double receivers = pt_others_chosen(devices, b->top_k);
    double narrowing = pt_format_math(b->formats[PT_ROLE_EXPERT_UP]) > PT_MATH_F16 ? 0.5 : 1;
    add_transfer(x, "all_to_all", PT_PER_TOKEN, narrowing * receivers * width / devices)->pattern = PT_TO_ALL;
    add_transfer(x, "all_to_all", PT_PER_TOKEN, receivers * width / devices)->pattern = PT_TO_ALL;
}

/* Unless tokens are sent to their experts, every device has them all, and the sums are all that moves. */
static void add_collectives(expansion *x) {
    const pt_block *b = x->block;
    const pt_model *model = x->part->model;
    double hidden = model->hidden, groups = x->part->place.degrees.expert_parallel;
    if (x->setup->data_parallel_attention && groups > 1 && groups == x->devices) {
        add_exchange(x);
        return;
    }
    if (x->devices == 1 || b->kind == PT_BLOCK_LAYER_INPUT) return;
    double others = (x->devices - 1) / x->devices;
    if (b->kind != PT_BLOCK_HEAD) /* a ring: reduce-scatter, then all-gather */
        add_transfer(x, "all_reduce", PT_PER_TOKEN, 2 * others * hidden);
    else if (x->part->roles & PT_ROLE_BIT(PT_ROLE_HEAD))
        add_transfer(x, "all_gather", PT_PER_OUTPUT, others * model->vocab);
}

static expansion expansion_of(const pt_placement *p, pt_ops *ops, const pt_part *part, double count) {
    return (expansion){
        p,    &p->setup, ops, part, part->block, count, part->place.degrees.tensor_parallel, PT_ANY_SLICE,
        false};
}

static void add_part(expansion x) {
    pt_tensors tensors;
    pt_block_tensors(x.part->model, x.block, &tensors);
    for (const pt_tensor *tensor = tensors.at; tensor < tensors.at + tensors.count; tensor++) {
        if (tensor->role == PT_ROLE_OUT && pt_part_is_home(x.part)) {
            add_attention(x, PT_DECODES);
            add_attention(x, PT_PREFILLS);
        }
        if (x.part->roles & PT_ROLE_BIT(tensor->role)) add_tensor(&x, tensor);
    }
    add_collectives(&x);
}

/* A draft reads a prompt once, and makes a pass for each token that it proposes. */
static void add_draft_part(expansion x) {
    int first = x.ops->count;
    x.kinds = PT_PREFILLS;
    add_part(x);
    x.kinds = PT_DECODES;
    x.count *= x.setup->speculation.draft_tokens;
    add_part(x);
    if (x.block->kind == PT_BLOCK_HEAD && !x.setup->pools[x.part->place.pool].engine.traits->is_roofline)
        add_op(&x, "host", PT_OP_HOST, PT_PER_SEQUENCE, 1);
    for (int i = first; i < x.ops->count; i++) x.ops->at[i].group = PT_GROUP_DRAFT;
}

/* Stages run one after another, so an op takes as long in any of them. */
static bool run_alike(pt_place a, pt_place b) {
    return a.pool == b.pool && memcmp(&a.degrees, &b.degrees, sizeof a.degrees) == 0;
}

/* How often a token meets the part, over all stages; 0 if an earlier stage has it, and was given them all. */
static int count_in_all_stages(const pt_placement *p, const pt_part *part) {
    int count = 0;
    for (const pt_part *other = p->parts; other < p->parts + p->part_count; other++) {
        if (other->block != part->block || other->roles != part->roles) continue;
        if (!run_alike(other->place, part->place)) continue;
        if (other < part) return 0;
        count += other->count;
    }
    return count * pt_block_passes(part->block);
}

/* Each device that sends has its share of the residual stream. */
static void add_crossings(const pt_placement *p, pt_ops *ops) {
    pt_op *op = NULL;
    for (int i = 0; i < p->crossing_count; i++) {
        const pt_crossing *c = &p->crossings[i];
        if (op && run_alike(c[-1].from, c->from) && run_alike(c[-1].to, c->to)) {
            op->count += c->count;
            continue;
        }
        pt_part sender = {p->model, &p->model->head, .place = c->from};
        expansion x = expansion_of(p, ops, &sender, c->count);
        bool leaves_pool = c->from.pool != c->to.pool;
        op = add_transfer(&x, leaves_pool ? "pool_handover" : "stage_handover", PT_PER_TOKEN,
                          pt_stream_elements(p->model, &p->model->head) / x.devices);
        op->pattern = PT_TO_NEIGHBOUR;
        op->far_pool = c->to.pool;
        if (op->far_pool == PT_HOST_POOL) { /* a link to the host is the host's, either way */
            op->far_pool = op->pool;
            op->pool = PT_HOST_POOL;
        }
        op->span = leaves_pool ? 2 : (int)pt_max(2, (int64_t)op->devices * p->setup.pipeline_parallel);
    }
}

/* The engine's own work on a step: scheduling and sampling. */
static void add_host(const pt_placement *p, pt_ops *ops) {
    const pt_part *head = &p->parts[p->part_count - 1];
    while (pt_part_drafts(p, head)) head--;
    expansion x = expansion_of(p, ops, head, 1);
    if (!p->setup.pools[head->place.pool].engine.traits->is_roofline)
        add_op(&x, "host", PT_OP_HOST, PT_PER_SEQUENCE, 1);
}

static bool make_room(pt_ops *ops, int more) {
    if (ops->count + more <= ops->capacity) return true;
    int capacity = 2 * ops->count + more;
    pt_op *at = realloc(ops->at, (size_t)capacity * sizeof *at);
    if (!at) return false;
    ops->at = at;
    ops->capacity = capacity;
    return true;
}

bool pt_expand(const pt_placement *p, pt_ops *ops) {
    *ops = (pt_ops){0};
    for (const pt_part *part = p->parts; part < p->parts + p->part_count; part++) {
        int count = count_in_all_stages(p, part);
        if (!count) continue;
        if (!make_room(ops, 2 * MAX_PART_OPS)) return false;
        int first = ops->count;
        (pt_part_drafts(p, part) ? add_draft_part : add_part)(expansion_of(p, ops, part, count));
        if (!pt_is_uploaded(&p->setup, part->block, part->place)) continue;
        if (!make_room(ops, PT_UPLOAD_OPS * (ops->count - first))) return false;
        pt_add_uploads(ops, first);
    }
    if (!make_room(ops, p->crossing_count + 1)) return false;
    add_crossings(p, ops);
    add_host(p, ops);
    return true;
}
