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

const tensors = (weights, input_activations = null) => ({
  quant_method: "compressed-tensors",
  config_groups: { group_0: { weights, input_activations } },
});

test("auto follows quantization_config", async () => {
  for (const [quantization_config, bits] of [
    [{ quant_method: "awq", bits: 4, group_size: 64 }, 4 + 20 / 64],
    [{ quant_method: "gptq", bits: 3, group_size: -1 }, 3 + rowScaleBits(19)],
    [{ quant_method: "fp8", weight_block_size: [128, 128] }, 8 + 32 / 128 ** 2],
    [{ quant_method: "fbgemm_fp8" }, 8 + rowScaleBits(32)],
    [{ quant_method: "modelopt", quant_algo: "NVFP4" }, 4.5],
    [{ quant_method: "bitsandbytes", load_in_4bit: true, bnb_4bit_use_double_quant: true }, 4 + 8.125 / 64],
    [{ load_in_4bit: false, load_in_8bit: true }, 8 + rowScaleBits(16)],
    [tensors({ type: "int", num_bits: 4, group_size: 32, symmetric: true }), 4.5],
    [tensors({ type: "int", num_bits: 4, group_size: 128, symmetric: false }), 4 + 20 / 128],
    [tensors({ type: "float", num_bits: 8, strategy: "channel" }, {}), 8 + rowScaleBits(32)],
  ])
    assertNear(
      await weightBytes({ model: { ...llama, quantization_config } }),
      sizeWith(bits),
      1e-7,
      JSON.stringify(quantization_config),
    );
});

test("exempt modules stay in 16 bits, however they are named", async () => {
  for (const [ignore, exempt] of [
    [["lm_head", "gate", "visual", "model.layers.99.mlp"], 0],
    [["self_attn"], 32 * attention],
    [["attn"], 32 * attention],
    [["model.layers.0."], attention + mlp],
    [["model.layers.*.self_attn"], 32 * attention],
    [["model.language_model.layers.1.self_attn*"], attention],
    [["language_model.model.layers.3.feed_forward.down_proj"], mlp / 3],
    [["re:.*mlp\\.(gate|up)_proj$"], (32 * 2 * mlp) / 3],
    [["re:model\\.layers\\.1\\d\\.mlp"], 10 * mlp],
  ]) {
    const model = { ...llama, quantization_config: { quant_method: "fp8", ignore } };
    assert.equal(await weightBytes({ model }), sizeWith(8, matrices - exempt), ignore.join());
  }
});

test("what cannot be followed is a warning", async () => {
  for (const [quantization_config, cause] of [
    [{ quant_method: "hqq" }, /"hqq".*not understood/],
    [{ quant_method: "gptq", bits: 5 }, /not understood/],
    [{ quant_method: "fp8", ignore: ["re:(a{99}){99}"] }, /too intricate/],
  ])
    assert.match((await estimate({ model: { ...llama, quantization_config } })).warnings[0], cause);
});

test("a block under another name is not passed over in silence", async () => {
  assert.match(
    (await estimate({ model: { ...llama, quantization: { bits: 4, group_size: 64 } } })).warnings[0],
    /not understood/,
  );
  assert.equal(
    await weightBytes({ model: { ...llama, compression_config: { quant_method: "fp8" } } }),
    sizeWith(8),
  );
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
