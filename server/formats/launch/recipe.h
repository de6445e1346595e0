/* A launch being written, and the parts of it that engines share. Each engine has a file of its own. Every
 * size is spelt out, since engines change their defaults between releases. */
#pragma once

#include "formats/launch.h"
#include "formats/shell.h"

typedef struct {
    const pt_launch *launch;
    const pt_model *model;
    const pt_setup *setup;
    const pt_pool *pool;
    pt_memory memory;
    pt_format format; /* of most weights */
    int context;
    int ranks, rank_sequences, step_tokens; /* of data-parallel attention, or 1; and the limits of each */
    int nodes, node_devices;                /* machines, and the devices that are used in each */
    bool is_too_long;                       /* for the model */
    bool is_text_only;                      /* although it has towers */
    pt_out command, other_nodes, config, router, router_config, log;
    pt_warnings notes;
} pt_recipe;

void pt_recipe_vllm(pt_recipe *recipe);
void pt_recipe_sglang(pt_recipe *recipe);
void pt_recipe_tensorrt(pt_recipe *recipe);
void pt_recipe_llama_cpp(pt_recipe *recipe);

/* weights.c */

/* The model's own checkpoint if the engine can load it, else `stand_in`, with a note of what `kind` of file
 * to put there. */
void pt_recipe_add_checkpoint(pt_recipe *recipe, bool is_loadable, const char *stand_in, const char *kind);

/* For the engines that run on PyTorch. Returns whether the weights are to be quantised as they are loaded. */
bool pt_recipe_add_torch_checkpoint(pt_recipe *recipe, bool can_quantise);

/* The checkpoint and the formats, which vLLM and SGLang spell alike but for the names of the caches. */
void pt_recipe_add_torch_weights(pt_recipe *recipe, const char *wide_cache, const char *fp8_cache);

const char *pt_torch_dtype(pt_type type);

typedef enum { PT_NO_DRAFTS, PT_BY_MTP, PT_BY_EAGLE, PT_BY_EAGLE3, PT_BY_MODEL } pt_drafting;
pt_drafting pt_recipe_drafting(const pt_recipe *recipe);

/* The checkpoint of a draft that is not MTP, or a stand-in with a note. It may be a user's text. */
const char *pt_recipe_draft_checkpoint(pt_recipe *recipe, bool as_gguf);

/* cluster.c */

/* A degree of 1 is every engine's default. */
void pt_recipe_add_degree(pt_recipe *recipe, const char *flag, int degree);

/* Sets `nodes` and `node_devices`. */
void pt_recipe_count_nodes(pt_recipe *recipe);

/* What only the user can fill in. Naming one adds the note that says what to put there. */
typedef enum {
    PT_FIRST_NODE,
    PT_THIS_NODE,
    PT_NODE_RANK,
    PT_PREFILL_NODE,
    PT_DECODE_NODE,
} pt_blank;
const char *pt_recipe_blank(pt_recipe *recipe, pt_blank blank);

/* The other nodes' command starts as the first's is so far. */
void pt_recipe_fork_command(pt_recipe *recipe);

/* Whether each rank sends its tokens straight to their experts, on other nodes too. */
bool pt_recipe_exchanges_between_nodes(const pt_recipe *recipe);

/* Whether they go by the network, and not by a rack's own link, so that the wait is worth hiding. */
bool pt_recipe_exchanges_by_network(const pt_recipe *recipe);

/* The copies of experts that even out each layer's among the devices; and with them, all of a layer's. */
typedef struct {
    int redundant, slots;
} pt_expert_slots;
pt_expert_slots pt_recipe_expert_slots(const pt_recipe *recipe);

bool pt_recipe_is_on(const pt_recipe *recipe, const char *device_class);
bool pt_recipe_has_block(const pt_recipe *recipe, bool (*test)(const pt_block *));

/* The flags by which vLLM's and SGLang's routers are told of the workers, which listen at `port`. */
void pt_recipe_add_workers(pt_recipe *recipe, int port);

enum { PT_ROUTER_PORT = 9000 };
