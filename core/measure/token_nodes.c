#include "measure/token_nodes.h"

#include <math.h>
#include <stdio.h>

#include "model/tensors.h"

static pt_node *node_at(const pt_node_writer *w, int index) {
    return &w->graph->nodes[index];
}

static int last(const pt_node_writer *w) {
    return w->graph->node_count - 1;
}

static pt_node *add(pt_node_writer *w, pt_node_kind kind, const char *name, int input, int width) {
    pt_node *node = node_at(w, w->graph->node_count++);
    *node = (pt_node){.kind = kind,
                      .input = input,
                      .second = PT_NO_NODE,
                      .picks = PT_NO_NODE,
                      .width = width,
                      .parts = 1,
                      .layer = w->layer,
                      .repeats = w->repeats};
    snprintf(node->name, sizeof node->name, "%s", name);
    return node;
}

static void seed(pt_node_writer *w, pt_node *node, pt_type type, int copies, int rows, int columns) {
    node->weights = (pt_seeded){type, copies, rows, columns, 2 * (uint32_t)last(w) + 1};
}

static int lookup(pt_node_writer *w, pt_role role, int width, int addend) {
    pt_node *node = add(w, PT_NODE_LOOKUP, pt_roles[role].name, PT_NO_NODE, width);
    node->second = addend;
    seed(w, node, w->block->formats[role].type, 1, pt_graph_tokens(w->graph), width);
    return last(w);
}

static int norm(pt_node_writer *w, int input, int parts) {
    pt_node *node = add(w, PT_NODE_NORM, "norm", input, node_at(w, input)->width);
    node->parts = parts;
    seed(w, node, PT_F32, 1, 1, node->width / parts);
    return last(w);
}

static pt_node *add_product(pt_node_writer *w, pt_role role, int input, int parts, int copies, int rows,
                            int columns, bool has_bias) {
    pt_node *node = add(w, PT_NODE_PRODUCT, pt_roles[role].name, input, parts * rows);
    node->parts = parts;
    node->scale = 1 / sqrtf((float)columns);
    seed(w, node, w->block->formats[role].type, copies, rows, columns);
    if (has_bias) node->bias = (pt_seeded){PT_F32, copies, 1, rows, node->weights.seed + 1};
    return node;
}

static int product(pt_node_writer *w, pt_role role, int input, int rows, bool has_bias) {
    add_product(w, role, input, 1, 1, rows, node_at(w, input)->width, has_bias);
    return last(w);
}

static int product_by_head(pt_node_writer *w, pt_role role, int input, int rows) {
    int heads = w->block->heads;
    add_product(w, role, input, heads, heads, rows, node_at(w, input)->width / heads, false);
    return last(w);
}

static int product_by_pick(pt_node_writer *w, pt_role role, int input, int picks, int rows, int columns) {
    const pt_node *route = node_at(w, picks);
    add_product(w, role, input, route->parts, route->slots, rows, columns, w->block->bias)->picks = picks;
    return last(w);
}

static int activate(pt_node_writer *w, int gate, int gated) {
    int width = node_at(w, gated == PT_NO_NODE ? gate : gated)->width;
    add(w, PT_NODE_ACTIVATE, "activation", gate, width)->second = gated;
    return last(w);
}

static int rotate(pt_node_writer *w, int input, int before, int heads) {
    int width = node_at(w, input)->width + (before == PT_NO_NODE ? 0 : node_at(w, before)->width);
    pt_node *node = add(w, PT_NODE_ROTATE, "rotary", input, width);
    node->second = before;
    node->parts = heads;
    return last(w);
}

/* A product or a sum that was only just written takes the addition on, which spares a GPU one dispatch. */
static int plus(pt_node_writer *w, int input, int addend) {
    pt_node *node = node_at(w, input);
    bool can_add = node->kind == PT_NODE_PRODUCT || node->kind == PT_NODE_SUM;
    if (!can_add || input != last(w) || node->second != PT_NO_NODE)
        node = add(w, PT_NODE_SUM, "residual", input, node->width);
    node->second = addend;
    return last(w);
}

/* The cache rolls, so it holds only what a window can still see. */
static int attend(pt_node_writer *w, int queries, int keys, int values, int kv_heads, int v_dim) {
    const pt_graph *graph = w->graph;
    int window = w->block->window, heads = w->block->heads;
    pt_attention_shape shape = {
        .batch = graph->batch,
        .q_heads = heads,
        .kv_heads = kv_heads,
        .q_len = graph->q_len,
        .kv_len = window ? (int)pt_min(graph->kv_len, (int64_t)window + graph->q_len - 1) : graph->kv_len,
        .head_dim = node_at(w, queries)->width / heads,
        .v_dim = v_dim,
        .storage = w->kv,
        .causal = true,
        .window = window < graph->kv_len ? window : 0};

    bool has_values = values != PT_NO_NODE;
    pt_node *cache =
        add(w, PT_NODE_APPEND, "cache_append", keys, kv_heads * (shape.head_dim + has_values * v_dim));
    cache->second = values;
    cache->shape = shape;
    seed(w, cache, pt_storage_type(w->kv), shape.batch * kv_heads, shape.kv_len, shape.head_dim);
    if (has_values)
        cache->values =
            (pt_seeded){cache->keys.type, cache->keys.copies, shape.kv_len, v_dim, cache->keys.seed + 1};

    pt_node *node = add(w, PT_NODE_ATTEND, "attention", queries, heads * v_dim);
    node->second = last(w) - 1;
    node->parts = heads;
    node->shape = shape;
    node->scale = 1 / sqrtf((float)shape.head_dim);
    return last(w);
}

static int attention_output(pt_node_writer *w, int x, int heads_out) {
    const pt_block *b = w->block;
    if (b->gated)
        heads_out = activate(w, product(w, PT_ROLE_Q, x, b->heads * b->head_dim, b->bias), heads_out);
    if (b->gate_dim)
        heads_out =
            activate(w, product(w, PT_ROLE_ATTENTION_GATE, x, b->heads * b->gate_dim, false), heads_out);
    return product(w, PT_ROLE_OUT, heads_out, w->model->hidden, b->out_bias);
}

static int attention(pt_node_writer *w, int x) {
    const pt_block *b = w->block;
    int q = product(w, PT_ROLE_Q, x, b->heads * b->head_dim, b->bias);
    int k = product(w, PT_ROLE_K, x, b->kv_heads * b->head_dim, b->bias);
    int v = b->k_is_v ? k : product(w, PT_ROLE_V, x, b->kv_heads * b->v_dim, b->bias);
    if (b->qk_norm) {
        bool is_whole = b->qk_norm == PT_QK_NORM_PER_HEAD;
        q = norm(w, q, is_whole ? 1 : b->heads);
        k = norm(w, k, is_whole ? 1 : b->kv_heads);
    }
    if (!w->model->embedding.table_rows) { /* which would be learned positions */
        q = rotate(w, q, PT_NO_NODE, b->heads);
        k = rotate(w, k, PT_NO_NODE, b->kv_heads);
    }
    return attention_output(w, x, attend(w, q, k, v, b->kv_heads, b->v_dim));
}

/* As engines decode it: K's up-projection is folded into each query, and V's is applied to each output. */
static int latent_attention(pt_node_writer *w, int x) {
    const pt_block *b = w->block;
    pt_role q_role = b->q_rank ? PT_ROLE_Q_UP : PT_ROLE_Q;
    int narrow = b->q_rank ? product(w, PT_ROLE_Q_DOWN, x, b->q_rank, b->bias) : x;
    int k = product(w, PT_ROLE_KV_DOWN, x, b->kv_rank, b->bias);
    int k_turned = b->rope_dim ? product(w, PT_ROLE_KV_DOWN, x, b->rope_dim, b->bias) : PT_NO_NODE;
    k = norm(w, k, 1);
    if (b->q_rank) narrow = norm(w, narrow, 1);

    int q = product(w, q_role, narrow, b->heads * (b->head_dim - b->rope_dim), false);
    int q_turned = b->rope_dim ? product(w, q_role, narrow, b->heads * b->rope_dim, false) : PT_NO_NODE;
    q = product_by_head(w, PT_ROLE_K_UP, q, b->kv_rank);
    if (b->rope_dim) {
        q = rotate(w, q_turned, q, b->heads);
        k = rotate(w, k_turned, k, 1);
    }
    int latent = attend(w, q, k, PT_NO_NODE, 1, b->kv_rank);
    return attention_output(w, x, product_by_head(w, PT_ROLE_V_UP, latent, b->v_dim));
}

/* The up and down roles follow `gate` in their enum. */
static int mlp(pt_node_writer *w, pt_role gate, int x, int width, bool has_bias) {
    int gates = w->block->gated ? product(w, gate, x, width, has_bias) : PT_NO_NODE;
    int up = product(w, gate + 1, x, width, has_bias);
    int inner = w->block->gated ? activate(w, gates, up) : activate(w, up, PT_NO_NODE);
    return product(w, gate + 2, inner, w->model->hidden, has_bias);
}

static int routed_experts(pt_node_writer *w, int x) {
    const pt_block *b = w->block;
    int scores = product(w, PT_ROLE_ROUTER, x, b->experts, b->router_bias);
    pt_node *route = add(w, PT_NODE_ROUTE, "routing", scores, 2 * b->top_k);
    route->parts = b->top_k;
    route->slots = (int)pt_min(b->experts, (int64_t)pt_graph_tokens(w->graph) * b->top_k);
    int picks = last(w);

    if (b->latent_width) x = product(w, PT_ROLE_LATENT_IN, x, b->latent_width, b->shared_bias);
    int outer = node_at(w, x)->width;
    int gates = b->gated ? product_by_pick(w, PT_ROLE_EXPERT_GATE, x, picks, b->width, outer) : PT_NO_NODE;
    int up = product_by_pick(w, PT_ROLE_EXPERT_UP, x, picks, b->width, outer);
    int inner = b->gated ? activate(w, gates, up) : activate(w, up, PT_NO_NODE);
    int down = product_by_pick(w, PT_ROLE_EXPERT_DOWN, inner, picks, outer, b->width);
    add(w, PT_NODE_SUM, "routing", down, outer)->picks = picks;

    int out = b->latent_norm ? norm(w, last(w), 1) : last(w);
    return b->latent_width ? product(w, PT_ROLE_LATENT_OUT, out, w->model->hidden, b->shared_bias) : out;
}

static int experts(pt_node_writer *w, int x) {
    const pt_block *b = w->block;
    int routed = routed_experts(w, x);
    if (!b->shared_width) return routed;
    int shared = mlp(w, PT_ROLE_SHARED_GATE, x, b->shared_width, b->shared_bias);
    if (b->shared_router) shared = activate(w, product(w, PT_ROLE_SHARED_ROUTER, x, 1, false), shared);
    return plus(w, shared, routed);
}

/* A block's first norm is of its input, and any others are of its output. One with no norm runs beside the
 * block before it, on the same input. */
static int write_block(pt_node_writer *w, int stream) {
    const pt_block *b = w->block;
    if (b->norms) w->normed = norm(w, stream, 1);
    int x = w->normed;
    int out = b->kind == PT_BLOCK_ATTENTION ? attention(w, x)
              : b->kind == PT_BLOCK_LATENT  ? latent_attention(w, x)
              : b->kind == PT_BLOCK_EXPERTS ? experts(w, x)
                                            : mlp(w, PT_ROLE_GATE, x, b->width, b->bias);
    for (int i = 1; i < b->norms; i++) out = norm(w, out, 1);
    return plus(w, out, stream);
}

int pt_write_layer(pt_node_writer *w, const pt_layer *layer, int stream) {
    for (w->block = layer->blocks; w->block < layer->blocks + layer->count; w->block++)
        if (!w->block->for_images) stream = write_block(w, stream);
    return stream;
}

int pt_write_embedding(pt_node_writer *w) {
    const pt_block *b = w->block = &w->model->embedding;
    int hidden = w->model->hidden,
        stream = lookup(w, PT_ROLE_EMBEDDING, b->width ? b->width : hidden, PT_NO_NODE);
    if (b->width) stream = product(w, PT_ROLE_EMBEDDING_PROJ, stream, hidden, false);
    if (b->table_rows) stream = lookup(w, PT_ROLE_POSITION, hidden, stream);
    return b->norms ? norm(w, stream, 1) : stream;
}

void pt_write_head(pt_node_writer *w, int stream, double most_bytes) {
    const pt_block *b = w->block = &w->model->head;
    if (b->norms) stream = norm(w, stream, 1);
    if (b->width) stream = product(w, PT_ROLE_EMBEDDING_PROJ, stream, b->width, false);
    double row_bytes = pt_format_bytes(b->formats[PT_ROLE_HEAD], 1, node_at(w, stream)->width);
    int rows = (int)fmin(w->model->vocab, ceil(most_bytes / row_bytes));
    node_at(w, product(w, PT_ROLE_HEAD, stream, rows, b->bias))->repeats = (double)w->model->vocab / rows;
}
