#include "cost/extent.h"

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

/* The cached keys that some query of a step reads. */
static int64_t past_keys(pt_span span, pt_reach reach) {
    if (!reach.limit) return span.past;
    if (reach.kind == PT_REACH_CHUNK) return span.past % reach.limit;
    if (reach.kind == PT_REACH_WINDOW) return pt_min(span.past, reach.limit - 1);
    return pt_min(span.past, span.tokens * (reach.limit - 1));
}

/* With routing uniform, an expert escapes a step of t tokens with probability (1 - k/E)^t. */
static double experts_touched(pt_span span, int experts, int top_k) {
    double steps = (double)span.steps, tokens = (double)span.batch * (double)span.tokens;
    if (top_k == experts || (tokens == 1 && !span.recomputes)) return steps * top_k;
    double log_escape = log1p(-(double)top_k / experts), growth = log_escape * (double)span.batch;
    double series = span.recomputes ? expm1(growth * steps) / expm1(growth) : steps;
    return experts * (steps - exp(log_escape * tokens) * series);
}

pt_extent pt_extent_of(pt_span span, pt_reach reach, int experts, int top_k) {
    wide tokens, keys, pairs;
    if (span.recomputes) {
        int64_t before = span.tokens - 1, last = before + span.steps;
        tokens = keys = triangle(last) - triangle(before);
        pairs = reach.square ? pyramid(last) - pyramid(before)
                             : pairs_of_lengths_up_to(reach, last) - pairs_of_lengths_up_to(reach, before);
    } else if (span.tokens == 1) {
        reach.kind = PT_REACH_WINDOW; /* decode costs a chunk at its fullest */
        tokens = span.steps;
        keys = pairs = pairs_up_to(reach, span.past + span.steps) - pairs_up_to(reach, span.past);
    } else {
        tokens = span.tokens;
        keys = past_keys(span, reach) + tokens;
        pairs = reach.square ? tokens * keys
                             : pairs_up_to(reach, span.past + span.tokens) - pairs_up_to(reach, span.past);
    }
    double batch = (double)span.batch;
    return (pt_extent){{
        [PT_PER_STEP] = (double)span.steps,
        [PT_PER_SEQUENCE] = batch * (double)span.steps,
        [PT_PER_TOKEN] = batch * (double)tokens,
        [PT_PER_KEY] = batch * (double)keys,
        [PT_PER_PAIR] = batch * (double)pairs,
        [PT_PER_EXPERT] = experts ? experts_touched(span, experts, top_k) : 0,
    }};
}

pt_span pt_span_part(pt_span span, int64_t first, int64_t count) {
    *(span.recomputes ? &span.tokens : &span.past) += first;
    span.steps = count;
    return span;
}
