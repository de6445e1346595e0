#include "attention/trace.h"

#include <math.h>

#include "attention/reference.h"

const char *const pt_exp_names[] = {"exact", "taylor", "reduced", NULL};

enum { MAX_VALUES = 1 << 19, MAX_PRODUCTS = 1 << 30 };

int pt_trace_query_tiles(const pt_trace *trace) {
    return (int)pt_ceil_div(trace->q_len, trace->tile_queries);
}

int pt_trace_key_tiles(const pt_trace *trace) {
    return (int)pt_ceil_div(trace->kv_len, trace->tile_keys);
}

bool pt_trace_check(const pt_trace *trace, pt_error *error) {
    if (trace->query_tile >= pt_trace_query_tiles(trace))
        return pt_refuse(error, "query_tile", "is %d; with %d queries in tiles of %d it must be from 0 to %d",
                         trace->query_tile, trace->q_len, trace->tile_queries,
                         pt_trace_query_tiles(trace) - 1);
    if (trace->key_tile >= pt_trace_key_tiles(trace))
        return pt_refuse(error, "key_tile", "is %d; with %d keys in tiles of %d it must be from 0 to %d",
                         trace->key_tile, trace->kv_len, trace->tile_keys, pt_trace_key_tiles(trace) - 1);
    if (trace->causal && trace->q_len > trace->kv_len)
        return pt_refuse(error, "q_len", "is %d; with `causal` it may be at most `kv_len`, %d", trace->q_len,
                         trace->kv_len);
    if (pt_max(trace->q_len, trace->kv_len) * pt_max(trace->head_dim, trace->v_dim) > MAX_VALUES)
        return pt_fail(error, PT_INVALID, "the longer length times the wider head is over the limit of %d",
                       MAX_VALUES);
    return (int64_t)trace->q_len * trace->kv_len * (trace->head_dim + trace->v_dim + 32) <= MAX_PRODUCTS ||
           pt_refuse(error, "q_len",
                     "times `kv_len` times (`head_dim` + `v_dim` + 32) is over the limit of %d",
                     MAX_PRODUCTS);
}

static pt_matrix shape_of(const pt_trace *trace, pt_trace_tensor tensor) {
    int rows = (int)pt_min(trace->tile_queries, trace->q_len - trace->query_tile * trace->tile_queries);
    int keys = (int)pt_min(trace->tile_keys, trace->kv_len - trace->key_tile * trace->tile_keys);
    const pt_matrix shapes[PT_TRACE_TENSORS] = {
        {"q", trace->q_len, trace->head_dim, NULL},
        {"k", trace->kv_len, trace->head_dim, NULL},
        {"v", trace->kv_len, trace->v_dim, NULL},
        {"scores", rows, keys, NULL},
        {"row_max", rows, 1, NULL},
        {"probabilities", rows, keys, NULL},
        {"rescale", rows, 1, NULL},
        {"row_sum", rows, 1, NULL},
        {"output_before_pv", rows, trace->v_dim, NULL},
        {"output_after_pv", rows, trace->v_dim, NULL},
        {"output", trace->q_len, trace->v_dim, NULL},
        {"exact_output", trace->q_len, trace->v_dim, NULL},
    };
    return shapes[tensor];
}

static size_t values_before(const pt_trace *trace, pt_trace_tensor end) {
    size_t values = 0;
    for (pt_trace_tensor tensor = 0; tensor < end; tensor++) {
        pt_matrix matrix = shape_of(trace, tensor);
        values += (size_t)matrix.rows * matrix.columns;
    }
    return values;
}

size_t pt_trace_bytes(const pt_trace *trace) {
    return values_before(trace, PT_TRACE_TENSORS) * sizeof(float);
}

pt_matrix pt_trace_matrix(const pt_trace *trace, float *block, pt_trace_tensor tensor) {
    pt_matrix matrix = shape_of(trace, tensor);
    matrix.values = block + values_before(trace, tensor);
    return matrix;
}

static double taylor(double x, int order) {
    double sum = 1;
    for (int term = order; term > 0; term--) sum = 1 + sum * x / term;
    return sum;
}

/* For x <= 0. A masked score weighs nothing, whatever the polynomial would make of it. */
static double chosen_exp(const pt_trace *trace, double x) {
    if (x == -INFINITY) return 0;
    if (trace->exp == PT_EXP_EXACT) return exp(x);
    if (trace->exp == PT_EXP_TAYLOR) return taylor(x, trace->order);
    double n = rint(x / M_LN2);
    return n < -2000 ? 0 : ldexp(taylor(x - n * M_LN2, trace->order), (int)n);
}

/* Queries never meet, so each goes through the key tiles by itself. */
typedef struct {
    const pt_trace *trace;
    const pt_attention *problem;
    const pt_matrix *matrices;
    int query;
    double max, sum, output[PT_MAX_HEAD_DIM];
    bool recording;
    double max_abs_exp;
} row_state;

static float *row_of(const pt_matrix *matrix, int row) {
    return matrix->values + (size_t)row * matrix->columns;
}

static void record(const row_state *row, pt_trace_tensor tensor, const double *values) {
    if (!row->recording) return;
    const pt_matrix *matrix = &row->matrices[tensor];
    float *to = row_of(matrix, row->query % row->trace->tile_queries);
    for (int i = 0; i < matrix->columns; i++) to[i] = (float)values[i];
}

static double score(const row_state *row, int key) {
    if (key >= pt_visible_keys(row->problem, 0, row->query).end) return -INFINITY;
    const float *q = row_of(&row->matrices[PT_TRACE_Q], row->query),
                *k = row_of(&row->matrices[PT_TRACE_K], key);
    double sum = 0;
    for (int i = 0; i < row->trace->head_dim; i++) sum += (double)q[i] * k[i];
    return sum * row->trace->scale;
}

static void take_tile(row_state *row, int first_key, int keys) {
    const pt_trace *trace = row->trace;
    double tile[PT_MAX_TRACE_TILE] = {0}, max_before = row->max;
    for (int key = 0; key < keys; key++) {
        tile[key] = score(row, first_key + key);
        row->max = fmax(row->max, tile[key]);
    }
    record(row, PT_TRACE_SCORES, tile);
    record(row, PT_TRACE_ROW_MAX, &row->max);

    double rescale = first_key ? chosen_exp(trace, max_before - row->max) : 1;
    row->sum *= rescale;
    for (int i = 0; i < trace->v_dim; i++) row->output[i] *= rescale;
    record(row, PT_TRACE_RESCALE, &rescale);
    record(row, PT_TRACE_OUTPUT_BEFORE, row->output);

    for (int key = 0; key < keys; key++) {
        double x = tile[key] - row->max;
        row->sum += tile[key] = chosen_exp(trace, x);
        if (row->recording) row->max_abs_exp = fmax(row->max_abs_exp, fabs(tile[key] - exp(x)));
        const float *v = row_of(&row->matrices[PT_TRACE_V], first_key + key);
        for (int i = 0; i < trace->v_dim; i++) row->output[i] += tile[key] * v[i];
    }
    record(row, PT_TRACE_PROBABILITIES, tile);
    record(row, PT_TRACE_ROW_SUM, &row->sum);
    record(row, PT_TRACE_OUTPUT_AFTER, row->output);
}

static void take_tiles(row_state *row) {
    const pt_trace *trace = row->trace;
    for (int tile = 0, first = 0; first < trace->kv_len; tile++, first += trace->tile_keys) {
        row->recording = tile == trace->key_tile && row->query / trace->tile_queries == trace->query_tile;
        take_tile(row, first, (int)pt_min(trace->tile_keys, trace->kv_len - first));
    }
}

static pt_rows rows_of(const pt_matrix *matrix) {
    return (pt_rows){.data = matrix->values, .token_bytes = matrix->columns * sizeof(float)};
}

pt_trace_errors pt_trace_run(const pt_trace *trace, float *block) {
    pt_matrix matrices[PT_TRACE_TENSORS];
    for (pt_trace_tensor i = 0; i < PT_TRACE_TENSORS; i++) matrices[i] = pt_trace_matrix(trace, block, i);
    const pt_attention problem = {.shape = {1, 1, 1, trace->q_len, trace->kv_len, trace->head_dim,
                                            trace->v_dim, .causal = trace->causal},
                                  .scale = trace->scale,
                                  .q = rows_of(&matrices[PT_TRACE_Q]),
                                  .k = rows_of(&matrices[PT_TRACE_K]),
                                  .v = rows_of(&matrices[PT_TRACE_V])};

    pt_trace_errors errors = {0};
    double error_squares = 0, exact_squares = 0, exact[PT_MAX_HEAD_DIM];
    for (int query = 0; query < trace->q_len; query++) {
        row_state row = {trace, &problem, matrices, query, .max = -INFINITY};
        take_tiles(&row);
        pt_reference_row(&problem, 0, 0, query, exact);
        for (int i = 0; i < trace->v_dim; i++) {
            double output = row.output[i] / row.sum,
                   gap = isfinite(output) ? fabs(output - exact[i]) : INFINITY;
            row_of(&matrices[PT_TRACE_OUTPUT], query)[i] = (float)output;
            row_of(&matrices[PT_TRACE_EXACT_OUTPUT], query)[i] = (float)exact[i];
            errors.max_abs = fmax(errors.max_abs, gap);
            error_squares += gap * gap;
            exact_squares += exact[i] * exact[i];
        }
        errors.max_abs_exp = fmax(errors.max_abs_exp, row.max_abs_exp);
    }
    errors.relative = error_squares > 0 ? sqrt(error_squares / exact_squares) : 0;
    return errors;
}
