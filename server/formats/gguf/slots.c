#include "formats/gguf/slots.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUFFER = -1, UNKNOWN = -2 };

/* clang-format off */
static const struct {
    const char *name;
    int slot;
} names[] = {
    {"token_embd", PT_ROLE_EMBEDDING}, {"output", PT_ROLE_HEAD}, {"output_norm", PT_ROLE_NORM},
    {"rope_freqs", BUFFER}, {"rope_factors_long", BUFFER}, {"rope_factors_short", BUFFER},
    {"position_embd", PT_ROLE_POSITION}, {"token_embd_norm", PT_SLOT_EMBEDDING_NORM},
    {"ffn_gate_tid2eid", BUFFER}, {"attn_rot_embd", BUFFER}, {"exp_probs_b", BUFFER}, {"layer_output_scale", BUFFER},

    {"attn_norm", PT_SLOT_MIXER_NORM}, {"attn_norm_2", PT_SLOT_FEED_NORM}, {"post_attention_norm", PT_SLOT_MIXER_NORM},
    {"attn_q", PT_ROLE_Q}, {"attn_k", PT_ROLE_K}, {"attn_v", PT_ROLE_V}, {"attn_qkv", PT_SLOT_QKV},
    {"attn_output", PT_ROLE_OUT}, {"attn_sinks", PT_ROLE_SINKS},
    {"attn_q_norm", PT_SLOT_Q_NORM}, {"attn_k_norm", PT_ROLE_NORM},

    {"attn_q_a", PT_ROLE_Q_DOWN}, {"attn_q_a_norm", PT_ROLE_NORM}, {"attn_q_b", PT_ROLE_Q_UP},
    {"attn_kv_a_mqa", PT_ROLE_KV_DOWN}, {"attn_kv_a_norm", PT_SLOT_KV_NORM},
    {"attn_kv_b", PT_ROLE_V_UP}, {"attn_k_b", PT_ROLE_K_UP}, {"attn_v_b", PT_ROLE_V_UP},
    {"indexer.attn_q_b", PT_ROLE_INDEX_Q}, {"indexer.attn_k", PT_ROLE_INDEX_K},
    {"indexer.proj", PT_ROLE_INDEX_WEIGHTS}, {"indexer.k_norm", PT_ROLE_NORM},
    {"indexer.q_proj", PT_ROLE_INDEX_Q}, {"indexer.k_proj", PT_ROLE_INDEX_K}, {"indexer.q_norm", PT_ROLE_NORM},

    {"attn_kv", PT_ROLE_KV_DOWN}, {"attn_output_a", PT_ROLE_OUT_DOWN}, {"attn_output_b", PT_ROLE_OUT},
    {"attn_compressor_kv", PT_ROLE_POOLING}, {"attn_compressor_gate", PT_ROLE_POOLING},
    {"attn_compressor_ape", PT_SLOT_POOL_PLACES}, {"attn_compressor_norm", PT_ROLE_NORM},
    {"indexer_compressor_kv", PT_ROLE_POOLING}, {"indexer_compressor_gate", PT_ROLE_POOLING},
    {"indexer_compressor_ape", PT_ROLE_SCALARS}, {"indexer_compressor_norm", PT_ROLE_NORM},

    {"ssm_in", PT_ROLE_MIXER_IN}, {"attn_gate", PT_ROLE_MIXER_GATES}, {"ssm_ba", PT_ROLE_MIXER_GATES},
    {"ssm_alpha", PT_ROLE_MIXER_GATES}, {"ssm_beta", PT_ROLE_MIXER_GATES}, {"ssm_conv1d", PT_ROLE_CONV},
    {"ssm_a", PT_ROLE_DYNAMICS}, {"ssm_d", PT_ROLE_DYNAMICS}, {"ssm_dt", PT_ROLE_MIXER_DT}, {"ssm_norm", PT_SLOT_STATE_NORM},
    {"ssm_out", PT_ROLE_MIXER_OUT}, {"ssm_x", PT_ROLE_MIXER_X},
    {"ssm_dt_norm", PT_SLOT_STEP_NORM}, {"ssm_b_norm", PT_ROLE_NORM}, {"ssm_c_norm", PT_ROLE_NORM},
    {"ssm_conv1d_q", PT_ROLE_CONV}, {"ssm_conv1d_k", PT_ROLE_CONV}, {"ssm_conv1d_v", PT_ROLE_CONV},
    {"ssm_f_a", PT_ROLE_MIXER_GATES}, {"ssm_f_b", PT_ROLE_MIXER_DT}, {"ssm_g", PT_ROLE_MIXER_GATES},
    {"ssm_g_a", PT_ROLE_MIXER_GATES}, {"ssm_g_b", PT_SLOT_GATE_RANK},
    {"shortconv.in_proj", PT_ROLE_MIXER_IN}, {"shortconv.conv", PT_ROLE_CONV}, {"shortconv.out_proj", PT_ROLE_MIXER_OUT},

    {"ffn_norm", PT_SLOT_FEED_NORM}, {"post_ffw_norm", PT_SLOT_FEED_NORM},
    {"ffn_gate", PT_ROLE_GATE}, {"ffn_up", PT_ROLE_UP}, {"ffn_down", PT_ROLE_DOWN},
    {"ffn_gate_inp", PT_ROLE_ROUTER}, {"ffn_gate_exps", PT_ROLE_EXPERT_GATE}, {"ffn_up_exps", PT_ROLE_EXPERT_UP},
    {"ffn_gate_up_exps", PT_SLOT_GATE_UP}, {"ffn_down_exps", PT_ROLE_EXPERT_DOWN},
    {"ffn_gate_shexp", PT_ROLE_SHARED_GATE}, {"ffn_up_shexp", PT_ROLE_SHARED_UP},
    {"ffn_down_shexp", PT_ROLE_SHARED_DOWN}, {"ffn_gate_inp_shexp", PT_ROLE_SHARED_ROUTER},
    {"post_ffw_norm_1", PT_SLOT_EXPERT_NORM}, {"post_ffw_norm_2", PT_SLOT_EXPERT_NORM},
    {"pre_ffw_norm_2", PT_SLOT_EXPERT_NORM}, {"ffn_routed_norm", PT_SLOT_LATENT_NORM},
    {"ffn_latent_down", PT_ROLE_LATENT_IN}, {"ffn_latent_up", PT_ROLE_LATENT_OUT},
    {"ffn_routed_down", PT_ROLE_LATENT_IN}, {"ffn_routed_up", PT_ROLE_LATENT_OUT},

    {"per_layer_token_embd", PT_ROLE_LAYER_TABLE}, {"per_layer_model_proj", PT_ROLE_LAYER_PROJ},
    {"per_layer_proj_norm", PT_SLOT_STATE_NORM}, {"inp_gate", PT_ROLE_LAYER_PROJ}, {"proj", PT_ROLE_LAYER_PROJ},
    {"post_norm", PT_ROLE_NORM},

    {"hc_attn_fn", PT_ROLE_STREAM_MIX}, {"hc_attn_base", PT_ROLE_SCALARS}, {"hc_attn_scale", PT_ROLE_SCALARS},
    {"hc_ffn_fn", PT_ROLE_STREAM_MIX}, {"hc_ffn_base", PT_ROLE_SCALARS}, {"hc_ffn_scale", PT_ROLE_SCALARS},
    {"output_hc_fn", PT_ROLE_STREAM_MIX}, {"output_hc_base", PT_ROLE_SCALARS}, {"output_hc_scale", PT_ROLE_SCALARS},
    {"attn_res_score", PT_ROLE_STREAM_MIX}, {"ffn_res_score", PT_ROLE_STREAM_MIX}, {"output_res_score", PT_ROLE_STREAM_MIX},
    {"altup_proj", PT_ROLE_STREAM_MIX}, {"altup_unembd_proj", PT_ROLE_STREAM_MIX}, {"altup_router", PT_SLOT_STREAM_ROUTER},
    {"altup_correct_coef", PT_ROLE_STREAM_MIX}, {"altup_predict_coef", PT_ROLE_STREAM_MIX},
    {"altup_correct_scale", PT_ROLE_SCALARS}, {"altup_router_norm", PT_ROLE_NORM},
    {"laurel_l", PT_SLOT_SIDE_BRANCH}, {"laurel_r", PT_ROLE_STREAM_MIX}, {"laurel_post_norm", PT_ROLE_NORM},
};
/* clang-format on */

/* `suffix` gets what follows the name: ".weight", ".bias", or in old files ".3.weight" for expert 3. */
static int slot_of(const char *name, const char **suffix) {
    for (size_t i = 0; i < PT_COUNT(names); i++) {
        size_t length = strlen(names[i].name);
        if (strncmp(name, names[i].name, length) != 0 || (name[length] && name[length] != '.')) continue;
        *suffix = name + length;
        bool one_expert = name[length] && name[length + 1] >= '0' && name[length + 1] <= '9';
        bool in_mlp = names[i].slot >= PT_ROLE_GATE && names[i].slot <= PT_ROLE_DOWN;
        return one_expert && in_mlp ? names[i].slot - PT_ROLE_GATE + PT_ROLE_EXPERT_GATE : names[i].slot;
    }
    return UNKNOWN;
}

static void file_under(pt_slots *slots, int index, const char *suffix, const pt_gguf_tensor *tensor) {
    if (strcmp(suffix, ".scale") == 0) index = PT_ROLE_ROUTER_SCALES;
    pt_slot *slot = &slots->at[index];
    if (strcmp(suffix, ".bias") == 0) {
        slot->has_bias = true;
        return;
    }
    slot->count++;
    if (!slot->largest || tensor->elements > slot->largest->elements) slot->largest = tensor;
}

pt_gguf_totals pt_sort_tensors(const pt_gguf *file, pt_slots *layers, int layer_count,
                               pt_warnings *warnings) {
    pt_gguf_totals totals = {0};
    for (const pt_gguf_tensor *tensor = file->tensors; tensor < file->tensors + file->tensor_count;
         tensor++) {
        char full_name[96], *name = full_name;
        snprintf(full_name, sizeof full_name, "%.*s", (int)tensor->name.length, tensor->name.text);
        unsigned long layer = (unsigned long)layer_count;
        if (strncmp(name, "blk.", 4) == 0) {
            layer = strtoul(name + 4, &name, 10);
            name += *name == '.';
            if (layer >= (unsigned long)layer_count) {
                pt_warn(warnings,
                        "Tensors beyond the model's %d layers, for multi-token prediction, are left out.",
                        layer_count);
                totals.has_draft = true;
                continue;
            }
        }
        const char *suffix = "";
        int slot = slot_of(name, &suffix);
        totals.bytes += tensor->bytes;
        totals.has_unknown |= slot == UNKNOWN;
        if (slot != BUFFER) totals.parameters += tensor->elements;
        if (slot >= 0) file_under(&layers[layer], slot, suffix, tensor);
    }
    return totals;
}
