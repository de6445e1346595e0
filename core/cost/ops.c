#include "cost/ops.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_BLOCK_OPS = 24, ACT = PT_ACTIVATION_BYTES };
enum { WEIGHTS = PT_TRAFFIC_WEIGHTS, KV = PT_TRAFFIC_KV, ACTIVATIONS = PT_TRAFFIC_ACTIVATIONS };

/* A round over PCIe or a network takes about six times as long as one over NVLink. */
static const double FAST_LINK_BYTES_PER_S = 100e9, SLOW_LINK_LATENCIES = 6;

typedef struct {
    const pt_model *model;
    const pt_setup *setup;
    pt_ops *ops;
    pt_warnings *warnings;
    bool prefill;
    double devices; /* of one stage */
    const pt_block *block;
    double count;
} expansion;

static pt_group block_group(const pt_block *block) {
    if (pt_block_attends(block)) return PT_GROUP_ATTENTION;
    if (pt_block_recurs(block)) return PT_GROUP_RECURRENT;
    if (block->kind == PT_BLOCK_MLP || block->kind == PT_BLOCK_EXPERTS) return PT_GROUP_FEED_FORWARD;
    return block->kind == PT_BLOCK_HEAD ? PT_GROUP_HEAD : PT_GROUP_EMBEDDINGS;
}

static void set_math(const expansion *x, pt_op *op, pt_math math) {
    op->math = math;
    op->flops_per_s = x->setup->hardware.flops_per_s[pt_hardware_math(&x->setup->hardware, math)];
}

static pt_op *add_op(expansion *x, const char *name, pt_op_kind kind, pt_per flops_per,
                     double devices_sharing) {
    assert(x->ops->count < x->ops->capacity);
    pt_op *op = &x->ops->at[x->ops->count++];
    *op = (pt_op){
        .name = name,
        .block = x->block,
        .kind = kind,
        .group = block_group(x->block),
        .count = x->count,
        .flops_per = flops_per,
        .devices_sharing = devices_sharing,
        .bytes_per_s = x->setup->hardware.bytes_per_s,
    };
    set_math(x, op, PT_MATH_F16);
    return op;
}

static void times(pt_op *op, double value, const char *label) {
    pt_factor *slot = op->factors;
    while (slot->label) slot++;
    assert(slot + 1 < op->factors + PT_COUNT(op->factors));
    op->flops = slot == op->factors ? value : op->flops * value;
    *slot = (pt_factor){value, label};
}

/* Only each sequence's last token goes through the head. */
static pt_per per_token(const expansion *x) {
    return x->block->kind == PT_BLOCK_HEAD ? PT_PER_SEQUENCE : PT_PER_TOKEN;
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
    pt_reach reach = {b->chunked ? PT_REACH_CHUNK : PT_REACH_WINDOW, b->window, !x->setup->flash_attention};
    if (b->index_top_k && (!b->window || b->index_top_k < b->window))
        reach = (pt_reach){PT_REACH_CHOSEN, b->index_top_k, reach.square};
    return reach;
}

/* Prefill expands every latent vector that it attends to, the cached ones too. */
static void expand_for_each_key(const expansion *x, pt_op *op, pt_role role) {
    op->flops_per = PT_PER_KEY;
    op->reach = block_reach(x);
    op->bytes[ACTIVATIONS][PT_PER_KEY] = op->bytes[ACTIVATIONS][PT_PER_TOKEN] - ACT * x->block->kv_rank;
    op->bytes[ACTIVATIONS][PT_PER_TOKEN] = 0;
    if (role == PT_ROLE_K_UP) /* V's half of the product shares this read */
        op->bytes[cache_traffic(x)][PT_PER_KEY] += cache_bytes(x, pt_block_cache_elements(x->block));
}

static void add_product(expansion *x, const pt_tensor *tensor) {
    pt_split split = pt_roles[tensor->role].split;
    double shards = pt_shards(x->setup, x->block, split),
           weight_bytes = pt_tensor_bytes(x->block, tensor) / shards;
    pt_op *op = add_op(x, pt_roles[tensor->role].name, PT_OP_LINEAR, per_token(x), shards);
    times(op, 2, "");
    times(op, tensor->columns, "in");
    times(op, tensor->rows, "out");

    /* Routers are stored wide to keep their choices stable, not to be computed so. */
    bool is_router = tensor->role == PT_ROLE_ROUTER || tensor->role == PT_ROLE_SHARED_ROUTER;
    if (!is_router) set_math(x, op, pt_format_math(x->block->formats[tensor->role]));
    op->quantised = pt_format_is_quantised(x->block->formats[tensor->role]);
    op->routes = tensor->role == PT_ROLE_ROUTER;

    double whole = split == PT_SPLIT_COLUMNS ? tensor->rows : tensor->columns;
    double divided = tensor->rows + tensor->columns - whole;
    if (pt_role_is_routed(tensor->role)) {
        times(op, op->top_k = tensor->copies_used, "experts");
        op->bytes[WEIGHTS][PT_PER_EXPERT] = weight_bytes / (op->experts = tensor->copies);
        whole /= x->setup->expert_parallel; /* a device sees only the tokens sent to its experts */
    } else {
        op->bytes[WEIGHTS][PT_PER_STEP] = weight_bytes;
    }
    op->bytes[ACTIVATIONS][op->flops_per] = ACT * tensor->copies_used * (whole + divided / shards);
    if (x->prefill && (tensor->role == PT_ROLE_K_UP || tensor->role == PT_ROLE_V_UP))
        expand_for_each_key(x, op, tensor->role);
}

static void add_lookup(expansion *x, const pt_tensor *tensor) {
    double shards = pt_shards(x->setup, x->block, pt_roles[tensor->role].split);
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
    op->reach = block_reach(x);
    if (x->setup->kv.type == PT_F32) set_math(x, op, PT_MATH_F32);
    times(op, 2, "");
    times(op, b->heads, "heads");
    times(op, width, "wide");
    op->bytes[ACTIVATIONS][PT_PER_TOKEN] = ACT * b->heads * width / x->devices;
    if (b->kind == PT_BLOCK_LATENT && x->prefill)
        op->bytes[ACTIVATIONS][PT_PER_KEY] = op->bytes[ACTIVATIONS][PT_PER_TOKEN];
    else
        op->bytes[cache_traffic(x)][PT_PER_KEY] =
            cache_bytes(x, cached_elements) / pt_shards(x->setup, b, PT_SPLIT_KV_HEADS);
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

static void add_attention(expansion *x) {
    const pt_block *b = x->block;
    if (b->index_heads) add_indexer(x);

    /* Latent decode folds the up-projections into the query and the output, and attends to the cache as it
     * is. */
    bool absorbed = b->kind == PT_BLOCK_LATENT && !x->prefill;
    double k_width = absorbed ? b->kv_rank + b->rope_dim : b->head_dim,
           v_width = absorbed ? b->kv_rank : b->v_dim;
    double stored_heads = absorbed ? 1 : b->kv_heads;
    if (x->setup->flash_attention) {
        pt_op *op = add_pair_product(x, "attention", k_width + v_width, pt_block_cache_elements(b));
        op->softmax_flops = 3.0 * b->heads;
        return;
    }
    double score_bytes = ACT * b->heads / x->devices;
    add_pair_product(x, "attention_scores", k_width, stored_heads * k_width)
        ->bytes[ACTIVATIONS][PT_PER_PAIR] = score_bytes;
    pt_op *softmax = add_op(x, "softmax", PT_OP_OTHER, PT_PER_PAIR, x->devices);
    softmax->reach = block_reach(x);
    times(softmax, 3, "");
    times(softmax, b->heads, "heads");
    softmax->bytes[ACTIVATIONS][PT_PER_PAIR] = 2 * score_bytes;
    add_pair_product(x, "attention_values", v_width, stored_heads * v_width)
        ->bytes[ACTIVATIONS][PT_PER_PAIR] = score_bytes;
}

/* The convolution, or the recurrence: each reads and writes its state once a step, however many tokens. */
static void add_stateful(expansion *x, const pt_tensor *tensor) {
    const pt_block *b = x->block;
    bool is_conv = tensor->role == PT_ROLE_CONV;
    double channels = pt_block_conv_channels(b);
    double state = is_conv ? channels * (b->conv_kernel - 1) : pt_block_state_elements(b);
    pt_op *op = add_op(x, is_conv ? "convolution" : "state_update", PT_OP_OTHER, PT_PER_TOKEN, x->devices);
    /* A state element is decayed, added to and read out; the delta rule also looks the key up first. */
    times(op, is_conv ? 2 : b->kind == PT_BLOCK_DELTANET ? 7 : 5, "");
    times(op, is_conv ? channels * b->conv_kernel : state, is_conv ? "taps" : "state elements");
    op->bytes[WEIGHTS][PT_PER_STEP] = pt_tensor_bytes(b, tensor) / x->devices;
    op->bytes[ACTIVATIONS][PT_PER_TOKEN] = 2 * ACT * channels / x->devices;
    if (x->setup->kv_cache) op->bytes[KV][PT_PER_SEQUENCE] = 2 * PT_STATE_BYTES * state / x->devices;
}

/* Each device sends `elements` for each token over the slowest link among `spanned` devices. */
static pt_op *add_transfer(expansion *x, const char *name, pt_per per, double elements, int spanned) {
    pt_op *op = add_op(x, name, PT_OP_LINK, per, 1);
    op->group = PT_GROUP_COMMUNICATION;
    op->bytes[ACTIVATIONS][per] = ACT * elements;
    op->bytes_per_s = pt_hardware_link(&x->setup->hardware, spanned, x->warnings);
    op->link_rounds = log2(spanned) * (op->bytes_per_s < FAST_LINK_BYTES_PER_S ? SLOW_LINK_LATENCIES : 1);
    return op;
}

static void add_communication(expansion *x) {
    const pt_block *b = x->block;
    int devices = x->setup->tensor_parallel, stages = x->setup->pipeline_parallel;
    double hidden = x->model->hidden, others = (devices - 1) / x->devices, groups = x->setup->expert_parallel;
    if (b->experts && groups > 1) { /* out to the chosen experts' devices, and back */
        double sent = b->top_k * (b->latent_width ? b->latent_width : hidden) / groups;
        add_transfer(x, "all_to_all", PT_PER_TOKEN, 2 * sent * (groups - 1) / groups, devices);
    }
    if (devices > 1 && b->kind == PT_BLOCK_HEAD)
        add_transfer(x, "all_gather", PT_PER_SEQUENCE, others * x->model->vocab, devices);
    else if (devices > 1 && b->kind != PT_BLOCK_LAYER_INPUT) /* a ring: reduce-scatter, then all-gather */
        add_transfer(x, "all_reduce", PT_PER_TOKEN, 2 * others * hidden, devices);
    if (stages > 1 && b->kind == PT_BLOCK_HEAD)
        add_transfer(x, "stage_handover", PT_PER_TOKEN, hidden / devices, devices * stages)->count =
            stages - 1;
}

static void expand_block(expansion *x) {
    pt_tensors tensors;
    pt_block_tensors(x->model, x->block, &tensors);
    for (const pt_tensor *tensor = tensors.at; tensor < tensors.at + tensors.count; tensor++) {
        if (tensor->role == PT_ROLE_OUT) add_attention(x);
        switch (pt_roles[tensor->role].use) {
        case PT_USE_PRODUCT: add_product(x, tensor); break;
        case PT_USE_LOOKUP: add_lookup(x, tensor); break;
        case PT_USE_NORM: add_norm(x, tensor); break;
        case PT_USE_OTHER:
            if (pt_block_recurs(x->block)) add_stateful(x, tensor);
            break;
        }
    }
    add_communication(x);
    if (x->block->kind == PT_BLOCK_HEAD && !x->setup->engine.is_roofline)
        add_op(x, "host", PT_OP_HOST, PT_PER_SEQUENCE, 1);
}

bool pt_expand(const pt_deployment *d, bool prefill, pt_ops *ops, pt_warnings *warnings) {
    *ops = (pt_ops){.capacity = d->part_count * MAX_BLOCK_OPS};
    ops->at = malloc((size_t)ops->capacity * sizeof *ops->at);
    if (!ops->at) return false;

    expansion x = {d->model, &d->setup, ops, warnings, prefill, .devices = d->setup.tensor_parallel};
    for (const pt_distinct_block *part = d->parts; part < d->parts + d->part_count; part++) {
        x.block = part->block;
        x.count = part->count;
        expand_block(&x);
    }
    return true;
}
