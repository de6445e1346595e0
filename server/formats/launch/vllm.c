/* vLLM. Each rank of data-parallel attention is an engine of its own, and the limits are for one. */
#include "formats/launch/recipe.h"

enum { WORKER_PORT = 8000, RANKS_PORT = 13345 };

static void add_layout(pt_recipe *r) {
    pt_recipe_add_degree(r, r->ranks > 1 ? "--data-parallel-size" : "--tensor-parallel-size",
                         r->setup->degrees.tensor_parallel);
    pt_recipe_add_degree(r, "--pipeline-parallel-size", r->setup->pipeline_parallel);
    if (r->setup->degrees.expert_parallel > 1) pt_shell_words(&r->command, "--enable-expert-parallel");
    int redundant = pt_recipe_expert_slots(r).redundant;
    if (redundant)
        pt_shell_words(&r->command, "--enable-eplb --eplb-config '{\"num_redundant_experts\":%d}'",
                       redundant);
}

/* Within a machine or a rack, its own choice is the usual one. */
static void add_exchange(pt_recipe *r) {
    if (!pt_recipe_exchanges_by_network(r)) return;
    if (pt_recipe_is_on(r, "amd-dc")) {
        pt_shell_words(&r->command, "--all2all-backend mori");
        pt_warn(&r->notes, "It needs MoRI installed, and AITER's kernels for experts.");
    }
    if (!pt_recipe_is_on(r, "nvidia-dc")) return;
    pt_shell_words(&r->command, "--all2all-backend %s",
                   r->launch->role == PT_LAUNCH_PREFILL ? "deepep_high_throughput" : "deepep_low_latency");
    pt_warn(&r->notes, "It needs DeepEP installed.");
    if (r->setup->pipeline_parallel == 1 && !pt_recipe_has_block(r, pt_block_recurs) &&
        (r->model->tower_parameters == 0 || r->is_text_only))
        pt_shell_words(&r->command, "--enable-dbo");
}

static void add_speculation(pt_recipe *r) {
    static const char *const methods[] = {[PT_BY_MTP] = "mtp",
                                          [PT_BY_EAGLE] = "eagle",
                                          [PT_BY_EAGLE3] = "eagle3",
                                          [PT_BY_MODEL] = "draft_model"};
    pt_drafting drafting = pt_recipe_drafting(r);
    if (!drafting) return;
    pt_out json = {0};
    pt_out_object(&json, NULL);
    pt_out_plain(&json, "method", methods[drafting]);
    if (drafting != PT_BY_MTP) pt_out_string(&json, "model", pt_recipe_draft_checkpoint(r, false));
    pt_out_number(&json, "num_speculative_tokens", r->setup->speculation.draft_tokens);
    pt_out_end(&json);
    pt_shell_words(&r->command, "--speculative-config");
    if (!json.failed) pt_shell_text(&r->command, json.text);
    r->command.failed |= json.failed;
    pt_out_release(&json);
}

static void add_role(pt_recipe *r) {
    bool decodes = r->launch->role == PT_LAUNCH_DECODE;
    pt_shell_words(&r->command,
                   "--kv-transfer-config '{\"kv_connector\":\"NixlConnector\",\"kv_role\":\"%s\"}'",
                   decodes ? "kv_consumer" : "kv_producer");
    if (!decodes) return;
    pt_shell_words(&r->router, "vllm-router --vllm-pd-disaggregation");
    pt_recipe_add_workers(r, WORKER_PORT);
    pt_warn(&r->notes, "The workers need the package nixl, and the router is vllm-router.");
}

/* Only the first node serves. */
static void add_nodes(pt_recipe *r) {
    if (pt_recipe_is_on(r, "tpu")) {
        pt_warn(&r->notes, "Add the flags that join them, which on TPUs are not known here.");
        return;
    }
    const char *first = pt_recipe_blank(r, PT_FIRST_NODE);
    if (r->ranks > 1) pt_shell_words(&r->command, "--data-parallel-address %s", first);
    if (r->ranks > 1 && r->setup->pipeline_parallel == 1) {
        pt_shell_words(&r->command, "--data-parallel-rpc-port %d --data-parallel-size-local %d", RANKS_PORT,
                       r->node_devices);
        pt_recipe_fork_command(r);
        pt_shell_words(&r->other_nodes, "--data-parallel-start-rank START_RANK --headless");
        pt_warn(&r->notes, "In place of START_RANK, put %d times the node's number, counting the first as 0.",
                r->node_devices);
        return;
    }
    pt_shell_words(&r->command, "--nnodes %d --master-addr %s", r->nodes, first);
    pt_recipe_fork_command(r);
    pt_shell_words(&r->command, "--node-rank 0");
    pt_shell_words(&r->other_nodes, "--node-rank %s --headless", pt_recipe_blank(r, PT_NODE_RANK));
}

void pt_recipe_vllm(pt_recipe *r) {
    pt_out *c = &r->command;
    bool is_split = r->launch->role != PT_LAUNCH_WHOLE;
    const char *host = is_split ? pt_recipe_blank(r, PT_THIS_NODE) : "127.0.0.1";
    if (r->is_too_long) pt_shell_words(c, "VLLM_ALLOW_LONG_MAX_MODEL_LEN=1");
    if (is_split) pt_shell_words(c, "VLLM_NIXL_SIDE_CHANNEL_HOST=%s", host);
    pt_shell_words(c, "vllm serve");
    pt_type computes_in = r->model->embedding.formats[PT_ROLE_NORM].type;
    pt_recipe_add_torch_weights(r, pt_torch_dtype(computes_in), "fp8");
    add_layout(r);
    add_exchange(r);
    add_speculation(r);
    if (r->is_text_only) pt_shell_words(c, "--language-model-only");
    pt_shell_words(c, "--max-model-len %d --max-num-seqs %d --max-num-batched-tokens %d", r->context,
                   r->rank_sequences, r->step_tokens);
    pt_shell_words(c, "--gpu-memory-utilization %.6g", r->pool->memory_fraction);
    if (is_split) add_role(r);
    if (r->nodes > 1) add_nodes(r);
    pt_shell_words(c, "--host %s", host);
    if (is_split) pt_shell_words(c, "--port %d", WORKER_PORT);
    pt_out_format(&r->log, "Available KV cache memory: %.2f GiB", r->memory.kv_capacity_bytes / PT_GIB);
}
