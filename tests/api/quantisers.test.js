// What each quantiser's settings come to, worked out from the models' shapes.
import assert from "node:assert/strict";
import { test } from "node:test";

import { assertNear, preset, useServer } from "./harness.js";

const server = useServer();
const quantised = (quantization_config, id = "llama-3.1-8b") => ({ ...preset(id), quantization_config });
const inspect = async (...given) => (await server.ask("/models/inspect", quantised(...given))).model;
const bytesOf = async (...given) => (await inspect(...given)).weight_bytes;

const [attention, mlp, table] = [2 * 4096 * (4096 + 1024), 3 * 4096 * 14336, 128256 * 4096];
const matrices = 32 * (attention + mlp);
const rowScaleBits = (bits) => (bits * (2 * 4096 + 2 * 1024 + 2 * 14336 + 4096)) / (attention + mlp);

/** Each part is [bits, parameters]; the rest have 16 bits. */
const sized = (parts, all = 8030261248) =>
  parts.reduce((sum, [bits, count]) => sum - (count * (16 - bits)) / 8, 2 * all);

const tensors = (weights, input_activations = null, targets = ["Linear"]) => ({
  quant_method: "compressed-tensors",
  config_groups: { group_0: { weights, input_activations, targets } },
});
const [fp4, fp8, int8] = [
  ["float", 4],
  ["float", 8],
  ["int", 8],
].map(([type, num_bits]) => ({ type, num_bits }));
const int = (num_bits, group_size, symmetric = true) => ({ type: "int", num_bits, group_size, symmetric });
const quark = (weight, input_tensors = null) => ({
  quant_method: "quark",
  global_quant_config: { weight, input_tensors },
});
const mxfp4 = { dtype: "fp4", qscheme: "per_group", group_size: 32 };

test("each method gives its bits, and the arithmetic of its activations", async () => {
  const tflops = { f32: 1, f16: 2, fp8: 3, int8: 4, fp4: 5 };
  const hardware = { memory_gib: 99, bandwidth_gb_s: 1e6, tflops };
  for (const [settings, bits, math] of [
    [{ quant_method: "awq", bits: 4, group_size: 64 }, 4 + 20 / 64, "f16"],
    [{ quant_method: "gptq", bits: 3, group_size: -1 }, 3 + rowScaleBits(19), "f16"],
    [{ quant_method: "fp8", weight_block_size: [128, 128] }, 8 + 32 / 128 ** 2, "fp8"],
    [{ quant_method: "fbgemm_fp8" }, 8 + rowScaleBits(32), "fp8"],
    [{ quant_method: "mxfp8" }, 8.25, "fp8"],
    [{ quant_method: "w4afp8" }, 4.125, "fp8"],
    [{ quant_method: "modelopt", quant_algo: "NVFP4" }, 4.5, "fp4"],
    [{ quant_algo: "W4A16_NVFP4" }, 4.5, "f16"],
    [{ quant_algo: "W4A8_AWQ", group_size: 64 }, 4.25, "fp8"],
    [{ quant_algo: "W4A8_MXFP4_FP8" }, 4.25, "fp8"],
    [{ quant_algo: "FP8_PER_CHANNEL_PER_TOKEN" }, 8 + rowScaleBits(32), "fp8"],
    [
      { quant_method: "bitsandbytes", load_in_4bit: true, bnb_4bit_use_double_quant: true },
      4 + 8.125 / 64,
      "f16",
    ],
    [{ load_in_4bit: false, load_in_8bit: true }, 8 + rowScaleBits(16), "int8"],
    [{ quant_method: "auto-round", bits: 4, data_type: "mx_fp", act_bits: 8 }, 4.25, "fp8"],
    [tensors(int(4, 32)), 4.5, "f16"],
    [tensors(int(4, 128, false)), 4 + 20 / 128, "f16"],
    ...[2, 3, 5, 6, 7].map((width) => [tensors(int(width, 64)), width + 0.25, "f16"]),
    [tensors(int(4, 128), fp8), 4.125, "fp8"],
    [tensors(int(4, 128), int8), 4.125, "int8"],
    [tensors({ ...fp4, group_size: 32 }), 4.25, "f16"],
    [tensors({ ...fp4, group_size: 32 }, fp4), 4.25, "fp4"],
    [tensors({ ...fp4, group_size: 16 }, fp4), 4.5, "fp4"],
    [tensors({ ...fp8, strategy: "channel" }), 8 + rowScaleBits(32), "f16"],
    [quark(mxfp4, mxfp4), 4.25, "fp4"],
    [quark({ dtype: "fp8_e4m3", qscheme: "per_tensor" }, { dtype: "fp8_e4m3" }), 8, "fp8"],
    [quark({ dtype: "uint4", qscheme: "per_group", group_size: 128 }), 4 + 20 / 128, "f16"],
    [{ qformat_weight: "fp8_e4m3" }, 8, "fp8"],
  ]) {
    const { memory, prefill } = await server.ask("/estimate", {
      model: quantised(settings),
      hardware,
      engine: "ideal",
    });
    const { flops, seconds } = prefill.ops.find(({ name }) => name === "mlp_up");
    assertNear(memory.weight_bytes, sized([[bits, matrices]]), 1e-7, JSON.stringify(settings));
    assert.equal(Math.round(flops / seconds / 1e12), tflops[math], JSON.stringify(settings));
  }
});

test("modules may each have their own format", async () => {
  const gptq = { quant_method: "gptq", bits: 4, group_size: 128 };
  const [four, eight] = [4 + 20 / 128, 8 + 24 / 128];
  const groups = {
    a: { weights: fp8, targets: ["re:.*self_attn"] },
    b: { weights: int(4, 32), targets: ["Linear", "lm_head"] },
  };
  const layer = { "model.layers.0.mlp.up_proj": { quant_algo: "FP8" }, lm_head: { quant_algo: "NVFP4" } };
  for (const [settings, parts] of [
    [{ ...gptq, dynamic: { "-:.*attn.*": {} } }, [[four, 32 * mlp]]],
    [{ ...gptq, dynamic: { "+:.*\\.[0-7]\\..*": { bits: 8 }, "-:.*": {} } }, [[eight, matrices / 4]]],
    [{ ...gptq, lm_head: true }, [[four, matrices + table]]],
    [
      { ...gptq, modules_in_block_to_quantize: [["mlp.up_proj", "mlp.gate_proj"], ["mlp.down_proj"]] },
      [[four, 32 * mlp]],
    ],
    [
      {
        ...gptq,
        quant_method: "auto-round",
        extra_config: { "model.layers.0.mlp": { bits: 16 }, ".*self_attn.*": { bits: 8 } },
      },
      [
        [four, 31 * mlp],
        [eight, 32 * attention],
      ],
    ],
    [
      { quant_method: "compressed-tensors", config_groups: groups },
      [
        [8, 32 * attention],
        [4.5, 32 * mlp + table],
      ],
    ],
    [
      { quant_algo: "MIXED_PRECISION", quantized_layers: layer },
      [
        [8, mlp / 3],
        [4.5, table],
      ],
    ],
    [
      {
        ...quark(mxfp4),
        layer_quant_config: { "*self_attn*": { weight: { dtype: "fp8_e4m3" } } },
        exclude: ["*.0.mlp.*"],
      },
      [
        [8, 32 * attention],
        [4.25, 31 * mlp],
      ],
    ],
    [{ group_size: 64, bits: 4 }, [[4.5, matrices + 2 * table]]],
    [
      {
        group_size: 32,
        bits: 3,
        mode: "affine",
        lm_head: false,
        "model.layers.0.mlp.up_proj": { bits: 6, group_size: 64 },
      },
      [
        [4, matrices + table - mlp / 3],
        [6.5, mlp / 3],
      ],
    ],
    [
      { quant_method: "exl3", bits: 3.02, head_bits: 6 },
      [
        [3.02, matrices],
        [6, table],
      ],
    ],
  ])
    assertNear(await bytesOf(settings), sized(parts), 1e-7, JSON.stringify(settings));
});

test("exempt modules stay in 16 bits, however they are named", async () => {
  for (const [ignore, exempt] of [
    [
      ["lm_head", "gate", "visual", "model.layers.99.mlp", "mtp.layers.0*", "vision_tower.layers.1.mlp", ""],
      0,
    ],
    [["self_attn"], 32 * attention],
    [["attn"], 32 * attention],
    [["model.layers.0."], attention + mlp],
    [["*layers.1.mlp*", "re:.*layers\\.2\\.mlp", "re:.*layers\\.3\\.mlp|.*\\.4\\.mlp"], 4 * mlp],
    [["re:.*layers\\.3\\.*.*mlp"], 3 * mlp],
    [["model.layers.1*"], 11 * (attention + mlp)],
    [["model.layers.*.self_attn"], 32 * attention],
    [["model.language_model.layers.1.self_attn*"], attention],
    [["language_model.model.layers.3.mlp.down_proj"], mlp / 3],
    [["re:.*mlp\\.(gate|up)_proj$"], (32 * 2 * mlp) / 3],
    [["re:.*v_proj$"], 32 * 1024 * 4096],
    [["re:.*qkv_proj"], 32 * (attention - 4096 * 4096)],
    [["re:model\\.layers\\.1\\d\\.mlp"], 10 * mlp],
    [["re:.*layers\\.\\d{1,2}\\.self_attn", "model.layers.5.mlp"], 32 * attention + mlp],
    [["re:.*layers\\.(?!0\\.)\\d+\\.mlp"], 31 * mlp],
  ])
    assert.equal(
      await bytesOf({ quant_method: "fp8", ignore }),
      sized([[8, matrices - exempt]]),
      ignore.join(),
    );
});

test("a pattern for the dense MLP leaves the experts quantised, whatever the family calls them", async () => {
  for (const [id, ignore, experts] of [
    ["gemma-4-26b-a4b", ["*.mlp*", "*.self_attn*"], 30 * 128 * 3 * 2816 * 704],
    ["minimax-m3", ["*.mlp.*", "*self_attn*", "*shared_experts*"], 57 * 128 * 3 * 6144 * 3072],
    ["glm-4.5", ["re:.*mlp\\.(gate|up|down)_proj", "self_attn", "shared_expert"], 89 * 160 * 3 * 5120 * 1536],
  ]) {
    const { parameters, weight_bytes } = await inspect({ quant_algo: "NVFP4", ignore }, id);
    assert.equal(weight_bytes, sized([[4.5, experts]], parameters), id);
  }
});

test("experts that are named one by one count one by one", async () => {
  const id = "mixtral-8x7b";
  const whole = await bytesOf({ quant_method: "fp8" }, id);
  const matrix = 4096 * 14336;
  const named = (experts) => experts.map((e) => `model.layers.3.block_sparse_moe.experts.${e}.w2`);
  for (const [ignore, exempt] of [
    [named([0]), matrix],
    [named([0, 1, 2, 3, 4, 5, 6, 7]), 8 * matrix],
    [["re:.*experts\\.[12]\\.w1"], 32 * 2 * matrix],
  ])
    assert.equal(await bytesOf({ quant_method: "fp8", ignore }, id), whole + exempt, ignore[0]);
});

test("what is not understood is refused wherever its size counts, and weights is the way out", async () => {
  for (const [settings, cause] of [
    [{ quant_method: "hqq" }, /"hqq"/],
    [{ quant_method: "gptq", bits: 12 }, /12 bits/],
    [{ quant_algo: "FP2" }, /"FP2"/],
    [{ quant_method: "compressed-tensors" }, /leaves no module/],
    [tensors(fp8, null, ["LlamaMLP"]), /LlamaMLP/],
    [{ ...tensors(fp8), sparsity_config: { format: "sparse-24-bitmask" } }, /sparse-24/],
    [{ quant_method: "fp8", ignore: ["re:(", "mlp"] }, /pattern "\(" is not valid/],
    [{ quant_method: "fp8", ignore: ["re:(.*)*(.*)*[#!]"] }, /too long to match/],
  ]) {
    const model = quantised(settings);
    await server.refuses("/models/inspect", model, cause);
    const { spec } = await server.ask("/models/inspect?spec_only=true", model);
    for (const given of [model, spec]) {
      await server.refuses("/estimate", { model: given }, /not understood.*Set weights/);
      const { memory } = await server.ask("/estimate", { model: given, weights: "nvfp4" });
      assert.equal(memory.weight_bytes, sized([[4.5, matrices]]));
    }
  }
  const model = quantised({ quant_method: "hqq" });
  const others = {
    "/plan": { users: 1, hardware: ["h100-sxm"] },
    "/shortlist": { hardware: ["h100-sxm"] },
    "/serving": {},
    "/training": { sequence: 1024, trained: "lora" },
  };
  for (const [route, fields] of Object.entries(others)) {
    await server.refuses(route, { model, ...fields }, /not understood/);
    await server.ask(route, { model, ...fields, weights: "int4" });
  }
  assert.equal(
    (await server.ask("/models/inspect?weights=fp8", model)).model.weight_bytes,
    sized([[8, matrices]]),
  );
  assert.ok((await server.ask("/training", { model, sequence: 1024 })).flops_per_token > 0);
});

test("MLX's weights fit a Mac, with llama.cpp standing in and no command", async () => {
  const model = { ...preset("llama-3.1-70b"), quantization: { group_size: 64, bits: 4 } };
  const { memory, launch, warnings } = await server.ask("/estimate", { model, hardware: "m4-max-40" });
  assert.deepEqual([memory.weight_bytes, memory.fits, launch], [39688355840, true, undefined]);
  assert.match(warnings.join(), /Only MLX loads.*llama.cpp's stand in/);
  assert.match((await server.ask("/estimate", { model, engine: "vllm" })).memory.obstacle, /packed for MLX/);
  assert.ok((await server.ask("/estimate", { model, engine: "vllm", weights: "int4" })).memory.fits);
});

test("every preset is read as it is stored, with no doubt about its quantisation", async () => {
  const { models } = await server.ask("/models");
  for (const { id, bits_per_weight } of models) {
    const { warnings } = await server.ask("/models/inspect", preset(id));
    assert.doesNotMatch(warnings.join(), /quanti|understood/, id);
    assert.equal(bits_per_weight < 10, /quantization_config/.test(JSON.stringify(preset(id))), id);
  }
  const gigabytes = (name) => Math.round(models.find(({ id }) => id === name).weight_bytes / 1e9);
  assert.deepEqual(["kimi-k2.5", "deepseek-v4-flash"].map(gigabytes), [594, 156]);
});
