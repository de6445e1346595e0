#include "attention/cpu/cpu.h"

#include <assert.h>
#include <omp.h>
#include <stdlib.h>

#include "attention/cpu/bf16.h"
#include "attention/cpu/isa.h"
#include "attention/pages.h"

enum {
    TASKS_PER_THREAD = 2, /* more would balance better, but each starts cold and adds to the merge */
    MIN_SPAN_KEYS = 256,  /* below this, merging costs more than splitting gains */
    MIN_BUSY_PERCENT = 92,
    SPAN_STEP_KEYS = 32,
    BLOCK_STEP_ROWS = 8, /* fewer would make too little use of each load of K and V */
};

/* Tasks are numbered [batch][kv head][block][span]. */
struct pt_cpu_plan {
    pt_attention_shape shape;
    pt_kernel kernel;
    const pt_isa *isa;
    const pt_bf16_unit *bf16; /* NULL: the arithmetic is f32 */
    int threads;
    int head_rows, block_rows, head_blocks, spans;
    int64_t blocks;
    size_t score_keys;

    /* Results that outlive a task need a slot each; otherwise a thread reuses its own. */
    bool slot_per_task;
    int64_t slots;
    size_t thread_floats, slot_floats;
    float *memory; /* the threads' scratch, then the slots */
    pt_partial *partials;
};

static int span_keys(int keys, int spans) {
    return (int)pt_ceil_div(pt_ceil_div(keys, spans), SPAN_STEP_KEYS) * SPAN_STEP_KEYS;
}

static int64_t most_spans(const pt_attention_shape *shape) {
    return pt_max((shape->window ? pt_min(shape->window, shape->kv_len) : shape->kv_len) / MIN_SPAN_KEYS, 1);
}

/* A short cache under few KV heads has too few keys to go round, so the threads share out its rows. */
static int choose_block_rows(const pt_cpu_plan *plan) {
    const pt_attention_shape *shape = &plan->shape;
    int64_t parts = pt_ceil_div(plan->threads, most_spans(shape) * shape->batch * shape->kv_heads);
    int64_t rows = pt_ceil_div(plan->head_rows, parts * BLOCK_STEP_ROWS) * BLOCK_STEP_ROWS;
    return (int)pt_min(pt_min(rows, plan->head_rows), PT_BLOCK_ROWS);
}

/* Keys are split only when there are too few blocks, and then into tasks that the threads share evenly. */
static int choose_spans(const pt_cpu_plan *plan) {
    int64_t threads = plan->threads, best_percent = 0;
    int best = 1;
    for (int spans = 1; threads > 1 && spans <= most_spans(&plan->shape); spans++) {
        int64_t tasks = plan->blocks * spans, rounds = pt_ceil_div(tasks, threads);
        int64_t busy_percent = tasks * 100 / (rounds * threads);
        if (rounds >= TASKS_PER_THREAD && busy_percent >= MIN_BUSY_PERCENT) return spans;
        if (busy_percent <= best_percent) continue;
        best = spans;
        best_percent = busy_percent;
    }
    return best;
}

static size_t tile_floats(int width) {
    return (PT_TILE_KEYS + PT_SPARE_KEYS) * pt_tile_stride(width);
}

static size_t query_floats(const pt_cpu_plan *plan) {
    return pt_padded(plan->block_rows) * pt_padded(plan->shape.head_dim);
}

static pt_cpu_plan lay_out(const pt_attention_shape *shape, pt_kernel kernel, pt_cpu_options options) {
    pt_cpu_plan plan = {
        .shape = *shape, .kernel = kernel, .isa = pt_isa_find(options.isa), .threads = options.threads};
    plan.head_rows = shape->q_len * pt_group(shape);
    plan.block_rows = choose_block_rows(&plan);
    plan.head_blocks = (int)pt_ceil_div(plan.head_rows, plan.block_rows);
    plan.blocks = (int64_t)shape->batch * shape->kv_heads * plan.head_blocks;
    plan.spans = choose_spans(&plan);

    bool unfused = kernel == PT_KERNEL_UNFUSED;
    plan.score_keys = unfused ? (size_t)span_keys(shape->kv_len, plan.spans) + PT_SPARE_KEYS : 0;
    plan.slot_per_task = unfused || plan.spans > 1;
    plan.slots = plan.slot_per_task ? plan.blocks * plan.spans : plan.threads;

    plan.thread_floats =
        query_floats(&plan) + tile_floats(shape->head_dim) + tile_floats(shape->v_dim) + PT_FUSED_SCORES;
    plan.slot_floats = pt_padded(plan.block_rows) * (2 + pt_padded(shape->v_dim) + plan.score_keys);
    return plan;
}

static double memory_bytes(const pt_cpu_plan *plan) {
    return sizeof(float) * ((double)plan->threads * (double)plan->thread_floats +
                            (double)plan->slots * (double)plan->slot_floats);
}

double pt_cpu_plan_bytes(const pt_attention_shape *shape, pt_kernel kernel, pt_cpu_options options) {
    pt_cpu_plan plan = lay_out(shape, kernel, options);
    return memory_bytes(&plan) + (double)plan.slots * sizeof(pt_partial);
}

static bool allocate(pt_cpu_plan *plan) {
    plan->memory = pt_pages_allocate(memory_bytes(plan));
    plan->partials = plan->memory ? calloc((size_t)plan->slots, sizeof *plan->partials) : NULL;
    if (!plan->partials) return false;

    size_t rows = pt_padded(plan->block_rows);
    float *slot = plan->memory + (size_t)plan->threads * plan->thread_floats;
    for (int64_t i = 0; i < plan->slots; i++, slot += plan->slot_floats)
        plan->partials[i] = (pt_partial){.references = slot, .totals = slot + rows, .sums = slot + 2 * rows};
    return true;
}

pt_cpu_plan *pt_cpu_plan_create(const pt_attention_shape *shape, pt_kernel kernel, pt_cpu_options options,
                                pt_error *error) {
    if (!pt_attention_shape_check(shape, error) || !pt_cpu_options_resolve(&options, error)) return NULL;
    pt_cpu_plan *plan = malloc(sizeof *plan);
    if (plan) *plan = lay_out(shape, kernel, options);
    if (plan && allocate(plan)) return plan;

    pt_cpu_plan_free(plan);
    pt_error_set(error, PT_UNAVAILABLE, "the %s kernel's %.3g GiB of scratch memory could not be allocated",
                 pt_kernel_names[kernel], pt_cpu_plan_bytes(shape, kernel, options) / PT_GIB);
    return NULL;
}

pt_cpu_plan *pt_cpu_plan_create_bf16(const pt_attention_shape *shape, const pt_bf16_unit *unit,
                                     pt_cpu_options options, pt_error *error) {
    assert(shape->storage == PT_STORAGE_BF16);
    pt_cpu_plan *plan = pt_cpu_plan_create(shape, PT_KERNEL_FLASH, options, error);
    if (plan) plan->bf16 = unit;
    return plan;
}

void pt_cpu_plan_free(pt_cpu_plan *plan) {
    if (!plan) return;
    pt_pages_free(plan->memory, memory_bytes(plan));
    free(plan->partials);
    free(plan);
}

static void place_task(const pt_cpu_plan *plan, int64_t index, pt_task *task) {
    int64_t block = index / plan->spans, head = block / plan->head_blocks;
    task->batch = (int)(head / plan->shape.kv_heads);
    task->kv_head = (int)(head % plan->shape.kv_heads);
    /* Last block first: under a causal mask it is the longest, and short ones even out the finish. */
    task->first_row = (plan->head_blocks - 1 - (int)(block % plan->head_blocks)) * plan->block_rows;
    task->rows = (int)pt_min(plan->block_rows, plan->head_rows - task->first_row);

    pt_key_range keys =
        pt_keys_of_rows(task->problem, task->batch, task->first_row, task->first_row + task->rows - 1);
    int length = span_keys(keys.end - keys.first, plan->spans);
    task->keys.first = keys.first + (int)(index % plan->spans) * length;
    task->keys.end = (int)pt_min(task->keys.first + length, keys.end);
}

static pt_task make_task(const pt_cpu_plan *plan, const pt_attention *problem, int64_t index) {
    int thread = omp_get_thread_num();
    pt_task task = {.problem = problem, .score_keys = plan->score_keys};
    place_task(plan, index, &task);
    task.partial = plan->partials[plan->slot_per_task ? index : thread];
    task.queries = plan->memory + (size_t)thread * plan->thread_floats;
    task.key_tile = task.queries + query_floats(plan);
    task.value_tile = task.key_tile + tile_floats(plan->shape.head_dim);
    task.scores = plan->kernel == PT_KERNEL_UNFUSED
                      ? task.partial.sums + pt_padded(plan->block_rows) * pt_padded(plan->shape.v_dim)
                      : task.value_tile + tile_floats(plan->shape.v_dim);
    return task;
}

/* This and merge_spans are called by every thread of the team, and end with a barrier. */
static void run_tasks(const pt_cpu_plan *plan, const pt_attention *problem, pt_passes passes) {
#pragma omp for schedule(dynamic)
    for (int64_t index = 0; index < plan->blocks * plan->spans; index++) {
        pt_task task = make_task(plan, problem, index);
        if (plan->bf16)
            plan->bf16->attend(&task);
        else
            plan->isa->attend(&task, passes);
        if (plan->spans == 1 && passes & PT_PASS_WEIGH) plan->isa->finish(&task, &task.partial, 1);
    }
}

static void merge_spans(const pt_cpu_plan *plan, const pt_attention *problem) {
#pragma omp for schedule(static)
    for (int64_t block = 0; block < plan->blocks; block++) {
        pt_task task = make_task(plan, problem, block * plan->spans);
        plan->isa->finish(&task, &plan->partials[block * plan->spans], plan->spans);
    }
}

static bool fits(const pt_attention_shape *planned, const pt_attention_shape *given) {
    return given->batch == planned->batch && given->q_heads == planned->q_heads &&
           given->kv_heads == planned->kv_heads && given->q_len == planned->q_len &&
           given->kv_len <= planned->kv_len && given->head_dim == planned->head_dim &&
           given->v_dim == planned->v_dim;
}

void pt_cpu_attend_together(pt_cpu_plan *plan, const pt_attention *problem) {
    assert(fits(&plan->shape, &problem->shape));
    if (plan->kernel == PT_KERNEL_FLASH) {
        run_tasks(plan, problem, PT_PASS_ALL);
    } else {
        run_tasks(plan, problem, PT_PASS_SCORE);
        run_tasks(plan, problem, PT_PASS_SOFTMAX);
        run_tasks(plan, problem, PT_PASS_WEIGH);
    }
    if (plan->spans > 1) merge_spans(plan, problem);
}

void pt_cpu_attend(pt_cpu_plan *plan, const pt_attention *problem) {
#pragma omp parallel num_threads(plan->threads)
    pt_cpu_attend_together(plan, problem);
}
