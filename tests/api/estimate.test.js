// Figures worked out by hand from a model's shape.
import assert from "node:assert/strict";
import { test } from "node:test";

import { assertNear, useServer } from "./harness.js";

const server = useServer();
const estimate = (scenario) => server.ask("/estimate", { engine: "ideal", ...scenario });
const opsOf = (step) => Object.fromEntries(step.ops.map((op) => [op.name, op]));
const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
const range = (first, count) => Array.from({ length: count }, (_, i) => first + i);

const [hidden, heads, layers, vocab] = [768, 12, 12, 50257];
const gpt2 = {
  model_type: "gpt2",
  n_embd: hidden,
  n_head: heads,
  n_layer: layers,
  n_positions: 8192,
  vocab_size: vocab,
};

test("prefill counts each op of a dense model", async () => {
  const [batch, prompt] = [3, 128];
  const { prefill } = await estimate({ model: gpt2, batch, prompt_tokens: prompt, flash_attention: false });
  const tokens = batch * prompt;
  const projection = layers * tokens * 2 * hidden ** 2;
  assert.deepEqual(Object.fromEntries(prefill.ops.map((op) => [op.name, op.flops])), {
    embedding: 0,
    position: tokens * hidden,
    norm: 5 * hidden * (2 * layers * tokens + batch),
    q_proj: projection,
    k_proj: projection,
    v_proj: projection,
    attention_scores: layers * tokens * prompt * 2 * hidden,
    softmax: layers * tokens * prompt * 3 * heads,
    attention_values: layers * tokens * prompt * 2 * hidden,
    out_proj: projection,
    mlp_up: 4 * projection,
    mlp_down: 4 * projection,
    lm_head: batch * 2 * hidden * vocab,
  });
  assert.match(opsOf(prefill).mlp_up.formula, /^FLOPs = 12 × 384 tokens × 2 × 768 in × 3072 out; bytes = /);
});

test("generation sums its steps, with a cache and without", async () => {
  const scenario = { model: gpt2, prompt_tokens: 128, output_tokens: 33, flash_attention: false };
  const lengths = range(129, 32);
  const cached = opsOf((await estimate(scenario)).generation);
  assert.equal(cached.softmax.flops, layers * 3 * heads * sum(lengths, (n) => n));
  assert.equal(cached.q_proj.flops, layers * 2 * hidden ** 2 * 32);

  const { generation, memory } = await estimate({ ...scenario, kv_cache: false });
  assert.equal(opsOf(generation).softmax.flops, layers * 3 * heads * sum(lengths, (n) => n * n));
  assert.equal(opsOf(generation).q_proj.flops, layers * 2 * hidden ** 2 * sum(lengths, (n) => n));
  assert.equal(memory.kv_bytes, 0);
});

test("decode's bytes and time, multi-head and multi-query", async () => {
  const [batch, context] = [10, 1024];
  const hardware = { memory_gib: 80, bandwidth_gb_s: 2000, tflops: { f16: 300 } };
  for (const kvHeads of [heads, 1]) {
    const scenario = {
      model: gpt2,
      overrides: { kv_heads: kvHeads },
      hardware,
      batch,
      context,
      flash_attention: false,
    };
    const scores = opsOf((await estimate({ ...scenario, engine: "additive" })).decode).attention_scores;
    assert.equal(scores.bytes, layers * batch * 2 * (context * kvHeads * 64 + hidden + heads * context));
    assertNear(scores.seconds, scores.flops / 300e12 + scores.bytes / 2000e9);
    assertNear(opsOf((await estimate(scenario)).decode).attention_scores.seconds, scores.bytes / 2000e9);
  }
});

test("fused attention counts only the pairs that are not masked", async () => {
  const scenario = { model: gpt2, cached_tokens: 50, prompt_tokens: 200 };
  for (const window of [0, 100]) {
    const { prefill } = await estimate({ ...scenario, overrides: { window } });
    const pairs = sum(range(51, 200), (keys) => Math.min(keys, window || keys));
    assert.equal(prefill.attention_flops, layers * 4 * hidden * pairs);
  }
});

test("a request is its prefill and its generation", async () => {
  const { request, prefill, generation } = await estimate({
    model: "llama-3.1-8b",
    batch: 4,
    output_tokens: 50,
  });
  assert.equal(prefill.bound, "compute");
  assert.equal(generation.bound, "memory");
  assertNear(request.seconds, prefill.seconds + generation.seconds);
  assertNear(request.tokens_per_s, 200 / request.seconds);
  assert.equal((await estimate({ model: "llama-3.1-8b", output_tokens: 1 })).generation.flops, 0);
});

test("what does not fit, or is too long, is answered with a warning", async () => {
  const { memory, warnings, decode } = await estimate({
    model: "llama-3.1-70b",
    hardware: "rtx-4090",
    context: 2 ** 24,
  });
  assert.deepEqual([memory.fits, memory.max_batch, memory.max_context_limited_by], [false, 0, "weights"]);
  assert.ok(decode.seconds > 0);
  assert.match(warnings.join("\n"), /does not fit[^]*longer than the 131072/);
});

test("counts are printed exactly, and the largest scenario stays finite", async () => {
  const huge = { model: "llama-3.1-405b", batch: 4096, prompt_tokens: 2 ** 20 };
  assertNear(
    (await estimate(huge)).prefill.attention_flops,
    126 * 4 * 16384 * 4096 * 2 ** 19 * (2 ** 20 + 1),
  );
  const most = { batch: 2 ** 24, prompt_tokens: 2 ** 28, output_tokens: 2 ** 28, cached_tokens: 2 ** 28 };
  const text = await (
    await server.send("/estimate", { model: "llama-4-scout", ...most, kv_cache: false })
  ).text();
  assert.doesNotMatch(text, /(?<!"obstacle":)null|(?<!"kv_capacity_bytes"):-\d/);
  const exact = await (
    await server.send("/estimate", { model: "llama-3.1-8b", batch: 2 ** 20 - 1, context: 32767 })
  ).text();
  assert.ok(exact.includes(`"kv_bytes":${(2n ** 20n - 1n) * 32767n * 131072n},`));
});

test("a sweep has the figures of an estimate", async () => {
  const scenario = { model: "gpt-oss-20b", engine: "ideal", batch: 3 };
  const { points } = await server.ask("/sweep", {
    ...scenario,
    sweep: { field: "context", from: 1, to: 131072, points: 256 },
  });
  assert.deepEqual([points.length, points[0].value, points[255].value], [256, 1, 131072]);
  assert.ok(points.every((point, i) => !i || point.value > points[i - 1].value));
  const whole = await estimate({ ...scenario, context: points[200].value });
  for (const part of ["decode", "memory"])
    for (const [name, value] of Object.entries(points[200][part]))
      assert.equal(value, whole[part][name], name);

  const sweep = { field: "tensor_parallel", values: [1, 4], detail: "full" };
  const [, split] = (await server.ask("/sweep", { ...scenario, sweep })).points;
  assert.deepEqual(split.request, (await estimate({ ...scenario, tensor_parallel: 4 })).request);
});

test("a sweep comes as CSV on request", async () => {
  const query = "/sweep?model=gpt2&sweep.field=batch&sweep.from=1&sweep.to=3&sweep.scale=linear";
  const rows = (await (await server.send(`${query}&format=csv`)).text())
    .trimEnd()
    .split("\r\n")
    .map((row) => row.split(","));
  const { points } = await server.ask(query);
  const column = rows[0].indexOf("decode.flops");
  assert.deepEqual(
    rows.slice(1).map((row) => [Number(row[0]), Number(row[column])]),
    points.map((p) => [p.value, p.decode.flops]),
  );
});

test("every device has a source, and works by id and inline alike", async () => {
  const { hardware } = await server.ask("/hardware");
  assert.ok(hardware.length >= 64);
  for (const profile of hardware) {
    assert.ok(profile.source, profile.id);
    assert.deepEqual(
      await estimate({ model: "gpt2", hardware: profile }),
      await estimate({ model: "gpt2", hardware: profile.id }),
    );
  }
});
