/* Keys and defaults are those of the config classes in transformers 5.17. docs/contributing.md shows how to
 * add a row. A model_type that ends in "_text" finds the row without that ending. */
#include "formats/config/family.h"

/* clang-format off */
#define KEY(keys, fallback) {true, true, keys, fallback}
#define OR(fallback)        {false, true, NULL, fallback} /* the inherited key, with another default */
#define IS(value)           {true, true, NULL, value}     /* no key: always so */

#define SIZES(hidden, layers, heads, vocab, context) \
    [HIDDEN] = OR(hidden), [LAYERS] = OR(layers), [HEADS] = OR(heads), [VOCAB] = OR(vocab), [CONTEXT] = OR(context)
#define ATTENTION_BIAS(...) [QKV_BIAS] = __VA_ARGS__, [OUT_BIAS] = __VA_ARGS__
#define ALL_BIASES(...)     ATTENTION_BIAS(__VA_ARGS__), [MLP_BIAS] = __VA_ARGS__
#define ROUTED(keys, experts, top_k) [EXPERTS] = KEY(keys, experts), [TOP_K] = KEY("num_experts_per_tok", top_k)
#define LATENT(q_rank, kv_rank, nope_dim, rope_dim, v_dim) \
    [Q_RANK] = KEY("q_lora_rank", q_rank), [KV_RANK] = KEY("kv_lora_rank", kv_rank), [V_DIM] = KEY("v_head_dim", v_dim), \
    [NOPE_DIM] = KEY("qk_nope_head_dim", nope_dim), [ROPE_DIM] = KEY("qk_rope_head_dim", rope_dim)
#define INDEXER(heads, top_k) \
    [INDEX_HEADS] = KEY("index_n_heads", heads), [INDEX_DIM] = KEY("index_head_dim", 128), \
    [INDEX_TOP_K] = KEY("index_topk", top_k)
#define WHOLE_QK_NORM [QK_NORM] = IS(1), [QK_NORM_KIND] = IS(PT_QK_NORM_PER_HEAD)

/* Two-matrix MLP and LayerNorm. CLASSIC also has fused, ungrouped attention. */
#define PLAIN_MLP [GATED] = IS(0), [NORM_BIAS] = IS(1)
#define CLASSIC   PLAIN_MLP, [HEAD_DIM] = IS(0), [FUSED_QKV] = IS(1)

#define LOCAL_EXPERTS  "num_local_experts|num_experts"
#define ROUTED_EXPERTS "n_routed_experts|num_local_experts|num_experts"

const pt_family pt_families[] = {
    /* Llama and its like */
    {"llama", .gguf = "llama", .rules = {[MLP_BIAS] = KEY("mlp_bias", 0)}},
    {"granite", .gguf = "granite", .like = "llama"},
    {"llava", .like = "llama", .wraps_any = true},
    {"mistral", .rules = {
        [WIDTH] = OR(14336), [KV_HEADS] = OR(8), [CONTEXT] = OR(131072), [WINDOW] = OR(4096), ATTENTION_BIAS(IS(0))}},
    {"ministral", .like = "mistral"},
    {"mistral3", .like = "mistral", .wraps_any = true},
    {"ministral3", .gguf = "mistral3", .like = "mistral", .rules = {
        SIZES(4096, 34, 32, 131072, 262144), [HEAD_DIM] = OR(128), [WINDOW] = OR(0)}},
    {"qwen2", .gguf = "qwen2", .rules = {
        SIZES(4096, 32, 32, 151936, 32768), [WIDTH] = OR(22016), [KV_HEADS] = OR(32),
        [QKV_BIAS] = IS(1), [OUT_BIAS] = IS(0), [WINDOW] = OR(4096), [USE_WINDOW] = KEY("use_sliding_window", 0),
        [FIRST_WINDOW_LAYER] = KEY("max_window_layers", 28)}},
    {"qwen2_vl", .gguf = "qwen2vl", .like = "qwen2", .rules = {
        SIZES(8192, 80, 64, 152064, 32768), [WIDTH] = OR(29568), [KV_HEADS] = OR(8), [HEAD_DIM] = IS(0),
        [FIRST_WINDOW_LAYER] = OR(80)}},
    {"qwen2_5_vl", .like = "qwen2_vl"},
    {"qwen3", .gguf = "qwen3", .like = "qwen2", .rules = {
        [HEAD_DIM] = OR(128), [QK_NORM] = IS(1), ATTENTION_BIAS(KEY("attention_bias", 0))}},
    {"qwen3_vl", .gguf = "qwen3vl", .like = "qwen3", .rules = {[CONTEXT] = OR(128000)}},
    {"smollm3", .gguf = "smollm3", .like = "llama", .oddity = &pt_smollm3, .rules = {
        SIZES(2048, 36, 16, 128256, 32768), [KV_HEADS] = OR(4), [TIED] = OR(1)}},
    {"phi3", .gguf = "phi3", .names = &pt_phi3_names, .rules = {
        SIZES(3072, 32, 32, 32064, 4096), [WIDTH] = OR(8192), [FUSED_QKV] = IS(1), ATTENTION_BIAS(IS(0))}},
    {"stablelm", .gguf = "stablelm", .oddity = &pt_stablelm, .rules = {
        SIZES(2560, 32, 32, 50304, 4096), [WIDTH] = OR(6912), [KV_HEADS] = OR(32), [HEAD_DIM] = IS(0),
        [NORM_BIAS] = IS(1), [QKV_BIAS] = KEY("use_qkv_bias", 0), [OUT_BIAS] = IS(0),
        [QK_NORM] = KEY("qk_layernorm", 0), [QK_NORM_KIND] = IS(PT_QK_NORM_PER_HEAD)}},
    {"cohere2", .gguf = "cohere2", .rules = {
        SIZES(8192, 40, 64, 256000, 8192), [WIDTH] = OR(22528), [TIED] = OR(1),
        [FEED_NORMS] = IS(0), [WINDOW] = OR(4096), [FULL_EVERY] = KEY("sliding_window_pattern", 4)}},
    {"olmo2", .rules = {[VOCAB] = OR(50304), WHOLE_QK_NORM}},
    {"olmo3", .gguf = "olmo2", .like = "olmo2", .rules = {[WINDOW] = OR(4096), [FULL_EVERY] = IS(4)}},
    {"mimo", .like = "qwen2"},
    {"exaone4", .gguf = "exaone4", .oddity = &pt_exaone4, .rules = {
        [VOCAB] = OR(102400), [WIDTH] = OR(16384), [KV_HEADS] = OR(32), ATTENTION_BIAS(IS(0)), [QK_NORM] = IS(1),
        [WINDOW] = OR(4096), [FULL_EVERY] = IS(4)}},
    {"seed_oss", .gguf = "seed_oss", .like = "llama", .rules = {
        SIZES(4096, 64, 80, 155136, 524288), [WIDTH] = OR(27648), [KV_HEADS] = OR(8), [HEAD_DIM] = OR(128),
        [QKV_BIAS] = OR(1), [OUT_BIAS] = KEY("attention_out_bias", 0)}},
    {"ernie4_5", .gguf = "ernie4_5", .rules = {
        SIZES(1024, 18, 16, 103424, 131072), [WIDTH] = OR(3072), [KV_HEADS] = OR(2), [HEAD_DIM] = OR(128),
        ALL_BIASES(KEY("use_bias", 0)), [TIED] = OR(1)}},
    {"glm", .gguf = "chatglm", .names = &pt_glm_names, .rules = {
        SIZES(4096, 40, 32, 151552, 131072), [WIDTH] = OR(13696), [KV_HEADS] = OR(2), [HEAD_DIM] = OR(128),
        [QKV_BIAS] = OR(1), [OUT_BIAS] = IS(0)}},
    {"glm4", .gguf = "glm4", .like = "glm", .rules = {[MIXER_NORMS] = IS(2), [FEED_NORMS] = IS(2)}},
    {"hunyuan_v1_dense", .gguf = "hunyuan-dense", .rules = {[VOCAB] = OR(290943), [QK_NORM] = IS(1)}},
    {"muse_glimmer", .gguf = "muse-glimmer", .oddity = &pt_muse, .names = &pt_muse_names, .rules = {
        SIZES(6656, 52, 32, 202048, 131072), [WIDTH] = OR(19968), [KV_HEADS] = OR(2), [HEAD_DIM] = OR(128),
        [GATE_MATRIX] = IS(1), [MIXER_NORMS] = IS(2), [FEED_NORMS] = IS(2), [WINDOW] = OR(2048), [FULL_EVERY] = IS(4)}},
    {"nanbeige", .gguf = "nanbeige", .like = "llama", .oddity = &pt_nanbeige},
    {"mllama", .oddity = &pt_mllama, .names = &pt_mllama_names, .rules = {
        SIZES(4096, 40, 32, 128256, 131072), [WIDTH] = OR(14336), [KV_HEADS] = OR(8), ATTENTION_BIAS(IS(0))}},
    {"nemotron-nas", .gguf = "deci", .like = "llama", .oddity = &pt_nemotron_nas, .rules = {
        [KV_HEADS] = IS(0), [WIDTH] = IS(0)}},

    /* Gemma */
    {"gemma", .gguf = "gemma", .rules = {
        SIZES(3072, 28, 16, 256000, 8192), [WIDTH] = OR(24576), [KV_HEADS] = OR(16), [HEAD_DIM] = OR(256),
        [TIED] = OR(1)}},
    {"gemma2", .gguf = "gemma2", .gguf_implies_window = true, .like = "gemma", .rules = {
        SIZES(2304, 26, 8, 256000, 8192), [WIDTH] = OR(9216), [KV_HEADS] = OR(4),
        [MIXER_NORMS] = IS(2), [FEED_NORMS] = IS(2), [WINDOW] = OR(4096), [FULL_EVERY] = IS(2)}},
    {"gemma3", .gguf = "gemma3", .like = "gemma2", .rules = {
        [VOCAB] = OR(262208), [CONTEXT] = OR(131072), [QK_NORM] = IS(1),
        [FULL_EVERY] = KEY("sliding_window_pattern", 6)}},
    {"gemma4", .gguf = "gemma4", .names = &pt_gemma4_names, .like = "gemma3", .oddity = &pt_gemma4, .rules = {
        [LAYERS] = OR(30), [VOCAB] = OR(262144), [WINDOW] = OR(512), [FULL_EVERY] = IS(6),
        [EXPERTS] = KEY("num_experts", 0), [TOP_K] = KEY("top_k_experts", 0),
        [EXPERT_WIDTH] = KEY("moe_intermediate_size", 0)}},
    {"gemma4_unified", .like = "gemma4", .oddity = &pt_gemma4_unified, .rules = {
        [CONTEXT] = OR(262144), [WINDOW] = OR(1024), [EXPERTS] = IS(0)}},
    {"gemma3n", .gguf = "gemma3n", .like = "gemma3", .oddity = &pt_gemma3n, .rules = {
        SIZES(2048, 35, 8, 262400, 32768), [WIDTH] = IS(1), [KV_HEADS] = OR(2), [WINDOW] = OR(512),
        [FULL_EVERY] = IS(5)}},

    /* Two-matrix MLP and LayerNorm */
    {"gpt2", .gguf = "gpt2", .names = &pt_gpt2_names, .rules = {
        CLASSIC, ALL_BIASES(IS(1)), [HIDDEN] = KEY("hidden_size|n_embd", 768), [VOCAB] = OR(50257),
        [LAYERS] = KEY("num_hidden_layers|n_layer", 12), [HEADS] = KEY("num_attention_heads|n_head", 12),
        [CONTEXT] = KEY("max_position_embeddings|n_positions", 1024), [WIDTH] = KEY("n_inner", 0),
        [KV_HEADS] = IS(0), [POSITIONS] = IS(1), [TIED] = OR(1)}},
    {"gpt_bigcode", .gguf = "starcoder", .like = "gpt2", .rules = {[MULTI_QUERY] = KEY("multi_query", 1)}},
    {"gptj", .gguf = "gptj", .names = &pt_gptj_names, .like = "gpt2", .rules = {
        SIZES(4096, 28, 16, 50400, 2048), ATTENTION_BIAS(IS(0)), [POSITIONS] = IS(0), [FEED_NORMS] = IS(0),
        [HEAD_BIAS] = IS(1), [TIED] = OR(0), [FUSED_QKV] = IS(0)}},
    {"gpt_neox", .gguf = "gptneox", .names = &pt_neox_names, .rules = {
        CLASSIC, SIZES(6144, 44, 64, 50432, 2048), [WIDTH] = OR(24576), [KV_HEADS] = IS(0),
        ATTENTION_BIAS(OR(1)), [MLP_BIAS] = IS(1)}},
    {"opt", .names = &pt_opt_names, .oddity = &pt_opt, .rules = {
        PLAIN_MLP, SIZES(768, 12, 12, 50272, 2048), [WIDTH] = KEY("ffn_dim", 3072), [KV_HEADS] = IS(0),
        [HEAD_DIM] = IS(0), ALL_BIASES(KEY("enable_bias", 1)), [POSITIONS] = IS(1), [TIED] = OR(1),
        [EMBEDDING_WIDTH] = KEY("word_embed_proj_dim", 0), [FINAL_NORM] = KEY("do_layer_norm_before", 1)}},
    {"bloom", .gguf = "bloom", .names = &pt_bloom_names, .like = "gpt2", .rules = {
        [HIDDEN] = KEY("n_embed|hidden_size", 64), [LAYERS] = OR(2), [HEADS] = OR(8), [VOCAB] = OR(250880),
        [CONTEXT] = KEY("seq_length", 0), [WIDTH] = IS(0), [POSITIONS] = IS(0), [EMBEDDING_NORM] = IS(1)}},
    {"falcon", .gguf = "falcon", .names = &pt_bloom_names, .oddity = &pt_falcon, .rules = {
        CLASSIC, [HIDDEN] = KEY("n_embed|hidden_size", 4544), [HEADS] = OR(71), [VOCAB] = OR(65024),
        [KV_HEADS] = KEY("num_kv_heads", 0), [MULTI_QUERY] = KEY("multi_query", 1),
        [WIDTH] = KEY("ffn_hidden_size", 0), ALL_BIASES(KEY("bias", 0)), [TIED] = OR(1)}},
    {"mpt", .gguf = "mpt", .names = &pt_mpt_names, .like = "gpt2", .oddity = &pt_mpt, .rules = {
        [HIDDEN] = KEY("hidden_size|d_model", 2048), [LAYERS] = KEY("num_hidden_layers|n_layers", 24),
        [HEADS] = KEY("num_attention_heads|n_heads", 16), [VOCAB] = OR(50368), [CONTEXT] = KEY("max_seq_len", 2048),
        [WIDTH] = IS(0), ALL_BIASES(IS(0)), [NORM_BIAS] = IS(0), [POSITIONS] = IS(0)}},
    {"phi", .gguf = "phi2", .names = &pt_phi_names, .rules = {
        PLAIN_MLP, SIZES(2048, 24, 32, 51200, 2048), [WIDTH] = OR(8192), ALL_BIASES(IS(1)), [HEAD_BIAS] = IS(1),
        [FEED_NORMS] = IS(0), [QK_NORM] = KEY("qk_layernorm", 0), [QK_NORM_KIND] = IS(PT_QK_NORM_SHARED_WITH_BIAS)}},
    {"starcoder2", .gguf = "starcoder2", .names = &pt_starcoder2_names, .rules = {
        PLAIN_MLP, SIZES(3072, 30, 24, 49152, 4096), [WIDTH] = OR(12288), [KV_HEADS] = OR(2),
        ALL_BIASES(KEY("use_bias", 1)), [TIED] = OR(1)}},
    {"nemotron", .gguf = "nemotron", .like = "llama", .rules = {PLAIN_MLP, SIZES(6144, 32, 48, 256000, 4096), [WIDTH] = OR(24576)}},

    /* Mixtures of experts */
    {"mixtral", .names = &pt_mixtral_names, .like = "mistral", .rules = {
        [WINDOW] = OR(0), ROUTED(LOCAL_EXPERTS, 8, 2), [EXPERT_WIDTH] = KEY("intermediate_size", 14336)}},
    {"phimoe", .gguf = "phimoe", .like = "mixtral", .rules = {
        [VOCAB] = OR(32064), [EXPERTS] = OR(16), [EXPERT_WIDTH] = OR(6400), [NORM_BIAS] = IS(1),
        ATTENTION_BIAS(KEY("attention_bias", 0)), [HEAD_BIAS] = KEY("lm_head_bias", 0)}},
    {"olmoe", .gguf = "olmoe", .like = "olmo2", .rules = {
        SIZES(2048, 16, 16, 50304, 4096), ROUTED(LOCAL_EXPERTS, 64, 8),
        [EXPERT_WIDTH] = KEY("intermediate_size", 2048)}},
    {"minimax_m2", .gguf = "minimax-m2", .like = "mixtral", .rules = {
        SIZES(3072, 62, 48, 200064, 196608), [HEAD_DIM] = OR(128), WHOLE_QK_NORM,
        [EXPERTS] = OR(256), [TOP_K] = OR(8), [EXPERT_WIDTH] = OR(1536)}},
    {"gpt_oss", .gguf = "gpt-oss", .names = &pt_gpt_oss_names, .like = "mixtral", .rules = {
        SIZES(2880, 36, 64, 201088, 131072), [HEAD_DIM] = OR(64), ATTENTION_BIAS(KEY("attention_bias", 1)),
        [SINKS] = IS(1), [WINDOW] = OR(128), [FULL_EVERY] = IS(2),
        [EXPERTS] = OR(128), [TOP_K] = OR(4), [EXPERT_WIDTH] = OR(2880), [EXPERT_BIAS] = IS(1)}},
    {"qwen2_moe", .gguf = "qwen2moe", .names = &pt_qwen_names, .like = "qwen2", .rules = {
        SIZES(2048, 24, 16, 151936, 32768), [WIDTH] = OR(5632), [KV_HEADS] = OR(16), [QKV_BIAS] = KEY("qkv_bias", 1),
        [FULL_EVERY] = IS(2), [FIRST_WINDOW_LAYER] = IS(0), [WINDOW_LAYERS_END] = KEY("max_window_layers", 28),
        ROUTED("num_experts", 60, 4), [EXPERT_WIDTH] = KEY("moe_intermediate_size", 1408),
        [EXPERT_PERIOD] = KEY("decoder_sparse_step", 1),
        [SHARED_WIDTH] = KEY("shared_expert_intermediate_size", 5632), [SHARED_ROUTER] = IS(1)}},
    {"qwen3_moe", .gguf = "qwen3moe", .like = "qwen3", .rules = {
        SIZES(2048, 24, 32, 151936, 32768), [WIDTH] = OR(6144), [KV_HEADS] = OR(4), [HEAD_DIM] = OR(0),
        [FIRST_WINDOW_LAYER] = IS(0), ROUTED(LOCAL_EXPERTS, 128, 8),
        [EXPERT_WIDTH] = KEY("moe_intermediate_size", 768), [EXPERT_PERIOD] = KEY("decoder_sparse_step", 1)}},
    {"qwen3_vl_moe", .gguf = "qwen3vlmoe", .like = "qwen3_moe", .rules = {
        SIZES(2048, 24, 16, 151936, 128000), [WIDTH] = OR(5632), [KV_HEADS] = OR(16), [TIED] = OR(1),
        [EXPERTS] = OR(60), [TOP_K] = OR(4), [EXPERT_WIDTH] = OR(1408)}},
    {"glm4_moe", .gguf = "glm4moe", .rules = {
        SIZES(4096, 46, 96, 151552, 131072), [WIDTH] = OR(10944), [KV_HEADS] = OR(8), [OUT_BIAS] = IS(0),
        [QK_NORM] = KEY("use_qk_norm", 0), ROUTED(ROUTED_EXPERTS, 128, 8),
        [EXPERT_WIDTH] = KEY("moe_intermediate_size", 1408), [FIRST_EXPERT_LAYER] = KEY("first_k_dense_replace", 1),
        [SHARED_EXPERTS] = KEY("n_shared_experts", 1)}},
    {"llama4", .gguf = "llama4", .names = &pt_llama4_names, .gguf_implies_window = true, .oddity = &pt_llama4, .rules = {
        SIZES(5120, 48, 40, 202048, 131072), [WIDTH] = KEY("intermediate_size_mlp", 16384), [KV_HEADS] = OR(8),
        [HEAD_DIM] = OR(128), [WINDOW] = KEY("attention_chunk_size", 8192), [CHUNKED] = IS(1), [FULL_EVERY] = IS(4),
        ROUTED("num_local_experts", 16, 1), [EXPERT_WIDTH] = KEY("intermediate_size", 8192),
        [EXPERT_PERIOD] = KEY("interleave_moe_layer_step", 1), [SHARED_EXPERTS] = IS(1)}},
    {"mimo_v2_flash", .gguf = "mimo2", .oddity = &pt_mimo_flash, .rules = {
        SIZES(4096, 48, 64, 152576, 131072), [WIDTH] = OR(16384), [KV_HEADS] = OR(4), [HEAD_DIM] = OR(192),
        [V_DIM] = KEY("v_head_dim", 128), [OUT_BIAS] = IS(0), [WINDOW] = OR(128), [FULL_EVERY] = IS(6),
        ROUTED(ROUTED_EXPERTS, 256, 8), [EXPERT_WIDTH] = KEY("moe_intermediate_size", 2048),
        [FIRST_EXPERT_LAYER] = IS(1)}},
    {"mimo_v2", .like = "mimo_v2_flash", .oddity = &pt_mimo},
    {"granitemoe", .gguf = "granitemoe", .names = &pt_granite_moe_names, .rules = {
        ROUTED("num_local_experts", 8, 2), [EXPERT_WIDTH] = KEY("intermediate_size", 11008)}},
    {"ernie4_5_moe", .gguf = "ernie4_5-moe", .like = "ernie4_5", .oddity = &pt_ernie, .rules = {
        SIZES(2560, 28, 20, 103424, 131072), [WIDTH] = OR(12288), [KV_HEADS] = OR(4), [HEAD_DIM] = OR(0),
        [EXPERTS] = KEY("moe_num_experts|num_experts", 64), [TOP_K] = KEY("moe_k|num_experts_per_tok", 6),
        [EXPERT_WIDTH] = KEY("moe_intermediate_size", 1536), [FIRST_EXPERT_LAYER] = KEY("moe_layer_start_index", 1),
        [EXPERT_PERIOD] = KEY("moe_layer_interval", 1), [SHARED_EXPERTS] = KEY("moe_num_shared_experts", 2),
        [SHARED_BIAS] = KEY("use_bias", 0), [HEAD_BIAS] = KEY("use_bias", 0)}},
    {"hy_v3", .gguf = "hy_v3", .like = "llama", .names = &pt_hunyuan_names, .rules = {
        SIZES(4096, 80, 64, 120832, 131072), [WIDTH] = OR(13312), [KV_HEADS] = OR(8), [HEAD_DIM] = OR(128),
        [QK_NORM] = IS(1), ROUTED(LOCAL_EXPERTS, 192, 8), [EXPERT_WIDTH] = KEY("moe_intermediate_size", 1536),
        [FIRST_EXPERT_LAYER] = KEY("first_k_dense_replace", 1), [SHARED_EXPERTS] = KEY("num_shared_experts", 1),
        [SHARED_BIAS] = KEY("mlp_bias", 0)}},
    {"bailing_moe", .gguf = "bailingmoe2|bailingmoe", .oddity = &pt_ling, .names = &pt_ling_names, .rules = {
        [FUSED_QKV] = IS(1), [QKV_BIAS] = KEY("use_qkv_bias", 0), [OUT_BIAS] = KEY("use_bias", 0),
        [QK_NORM] = KEY("use_qk_norm", 0), [WINDOW] = IS(0), ROUTED("num_experts", 256, 8),
        [EXPERT_WIDTH] = KEY("moe_intermediate_size", 512), [FIRST_EXPERT_LAYER] = KEY("first_k_dense_replace", 0),
        [SHARED_EXPERTS] = KEY("num_shared_experts", 0)}},
    {"step3p5", .gguf = "step35", .like = "llama", .oddity = &pt_step3, .names = &pt_step3_names, .rules = {
        SIZES(4096, 45, 64, 128815, 128000), [WIDTH] = OR(11264), [HEAD_DIM] = OR(128), [QK_NORM] = IS(1),
        [KV_HEADS] = KEY("num_attention_groups|num_key_value_heads", 8), [GATE_MATRIX] = IS(1), [GATE_PER_HEAD] = IS(1),
        [EXPERTS] = KEY("moe_num_experts|n_routed_experts|num_experts", 288),
        [TOP_K] = KEY("moe_top_k|num_experts_per_tok", 8), [EXPERT_WIDTH] = KEY("moe_intermediate_size", 1280),
        [FIRST_EXPERT_LAYER] = KEY("first_k_dense_replace", 3), [SHARED_BIAS] = KEY("mlp_bias", 0),
        [SHARED_WIDTH] = KEY("share_expert_dims|share_expert_dim", 1280)}},
    {"step3p7", .like = "step3p5"},

    /* Mistral's params.json, which has no model_type */
    {"mistral_params", .oddity = &pt_mistral_params, .names = &pt_mistral_names, .rules = {
        [HIDDEN] = KEY("dim", 0), [LAYERS] = KEY("n_layers", 0), [HEADS] = KEY("n_heads", 0),
        [KV_HEADS] = KEY("n_kv_heads", 0), [WIDTH] = KEY("hidden_dim", 0), [TIED] = KEY("tied_embeddings", 0),
        [CONTEXT] = KEY("max_position_embeddings|max_seq_len", 0), [WINDOW] = IS(0), LATENT(0, 0, 0, 0, 0),
        [EXPERTS] = KEY("moe.num_experts", 0), [TOP_K] = KEY("moe.num_experts_per_tok", 0),
        [EXPERT_WIDTH] = KEY("moe.expert_hidden_dim", 0), [FIRST_EXPERT_LAYER] = KEY("moe.first_k_dense_replace", 0),
        [EXPERT_PERIOD] = KEY("moe.route_every_n", 1), [EXPERT_OFFSET] = IS(0),
        [SHARED_EXPERTS] = KEY("moe.num_shared_experts", 0)}},

    /* Latent and sparse attention */
    {"deepseek_v2", .gguf = "deepseek2|deepseek", .like = "llama", .oddity = &pt_deepseek, .rules = {
        [VOCAB] = OR(102400), LATENT(1536, 512, 128, 64, 128), [KV_HEADS] = IS(0), [HEAD_DIM] = IS(0),
        ROUTED(ROUTED_EXPERTS, 64, 0),
        [EXPERT_WIDTH] = KEY("moe_intermediate_size", 1407), [FIRST_EXPERT_LAYER] = KEY("first_k_dense_replace", 0),
        [SHARED_EXPERTS] = KEY("n_shared_experts", 2), [SHARED_BIAS] = KEY("mlp_bias", 0)}},
    {"deepseek_v3", .like = "deepseek_v2", .rules = {
        SIZES(7168, 61, 128, 129280, 4096), [WIDTH] = OR(18432), [MLP_BIAS] = IS(0), [SHARED_BIAS] = IS(0),
        [EXPERTS] = OR(256), [TOP_K] = OR(8), [EXPERT_WIDTH] = OR(2048), [FIRST_EXPERT_LAYER] = OR(3),
        [SHARED_EXPERTS] = OR(1)}},
    {"kimi_k2", .like = "deepseek_v3"},
    {"kimi_k25", .like = "deepseek_v3", .wraps_any = true},
    {"deepseek_v32", .gguf = "deepseek32", .like = "deepseek_v3", .rules = {
        [CONTEXT] = OR(163840), INDEXER(64, 2048)}},
    {"glm_moe_dsa", .gguf = "glm-dsa", .like = "deepseek_v32", .oddity = &pt_glm_dsa, .rules = {
        SIZES(6144, 78, 64, 154880, 202752), [WIDTH] = OR(12288), [Q_RANK] = OR(2048), [NOPE_DIM] = OR(192),
        [V_DIM] = OR(256), [INDEX_HEADS] = OR(32)}},
    {"mistral4", .gguf = "mistral4", .like = "deepseek_v3", .rules = {
        SIZES(4096, 36, 32, 131072, 1048576), [WIDTH] = OR(12288), LATENT(1024, 256, 64, 64, 128),
        [EXPERTS] = OR(128), [TOP_K] = OR(4), [FIRST_EXPERT_LAYER] = OR(0)}},
    {"glm4_moe_lite", .like = "deepseek_v3", .rules = {
        SIZES(2048, 47, 20, 154880, 202752), [WIDTH] = OR(10240), [Q_RANK] = OR(768), [NOPE_DIM] = OR(192),
        [V_DIM] = OR(256), [ROPE_DIM] = KEY("qk_rope_head_dim|head_dim", 64),
        [EXPERTS] = OR(64), [TOP_K] = OR(4), [EXPERT_WIDTH] = OR(1536), [FIRST_EXPERT_LAYER] = OR(1)}},
    {"deepseek_v4", .gguf = "deepseek4", .oddity = &pt_deepseek_v4, .names = &pt_deepseek_v4_names, .rules = {
        SIZES(4096, 43, 64, 129280, 1048576), [KV_HEADS] = IS(1), [HEAD_DIM] = OR(512), ATTENTION_BIAS(IS(0)),
        [Q_RANK] = KEY("q_lora_rank", 1024), [SINKS] = IS(1), [WINDOW] = OR(128), INDEXER(64, 512),
        ROUTED(ROUTED_EXPERTS, 256, 6), [EXPERT_WIDTH] = KEY("moe_intermediate_size", 2048),
        [SHARED_EXPERTS] = IS(1), [SHARED_BIAS] = KEY("mlp_bias", 0)}},
    {"deepseek_ref", .like = "deepseek_v4"},
    {"minimax_m3", .gguf = "minimax-m3", .like = "mixtral", .oddity = &pt_minimax_m3,
     .names = &pt_minimax_m3_names, .rules = {
        SIZES(6144, 60, 64, 200064, 524288), [KV_HEADS] = OR(4), [HEAD_DIM] = OR(128), [QK_NORM] = IS(1),
        [WIDTH] = KEY("dense_intermediate_size", 12288), [EXPERTS] = OR(128), [TOP_K] = OR(4), [EXPERT_WIDTH] = OR(3072),
        [SHARED_WIDTH] = KEY("shared_intermediate_size", 3072), [WINDOW] = IS(0),
        [INDEX_HEADS] = KEY("sparse_attention_config.sparse_num_index_heads|index_n_heads", 4),
        [INDEX_DIM] = KEY("sparse_attention_config.sparse_index_dim|index_head_dim", 128),
        [INDEX_TOP_K] = KEY("sparse_attention_config.sparse_topk_blocks|index_topk_blocks", 16)}},
    {"minimax_m3_vl", .like = "minimax_m3"},

    /* Recurrent and hybrid */
    {"qwen3_5", .gguf = "qwen35", .rules = {
        SIZES(4096, 32, 16, 248320, 32768), [WIDTH] = OR(12288), [KV_HEADS] = OR(4), [HEAD_DIM] = OR(256),
        [QK_NORM] = IS(1), [OUTPUT_GATE] = IS(1), [WINDOW] = IS(0),
        [MIXER] = IS(PT_BLOCK_DELTANET), [ATTENTION_PERIOD] = KEY("full_attention_interval", 4),
        [MIXER_HEADS] = KEY("linear_num_value_heads", 32), [MIXER_GROUPS] = KEY("linear_num_key_heads", 16),
        [MIXER_HEAD_DIM] = KEY("linear_key_head_dim", 128), [MIXER_V_DIM] = KEY("linear_value_head_dim", 128),
        [CONV_KERNEL] = KEY("linear_conv_kernel_dim", 4)}},
    {"qwen3_5_moe", .gguf = "qwen35moe", .names = &pt_qwen_names, .like = "qwen3_5", .rules = {
        [HIDDEN] = OR(2048), [LAYERS] = OR(40), [KV_HEADS] = OR(2), ROUTED("num_experts", 256, 8),
        [EXPERT_WIDTH] = KEY("moe_intermediate_size", 512),
        [SHARED_WIDTH] = KEY("shared_expert_intermediate_size", 512), [SHARED_ROUTER] = IS(1)}},
    {"qwen3_next", .gguf = "qwen3next", .names = &pt_qwen3_next_names, .like = "qwen3_5_moe", .rules = {
        [LAYERS] = OR(48), [VOCAB] = OR(151936), [WIDTH] = OR(5632), [EXPERTS] = OR(512), [TOP_K] = OR(10),
        [EXPERT_PERIOD] = KEY("decoder_sparse_step", 1)}},
    {"mamba", .gguf = "mamba", .names = &pt_mamba_names, .rules = {
        [HIDDEN] = OR(768), [VOCAB] = OR(50280), [CONTEXT] = IS(0), [HEADS] = IS(1), [TIED] = OR(1),
        [HAS_MLP] = IS(0), [WIDTH] = IS(0), [MIXER] = IS(PT_BLOCK_MAMBA), [EXPAND] = KEY("expand", 2),
        [MIXER_WIDTH] = KEY("intermediate_size", 0), [STATE_DIM] = KEY("state_size", 16),
        [DT_RANK] = KEY("time_step_rank", 0), [CONV_KERNEL] = KEY("conv_kernel", 4),
        [CONV_BIAS] = KEY("use_conv_bias", 1), [MIXER_BIAS] = KEY("use_bias", 0)}},
    {"mamba2", .gguf = "mamba2", .like = "mamba", .rules = {
        [HIDDEN] = OR(4096), [LAYERS] = OR(64), [VOCAB] = OR(32768), [TIED] = OR(0), [MIXER] = IS(PT_BLOCK_MAMBA2),
        [MIXER_HEADS] = KEY("num_heads", 128), [MIXER_HEAD_DIM] = KEY("head_dim", 64),
        [MIXER_GROUPS] = KEY("n_groups", 8), [STATE_DIM] = OR(128)}},
    {"jamba", .gguf = "jamba", .names = &pt_jamba_names, .like = "mixtral", .oddity = &pt_jamba, .rules = {
        [VOCAB] = OR(65536), [CONTEXT] = OR(262144), [WINDOW] = IS(0), [EXPERTS] = OR(16),
        [EXPERT_PERIOD] = KEY("expert_layer_period", 2), [EXPERT_OFFSET] = KEY("expert_layer_offset", 1),
        [ATTENTION_PERIOD] = KEY("attn_layer_period", 8), [ATTENTION_OFFSET] = KEY("attn_layer_offset", 4),
        [MIXER] = IS(PT_BLOCK_MAMBA), [EXPAND] = KEY("mamba_expand", 2), [STATE_DIM] = KEY("mamba_d_state", 16),
        [DT_RANK] = KEY("mamba_dt_rank", 0), [CONV_KERNEL] = KEY("mamba_d_conv", 4), [MIXER_INNER_NORMS] = IS(1),
        [CONV_BIAS] = KEY("mamba_conv_bias", 1), [MIXER_BIAS] = KEY("mamba_proj_bias", 0)}},
    {"nemotron_h", .gguf = "nemotron_h|nemotron_h_moe", .names = &pt_nemotron_h_names, .like = "mamba2", .oddity = &pt_nemotron_h, .rules = {
        [LAYERS] = IS(1), [TIED] = IS(0), [VOCAB] = OR(131072), [CONTEXT] = KEY("max_position_embeddings", 4096),
        [HEADS] = KEY("num_attention_heads", 32), [KV_HEADS] = OR(8), [HEAD_DIM] = OR(128), ATTENTION_BIAS(IS(0)),
        [GATED] = IS(0), [WIDTH] = KEY("intermediate_size", 21504), [MLP_BIAS] = KEY("mlp_bias", 0),
        [MIXER_HEADS] = KEY("mamba_num_heads", 128), [MIXER_HEAD_DIM] = KEY("mamba_head_dim", 64),
        [MIXER_GROUPS] = KEY("mamba_n_groups|n_groups", 8), [STATE_DIM] = KEY("ssm_state_size", 128),
        [CONV_KERNEL] = KEY("mamba_d_conv|conv_kernel", 4), [CONV_BIAS] = KEY("mamba_conv_bias|use_conv_bias", 1),
        ROUTED(ROUTED_EXPERTS, 8, 2), [EXPERT_WIDTH] = KEY("moe_intermediate_size", 7688),
        [SHARED_WIDTH] = KEY("moe_shared_expert_intermediate_size", 7688), [SHARED_BIAS] = KEY("mlp_bias", 0),
        [LATENT_WIDTH] = KEY("moe_latent_size", 0)}},
    {"granitemoehybrid", .gguf = "granitehybrid", .names = &pt_granite_moe_names, .rules = {
        [WIDTH] = KEY("shared_intermediate_size", 1024), [SHARED_WIDTH] = KEY("shared_intermediate_size", 1024),
        ROUTED("num_local_experts", 8, 2), [EXPERT_WIDTH] = KEY("intermediate_size", 11008), [WINDOW] = IS(0),
        [MIXER] = IS(PT_BLOCK_MAMBA2), [EXPAND] = KEY("mamba_expand", 2), [MIXER_HEADS] = KEY("mamba_n_heads", 128),
        [MIXER_GROUPS] = KEY("mamba_n_groups", 1), [STATE_DIM] = KEY("mamba_d_state", 256),
        [CONV_KERNEL] = KEY("mamba_d_conv", 4), [CONV_BIAS] = KEY("mamba_conv_bias", 1),
        [MIXER_BIAS] = KEY("mamba_proj_bias", 0)}},
    {"lfm2", .gguf = "lfm2", .oddity = &pt_lfm2, .names = &pt_lfm2_names, .rules = {
        SIZES(2560, 32, 32, 65536, 128000), [WIDTH] = KEY("block_ff_dim|intermediate_size", 12288), [KV_HEADS] = OR(8),
        ATTENTION_BIAS(IS(0)), [QK_NORM] = IS(1), [WINDOW] = IS(0), [TIED] = KEY("tie_embedding|tie_word_embeddings", 1),
        [MIXER] = IS(PT_BLOCK_CONVOLUTION), [EXPAND] = IS(1), [CONV_KERNEL] = KEY("conv_L_cache", 3),
        [CONV_BIAS] = KEY("conv_bias", 0), [MIXER_BIAS] = KEY("conv_bias", 0)}},
    {"lfm2_vl", .like = "lfm2", .wraps_any = true},
    {"lfm2_moe", .gguf = "lfm2moe", .like = "lfm2", .rules = {
        [HIDDEN] = OR(2048), [WIDTH] = KEY("intermediate_size", 7168), ROUTED("num_experts", 32, 4),
        [EXPERT_WIDTH] = KEY("moe_intermediate_size", 1792), [FIRST_EXPERT_LAYER] = KEY("num_dense_layers", 2)}},
    {"kimi_linear", .gguf = "kimi-linear|kimi-k3", .like = "deepseek_v3", .oddity = &pt_kimi_linear,
     .names = &pt_kimi_linear_names, .rules = {
        [HIDDEN] = OR(2304), [LAYERS] = OR(27), [HEADS] = OR(32), [VOCAB] = OR(163840), [WIDTH] = OR(9216),
        [CONTEXT] = KEY("max_position_embeddings|model_max_length", 1048576), [Q_RANK] = OR(0), [TIED] = IS(0),
        [GATE_MATRIX] = KEY("mla_use_output_gate", 0), [MIXER] = IS(PT_BLOCK_DELTANET),
        [MIXER_HEADS] = KEY("linear_attn_config.num_heads|linear_num_heads", 32),
        [MIXER_HEAD_DIM] = KEY("linear_attn_config.head_dim|linear_head_dim", 128),
        [CONV_KERNEL] = KEY("linear_attn_config.short_conv_kernel_size|linear_conv_kernel_dim", 4),
        [EXPERTS] = KEY("num_experts|num_local_experts", 256), [TOP_K] = KEY("num_experts_per_token|num_experts_per_tok", 8),
        [EXPERT_WIDTH] = OR(1024), [FIRST_EXPERT_LAYER] = OR(1), [LATENT_WIDTH] = KEY("routed_expert_hidden_size", 0),
        [SHARED_EXPERTS] = KEY("num_shared_experts|n_shared_experts", 1)}},
    {"kimi_k3", .like = "kimi_linear", .wraps_any = true},

    /* Encoders, for training only */
    {"bert", .oddity = &pt_bert, .rules = {
        CLASSIC, ALL_BIASES(IS(1)), SIZES(768, 12, 12, 30522, 512), [WIDTH] = OR(3072), [KV_HEADS] = IS(0),
        [POSITIONS] = IS(1), [EMBEDDING_NORM] = IS(1), [HEAD_BIAS] = IS(1), [TIED] = OR(1)}},
    {"vit", .like = "bert", .oddity = &pt_vit, .rules = {
        [VOCAB] = IS(1), [CONTEXT] = IS(0), [EMBEDDING_NORM] = IS(0), [HEAD_BIAS] = IS(0), [TIED] = IS(1)}},
    {"clip_vision_model", .like = "vit", .rules = {[EMBEDDING_NORM] = IS(1)}},
    {"clip", .like = "clip_vision_model", .part = "vision_config"},
    {"clip_text_model", .like = "bert", .oddity = &pt_clip_text, .rules = {
        SIZES(512, 12, 8, 49408, 77), [WIDTH] = OR(2048), [EMBEDDING_NORM] = IS(0), [HEAD_BIAS] = IS(0), [TIED] = IS(1)}},
    {0},
};
/* clang-format on */
