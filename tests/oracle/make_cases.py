"""Writes what transformers counts for the presets, and for seeded variations of every family.

Usage: make_cases.py [--seed N] [--each N] [--no-presets] [MODEL_TYPE...] > tests/data/model-counts.jsonl
Needs transformers 5.17 and PyTorch. A variation that transformers itself rejects is skipped.
"""

import argparse
import dataclasses
import json
import random
import sys
from pathlib import Path

import transformers
from counts import count

CONTEXT = 10000
FAMILIES = """llama granite mistral ministral ministral3 qwen2 qwen3 smollm3 phi3 stablelm cohere2 olmo2 olmo3 gemma
    gemma2 gemma3_text gemma4_text gpt2 gpt_bigcode gptj gpt_neox opt bloom falcon mpt phi starcoder2 nemotron mixtral
    phimoe olmoe minimax_m2 gpt_oss qwen2_moe qwen3_moe glm4_moe llama4_text mimo_v2_flash deepseek_v2 deepseek_v3
    deepseek_v32 glm_moe_dsa qwen3_5_text qwen3_5_moe_text qwen3_next mamba mamba2 jamba nemotron_h granitemoehybrid
    qwen2_vl qwen2_5_vl qwen3_vl qwen3_vl_moe llava mistral3 exaone4 seed_oss ernie4_5 ernie4_5_moe glm glm4
    hunyuan_v1_dense muse_glimmer gemma4_unified_text gemma3n_text granitemoe hy_v3 step3p7 mistral4 glm4_moe_lite
    deepseek_v4 minimax_m3_vl lfm2 lfm2_moe lfm2_vl kimi_linear"""
INNER_TYPES = {"llava": "llama", "mistral3": "mistral", "step3p7": "step3p5", "lfm2_vl": "lfm2"}
# transformers cannot build these presets.
UNBUILT = {"kimi-k3"}

ALWAYS = {
    "hidden_size n_embd d_model": [1024, 2048],
    "num_attention_heads n_head n_heads": [16],
    "num_hidden_layers n_layer n_layers": [3, 6, 7],
    "num_key_value_heads num_kv_heads": [2, 4, 8],
    "num_experts_per_tok top_k_experts moe_k": [1, 2, 3],
}
SOMETIMES = {
    "vocab_size vocab_size_per_layer_input": [200003, 270000],
    "intermediate_size n_inner ffn_dim ffn_hidden_size intermediate_size_mlp dense_intermediate_size": [384, 1000],
    "moe_intermediate_size shared_expert_intermediate_size shared_intermediate_size share_expert_dim": [96, 200],
    "moe_shared_expert_intermediate_size word_embed_proj_dim": [112, 512],
    "head_dim v_head_dim qk_nope_head_dim linear_key_head_dim linear_value_head_dim": [32, 64, 96],
    "num_local_experts num_experts n_routed_experts moe_num_experts": [16, 32],
    "sliding_window attention_chunk_size": [None, 100, 777],
    "q_lora_rank moe_latent_size": [None, 80],
    "kv_lora_rank state_size ssm_state_size mamba_d_state mamba_dt_rank time_step_rank": [24, 40],
    "hidden_size_per_layer_input": [0, 48],
    "max_window_layers first_k_dense_replace n_shared_experts num_kv_shared_layers": [0, 1, 2],
    "decoder_sparse_step interleave_moe_layer_step no_rope_layer_interval expand mamba_expand": [1, 2, 3],
    "attn_layer_period expert_layer_period conv_kernel mamba_d_conv linear_conv_kernel_dim": [2, 3, 5],
    "attn_layer_offset expert_layer_offset": [0, 1],
    "num_ln_in_parallel_attn n_groups mamba_n_groups": [1, 2],
    "linear_num_key_heads index_n_heads": [4, 8],
    "num_dense_layers num_shared_experts moe_num_shared_experts moe_layer_start_index": [0, 1, 2],
    "moe_layer_interval conv_L_cache altup_num_inputs hc_mult": [2, 3],
    "laurel_rank o_lora_rank linear_head_dim index_head_dim block_multiple_of": [32, 96],
    "linear_num_heads o_groups": [2, 4],
    "moe_layer_end_index": [-1, 1],
    "mlp_only_layers moe_layers": [[1], [0, 2]],
}
# Keys that a class reads without declaring, and strays that it should ignore.
UNDECLARED = """head_dim attention_bias mlp_bias sliding_window_pattern full_attention_interval global_head_dim
    num_global_key_value_heads index_topk_freq"""
SOMETIMES["sliding_window_pattern full_attention_interval index_topk_freq"] = [2, 3]
SOMETIMES["global_head_dim"] = [128]
SOMETIMES["num_global_key_value_heads"] = [1, 2]
NOT_SWITCHES = ("output_", "return_", "is_", "use_cache", "add_cross", "use_bidirectional", "use_mamba", "use_assoc")


def choices(table, key):
    return next((values for keys, values in table.items() if key in keys.split()), None)


def complete(config, rng):
    """Adds the keys that must agree with the others."""
    layers = config.get("num_hidden_layers", 0)
    if config["model_type"] == "mamba2":
        config["num_heads"] = config["hidden_size"] * config.get("expand", 2) // config.get("head_dim", 64)
    if config["model_type"] == "nemotron_h":
        config["hybrid_override_pattern"] = "M*" + "".join(rng.choices("M*-E", k=5))
    if config["model_type"] == "granitemoehybrid":
        config["layer_types"] = [*rng.choices(["mamba", "attention"], k=layers - 1), "attention"]
    if config["model_type"] in ("lfm2", "lfm2_moe"):
        config["layer_types"] = [*rng.choices(["conv", "full_attention"], k=layers - 1), "full_attention"]
    if config["model_type"] == "step3p5":
        config["layer_types"] = rng.choices(["sliding_attention", "full_attention"], k=layers)
        config |= {"sliding_window": 300, "attention_other_setting": {"num_attention_heads": 24}}
        config.pop("num_local_experts", None)
    if config["model_type"] == "minimax_m3_vl_text":
        config["moe_layer_freq"] = rng.choices([0, 1], k=layers)
        config["sparse_attention_config"] = {"sparse_attention_freq": rng.choices([0, 1], k=layers)}
    if config["model_type"] in ("gemma3n_text", "gemma4_unified_text"):
        config |= {"num_hidden_layers": 14, "num_kv_shared_layers": rng.choice([0, 2, 5])}
    if config.get("hidden_size_per_layer_input") == 0 and config["model_type"] == "gemma3n_text":
        del config["hidden_size_per_layer_input"]
    if config["model_type"] == "deepseek_v4":
        config |= {"num_key_value_heads": 1, "compress_ratios": rng.choices([0, 4, 128], k=layers)}
    elif config["model_type"].startswith(("deepseek", "glm_moe_dsa", "glm4_moe_lite", "mistral4", "kimi")):
        config["num_key_value_heads"] = config["num_attention_heads"]
    return config


def variation(model_type, rng):
    outer = transformers.CONFIG_MAPPING[model_type]
    if "text_config" in outer.sub_configs:
        inner = variation(INNER_TYPES.get(model_type, f"{model_type}_text"), rng)
        return {"model_type": model_type, "text_config": inner}
    defaults = {field.name: field.default for field in dataclasses.fields(outer)}
    config = {"model_type": model_type}
    for key in [*defaults, *(key for key in UNDECLARED.split() if key not in defaults)]:
        is_switch = key.endswith("_bias") or (isinstance(defaults.get(key), bool) and not key.startswith(NOT_SWITCHES))
        if values := choices(ALWAYS, key):
            config[key] = rng.choice(values)
            continue
        values = [True, False] if is_switch else choices(SOMETIMES, key)
        if values and rng.random() < (0.6 if key in defaults else 0.2):
            config[key] = rng.choice(values)
    return complete(config, rng)


def emit(model, config):
    print(json.dumps({"model": model, "context": CONTEXT, **count(config, CONTEXT)}, separators=(",", ":")), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=FAMILIES.split())
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--each", type=int, default=4)
    parser.add_argument("--no-presets", action="store_true")
    args = parser.parse_args()
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)

    for path in [] if args.no_presets else sorted(Path(__file__).parents[2].glob("models/*.json")):
        if path.stem in UNBUILT:
            continue
        config = json.loads(path.read_text())
        emit(path.stem, {key: value for key, value in config.items() if key != "quantization_config" and value != {}})
    for model_type in args.families:
        rng, made = random.Random(f"{args.seed} {model_type}"), 0
        for _ in range(12 * args.each):
            config = variation(model_type, rng)
            try:
                emit(config, config)
            except Exception as error:  # noqa: BLE001 (transformers rejects a config in many ways)
                print(f"skipped a {model_type}: {type(error).__name__}", file=sys.stderr)
                continue
            if (made := made + 1) == args.each:
                break


if __name__ == "__main__":
    main()
