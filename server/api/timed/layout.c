/* A load test's file shows that the server speculated or was split, but too seldom how. The request must say.
 */
#include "api/timed/checks.h"

bool pt_check_timed_layout(const pt_stated *stated, pt_scenario *s, pt_warnings *warnings, pt_error *error) {
    (void)warnings;
    const pt_setup *setup = &s->given.setup;
    if (stated->speculates && !setup->speculation.draft_tokens)
        return pt_fail(error, PT_UNSUPPORTED,
                       "the server used speculative decoding; give its `draft_tokens`");
    if (stated->is_split && !s->prefill)
        return pt_fail(error, PT_UNSUPPORTED, "the servers were disaggregated; give their `prefill_fleet`");
    int ranks = pt_attention_ranks(setup);
    return stated->data_parallel <= 1 || stated->data_parallel == ranks ||
           (ranks == 1 && stated->data_parallel == s->given.replicas) ||
           pt_fail(
               error, PT_UNSUPPORTED,
               "the server was data parallel, %d ways; give so many `replicas`, or `data_parallel_attention` "
               "on so many `tensor_parallel` devices",
               stated->data_parallel);
}
