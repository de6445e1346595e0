/* SGLang. Its limits are for the whole server, and it divides them among the ranks of data-parallel
 * attention. */
#include <math.h>

#include "formats/launch/recipe.h"
#include "place/layout.h"

enum { WORKER_PORT = 30000, NODES_PORT = 20000 };

/* The tokens that DeepEP sends from a rank in a decode step: what it has room for unasked, and at most. */
enum { USUAL_DISPATCH_TOKENS = 128, MOST_DISPATCH_TOKENS = 1024 };

typedef enum { PLAIN, DEEPEP, MORI } exchange;

static exchange exchange_of(const pt_recipe *r) {
    if (!pt_recipe_exchanges_between_nodes(r)) return PLAIN;
    return pt_recipe_is_on(r, "nvidia-dc") ? DEEPEP : pt_recipe_is_on(r, "amd-dc") ? MORI : PLAIN;
}

/* A step that overruns DeepEP's buffers stops the server, and they are large. So unless more sequences were
 * asked for, it is started for no more than the usual buffers hold. */
static void size_deepep(pt_recipe *r) {
    int checked = 1 + r->setup->speculation.draft_tokens;
    int64_t running = pt_ceil_div(r->launch->workload.batch, r->ranks);
    if (!r->setup->max_sequences) r->rank_sequences = (int)pt_max(running, USUAL_DISPATCH_TOKENS / checked);
    double tokens = pt_round_up((double)r->rank_sequences * checked, USUAL_DISPATCH_TOKENS);
    pt_shell_words(&r->command, "SGLANG_DEEPEP_NUM_MAX_DISPATCH_TOKENS_PER_RANK=%.0f",
                   fmin(tokens, MOST_DISPATCH_TOKENS));
    if (tokens > MOST_DISPATCH_TOKENS)
        pt_warn(&r->notes,
                "DeepEP carries at most %d requests here: lower --max-running-requests, or leave DeepEP out.",
                MOST_DISPATCH_TOKENS / checked * r->ranks);
}

static void add_environment(pt_recipe *r) {
    if (r->is_too_long) pt_shell_words(&r->command, "SGLANG_ALLOW_OVERWRITE_LONGER_CONTEXT_LEN=1");
    if (exchange_of(r) == DEEPEP && r->launch->role != PT_LAUNCH_PREFILL) size_deepep(r);
    if (exchange_of(r) == MORI)
        pt_shell_words(&r->command, "SGLANG_MORI_NUM_MAX_DISPATCH_TOKENS_PER_RANK=%d", r->step_tokens);
}

/* The forecast gives each rank a whole head and, beside experts, whole dense layers. */
static void add_layout(pt_recipe *r) {
    pt_recipe_add_degree(r, "--tp-size", r->setup->degrees.tensor_parallel);
    pt_recipe_add_degree(r, "--pp-size", r->setup->pipeline_parallel);
    pt_recipe_add_degree(r, "--ep-size", r->setup->degrees.expert_parallel);
    if (r->ranks == 1) return;
    pt_shell_words(&r->command, "--dp-size %d --enable-dp-attention --enable-dp-lm-head", r->ranks);
    if (r->launch->placement->has_experts) pt_shell_words(&r->command, "--moe-dense-tp-size 1");
    int redundant = pt_recipe_expert_slots(r).redundant;
    if (redundant) pt_shell_words(&r->command, "--enable-eplb --ep-num-redundant-experts %d", redundant);
}

static bool is_unlike_deepseek(const pt_block *block) {
    return pt_block_recurs(block) || (pt_block_attends(block) && block->kind != PT_BLOCK_LATENT);
}

static void add_exchange(pt_recipe *r) {
    static const char *const modes[] = {
        [PT_LAUNCH_WHOLE] = "auto", [PT_LAUNCH_PREFILL] = "normal", [PT_LAUNCH_DECODE] = "low_latency"};
    if (exchange_of(r) == MORI) {
        pt_shell_words(&r->command, "--moe-a2a-backend mori");
        pt_warn(&r->notes, "It needs MoRI installed.");
    }
    if (exchange_of(r) != DEEPEP) return;
    pt_shell_words(&r->command, "--moe-a2a-backend deepep --deepep-mode %s", modes[r->launch->role]);
    pt_warn(&r->notes, "It needs DeepEP installed.");
    /* It overlaps only the layers that it has a schedule for. */
    if (pt_recipe_exchanges_by_network(r) && r->setup->pipeline_parallel == 1 &&
        !pt_recipe_has_block(r, is_unlike_deepseek))
        pt_shell_words(&r->command, "--enable-two-batch-overlap");
}

static void add_speculation(pt_recipe *r) {
    static const char *const algorithms[] = {[PT_BY_MTP] = "NEXTN",
                                             [PT_BY_EAGLE] = "EAGLE",
                                             [PT_BY_EAGLE3] = "EAGLE3",
                                             [PT_BY_MODEL] = "STANDALONE"};
    pt_drafting drafting = pt_recipe_drafting(r);
    if (!drafting) return;
    pt_shell_words(&r->command, "--speculative-algorithm %s", algorithms[drafting]);
    if (drafting != PT_BY_MTP) {
        pt_shell_words(&r->command, "--speculative-draft-model-path");
        pt_shell_path(&r->command, pt_recipe_draft_checkpoint(r, false));
    }
    /* A chain, not a tree. Its count of draft tokens includes the one that the chain starts from. */
    int steps = r->setup->speculation.draft_tokens;
    pt_shell_words(&r->command,
                   "--speculative-num-steps %d --speculative-eagle-topk 1 --speculative-num-draft-tokens %d",
                   steps, steps + 1);
}

static void add_limits(pt_recipe *r) {
    /* A prefill worker holds only prompts, but refuses one whose answer would pass its context length. */
    if (r->launch->role != PT_LAUNCH_PREFILL)
        pt_shell_words(&r->command, "--context-length %d", r->context);
    else if (r->is_too_long)
        pt_warn(&r->notes, "Add the decode workers' --context-length.");
    pt_shell_words(&r->command, "--max-running-requests %.0f --chunked-prefill-size %.0f",
                   (double)r->rank_sequences * r->ranks, (double)r->setup->chunk_tokens * r->ranks);
    pt_shell_words(&r->command, "--mem-fraction-static %.6g", r->pool->memory_fraction);
}

static void add_role(pt_recipe *r) {
    bool decodes = r->launch->role == PT_LAUNCH_DECODE;
    pt_shell_words(&r->command, "--disaggregation-mode %s --host %s --port %d",
                   decodes ? "decode" : "prefill", pt_recipe_blank(r, PT_THIS_NODE), WORKER_PORT);
    if (!decodes) return;
    pt_shell_words(&r->router, "python3 -m sglang_router.launch_router --pd-disaggregation");
    pt_recipe_add_workers(r, WORKER_PORT);
    pt_warn(&r->notes,
            "The workers need the package mooncake-transfer-engine, and the router is sglang-router.");
}

static void add_nodes(pt_recipe *r) {
    pt_shell_words(&r->command, "--nnodes %d --dist-init-addr %s:%d", r->nodes,
                   pt_recipe_blank(r, PT_FIRST_NODE), NODES_PORT);
    pt_recipe_fork_command(r);
    pt_shell_words(&r->command, "--node-rank 0");
    pt_shell_words(&r->other_nodes, "--node-rank %s", pt_recipe_blank(r, PT_NODE_RANK));
}

/* The tokens that one rank's room for the cache comes to, at the rate of a long sequence. */
static double capacity_tokens(const pt_recipe *r) {
    pt_workload longest = {.batch = r->ranks, .prompt_tokens = 1, .context = PT_MAX_CONTEXT};
    pt_allocation taken = pt_allocation_at(r->launch->placement, &longest, r->memory.place);
    return floor(r->memory.kv_capacity_bytes / (taken.kv_bytes + taken.state_bytes) * PT_MAX_CONTEXT);
}

void pt_recipe_sglang(pt_recipe *r) {
    add_environment(r);
    pt_shell_words(&r->command, "python3 -m sglang.launch_server --model-path");
    pt_recipe_add_torch_weights(r, "bfloat16", "fp8_e4m3");
    add_layout(r);
    add_exchange(r);
    add_speculation(r);
    add_limits(r);
    if (r->launch->role != PT_LAUNCH_WHOLE) add_role(r);
    if (r->nodes > 1) add_nodes(r);
    if (r->memory.taken.kv_bytes > 0) pt_out_format(&r->log, "max_total_num_tokens=%.0f", capacity_tokens(r));
}
