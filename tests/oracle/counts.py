"""Counts a config.json's parameters, cache and linear FLOPs on the model that transformers builds for it.

The model is built on PyTorch's meta device, so nothing is allocated.
"""

import copy

import torch
import transformers


def build(config):
    config = copy.deepcopy(config)
    if config["model_type"] == "kimi_k2":  # transformers has no class of that name
        config["model_type"] = "deepseek_v3"
    if config["model_type"] == "gemma3n":  # its vision tower needs timm
        config = config["text_config"]
    parsed = transformers.AutoConfig.for_model(**config)
    if "tie_word_embeddings" not in config:  # a wrapper's default can contradict its checkpoints
        parsed.tie_word_embeddings = getattr(parsed.get_text_config(), "tie_word_embeddings", False)
    sees = "vision_config" in parsed.sub_configs
    auto = transformers.AutoModelForImageTextToText if sees else transformers.AutoModelForCausalLM
    make = transformers.Mistral4ForCausalLM._from_config if config["model_type"] == "mistral4" else auto.from_config
    with torch.device("meta"):
        model = make(parsed, attn_implementation="eager", experts_implementation="batched_mm")
    parts = [model.base_model.language_model, model.get_output_embeddings()] if sees else [model]
    return model, torch.nn.ModuleList(parts)


def pooled_cache_elements(model, cache, context):
    """Counts what whole pools of tokens leave, and scales that to the context. K and V are one vector."""
    tokens = 256
    model(input_ids=torch.zeros((1, tokens), dtype=torch.long, device="meta"), past_key_values=cache, use_cache=True)
    pooled = sum(pool.numel() for layer in cache.layers for pool in getattr(layer, "compressed_kv", {}).values())
    windows = sum(min(context, layer.sliding_window) * layer.keys.shape[-1] for layer in cache.layers)
    return windows + pooled * context / tokens


def cache_elements(model, decoder, context):
    cache = transformers.DynamicCache(config=model.config)
    if model.config.model_type == "deepseek_v4":
        return pooled_cache_elements(model, cache, context)
    model(input_ids=torch.zeros((1, 1), dtype=torch.long, device="meta"), past_key_values=cache, use_cache=True)
    # Where transformers caches an expanded copy, engines keep what the projection yields.
    narrow = {}
    for module in decoder.modules():
        if hasattr(module, "kv_a_proj_with_mqa"):
            narrow[module.layer_idx] = module.kv_a_proj_with_mqa.out_features
        if type(module).__name__ == "FalconAttention":
            narrow[module.layer_idx] = module.query_key_value.out_features - module.hidden_size
    total = 0
    for index, layer in enumerate(cache.layers):
        if getattr(layer, "keys", None) is None:
            continue
        kept = min(context, getattr(layer, "sliding_window", context))
        total += kept * narrow.get(index, layer.keys.numel() + layer.values.numel())
        for name in ("indexer_keys", "idx_keys"):
            if getattr(layer, name, None) is not None:
                total += context * getattr(layer, name).numel()
    return total


@torch.no_grad()
def count(config, context):
    model, decoder = build(config)
    text = model.config.get_text_config()
    chosen = getattr(text, "top_k_experts", None) or getattr(text, "num_experts_per_tok", 0)
    parameters = sum(tensor.numel() for tensor in decoder.parameters())
    idle = multiplied = 0
    for path, module in decoder.named_modules():
        for name, tensor in module.named_parameters(recurse=False):
            if path.endswith(".experts"):
                idle += tensor[chosen:].numel()
                multiplied += tensor[:chosen].numel() * (tensor.ndim == 3)
            elif name in ("weight", "fn", "hc_fn") and tensor.ndim == 2 and not isinstance(module, torch.nn.Embedding):
                multiplied += tensor.numel()
    return {
        "parameters": parameters,
        "active_parameters": parameters - idle,
        "linear_flops": 2 * multiplied,
        "kv_elements": cache_elements(model, decoder, context),
    }
