// Overrides that change the kind of attention are held to a config.json written that way.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

import { binary, preset, useServer } from "./harness.js";

const server = useServer();
const LLAMA = preset("llama-3.1-8b");

/** All that an estimate says of costs, with every op. */
async function costsOf(model, overrides, more) {
  const asked = { model, overrides, context: 65536, prompt_tokens: 9000, batch: 2, ...more };
  const { model: shape, memory, decode, prefill, generation, fill } = await server.ask("/estimate", asked);
  return { shape: { ...shape, name: "", family: "" }, memory, decode, prefill, generation, fill };
}

const asDeepSeek = (config, changes) => ({
  ...config,
  model_type: "deepseek_v3",
  first_k_dense_replace: config.num_hidden_layers,
  num_nextn_predict_layers: 0,
  q_lora_rank: null,
  qk_nope_head_dim: 128,
  qk_rope_head_dim: 64,
  v_head_dim: 128,
  ...changes,
});

test("grouped attention made latent costs what DeepSeek's config of that shape does", async () => {
  const fp8 = { ...LLAMA, quantization_config: { quant_method: "fp8", weight_block_size: [128, 128] } };
  for (const [config, overrides, changes, more] of [
    [LLAMA, { kv_rank: 512 }, { kv_lora_rank: 512 }],
    [
      LLAMA,
      { kv_rank: 256, rope_dim: 32 },
      { kv_lora_rank: 256, qk_rope_head_dim: 32 },
      { tensor_parallel: 2 },
    ],
    [LLAMA, { kv_rank: 512, heads: 4 }, { kv_lora_rank: 512, num_attention_heads: 4 }],
    [LLAMA, { kv_rank: 512 }, { kv_lora_rank: 512 }, { hardware: "rtx-4090", weights: "q4_k_m" }],
    [preset("qwen3-8b"), { kv_rank: 512 }, { kv_lora_rank: 512 }],
    [fp8, { kv_rank: 512 }, { kv_lora_rank: 512 }],
  ])
    assert.deepEqual(
      await costsOf(config, overrides, more),
      await costsOf(asDeepSeek(config, changes), {}, more),
    );
  const { memory } = await costsOf(LLAMA, { kv_rank: 512 });
  assert.equal(memory.kv_bytes, 2 * 65536 * 32 * (512 + 64) * 2);
});

test("a latent model is resized", async () => {
  for (const config of ["deepseek-v3", "deepseek-v3.2"].map(preset))
    for (const [overrides, changes] of [
      [{ kv_rank: 256 }, { kv_lora_rank: 256 }],
      [{ rope_dim: 128 }, { qk_rope_head_dim: 128 }],
    ])
      assert.deepEqual(await costsOf(config, overrides), await costsOf({ ...config, ...changes }));
});

function withRatio(config, ratio, changes) {
  const text = config.text_config ?? config;
  const layer_types = Array.from({ length: text.num_hidden_layers }, (_, i) =>
    (i + 1) % (ratio + 1) ? "sliding_attention" : "full_attention",
  );
  const changed = { ...text, layer_types, ...changes };
  return config.text_config ? { ...config, text_config: changed } : changed;
}

test("a ratio of windowed layers costs what a config's layer_types do", async () => {
  // Gemma 4's two kinds of layer have different heads, and Llama 4's windows are chunks.
  for (const config of ["gemma-3-27b", "gemma-4-31b", "gpt-oss-20b", "llama-4-scout"].map(preset))
    for (const window_ratio of [0, 1, 3, 5])
      assert.deepEqual(
        await costsOf(config, { window_ratio }),
        await costsOf(withRatio(config, window_ratio)),
      );
  for (const [window, sliding_window] of [
    [undefined, 4096],
    [512, 512],
  ])
    assert.deepEqual(
      await costsOf(LLAMA, { window_ratio: 5, window }),
      await costsOf(withRatio(LLAMA, 5, { model_type: "ministral", sliding_window })),
    );
});

test("the ratio sweeps from 0 on a model with no window, and says which it takes", async () => {
  const asked = { model: "llama-3.1-8b", context: 65536 };
  const sweep = { field: "overrides.window_ratio", from: 0, to: 3 };
  const { points, warnings } = await server.ask("/sweep", { ...asked, sweep });
  const own = (await server.ask("/estimate", asked)).decode;
  assert.equal(points[0].decode.seconds, own.seconds);
  assert.deepEqual(
    points.map(({ decode }) => Math.round((32 * 16 * decode.kv_bytes) / own.kv_bytes)),
    [32, 16, 10, 8].map((full) => 16 * full + (32 - full)),
  );
  assert.match(warnings.join(), /no window of its own.*4096 tokens/);
});

test("where they cannot apply, the cause is named", async () => {
  const mamba = { model_type: "mamba2" };
  for (const [model, overrides, cause] of [
    [mamba, { kv_rank: 512 }, /kv_rank does not apply: .*no attention/],
    [mamba, { window_ratio: 1 }, /window_ratio does not apply: .*no attention/],
    ["gemma-3n-e4b", { kv_rank: 512 }, /earlier layer's keys/],
    ["minimax-m3", { kv_rank: 512 }, /sparse attention/],
    ["deepseek-v4-flash", { kv_rank: 512 }, /pools its keys/],
    ["deepseek-v4-flash", { window_ratio: 1 }, /pooled keys/],
    ["llama-3.1-8b", { rope_dim: 32 }, /set overrides.kv_rank too/],
    ["llama-3.1-8b", { window_ratio: 1, window: 0 }, /needs a window/],
  ])
    await server.refuses("/estimate", { model, overrides }, cause);
});

test("every preset takes each of them exactly when its estimate lists that size", async () => {
  for (const { id } of (await server.ask("/models")).models) {
    const { model } = await server.ask("/estimate", { model: id });
    for (const [name, value] of Object.entries({ kv_rank: 384, window_ratio: 1 })) {
      const changed = await (
        await server.send("/estimate", { model: id, overrides: { [name]: value } })
      ).json();
      assert.equal(changed.model?.[name], name in model ? value : undefined, `${id}: ${name}`);
    }
  }
});

test("the time to fill the context is that of so long a prompt, if the request is shorter", async () => {
  const asked = { model: "llama-3.1-8b", hardware: "rtx-4090", batch: 2 };
  const { fill, prefill } = await server.ask("/estimate", { ...asked, context: 32768, cached_tokens: 100 });
  const long = await server.ask("/estimate", { ...asked, prompt_tokens: 32768 });
  assert.deepEqual({ ...long.prefill, ...fill }, long.prefill);
  assert.deepEqual([prefill.tokens, fill.tokens, long.fill], [1024, 32768, undefined]);
});

test("the command line says what length each time is for, and beside it if it cannot run", () => {
  const run = (line) => execFileSync(binary, line.split(" "), { encoding: "utf8", stdio: "pipe" });
  const fitting = run("estimate llama-3.1-8b --hardware rtx-4090 --context 32k");
  assert.match(fitting, /^prefill +1,024 +[\d.]+ ms.*\n.*\nfill +32,768 +[\d.]+ s/m);
  assert.doesNotMatch(fitting, /if it ran/);
  const misfit = run(
    "estimate llama-3.1-70b --hardware rtx-4090 --context 32k --kv-rank 512 --window-ratio 5",
  );
  for (const line of [/^Request .* if it ran$/m, /^Fill .* if it ran$/m, /^Step .*Time if it ran/m])
    assert.match(misfit, line);
  assert.match(run("serving llama-3.1-70b --hardware rtx-4090"), /batch of 1 if it ran:/);
  assert.match(
    run("sweep llama-3.1-8b --hardware rtx-4090"),
    /^131,072 .* no +[\d.]+ ms .* 1,024 +[\d.]+ ms$/m,
  );
});
