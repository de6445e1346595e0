// Families and blocks that transformers cannot count, against their publishers' figures or worked out by hand.
import assert from "node:assert/strict";
import { test } from "node:test";

import { assertNear, preset, useServer } from "./harness.js";

const server = useServer();
const estimate = (model, more) =>
  server.ask("/estimate", { model, engine: "ideal", kv: "f16", context: 32768, ...more });
const shapeOf = async (model) => {
  const { model: counts, memory, decode } = await estimate(model);
  return [counts.parameters, counts.active_parameters, memory.kv_bytes, decode.flops];
};
const sizes = (
  hidden_size,
  num_hidden_layers,
  num_attention_heads,
  num_key_value_heads,
  intermediate_size,
  vocab_size,
) => ({
  hidden_size,
  num_hidden_layers,
  num_attention_heads,
  num_key_value_heads,
  intermediate_size,
  vocab_size,
  head_dim: 128,
});

test("DeepSeek V4 keeps a window and pooled vectors, and attends to the best of those", async () => {
  const context = 2 ** 20;
  const { memory, decode } = await estimate("deepseek-v4-pro", { context });
  const [fine, coarse] = [30, 31];
  assert.equal(
    memory.kv_bytes,
    2 * (61 * 128 * 512 + (fine * context * (512 + 128)) / 4 + (coarse * context * 512) / 128),
  );
  assert.equal(decode.attention_flops, 2 * 128 * 1024 * (61 * 128 + fine * 1024 + (coarse * context) / 128));
  assert.equal(
    decode.ops.find(({ name }) => name === "indexer_scores").flops,
    (fine * 2 * 64 * 128 * context) / 4,
  );

  // An engine's cache is fp8, with 16-bit rotary parts, and every device has all of it.
  const served = await server.ask("/estimate", {
    model: "deepseek-v4-pro",
    context,
    hardware: "b200-sxm",
    tensor_parallel: 8,
  });
  assert.ok(served.memory.fits);
  assertNear(
    served.memory.places[0].kv_bytes,
    (fine * context * (592 + 132)) / 4 + (coarse * context * 592) / 128,
    0.06,
  );
  await server.refuses("/benchmarks", { model: "deepseek-v4-pro", kv_len: [64] }, /pooled keys/);
});

test("MiniMax M3 reads 16 blocks of keys in its sparse layers", async () => {
  const { decode } = await estimate("minimax-m3");
  assert.equal(decode.attention_flops, 2 * 64 * 256 * (3 * 32768 + 57 * 16 * 128));
});

test("Kimi K3 has 2.8 trillion parameters in 1.56 TB, as its publishers say", async () => {
  const { model, memory } = await estimate("kimi-k3");
  assertNear(model.parameters, 2.8e12, 0.01);
  assertNear(model.weight_bytes, 1.56e12, 0.01);
  assert.deepEqual(
    [memory.kv_bytes, memory.state_bytes],
    [24 * 576 * 2 * 32768, 69 * 4 * 96 * 128 * (128 + 3 * 3)],
  );
});

test("a looped model has its weights once, and its cache and work for each loop", async () => {
  const nanbeige = { model_type: "nanbeige", ...sizes(3072, 22, 48, 8, 10752, 166144), num_loops: 2 };
  const [looped, unrolled] = [
    await shapeOf(nanbeige),
    await shapeOf({ ...nanbeige, num_loops: 1, num_hidden_layers: 44 }),
  ];
  assert.equal(looped[0], 4169800704); // the Hub's count
  assert.deepEqual(looped.slice(2), unrolled.slice(2));
  await server.refuses("/estimate", { model: { ...nanbeige, loop_share_kv: true } }, /loop_share_kv/);
});

test("Llama 3.2 Vision holds its layers for images, and runs text as Llama 3.1 does", async () => {
  const [vision, text] = [
    await shapeOf({ model_type: "mllama", text_config: {} }),
    await shapeOf("llama-3.1-8b"),
  ];
  assert.equal(vision[0], 9775192080); // transformers' count
  assert.deepEqual(vision.slice(2), text.slice(2));
});

test("Ling 1T has a trillion parameters, 51 billion of them active", async () => {
  const experts = {
    num_experts: 256,
    num_experts_per_tok: 8,
    moe_intermediate_size: 2048,
    num_shared_experts: 1,
  };
  const ling = {
    model_type: "bailing_moe",
    ...sizes(8192, 80, 64, 8, 18432, 157184),
    ...experts,
    first_k_dense_replace: 4,
  };
  const [parameters, active] = await shapeOf(ling);
  assertNear(parameters, 1e12, 1e-3);
  assertNear(active, 51e9, 2e-3);
});

test("Mistral's params.json is the model of its config.json", async () => {
  const params = {
    dim: 4096,
    n_layers: 32,
    head_dim: 128,
    hidden_dim: 14336,
    n_heads: 32,
    n_kv_heads: 8,
    vocab_size: 32000,
  };
  assert.deepEqual(await shapeOf({ ...params, sliding_window: 4096 }), await shapeOf("mistral-7b-v0.1"));
  assert.deepEqual(
    await shapeOf({ ...params, moe: { num_experts: 8, num_experts_per_tok: 2 } }),
    await shapeOf("mixtral-8x7b"),
  );
  assert.equal((await estimate({ ...params, sliding_window: [null, 99, 99, 99] })).model.windowed_layers, 24);

  const latent = {
    q_lora_rank: 1024,
    kv_lora_rank: 256,
    qk_nope_head_dim: 64,
    qk_rope_head_dim: 64,
    v_head_dim: 128,
  };
  const moe = { num_experts: 128, num_experts_per_tok: 4, expert_hidden_dim: 2048, num_shared_experts: 1 };
  assert.deepEqual(
    await shapeOf({ ...params, ...latent, moe, n_layers: 36, n_kv_heads: 32, vocab_size: 131072 }),
    await shapeOf("mistral-small-4-119b"),
  );
});

test("a family under its publisher's other name is the same model", async () => {
  const patterns = {
    hybrid_layer_pattern: [0, 1, 1, 1, 1, 0],
    moe_layer_freq: [0, 1, 1, 1, 1, 1],
    num_hidden_layers: 6,
  };
  for (const [config, other] of [
    [preset("deepseek-v4-flash"), "deepseek_ref"],
    [preset("qwen2.5-7b"), "mimo"],
    [preset("minimax-m3").text_config, "minimax_m3"],
    [{ model_type: "step3p7" }, "step3p5"],
    [{ model_type: "mimo_v2_flash", ...patterns, swa_num_key_value_heads: 8 }, "mimo_v2"],
  ])
    assert.deepEqual(
      await shapeOf({ ...config, model_type: other }),
      await shapeOf({ model_type: "minimax_m3_vl", ...config }),
      other,
    );
  const { model } = await estimate({
    model_type: "mimo_v2",
    ...patterns,
    hybrid_layer_pattern: [1, 0, 0, 0, 0, 0],
  });
  assert.equal(model.windowed_layers, 1);
});

test("an unknown family is refused, and no other is offered in its place", async () => {
  await server.refuses(
    "/estimate",
    { model: { model_type: "mistral5" } },
    /"mistral5" is not supported\. [^"]*$/,
  );
});

test("names find what they mean, however people type them", async () => {
  const plain = {
    model: "llama-3.1-8b",
    hardware: "rtx-4090",
    weights: "q4_k_m",
    kv: "q8_0",
    engine: "llama.cpp",
  };
  const wanted = await server.ask("/estimate", plain);
  for (const typed of [
    { model: "meta-llama/Llama-3.1-8B-Instruct" },
    { model: "meta-llama/Meta-Llama-3.1-8B" },
    { model: "Llama 3.1 8B" },
    { hardware: "GeForce RTX 4090" },
    { hardware: "NVIDIA GeForce RTX 4090" },
    { hardware: "4090" },
    { weights: "Q4_K_M", kv: "Q8_0", engine: "Llama.cpp" },
  ])
    assert.deepEqual(await server.ask("/estimate", { ...plain, ...typed }), wanted, JSON.stringify(typed));
  assert.equal(
    (await server.ask("/estimate", { model: "qwen3-8b", weights: "INT4" })).model.main_format,
    "uint4",
  );
  for (const [typed, cause] of [
    [{ hardware: "macbook" }, /may mean (?!.*ultra).*m4-max-40/],
    [{ hardware: "MacBook Pro M4 Max" }, /may mean m4-max-32, m4-max-40$/],
    [{ hardware: "H100" }, /may mean h100-nvl, h100-pcie, h100-sxm$/],
    [{ hardware: "RTX 4060 Ti" }, /nearest is "rtx-4060-ti-16gb"/],
    [{ model: "someone/Llama-3.1-8B-Instruct" }, /not a preset/],
  ])
    await server.refuses("/estimate", { ...plain, ...typed }, cause);
});

test("no two presets or profiles answer to one name", async () => {
  const [{ models }, { hardware }] = [await server.ask("/models"), await server.ask("/hardware")];
  for (const { name, repository } of models)
    for (const model of [name, repository]) assert.equal((await estimate(model)).model.name, name);
  for (const { id, name } of hardware)
    assert.equal((await estimate("gpt2", { hardware: name })).scenario.hardware, id);
});
