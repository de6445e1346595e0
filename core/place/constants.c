#include "place/constants.h"

#define SHARE(name, guess, doc)                                                                              \
    { name, 1, guess, 0.002, 1, doc }
#define SECONDS(name, guess, doc)                                                                            \
    { name, 0, guess, (guess) / 100, (guess)*300, doc }

/* clang-format off */
const pt_constant_info pt_constants[PT_CONSTANT_COUNT] = {
    SHARE("weight_bandwidth", 0.8, "share of the memory bandwidth reached in reading weights"),
    SHARE("kv_bandwidth", 0.7, "the same for fused attention's reads of the cache"),
    SHARE("unfused_bandwidth", 0.3, "the same for unfused attention's"),
    SHARE("activation_bandwidth", 0.5, "the same for activations, allowing for the small ops that are not counted"),
    SHARE("link_bandwidth", 0.7, "share of a link's rate"),
    {"wide_compute", 1, 0.65, 0.3, 1, "share of the peak reached by products with 16- and 32-bit weights"},
    SHARE("narrow_compute", 0.55, "the same in fp8, int8 or fp4 arithmetic"),
    SHARE("unpacked_compute", 0.5, "the same with quantised weights that are unpacked first"),
    SHARE("decode_compute", 0.8, "what products keep of those shares in decode, where they are thin"),
    SHARE("prefill_attention_compute", 0.45, "share of the peak reached by fused attention in prefill"),
    SHARE("decode_attention_compute", 0.2, "the same in decode, which has few rows to fill a tile"),
    SHARE("unfused_compute", 0.25, "the same for unfused attention"),
    {"serial_share", 0, 0.3, 0.01, 1, "how much of the lesser of compute and memory time is not hidden by the other"},
    {"tile_tokens", 0, 16, 0.1, 512, "rows of padding that a product of several tokens computes besides"},
    {"least_tokens", 0, 48, 1, 256, "the fewest rows that a dense product computes, tensor cores' tiles being tall"},
    {"unpack_flops", 0, 2, 0.02, 100, "f32 operations to unpack a quantised weight"},
    {"scale_flops", 0, 0.1, 0.001, 2, "and for each use of it, in applying its block's scale"},
    {"routing_spread", 1, 0.85, 0.7, 1, "t tokens touch as many experts as t to this power would if routing were uniform"},
    SECONDS("op_seconds", 4e-6, "fixed cost of each op in decode"),
    SECONDS("prefill_op_seconds", 2e-5, "the same in prefill, which is not replayed from a graph"),
    SECONDS("routing_seconds", 2e-5, "of sorting a layer's tokens among its experts"),
    SECONDS("link_seconds", 5e-6, "latency of each round of a collective"),
    SECONDS("step_seconds", 3e-4, "the host's work for each step"),
    SECONDS("sequence_seconds", 1e-5, "and for each sequence in it, sampling included"),
    SECONDS("workers_seconds", 2e-4, "and for directing several devices"),
    SECONDS("request_seconds", 1e-2, "a server's work on a request before its prefill"),
    {"burst_share", 0, 0.1, 0.001, 0.5, "the share of the other requests' prefills that a new one waits behind"},
};
/* clang-format on */

pt_constant_set pt_fitted_constants(void) {
    return PT_CONSTANT_BIT(PT_CONSTANT_COUNT) - 1;
}
