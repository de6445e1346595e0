#include "serve/traffic/recording.h"

#include <math.h>

#include "base/grow.h"
#include "serve/traffic/random.h"

bool pt_record_request(pt_recording *r, pt_recorded request, pt_error *error) {
    if (r->count == r->room) {
        pt_recorded *grown = pt_grown(r->requests, &r->room, sizeof *grown);
        if (!grown) return pt_fail_memory(error);
        r->requests = grown;
    }
    request.first_block = r->prefix_count;
    request.block_count = 0;
    r->requests[r->count++] = request;
    return true;
}

bool pt_record_block(pt_recording *r, uint64_t id, pt_error *error) {
    if (r->prefix_count == r->prefix_room) {
        uint64_t *grown = pt_grown(r->prefixes, &r->prefix_room, sizeof *grown);
        if (!grown) return pt_fail_memory(error);
        r->prefixes = grown;
    }
    uint64_t before = r->requests[r->count - 1].block_count++ ? r->prefixes[r->prefix_count - 1] : 0;
    r->prefixes[r->prefix_count++] = pt_scramble(before ^ pt_scramble(id));
    return true;
}

/* Requests of one instant go by their lengths, so that the order of a file's rows changes nothing. */
static int by_arrival(const void *a, const void *b) {
    const pt_recorded *x = a, *y = b;
    if (x->seconds != y->seconds) return x->seconds < y->seconds ? -1 : 1;
    if (x->input_tokens != y->input_tokens) return x->input_tokens - y->input_tokens;
    if (x->output_tokens != y->output_tokens) return x->output_tokens - y->output_tokens;
    if (x->cached_tokens != y->cached_tokens) return x->cached_tokens - y->cached_tokens;
    return x->first_block - y->first_block;
}

static bool is_in_time(const pt_recording *r) {
    for (int i = 1; i < r->count; i++)
        if (r->requests[i].seconds < r->requests[i - 1].seconds) return false;
    return true;
}

static void sort_each_instant(pt_recording *r) {
    for (int first = 0, end = 0; first < r->count; first = end) {
        while (end < r->count && r->requests[end].seconds == r->requests[first].seconds) end++;
        if (end - first > 1)
            qsort(r->requests + first, (size_t)(end - first), sizeof *r->requests, by_arrival);
    }
}

void pt_recording_settle(pt_recording *r) {
    if (is_in_time(r))
        sort_each_instant(r);
    else
        qsort(r->requests, (size_t)r->count, sizeof *r->requests, by_arrival);
    for (int i = r->count - 1; i >= 0; i--) r->requests[i].seconds -= r->requests[0].seconds;
}

void pt_recording_release(pt_recording *r) {
    free(r->requests);
    free(r->prefixes);
    *r = (pt_recording){0};
}

double pt_recorded_rate(const pt_recording *r) {
    double seconds = r->requests[r->count - 1].seconds;
    return seconds > 0 ? (r->count - 1) / seconds : INFINITY;
}

static pt_lengths recorded_lengths(const pt_recording *r) {
    pt_workload longest = {.batch = 1};
    double inputs = 0, outputs = 0;
    for (const pt_recorded *q = r->requests; q < r->requests + r->count; q++) {
        inputs += q->input_tokens;
        outputs += q->output_tokens;
        if (q->input_tokens + q->output_tokens > pt_request_tokens(&longest))
            longest = (pt_workload){1, q->input_tokens, q->output_tokens, 0, 0};
    }
    return (pt_lengths){{1, (int)round(inputs / r->count), (int)round(outputs / r->count), 0, 0}, longest};
}

pt_lengths pt_lengths_of(const pt_demand *demand) {
    if (demand->recording) return recorded_lengths(demand->recording);
    pt_workload mean = demand->workload;
    mean.batch = 1;
    mean.context = 0;
    pt_workload longest = mean;
    longest.prompt_tokens += pt_length_reach(demand, mean.prompt_tokens);
    longest.output_tokens += pt_length_reach(demand, mean.output_tokens);
    return (pt_lengths){mean, longest};
}
