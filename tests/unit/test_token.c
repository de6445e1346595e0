/* A step's graph is the model, a few layers stand for all of it, and the check notices each node going wrong.
 * tests/kernels runs the kernels themselves. */
#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/check.h"
#include "kernels/cpu/step.h"
#include "kernels/inputs.h"
#include "measure/token_cpu.h"
#include "model/tensors.h"
#include "token_models.h"

static const pt_token_room ample = {INFINITY, INFINITY, INFINITY};
static pt_cpu_weights weights;

static pt_graph *graph_of(const pt_model *model, pt_token_case token, pt_token_room room) {
    pt_error error;
    pt_graph *graph = pt_token_graph(model, &token, room, &error);
    if (!graph) fail_msg("%s", error.text);
    return graph;
}

/* The sums are of what ggml 0.29's own to_float makes of the same bytes, each value times cos(its index). */
TEST(blocks_mean_what_they_do_in_ggml) {
    static const struct {
        pt_type type;
        double sum;
    } known[] = {{PT_F16, 35.614174},   {PT_BF16, 39.773369},  {PT_Q8_0, -76.958844}, {PT_Q4_0, 74.185382},
                 {PT_Q5_0, -13.430294}, {PT_Q5_1, 21.217207},  {PT_MXFP4, 10.137621}, {PT_Q4_K, 0.691137},
                 {PT_Q5_K, -16.283298}, {PT_Q6_K, -46.262844}, {PT_Q4_1, 5.703715}};
    for (size_t i = 0; i < PT_COUNT(known); i++) {
        double values[1024], sum = 0;
        pt_seeded row = {known[i].type, 1, 1, PT_COUNT(values), 7};
        pt_seeded_widen_row(&row, 0, values);
        for (int at = 0; at < row.columns; at++) sum += values[at] * cos(at);
        assert_near(sum, known[i].sum, 1e-5);
        assert_near((double)pt_seeded_bytes(&row), pt_format_bytes(pt_format_of(row.type), 1, row.columns),
                    0);
    }
}

TEST(inputs_round_to_the_nearest_level) {
    float values[2 * PT_GROUP_VALUES] = {0};
    pt_seeded_fill(&(pt_seeded){PT_F32, 1, 1, PT_GROUP_VALUES, 3}, 0, sizeof values / 2, values);
    values[5] = -9;
    pt_input_group groups[2];
    pt_round_inputs(values, 2, groups);
    double total = 0;
    for (int i = 0; i < PT_GROUP_VALUES; i++) {
        assert_true(fabs((double)groups[0].scale * groups[0].levels[i] - values[i]) <= 9 / 254.0);
        total += (double)groups[0].scale * groups[0].levels[i];
        assert_int_equal(groups[1].levels[i], 0);
    }
    assert_int_equal(groups[0].levels[5], -127);
    assert_near(groups[0].total, total, 1e-6);
    assert_near(groups[0].half_offsets[0] + groups[0].half_offsets[1], -32 * total, 1e-5);
    assert_true(groups[1].total == 0);
}

typedef struct {
    double flops, bytes;
} work;

static work products_of_graph(const pt_graph *graph, const char *name) {
    work total = {0};
    for (const pt_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (node->kind != PT_NODE_PRODUCT || strcmp(node->name, name) != 0) continue;
        total.flops += node->repeats * pt_node_flops(graph, node);
        total.bytes += node->repeats * pt_node_read_bytes(graph, node, NULL);
    }
    return total;
}

static work products_of_model(const pt_model *model, pt_role role) {
    work total = {0};
    for (pt_walk at = {0}; pt_walk_next(model, &at);) {
        pt_tensors tensors;
        pt_block_tensors(model, at.block, &tensors);
        for (const pt_tensor *tensor = tensors.at; tensor < tensors.at + tensors.count; tensor++) {
            if (tensor->role != role || pt_roles[role].use != PT_USE_PRODUCT) continue;
            total.flops += 2 * tensor->rows * tensor->columns * tensor->copies_used;
            total.bytes += pt_tensor_bytes(at.block, tensor) / tensor->copies * tensor->copies_used;
        }
    }
    return total;
}

static void assert_stands_for(const pt_graph *graph, const pt_model *model) {
    for (pt_role role = 0; role < PT_ROLE_COUNT; role++) {
        work got = products_of_graph(graph, pt_roles[role].name), wanted = products_of_model(model, role);
        assert_near(got.flops, wanted.flops, 1e-12);
        assert_near(got.bytes, wanted.bytes, 1e-12);
    }
}

TEST(a_graph_multiplies_every_matrix_of_its_model) {
    for (const char *const *name = token_model_names; *name; name++) {
        pt_model *model = token_model(*name, PT_Q4_K);
        pt_graph *graph = graph_of(model, (pt_token_case){1, 1, 50, PT_STORAGE_F16, 0}, ample);
        assert_false(pt_graph_is_scaled(graph));
        assert_stands_for(graph, model);
        free(graph);
        pt_model_free(model);
    }
}

/* Twelve layers, of which every fourth is the second kind. */
static pt_model *deep_model(void) {
    pt_model *pair = token_model("windowed", PT_Q8_0), *model = pt_model_new(12);
    pt_layer *layers = model->layers;
    *model = *pair;
    model->layers = layers;
    model->layer_count = 12;
    model->vocab = 9000;
    for (int i = 0; i < model->layer_count; i++) layers[i] = pair->layers[i % 4 == 3];
    pt_model_free(pair);
    return model;
}

static double layer_bytes(const pt_graph *graph) {
    double bytes = 0;
    for (const pt_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        if (node->layer >= 0) bytes += pt_node_read_bytes(graph, node, NULL);
    return bytes;
}

TEST(a_few_layers_stand_for_a_model_that_has_no_room) {
    pt_model *model = deep_model();
    pt_token_case token = {1, 1, 300, PT_STORAGE_F16, 0};
    pt_token_room room = {.whole_bytes = 4e6, .most_bytes = 5e6, .cold_bytes = 1.5e6};
    pt_graph *few = graph_of(model, token, room), *all = graph_of(model, token, ample);
    assert_true(pt_graph_is_scaled(few));
    assert_in_range(few->layers, 2, 5);
    assert_true(layer_bytes(few) >= room.cold_bytes);
    assert_false(few->may_be_cached);
    assert_true(few->nodes[few->node_count - 1].width < model->vocab);
    assert_stands_for(few, model);

    double attended[2] = {0};
    for (int i = 0; i < 2; i++) {
        const pt_graph *graph = i ? all : few;
        for (const pt_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
            if (node->kind == PT_NODE_ATTEND)
                attended[i] += node->repeats * pt_node_read_bytes(graph, node, NULL);
    }
    assert_near(attended[0], (9 * 19 + 3 * 300) * 2 * 96 * 2, 1e-12);
    assert_near(attended[1], attended[0], 1e-12);

    pt_error error;
    token.kv_len = 30000;
    assert_null(pt_token_graph(model, &token, room, &error));
    assert_string_equal(error.field, "kv_len");
    free(few);
    free(all);
    pt_model_free(model);
}

TEST(a_scaled_result_counts_each_node_as_often_as_the_model_has_it) {
    pt_error error;
    pt_model *model = deep_model();
    pt_graph *graph = graph_of(model, (pt_token_case){1, 1, 20, PT_STORAGE_F16, .layers = 2}, ample);
    pt_cpu_step *step = pt_cpu_step_create(graph, &weights, (pt_cpu_options){1, pt_cpu_isa_name(0)}, &error);
    double seconds[64];
    pt_cpu_step_run(step, seconds);
    for (int i = 0; i < graph->node_count; i++) seconds[i] = graph->nodes[i].kind == PT_NODE_ATTEND;
    seconds[graph->node_count - 1] = 2;

    pt_token_run run = {{1, {0.4}, .median_seconds = 0.4}, seconds, pt_cpu_step_outputs(step), true};
    pt_token_result result;
    assert_true(pt_token_conclude(graph, &run, &result, &error));
    assert_near(result.timed_seconds, 0.4, 0);
    assert_near(result.step.median_seconds, 12 * 0.1 + 0.2, 1e-12);
    assert_string_equal(result.ops[result.op_count - 1].name, "lm_head");
    assert_near(result.ops[result.op_count - 1].seconds, 0.2, 1e-12);

    pt_cpu_step_clear(step);
    assert_false(pt_token_conclude(graph, &run, &result, &error));
    assert_non_null(strstr(error.text, "embedding"));
    pt_cpu_step_free(step);
    pt_model_free(model);
    free(graph);
}

/* Only that node and what it reads are given, so that no later node can take the blame for it. */
static bool is_caught(const pt_graph *graph, const float *const *outputs, int index) {
    const pt_node *node = &graph->nodes[index];
    size_t count = (size_t)pt_graph_tokens(graph) * (size_t)node->width;
    float *spoilt = malloc(count * sizeof *spoilt);
    for (size_t i = 0; i < count; i++)
        spoilt[i] = outputs[index][i] * (node->kind == PT_NODE_APPEND ? 1.01f : 1.001f);
    const float *given[128] = {0};
    const int read[] = {node->input, node->second, node->picks};
    for (size_t i = 0; i < PT_COUNT(read); i++)
        if (read[i] != PT_NO_NODE) given[read[i]] = outputs[read[i]];
    given[index] = spoilt;
    pt_graph_verdict verdict;
    assert_true(pt_graph_check(graph, given, true, &verdict));
    free(spoilt);
    return verdict.node == index && verdict.error > PT_NODE_TOLERANCE;
}

TEST(the_check_catches_a_small_error_in_any_node) {
    for (const char *const *name = token_model_names; *name; name++) {
        pt_error error;
        pt_model *model = token_model(*name, PT_Q4_0);
        pt_graph *graph = graph_of(model, (pt_token_case){2, 2, 25, PT_STORAGE_F16, 0}, ample);
        pt_cpu_step *step =
            pt_cpu_step_create(graph, &weights, (pt_cpu_options){1, pt_cpu_isa_name(0)}, &error);
        double seconds[128];
        pt_cpu_step_run(step, seconds);
        for (int i = 0; i < graph->node_count; i++)
            if (!is_caught(graph, pt_cpu_step_outputs(step), i))
                fail_msg("%s: node %d, %s", *name, i, graph->nodes[i].name);

        /* What rounding a product's input costs, against inputs that are not rounded. */
        pt_graph_verdict exact;
        assert_true(pt_graph_check(graph, pt_cpu_step_outputs(step), false, &exact));
        assert_true(exact.error > PT_NODE_TOLERANCE && exact.error < 0.1);
        pt_cpu_step_free(step);
        pt_model_free(model);
        free(graph);
    }
}

/* A gated MLP squares what it reads, so one that read the stream itself would soon overflow. */
TEST(a_deep_model_with_parallel_blocks_stays_finite) {
    pt_error error;
    pt_model *model = deep_model();
    for (int i = 0; i < model->layer_count; i++) model->layers[i].blocks[1].norms = 0;
    pt_graph *graph = graph_of(model, (pt_token_case){1, 1, 8, PT_STORAGE_F16, 0}, ample);
    pt_cpu_step *step = pt_cpu_step_create(graph, &weights, (pt_cpu_options){1, pt_cpu_isa_name(0)}, &error);
    double seconds[512];
    pt_cpu_step_run(step, seconds);
    pt_graph_verdict verdict;
    assert_true(pt_graph_check(graph, pt_cpu_step_outputs(step), true, &verdict));
    assert_true(verdict.error <= PT_NODE_TOLERANCE);
    pt_cpu_step_free(step);
    pt_model_free(model);
    free(graph);
}

static void assert_refused(pt_model *model, const char *field, const char *words) {
    pt_error error = {0};
    pt_warnings warnings = {0};
    assert_false(pt_token_check_model(model, &warnings, &error));
    assert_string_equal(error.field, field);
    assert_non_null(strstr(error.text, words));
    pt_model_free(model);
}

TEST(what_no_kernel_runs_is_refused_by_name) {
    pt_model *model = token_model("grouped", PT_Q3_K);
    model->layers[1].blocks[0].kind = PT_BLOCK_MAMBA2;
    assert_refused(model, "model", "Mamba-2");
    assert_refused(token_model("grouped", PT_Q3_K), "weights", "q3_k");

    model = token_model("learned", PT_F16);
    model->layers[0].blocks[1].formats[PT_ROLE_DOWN] = pt_format_of(PT_MXFP4);
    assert_refused(model, "weights", "mlp_down has rows of 203");

    model = token_model("learned", PT_F16);
    model->head.for_images = 1; /* which a head cannot be: it runs all the same */
    model->head.formats[PT_ROLE_HEAD] = pt_format_of(PT_FP8);
    assert_refused(model, "weights", "lm_head");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_mean_what_they_do_in_ggml),
        cmocka_unit_test(inputs_round_to_the_nearest_level),
        cmocka_unit_test(a_graph_multiplies_every_matrix_of_its_model),
        cmocka_unit_test(a_few_layers_stand_for_a_model_that_has_no_room),
        cmocka_unit_test(a_scaled_result_counts_each_node_as_often_as_the_model_has_it),
        cmocka_unit_test(the_check_catches_a_small_error_in_any_node),
        cmocka_unit_test(a_deep_model_with_parallel_blocks_stays_finite),
        cmocka_unit_test(what_no_kernel_runs_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
