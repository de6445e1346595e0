// Memory as each engine takes it, against real start-up logs; and the set-ups that do not start.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { assertNear, preset, useServer } from "./harness.js";

const server = useServer();
const [MIB, GIB] = [2 ** 20, 2 ** 30];
const data = (name) => JSON.parse(readFileSync(new URL(`../data/${name}.json`, import.meta.url), "utf8"));
const estimate = (scenario) => server.ask("/estimate", { model: "llama-3.1-8b", ...scenario });
const memoryOf = async (scenario) => (await estimate(scenario)).memory;
const gpuOf = async (scenario) => (await memoryOf(scenario)).places[0];

const quantised = (id, quantization_config) => ({ ...preset(id), quantization_config });
const AWQ = quantised("qwen3-8b", { quant_method: "awq", bits: 4, group_size: 128 });
const BLOCK_FP8 = quantised("qwen3-235b-a22b", { quant_method: "fp8", weight_block_size: [128, 128] });

test("the room for the cache is what vLLM logged", async (t) => {
  const errors = { fitted: [], unseen: [] };
  for (const { scenario, kv_capacity_bytes: logged } of data("start-up-logs").vllm) {
    const { kv_capacity_bytes: room } = await memoryOf({ ...scenario, engine: "vllm" });
    const setConstants = scenario.max_sequences === 1024 || scenario.hardware.startsWith("radeon");
    errors[setConstants ? "fitted" : "unseen"].push(Math.abs(room - logged) / GIB);
  }
  for (const [rows, sizes] of Object.entries(errors)) {
    sizes.sort((a, b) => a - b);
    const [median, p90] = [0.5, 0.9].map((share) => sizes[Math.floor(share * sizes.length)]);
    t.diagnostic(`${sizes.length} ${rows} logs: ${median.toFixed(2)} GiB median, ${p90.toFixed(2)} p90`);
    assert.ok(median < 0.4 && p90 < 1.5, rows);
  }
});

test("each device's buffers are those that llama.cpp logged", async () => {
  for (const { scenario, kv_mib, weight_mib = [], compute_mib } of data("start-up-logs")["llama.cpp"]) {
    const { places } = await memoryOf({ ...scenario, engine: "llama.cpp" });
    const what = JSON.stringify(scenario);
    kv_mib.forEach((mib, i) => assertNear(places[i].kv_bytes / MIB, mib, 1e-3, what));
    // In eighths of the file, it shows that one wider tensor was in another layer in 2024.
    const tolerance = scenario.pipeline_parallel === 8 ? 0.04 : 1e-3;
    weight_mib.forEach((mib, i) => assertNear(places[i].weight_bytes / MIB, mib, tolerance, what));
    if (compute_mib) assertNear(places[0].activation_bytes / MIB, compute_mib, 0.06, what);
  }
});

test("the cache and state are what llama.cpp allocates for pertoken's own flags", async () => {
  for (const { scenario, mib } of data("llama-caches")) {
    const { kv_bytes, state_bytes } = await gpuOf({ ...scenario, engine: "llama.cpp", weights: "f16" });
    assert.equal(Math.floor((kv_bytes + state_bytes) / MIB), mib, JSON.stringify(scenario));
  }
});

test("llama.cpp sizes scores by the context, and may use the whole card", async () => {
  const unfused = { hardware: "rtx-4090", weights: "q4_k_m", context: 131072, flash_attention: false };
  assert.equal((await memoryOf(unfused)).fits, false);
  assert.equal((await memoryOf({ ...unfused, flash_attention: true })).fits, true);
  const moe = { model: "qwen3-30b-a3b", hardware: "a100-40gb-pcie", weights: "q8_0", context: 65536 };
  assert.equal((await memoryOf(moe)).fits, true);
});

test("llama.cpp leaves the embedding on the host, copies a tied head, and loads a projector", async () => {
  const gemma = { model: "gemma-3-4b", hardware: "rtx-4090", weights: "q8_0" };
  const { model, memory } = await estimate(gemma);
  const [gpu, host] = memory.places;
  assert.deepEqual([host.name, host.weight_bytes], ["host", (262208 * 2560 * 34) / 32]);
  assert.equal(gpu.weight_bytes, model.weight_bytes);
  const alone = await gpuOf({ ...gemma, multimodal: false });
  assertNear(gpu.overhead_bytes - alone.overhead_bytes, 2 * 419e6, 0.02, "SigLIP and its projection");
});

test("towers are sized from their part of the file, and stay in a spec", async () => {
  // The published checkpoints' parameters, less those of their text.
  for (const [id, parameters] of [
    ["gemma-3-4b", 4_300_079_472 - 3_880_263_168],
    ["mistral-small-3.1-24b", 24_011_361_280 - 23_572_403_200],
    ["llama-4-scout", 108_641_793_536 - 107_769_861_120],
  ]) {
    const { model, spec } = await server.ask("/models/inspect", preset(id));
    assertNear(model.tower_parameters, parameters, 0.05, id);
    assert.deepEqual(await memoryOf({ model: spec }), await memoryOf({ model: id }));
  }
});

test("engines have their own layouts for the cache", async () => {
  const sparse = { model: "deepseek-v3.2", hardware: "b200-sxm", kv: "fp8", context: 131072 };
  for (const engine of ["vllm", "sglang"])
    assert.equal((await gpuOf({ ...sparse, engine })).kv_bytes, 131072 * 61 * (656 + 132));

  // A layer of gpt-oss keeps 2 KiB a token. Of its 24, half have a window of 128.
  const windowed = { model: "gpt-oss-20b", context: 100_000, chunk_tokens: 2048 };
  for (const [engine, full, sliding] of [
    ["vllm", 100_000, 128 + 2048],
    ["sglang", 100_000, 80_000],
    ["tensorrt-llm", 100_000, 100_000],
    ["llama.cpp", 100_096, 2304],
  ])
    assert.equal((await gpuOf({ ...windowed, engine })).kv_bytes, 12 * 2048 * (full + sliding), engine);

  // vLLM's groups of 5 take 30 windowed layers for Gemma 3's 29.
  assertNear((await gpuOf({ model: "gemma-3-4b", context: 1024 })).kv_bytes, 35 * 4096 * 1024, 1e-8);
  const hybrid = await gpuOf({ model: "qwen3.5-27b", engine: "sglang", context: 65536 });
  assertNear(hybrid.state_bytes, 0.9 * hybrid.kv_bytes, 1e-8);
});

test("each engine has its own defaults, and its own meaning of the fraction", async () => {
  for (const [engine, hardware, ...defaults] of [
    ["vllm", "h100-sxm", 0.92, 8192, 1024],
    ["vllm", "a100-80gb-sxm", 0.92, 2048, 256],
    ["vllm", "l40s", 0.92, 2048, 256],
    ["sglang", "h100-sxm", 0.835, 8192, 2048],
    ["sglang", "rtx-4090", 0.847, 2048, 2048],
    ["tensorrt-llm", "h100-sxm", 0.9, 8192, 2048],
    ["llama.cpp", "rtx-4090", 1, 512, 1],
    ["llama.cpp", "m4-pro-20", 0.81, 512, 1],
    ["ideal", "h100-sxm", 0.9, 2048, undefined],
  ]) {
    const { scenario: s } = await estimate({ engine, hardware });
    assert.deepEqual([s.memory_fraction, s.chunk_tokens, s.max_sequences], defaults, `${engine} ${hardware}`);
  }
  const total = 79.19 * GIB;
  const at = (engine) => memoryOf({ engine, memory_fraction: 0.5 });
  assertNear((await at("vllm")).budget_bytes, total / 2, 1e-3);
  const [sglang, tensorrt] = [await at("sglang"), await at("tensorrt-llm")];
  assertNear(sglang.places[0].weight_bytes + sglang.kv_capacity_bytes, (total - 0.65 * GIB) / 2, 1e-3);
  const { weight_bytes, activation_bytes, overhead_bytes } = tensorrt.places[0];
  assertNear(
    tensorrt.kv_capacity_bytes,
    (total - weight_bytes - activation_bytes - overhead_bytes) / 2,
    1e-3,
  );
});

test("a margin within the error is tight, on either side", async () => {
  const scenario = { hardware: "rtx-4090", engine: "vllm", explain: true };
  const most = (await memoryOf(scenario)).max_context;
  for (const [context, words, tight] of [
    [1024, /fits on NVIDIA RTX 4090:/, false],
    [most, /fits on .*, but it is tight/, true],
    [most + 1, /does not fit on .*, though it is close/, true],
    [2 * most, /does not fit on NVIDIA RTX 4090:/, false],
  ]) {
    const { memory, explanation } = await estimate({ ...scenario, context });
    assert.equal(memory.tight, tight);
    assert.match(explanation.verdict, words);
  }
});

test("the longest context stops at the model's own limit", async () => {
  const memory = await memoryOf({ model: "gpt-oss-20b" });
  assert.ok(memory.max_context > 10 ** 6);
  assert.deepEqual([memory.longest_context, memory.longest_context_limited_by], [131072, "model"]);
});

test("max_sequences caps the batch, and the other requests wait", async () => {
  const memory = await memoryOf({ max_sequences: 8 });
  assert.deepEqual([memory.max_batch, memory.max_batch_limited_by], [8, "max_sequences"]);
  assert.ok(memory.kv_capacity_bytes > (await memoryOf({})).kv_capacity_bytes + GIB, "fewer logits");
  const serving = await server.ask("/serving", { model: "llama-3.1-8b", batch: 32, max_sequences: 8 });
  assert.ok(serving.fits && serving.running === 8 && serving.waiting_seconds > 0);
});

test("an estimate, a shortlist, serving and a plan give one verdict", async () => {
  const lengths = { prompt_tokens: 16000, output_tokens: 384 };
  for (const [model, hardware] of [
    ["llama-3.1-70b", "m4-pro-20"],
    ["qwen3-32b", "rtx-4090"],
    ["qwen3-32b", "l40s"],
    [AWQ, "rtx-3060"],
    ["deepseek-v3", "m3-ultra-80"],
  ]) {
    const asked = { model, hardware, ...lengths };
    const [{ formats }] = (await server.ask("/shortlist", asked)).devices;
    for (const { weights, fits, tight, engine } of formats) {
      const { memory, scenario } = await estimate({ ...asked, weights });
      const serving = await server.ask("/serving", { ...asked, weights });
      const { setups } = await server.ask("/plan", { ...asked, weights, max_devices: 1 });
      assert.deepEqual([memory.fits, serving.fits, setups.length > 0], [fits, fits, fits], weights);
      assert.deepEqual([memory.tight, serving.tight, scenario.engine], [tight, tight, engine]);
    }
  }
});

test("a set-up that the engine turns down does not fit, says why, and has no command", async () => {
  for (const [scenario, cause] of [
    [{ engine: "llama.cpp", kv: "q8_0", flash_attention: false }, /quantised V cache without flash/],
    [{ engine: "llama.cpp", model: AWQ }, /cannot load weights in uint4.*q4_k_m/],
    [{ engine: "llama.cpp", kv: "fp8" }, /no fp8 cache/],
    [{ engine: "llama.cpp", kv: "q8_0", overrides: { head_dim: 80 } }, /heads of 80/],
    [{ engine: "llama.cpp", kv: "q8_0", tensor_parallel: 2 }, /splits tensors only/],
    [{ engine: "llama.cpp", tensor_parallel: 2, pipeline_parallel: 2 }, /either the layers or/],
    [{ engine: "llama.cpp", batch: 257, context: 1 }, /slots/],
    [{ engine: "vllm", kv: "q4_0" }, /no q4_0 cache/],
    [{ engine: "vllm", kv: "f32" }, /only with weights in f32/],
    [{ engine: "vllm", memory_fraction: 1 }, /lower it to 0.994/],
    [{ engine: "tensorrt-llm", weights: "q8_0" }, /cannot load a GGUF/],
    [{ batch: 9, max_sequences: 8 }, /max_sequences/],
    [{ model: BLOCK_FP8, tensor_parallel: 8 }, /width 1536 8 ways.*blocks of 128.*expert_parallel/],
    [{ model: BLOCK_FP8, tensor_parallel: 8, expert_parallel: 4 }, /to 1 or 8/],
  ]) {
    const { memory, launch, explanation, warnings } = await estimate({ ...scenario, explain: true });
    assert.match(memory.obstacle, cause);
    assert.deepEqual([memory.fits, memory.max_context, launch], [false, 0, undefined]);
    assert.match(explanation.verdict, /does not start/);
    assert.match(warnings.join(), cause);
  }
  assert.ok((await memoryOf({ model: BLOCK_FP8, tensor_parallel: 8, expert_parallel: 8 })).fits);
});

test("a plan offers only set-ups that start", async () => {
  for (const asked of [
    { model: BLOCK_FP8, weights: "auto" },
    { model: "qwen3-235b-a22b", weights: "fp8" },
  ]) {
    const [setup] = (await server.ask("/plan", { ...asked, hardware: "a100-40gb-sxm" })).setups;
    assert.deepEqual([setup.tensor_parallel, setup.expert_parallel], [8, 8]);
    assert.match(setup.launch.command, /--tensor-parallel-size 8 --enable-expert-parallel/);
  }
  const none = await server.ask("/plan", { model: AWQ, hardware: "m4-pro-20", weights: "auto" });
  assert.deepEqual([none.setups, none.nearest], [[], []]);
  assert.match(none.warnings.join(), /cannot load weights/);
});

test("the default engine follows the weights and the cache too", async () => {
  for (const [scenario, engine] of [
    [{ hardware: "rtx-3090", model: AWQ }, "vllm"],
    [{ hardware: "rtx-3090", model: AWQ, weights: "q4_k_m" }, "llama.cpp"],
    [{ hardware: "rtx-4090", kv: "fp8" }, "vllm"],
    [{ hardware: "rtx-4090", model: "gpt-oss-20b" }, "llama.cpp"],
    [{ hardware: "h100-sxm", weights: "q4_k_m" }, "llama.cpp"],
    [{ hardware: "h100-sxm", kv: "q8_0" }, "llama.cpp"],
    [{ hardware: "p40" }, "llama.cpp"],
    [{ hardware: "arc-b580", weights: "q4_0" }, "llama.cpp"],
  ]) {
    const reply = await estimate(scenario);
    assert.deepEqual([reply.scenario.engine, reply.memory.obstacle], [engine, null]);
  }
});

test("a checkpoint's wish for an fp8 cache is met where the engine meets it", async () => {
  const wish = {
    quant_method: "modelopt",
    quant_algo: "FP8",
    kv_cache_scheme: { type: "float", num_bits: 8 },
  };
  const model = quantised("qwen3-8b", wish);
  const { spec } = await server.ask("/models/inspect", model);
  for (const [scenario, kv] of [
    [{ model }, "fp8"],
    [{ model: spec, engine: "sglang" }, "fp8"],
    [{ model, kv: "f16" }, "f16"],
    [{ model, weights: "q8_0" }, "f16"],
    [{ model, engine: "ideal" }, "f16"],
  ])
    assert.equal((await estimate(scenario)).scenario.kv, kv);
  assert.equal((await server.ask("/plan", { model, hardware: "l40s" })).setups[0].kv, "fp8");
  assert.match((await estimate({ model, kv: "f16" })).launch.command, /--kv-cache-dtype bfloat16/);
});
