#include "attention_cases.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "attention/half.h"
#include "attention/reference.h"

typedef enum {
    CAUSAL = 1 << 0,
    TOKEN_MAJOR = 1 << 1, /* heads interleaved, with a gap after each row */
    RAGGED = 1 << 2,      /* each sequence has its own length, the last of them none, and NaN beyond it */
    OWN_PASTS = 1 << 3,
    BIAS = 1 << 4,
    MASK = 1 << 5, /* broadcast over heads; hides keys, and all of some rows, with -inf, -1e4 or -FLT_MAX */
    HUGE_SCORES = 1 << 6,
    RISING = 1 << 7, /* a bias that keeps raising the running maximum */
} traits;

typedef struct {
    const char *name;
    int batch, q_heads, kv_heads, q_len, kv_len, head_dim, v_dim, window;
    unsigned traits;
} attention_case;

static const attention_case CASES[] = {
    {"one of everything", 1, 1, 1, 1, 1, 1, 1, 0, CAUSAL},
    {"multi-head decode", 2, 3, 3, 1, 301, 128, 128, 0, CAUSAL},
    {"decode, groups of 2", 1, 4, 2, 1, 257, 256, 256, 0, CAUSAL},
    {"decode, groups of 3", 1, 6, 2, 1, 95, 80, 112, 0, CAUSAL},
    {"decode, groups of 4", 1, 8, 2, 1, 1031, 96, 96, 0, CAUSAL},
    {"decode, groups of 6", 1, 6, 1, 1, 109, 64, 96, 0, CAUSAL | BIAS},
    {"decode, groups of 7", 1, 7, 1, 1, 2003, 64, 64, 0, CAUSAL},
    {"decode, groups of 9", 1, 9, 1, 1, 600, 32, 160, 0, CAUSAL},
    {"decode, groups of 29", 1, 29, 1, 1, 21, 32, 32, 0, CAUSAL},
    {"decode, long enough to stream", 1, 1, 1, 1, 5519, 96, 32, 0, CAUSAL},
    {"decode, groups of 32", 1, 32, 1, 1, 555, 128, 128, 0, CAUSAL},
    {"multi-query decode", 1, 71, 1, 1, 777, 64, 64, 0, CAUSAL},
    {"latent decode", 1, 40, 1, 1, 530, 576, 512, 0, CAUSAL},
    {"narrow latent decode", 1, 16, 1, 1, 70, 576, 576, 0, CAUSAL},
    {"decode, odd widths", 2, 4, 2, 1, 133, 37, 19, 0, CAUSAL},
    {"decode, token-major", 2, 8, 2, 1, 190, 64, 32, 0, CAUSAL | TOKEN_MAJOR},
    {"decode in a window", 1, 4, 1, 1, 1500, 32, 32, 700, CAUSAL},
    {"decode, ragged", 4, 2, 1, 1, 1100, 32, 64, 0, CAUSAL | RAGGED},
    {"decode, rising scores", 1, 2, 1, 1, 900, 32, 32, 0, RISING},
    {"decode, huge scores", 1, 4, 1, 1, 700, 64, 64, 0, HUGE_SCORES},
    {"2 queries", 1, 4, 2, 2, 513, 64, 64, 0, CAUSAL},
    {"5 queries, masked", 2, 1, 1, 5, 640, 32, 32, 0, CAUSAL | MASK | BIAS},
    {"8 queries, window of 1", 1, 1, 1, 8, 50, 32, 32, 1, CAUSAL},
    {"7 queries, groups of 4, window", 1, 4, 1, 7, 700, 64, 64, 300, CAUSAL | RISING},
    {"10 queries, odd widths", 1, 1, 1, 10, 330, 50, 70, 0, CAUSAL | BIAS},
    {"13 queries", 1, 4, 1, 13, 600, 64, 96, 0, CAUSAL},
    {"63 queries, window", 1, 2, 2, 63, 640, 32, 32, 530, CAUSAL},
    {"prefill", 1, 2, 2, 211, 211, 64, 64, 0, CAUSAL},
    {"prefill, groups of 7", 1, 7, 1, 101, 101, 32, 32, 0, CAUSAL},
    {"prefill, odd widths", 2, 2, 1, 50, 67, 23, 45, 0, CAUSAL | TOKEN_MAJOR},
    {"prefill, 3 rows past a block", 1, 3, 1, 129, 129, 40, 24, 0, CAUSAL},
    {"prefill in a window", 1, 3, 1, 230, 250, 32, 32, 17, CAUSAL},
    {"prefill, ragged", 3, 2, 1, 40, 120, 32, 32, 0, CAUSAL | RAGGED},
    {"prefill, own pasts", 3, 2, 2, 30, 110, 32, 32, 25, CAUSAL | RAGGED | OWN_PASTS},
    {"prefill, masked", 2, 2, 1, 35, 200, 32, 32, 0, MASK | BIAS},
    {"prefill, rising scores", 1, 1, 1, 45, 700, 32, 32, 0, CAUSAL | RISING},
    {"prefill, huge scores", 1, 2, 1, 20, 300, 32, 32, 0, CAUSAL | HUGE_SCORES},
    {"cross attention", 2, 2, 2, 100, 9, 64, 64, 0, 0},
    {"more queries than keys", 1, 2, 1, 120, 7, 32, 32, 0, CAUSAL},
};

static const int THREAD_COUNTS[] = {1, 2, 3, 7};
enum { MAX_BATCH = 4 };
static const float LARGEST_VALUE = 2, HUGE_SCALE = 300;

typedef struct {
    pt_attention problem;
    const pt_bf16_unit *unit; /* NULL: f32 arithmetic */
    unsigned traits;
    int32_t kv_lens[MAX_BATCH], pasts[MAX_BATCH];
    double *wanted;
    uint64_t random;
} fixture;

static float draw(fixture *f) {
    f->random = f->random * 6364136223846793005u + 1442695040888963407u;
    return LARGEST_VALUE * ((float)(f->random >> 40) * 0x1p-23f - 1);
}

static void *allocate(size_t bytes) {
    void *memory = malloc(bytes);
    if (!memory) abort();
    return memset(memory, 0xff, bytes); /* NaN in every storage */
}

static pt_rows make_rows(const fixture *f, int heads, int tokens, size_t row_bytes) {
    if (f->traits & TOKEN_MAJOR) row_bytes += 12;
    pt_rows rows = {.batch_bytes = row_bytes * heads * tokens};
    rows.head_bytes = f->traits & TOKEN_MAJOR ? row_bytes : row_bytes * tokens;
    rows.token_bytes = f->traits & TOKEN_MAJOR ? row_bytes * heads : row_bytes;
    rows.data = allocate(rows.batch_bytes * f->problem.shape.batch);
    return rows;
}

static pt_rows draw_rows(fixture *f, pt_storage storage, int heads, int tokens, int columns,
                         const int32_t *lengths) {
    pt_rows rows = make_rows(f, heads, tokens, pt_storage_bytes(storage, columns));
    for (int batch = 0; batch < f->problem.shape.batch; batch++)
        for (int head = 0; head < heads; head++)
            for (int token = 0; token < (lengths ? lengths[batch] : tokens); token++) {
                float values[PT_MAX_HEAD_DIM];
                for (int i = 0; i < columns; i++) values[i] = draw(f);
                for (int i = 0; f->unit && i < columns; i++)
                    values[i] = pt_bf16_widen(pt_bf16_narrow(values[i]));
                pt_storage_pack(storage, values, columns, pt_row(&rows, batch, head, token));
            }
    return rows;
}

static float filter_of(int query) {
    return (float[]){-INFINITY, -1e4f, -FLT_MAX}[query % 3];
}

static bool is_fully_masked(const fixture *f, int batch, int query) {
    return f->traits & MASK && batch == 1 && query < 3;
}

static pt_addend draw_addend(fixture *f, bool is_mask) {
    const pt_attention_shape *shape = &f->problem.shape;
    int heads = is_mask ? 1 : shape->q_heads;
    pt_addend addend = make_rows(f, heads, shape->q_len, shape->kv_len * sizeof(float));
    for (int row = 0; row < shape->batch * heads * shape->q_len; row++) {
        int query = row % shape->q_len, batch = row / shape->q_len / heads;
        float *values = pt_row(&addend, batch, row / shape->q_len % heads, query);
        for (int key = 0; key < shape->kv_len; key++) {
            /* The first 100 are hidden, so that whole tiles pass before any key counts. */
            bool hidden = is_fully_masked(f, batch, query) || key < 100 || draw(f) < 0;
            if (is_mask)
                values[key] = hidden ? filter_of(query) : 0;
            else
                values[key] = draw(f) + (f->traits & RISING ? 0.04f * (float)(key - shape->kv_len) : 0);
        }
    }
    if (is_mask) addend.head_bytes = 0;
    return addend;
}

static int row_count(const pt_attention_shape *shape) {
    return shape->batch * shape->q_heads * shape->q_len;
}

static void set_up(fixture *f, const attention_case *c, pt_storage storage, const pt_bf16_unit *unit) {
    *f = (fixture){.unit = unit, .traits = c->traits, .random = (uint64_t)(c - CASES)};
    pt_attention *p = &f->problem;
    p->shape = (pt_attention_shape){c->batch,    c->q_heads, c->kv_heads, c->q_len,           c->kv_len,
                                    c->head_dim, c->v_dim,   storage,     c->traits & CAUSAL, c->window};
    p->scale = (c->traits & HUGE_SCORES ? HUGE_SCALE : 1) / sqrtf((float)c->head_dim);
    for (int batch = 0; batch < c->batch; batch++) {
        f->kv_lens[batch] = batch == c->batch - 1 ? 0 : c->kv_len / (2 * batch + 1);
        f->pasts[batch] = 21 * batch;
    }
    if (c->traits & RAGGED) p->kv_lens = f->kv_lens;
    if (c->traits & OWN_PASTS) p->pasts = f->pasts;
    p->q = draw_rows(f, PT_STORAGE_F32, c->q_heads, c->q_len, c->head_dim, NULL);
    p->k = draw_rows(f, storage, c->kv_heads, c->kv_len, c->head_dim, p->kv_lens);
    p->v = draw_rows(f, storage, c->kv_heads, c->kv_len, c->v_dim, p->kv_lens);
    p->out = make_rows(f, c->q_heads, c->q_len, c->v_dim * sizeof(float));
    if (c->traits & (BIAS | RISING)) p->addends[0] = draw_addend(f, false);
    if (c->traits & MASK) p->addends[1] = draw_addend(f, true);

    f->wanted = allocate(sizeof(double) * row_count(&p->shape) * c->v_dim);
    for (int row = 0; row < row_count(&p->shape); row++)
        pt_reference_row(p, row / c->q_len / c->q_heads, row / c->q_len % c->q_heads, row % c->q_len,
                         f->wanted + (size_t)row * c->v_dim);
}

static void tear_down(fixture *f) {
    const pt_attention *p = &f->problem;
    void *owned[] = {p->q.data,          p->k.data,          p->v.data, p->out.data,
                     p->addends[0].data, p->addends[1].data, f->wanted};
    for (size_t i = 0; i < PT_COUNT(owned); i++) free(owned[i]);
}

/* A score far from zero is itself rounded, by 2^-23 of its size. Under -FLT_MAX the reference's scores
 * round to the same value too, so that needs no allowance. */
static double tolerance(const fixture *f, int batch, int query) {
    double largest_score = f->traits & HUGE_SCORES ? 4 * HUGE_SCALE : 0;
    if (is_fully_masked(f, batch, query) && filter_of(query) == -1e4f) largest_score = 1e4;
    return 1e-5 + 0x1p-23 * largest_score * LARGEST_VALUE +
           (f->unit ? pt_bf16_error_bound(LARGEST_VALUE) : 0);
}

static bool compare(const fixture *f, pt_error *error) {
    const pt_attention_shape *shape = &f->problem.shape;
    const double *wanted = f->wanted;
    for (int row = 0; row < row_count(shape); row++, wanted += shape->v_dim) {
        int batch = row / shape->q_len / shape->q_heads, query = row % shape->q_len;
        const float *got = pt_row(&f->problem.out, batch, row / shape->q_len % shape->q_heads, query);
        for (int i = 0; i < shape->v_dim; i++)
            if (!(fabs(got[i] - wanted[i]) <= tolerance(f, batch, query)))
                return pt_fail(error, PT_INTERNAL, "row %d, column %d is %.9g, not %.9g", row, i, got[i],
                               wanted[i]);
    }
    return true;
}

static bool check(const fixture *f, pt_kernel kernel, pt_cpu_options options, pt_error *error) {
    const pt_attention *problem = &f->problem;
    pt_cpu_plan *plan = f->unit ? pt_cpu_plan_create_bf16(&problem->shape, f->unit, options, error)
                                : pt_cpu_plan_create(&problem->shape, kernel, options, error);
    bool right = plan;
    for (int call = 0; right && call < 2; call++) { /* the second meets what the first left in the plan */
        memset(problem->out.data, 0xff, problem->out.batch_bytes * problem->shape.batch);
        pt_cpu_attend(plan, problem);
        right = compare(f, error);
    }
    pt_cpu_plan_free(plan);
    return right || pt_fail(error, PT_INTERNAL, "%s, %d threads: %s", pt_kernel_names[kernel],
                            options.threads, error->text);
}

static bool check_case(const attention_case *c, pt_storage storage, const char *isa, const pt_bf16_unit *unit,
                       pt_error *error) {
    if (storage == PT_STORAGE_Q8_0 && (c->head_dim | c->v_dim) % PT_Q8_0_VALUES) return true;
    fixture f;
    set_up(&f, c, storage, unit);
    bool right = true;
    pt_kernel last = unit ? PT_KERNEL_FLASH : PT_KERNEL_UNFUSED;
    for (size_t i = 0; right && i < PT_COUNT(THREAD_COUNTS); i++)
        for (pt_kernel kernel = PT_KERNEL_FLASH; right && kernel <= last; kernel++)
            right = check(&f, kernel, (pt_cpu_options){THREAD_COUNTS[i], isa}, error);
    tear_down(&f);
    return right || pt_fail(error, PT_INTERNAL, "%s (%s, %s), %s", c->name, pt_storage_names[storage], isa,
                            error->text);
}

bool check_attention_cases(const char *isa, pt_error *error) {
    for (size_t i = 0; i < PT_COUNT(CASES); i++)
        for (int storage = 0; pt_storage_names[storage]; storage++)
            if (!check_case(&CASES[i], storage, isa, NULL, error)) return false;
    return true;
}

bool check_bf16_cases(const char *isa, const pt_bf16_unit *unit, pt_error *error) {
    for (size_t i = 0; i < PT_COUNT(CASES); i++)
        if (!check_case(&CASES[i], PT_STORAGE_BF16, isa, unit, error)) return false;
    return true;
}
