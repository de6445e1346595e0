/* A product node, shared among threads. */
#include <omp.h>

#include "kernels/cpu/nodes.h"

enum {
    RUN_GROUPS = 16,
    LEAST_CLAIM_BYTES = 256 << 10, /* each claim starts its streams cold */
};

/* One copy of the weights, and the parts of the output that it makes, each as token * parts + part. */
typedef struct {
    int copy, count;
    int16_t places[PT_MAX_STEP_TOKENS];
} expert_job;

void pt_cpu_round_input(const pt_cpu_node *work) {
    int groups = work->tokens * (work->input_width / PT_GROUP_VALUES);
#pragma omp for schedule(static) nowait
    for (int first = 0; first < groups; first += RUN_GROUPS)
        pt_round_inputs(work->input + (size_t)first * PT_GROUP_VALUES,
                        (int)pt_min(RUN_GROUPS, groups - first), work->rounded + first);
}

/* So that an expert is read once, however many tokens chose it. Returns how many were chosen. */
static int sort_picks(const pt_cpu_node *work, expert_job *jobs) {
    int parts = work->node->parts, count = 0;
    for (int place = 0; place < work->tokens * parts; place++) {
        int copy = (int)work->picks[place / parts * 2 * parts + place % parts], job = 0;
        while (job < count && jobs[job].copy != copy) job++;
        if (job == count) jobs[count++] = (expert_job){.copy = copy};
        jobs[job].places[jobs[job].count++] = (int16_t)place;
    }
    return count;
}

static void add_place(const pt_cpu_node *work, int place, int first_row, pt_product *product) {
    const pt_node *node = work->node;
    bool input_has_parts = work->input_width > product->columns;
    size_t start = (size_t)(input_has_parts ? place : place / node->parts) * (size_t)product->columns;
    product->inputs[product->tokens] =
        work->rounded ? (const void *)(work->rounded + start / PT_GROUP_VALUES) : work->input + start;
    product->sums[product->tokens++] = work->out + (size_t)place * (size_t)node->weights.rows + first_row;
}

static void finish_sums(const pt_cpu_node *work, const pt_product *product, size_t first_of_all_rows) {
    const float *bias = work->bias ? (const float *)work->bias + first_of_all_rows : NULL;
    for (int token = 0; token < product->tokens; token++) {
        float *sums = product->sums[token], scale = work->node->scale;
        const float *addend = work->second ? work->second + (sums - work->out) : NULL;
        for (int i = 0; i < product->rows; i++)
            sums[i] = scale * (sums[i] + (bias ? bias[i] : 0)) + (addend ? addend[i] : 0);
    }
}

/* Of an expert's job, or without one of that part of every token. */
static void multiply_rows(const pt_cpu_node *work, const expert_job *job, int part, int first_row, int rows) {
    const pt_seeded *weights = &work->node->weights;
    size_t copy = (size_t)(job ? job->copy : part);
    pt_product product = {
        .row_bytes = pt_seeded_row_bytes(weights), .rows = rows, .columns = weights->columns};
    product.weights =
        work->weights + (copy * pt_panelled_rows(weights) + (size_t)first_row) * product.row_bytes;
    for (int i = 0; i < (job ? job->count : work->tokens); i++)
        add_place(work, job ? job->places[i] : i * work->node->parts + part, first_row, &product);
    work->products->multiply[weights->type](&product);
    finish_sums(work, &product, copy * (size_t)weights->rows + (size_t)first_row);
}

/* Claims shrink as the work runs out, so that threads finish together even on cores of unlike speeds. Returns
 * the claim's end, which is `*first` when nothing is left. */
static int64_t claim(pt_cpu_node *work, int64_t panels, int64_t least, int64_t *first) {
    int_fast64_t taken = atomic_load_explicit(&work->claimed, memory_order_relaxed), end;
    do {
        int64_t even_share = (panels - taken) / omp_get_num_threads();
        end = pt_min(panels, taken + pt_max(least, even_share * 3 / 4));
    } while (end > taken && !atomic_compare_exchange_weak(&work->claimed, &taken, end));
    *first = taken;
    return end;
}

void pt_cpu_multiply(pt_cpu_node *work) {
    const pt_seeded *weights = &work->node->weights;
    expert_job jobs[PT_MAX_STEP_TOKENS * PT_MAX_PICKS];
    int64_t copy_panels = pt_ceil_div(weights->rows, PT_PANEL_ROWS);
    int64_t panels = copy_panels * (work->picks ? sort_picks(work, jobs) : work->node->parts);
    int64_t least =
        pt_min(pt_ceil_div(LEAST_CLAIM_BYTES, PT_PANEL_ROWS * (int64_t)pt_seeded_row_bytes(weights)),
               pt_ceil_div(panels, omp_get_num_threads()));

    for (int64_t panel, end; (end = claim(work, panels, least, &panel)) > panel;)
        while (panel < end) {
            int job = (int)(panel / copy_panels), first_row = (int)(panel % copy_panels) * PT_PANEL_ROWS;
            int64_t count = pt_min(end, (job + 1) * copy_panels) - panel;
            multiply_rows(work, work->picks ? &jobs[job] : NULL, job, first_row,
                          (int)pt_min(count * PT_PANEL_ROWS, weights->rows - first_row));
            panel += count;
        }
}
