/* TensorRT-LLM. Its limits are for one rank of data-parallel attention, it chooses the experts' all-to-all
 * itself, and what has no flag goes in a YAML file. */
#include "formats/launch/recipe.h"

enum { WORKER_PORT = 8000 };

/* A JSON string is also a YAML one. */
static void add_quoted(pt_out *yaml, const char *key, const char *text) {
    pt_out json = {0};
    pt_out_string(&json, NULL, text);
    if (!json.failed) pt_out_format(yaml, "%s: %s\n", key, json.text);
    yaml->failed |= json.failed;
    pt_out_release(&json);
}

static void add_speculation(pt_recipe *r) {
    static const char *const types[] = {[PT_BY_MTP] = "MTP",
                                        [PT_BY_EAGLE] = "Eagle3",
                                        [PT_BY_EAGLE3] = "Eagle3",
                                        [PT_BY_MODEL] = "Draft_Target"};
    pt_drafting drafting = pt_recipe_drafting(r);
    if (!drafting) return;
    pt_out_format(&r->config, "speculative_config:\n  decoding_type: %s\n  max_draft_len: %d\n",
                  types[drafting], r->setup->speculation.draft_tokens);
    if (drafting != PT_BY_MTP)
        add_quoted(&r->config, "  speculative_model", pt_recipe_draft_checkpoint(r, false));
}

static void add_servers(pt_recipe *r, const char *key, pt_blank node) {
    pt_out_format(&r->router_config, "%s:\n  num_instances: 1\n  urls:\n    - \"%s:%d\"\n", key,
                  pt_recipe_blank(r, node), WORKER_PORT);
}

static void add_role(pt_recipe *r) {
    pt_shell_words(&r->command, "--host %s --port %d",
                   pt_recipe_blank(r, r->nodes > 1 ? PT_FIRST_NODE : PT_THIS_NODE), WORKER_PORT);
    pt_out_text(&r->config, "cache_transceiver_config:\n  backend: NIXL\n");
    if (r->launch->role == PT_LAUNCH_PREFILL) {
        pt_out_text(&r->config, "disable_overlap_scheduler: true\n");
        return;
    }
    pt_shell_words(&r->router, "trtllm-serve disaggregated -c router.yml");
    pt_out_format(&r->router_config, "hostname: localhost\nport: %d\nbackend: pytorch\n", PT_ROUTER_PORT);
    add_servers(r, "context_servers", PT_PREFILL_NODE);
    add_servers(r, "generation_servers", PT_DECODE_NODE);
    pt_warn(&r->notes, "Each num_instances is the count of the addresses under it.");
}

/* One MPI job has a task for each device. */
static void add_launcher(pt_recipe *r) {
    pt_shell_words(&r->command, "srun -N %d --ntasks %d --ntasks-per-node=%d --gres=gpu:%d --mpi=pmix",
                   r->nodes, r->nodes * r->node_devices, r->node_devices, r->node_devices);
    pt_shell_words(&r->command, "trtllm-llmapi-launch");
    pt_warn(&r->notes,
            "Slurm starts it on them all. Without Slurm, put mpirun in place of srun and its flags.");
}

void pt_recipe_tensorrt(pt_recipe *r) {
    pt_out *c = &r->command;
    if (r->nodes > 1) add_launcher(r);
    pt_shell_words(c, "trtllm-serve");
    pt_recipe_add_torch_checkpoint(r, false);
    if (r->setup->kv.type == PT_FP8) pt_shell_words(c, "--kv_cache_dtype fp8");
    if (r->setup->kv.type != PT_FP8 && r->model->asks_fp8_cache)
        pt_warn(&r->notes,
                "It keeps the fp8 cache that the checkpoint asks for; remove that from the checkpoint.");
    pt_recipe_add_degree(r, "--tp_size", r->setup->degrees.tensor_parallel);
    pt_recipe_add_degree(r, "--pp_size", r->setup->pipeline_parallel);
    pt_recipe_add_degree(r, "--ep_size", r->setup->degrees.expert_parallel);
    pt_shell_words(c, "--max_seq_len %d --max_batch_size %d --max_num_tokens %d --enable_chunked_prefill",
                   r->context, r->rank_sequences, r->step_tokens);
    pt_shell_words(c, "--kv_cache_free_gpu_memory_fraction %.6g", r->pool->memory_fraction);
    if (r->ranks > 1) pt_out_text(&r->config, "enable_attention_dp: true\n");
    int slots = pt_recipe_expert_slots(r).slots;
    if (slots)
        pt_out_format(&r->config,
                      "moe_config:\n  load_balancer:\n    num_slots: %d\n    layer_updates_per_iter: 1\n",
                      slots);
    add_speculation(r);
    if (r->launch->role != PT_LAUNCH_WHOLE) add_role(r);
    if (r->config.length) pt_shell_words(c, "--config options.yml");
    pt_out_format(&r->log, "Estimated max memory in KV cache : %.2f GiB",
                  r->memory.kv_capacity_bytes / PT_GIB);
}
