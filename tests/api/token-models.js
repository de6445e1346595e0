// Tiny models, one for each way of attending and of feeding forward, whose rows are whole blocks of any format.
const SIZES = {
  hidden_size: 256,
  intermediate_size: 512,
  num_hidden_layers: 4,
  num_attention_heads: 4,
  num_key_value_heads: 2,
  head_dim: 64,
  vocab_size: 1000,
  max_position_embeddings: 4096,
  tie_word_embeddings: false,
  torch_dtype: "bfloat16",
};

export const DENSE = { ...SIZES, model_type: "llama" };

export const WINDOWED = { ...SIZES, model_type: "gemma2", sliding_window: 16 };

export const ROUTED = {
  ...SIZES,
  model_type: "qwen3_moe",
  num_experts: 8,
  num_experts_per_tok: 2,
  moe_intermediate_size: 256,
};

export const LATENT = {
  ...SIZES,
  model_type: "deepseek_v3",
  num_key_value_heads: 4,
  head_dim: undefined,
  q_lora_rank: 256,
  kv_lora_rank: 256,
  qk_nope_head_dim: 32,
  qk_rope_head_dim: 32,
  v_head_dim: 64,
  first_k_dense_replace: 1,
  n_routed_experts: 4,
  n_shared_experts: 1,
  num_experts_per_tok: 2,
  moe_intermediate_size: 256,
  num_nextn_predict_layers: 0,
};
