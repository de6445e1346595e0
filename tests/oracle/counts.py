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
    parsed = transformers.AutoConfig.for_model(**config)
    if "tie_word_embeddings" not in config:  # a wrapper's default can contradict its checkpoints
        parsed.tie_word_embeddings = getattr(parsed.get_text_config(), "tie_word_embeddings", False)
    sees = "vision_config" in parsed.sub_configs
    auto = transformers.AutoModelForImageTextToText if sees else transformers.AutoModelForCausalLM
    with torch.device("meta"):
        model = auto.from_config(parsed, attn_implementation="eager", experts_implementation="batched_mm")
    parts = [model.base_model.language_model, model.get_output_embeddings()] if sees else [model]
    return model, torch.nn.ModuleList(parts)


def cache_elements(model, decoder, context):
    cache = transformers.DynamicCache(config=model.config)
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
        if getattr(layer, "indexer_keys", None) is not None:
            total += context * layer.indexer_keys.numel()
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
            elif name == "weight" and tensor.ndim == 2 and not isinstance(module, torch.nn.Embedding):
                multiplied += tensor.numel()
    return {
        "parameters": parameters,
        "active_parameters": parameters - idle,
        "linear_flops": 2 * multiplied,
        "kv_elements": cache_elements(model, decoder, context),
    }
