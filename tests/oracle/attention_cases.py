"""Seeded random configurations of ONNX Runtime's three attention operators, for attention.py."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

MASKS = ["no mask", "lengths", "ends and starts", "lengths and offsets", "padding", "3-D", "4-D", "dummy mask"]
LAYOUTS = ["token-major", "head-major", "token-major", "packed QKV", "token-major", "packed KV", "token-major"]


@dataclass
class Case:
    operator: str
    name: str
    attributes: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, np.ndarray] = field(default_factory=dict)
    beyond_onnx_runtime: bool = False  # its CPU operator refuses or ignores something here
    unpadded_lengths: list[int] = field(default_factory=list)


class Maker:
    def __init__(self, seed: int, small: bool, operator: str) -> None:
        self.random = np.random.default_rng(seed)
        self.turn = seed // 3  # steps through the lists above, so that few cases cover them all
        self.small = small
        self.case = Case(operator, f"{seed} {operator}")
        self.attributes, self.inputs = self.case.attributes, self.case.inputs
        self.batch = self.size(1, 2, 3)
        self.tokens = 1 if self.chance(0.25) else self.size(2, 3, 70)
        self.heads = self.attributes["num_heads"] = self.size(1, 2, 4)
        if self.chance(0.3):
            self.attributes["scale"] = 0.25

    def between(self, least: int, most: int) -> int:
        return int(self.random.integers(least, most + 1))

    def size(self, least: int, small: int, large: int) -> int:
        return self.between(least, small if self.small else large)

    def chance(self, probability: float) -> bool:
        return bool(self.random.random() < probability)

    def note(self, feature: str, beyond: bool = False) -> None:
        self.case.name += f", {feature}"
        self.case.beyond_onnx_runtime |= beyond

    def maybe(self, probability: float, feature: str, beyond: bool = False) -> bool:
        chosen = self.chance(probability)
        if chosen:
            self.note(feature, beyond)
        return chosen

    def real(self, name: str, *dims: int, steps: int = 10) -> None:
        """Tenths keep the fixture short."""
        self.inputs[name] = (self.random.integers(-steps, steps + 1, dims) / 10).astype(np.float32)

    def whole(self, name: str, values: Any) -> None:
        self.inputs[name] = np.array(values, np.int64 if name == "position_ids" else np.int32)

    def position_bias(self, keys: int) -> None:
        if self.maybe(0.35, "position bias", beyond="past" in self.inputs):
            batch, heads = (size if self.chance(0.5) else 1 for size in (self.batch, self.heads))
            self.real("attention_bias", batch, heads, self.tokens, keys)

    def mask(self, name: str, keys: int, lacking: list[str]) -> None:
        kind, batch, side = MASKS[self.turn % len(MASKS)], self.batch, max(keys, self.tokens) + 1
        if kind == "4-D" and self.case.operator != "Attention":
            kind = "3-D"
        self.note(kind, kind in lacking)
        ends = self.random.integers(0, keys + 1, batch)
        steps = np.arange(batch + 1)
        listed = {
            "lengths": ends,
            "ends and starts": [*ends, *self.random.integers(0, ends + 1)],
            "lengths and offsets": [*ends, *steps * self.tokens, *steps * keys],
        }
        dims = {"padding": [keys], "3-D": [self.tokens, keys], "4-D": [1, side, side], "dummy mask": [1]}
        if kind in listed:
            self.whole(name, listed[kind])
        elif kind in dims:
            self.whole(name, self.random.random([batch, *dims[kind]]) < 0.7)
        if name in self.inputs and self.maybe(0.3, "own mask value"):
            self.attributes["mask_filter_value"] = -3.0

    def past(self, new_keys: int) -> tuple[int, int]:
        """The past's length, and the room that its tensors have."""
        past = self.size(1, 3, 150)
        if not self.maybe(0.35, "shared buffer", beyond=True):
            return past, past
        self.whole("past_sequence_length", [past])
        return past, past + new_keys + self.between(0, 2)

    def attention(self) -> None:
        hidden, head = self.size(1, 5, 70), self.size(1, 4, 40)
        value, past = head, 0
        if self.maybe(0.5, "past"):
            past, room = self.past(self.tokens)
            self.real("past", 2, self.batch, self.heads, room, head)
            self.attributes["past_present_share_buffer"] = int("past_sequence_length" in self.inputs)
        elif self.maybe(0.5, "own V width"):
            value = self.size(1, 5, 40)
            self.attributes["qkv_hidden_sizes"] = [self.heads * width for width in (head, head, value)]
        self.real("input", self.batch, self.tokens, hidden)
        self.real("weights", hidden, self.heads * (2 * head + value), steps=10 if self.small else 3)
        self.real("bias", self.heads * (2 * head + value))
        self.attributes["unidirectional"] = int(self.maybe(0.4, "causal"))
        if head > 1 and self.maybe(0.25, "rotary", beyond=True):
            whole_head = head % 2 == 0 and self.chance(0.5)
            self.attributes |= {
                "do_rotary": 1,
                "rotary_embedding_dim": 0 if whole_head else 2 * self.between(1, head // 2),
            }
        self.mask("mask_index", past + self.tokens, ["4-D"])
        self.position_bias(past + self.tokens)

    def multi_head(self) -> None:
        batch, heads, tokens, head = self.batch, self.heads, self.tokens, self.size(1, 4, 40)
        layout, keys, value, past = LAYOUTS[self.turn % len(LAYOUTS)], tokens, head, 0
        self.note(layout, beyond="packed" in layout)
        self.attributes["unidirectional"] = int(self.maybe(0.4, "causal"))
        if layout != "packed QKV" and not self.attributes["unidirectional"] and self.maybe(0.5, "cross"):
            keys = self.size(1, 4, 150)
        if "packed" not in layout and self.maybe(0.4, "own V width", beyond=layout == "head-major"):
            value = self.size(1, 5, 40)
        query = [batch, tokens, heads * head]
        shapes = {
            "token-major": [query, [batch, keys, heads * head], [batch, keys, heads * value]],
            "head-major": [query, [batch, heads, keys, head], [batch, heads, keys, value]],
            "packed QKV": [[batch, tokens, heads, 3, head]],
            "packed KV": [query, [batch, keys, heads, 2, head]],
        }
        for name, dims in zip(("query", "key", "value"), shapes[layout]):
            self.real(name, *dims)
        if self.maybe(0.5, "bias"):
            self.real("bias", heads * (2 * head + value))
        if layout != "head-major" and self.maybe(0.5, "past", beyond=value != head):
            past, room = self.past(keys)
            self.real("past_key", batch, heads, room, head)
            self.real("past_value", batch, heads, room, value)
        self.mask("key_padding_mask", past + keys, ["ends and starts", "dummy mask"])
        self.position_bias(past + keys)

    def grouped_lengths(self, kv_heads: int, head: int, past: int) -> int:
        total = past + self.tokens
        lengths = np.full(self.batch, total)
        if self.batch > 1 and self.maybe(0.7, "unequal lengths"):
            lengths[1:] = self.random.integers(self.tokens if past else 1, total + 1, self.batch - 1)
            self.case.unpadded_lengths = [] if past else lengths.tolist()
        room = total + self.between(0, 2) if self.maybe(0.4, "shared buffer") else past
        for name in ("past_key", "past_value") if room else ():
            self.real(name, self.batch, kv_heads, room, head)
        self.whole("seqlens_k", lengths - 1)
        self.whole("total_sequence_length", [total])
        return total

    def grouped_rotary(self, head: int, total: int) -> None:
        angles = self.random.random((total + 2, 8 * self.between(1, head // 16))) * 2 * np.pi
        self.inputs |= {
            "cos_cache": np.cos(angles).round(1).astype("f4"),
            "sin_cache": np.sin(angles).round(1).astype("f4"),
        }
        self.attributes |= {"do_rotary": 1, "rotary_interleaved": int(self.maybe(0.5, "interleaved"))}
        if self.maybe(0.4, "position_ids"):
            most = 2 if total == self.tokens else total + 1
            self.whole("position_ids", self.random.integers(0, most + 1, (self.batch, self.tokens)))

    def grouped(self) -> None:
        kv_heads, rotary = self.size(1, 2, 3), self.maybe(0.5, "rotary")
        head = 16 * self.size(1, 1, 4) if rotary else 8 * self.size(1, 1, 8)
        past = self.size(1, 3, 150) if self.maybe(0.6, "past") else 0
        if past and self.chance(0.5):
            self.tokens = 1
        elif past and not self.maybe(0.25, "several later prompts", beyond=True):
            self.batch = 1
        self.heads *= kv_heads
        self.attributes |= {"num_heads": self.heads, "kv_num_heads": kv_heads}
        packed = self.maybe(0.4, "packed QKV")
        counts = [self.heads + 2 * kv_heads] if packed else [self.heads, kv_heads, kv_heads]
        for name, count in zip(("query", "key", "value"), counts):
            self.real(name, self.batch, self.tokens, count * head)
        total = self.grouped_lengths(kv_heads, head, past)
        if self.maybe(0.4, "window"):
            self.attributes["local_window_size"] = self.between(1, total)
        if rotary:
            self.grouped_rotary(head, total)
        self.position_bias(total)


def draw_case(seed: int, small: bool) -> Case:
    operator, make = [
        ("Attention", Maker.attention),
        ("MultiHeadAttention", Maker.multi_head),
        ("GroupQueryAttention", Maker.grouped),
    ][seed % 3]
    maker = Maker(seed, small, operator)
    make(maker)
    return maker.case
