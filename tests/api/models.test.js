// Counts against transformers' own, from tests/oracle/make_cases.py.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { preset, useServer } from "./harness.js";

const server = useServer();
const cases = readFileSync(new URL("../data/model-counts.jsonl", import.meta.url), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));
const nameOf = ({ model }) => model.model_type ?? model;
const warningsOf = async (model) => (await server.ask("/models/inspect", model)).warnings.join("\n");

for (const name of new Set(cases.map(nameOf)))
  test(`${name} has transformers' counts, and its spec gives the same answers`, async () => {
    for (const { model, context, ...wanted } of cases.filter((one) => nameOf(one) === name)) {
      const reply = await server.ask("/estimate", { model, context, kv: "f16" });
      const { parameters, active_parameters } = reply.model;
      const got = {
        parameters,
        active_parameters,
        linear_flops: reply.decode.linear_flops,
        kv_elements: reply.memory.kv_bytes / 2,
      };
      assert.deepEqual(got, wanted, JSON.stringify(model));

      const { spec } = await server.ask("/models/inspect", model.model_type ? model : preset(model));
      assert.deepEqual(await server.ask("/estimate", { model: spec, context, kv: "f16" }), reply);
    }
  });

test("every preset and every family is among the cases", async () => {
  const { models, families } = await server.ask("/models");
  const names = new Set(cases.map((one) => nameOf(one).replace(/_text$/, "")));
  // These are read as presets, or transformers has no class for them: see families.test.js.
  const elsewhere =
    `kimi-k3 mimo nanbeige mllama nemotron-nas mimo_v2 bailing_moe step3p5 mistral_params kimi_k2
    kimi_k25 deepseek_ref minimax_m3 kimi_k3`.split(/\s+/);
  const encoders = ["bert", "vit", "clip_vision_model", "clip", "clip_text_model"];
  assert.deepEqual(
    [...models.map(({ id }) => id), ...families].filter((name) => !names.has(name)),
    [...elsewhere, ...encoders],
  );
});

test("the reply gives each size that an override can change", async () => {
  const sizes = { window: 512, mlp_width: 4096, expert_width: 1024 };
  const ask = async (overrides) =>
    (await server.ask("/estimate", { model: "deepseek-v2-lite", overrides })).model;
  const [own, changed] = [await ask({}), await ask(sizes)];
  const { intermediate_size, moe_intermediate_size } = preset("deepseek-v2-lite");
  assert.deepEqual(
    [own.window, own.mlp_width, own.expert_width],
    [0, intermediate_size, moe_intermediate_size],
  );
  for (const [name, size] of Object.entries(sizes)) assert.equal(changed[name], size);
});

test("a wrapper takes its decoder's family and its own tying", async () => {
  const parametersOf = async (model) => (await server.ask("/models/inspect", model)).model.parameters;
  assert.equal(
    await parametersOf({ model_type: "kimi_k25", text_config: preset("kimi-k2") }),
    await parametersOf(preset("kimi-k2")),
  );
  const llava = { model_type: "llava", text_config: preset("qwen2.5-7b"), vision_config: { hidden_size: 1 } };
  assert.equal(await parametersOf(llava), 7615616512);
  assert.equal(await parametersOf({ ...llava, tie_word_embeddings: true }), 7615616512 - 152064 * 3584);
  assert.match(await warningsOf(llava), /tower's sizes, so its memory is left out/);
});

test("defaults, ignored keys and parts left out are said aloud", async () => {
  assert.equal(await warningsOf(preset("llama-3.1-8b")), "");
  assert.match(
    await warningsOf({ model_type: "llama", vocab_size: 5 }),
    /hidden_size 4096, num_hidden_layers 32/,
  );
  assert.match(await warningsOf({ model_type: "mpt", expansion_ratio: 2 }), /expansion_ratio is 2/);
  assert.match(await warningsOf(preset("deepseek-v3")), /Multi-token-prediction/);
  await server.refuses(
    "/models/inspect",
    { model_type: "gemma3_text", use_bidirectional_attention: true },
    /encoder/,
  );
  await server.refuses(
    "/models/inspect",
    { model_type: "paligemma", text_config: { model_type: "gemma" } },
    /"paligemma".*text_config is: send that alone/,
  );
});

test("recurrent layers keep an f32 state and the convolution's last inputs, whatever the context", async () => {
  const stateOf = async (model, context) =>
    (await server.ask("/estimate", { model, batch: 4, context })).memory.state_bytes;
  assert.equal(await stateOf("qwen3.5-27b", 10), 4 * 48 * 4 * (48 * 128 * 128 + 3 * 10240));
  assert.equal(
    await stateOf("nemotron-3-nano-30b-a3b", 1e6),
    4 * 23 * 4 * (64 * 64 * 128 + 3 * (4096 + 2048)),
  );
  const { memory } = await server.ask("/estimate", { model: { model_type: "mamba" } });
  assert.equal(memory.state_bytes, 32 * 4 * 1536 * (16 + 3));
  assert.deepEqual([memory.max_batch_limited_by, memory.max_context_limited_by], ["state", "none"]);
});

test("latent attention is absorbed in decode and expanded in prefill; an indexer limits what is read", async () => {
  const scenario = { context: 5000, prompt_tokens: 100 };
  const { decode, prefill } = await server.ask("/estimate", { model: "deepseek-v3", ...scenario });
  assert.equal(decode.attention_flops, 61 * 5000 * 2 * 128 * (576 + 512));
  assert.equal(prefill.attention_flops, 61 * 5050 * 2 * 128 * (192 + 128));
  const sparse = await server.ask("/estimate", { model: "deepseek-v3.2", ...scenario });
  assert.equal(sparse.decode.kv_bytes, 61 * 2 * (2048 * 576 + 5000 * 128));
});

test("a step reads the experts that its tokens are expected to touch", async () => {
  for (const batch of [1, 16, 4096]) {
    const { decode } = await server.ask("/estimate", { model: "qwen3-30b-a3b", batch });
    const wanted = 48 * 128 * (1 - (1 - 8 / 128) ** batch) * 2048 * 768 * 2;
    assert.equal(decode.ops.find(({ name }) => name === "expert_up").weight_bytes, Math.round(wanted));
  }
});

test("the cache's minimum stands beside what an engine reserves without window savings", async () => {
  const { memory } = await server.ask("/estimate", { model: "gpt-oss-20b", context: 8192 });
  assert.deepEqual([memory.kv_bytes, memory.kv_reserved_bytes], [12 * 2048 * (8192 + 128), 24 * 2048 * 8192]);
});

// Never edit this spec: users' links hold ones like it.
const SPEC_1 = {
  pertoken_spec: 1,
  name: "tiny",
  family: "llama",
  hidden: 64,
  vocab: 100,
  trained_context: 512,
  tied: true,
  norm: "scale",
  embedding: { kind: "embedding", format: "q8_0" },
  blocks: [
    {
      kind: "attention",
      norms: 1,
      heads: 4,
      kv_heads: 2,
      head_dim: 16,
      v_dim: 16,
      window: 8,
      format: "uint4/32",
      formats: { norm: "f32" },
    },
    { kind: "mlp", norms: 1, gated: 1, width: 128, format: "bf16" },
  ],
  layers: [
    [0, 1],
    [0, 1],
  ],
  head: { kind: "head", norms: 1, format: "q8_0", formats: { norm: "f32" } },
};

test("a spec of version 1 opens whole", async () => {
  const { model, spec } = await server.ask("/models/inspect", SPEC_1);
  assert.equal(model.parameters, 6400 + 2 * (12288 + 24576 + 128) + 64);
  assert.equal(model.weight_bytes, 6800 + 2 * ((12288 * (4 + 20 / 32)) / 8 + 256 + 2 * (24576 + 64)) + 256);
  assert.deepEqual(spec, SPEC_1);
});

test("specs that release 0.1.0 wrote, in each of its formats, give the figures that it gave", async () => {
  const lines = readFileSync(new URL("../data/specs/version-1.jsonl", import.meta.url), "utf8")
    .trim()
    .split("\n");
  for (const { spec, ...wanted } of lines.map((line) => JSON.parse(line))) {
    const { model, memory, decode } = await server.ask("/estimate", {
      model: spec,
      engine: "ideal",
      context: 5000,
    });
    const all = { ...model, ...decode, ...memory };
    assert.deepEqual(Object.fromEntries(Object.keys(wanted).map((key) => [key, all[key]])), wanted);
  }
});

test("a damaged spec is refused", async () => {
  const [attention, mlp] = SPEC_1.blocks;
  for (const [change, cause] of [
    [{ pertoken_spec: 2 }, /pertoken_spec is 2/],
    [{ layers: [[2]] }, /block is 2/],
    [{ layers: [[0, 0, 0, 0, 0]] }, /at most 4/],
    [{ blocks: [{ ...attention, kv_heads: 0 }, mlp] }, /kv_heads is 0/],
    [{ blocks: [{ ...attention, format: "q4_0/7" }, mlp] }, /no number format/],
    [{ blocks: [SPEC_1.head, mlp] }, /kind "head"/],
    [{ extra_bytes: -1e9 }, /extra_bytes/],
  ])
    await server.refuses("/models/inspect", { ...SPEC_1, ...change }, cause);
});
