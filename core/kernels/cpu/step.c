#include "kernels/cpu/step.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "attention/pages.h"
#include "base/clock.h"
#include "kernels/cpu/nodes.h"

enum { ALIGN_BYTES = 128, FILL_BYTES = 2 << 20 };

typedef struct {
    pt_cpu_node work;
    bool waits;     /* for all earlier nodes, before it starts */
    bool rounds;    /* its input, which no earlier product has */
    bool owns_plan; /* which later attention of the same shape shares */
} stage;

struct pt_cpu_step {
    const pt_graph *graph;
    const pt_cpu_weights *weights;
    int threads;
    char *memory; /* the outputs, and then everything else */
    size_t output_bytes, bytes;
    stage *stages;
    const float **outputs;
    double *seconds; /* [thread][node] */
};

/* Before there is memory, this only counts. */
static void *take(pt_cpu_step *step, uint64_t bytes) {
    size_t start = step->bytes;
    step->bytes += (bytes + ALIGN_BYTES - 1) / ALIGN_BYTES * ALIGN_BYTES;
    return step->memory && bytes ? step->memory + start : NULL;
}

static bool is_quantised_product(const pt_node *node) {
    return node->kind == PT_NODE_PRODUCT && pt_block_size_of(node->weights.type).values > 1;
}

/* The first product of an input rounds it, for itself and the others. The search ends at this one, if no
 * sooner. */
static void share_rounded_input(pt_cpu_step *step, int index) {
    const pt_node *nodes = step->graph->nodes;
    stage *own = &step->stages[index];
    int earlier = nodes[index].input;
    while (!is_quantised_product(&nodes[earlier]) || nodes[earlier].input != nodes[index].input) earlier++;
    own->rounds = earlier == index;
    size_t groups = (size_t)own->work.tokens * (size_t)(own->work.input_width / PT_GROUP_VALUES);
    own->work.rounded =
        own->rounds ? take(step, groups * sizeof(pt_input_group)) : step->stages[earlier].work.rounded;
}

static const float *output_of(const pt_cpu_step *step, int node) {
    return node == PT_NO_NODE ? NULL : step->outputs[node];
}

static int width_of(const pt_cpu_step *step, int node) {
    return node == PT_NO_NODE ? 0 : step->graph->nodes[node].width;
}

static int pairs_of(const pt_cpu_node *work) {
    return work->node->kind == PT_NODE_ROTATE ? work->input_width / work->node->parts / 2 : 0;
}

static void lay_out(pt_cpu_step *step) {
    const pt_graph *graph = step->graph;
    size_t tokens = (size_t)pt_graph_tokens(graph);
    step->bytes = 0;
    for (int i = 0; i < graph->node_count; i++)
        step->outputs[i] = step->stages[i].work.out =
            take(step, sizeof(float) * tokens * (size_t)width_of(step, i));
    step->output_bytes = step->bytes;

    for (int i = 0; i < graph->node_count; i++) {
        pt_cpu_node *work = &step->stages[i].work;
        const pt_node *node = work->node = &graph->nodes[i];
        work->tokens = (int)tokens;
        work->input = output_of(step, node->input);
        work->second = output_of(step, node->second);
        work->picks = output_of(step, node->picks);
        work->input_width = width_of(step, node->input);
        work->second_width = width_of(step, node->second);
        if (is_quantised_product(node)) share_rounded_input(step, i);
        work->angles = take(step, sizeof(pt_angle) * tokens * (size_t)pairs_of(work));
        work->bias = take(step, pt_seeded_bytes(&node->bias));
        work->weights = node->kind == PT_NODE_PRODUCT ? step->weights->nodes[i].panels
                                                      : take(step, pt_seeded_bytes(&node->weights));
    }
}

static void place_waits(pt_cpu_step *step) {
    int finished = 0; /* nodes that every thread is known to be through */
    for (int i = 0; i < step->graph->node_count; i++) {
        const pt_node *node = &step->graph->nodes[i];
        stage *own = &step->stages[i];
        own->waits = pt_max(pt_max(node->input, node->second), node->picks) >= finished;
        if (own->waits || own->rounds) finished = i; /* rounding ends with a wait of its own */
        if (node->kind == PT_NODE_ATTEND) finished = i + 1;
    }
}

static bool is_same_shape(const pt_attention_shape *a, const pt_attention_shape *b) {
    return a->q_heads == b->q_heads && a->kv_heads == b->kv_heads && a->kv_len == b->kv_len &&
           a->head_dim == b->head_dim && a->v_dim == b->v_dim && a->window == b->window;
}

static bool plan_attention(pt_cpu_step *step, stage *own, pt_cpu_options options, pt_error *error) {
    pt_cpu_node *work = &own->work;
    const pt_cpu_node *cache = &step->stages[work->node->second].work;
    work->problem = pt_node_attention(step->graph, work->node);
    work->problem.q.data = (float *)work->input;
    work->problem.k.data = cache->weights;
    work->problem.v.data = cache->bias ? cache->bias : cache->weights;
    work->problem.out.data = work->out;
    for (const stage *earlier = step->stages; earlier < own; earlier++)
        if (earlier->owns_plan && is_same_shape(&earlier->work.node->shape, &work->node->shape))
            work->plan = earlier->work.plan;
    own->owns_plan = !work->plan;
    if (own->owns_plan) work->plan = pt_cpu_plan_create(&work->node->shape, PT_KERNEL_FLASH, options, error);
    return work->plan;
}

/* For every thread of a team to call. */
static void fill(const pt_seeded *seeded, char *memory) {
    uint64_t bytes = pt_seeded_bytes(seeded);
#pragma omp for schedule(dynamic) nowait
    for (uint64_t first = 0; first < bytes; first += FILL_BYTES)
        pt_seeded_fill(seeded, first, (size_t)pt_min(FILL_BYTES, (int64_t)(bytes - first)), memory + first);
}

static bool prepare(pt_cpu_step *step, pt_cpu_options options, pt_error *error) {
    const pt_graph *graph = step->graph;
    lay_out(step);
    step->memory = pt_pages_allocate((double)step->bytes);
    if (!step->memory)
        return pt_fail(error, PT_UNAVAILABLE, "the step's %.3g GiB of caches could not be allocated",
                       (double)step->bytes / PT_GIB);
    lay_out(step);
    place_waits(step);

    for (stage *own = step->stages; own < step->stages + graph->node_count; own++) {
        pt_cpu_node *work = &own->work;
        work->products = pt_products_for(options.isa);
        for (int i = 0, pairs = pairs_of(work); i < work->tokens * pairs; i++)
            work->angles[i] = pt_rotation(graph, i / pairs, i % pairs, pairs);
        if (work->node->kind == PT_NODE_ATTEND && !plan_attention(step, own, options, error)) return false;
    }
#pragma omp parallel num_threads(step->threads)
    for (int i = 0; i < graph->node_count; i++) {
        const pt_cpu_node *work = &step->stages[i].work;
        if (work->node->kind != PT_NODE_PRODUCT) fill(&work->node->weights, work->weights);
        fill(&work->node->bias, work->bias);
    }
    return true;
}

pt_cpu_step *pt_cpu_step_create(const pt_graph *graph, pt_cpu_weights *weights, pt_cpu_options options,
                                pt_error *error) {
    if (!pt_cpu_weights_hold(weights, graph, options, error)) return NULL;
    size_t nodes = (size_t)graph->node_count;
    pt_cpu_step *step = malloc(sizeof *step);
    if (step)
        *step = (pt_cpu_step){graph,
                              weights,
                              options.threads,
                              .stages = calloc(nodes, sizeof *step->stages),
                              .outputs = calloc(nodes, sizeof *step->outputs),
                              .seconds = calloc(nodes * (size_t)options.threads, sizeof *step->seconds)};
    bool is_allocated = step && step->stages && step->outputs && step->seconds;
    if (is_allocated ? prepare(step, options, error) : pt_fail_memory(error)) return step;
    pt_cpu_step_free(step);
    return NULL;
}

void pt_cpu_step_free(pt_cpu_step *step) {
    if (!step) return;
    for (int i = 0; step->stages && i < step->graph->node_count; i++)
        if (step->stages[i].owns_plan) pt_cpu_plan_free(step->stages[i].work.plan);
    pt_pages_free(step->memory, (double)step->bytes);
    free(step->stages);
    free(step->outputs);
    free(step->seconds);
    free(step);
}

void pt_cpu_step_clear(pt_cpu_step *step) {
    memset(step->memory, 0xff, step->output_bytes);
}

static void run_stages(pt_cpu_step *step, double *seconds) {
    int count = step->graph->node_count;
    double start = pt_clock_seconds();
    for (int i = 0; i < count; i++) {
        stage *own = &step->stages[i];
        if (own->rounds) {
            pt_cpu_round_input(&own->work);
#pragma omp barrier
        }
        pt_cpu_node_run(&own->work);
        if (i + 1 == count || own[1].waits) {
#pragma omp barrier
        }
        double end = pt_clock_seconds();
        seconds[i] = end - start;
        start = end;
    }
}

void pt_cpu_step_run(pt_cpu_step *step, double *node_seconds) {
    size_t nodes = (size_t)step->graph->node_count;
    for (size_t i = 0; i < nodes; i++) atomic_init(&step->stages[i].work.claimed, 0);
#pragma omp parallel num_threads(step->threads)
    {
        run_stages(step, step->seconds + nodes * (size_t)omp_get_thread_num());
#pragma omp barrier
#pragma omp for schedule(static) nowait
        for (size_t i = 0; i < nodes; i++) {
            size_t team = (size_t)omp_get_num_threads();
            node_seconds[i] = 0;
            for (size_t thread = 0; thread < team; thread++)
                node_seconds[i] += step->seconds[thread * nodes + i] / (double)team;
        }
    }
}

const float *const *pt_cpu_step_outputs(const pt_cpu_step *step) {
    return step->outputs;
}
