#include "cost/extent.h"

#include <assert.h>
#include <math.h>

#include "base/util.h"

/* Sums reach the cube of the context, and their differences must be exact. */
__extension__ typedef __int128 wide;

static wide triangle(wide n) {
    return n * (n + 1) / 2;
}

static wide tetrahedron(wide n) {
    return n * (n + 1) * (n + 2) / 6;
}

static wide pyramid(wide n) {
    return n * (n + 1) * (2 * n + 1) / 6;
}

/* The pairs of a sequence's first n queries. */
static wide pairs_up_to(pt_reach reach, int64_t n) {
    int64_t limit = reach.limit;
    if (!limit || n <= limit) return triangle(n);
    if (reach.kind == PT_REACH_CHUNK) return n / limit * triangle(limit) + triangle(n % limit);
    return triangle(limit) + (wide)(n - limit) * limit;
}

/* The sum of pairs_up_to over the lengths 1 to n. */
static wide pairs_of_lengths_up_to(pt_reach reach, int64_t n) {
    int64_t limit = reach.limit;
    if (!limit || n <= limit) return tetrahedron(n);
    if (reach.kind != PT_REACH_CHUNK)
        return tetrahedron(limit) + (n - limit) * triangle(limit) + limit * triangle(n - limit);
    wide chunks = n / limit, rest = n % limit;
    return (limit * triangle(chunks - 1) + rest * chunks) * triangle(limit) + chunks * tetrahedron(limit) +
           tetrahedron(rest);
}

/* The cached keys that some query of the slice reads. */
static int64_t past_keys(pt_slice slice, pt_reach reach) {
    if (!reach.limit) return slice.past;
    if (reach.kind == PT_REACH_CHUNK) return slice.past % reach.limit;
    if (reach.kind == PT_REACH_WINDOW) return pt_min(slice.past, reach.limit - 1);
    return pt_min(slice.past, slice.tokens * (reach.limit - 1));
}

/* Of one sequence. */
typedef struct {
    wide tokens, keys, pairs;
} counts;

static counts count_recomputing(pt_slice slice, int64_t steps, pt_reach reach) {
    int64_t before = slice.tokens - 1, last = before + steps;
    wide tokens = triangle(last) - triangle(before);
    wide pairs = reach.square ? pyramid(last) - pyramid(before)
                              : pairs_of_lengths_up_to(reach, last) - pairs_of_lengths_up_to(reach, before);
    return (counts){tokens, tokens, pairs};
}

static counts count_sequence(pt_slice slice, int64_t steps, pt_reach reach) {
    if (slice.kind == PT_SLICE_RECOMPUTE) return count_recomputing(slice, steps, reach);
    /* Decode costs a chunk at its fullest. */
    if (slice.kind == PT_SLICE_DECODE && reach.kind == PT_REACH_CHUNK) reach.kind = PT_REACH_WINDOW;
    int64_t tokens = slice.tokens * steps;
    wide pairs = pairs_up_to(reach, slice.past + tokens) - pairs_up_to(reach, slice.past);
    if (steps == 1) {
        wide keys = past_keys(slice, reach) + tokens;
        return (counts){tokens, keys, reach.square ? tokens * keys : pairs};
    }
    assert(slice.kind == PT_SLICE_DECODE && slice.tokens == 1);
    return (counts){tokens, pairs, pairs};
}

/* With routing uniform, an expert escapes a step of t tokens with probability (1 - k/E)^t. The first step has
 * `tokens`, and each later one `growth` more. */
static double experts_touched(const pt_scope *scope, double steps, double tokens, double growth) {
    if (scope->top_k == scope->experts || (tokens == 1 && growth == 0)) return steps * scope->top_k;
    double log_escape = log1p(-(double)scope->top_k / scope->experts);
    double series = growth > 0 ? expm1(log_escape * growth * steps) / expm1(log_escape * growth) : steps;
    return scope->experts * (steps - exp(log_escape * tokens) * series);
}

static pt_extent extent_of(const pt_run *run, const pt_scope *scope, bool is_busiest) {
    double steps = (double)run->steps, first_tokens = 0, growth = 0, decoded = 0;
    pt_extent extent = {.per[PT_PER_STEP] = steps, .decoding = true};
    for (int i = 0; i < run->from.slice_count; i++) {
        pt_slice slice = pt_run_slice(run, i);
        if (!(scope->kinds & 1U << slice.kind)) continue;
        double sequences = (double)slice.sequences / scope->copies;
        if (is_busiest) sequences = ceil(sequences);
        double queries = sequences * (slice.kind == PT_SLICE_DECODE ? 1 + scope->drafts : 1);
        counts each = count_sequence(slice, run->steps, scope->reach);
        extent.per[PT_PER_SEQUENCE] += sequences * steps;
        extent.per[PT_PER_TOKEN] += queries * (double)each.tokens;
        extent.per[PT_PER_KEY] += sequences * (double)each.keys;
        extent.per[PT_PER_PAIR] += queries * (double)each.pairs;
        extent.per[PT_PER_OUTPUT] += queries * steps * (double)slice.logits;
        extent.decoding &= slice.kind == PT_SLICE_DECODE;
        first_tokens += queries * (double)slice.tokens;
        if (slice.kind == PT_SLICE_DECODE) decoded += queries * (double)slice.tokens;
        if (slice.kind == PT_SLICE_RECOMPUTE) growth += sequences;
    }
    if (decoded > 0) extent.decoded_share = decoded / first_tokens;
    if (scope->experts) extent.per[PT_PER_EXPERT] = experts_touched(scope, steps, first_tokens, growth);
    return extent;
}

pt_extent pt_extent_of(const pt_run *run, const pt_scope *scope) {
    return extent_of(run, scope, false);
}

pt_extent pt_busiest_extent(const pt_run *run, const pt_scope *scope) {
    return extent_of(run, scope, true);
}
