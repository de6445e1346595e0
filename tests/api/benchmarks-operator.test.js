// Benchmarks of the whole operator, and of prefill.
import assert from "node:assert/strict";
import { test } from "node:test";

import { testOperatorTimes } from "./benchmarks-checks.js";
import { SMALL, measure, useProbedServer } from "./benchmarks-helpers.js";

const server = useProbedServer();

testOperatorTimes(server, "cpu");

test("a model gives the projection its width", async () => {
  const { results } = await measure(server, { model: "gpt2", scope: "operator", kv: "q8_0", kv_len: [64] });
  assert.deepEqual([results[0].layers[0].hidden, results[0].flops], [768, 6 * 768 * 768 + 4 * 768 * 64]);
});

test("an operator or a prefill that makes no sense is refused", async () => {
  const whole = { ...SMALL, scope: "operator" };
  for (const [body, cause] of [
    [{ ...SMALL, hidden: 64 }, /hidden is for scope operator/],
    [{ ...SMALL, weights: "f32" }, /weights is for scope operator/],
    [{ ...SMALL, phase: "prefill", q_len: 4 }, /q_len cannot be given with phase prefill/],
    [{ ...whole, weights: "q8_0" }, /f32, f16, bf16$/],
    [{ ...whole, causal: false, q_len: 65 }, /q_len \(65\) is more than kv_len/],
    [{ ...whole, q_heads: 4096 }, /hidden is 131072; the limit/],
    [{ ...whole, backend: "webgpu", head_dim: 31 }, /even head_dim/],
    [{ ...whole, hidden: 32768, q_heads: 4096, head_dim: 576 }, /memory|cap/],
    [{ model: "gpt2", scope: "operator", hidden: 8, kv_len: 8 }, /hidden cannot be given with model/],
    [{ model: "deepseek-v3", scope: "operator", kv_len: 8 }, /latent attention/],
  ])
    await server.refuses("/benchmarks", body, cause);
});
