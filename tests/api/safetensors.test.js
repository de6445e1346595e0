// A checkpoint's own files are the truth about its size.
import assert from "node:assert/strict";
import { test } from "node:test";

import { SAVED, bytesOf, form, llamaTensors, novel, safetensors, sharded, wide } from "./checkpoint-files.js";
import { assertNear, preset, useServer } from "./harness.js";

const server = useServer();
const llama = preset("llama-3.1-8b");
const unknown = { ...llama, quantization_config: { quant_method: "novel" } };
const inspect = (files) => server.ask("/models/inspect", form(files));
const refuses = (files, cause) => server.refuses("/models/inspect", form(files), cause);
const without = (files, pattern) =>
  Object.fromEntries(Object.entries(files).filter(([name]) => !pattern.test(name)));
const bytesRead = async (model, op) => {
  const { decode } = await server.ask("/estimate", { model, engine: "ideal" });
  return decode.ops.find(({ name }) => name === op).weight_bytes;
};

const isTower = ([name]) => /vision|projector|patch_merge/.test(name);

for (const { config, tensors } of SAVED)
  test(`${config.model_type}'s modules are known by the names that transformers saves`, async () => {
    const text = tensors.filter((tensor) => !isTower(tensor));
    const { model, spec } = await inspect({
      "config.json": config,
      "model.safetensors": safetensors(tensors),
    });
    assert.equal(model.weight_bytes, bytesOf(text));
    assert.equal(model.tower_parameters ?? 0, bytesOf(tensors.filter(isTower)) / 2);
    assert.ok(Math.abs(spec.extra_bytes ?? 0) < model.weight_bytes / 100);

    // Exempting each matrix by its name leaves none quantised.
    const matrices = text.filter(([name, , shape]) => shape.length > 1 && /\.\d+\./.test(name));
    const names = matrices.map(([name]) => name.replace(/\.weight$/, ""));
    const quantization_config = { quant_method: "fp8", ignored_layers: names };
    await server.refuses("/models/inspect", { ...config, quantization_config }, /leaves no module/);
  });

test("headers size any quantiser to the byte, module by module", async () => {
  const tensors = llamaTensors((name, ...shape) => (name.includes("mlp") ? novel : wide)(name, ...shape));
  const { model, spec, warnings } = await inspect({ "config.json": unknown, ...sharded(tensors, 4) });
  assert.deepEqual([model.weight_bytes, model.main_format], [bytesOf(tensors), "packed:4.5"]);
  assert.match(warnings[0], /"novel".*files' own/);
  assert.equal(await bytesRead(spec, "q_proj"), 32 * 4096 * 4096 * 2);
  assert.equal(await bytesRead(spec, "mlp_up"), (32 * 4096 * 14336 * 4.5) / 8);
});

test("they overrule the config's dtype and its exemptions, but keep its arithmetic", async () => {
  const fp8 = (name, ...shape) => [
    [`${name}.weight`, "F8_E4M3", shape],
    [`${name}.weight_scale`, "F32", []],
  ];
  const tensors = llamaTensors(fp8);
  const weights = { type: "float", num_bits: 8 };
  const quantization_config = {
    quant_method: "compressed-tensors",
    config_groups: { a: { weights } },
    ignore: ["q_proj"],
  };
  const config = { ...llama, dtype: "float32", quantization_config };
  const { model, spec, warnings } = await inspect({
    "config.json": config,
    "model.safetensors": safetensors(tensors),
  });
  assert.deepEqual([model.weight_bytes, model.main_format, warnings], [bytesOf(tensors), "fp8_a16", []]);
  assert.equal(await bytesRead(spec, "q_proj"), 32 * 4096 * 4096);
});

test("what an engine does not load is left out", async () => {
  const tensors = llamaTensors();
  const head = wide("lm_head", 128256, 4096);
  const spare = [...wide("model.layers.32.mlp.up_proj", 14336, 4096), ...wide("mtp.fc", 4096, 8192)];
  const files = {
    "config.json": llama,
    ...without(sharded([...tensors, ...spare], 3), /index/),
    "consolidated.safetensors": safetensors(tensors),
    "adapter_model.safetensors": safetensors(head),
  };
  assert.equal((await inspect(files)).model.weight_bytes, bytesOf(tensors));
  const tied = await inspect({ ...files, "config.json": { ...llama, tie_word_embeddings: true } });
  assert.equal(tied.model.weight_bytes, bytesOf(tensors) - bytesOf(head));
});

test("tensors under strange names still give the total, which is spread over the layers", async () => {
  const tensors = llamaTensors(novel).map(([, dtype, shape], i) => [`t${i}`, dtype, shape]);
  const { model, spec } = await inspect({
    "config.json": unknown,
    "model.safetensors": safetensors(tensors),
  });
  assert.equal(model.weight_bytes, bytesOf(tensors));
  assertNear(await bytesRead(spec, "mlp_up"), (32 * 4096 * 14336 * 4.5) / 8, 1e-3);
});

test("an index serves when a shard is missing, and a part of the shards is never taken for all", async () => {
  const tensors = llamaTensors(novel);
  const files = { "config.json": unknown, ...sharded(tensors, 4) };
  const pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:0\n";
  for (const some of [
    without(files, /00004-of/),
    without(files, /-of-/),
    { ...files, "model-00002-of-00004.safetensors": pointer },
  ])
    assert.equal((await inspect(some)).model.weight_bytes, bytesOf(tensors));

  await refuses(without(files, /index|00002-of/), /not understood/);
  const half = { "config.json": llama, "a.safetensors": safetensors(llamaTensors(wide, 16)) };
  const { model, warnings } = await inspect(half);
  assert.equal(model.weight_bytes, 2 * 8030261248);
  assert.match(warnings[0], /missing/);
});

test("an index's total loses its tower and its draft, and is not believed of the unquantised model", async () => {
  const own = async (id) => (await server.ask("/models/inspect", preset(id))).model;
  const withTotal = (id, total_size, weight_map) =>
    inspect({
      "config.json": preset(id),
      "model.safetensors.index.json": { metadata: { total_size }, weight_map },
    });
  const [gemma, deepseek] = [await own("gemma-3-27b"), await own("deepseek-v3")];
  const tower = { "vision_tower.x.weight": "a.safetensors" };
  const whole = gemma.weight_bytes + 2.05 * gemma.tower_parameters;
  assert.equal((await withTotal("gemma-3-27b", whole, tower)).model.weight_bytes, gemma.weight_bytes);
  assert.equal((await withTotal("gemma-3-27b", gemma.weight_bytes, {})).model.tower_parameters, undefined);

  const draft = { "model.layers.61.eh_proj.weight": "a.safetensors" };
  assert.equal((await withTotal("deepseek-v3", 688.6e9, draft)).model.weight_bytes, deepseek.weight_bytes);
  const doubled = await withTotal("deepseek-v3", 1369e9, draft);
  assert.equal(doubled.model.weight_bytes, deepseek.weight_bytes);
  assert.match(doubled.warnings.join(), /no total that can be right/);
});

test("a quantiser's own file beside the config is read", async () => {
  const config = preset("llama-3.1-70b");
  const quantization = { quant_algo: "FP8", kv_cache_quant_algo: "FP8", exclude_modules: ["lm_head"] };
  const { model, spec } = await inspect({
    "config (1).json": config,
    "hf_quant_config.json": { quantization },
  });
  assert.equal((model.weight_bytes / 2 ** 30).toFixed(1), "67.7");
  assert.ok(spec.asks_fp8_cache);
  const gptq = { bits: 4, group_size: 32, desc_act: true };
  assert.equal(
    (await inspect({ "config.json": config, "quantize_config.json": gptq })).model.main_format,
    "uint4/32",
  );

  const cacheOnly = { quantization: { quant_algo: null, kv_cache_quant_algo: "FP8" } };
  assert.equal(
    (await inspect({ "config.json": config, "hf_quant_config.json": cacheOnly })).model.main_format,
    "bf16",
  );
  await server.refuses("/models/inspect", { quantization }, /quantiser's settings.*with the config.json/);
});

test("files that are damaged, foreign or alone are refused with their cause", async () => {
  const header = safetensors(llamaTensors());
  const beside = (file) => ({ "config.json": llama, "model.safetensors": file });
  await refuses(
    beside(header.subarray(0, 999)),
    /model.safetensors is cut short: its header is the first \d+ bytes/,
  );
  await refuses(beside("<html>"), /not a safetensors file/);
  const misspelt = Buffer.from(header.toString("latin1").replace("offsets", "offsetz"), "latin1");
  await refuses(beside(misspelt), /embed_tokens.weight has no usable data_offsets/);
  await refuses(beside(safetensors(wide("x", 8, 8))), /128 bytes, which cannot be/);
  await refuses({ "model.safetensors": header }, /none of the files is a config.json/);
  await refuses(
    { "config.json": llama, "hf_quant_config.json": "{" },
    /hf_quant_config.json is not valid JSON/,
  );
  await server.refuses("/models/inspect", header, /only weights/);
  await server.refuses(
    "/models/inspect",
    '--x\r\nContent-Disposition: form-data; filename="a"\r\n\r\n{',
    /breaks off/,
  );
  await server.refuses("/models/inspect", "--x\r\nA: b\r\n\r\n{}\r\n--x--", /must be a file/);
});
