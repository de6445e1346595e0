#include "place/constants.h"

/* The neutral value, the guess, and the bounds. */
#define SHARE(guess) 1, guess, 0.002, 1
#define SECONDS(guess) 0, guess, (guess) / 100, (guess)*300

enum { HELD, FITTED = PT_ON_GPUS, HOSTS = PT_ON_HOSTS, BOTH = FITTED | HOSTS };

/* clang-format off */
const pt_constant_info pt_constants[PT_CONSTANT_COUNT] = {
    {"weight_bandwidth", BOTH, SHARE(0.8), "share of the memory bandwidth reached in reading weights"},
    {"kv_bandwidth", FITTED, SHARE(0.7), "the same for fused attention's reads of the cache"},
    {"unfused_bandwidth", HELD, SHARE(0.3), "the same for unfused attention's"},
    {"activation_bandwidth", FITTED, SHARE(0.5), "the same for activations, allowing for the small ops that are not counted"},
    {"link_bandwidth", BOTH, SHARE(0.7), "share of a link's rate"},
    {"wide_compute", BOTH, 1, 0.65, 0.3, 1, "share of the peak reached by products with 16- and 32-bit weights"},
    {"narrow_compute", FITTED, SHARE(0.55), "the same in fp8, int8 or fp4 arithmetic"},
    {"unpacked_compute", BOTH, SHARE(0.5), "the same with quantised weights that are unpacked first"},
    {"decode_compute", FITTED, SHARE(0.8), "what products keep of those shares in decode, where they are thin"},
    {"prefill_attention_compute", BOTH, SHARE(0.45), "share of the peak reached by fused attention in prefill"},
    {"decode_attention_compute", HOSTS, SHARE(0.2), "the same in decode, which has few rows to fill a tile"},
    {"unfused_compute", FITTED, SHARE(0.25), "the same for unfused attention"},
    {"serial_share", BOTH, 0, 0.3, 0.01, 1, "how much of the lesser of compute and memory time is not hidden by the other"},
    {"tile_tokens", HELD, 0, 16, 0.1, 512, "rows of padding that a product of several tokens computes besides"},
    {"least_tokens", FITTED, 0, 48, 1, 256, "the fewest rows that a dense product computes, tensor cores' tiles being tall"},
    {"unpack_flops", HOSTS, 0, 2, 0.02, 100, "f32 operations to unpack a quantised weight; on a CPU, a byte of them"},
    {"scale_flops", HELD, 0, 0.1, 0.001, 2, "and for each use of it, in applying its block's scale"},
    {"routing_spread", FITTED, 1, 0.85, 0.7, 1, "t tokens touch as many experts as t to this power would if routing were uniform"},
    {"op_seconds", BOTH, SECONDS(4e-6), "fixed cost of each op in decode"},
    {"prefill_op_seconds", FITTED, SECONDS(2e-5), "the same in prefill, if that is more"},
    {"launch_seconds", FITTED, SECONDS(4e-5), "a Python host's time to launch an op of a prefill, while the device works on earlier ones"},
    {"routing_seconds", FITTED, SECONDS(2e-5), "of sorting a layer's tokens among its experts"},
    {"link_seconds", BOTH, SECONDS(5e-6), "latency of each round of a collective"},
    {"step_seconds", HELD, SECONDS(3e-4), "the host's work for each step"},
    {"sequence_seconds", FITTED, SECONDS(1e-5), "and for each sequence in it, sampling included"},
    {"workers_seconds", FITTED, SECONDS(2e-4), "and for directing several devices"},
    {"request_seconds", HELD, 0, 4e-3, 1e-4, 3, "a server's work on a request before its prefill"},
    {"burst_share", FITTED, 0, 0.1, 0.001, 0.6, "the share of the other requests' prefills that a new one waits behind"},
    {"queue_steps", FITTED, 0, 1.5, 0.05, 20, "decode steps that pass, while others run, before it is scheduled and its first token is sent"},
    {"stage_overlap", HELD, 0, 0.7, 0.01, 1, "how much of what pipeline stages could do at once they do"},
    {"cache_unpack_flops", HELD, 0, 40, 0.4, 4000, "f32 operations for each element of a cache in ggml's blocks, which a GPU's decode unpacks for each query head"},
    {"full_attention_compute", FITTED, SHARE(0.5), "share of the peak reached by decode's attention when 128 queries read each key"},
    {"uneven_load", FITTED, 0, 0.5, 0.01, 3, "how much busier than the mean the busiest device's experts are, in units of what chance gives"},
    {"direct_bandwidth", HELD, SHARE(0.8), "share of a link's rate reached in writing tokens or a cache straight into another device"},
    {"exchange_seconds", FITTED, SECONDS(2e-5), "latency of sending a layer's tokens to their experts' devices, or back"},
    {"exchange_overlap", HELD, 0, 0.3, 0.01, 0.8, "how much of that traffic is hidden behind other work"},
    {"rank_overlap", HELD, 1, 0.5, 0.01, 1, "the share of the other ranks of data-parallel attention that prefill when one does"},
    {"acceptance_rate", HELD, 0.75, 0.75, 0.3, 0.95, "the chance that a drafted token is accepted, if those before it were"},
    {"draft_seconds", FITTED, SECONDS(2e-4), "the host's work for each drafted token of a step"},
    {"steps_ahead", FITTED, 0, 1, 0.01, 4, "steps that are already scheduled, behind the running one, when a request arrives"},
    {"handover_steps", FITTED, 0, 5, 0.05, 100, "decode steps that pass before a decode worker has taken a request over and sent its first token"},
    {"wave_share", FITTED, 0, 0.1, 0.001, 0.6, "as burst_share, for the prefills of a separate fleet"},
    {"tokenise_seconds", FITTED, SECONDS(2e-6), "a server's work on each token of a prompt before its prefill"},
    {"expert_bandwidth", FITTED, 1, 0.9, 0.2, 1, "what the reads of routed experts keep of weight_bandwidth"},
    {"expert_compute", FITTED, 1, 0.8, 0.02, 1, "and what their products keep of a dense one's share of the peak"},
    {"dram_share", HOSTS, SHARE(0.85), "share of a host memory's peak that any number of cores can read"},
    {"core_bytes_per_s", HOSTS, 1e12, 1.5e10, 1e9, 1e12, "what one core can read from it"},
    {"upload_spread", HOSTS, 1, 0.7, 0.3, 1, "as routing_spread, for the experts that a micro-batch copies from the host"},
    {"older_sequence_seconds", FITTED, SECONDS(1e-5), "what releases with an older scheduler added to sequence_seconds"},
    {"older_launch_seconds", FITTED, SECONDS(3e-5), "the host's time to launch an op of decode, in releases that had no graphs"},
};
/* clang-format on */

pt_constant_set pt_fitted_constants(unsigned on) {
    pt_constant_set fitted = 0;
    for (pt_constant i = 0; i < PT_CONSTANT_COUNT; i++)
        if (pt_constants[i].fitted & on) fitted |= PT_CONSTANT_BIT(i);
    return fitted;
}
