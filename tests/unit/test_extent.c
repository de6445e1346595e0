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

static void count_step(pt_span step, pt_reach reach, double *per) {
    int64_t end = step.past + step.tokens, keys = 0, pairs = 0;
    for (int64_t key = 0; key < end; key++) {
        int64_t readers = 0;
        for (int64_t query = step.past; query < end; query++)
            readers += sees(reach, query, key, step.tokens == 1);
        keys += readers > 0;
        pairs += readers;
    }
    per[PT_PER_STEP]++;
    per[PT_PER_SEQUENCE] += (double)step.batch;
    per[PT_PER_TOKEN] += (double)(step.batch * step.tokens);
    per[PT_PER_KEY] += (double)(step.batch * keys);
    per[PT_PER_PAIR] += (double)(step.batch * (reach.square ? keys * step.tokens : pairs));
    per[PT_PER_EXPERT] +=
        EXPERTS * (1 - pow(1 - (double)TOP_K / EXPERTS, (double)(step.batch * step.tokens)));
}

static void check(pt_span span) {
    for (int variant = 0; variant < 4; variant++)
        for (int limit = 0; limit < 12; limit++) {
            pt_reach reach = {variant & 1 ? PT_REACH_CHUNK : PT_REACH_WINDOW, limit, variant & 2};
            double wanted[PT_PER_COUNT] = {0};
            for (int64_t step = 0; step < span.steps; step++)
                count_step(pt_span_part(span, step, 1), reach, wanted);
            pt_extent got = pt_extent_of(span, reach, EXPERTS, TOP_K);
            for (int per = 0; per < PT_PER_COUNT; per++) assert_near(got.per[per], wanted[per], 1e-12);
        }
}

TEST(prefill) {
    for (int past = 0; past < 14; past++)
        for (int tokens = 1; tokens < 25; tokens++) check((pt_span){2, past, tokens, 1, false});
}

TEST(runs_of_decode_steps) {
    for (int past = 0; past < 14; past++)
        for (int steps = 0; steps < 25; steps++) {
            check((pt_span){1 + past % 2, past, 1, steps, false});
            check((pt_span){1 + past % 2, 0, past + 1, steps, true});
        }
}

TEST(a_short_run_at_the_longest_context_stays_exact) {
    int64_t length = 1 << 26;
    pt_extent got = pt_extent_of((pt_span){1, 0, length, 2, true}, (pt_reach){0}, 0, 0);
    assert_near(got.per[PT_PER_PAIR], (double)((length + 1) * (length + 1)), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prefill),
        cmocka_unit_test(runs_of_decode_steps),
        cmocka_unit_test(a_short_run_at_the_longest_context_stays_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
