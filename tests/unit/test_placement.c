/* Weights on unlike devices, and steps of several slices, against figures worked out by hand. */
#include "unit.h"

#include <string.h>

#include "cost/cost.h"
#include "place/memory.h"
#include "small_model.h"

enum { GPU, HOST };

static const double EXPERT_BYTES = 2.0 * 2 * HIDDEN * WIDTH, TABLE_BYTES = 2.0 * VOCAB * HIDDEN;
static const double KEY_BYTES = 2.0 * 8 * 2 * 128; /* of one token in one layer */
static const double HOST_BYTES_PER_S = 1e10, HOST_LINK_BYTES_PER_S = 1e9;
static const pt_place on_gpu = {GPU, 0, {1, 1, 1}}, on_host = {HOST, 0, {1, 1, 1}};
static const pt_role_set routed = PT_ROLE_BIT(PT_ROLE_EXPERT_UP) | PT_ROLE_BIT(PT_ROLE_EXPERT_DOWN);
static const pt_workload workload = {.batch = 1, .prompt_tokens = 1, .context = 1000};
static const pt_slice one_token = {PT_SLICE_DECODE, .sequences = 1, .past = 999, .tokens = 1, .logits = 1};

static pt_model *model;
static pt_deployment plain, other;

static void deploy(pt_deployment *d, pt_setup setup) {
    pt_error error;
    pt_deployment_release(d);
    assert_true(pt_deploy(d, model, &setup, &error));
}

static int set_up(void **state) {
    (void)state;
    model = small_model(PT_BLOCK_EXPERTS);
    deploy(&plain, small_setup("ideal"));
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    pt_deployment_release(&plain);
    pt_deployment_release(&other);
    pt_model_free(model);
    return 0;
}

static pt_setup with_host(pt_place_rule rule) {
    pt_setup setup = small_setup("ideal");
    setup.pools[HOST] = setup.pools[GPU];
    setup.pools[HOST].hardware.bytes_per_s = HOST_BYTES_PER_S;
    setup.pools[HOST].hardware.link_bytes_per_s = HOST_LINK_BYTES_PER_S;
    setup.rules[setup.rule_count++] = rule;
    return setup;
}

static pt_memory memory_at(const pt_deployment *d, pt_place place) {
    return pt_memory_at(&d->placement, &workload, place);
}

static pt_cost total(const pt_deployment *d, const pt_slice *slices, int count) {
    return pt_run_cost(d, pt_one_step(slices, count), NULL);
}

static pt_cost row(const pt_deployment *d, const pt_slice *slices, int count, const char *name) {
    pt_breakdown breakdown;
    pt_run_cost(d, pt_one_step(slices, count), &breakdown);
    for (int i = 0; i < d->ops.row_count; i++)
        if (strcmp(d->ops.row_names[i], name) == 0) return breakdown.rows[i];
    fail_msg("there is no op called %s", name);
    return (pt_cost){0};
}

TEST(experts_on_the_host_take_its_memory_and_its_bandwidth) {
    deploy(&other, with_host((pt_place_rule){0, 4, routed, on_host}));
    pt_memory whole = memory_at(&plain, on_gpu), gpu = memory_at(&other, on_gpu),
              host = memory_at(&other, on_host);
    assert_near(host.taken.weight_bytes, 5 * EXPERTS * EXPERT_BYTES, 0);
    assert_near(gpu.taken.weight_bytes, whole.taken.weight_bytes - host.taken.weight_bytes, 0);
    assert_near(gpu.taken.kv_bytes, whole.taken.kv_bytes, 0);
    assert_near(host.taken.kv_bytes, 0, 0);

    pt_cost link = row(&other, &one_token, 1, "pool_handover");
    assert_near(link.seconds, 5 * 2 * (2.0 * HIDDEN) / HOST_LINK_BYTES_PER_S, 1e-12); /* there and back */
    pt_cost before = total(&plain, &one_token, 1), after = total(&other, &one_token, 1);
    double moved_bytes = 5 * TOP_K * (EXPERT_BYTES + 2 * 2.0 * (HIDDEN + WIDTH));
    assert_near(after.seconds - before.seconds, link.seconds + moved_bytes * (1 / HOST_BYTES_PER_S - 1e-11),
                1e-9);
    assert_near(after.flops, before.flops, 0);
}

TEST(whole_layers_take_their_cache_along_and_a_tied_head_is_copied) {
    model->tied = true;
    deploy(&plain, small_setup("ideal"));
    deploy(&other, with_host((pt_place_rule){-1, 2, PT_ALL_ROLES, on_host}));
    pt_memory gpu = memory_at(&other, on_gpu), host = memory_at(&other, on_host);
    assert_near(host.taken.kv_bytes, 3 * 1000 * KEY_BYTES, 0);
    assert_near(gpu.taken.kv_bytes, (LAYERS - 3) * 1000 * KEY_BYTES, 0);
    assert_near(gpu.taken.weight_bytes + host.taken.weight_bytes,
                memory_at(&plain, on_gpu).taken.weight_bytes + TABLE_BYTES, 0);
    assert_near(row(&other, &one_token, 1, "pool_handover").bytes[PT_TRAFFIC_ACTIVATIONS], 2.0 * HIDDEN, 0);
}

TEST(a_later_rule_holds_and_the_tightest_place_decides_the_fit) {
    pt_setup setup = with_host((pt_place_rule){0, LAYERS, routed, on_host});
    setup.rules[setup.rule_count++] = (pt_place_rule){1, LAYERS, routed, on_gpu};
    setup.pools[HOST].hardware.memory_bytes = EXPERTS * EXPERT_BYTES / 2;
    deploy(&other, setup);
    pt_memory fullest = pt_memory_of(&other.placement, &workload);
    assert_true(memory_at(&other, on_gpu).fits);
    assert_false(fullest.fits);
    assert_near(fullest.taken.weight_bytes, EXPERTS * EXPERT_BYTES, 0);
}

TEST(data_parallel_attention_shares_devices_with_split_experts) {
    pt_setup setup = small_setup("ideal");
    setup.degrees = (pt_degrees){.tensor_parallel = 1, .expert_parallel = 1, .data_parallel = 4};
    setup.rules[setup.rule_count++] = (pt_place_rule){0, LAYERS, routed, {GPU, 0, {4, 4, 1}}};
    deploy(&other, setup);
    pt_workload eight = {.batch = 8, .prompt_tokens = 1, .context = 1000};
    pt_memory whole = pt_memory_of(&plain.placement, &eight), each = pt_memory_of(&other.placement, &eight);
    assert_near(each.taken.kv_bytes, whole.taken.kv_bytes / 4, 0);
    assert_near(each.taken.weight_bytes, whole.taken.weight_bytes - 0.75 * LAYERS * EXPERTS * EXPERT_BYTES,
                0);

    pt_slice batch = one_token;
    batch.sequences = 8;
    assert_near(total(&other, &batch, 1).flops, total(&plain, &batch, 1).flops, 0);
    assert_near(row(&other, &batch, 1, "attention").seconds, row(&plain, &batch, 1, "attention").seconds / 4,
                1e-12);
    assert_near(row(&other, &batch, 1, "q_proj").bytes[PT_TRAFFIC_WEIGHTS],
                4 * LAYERS * 2.0 * HIDDEN * HIDDEN, 0);
}

TEST(a_mixed_step_reads_weights_and_experts_once) {
    pt_slice slices[] = {{PT_SLICE_DECODE, 3, 999, 1, 1}, {PT_SLICE_PREFILL, 1, 100, 5, 1}};
    pt_cost mixed = total(&plain, slices, 2), decode = total(&plain, slices, 1),
            prefill = total(&plain, slices + 1, 1);
    assert_near(mixed.flops, decode.flops + prefill.flops, 0);
    assert_near(mixed.bytes[PT_TRAFFIC_KV], LAYERS * KEY_BYTES * (3 * 1000 + 105), 0);
    assert_near(row(&plain, slices, 2, "lm_head").bytes[PT_TRAFFIC_WEIGHTS], TABLE_BYTES, 0);
    double touched = EXPERTS * (1 - pow(1 - (double)TOP_K / EXPERTS, 3 + 5));
    assert_near(row(&plain, slices, 2, "expert_up").bytes[PT_TRAFFIC_WEIGHTS],
                LAYERS * touched * EXPERT_BYTES / 2, 1e-9);
}

TEST(latent_attention_is_absorbed_for_the_decodes_of_a_mixed_step_only) {
    for (int i = 0; i < LAYERS; i++)
        model->layers[i].blocks[0] = (pt_block){PT_BLOCK_LATENT, .heads = 16,    .head_dim = 192,
                                                .v_dim = 128,    .kv_rank = 512, .rope_dim = 64};
    deploy(&other, small_setup("ideal"));
    pt_slice slices[] = {one_token, {PT_SLICE_PREFILL, 1, 0, 4, 1}};
    double absorbed = 1000 * (512 + 64 + 512), expanded = (1 + 2 + 3 + 4) * (192 + 128);
    assert_near(total(&other, slices, 2).attention_flops, LAYERS * 2 * 16 * (absorbed + expanded), 0);
}

TEST(a_slice_says_how_many_tokens_go_through_the_head) {
    pt_slice draft = {PT_SLICE_DECODE, 2, 999, .tokens = 4, .logits = 4};
    assert_near(row(&plain, &draft, 1, "lm_head").flops, 2 * 4 * 2.0 * VOCAB * HIDDEN, 0);
    assert_near(total(&plain, &draft, 1).bytes[PT_TRAFFIC_KV], 2 * LAYERS * 1003 * KEY_BYTES, 0);
    pt_slice early_chunk = {PT_SLICE_PREFILL, 1, 0, .tokens = 512, .logits = 0};
    assert_near(row(&plain, &early_chunk, 1, "lm_head").seconds, 0, 0);
}

TEST(the_kind_of_a_slice_chooses_the_kernels_whatever_its_size) {
    pt_setup setup = small_setup("sglang");
    setup.pools[GPU].engine.constants[PT_OP_SECONDS] = 1;
    setup.pools[GPU].engine.constants[PT_PREFILL_OP_SECONDS] = 100;
    deploy(&other, setup);
    pt_slice prompt = {PT_SLICE_PREFILL, 1, 0, 200, 1}, draft = {PT_SLICE_DECODE, 1, 0, 200, 200};
    assert_near(row(&other, &prompt, 1, "q_proj").bound_seconds[PT_BOUND_LATENCY], 100 * LAYERS, 0);
    assert_near(row(&other, &draft, 1, "q_proj").bound_seconds[PT_BOUND_LATENCY], LAYERS, 0);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(experts_on_the_host_take_its_memory_and_its_bandwidth),
        CASE(whole_layers_take_their_cache_along_and_a_tied_head_is_copied),
        CASE(a_later_rule_holds_and_the_tightest_place_decides_the_fit),
        CASE(data_parallel_attention_shares_devices_with_split_experts),
        CASE(a_mixed_step_reads_weights_and_experts_once),
        CASE(latent_attention_is_absorbed_for_the_decodes_of_a_mixed_step_only),
        CASE(a_slice_says_how_many_tokens_go_through_the_head),
        CASE(the_kind_of_a_slice_chooses_the_kernels_whatever_its_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
