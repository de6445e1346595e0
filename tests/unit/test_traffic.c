/* The simulator against the steady state, queueing theory and sums done by hand. The engines here have the
 * first guess at each constant, so no fit moves these figures. */
#include "unit.h"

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
    setup.pools[0].memory_fraction = 0.9;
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
        assert_true(pt_quantile(errors, TRIALS, 0.9) < 0.01);
        assert_true(pt_quantile(errors, TRIALS, 1) < 0.06);
        pt_step_table_release(&table);
        close_bench(&b);
    }
}

TEST(a_lone_request_takes_what_an_estimate_says) {
    static const pt_workload lengths[] = {{1, 1000, 200, 0, 0}, {1, 30001, 5000, 777, 0}, {1, 1, 1, 0, 0}};
    for (layout kind = PLAIN; kind <= PIPELINE; kind++)
        for (const pt_workload *w = lengths; w < lengths + PT_COUNT(lengths); w++) {
            bench b;
            open_bench(&b, setup_for("vllm", kind), kind);
            pt_simulator *simulator =
                simulator_of(&b, (pt_demand){*w, .pace = PT_PACE_EVEN, .requests = 50}, no_goals);
            pt_simulated r = at_rate(simulator, 1e-6);
            double first =
                pt_first_token_seconds(pt_engine_of(&b.deployment), w,
                                       pt_phase_cost(&b.deployment, w, PT_PHASE_PREFILL, NULL).seconds);
            assert_near(r.first_token.mean, first, 1e-6);
            assert_near(r.request.mean,
                        first + pt_phase_cost(&b.deployment, w, PT_PHASE_GENERATION, NULL).seconds, 0.005);
            pt_simulator_free(simulator);
            close_bench(&b);
        }
}

TEST(users_fare_as_in_the_steady_state) {
    for (layout kind = PLAIN; kind < LAYOUT_COUNT; kind++) {
        bench b;
        open_bench(&b, setup_for("vllm", kind), kind);
        pt_simulator *simulator = simulator_of(&b, (pt_demand){usual, .requests = 1000}, no_goals);
        for (pt_workload w = usual; w.batch <= 256; w.batch *= 4) {
            pt_serving steady = pt_fleet_serve(&b.fleet, &w, pt_serving_room(&b.deployment, &w));
            pt_simulated r = with_users(simulator, w.batch);
            assert_near(r.serving.tokens_per_s, steady.tokens_per_s, 0.07);
            assert_near(r.request.mean, steady.request_seconds, 0.07);
            assert_near(r.mean_in_flight, w.batch, 1e-9);
        }
        pt_simulator_free(simulator);
        close_bench(&b);
    }
}

/* The engines' constants are fitted through the steady state, so the two must not part. */
TEST(requests_at_a_rate_fare_as_in_the_steady_state) {
    for (layout kind = PLAIN; kind < LAYOUT_COUNT; kind++)
        for (pt_pace pace = PT_PACE_POISSON; pace <= PT_PACE_EVEN; pace++) {
            bench b;
            open_bench(&b, setup_for("vllm", kind), kind);
            pt_demand demand = {usual, .pace = pace, .requests = 3000};
            pt_simulator *simulator = simulator_of(&b, demand, no_goals);
            pt_rate rate = {0.5 * pt_max_requests_per_s(simulator), pt_variability(&demand)};
            pt_serving steady =
                pt_fleet_serve_rate(&b.fleet, &usual, pt_serving_room(&b.deployment, &usual), rate);
            pt_simulated r = at_rate(simulator, rate.requests_per_s);
            assert_near(r.per_token.mean, steady.per_token_seconds, 0.05);
            if (kind != RANKS)
                assert_near(r.first_token.mean, steady.first_token_seconds, 0.2);      /* it holds them */
            assert_near(r.mean_in_flight, rate.requests_per_s * r.request.mean, 0.02); /* Little's law */
            pt_simulator_free(simulator);
            close_bench(&b);
        }
}

/* The mean wait of one server with random arrivals, by Pollaczek and Khinchine. */
static double queueing_wait(double utilisation, double service_seconds, double service_variability) {
    return utilisation / (1 - utilisation) * service_seconds * (1 + service_variability) / 2;
}

static void open_single_server(bench *b) {
    pt_setup setup = setup_for("ideal", PLAIN);
    setup.max_sequences = 1;
    open_bench(b, setup, PLAIN);
}

TEST(one_sequence_at_a_time_is_the_queue_of_the_textbooks) {
    bench b;
    open_single_server(&b);
    pt_workload w = {1, 1, 1000, 0, 0};
    double service = pt_serve(&b.deployment, &w, 1).request_seconds;
    for (int spread = 0; spread <= 1; spread++) {
        pt_demand demand = {w, .length_spread = 0.9 * spread, .requests = 30000};
        pt_simulator *simulator = simulator_of(&b, demand, no_goals);
        assert_near(pt_max_requests_per_s(simulator), 1 / service, 0.01);
        for (int tenths = 3; tenths <= 7; tenths += 4) {
            pt_simulated r = at_rate(simulator, tenths / 10.0 / service);
            double wait =
                queueing_wait(tenths / 10.0, service, demand.length_spread * demand.length_spread / 3);
            assert_near(r.serving.waiting_seconds, wait, 0.06);
            assert_near(r.mean_running, tenths / 10.0, 0.01);
        }
        pt_simulator_free(simulator);
    }
    close_bench(&b);
}

static double wait_under(const bench *b, pt_demand demand) {
    pt_simulator *simulator = simulator_of(b, demand, no_goals);
    pt_simulated r = at_rate(simulator, 0.8 * pt_max_requests_per_s(simulator));
    pt_simulator_free(simulator);
    return r.serving.waiting_seconds;
}

TEST(the_wait_follows_how_unevenly_requests_come) {
    bench b;
    open_single_server(&b);
    double random = wait_under(&b, (pt_demand){.workload = usual});
    assert_true(wait_under(&b, (pt_demand){usual, .pace = PT_PACE_EVEN}) == 0);
    double bursty = wait_under(&b, (pt_demand){usual, .pace = PT_PACE_BURSTY, .burstiness = 3});
    assert_near(bursty, 3 * random, 0.25); /* Kingman's estimate */
    assert_true(wait_under(&b, (pt_demand){.workload = usual}) == random);
    assert_true(wait_under(&b, (pt_demand){usual, .seed = 1}) != random);
    close_bench(&b);
}

static pt_simulated play(const bench *b, pt_recording *recording) {
    pt_recording_settle(recording);
    pt_simulator *simulator = simulator_of(b, (pt_demand){.recording = recording}, no_goals);
    pt_simulated r = at_rate(simulator, pt_recorded_rate(recording));
    pt_simulator_free(simulator);
    pt_recording_release(recording);
    return r;
}

/* Drawn traffic is played on a few of the workers, and a trace on all. */
TEST(a_few_workers_stand_for_the_fleet) {
    static const int fleets[][2] = {{0, 7}, {5, 3}, {2, 7}};
    for (size_t i = 0; i < PT_COUNT(fleets); i++) {
        bench b;
        open_bench(&b, setup_for("vllm", PLAIN), PLAIN);
        b.fleet.decode.replicas = fleets[i][1];
        if (fleets[i][0]) b.fleet.prefill = (pt_workers){&b.deployment, fleets[i][0], 0};
        pt_demand demand = {{1, 2000, 40, 0, 0}, .length_spread = 0.5};
        pt_simulator *simulator = simulator_of(&b, demand, no_goals);
        double rate = 0.7 * pt_max_requests_per_s(simulator);
        pt_simulated few = at_rate(simulator, rate);
        pt_recording all;
        assert_true(pt_draw_requests(&all, &demand, 20000, 1, &(pt_error){0}));
        for (int j = 0; j < all.count; j++) all.requests[j].seconds /= rate;
        pt_simulated whole = play(&b, &all);
        assert_near(few.per_token.mean, whole.per_token.mean, 0.05);
        assert_near(few.first_token.p95, whole.first_token.p95, 0.08);
        assert_near(few.max_requests_per_s, whole.max_requests_per_s, 0.02);
        pt_simulator_free(simulator);
        close_bench(&b);
    }
}

/* Leaves the cache room for about so many tokens. */
static void open_cramped(bench *b, const char *engine, int tokens) {
    pt_setup setup = setup_for(engine, PLAIN);
    setup.max_sequences = 256; /* whose default would follow the memory */
    open_bench(b, setup, PLAIN);
    double spare = pt_serving_memory(&b->deployment, &usual).kv_capacity_bytes - (double)tokens * TOKEN_BYTES;
    close_bench(b);
    setup.pools[0].hardware.memory_bytes -= spare / setup.pools[0].memory_fraction;
    open_bench(b, setup, PLAIN);
}

TEST(a_full_cache_preempts_unless_requests_take_their_room_at_once) {
    pt_workload w = {1, 100, 900, 0, 0};
    for (int takes_all = 0; takes_all <= 1; takes_all++) {
        bench b;
        open_cramped(&b, takes_all ? "tensorrt-llm" : "vllm", 20000);
        pt_simulator *simulator = simulator_of(&b, (pt_demand){w, .requests = 1000}, no_goals);
        pt_simulated roomy = with_users(simulator, 16), full = with_users(simulator, 64);
        assert_true(roomy.preemptions == 0 && roomy.serving.waiting_seconds < roomy.per_token.mean);
        assert_true(takes_all ? full.preemptions == 0 : full.preemptions > 100);
        assert_near(full.mean_running, pt_serving_room(&b.deployment, &w), takes_all ? 0.02 : 0.2);
        pt_simulator_free(simulator);
        close_bench(&b);
    }
}

static void record(pt_recording *recording, double seconds, int blocks, uint64_t first_id) {
    pt_recorded request = {seconds, blocks * PT_PREFIX_BLOCK_TOKENS, .output_tokens = 2};
    assert_true(pt_record_request(recording, request, &(pt_error){0}));
    for (int i = 0; i < blocks; i++)
        assert_true(pt_record_block(recording, first_id + (uint64_t)i, &(pt_error){0}));
}

/* Documents of four blocks are read in turn, twice over. */
static double hit_rate_of(const bench *b, int documents) {
    pt_recording recording = {0};
    for (int i = 0; i < 2 * documents; i++) record(&recording, i, 4, (uint64_t)(i % documents) * 4);
    return play(b, &recording).prefix_hit_rate;
}

TEST(prefixes_are_found_until_their_room_is_needed) {
    bench b;
    open_cramped(&b, "vllm", 41 * PT_PREFIX_BLOCK_TOKENS);
    assert_near(hit_rate_of(&b, 10), 0.5, 0.001);
    assert_true(hit_rate_of(&b, 12) == 0); /* each is the least recently used just before its turn */
    b.fleet.decode.replicas = 2;
    assert_near(hit_rate_of(&b, 12), 0.5, 0.001);
    assert_true(hit_rate_of(&b, 11) == 0); /* each goes to the other replica */
    close_bench(&b);
}

TEST(requests_that_share_a_prefix_share_its_room) {
    bench b;
    open_cramped(&b, "vllm", 41 * PT_PREFIX_BLOCK_TOKENS);
    for (int shares = 0; shares <= 1; shares++) {
        pt_recording recording = {0};
        for (int i = 0; i < 8; i++) {
            record(&recording, i < 7 ? 0 : 1000, 30, shares ? 0 : 100 * (uint64_t)i);
            recording.requests[i].output_tokens = 100;
        }
        assert_int_equal(play(&b, &recording).serving.running, shares ? 7 : 1);
    }
    close_bench(&b);
}

TEST(eviction_takes_a_prefix_from_its_end_and_spares_what_is_in_use) {
    uint64_t keys[100];
    for (size_t i = 0; i < PT_COUNT(keys); i++) keys[i] = pt_scramble(i);
    pt_prefix held = {keys, 30, 0}, dropped = {keys, 100, 0};
    pt_prefix_cache cache = {0};
    assert_true(pt_hold_prefix(&cache, held) && pt_hold_prefix(&cache, dropped));
    assert_int_equal(cache.reused, 30);
    pt_drop_prefix(&cache, dropped);
    pt_evict_prefixes(&cache, 20);
    assert_int_equal(pt_match_prefix(&cache, dropped).found, 50);
    assert_int_equal(pt_match_prefix(&cache, dropped).in_use, 30);
    pt_evict_prefixes(&cache, 0);
    assert_int_equal(pt_match_prefix(&cache, dropped).found, 30);
    assert_int_equal(pt_match_prefix(&cache, (pt_prefix){keys, 100, 1}).found, 0);
    pt_prefix_cache_release(&cache);
}

TEST(a_slow_link_limits_a_split_fleet) {
    pt_setup setup = setup_for("vllm", SPLIT);
    setup.pools[0].hardware.link_bytes_per_s = 1e8;
    bench b;
    open_bench(&b, setup, SPLIT);
    pt_simulator *simulator = simulator_of(&b, (pt_demand){.workload = usual}, no_goals);
    double transfer = pt_transfer_seconds(&b.fleet, usual.prompt_tokens);
    assert_near(pt_max_requests_per_s(simulator), 2 / transfer, 0.001);
    pt_simulated r = at_rate(simulator, 1.8 / transfer);
    assert_near(r.serving.transfer_seconds, transfer, 1e-9);
    assert_true(r.serving.waiting_seconds > transfer);
    pt_simulator_free(simulator);
    close_bench(&b);
}

TEST(overload_is_judged_against_what_the_fleet_finishes) {
    pt_setup setup = setup_for("vllm", PLAIN);
    setup.pools[0].engine.bands[PT_FIGURE_PER_TOKEN] = 1.2;
    bench b;
    open_bench(&b, setup, PLAIN);
    pt_latency_goals lax = {1e6, 1e6, 0};
    pt_simulator *simulator = simulator_of(&b, (pt_demand){.workload = usual}, lax);
    double most = pt_max_requests_per_s(simulator), miss;
    assert_near(with_users(simulator, 1024).requests_per_s, most, 0.02);
    assert_int_equal(at_rate(simulator, 0.8 * most).pressure, PT_KEEPS_UP);
    pt_simulated near = at_rate(simulator, 0.95 * most), past = at_rate(simulator, 1.1 * most);
    assert_true(near.pressure == PT_NEARLY_FULL && !pt_missed_goal(&near, lax, &miss));
    assert_true(past.pressure == PT_JUST_OVER && pt_missed_goal(&past, lax, &miss) == PT_LIMIT_THROUGHPUT);
    assert_true(past.request.mean > near.request.mean);
    pt_simulated over = at_rate(simulator, 1.25 * most);
    assert_true(over.pressure == PT_OVERLOADED && isnan(over.first_token.p50) && over.requests_per_s == most);
    pt_simulator_free(simulator);
    close_bench(&b);
}

TEST(the_highest_rate_keeps_the_goals_and_a_higher_one_does_not) {
    bench b;
    open_bench(&b, setup_for("vllm", PLAIN), PLAIN);
    pt_latency_goals goals = {.per_token_seconds = 0.01, .percentile = 90};
    pt_simulator *simulator =
        simulator_of(&b, (pt_demand){usual, .length_spread = 0.5, .requests = 2000}, goals);
    pt_highest_rate highest;
    assert_true(pt_find_highest_rate(simulator, PT_RATE_SEARCH_RUNS, &highest, &(pt_error){0}) &&
                highest.meets);
    assert_string_equal(highest.limited_by, "per_token_seconds");
    assert_true(highest.at.within_targets >= 0.9);
    assert_true(at_rate(simulator, 1.02 * highest.at.offered_per_s).within_targets < 0.9);
    assert_true(pt_find_highest_users(simulator, PT_USERS_SEARCH_RUNS, &highest, &(pt_error){0}) &&
                highest.meets);
    assert_true(highest.at.within_targets >= 0.9);
    assert_true(with_users(simulator, highest.at.workload.batch + 1).within_targets < 0.9);
    pt_simulator_free(simulator);
    close_bench(&b);
}

TEST(quantiles_by_selection_are_those_by_sorting) {
    enum { MOST = 200 };
    uint64_t random = 0;
    for (int count = 1; count <= MOST; count++) {
        float values[MOST];
        double copies[MOST], p = count % 7 ? pt_uniform(&random) : 1;
        for (int i = 0; i < count; i++) copies[i] = values[i] = (float)up_to(&random, count % 2 ? 4 : 1000);
        assert_near(pt_series_quantile(&(pt_series){values, count, 0}, p), pt_quantile(copies, count, p),
                    1e-12);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_table_has_the_steps_own_times),
        cmocka_unit_test(a_lone_request_takes_what_an_estimate_says),
        cmocka_unit_test(users_fare_as_in_the_steady_state),
        cmocka_unit_test(requests_at_a_rate_fare_as_in_the_steady_state),
        cmocka_unit_test(one_sequence_at_a_time_is_the_queue_of_the_textbooks),
        cmocka_unit_test(the_wait_follows_how_unevenly_requests_come),
        cmocka_unit_test(a_few_workers_stand_for_the_fleet),
        cmocka_unit_test(a_full_cache_preempts_unless_requests_take_their_room_at_once),
        cmocka_unit_test(prefixes_are_found_until_their_room_is_needed),
        cmocka_unit_test(requests_that_share_a_prefix_share_its_room),
        cmocka_unit_test(eviction_takes_a_prefix_from_its_end_and_spares_what_is_in_use),
        cmocka_unit_test(a_slow_link_limits_a_split_fleet),
        cmocka_unit_test(overload_is_judged_against_what_the_fleet_finishes),
        cmocka_unit_test(the_highest_rate_keeps_the_goals_and_a_higher_one_does_not),
        cmocka_unit_test(quantiles_by_selection_are_those_by_sorting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
