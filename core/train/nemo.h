/* The training FLOPs that NVIDIA's NeMo logs, for people who must compare with them. Where its figure departs
 * from the model, so does this one, with a warning. */
#pragma once

#include "base/error.h"

/* NeMo's own names. One that was not given is NAN. */
typedef struct {
    double gbs, enc_seq_len, hs, layers, ffn_hs, attention_heads, query_groups, kv_channels, vocab_size;
    double moe_router_topk, moe_ffn_hidden_size, moe_shared_expert_intermediate_size, mtp_num_layers;
    double q_lora_rank, kv_lora_rank, qk_head_dim, qk_pos_emb_head_dim, v_head_dim;
    double img_seq_len, img_h, img_w, in_channels, patch_dim, class_token_len, inp_s, model_channels,
        vec_in_dim;
    double mamba_state_dim, mamba_head_dim, mamba_num_groups, mamba_num_heads;
    double window_attn_skip_freq, window_size;
    double single_layers;            /* FLUX's second entry of `layers` */
    double dense_layers, moe_layers; /* from moe_layer_freq */
    bool causal_self_attn, is_hybrid_model;
    const char *projector_type, *hybrid_override_pattern;
} pt_nemo_config;

extern const char *const pt_nemo_families[];

/* For one step. Fails by naming the first field that the family needs and the config lacks. */
bool pt_nemo_flops(int family, const pt_nemo_config *config, double *flops, pt_warnings *warnings,
                   pt_error *error);
