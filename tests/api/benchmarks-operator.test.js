// Benchmarks of the whole operator, and of prefill.
import assert from "node:assert/strict";
import { test } from "node:test";

import { SMALL, measure } from "./benchmarks-helpers.js";
import { assertNear, useServer } from "./harness.js";

const server = useServer();

const SHAPE = { batch: 2, q_heads: 6, kv_heads: 2, head_dim: 32, v_dim: 20, scope: "operator", hidden: 70 };
const COLUMNS = 6 * 32 + 2 * (32 + 20);

for (const backend of ["cpu", "webgpu"]) {
  for (const kernel of ["flash", "unfused"])
    for (const phase of ["decode", "prefill"])
      test(`${backend} times and verifies the operator: ${kernel} ${phase}`, async () => {
        const { results, hardware } = await measure(server, {
          ...SHAPE,
          backend,
          kernel,
          phase,
          kv_len: [53],
        });
        const [result] = results;
        const [tokens, pairs] = phase === "decode" ? [1, 53] : [53, (53 * 54) / 2];
        const projection = {
          flops: 2 * 2 * tokens * 70 * COLUMNS,
          bytes: (2 * 70 + 4) * COLUMNS + 2 * tokens * (4 * (70 + 6 * 32) + 2 * 2 * 52),
        };
        const core = {
          flops: 2 * 2 * 6 * pairs * 52,
          bytes: 2 * (2 * 2 * 53 * 52 + 4 * 6 * tokens * 52 + (kernel === "unfused" ? 16 * 6 * pairs : 0)),
        };
        const seconds = ({ flops, bytes }) =>
          hardware.call_seconds +
          Math.max(bytes / hardware.bandwidth_gb_s / 1e9, flops / hardware.tflops.f32 / 1e12);
        assert.deepEqual(
          [result.flops, result.bytes],
          [projection.flops + core.flops, projection.bytes + core.bytes],
        );
        assertNear(result.predicted_projection_seconds, seconds(projection), 1e-9);
        assertNear(result.roofline_seconds, seconds(projection) + seconds(core), 1e-9);
        assert.ok(result.predicted_seconds > result.predicted_projection_seconds);
        assert.ok(result.max_abs_error > 0 && result.max_abs_error < 1e-5);
      });

  test(`${backend} takes the operator's other formats, and a window`, async () => {
    for (const choice of [
      { weights: "f32", kv: "bf16", batch: 1 },
      { weights: "bf16", kv: "f32", q_len: 3, window: 9 },
    ]) {
      const { request } = await measure(server, { ...SHAPE, ...choice, backend, kv_len: [40] });
      assert.equal(request.weights, choice.weights);
    }
  });
}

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
