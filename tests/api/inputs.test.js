// A file reads the same however it was saved; a bad request is refused with its cause.
import assert from "node:assert/strict";
import { test } from "node:test";

import { preset, useServer } from "./harness.js";

const server = useServer();
const llama = { ...preset("llama-3.1-8b"), name: "Llamá 🦙" };
const text = JSON.stringify(llama, null, 2);

const utf16 = (string) => Buffer.from(string, "utf16le");
const utf32 = (string) => Buffer.from(Uint32Array.from(string, (letter) => letter.codePointAt(0)).buffer);

for (const [name, saved] of Object.entries({
  "a byte order mark": `\uFEFF${text}`,
  "CRLF line ends": text.replaceAll("\n", "\r\n"),
  "UTF-16": utf16(`\uFEFF${text}`),
  "UTF-16 without a mark": utf16(text),
  "big-endian UTF-16": utf16(`\uFEFF${text}`).swap16(),
  "UTF-32": utf32(`\uFEFF${text}`),
  "big-endian UTF-32 without a mark": utf32(text).swap32(),
  "UTF-16 and a stray last byte": Buffer.concat([utf16(`\uFEFF${text}`), Buffer.from("\n")]),
  "Python's Infinity and NaN": text.replace(
    "{",
    '{"limit": [-Infinity, Infinity, NaN], "note": "NaN \\" [",',
  ),
  "whole numbers as floats": text.replace("4096", "4.096e3"),
  "a duplicate key, of which the last wins": text.replace("{", '{"num_hidden_layers": 2,'),
}))
  test(`a config.json with ${name}`, async () => {
    assert.deepEqual(await server.ask("/models/inspect", saved), await server.ask("/models/inspect", text));
  });

for (const [saved, cause] of [
  ["", /empty/],
  [text.slice(0, 200), /line \d+, column \d+/],
  [`${text}}`, /line \d+/],
  ["<!doctype html><html></html>", /HTML/],
  ["version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", /Git LFS/],
  [Buffer.from([0x50, 0x4b, 3, 4, 0, 0]), /binary/],
  [utf16('\uFEFF{"name": "\uD800"}'), /damaged UTF-16LE/],
  ["[".repeat(900) + "]".repeat(900), /deeper/],
  ["[1]", /a list/],
  ['{"vocab_size": 5}', /no model_type/],
])
  test(`a file is refused: ${cause.source}`, () => server.refuses("/models/inspect", saved, cause));

const device = { memory_gib: 8, bandwidth_gb_s: 100, tflops: { f16: 1 } };
for (const [change, cause] of [
  [{ model: null }, /model is required/],
  [{ model: 7 }, /model is 7/],
  [{ model: "lama3.1-8B" }, /nearest is "llama-3.1-8b"/],
  [{ model: { model_type: "novel" } }, /"novel".*lists the families/],
  [{ model: { ...llama, num_attention_heads: 0 } }, /num_attention_heads is 0/],
  [{ model: { ...llama, hidden_size: null } }, /hidden_size is null/],
  [{ model: { ...llama, hidden_size: "4096" } }, /hidden_size is "4096"/],
  [{ model: { ...llama, num_key_value_heads: 5 } }, /num_key_value_heads is 5; it must divide/],
  [{ model: { ...llama, num_hidden_layers: 1e9 } }, /num_hidden_layers/],
  [{ model: { ...llama, tie_word_embeddings: "yes" } }, /tie_word_embeddings.*true or false/],
  [{ model: { ...llama, layer_types: ["full_attention"] } }, /layer_types.*32 layers/],
  [{ model: { ...llama, layer_types: Array(32).fill("mamba") } }, /layer_types holds "mamba"/],
  [{ model: { ...preset("mixtral-8x7b"), num_experts_per_tok: 9 } }, /num_experts_per_tok is 9/],
  [{ bacth: 4 }, /nearest is "batch"/],
  [{ batch: -1 }, /batch is -1/],
  [{ context: 10.5 }, /context is 10.5/],
  [{ context: 1e300 }, /context is 1e\+300/],
  [{ weights: "q4" }, /weights is "q4"; it must be one of.*q4_k_m/],
  [{ kv_cache: 1 }, /true or false/],
  [{ engine: "idael" }, /nearest is "ideal"/],
  [{ hardware: "rtx-4909" }, /nearest is "rtx-4090"/],
  [{ hardware: { ...device, bandwidth_gb_s: 0 } }, /hardware.bandwidth_gb_s is 0/],
  [{ hardware: { ...device, tflops: {} } }, /tflops is empty/],
  [{ hardware: { ...device, tflops: { fp16: 1 } } }, /nearest is "hardware.tflops.f16"/],
  [{ overrides: { kv_head: 1 } }, /nearest is "overrides.kv_heads"/],
  [{ overrides: { kv_heads: 5 } }, /kv_heads is 5; it must divide/],
  [{ overrides: { experts: 8 } }, /overrides.experts does not apply/],
  [{ tensor_parallel: 5 }, /tensor_parallel is 5/],
  [{ pipeline_parallel: 33 }, /pipeline_parallel is 33/],
  [{ tensor_parallel: 2, expert_parallel: 2 }, /no experts/],
  [{ model: "mixtral-8x7b", tensor_parallel: 2, expert_parallel: 4 }, /must divide tensor_parallel/],
])
  test(`a scenario is refused: ${cause.source}`, () =>
    server.refuses("/estimate", { model: llama, ...change }, cause));

for (const [sweep, cause] of [
  [undefined, /sweep is required/],
  [{ field: "colour", values: [1] }, /sweep.field/],
  [{ from: 1, to: 1e6, points: 1e9 }, /sweep.points/],
  [{ from: 9, to: 1 }, /rising order/],
  [{ from: 1, to: 9, values: [1] }, /one or the other/],
  [{ values: [1, 0] }, /sweep.values, context is 0/],
])
  test(`a sweep is refused: ${cause.source}`, () => server.refuses("/sweep", { model: llama, sweep }, cause));
