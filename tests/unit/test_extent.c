/* The closed forms, against counting one by one. */
#include "unit.h"

#include "base/util.h"
#include "cost/extent.h"

enum { EXPERTS = 16, TOP_K = 3 };

static bool sees(pt_reach reach, int64_t query, int64_t key, bool decoding) {
    if (key > query) return false;
    if (!reach.limit) return true;
    return reach.kind == PT_REACH_CHUNK && !decoding ? key / reach.limit == query / reach.limit
                                                     : query - key < reach.limit;
}

static void count_step(pt_slice step, pt_reach reach, double *per) {
    int64_t end = step.past + step.tokens, keys = 0, pairs = 0;
    for (int64_t key = 0; key < end; key++) {
        int64_t readers = 0;
        for (int64_t query = step.past; query < end; query++)
            readers += sees(reach, query, key, step.kind == PT_SLICE_DECODE);
        keys += readers > 0;
        pairs += readers;
    }
    per[PT_PER_SEQUENCE] += (double)step.sequences;
    per[PT_PER_TOKEN] += (double)(step.sequences * step.tokens);
    per[PT_PER_KEY] += (double)(step.sequences * keys);
    per[PT_PER_PAIR] += (double)(step.sequences * (reach.square ? keys * step.tokens : pairs));
    per[PT_PER_OUTPUT] += (double)(step.sequences * step.logits);
}

static void count_run(pt_run run, pt_reach reach, double *per) {
    for (int64_t step = 0; step < run.steps; step++) {
        pt_run rest = pt_run_part(run, step, 1);
        double before = per[PT_PER_TOKEN];
        for (int i = 0; i < run.from.slice_count; i++) count_step(pt_run_slice(&rest, i), reach, per);
        per[PT_PER_STEP]++;
        per[PT_PER_EXPERT] += EXPERTS * (1 - pow(1 - (double)TOP_K / EXPERTS, per[PT_PER_TOKEN] - before));
    }
}

static void check(const pt_slice *slices, int count, int steps) {
    pt_run run = {{slices, count}, 0, steps, 0, false};
    for (int variant = 0; variant < 4; variant++)
        for (int limit = 0; limit < 12; limit++) {
            pt_reach reach = {variant & 1 ? PT_REACH_CHUNK : PT_REACH_WINDOW, limit, variant & 2};
            double wanted[PT_PER_COUNT] = {0};
            count_run(run, reach, wanted);
            pt_extent got = pt_extent_of(&run, &(pt_scope){PT_ANY_SLICE, 1, reach, EXPERTS, TOP_K, 0});
            for (int per = 0; per < PT_PER_COUNT; per++) assert_near(got.per[per], wanted[per], 1e-12);
        }
}

TEST(prefills_drafts_and_both_in_one_step) {
    for (int past = 0; past < 14; past++)
        for (int tokens = 1; tokens < 25; tokens++) {
            pt_slice slices[] = {{PT_SLICE_PREFILL, 2, past, tokens, 1},
                                 {PT_SLICE_DECODE, 3, past, tokens, tokens}};
            check(slices, 1, 1);
            check(slices + 1, 1, 1);
            check(slices, 2, 1);
        }
}

TEST(runs_of_decode_steps) {
    for (int past = 0; past < 14; past++)
        for (int steps = 0; steps < 25; steps++) {
            pt_slice slices[] = {{PT_SLICE_DECODE, 1 + past % 2, past, 1, 1},
                                 {PT_SLICE_RECOMPUTE, 1 + past % 2, 0, past + 1, 1}};
            check(slices, 1, steps);
            check(slices + 1, 1, steps);
            check(slices, 2, steps);
        }
}

TEST(a_short_run_at_the_longest_context_stays_exact) {
    int64_t length = 1 << 26;
    pt_run run = {{&(pt_slice){PT_SLICE_RECOMPUTE, 1, 0, length, 1}, 1}, 0, 2, 0, false};
    pt_extent got = pt_extent_of(&run, &(pt_scope){PT_ANY_SLICE, .copies = 1});
    assert_near(got.per[PT_PER_PAIR], (double)((length + 1) * (length + 1)), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prefills_drafts_and_both_in_one_step),
        cmocka_unit_test(runs_of_decode_steps),
        cmocka_unit_test(a_short_run_at_the_longest_context_stays_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
