// GGUF files of each family, against the config.json that they were made from.
import assert from "node:assert/strict";
import { test } from "node:test";

import { SAVED } from "./checkpoint-files.js";
import { FILES, NEWER_FILES, tensorBytes, writeHeader } from "./gguf-files.js";
import { assertNear, preset, useServer } from "./harness.js";

const server = useServer();
const inspect = (file) => server.ask("/models/inspect", writeHeader(file));
const estimate = (model, more) =>
  server.ask("/estimate", { model, context: 9000, kv: "f16", engine: "ideal", ...more });

/** Converters add and drop a few vectors. */
async function assertSameModel(spec, config) {
  const [got, wanted] = [await estimate(spec), await estimate(config)];
  assertNear(got.model.parameters, wanted.model.parameters, 3e-4, "parameters");
  assertNear(got.model.active_parameters, wanted.model.active_parameters, 3e-4, "active parameters");
  const figures = ({ model, memory, decode, prefill }) => [
    model.blocks,
    memory.kv_bytes,
    memory.state_bytes,
    decode.linear_flops,
    prefill.attention_flops,
  ];
  assert.deepEqual(figures(got), figures(wanted));
}

const converted = SAVED.filter(({ gguf }) => gguf);
for (const { config, gguf } of converted)
  test(`${config.model_type}, as llama-quantize wrote it, is the same model at the file's size`, async () => {
    const { model, spec, warnings } = await inspect(gguf);
    assert.deepEqual([model.weight_bytes, warnings], [gguf.bytes, []]);
    // The projection of the layers' inputs stays in 16 bits, but shares a role with matrices that do not.
    const slack = spec.blocks.some(({ kind }) => kind === "layer_input") ? 0.1 : 0.01;
    assertNear(gguf.bytes - (spec.extra_bytes ?? 0), gguf.bytes, slack, "what the blocks hold");
    await assertSameModel(spec, config.model_type === "phi3" ? { ...config, sliding_window: null } : config);
    assertNear(
      (await estimate(config, { weights: "q4_k_m" })).memory.weight_bytes,
      gguf.bytes,
      slack,
      "the mix",
    );
  });

for (const [id, { file, config = preset(id) }] of Object.entries(NEWER_FILES))
  test(`${id}, with the tensors that llama.cpp loads, is the same model`, async () => {
    const { model, spec, warnings } = await inspect(file);
    const bytes = file.tensors.reduce((sum, tensor) => sum + tensorBytes(tensor), 0);
    assert.deepEqual([model.weight_bytes, warnings], [bytes, []]);
    await assertSameModel(spec, config);
  });

test("every architecture is among those files, or differs from one only in its name", async () => {
  const files = [...converted.map(({ gguf }) => gguf), ...Object.values(NEWER_FILES).map(({ file }) => file)];
  const tested = files.map(({ metadata }) => metadata["general.architecture"]);
  const { gguf_architectures } = await server.ask("/models");
  assert.deepEqual(
    gguf_architectures.filter((name) => !tested.includes(name)),
    ["qwen2vl", "qwen3vl", "gptj", "qwen3vlmoe", "bailingmoe", "deepseek", "nemotron_h"],
  );
});

test("ggml's newer types have their sizes", async () => {
  const { metadata, tensors } = FILES["llama-3.1-8b"];
  for (const [type, bits] of Object.entries({ q1_0: 1.125, q2_0: 2.25, f8_e4m3: 8 })) {
    const { model } = await inspect({
      metadata,
      tensors: tensors.map((t) => (t.type === "f16" ? { ...t, type } : t)),
    });
    assert.equal(model.main_format, type);
    assertNear(model.bits_per_weight, bits, 2e-3);
  }
});

test("llama.cpp ignores a window that every layer has, in memory and in time", async () => {
  const windowed = { ...preset("phi-4"), sliding_window: 2047 };
  const ask = (model, engine) => estimate(model, { engine, hardware: "rtx-4090", weights: "q8_0" });
  const figures = ({ memory, decode }) => [memory.total_bytes, decode.seconds];
  assert.deepEqual(figures(await ask(windowed, "llama.cpp")), figures(await ask("phi-4", "llama.cpp")));
  assert.ok((await ask(windowed, "vllm")).decode.seconds < (await ask("phi-4", "vllm")).decode.seconds);
});
