/* What a family's checkpoints call their modules. Quantisers' lists and safetensors' headers both speak in
 * these names. */
#pragma once

#include "model/model.h"

/* Each is a list, "a|b", of the spellings in use, or of the modules that make up one role. A path starts
 * inside a layer, and "#" is an expert's number. Roles that have one path between them are one module. */
typedef struct {
    const char *layers; /* what comes before a layer's number */
    const char *paths[PT_ROLE_COUNT];
} pt_naming;

/* The others say only where they depart from llama's, or from those of the family that theirs is like. */
extern const pt_naming pt_llama_names, pt_glm_names, pt_phi3_names, pt_muse_names, pt_qwen_names,
    pt_qwen3_next_names, pt_minimax_m3_names, pt_gemma4_names, pt_mllama_names, pt_gpt2_names, pt_gptj_names,
    pt_neox_names, pt_opt_names, pt_bloom_names, pt_mpt_names, pt_phi_names, pt_starcoder2_names,
    pt_mixtral_names, pt_gpt_oss_names, pt_llama4_names, pt_granite_moe_names, pt_hunyuan_names,
    pt_ling_names, pt_step3_names, pt_mistral_names, pt_deepseek_v4_names, pt_mamba_names, pt_jamba_names,
    pt_nemotron_h_names, pt_lfm2_names, pt_kimi_linear_names;

void pt_naming_adopt(pt_naming *names, const pt_naming *departures);

/* The embedding, the head and the like, whose paths follow the model's own name or nothing. */
bool pt_role_is_outside_layers(pt_role role);

/* The number of the layer that a name lies in, and in `rest` what follows it; or -1. The name may start
 * anywhere before the number. */
int pt_layer_named(const pt_naming *names, const char *name, const char **rest);

/* Whether `rest` is the role's module, holds it or is a tensor of it. `expert` gets the number in it, or -1.
 */
bool pt_names_role(const pt_naming *names, pt_role role, const char *rest, int *expert);

/* Of a name outside the layers. */
bool pt_names_tower(const char *name);
bool pt_names_draft(const char *name);
