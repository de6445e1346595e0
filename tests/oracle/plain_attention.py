"""The three operators in NumPy and float64, with whole matrices and no tiles. It shares nothing with the C."""

import numpy as np
from attention_cases import Case

Tensors = dict[str, np.ndarray]


def by_head(x: np.ndarray, heads: int) -> np.ndarray:
    """(batch, tokens, width) as (batch, heads, tokens, size)."""
    return x.reshape(*x.shape[:2], heads, -1).transpose(0, 2, 1, 3)


def split(case: Case, x: Tensors) -> list[np.ndarray]:
    heads = case.attributes["num_heads"]
    counts = [heads] + 2 * [case.attributes.get("kv_num_heads", heads)]
    if "weights" in x or (x["query"].ndim == 3 and "key" not in x):
        rows = x["input"] @ x["weights"] if "weights" in x else x["query"]
        widths = case.attributes.get("qkv_hidden_sizes", [rows.shape[2] * n // sum(counts) for n in counts])
        parts = np.split(rows, np.cumsum(widths)[:2], axis=2)
    elif "key" not in x:
        parts = list(x["query"].transpose(3, 0, 2, 1, 4))
    elif "value" not in x:
        parts = [x["query"], *x["key"].transpose(3, 0, 2, 1, 4)]
    else:
        parts = [x["query"], x["key"], x["value"]]
    parts = [part if part.ndim == 4 else by_head(part, count) for part, count in zip(parts, counts)]
    if "bias" in x:
        biases = np.split(x["bias"], np.cumsum([heads * part.shape[3] for part in parts])[:2])
        for i in range(1 if "key" in x and x["key"].ndim == 4 else 3):
            parts[i] = parts[i] + biases[i].reshape(heads, 1, -1)
    return parts


def turns(case: Case, x: Tensors, positions: np.ndarray, head: int) -> np.ndarray:
    """Complex factors: (batch, tokens, pairs)."""
    if "cos_cache" not in x:
        size = case.attributes["rotary_embedding_dim"] or head
        return np.exp(1j * positions[..., None] / 10000 ** (np.arange(0, size, 2) / size))
    if "position_ids" in x:
        is_first = x["total_sequence_length"][0] == positions.shape[1]
        positions = positions + x["position_ids"][0, 0] if is_first else x["position_ids"]
    return (x["cos_cache"] + 1j * x["sin_cache"])[positions]


def rotate(part: np.ndarray, factors: np.ndarray, interleaved: bool) -> np.ndarray:
    pairs = factors.shape[2]
    real = np.arange(pairs) * (2 if interleaved else 1)
    imaginary = real + (1 if interleaved else pairs)
    turned, result = (part[..., real] + 1j * part[..., imaginary]) * factors[:, None], part.copy()
    result[..., real], result[..., imaginary] = turned.real, turned.imag
    return result


def kept_keys(mask: np.ndarray | None, batch: int, tokens: int, keys: int) -> np.ndarray:
    """(batch, tokens or 1, keys)."""
    if mask is None or mask.shape[1:] == (1,):
        return np.ones((batch, 1, keys), bool)
    if mask.ndim == 1:
        starts = mask[batch:] if mask.size == 2 * batch else np.zeros(batch)
        return (np.arange(keys) >= starts[:, None, None]) & (np.arange(keys) < mask[:batch, None, None])
    return (mask[:, 0, keys - tokens : keys, :keys] if mask.ndim == 4 else mask.reshape(batch, -1, keys)) > 0


def append(past: np.ndarray, new: np.ndarray, pasts: np.ndarray, keys: int, keeps_tail: bool) -> np.ndarray:
    present = np.zeros((*new.shape[:2], max(keys, past.shape[2]), new.shape[3]))
    for batch, length in enumerate(pasts):
        kept = past.shape[2] if keeps_tail else length
        present[batch, :, :kept] = past[batch, :, :kept]
        present[batch, :, length : length + new.shape[2]] = new[batch]
    return present


def plain(case: Case) -> tuple[Tensors, bool]:
    """The outputs, and whether some query has only masked keys."""
    x = {name: value.astype(float) if value.dtype == np.float32 else value for name, value in case.inputs.items()}
    options, grouped = case.attributes, case.operator == "GroupQueryAttention"
    q, k, v = split(case, x)
    batch, heads, tokens, head = q.shape
    past_k, past_v = x["past"] if "past" in x else (x.get("past_key", k[:, :, :0]), x.get("past_value", v[:, :, :0]))
    if grouped:
        keys, lengths = x["total_sequence_length"][0], x["seqlens_k"] + 1
        pasts = np.maximum(lengths - tokens, 0)
    else:
        pasts = np.full(batch, x["past_sequence_length"][0] if "past_sequence_length" in x else past_k.shape[2])
        lengths = pasts + k.shape[2]
        keys = lengths[0]
    positions = pasts[:, None] + np.arange(tokens)
    if options.get("do_rotary"):
        q, k = (
            rotate(part, turns(case, x, positions, head), bool(options.get("rotary_interleaved"))) for part in (q, k)
        )
    k, v = append(past_k, k, pasts, keys, not grouped), append(past_v, v, pasts, keys, not grouped)

    age = positions[..., None] - np.arange(keys)
    seen = np.broadcast_to(np.arange(keys) < lengths[:, None, None], age.shape)
    if grouped or options["unidirectional"]:
        seen = seen & (age >= 0) & (age < options.get("local_window_size", keys))
    kept = kept_keys(x.get("mask_index", x.get("key_padding_mask")), batch, tokens, keys)
    all_k, all_v = (part[:, :, :keys].repeat(heads // part.shape[1], axis=1) for part in (k, v))
    scores = q @ all_k.swapaxes(2, 3) * options.get("scale", head**-0.5) + x.get("attention_bias", 0)
    scores += np.where(seen, np.where(kept, 0, options.get("mask_filter_value", -10000)), -np.inf)[:, None]
    weights = np.exp(scores - scores.max(axis=3, keepdims=True, initial=-1e30))
    output = (weights @ all_v / np.maximum(weights.sum(axis=3, keepdims=True), 1)).transpose(0, 2, 1, 3)

    outputs = {"output": output.reshape(batch, tokens, -1)}
    if case.operator != "Attention":
        outputs |= {"present_key": k, "present_value": v}
    elif k.shape == v.shape:
        outputs["present"] = np.stack([k, v])
    return outputs, bool((seen.any(axis=2) & ~(seen & kept).any(axis=2)).any())
