import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { assertNear, useServer } from "./harness.js";

const server = useServer();
const train = (change) => server.ask("/training", { model: "llama-3.1-8b", sequence: 8192, ...change });

const [layer, head] = [2 * 4096 * (4096 + 1024) + 3 * 4096 * 14336, 4096 * 128256];
const weights = 32 * layer + head;
const attention = (keys) => 32 * 2 * 4096 * keys;

test("each convention counts its own pairs, and ops add up", async () => {
  const { conventions, ops, flops_per_token, flops_per_step } = await train({ global_batch: 4 });
  for (const [name, keys] of Object.entries({ causal: 4096.5, half: 4096, full: 8192, none: 0 }))
    assert.equal(conventions[name].flops_per_token, 6 * (weights + attention(keys)), name);
  assert.equal(conventions["6n"].flops_per_token, 6 * 8030261248);
  assert.equal(
    ops.reduce((sum, op) => sum + op.flops_per_token, 0),
    flops_per_token,
  );
  assert.equal(flops_per_step, 4 * 8192 * flops_per_token);
});

test("packed documents attend only within themselves", async () => {
  const pairs = 2 * 1500 * 3001 + 1096 * 2193;
  assertNear(
    (await train({ document_tokens: 3000 })).flops_per_token,
    6 * (weights + attention(pairs / 8192)),
  );
});

test("frozen weights get no gradient, and LoRA trains only its factors", async () => {
  const frozen = 4 * weights + 6 * attention(4096.5);
  const factors = 32 * 16 * (2 * 8192 + 2 * 5120 + 3 * 18432);
  assert.equal((await train({ trained: "frozen" })).flops_per_token, frozen);
  const { flops_per_token, memory } = await train({ trained: "lora", weights: "nf4" });
  assert.equal(flops_per_token, frozen + 6 * factors);
  assert.deepEqual([memory.gradient_bytes, memory.optimiser_bytes], [2 * factors, 12 * factors]);
  assert.equal(memory.weight_bytes, (32 * layer * 4.5) / 8 + 2 * (8030261248 - 32 * layer + factors));
});

test("recomputation raises HFU and leaves MFU alone", async () => {
  for (const [recompute, again] of Object.entries({
    none: 0,
    selective: attention(4096.5),
    half: 16 * layer,
    full: 32 * layer + attention(4096.5),
  })) {
    const { mfu, hfu, flops_per_token } = await train({ recompute, mfu: 0.4 });
    assertNear(mfu, 0.4);
    assertNear(hfu, 0.4 * (1 + (2 * again) / flops_per_token));
  }
  const unfused = await train({ recompute: "half", flash_attention: false });
  assertNear(
    unfused.hardware_flops_per_token - unfused.flops_per_token,
    2 * (16 * layer + attention(4096.5)),
  );
});

test("a speed gives MFU, and a budget gives days and a price", async () => {
  const run = { hardware: "h100-sxm", devices: 64, global_batch: 128, total_tokens: 1e12, price_per_hour: 2 };
  const measured = await train({ ...run, step_seconds: 2 });
  assertNear(measured.mfu, measured.flops_per_step / 2 / 64 / measured.peak_flops_per_s);
  assertNear(measured.days, ((1e12 / (128 * 8192)) * 2) / 86400);
  assertNear(measured.price, measured.days * 24 * 64 * 2);
  assertNear((await train({ ...run, mfu: measured.mfu })).tokens_per_s, 524288);
  assertNear((await train({ ...run, tokens_per_s: 524288, precision: "fp8" })).mfu, measured.mfu / 2, 2e-3);
});

test("an impossible MFU names its likely cause, and contradictions are refused", async () => {
  for (const [change, cause] of [
    [{ tokens_per_s: 1e6 }, /more devices/],
    [{ tokens_per_s: 18000, attention: "full" }, /full square/],
    [{ tokens_per_s: 22000 }, /fp8/],
    [{ mfu: 0.9, recompute: "full" }, /An HFU of 1\d\d% is impossible.*recompute/],
  ])
    assert.match((await train(change)).warnings.join(), cause);
  for (const [change, cause] of [
    [{ sequence: null }, /sequence is required/],
    [{ mfu: 0.4, step_seconds: 1 }, /give one of them/],
    [{ mfu: 40 }, /mfu is 40/],
    [{ devices: 6, tensor_parallel: 4 }, /devices is 6/],
    [{ hardware: "a100-80gb-sxm", precision: "fp8", mfu: 0.4 }, /no peak/],
    [{ weights: "nf4" }, /frozen weights/],
  ])
    await server.refuses("/training", { model: "gpt2", sequence: 9, ...change }, cause);
});

test("model states follow the ZeRO paper's example of 7.5 billion parameters on 64 devices", async () => {
  const model = { model_type: "gpt2", n_embd: 4096, n_head: 32, n_layer: 36, vocab_size: 60000 };
  for (const [zero_stage, gigabytes] of [120, 31.4, 16.6, 1.88].entries()) {
    const { memory } = await train({ model, sequence: 1024, devices: 64, zero_stage });
    const states = memory.weight_bytes + memory.gradient_bytes + memory.optimiser_bytes;
    assertNear(states / 1e9, gigabytes, 0.004, `stage ${zero_stage}`);
  }
});

test("a layer's activations follow Korthikanti et al.", async () => {
  const [s, b, h, a, t] = [2048, 2, 12288, 96, 8];
  const activations = async (layers, change) => {
    const model = { model_type: "gpt2", n_embd: h, n_head: a, n_layer: layers, n_positions: s };
    const run = {
      model,
      sequence: s,
      micro_batch: b,
      tensor_parallel: t,
      dropout: true,
      flash_attention: false,
      sequence_parallel: false,
    };
    return (await train({ ...run, ...change })).memory.activation_bytes;
  };
  for (const [change, factor] of [
    [{ tensor_parallel: 1 }, 34 + (5 * a * s) / h],
    [{}, 10 + 24 / t + (5 * a * s) / (h * t)],
    [{ sequence_parallel: true }, (34 + (5 * a * s) / h) / t],
    [{ recompute: "selective" }, 10 + 24 / t],
    [{ recompute: "selective", sequence_parallel: true }, 34 / t],
    [{ recompute: "full" }, 2],
  ])
    assertNear(
      (await activations(97, change)) - (await activations(96, change)),
      s * b * h * factor,
      1e-6,
      JSON.stringify(change),
    );
  // The first stage holds a whole model's worth, however many stages there are.
  assertNear(
    await activations(96, { pipeline_parallel: 8, recompute: "selective" }),
    96 * s * b * h * (10 + 24 / t),
  );
});

test("encoders attend both ways, and are for training only", async () => {
  const bert = { model_type: "bert" };
  assert.equal(
    (await train({ model: bert, sequence: 512 })).flops_per_token,
    6 * (12 * (12 * 768 ** 2 + 2 * 512 * 768) + 768 * (768 + 30522)),
  );
  const tower = {
    hidden_size: 1024,
    intermediate_size: 4096,
    num_hidden_layers: 24,
    num_attention_heads: 16,
    patch_size: 14,
  };
  const wanted = 6 * (24 * (12 * 1024 ** 2 + 2 * 257 * 1024) + 1024 * 3 * 14 * 14);
  for (const model of [
    { model_type: "vit", ...tower },
    { model_type: "clip", vision_config: tower, text_config: { hidden_size: 8 } },
  ]) {
    const { spec } = await server.ask("/models/inspect?encoders=true", model);
    for (const form of [model, spec])
      assert.equal((await train({ model: form, sequence: 257 })).flops_per_token, wanted);
    await server.refuses("/estimate", { model: spec }, /generates no tokens/);
  }
  await server.refuses("/models/inspect", bert, /"bert".*\/training/);
});

const nemoCases = readFileSync(new URL("../data/nemo.jsonl", import.meta.url), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

test("NeMo's own figures, in all its families", async () => {
  assert.equal(new Set(nemoCases.map(({ family }) => family)).size, 14);
  for (const { flops, ...question } of nemoCases)
    assertNear((await server.ask("/training/nemo", question)).flops, flops, 1e-9, question.family);
});

test("NeMo's departures are warnings, and a missing field is named", async () => {
  const { config } = nemoCases.find(({ family }) => family === "llama3");
  const { warnings } = await server.ask("/training/nemo", {
    family: "llama3",
    config: { ...config, vocab_size: 5, img_h: 7 },
  });
  assert.match(warnings[0], /ignores vocab_size and counts 128256/);
  await server.refuses(
    "/training/nemo",
    { family: "llama3", config: { ...config, ffn_hs: null } },
    /config.ffn_hs is required/,
  );
  await server.refuses(
    "/training/nemo",
    { family: "llama3", config: { ...config, attention_heads: 0 } },
    /divides/,
  );
  await server.refuses(
    "/training/nemo",
    { family: "llama3", config: { ...config, hidden: 1 } },
    /not a field/,
  );
  const windowed = {
    moe_ffn_hidden_size: 8,
    moe_router_topk: 1,
    window_attn_skip_freq: 2,
    window_size: 65536,
  };
  await server.refuses(
    "/training/nemo",
    { family: "gpt_oss", config: { ...config, ...windowed, vocab_size: 8, enc_seq_len: 3 } },
    /below zero/,
  );
});

test("the two routes agree within 1% on real models, and /training finds NeMo's config itself", async () => {
  const dense = { hs: 4096, layers: 32, ffn_hs: 14336, attention_heads: 32, query_groups: 8 };
  for (const [model, family, config, more] of [
    ["llama-3.1-8b", "llama3", dense],
    ["mixtral-8x7b", "mixtral", { ...dense, moe_router_topk: 2 }],
    [
      "qwen3-30b-a3b",
      "qwen3",
      {
        hs: 2048,
        layers: 48,
        attention_heads: 32,
        query_groups: 4,
        kv_channels: 128,
        moe_ffn_hidden_size: 768,
        moe_router_topk: 8,
        vocab_size: 151936,
      },
    ],
    [
      "gpt-oss-20b",
      "gpt_oss",
      {
        hs: 2880,
        layers: 24,
        attention_heads: 64,
        query_groups: 8,
        kv_channels: 64,
        moe_ffn_hidden_size: 2880,
        moe_router_topk: 4,
        vocab_size: 201088,
        window_attn_skip_freq: 2,
      },
    ],
    [
      "deepseek-v3",
      "deepseekv3",
      {
        hs: 7168,
        layers: 61,
        ffn_hs: 18432,
        attention_heads: 128,
        q_lora_rank: 1536,
        kv_lora_rank: 512,
        qk_head_dim: 128,
        qk_pos_emb_head_dim: 64,
        v_head_dim: 128,
        moe_layer_freq: [0, 0, 0, ...Array(58).fill(1)],
        moe_shared_expert_intermediate_size: 2048,
        moe_ffn_hidden_size: 2048,
        moe_router_topk: 8,
        vocab_size: 129280,
        mtp_num_layers: 1,
      },
      { mtp_layers: 1 },
    ],
  ]) {
    const { flops } = await server.ask("/training/nemo", {
      family,
      config: { gbs: 8, enc_seq_len: 4096, ...config },
    });
    const { flops_per_step, conventions } = await train({ model, sequence: 4096, global_batch: 8, ...more });
    assertNear(flops_per_step, flops, 0.01, model);
    assert.equal(conventions.nemo.family, family);
    assertNear(conventions.nemo.flops_per_token * 8 * 4096, flops, 1e-9, model);
  }
});

test("a model gets the formula of its shape, or none", async () => {
  for (const [model, family] of [
    ["llama-2-7b", "llama2"],
    ["qwen3-8b", "qwen3"],
    ["gpt2", "gpt3"],
    ["kimi-k2", "deepseekv3"],
    ["nemotron-3-nano-30b-a3b", "nemotronh"],
    [{ model_type: "bert" }, "bert"],
    ["qwen3-next-80b-a3b", undefined],
    ["glm-4.5", undefined],
  ])
    assert.equal((await train({ model, sequence: 512 })).conventions.nemo?.family, family, model);
  const { conventions } = await train({ model: "gpt2", sequence: 512 });
  assert.match(conventions.nemo.warnings.join(), /counts 51200 tokens/);
});
