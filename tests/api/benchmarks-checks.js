// What a benchmark owes on every back end.
import assert from "node:assert/strict";
import { test } from "node:test";

import { measure } from "./benchmarks-helpers.js";
import { assertNear } from "./harness.js";

function roofline({ bandwidth_gb_s, tflops }, { flops, bytes }) {
  return Math.max(bytes / bandwidth_gb_s / 1e9, flops / tflops.f32 / 1e12);
}

export function testCoreTimes(server, backend) {
  test(`${backend} reports verified times beside the prediction on its own profile`, async () => {
    const body = { backend, batch: 2, q_heads: 8, kv_heads: 2, head_dim: 64, v_dim: 32, kv_len: [100, 300] };
    const { results, hardware, progress, request } = await measure(server, body);
    assert.equal(progress, 1);
    assert.deepEqual([request.kernel, request.kv, request.q_len, request.causal], ["flash", "f16", 1, true]);
    assert.deepEqual(
      results.map(({ kv_len }) => kv_len),
      [100, 300],
    );
    for (const result of results) {
      assert.equal(result.flops, 2 * 2 * 8 * result.kv_len * (64 + 32));
      assert.equal(result.bytes, 2 * (2 * result.kv_len * 2 + 8 * 4) * (64 + 32));
      assert.ok(result.max_abs_error > 0 && result.max_abs_error < 1e-5);
      assert.ok(result.min_seconds > 0 && result.min_seconds <= result.median_seconds);
      assertNear(Math.min(...result.sample_seconds), result.min_seconds, 1e-5);
      assertNear(result.roofline_seconds, hardware.call_seconds + roofline(hardware, result), 1e-9);
      // This shape's intensity lies between two yardsticks', and so must its predicted speed.
      const rate = result.bytes / (result.predicted_seconds - hardware.call_seconds) / 1e9;
      const [, low, high] = hardware.measured.flash_decode.map(({ gb_s }) => gb_s);
      assert.ok(rate >= Math.min(low, high) && rate <= Math.max(low, high));
      assertNear(result.roofline_share, roofline(hardware, result) / result.median_seconds, 1e-5);
      assertNear(result.gb_s, result.bytes / result.median_seconds / 1e9, 1e-5);
      assertNear(result.gflop_s, result.flops / result.median_seconds / 1e9, 1e-5);
    }

    const listed = (await server.ask("/hardware")).hardware.find(({ id }) => id === hardware.id);
    assert.deepEqual(listed, { ...hardware, stored: true });
    assert.equal(listed.measured.backend, backend);
    const [byId, inline] = await Promise.all(
      [hardware.id, hardware].map((named) => server.ask("/estimate", { model: "gpt2", hardware: named })),
    );
    assert.equal(byId.scenario.hardware, hardware.id);
    assert.equal(byId.decode.seconds, inline.decode.seconds);
    await server.refuses(
      "/estimate",
      { model: "gpt2", hardware: `${hardware.id}x` },
      new RegExp(`nearest is "${hardware.id}"`),
    );
  });
}

const SHAPE = { batch: 2, q_heads: 6, kv_heads: 2, head_dim: 32, v_dim: 20, scope: "operator", hidden: 70 };
const COLUMNS = 6 * 32 + 2 * (32 + 20);

export function testOperatorTimes(server, backend) {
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
      { weights: "f16", kv: "q8_0", q_len: 2, v_dim: 96 },
    ]) {
      const { request } = await measure(server, { ...SHAPE, ...choice, backend, kv_len: [40] });
      assert.equal(request.weights, choice.weights);
    }
  });
}
