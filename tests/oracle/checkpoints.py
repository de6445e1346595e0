"""Writes the tensors of a small model of each family, as the real tools save it.

Usage: checkpoints.py PATH/TO/llama.cpp PATH/TO/llama-quantize [MODEL_TYPE...] > tests/data/checkpoints.jsonl
transformers 5.17 saves the safetensors, llama.cpp's converter makes a GGUF of them, and llama-quantize makes that
Q4_K_M. Layers that are alike are listed once, with "#" for their number.
"""

import dataclasses
import json
import logging
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
import transformers
from safetensors import safe_open

LAYERS, VOCABULARY = 6, 1024
SMALL = {
    "hidden_size n_embd d_model word_embed_proj_dim": 256,
    "num_attention_heads n_head n_heads linear_num_value_heads index_n_heads": 4,
    "num_hidden_layers n_layer n_layers": LAYERS,
    "num_key_value_heads linear_num_key_heads n_groups mamba_n_groups": 2,
    "num_experts_per_tok top_k_experts moe_k": 2,
    "num_local_experts num_experts n_routed_experts moe_num_experts": 3,
    "n_group topk_group first_k_dense_replace n_shared_experts": 1,
    "vocab_size vocab_size_per_layer_input": VOCABULARY,
    "max_position_embeddings n_positions max_seq_len": 4096,
    "intermediate_size n_inner ffn_dim intermediate_size_mlp dense_intermediate_size": 768,
    "moe_intermediate_size kv_lora_rank q_lora_rank o_lora_rank hidden_size_per_layer_input": 256,
    "shared_expert_intermediate_size shared_intermediate_size moe_shared_expert_intermediate_size share_expert_dim": 512,
    "head_dim qk_nope_head_dim v_head_dim linear_key_head_dim linear_value_head_dim index_head_dim mamba_head_dim": 64,
    "qk_rope_head_dim state_size ssm_state_size mamba_d_state": 32,
    "num_heads mamba_num_heads mamba_n_heads": 8,
    "pad_token_id bos_token_id eos_token_id num_nextn_predict_layers": 0,
}
LATENT = {"num_key_value_heads": 4}
SLIDING = {"layer_types": ["sliding_attention", "full_attention"] * 3, "sliding_window": 128}
CONVOLVING = {"layer_types": ["conv", "conv", "full_attention"] * 2}
TOWER = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
PLAIN = """llama granite granitemoe ministral3 qwen2 qwen3 smollm3 stablelm olmo2 olmo3 gemma gemma2 gpt_bigcode gptj opt
    bloom phi starcoder2 nemotron mixtral olmoe gpt_oss qwen2_moe qwen3_moe glm4_moe qwen3_next qwen3_5_text
    qwen3_5_moe_text mamba2 seed_oss ernie4_5 ernie4_5_moe glm glm4 hy_v3 hunyuan_v1_dense"""
FAMILIES = {
    **{name: {} for name in PLAIN.split()},
    **{name: LATENT for name in ("deepseek_v2", "deepseek_v3", "deepseek_v32", "glm_moe_dsa", "glm4_moe_lite")},
    "mistral3": {"text_config": {"model_type": "mistral4", **LATENT}, "vision_config": TOWER, "tie_word_embeddings": False},
    "cohere2": {"rotary_pct": 1.0},
    "gpt2": {"n_ctx": 4096},
    "gpt_neox": {"rotary_pct": 0.25},
    "mpt": {},
    "phimoe": {"original_max_position_embeddings": 4096},
    "minimax_m2": {"rotary_dim": 32},
    "phi3": {"sliding_window": 2047, "original_max_position_embeddings": 4096},
    "falcon": {"new_decoder_architecture": True, "num_kv_heads": 2},
    "exaone4": SLIDING,
    "gemma3": {"text_config": {}, "vision_config": {**TOWER, "image_size": 56}},
    "gemma3n_text": {"num_kv_shared_layers": 0, **SLIDING},
    "gemma4_text": {"enable_moe_block": True, "global_head_dim": 128, "num_kv_shared_layers": 2, **SLIDING},
    "llama4_text": {"interleave_moe_layer_step": 2},
    "mamba": {"intermediate_size": 512},
    "jamba": {"attn_layer_period": 3, "attn_layer_offset": 1, "use_mamba_kernels": False},
    "nemotron_h": {"hybrid_override_pattern": "M*EM-E", "moe_latent_size": 128},
    "granitemoehybrid": {"layer_types": ["mamba", "mamba", "attention"] * 2},
    "lfm2": {**CONVOLVING, "block_ff_dim": 768},
    "lfm2_moe": CONVOLVING,
    "mimo_v2_flash": {
        "hybrid_layer_pattern": [0, 1, 1, 1, 1, 0], "moe_layer_freq": [0, 1, 1, 1, 1, 1], "v_head_dim": 32,
        "swa_num_key_value_heads": 4, "swa_head_dim": 64, "swa_v_head_dim": 32, "swa_num_attention_heads": 4,
        "swa_rope_theta": 1e4, "topk_method": "noaux_tc", "partial_rotary_factor": 0.5,
    },
    "kimi_linear": {
        **LATENT, "q_lora_rank": None, "num_shared_experts": 1, "first_k_dense_replace": 0,
        "moe_router_activation_func": "sigmoid", "linear_attn_config": {
            "full_attn_layers": [3, 6], "kda_layers": [1, 2, 4, 5], "num_heads": 4, "head_dim": 64,
            "short_conv_kernel_size": 4},
    },
    "deepseek_v4": {
        "num_key_value_heads": 1, "head_dim": 128, "o_groups": 2, "compress_ratios": [0, 0, 4, 128, 4, 128],
        "qk_rope_head_dim": 32, "num_hash_layers": 1,
    },
    "muse_glimmer": {"text_config": {"model_type": "muse_glimmer_text", **SLIDING}, "vision_config": TOWER, "out_hidden_size": 256, "projector_hidden_size": 64},
    "minimax_m3_vl": {"vision_config": TOWER, "projector_hidden_size": 64, "text_config": {
        "model_type": "minimax_m3_vl_text", "moe_layer_freq": [1] * 6, "n_shared_experts": 1, "scoring_func": "sigmoid", "sparse_attention_config": {
            "sparse_attention_freq": [1] * 6, "sparse_num_index_heads": 4, "sparse_index_dim": 64,
            "sparse_block_size": 128, "sparse_topk_blocks": 16, "sparse_local_block": 1}}},
    "step3p7": {"vision_config": TOWER, "text_config": {
        **SLIDING, "num_attention_groups": 2, "moe_num_experts": 3, "moe_top_k": 2, "moe_layers_enum": "3,4,5",
        "partial_rotary_factors": [1.0, 0.5] * 3, "attention_other_setting": {"num_attention_heads": 6, "num_attention_groups": 2}}},
}  # fmt: skip


# The converter knows these by the names of their first releases.
CLASSES = {"MptForCausalLM": "MPTForCausalLM", "PhimoeForCausalLM": "PhiMoEForCausalLM"}


def small_config(model_type, given, kind=None):
    kind = kind or transformers.CONFIG_MAPPING[model_type]
    if "text_config" in given:
        named = given["text_config"].get("model_type")
        inner = transformers.CONFIG_MAPPING[named] if named else kind.sub_configs["text_config"]
        return {"model_type": model_type, **given, "text_config": small_config(inner.model_type, given["text_config"], inner)}
    declared = {field.name for field in dataclasses.fields(kind)}
    sizes = {key: value for keys, value in SMALL.items() for key in keys.split() if key in declared}
    return {"model_type": model_type, **sizes, **given, "dtype": "bfloat16"}


def folded(tensors):
    """{name: description} as rows of the name, the description and the layers that have it."""
    rows = {}
    for name, description in tensors.items():
        number = re.search(r"(?:layers|blk|h|blocks)\.(\d+)\.", name)
        pattern = name[: number.start(1)] + "#" + name[number.end(1) :] if number else name
        rows.setdefault((pattern, json.dumps(description)), []).extend([int(number[1])] if number else [])
    return [[name, *json.loads(description), layers] for (name, description), layers in rows.items()]


def save(config, folder):
    parsed = transformers.AutoConfig.for_model(**json.loads(json.dumps(config)))
    auto = transformers.AutoModelForImageTextToText if "text_config" in config else transformers.AutoModelForCausalLM
    auto.from_config(parsed, dtype=torch.bfloat16).save_pretrained(folder)
    with safe_open(folder / "model.safetensors", "pt") as file:
        slices = {name: file.get_slice(name) for name in file.keys()}  # noqa: SIM118 (it is no dict)
        return folded({name: [tensor.get_dtype(), tensor.get_shape()] for name, tensor in slices.items()})


def convert(config, folder, quantiser):
    import conversion
    import gguf

    saved = json.loads((folder / "config.json").read_text())
    saved = {"scoring_func": "sigmoid", **saved, **config, **saved.get("text_config", {}), **config.get("text_config", {})}
    saved = {key: value for key, value in saved.items() if key != "text_config" and (value is not None or key in config)}
    if "partial_rotary_factor" in config:
        saved["rope_parameters"]["partial_rotary_factor"] = config["partial_rotary_factor"]
    (folder / "config.json").write_text(json.dumps(saved))
    (folder / "tokenizer.json").write_text(json.dumps({"model": {"vocab": [0] * VOCABULARY}, "added_tokens": []}))
    kind = conversion.get_model_class(CLASSES.get(saved["architectures"][0], saved["architectures"][0]))
    kind.no_mtp = True
    kind.set_vocab = lambda self: self.gguf_writer.add_tokenizer_model("none")
    kind(folder, gguf.LlamaFileType.MOSTLY_F16, folder / "wide.gguf", hparams=saved).write()
    subprocess.run([quantiser, folder / "wide.gguf", folder / "narrow.gguf", "Q4_K_M"], check=True, capture_output=True)
    file = gguf.GGUFReader(folder / "narrow.gguf")
    architecture = file.fields["general.architecture"].contents()
    return {
        "metadata": {key: field.contents() for key, field in file.fields.items()
                     if key.startswith((f"{architecture}.", "general.architecture")) and "sparsity" not in key},
        "tensors": folded({t.name: [t.tensor_type.name.lower(), [int(n) for n in t.shape]] for t in file.tensors}),
        "bytes": sum(int(tensor.n_bytes) for tensor in file.tensors),
    }  # fmt: skip


def main():
    source, quantiser, *chosen = sys.argv[1:]
    sys.path[:0] = [source, f"{source}/gguf-py"]
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    transformers.logging.disable_progress_bar()
    logging.disable(logging.WARNING)
    for model_type in chosen or FAMILIES:
        row = {"config": small_config(model_type, FAMILIES[model_type])}
        with tempfile.TemporaryDirectory() as folder:
            try:
                row["safetensors"] = save(row["config"], Path(folder))
                row["gguf"] = convert(row["config"], Path(folder), quantiser)
            except Exception as error:  # noqa: BLE001 (llama.cpp lacks some families, and fails in many ways)
                print(f"{model_type} is cut short: {error!r} {getattr(error, 'stderr', b'')[-200:]}", file=sys.stderr)
        print(json.dumps(row, separators=(",", ":")), flush=True)


if __name__ == "__main__":
    main()
