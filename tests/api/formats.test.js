// Sizes of weights and cache in each number format, worked out from Llama 3.1 8B's shape.
import assert from "node:assert/strict";
import { test } from "node:test";

import { assertNear, preset, useServer } from "./harness.js";

const server = useServer();
const llama = preset("llama-3.1-8b");
const estimate = (scenario) => server.ask("/estimate", { model: llama, engine: "ideal", ...scenario });
const weightBytes = async (scenario) => (await estimate(scenario)).memory.weight_bytes;

const [attention, mlp] = [2 * 4096 * (4096 + 1024), 3 * 4096 * 14336];
const matrices = 32 * (attention + mlp);
const rowScaleBits = (bits) => (bits * (2 * 4096 + 2 * 1024 + 2 * 14336 + 4096)) / (attention + mlp);
const sizeWith = (bits, quantised = matrices) => (quantised * bits) / 8 + 2 * (8030261248 - quantised);

test("a scheme quantises the layers' matrices and leaves the rest in 16 bits", async () => {
  const bitsOf = {
    bf16: 16,
    fp8: 8,
    int8: 8 + rowScaleBits(16),
    int4: 4 + 20 / 128,
    nf4: 4.5,
    mxfp4: 4.25,
    nvfp4: 4.5,
  };
  for (const [weights, bits] of Object.entries(bitsOf))
    assertNear(await weightBytes({ weights }), sizeWith(bits), 1e-12, weights);
  assert.equal(await weightBytes({ weights: "f32" }), 4 * 8030261248);
});

test("gpt-oss holds only its experts in MXFP4, named or not", async () => {
  const experts = 24 * 32 * 3 * 2880 * 2880;
  for (const weights of ["auto", "mxfp4"])
    assert.equal(
      await weightBytes({ model: "gpt-oss-20b", weights }),
      (experts * 4.25) / 8 + 2 * (20914757184 - experts),
    );
});

test("a quantised cache pays for its scales", async () => {
  for (const [kv, bits] of Object.entries({ f32: 32, bf16: 16, fp8: 8, q8_0: 8.5, q4_0: 4.5 }))
    assert.equal((await estimate({ kv, context: 8192 })).memory.kv_bytes, (32 * 2048 * 8192 * bits) / 8, kv);
});

test("a product runs at the peak of the arithmetic that the device has for it", async () => {
  const rateOf = async (weights, tflops) => {
    const { prefill, warnings } = await estimate({
      weights,
      hardware: { memory_gib: 99, bandwidth_gb_s: 1e6, tflops },
    });
    const { flops, seconds } = prefill.ops.find(({ name }) => name === "mlp_up");
    return [Math.round(flops / seconds / 1e12), warnings.length];
  };
  const all = { f32: 1, f16: 2, fp8: 3, int8: 4, fp4: 5 };
  for (const [weights, rate] of Object.entries({
    f32: 1,
    bf16: 2,
    fp8: 3,
    int8: 4,
    nvfp4: 5,
    int4: 2,
    q4_k_m: 2,
  }))
    assert.deepEqual(await rateOf(weights, all), [rate, 0], weights);
  assert.deepEqual(await rateOf("fp8", { f16: 2 }), [2, 1]);
});
