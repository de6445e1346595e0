#include "measure/token_graph.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "measure/token_nodes.h"

/* Layers that are equal in every size and format. A few of them can stand for all. */
typedef struct {
    int first, count, kept, written;
    double read_bytes; /* of one, in a step */
} layer_kind;

typedef struct {
    const pt_model *model;
    const pt_token_case *token;
    int kind_count, kind_of[PT_MAX_LAYERS];
    layer_kind kinds[PT_MAX_LAYERS];
} selection;

static bool check_case(const pt_token_case *token, pt_error *error) {
    if ((int64_t)token->batch * token->q_len > PT_MAX_STEP_TOKENS)
        return pt_refuse(error, "batch", "times `q_len` is %lld; a whole step takes at most %d new tokens",
                         (long long)token->batch * token->q_len, PT_MAX_STEP_TOKENS);
    return token->q_len <= token->kv_len ||
           pt_refuse(error, "q_len", "(%d) is more than `kv_len` (%d), which includes the new tokens",
                     token->q_len, token->kv_len);
}

static void sort_layers(selection *s) {
    const pt_layer *layers = s->model->layers;
    for (int layer = 0; layer < s->model->layer_count; layer++) {
        int kind = 0;
        while (kind < s->kind_count &&
               memcmp(&layers[s->kinds[kind].first], &layers[layer], sizeof *layers) != 0)
            kind++;
        if (kind == s->kind_count) s->kinds[s->kind_count++].first = layer;
        s->kinds[kind].kept = ++s->kinds[kind].count;
        s->kind_of[layer] = kind;
    }
}

/* Runs the first `kept` layers of each kind. `graph` has room for all. */
static void write_graph(selection *s, double head_bytes, pt_graph *graph) {
    const pt_token_case *token = s->token;
    *graph = (pt_graph){token->batch, token->q_len, token->kv_len, .model_layers = s->model->layer_count};
    pt_node_writer ends = {graph, s->model, .kv = token->kv, .layer = -1, .repeats = 1}, writer = ends;
    for (int kind = 0; kind < s->kind_count; kind++) s->kinds[kind].written = 0;

    int stream = writer.normed = pt_write_embedding(&ends);
    for (int layer = 0; layer < s->model->layer_count; layer++) {
        layer_kind *kind = &s->kinds[s->kind_of[layer]];
        if (kind->written++ >= kind->kept) continue;
        writer.layer = graph->layers++;
        writer.repeats = (double)kind->count / kind->kept;
        stream = pt_write_layer(&writer, &s->model->layers[layer], stream);
    }
    pt_write_head(&ends, stream, head_bytes);
}

static void weigh_kinds(selection *s, const pt_graph *whole) {
    for (const pt_node *node = whole->nodes; node < whole->nodes + whole->node_count; node++) {
        if (node->layer < 0) continue;
        layer_kind *kind = &s->kinds[s->kind_of[node->layer]];
        kind->read_bytes += pt_node_read_bytes(whole, node, NULL) / kind->count;
    }
}

/* One of each kind, and then always one more of the kind whose layers each stand for most. Returns
 * the bytes that they read. */
static double keep_few(selection *s, double cold_bytes) {
    double bytes = 0;
    for (int i = 0; i < s->kind_count; i++) {
        s->kinds[i].kept = 1;
        bytes += s->kinds[i].read_bytes;
    }
    for (int kept = s->kind_count; kept < s->model->layer_count; kept++) {
        if (s->token->layers ? kept >= s->token->layers : bytes >= cold_bytes) break;
        layer_kind *next = s->kinds;
        for (layer_kind *kind = s->kinds; kind < s->kinds + s->kind_count; kind++)
            if (kind->count * next->kept > next->count * kind->kept) next = kind;
        next->kept++;
        bytes += next->read_bytes;
    }
    return bytes;
}

static bool check_caches(const pt_graph *graph, pt_error *error) {
    for (const pt_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        const pt_attention_shape *shape = &node->shape;
        if (node->kind != PT_NODE_ATTEND) continue;
        if (shape->storage == PT_STORAGE_Q8_0 &&
            (shape->head_dim % PT_Q8_0_VALUES || shape->v_dim % PT_Q8_0_VALUES))
            return pt_refuse(
                error, "kv",
                "q8_0 holds blocks of %d, and this model's keys and values are %d and %d wide; use f16",
                PT_Q8_0_VALUES, shape->head_dim, shape->v_dim);
        if (!pt_attention_shape_check(shape, error)) return false;
    }
    return true;
}

static bool check_room(const pt_graph *graph, const pt_token_case *token, pt_token_room room,
                       pt_error *error) {
    double bytes = pt_graph_held_bytes(graph);
    return bytes <= room.most_bytes ||
           pt_refuse(
               error, "kv_len",
               "%d needs %.3g GiB of memory for %d of the model's %d layers, and there is room for %.3g "
               "GiB; lower `kv_len`%s or `batch`, or choose smaller `weights`",
               graph->kv_len, bytes / PT_GIB, graph->layers, graph->model_layers, room.most_bytes / PT_GIB,
               token->layers ? ", `timed_layers`" : "");
}

static bool fill_graph(selection *s, pt_token_room room, pt_graph *graph, pt_error *error) {
    sort_layers(s);
    write_graph(s, INFINITY, graph);
    if (!check_caches(graph, error)) return false;
    int asked = s->token->layers;
    if (asked ? asked < s->model->layer_count : pt_graph_held_bytes(graph) > room.whole_bytes) {
        weigh_kinds(s, graph);
        double bytes = keep_few(s, room.cold_bytes);
        write_graph(s, room.cold_bytes, graph);
        graph->may_be_cached = graph->layers < graph->model_layers && bytes < room.cold_bytes;
    }
    return check_room(graph, s->token, room, error);
}

pt_graph *pt_token_graph(const pt_model *model, const pt_token_case *token, pt_token_room room,
                         pt_error *error) {
    if (!check_case(token, error)) return NULL;
    size_t blocks = 0;
    for (pt_walk at = {0}; pt_walk_next(model, &at);) blocks++;
    pt_graph *graph = calloc(1, sizeof *graph + blocks * PT_MAX_BLOCK_NODES * sizeof(pt_node));
    selection *s = calloc(1, sizeof *s);
    bool ok = (graph && s) || pt_fail_memory(error);
    if (ok) {
        s->model = model;
        s->token = token;
        ok = fill_graph(s, room, graph, error);
    }
    free(s);
    if (ok) return graph;
    free(graph);
    return NULL;
}
