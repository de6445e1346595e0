#include "serve/traffic/cache_room.h"

#include "serve/traffic/knots.h"

enum { KNOT_BITS = 2 };

static double fullness(const pt_placement *p, pt_workload workload, int batch) {
    workload.batch = batch;
    pt_memory memory = pt_memory_of(p, &workload);
    return memory.total_bytes / memory.taken.budget_bytes;
}

/* Of one rank's cache. The room that is left after the last whole request counts as a part of one. */
static double sized_share(const pt_cache_room *r, int pages) {
    const pt_placement *p = r->placement;
    pt_workload each = r->usual;
    each.context = (int)pt_min((int64_t)pages * p->block_tokens, r->longest);
    int ranks = pt_attention_ranks(&p->setup);
    int whole = (int)pt_max(pt_ceil_div(pt_batch_room(p, &each, 0).most, ranks), 1);
    double full = fullness(p, each, whole * ranks), more = fullness(p, each, (whole + 1) * ranks) - full;
    return 1 / fmin(whole + (more > 0 ? fmax(1 - full, 0) / more : INFINITY), INT32_MAX);
}

static double share_at_knot(pt_cache_room *r, int pages) {
    int shift = (int)pt_max(pt_octave(pages) - KNOT_BITS, 0);
    double *share = &r->rank_shares[(shift << KNOT_BITS) + (pages >> shift)];
    if (*share == 0) *share = sized_share(r, pages);
    return *share;
}

static double rank_share(pt_cache_room *r, int tokens) {
    int page = r->placement->block_tokens, pages = (int)pt_ceil_div(pt_min(tokens, r->longest), page);
    pt_knots k = pt_knots_around(pages, KNOT_BITS, 1);
    double low = share_at_knot(r, k.low), high = share_at_knot(r, k.high);
    k.high = (int)pt_min(k.high, pt_ceil_div(r->longest, page)); /* where that knot was sized */
    return low + pt_knot_share(k, pages) * (high - low);
}

/* A request lives on one rank, so the scraps that the others have left are of no use to it. */
double pt_cache_share(pt_cache_room *r, int tokens) {
    double in_a_rank = fmax(r->unshared / rank_share(r, r->slot_tokens ? r->slot_tokens : tokens), 1);
    return 1 / (in_a_rank + (pt_attention_ranks(&r->placement->setup) - 1) * floor(in_a_rank));
}

/* What the later half of a long request adds, where windows are full and only whole-context layers grow. */
static double block_share(pt_cache_room *r, int long_tokens) {
    int half = long_tokens / 2;
    if (!half) return 0;
    double added = rank_share(r, long_tokens) - rank_share(r, half);
    return fmax(added, 0) / (long_tokens - half) * PT_PREFIX_BLOCK_TOKENS /
           pt_attention_ranks(&r->placement->setup);
}

int pt_longest_request(const pt_placement *p, const pt_workload *usual) {
    pt_placement unhindered = *p; /* an engine that would not start is still timed, as everywhere */
    *unhindered.obstacle = '\0';
    return (int)pt_min(pt_max_context(&unhindered, pt_as_placed(p), usual).most, PT_MAX_CONTEXT - 1);
}

pt_cache_room pt_cache_room_of(const pt_placement *p, pt_lengths lengths) {
    const pt_allocator *a = pt_allocator_of(pt_main_pool(&p->setup));
    pt_cache_room r = {p, lengths.mean, pt_longest_request(p, &lengths.mean),
                       .admits_whole = a && a->admits_whole, .unshared = 1};
    if (!r.longest) return r;
    int long_tokens = pt_request_tokens(&lengths.longest);
    if (a && a->most_slots) {
        r.slot_tokens = long_tokens;
        return r;
    }
    int usual = pt_request_tokens(&lengths.mean);
    r.unshared -= rank_share(&r, usual) - rank_share(&r, usual - lengths.mean.cached_tokens);
    r.block_share = block_share(&r, (int)pt_min(long_tokens, r.longest));
    return r;
}
