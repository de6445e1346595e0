#include "serve/traffic/intake.h"

#include <stdlib.h>
#include <string.h>

#include "serve/traffic/cache_room.h"

static bool reject_too_long(pt_intake *in, const pt_fleet *fleet, const pt_workload *usual, pt_error *error) {
    int longest = pt_longest_request(&fleet->decode.deployment->placement, usual), longest_input = longest;
    if (pt_is_split(fleet))
        longest_input = pt_longest_request(&fleet->prefill.deployment->placement, usual) - 1;
    const pt_recorded *all = in->served.requests;
    in->served.count = 0;
    for (int i = 0; i < in->offered; i++) {
        if (all[i].input_tokens <= longest_input && all[i].input_tokens + all[i].output_tokens <= longest) {
            if (in->copy) in->copy[in->served.count] = all[i];
            in->served.count++;
        } else if (!in->copy) {
            in->copy = malloc((size_t)in->offered * sizeof *all);
            if (!in->copy) return pt_fail_memory(error);
            in->served.requests = memcpy(in->copy, all, (size_t)i * sizeof *all);
            in->first_rejected = i;
        }
    }
    return true;
}

static void measure(pt_intake *in, int shared_tokens) {
    const pt_recording *r = &in->served;
    int longest_input = 0, longest = 0;
    double inputs = 0, outputs = 0;
    for (const pt_recorded *q = r->requests; q < r->requests + r->count; q++) {
        longest_input = (int)pt_max(longest_input, q->input_tokens);
        longest = (int)pt_max(longest, q->input_tokens + q->output_tokens);
        inputs += q->input_tokens;
        outputs += q->output_tokens;
    }
    in->mean_prompt = inputs / r->count - shared_tokens;
    in->mean_output = outputs / r->count;
    in->lengths = (pt_lengths){
        {1, (int)round(in->mean_prompt), (int)round(in->mean_output), shared_tokens, 0},
        {1, longest_input - shared_tokens, longest - longest_input, shared_tokens, 0},
    };
}

bool pt_take_in(pt_intake *in, const pt_fleet *fleet, const pt_recording *offered, pt_workload usual,
                pt_error *error) {
    *in = (pt_intake){*offered, .offered = offered->count, .lengths = {usual, usual},
                      .mean_prompt = usual.prompt_tokens, .mean_output = usual.output_tokens};
    if (!reject_too_long(in, fleet, &usual, error)) return false;
    if (in->served.count) measure(in, usual.cached_tokens);
    return true;
}
