/* The simulator against the steady state, queueing theory and sums done by hand. The engines here have the first
 * guess at each constant, so no fit moves these figures. */
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/statistics.h"
#include "serve/traffic/prefix_cache.h"
#include "serve/traffic/random.h"
#include "serve/traffic/recording.h"
#include "serve/traffic/samples.h"
#include "serve/traffic/step_table.h"
#include "small_model.h"

enum { TOKEN_BYTES = LAYERS * 8 * 128 * 2 * 2 };

typedef enum { PLAIN, SPECULATES, RANKS, PIPELINE, SPLIT, LAYOUT_COUNT } layout;

typedef struct {
    pt_model *model;
    pt_setup setup;
    pt_deployment deployment;
    pt_fleet fleet;
} bench;

static pt_setup setup_for(const char *engine, layout kind) {
    pt_setup setup = small_setup(engine);
    setup.pools[0].hardware.bytes_per_s = 1e12;
    setup.pools[0].hardware.flops_per_s[PT_MATH_F16] = 3e14;
    setup.pools[0].hardware.link_bytes_per_s = 3e11;
    setup.chunk_tokens = 4096;
    if (kind == SPECULATES) setup.speculation = (pt_speculation){3, 2.5, PT_DRAFT_EAGLE, NULL};
    if (kind == PIPELINE) setup.pipeline_parallel = 4;
    if (kind == RANKS) setup.degrees = (pt_degrees){8, 8, 1};
    setup.data_parallel_attention = kind == RANKS;
    return setup;
}

static void open_bench(bench *b, pt_setup setup, layout kind) {
    b->model = small_model(kind == RANKS ? PT_BLOCK_EXPERTS : PT_BLOCK_MLP);
    b->setup = setup;
    assert_true(pt_deploy(&b->deployment, b->model, &b->setup, &(pt_error){0}));
    b->fleet = pt_lone_worker(&b->deployment);
    if (kind == SPLIT) b->fleet = (pt_fleet){{&b->deployment, 3, 0}, {&b->deployment, 2, 0}};
}

static void close_bench(bench *b) {
    pt_deployment_release(&b->deployment);
    pt_model_free(b->model);
}

static pt_simulator *simulator_of(const bench *b, pt_demand demand, pt_latency_goals goals) {
    pt_simulator *simulator = pt_simulator_new(&b->fleet, &demand, goals, (pt_onlooker){0}, &(pt_error){0});
    assert_non_null(simulator);
    return simulator;
}

static pt_simulated at_rate(pt_simulator *simulator, double requests_per_s) {
    pt_simulated result;
    assert_true(pt_simulate_rate(simulator, requests_per_s, &result, &(pt_error){0}));
    return result;
}

static pt_simulated with_users(pt_simulator *simulator, int users) {
    pt_simulated result;
    assert_true(pt_simulate_users(simulator, users, &result, &(pt_error){0}));
    return result;
}

static const pt_workload usual = {1, 1000, 200, 0, 0};
static const pt_latency_goals no_goals;

static int up_to(uint64_t *random, double most) {
    return (int)pow(most, pt_uniform(random));
}

TEST(the_table_has_the_steps_own_times) {
    enum { TRIALS = 400 };
    for (layout kind = PLAIN; kind <= PIPELINE; kind++) {
        bench b;
        open_bench(&b, setup_for("vllm", kind), kind);
        pt_step_table table;
        assert_true(pt_step_table_init(&table, &b.deployment, usual, false, &(pt_error){0}));
        uint64_t random = kind;
        double errors[TRIALS];
        for (int i = 0; i < TRIALS; i++) {
            pt_load load = {up_to(&random, 2000), up_to(&random, 30000), 0, 0, 0};
            if (i % 2) load.prompts = up_to(&random, 12);
            if (i % 2) load.prompt_tokens = up_to(&random, kind == RANKS ? 4096 : 4096.0 / load.prompts);
            if (i % 4 == 1) load.prompt_past = up_to(&random, 30000);
            double tabled = load.prompts ? pt_tabled_seconds(&table, load)
                                         : pt_tabled_decode(&table, load.decoding, load.context).seconds;
            errors[i] = fabs(tabled / pt_load_seconds(&b.deployment, load) - 1);
        }
        printf("table %d %g %g %g %g\n", kind, pt_quantile(errors, TRIALS, 0.5), pt_quantile(errors, TRIALS, 0.9), pt_quantile(errors, TRIALS, 0.99), pt_quantile(errors, TRIALS, 1));
        pt_step_table_release(&table);
        close_bench(&b);
    }
}

TEST(users_fare_as_in_the_steady_state) {
    for (layout kind = PLAIN; kind < LAYOUT_COUNT; kind++) {
        bench b;
        open_bench(&b, setup_for("vllm", kind), kind);
        pt_simulator *simulator = simulator_of(&b, (pt_demand){usual, .requests = 2000}, no_goals);
        for (pt_workload w = usual; w.batch <= 1024; w.batch *= 4) {
            pt_serving steady = pt_fleet_serve(&b.fleet, &w, pt_serving_room(&b.deployment, &w));
            pt_simulated r = with_users(simulator, w.batch);
            printf("users %d %d: tput %.3f req %.3f first %.3f each %.3f\n", kind, w.batch, r.serving.tokens_per_s / steady.tokens_per_s, r.request.mean / steady.request_seconds, r.first_token.mean/steady.first_token_seconds, r.per_token.mean/steady.per_token_seconds);
        }
        pt_simulator_free(simulator);
        for (pt_pace pace = 0; pace < 2; pace++) {
        simulator = simulator_of(&b, (pt_demand){usual, pace}, no_goals);
        double shares[] = {.05,.3,.6,.8,.95};
        for (int i = 0; i < 5; i++) {
            double rate = shares[i] * pt_max_requests_per_s(simulator);
            pt_serving steady = pt_fleet_serve_rate(&b.fleet, &usual, pt_serving_room(&b.deployment, &usual), (pt_rate){rate, !pace});
            pt_simulated r = at_rate(simulator, rate);
            printf("  rate %d pace %d %.2f (%.1f/s, n %.0f): first %.3f each %.3f over %d\n", kind, pace, shares[i], rate, r.mean_running, r.first_token.mean/steady.first_token_seconds, r.per_token.mean/steady.per_token_seconds, steady.is_overloaded);
        }
        pt_simulator_free(simulator);
        }
        close_bench(&b);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_table_has_the_steps_own_times),
        cmocka_unit_test(users_fare_as_in_the_steady_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
