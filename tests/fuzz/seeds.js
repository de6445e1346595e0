// Writes each target's seeds and dictionary into a folder, from the presets, the tests' data and the source.
// Usage: node tests/fuzz/seeds.js FOLDER
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { tensor } from "../api/attention-helpers.js";
import { SAVED, contentOf, safetensors, sharded } from "../api/checkpoint-files.js";
import { FILES, NEWER_FILES, split, writeHeader } from "../api/gguf-files.js";
import {
  batched,
  benchCsv,
  guidellm,
  markdown,
  own,
  records,
  served,
  servedText,
} from "../api/timing-files.js";

import { LATENT, ROUTED } from "../api/token-models.js";
import { LAYOUTS, madeUp, traceFile } from "../api/traffic-files.js";

const root = fileURLToPath(new URL("../..", import.meta.url));
const read = (path) => readFileSync(join(root, path), "utf8");
const rows = (name) => read(`tests/data/${name}.jsonl`).trim().split("\n").map(JSON.parse);
const filesIn = (path) =>
  statSync(join(root, path)).isFile()
    ? [path]
    : readdirSync(join(root, path)).flatMap((name) => filesIn(`${path}/${name}`));
const utf16 = (text) => Buffer.from(`\uFEFF${text}`, "utf16le");

/** Every short word that these sources quote or declare as a field. */
function wordsIn(...paths) {
  const source = paths.flatMap(filesIn).map(read).join("\n");
  const words = source.matchAll(
    /"([\w./:-]{2,60})"|\b(?:PT_FIELD\(\w+, |(?:OPTION|ASKED|RUN|SETUP|TRACE|SIZE|FIELD|SWITCH|PEAK|OVERRIDE)\()(\w+)/g,
  );
  return [...words].map((match) => match[1] ?? match[2]).filter((word) => !word.endsWith(".h"));
}

const specOf = (...blocks) => ({
  pertoken_spec: 1,
  hidden: 256,
  vocab: 1024,
  embedding: { kind: "embedding", format: "f16" },
  head: { kind: "head", norms: 1, format: "f16" },
  blocks: blocks.map((block) => ({ norms: 1, format: "bf16", formats: { norm: "f32" }, ...block })),
  layers: Array(2).fill(blocks.map((_, i) => i)),
});
const heads = { heads: 8, kv_heads: 2, head_dim: 32, v_dim: 32 };
const recurrent = { state_dim: 16, conv_kernel: 4 };
const specs = [
  specOf({ kind: "attention", ...heads, window: 64 }, { kind: "mlp", width: 512, gated: 1 }),
  specOf(
    {
      kind: "latent_attention",
      ...heads,
      kv_rank: 64,
      rope_dim: 8,
      index_heads: 2,
      index_dim: 8,
      index_top_k: 64,
    },
    { kind: "experts", width: 64, experts: 8, top_k: 2, shared_width: 64 },
  ),
  specOf(
    { kind: "mamba", width: 512, dt_rank: 16, ...recurrent },
    { kind: "mamba2", ...heads, ...recurrent },
  ),
  specOf({ kind: "deltanet", ...heads, ...recurrent }, { kind: "layer_input", width: 16, table_rows: 1024 }),
];

function form(files) {
  const parts = Object.entries(files).flatMap(([name, file]) => [
    `--x\r\nfilename="${name}"\r\n\r\n`,
    contentOf(file),
    "\r\n",
  ]);
  return Buffer.concat([...parts, "--x--"].map((part) => Buffer.from(part)));
}

function checkpoints() {
  const { config, tensors: saved } = SAVED[0];
  const { "model.safetensors.index.json": index } = sharded(saved, 2);
  return [
    form({ "config.json": config, "model.safetensors": safetensors(saved) }),
    form({ "config.json": config, ...sharded(saved, 2) }),
    form({ "config.json": config, "model.safetensors.index.json": index }),
    form({ "config.json": config, "hf_quant_config.json": { quantization: { quant_algo: "FP8" } } }),
    ...Object.values(NEWER_FILES).flatMap((one) => one.config ?? []),
  ];
}

function configs() {
  const small = { model_type: "qwen3_moe", num_hidden_layers: 2 };
  const weights = { num_bits: 8, type: "float", strategy: "block", block_structure: [128, 128] };
  const quantised = [
    { quant_method: "gptq", bits: 4, group_size: 128, modules_to_not_convert: ["model.layers.0.mlp.gate"] },
    { quant_method: "bitsandbytes", load_in_4bit: true, llm_int8_skip_modules: ["lm_head", "*.self_attn*"] },
    {
      quant_method: "compressed-tensors",
      config_groups: { group_0: { weights, targets: ["Linear"] } },
      ignore: ["re:.*layers\\.[0-3]\\.mlp\\.(gate|up)_proj$"],
    },
    { quant_method: "gptq", bits: 4, dynamic: { "-:.*attn.*": {}, "+:.*experts\\.1\\..*": { bits: 8 } } },
    { quant_method: "auto-round", bits: 4, extra_config: { lm_head: { bits: 8, data_type: "mx_fp" } } },
    {
      quant_algo: "MIXED_PRECISION",
      quantized_layers: { "model.layers.1.mlp.experts.0": { quant_algo: "FP8" } },
    },
    {
      quant_method: "quark",
      global_quant_config: { weight: { dtype: "fp4" } },
      layer_quant_config: { "*attn*": {} },
    },
    { group_size: 64, bits: 4, "model.layers.0.mlp.gate": { bits: 8 } },
    { quant_method: "exl3", bits: 3.02 },
  ].map((quantization_config) => ({ ...small, quantization_config }));
  const encoders = ["bert", "vit", "clip"].map((model_type) => ({ model_type }));
  const counted = rows("model-counts").flatMap(({ model }) => (model.model_type ? [model] : []));
  const presets = filesIn("models").map(read);
  return [...presets, utf16(presets[0]), ...counted, ...quantised, ...encoders, ...specs, ...checkpoints()];
}

/** Four layers reach every kind of block. */
function headers() {
  const newer = [
    ...Object.values(NEWER_FILES).map(({ file }) => file),
    ...SAVED.flatMap(({ gguf }) => gguf ?? []),
  ];
  const short = [...Object.values(FILES), ...newer].map(({ metadata, tensors }) => ({
    metadata: { ...metadata, "general.name": "seed", [`${metadata["general.architecture"]}.block_count`]: 4 },
    tensors: tensors.filter(({ name }) => !/^blk\.([4-9]|\d\d)/.test(name)),
  }));
  const joined = Buffer.concat(split(short[0], 3).map((part) => writeHeader(part)));
  return [
    ...short.map((file) => writeHeader(file)),
    writeHeader(short[0], { version: 2, bigEndian: true }),
    joined,
  ];
}

function scenarios() {
  const device = { class: "nvidia-dc", memory_gib: 80, bandwidth_gb_s: 2000, tflops: { f16: 300, fp8: 600 } };
  const linked = { ...device, link_gb_s: 300, devices_per_node: 2, node_link_gb_s: 25, call_seconds: 1e-5 };
  const lengths = { prompt_tokens: 512, output_tokens: 64, cached_tokens: 128 };
  const parallel = { tensor_parallel: 2, pipeline_parallel: 2, memory_fraction: 0.8, flash_attention: true };
  const targets = { first_token_seconds: 1, per_token_seconds: 0.05 };
  const drawn = {
    requests_per_s: 5,
    requests: 20,
    length_spread: 0.5,
    prefix_hit_rate: 0.5,
    max_sequences: 8,
  };
  const savings = { optimiser: "muon", chunked_loss: true, offload: "optimiser", offload_activations: true };
  const staged = {
    pipeline_parallel: 2,
    virtual_stages: 2,
    context_parallel: 2,
    kernels: "eager",
    master_weights: false,
  };
  const step = { scope: "token", weights: "q4_k_m", kv: "q8_0", batch: 2, q_len: 3, kv_len: [64, 4096] };
  const questions = [...specs, "gpt-oss-20b"].flatMap((model) => {
    const base = { model, overrides: { layers: 4 }, hardware: linked };
    const scenario = { ...base, ...lengths, ...parallel, batch: 4, expert_parallel: 1, kv_cache: true };
    const started = { ...scenario, overrides: undefined, max_sequences: 8, multimodal: true };
    const host = { memory_gib: 32, bandwidth_gb_s: 50, cores: 8, link_gb_s: 16 };
    const home = { ...base, hardware: { ...device, memory_gib: 2 }, host, weights: "q8_0" };
    return [
      { "/estimate": { ...home, other_gpus: ["t4"], host_memory_gib: 1, explain: true } },
      {
        "/estimate": {
          ...home,
          gpu_layers: 3,
          cpu_moe_layers: 3,
          pipeline_parallel: 2,
          tensor_split: [1, 2],
        },
      },
      { "/serving": { ...home, hardware: "none", capacity: true } },
      { "/plan": { ...home, users: 2, max_devices: 2 } },
      ...["vllm", "sglang", "tensorrt-llm"].map((engine) => ({ "/estimate": { ...started, engine } })),
      { "/serving": { ...started, engine: "llama.cpp", tensor_parallel: 1, capacity: true } },
      {
        "/estimate": {
          ...scenario,
          context: 4096,
          weights: "fp8",
          kv: "q8_0",
          engine: "vllm",
          explain: true,
        },
      },
      { "/sweep": { ...scenario, sweep: { field: "context", from: 1, to: 4096, points: 3, scale: "log" } } },
      {
        "/sweep": {
          ...base,
          format: "csv",
          sweep: { field: "overrides.hidden", values: [64], detail: "full" },
        },
      },
      { "/shortlist": { ...scenario, hardware: [device, "m4-10"], weights: ["auto", "q4_k_m"] } },
      { "/serving": { ...scenario, ...targets, price_per_hour: 2, curve: false } },
      { "/serving": { ...base, ...lengths, ...drawn, arrivals: "bursty", burstiness: 2, replicas: 2 } },
      { "/plan": { ...base, ...lengths, ...targets, users: 50, max_devices: 4, limit: 3 } },
      { "/benchmarks": { ...step, model, overrides: base.overrides } },
      { "/plan": { model, prices: { l4: 1, "rtx-4090": 0.5 }, weights: ["q8_0"] } },
      {
        "/training": {
          ...{ ...base, ...parallel, sequence: 2048, document_tokens: 512, global_batch: 8, micro_batch: 2 },
          ...{ devices: 8, mfu: 0.4, total_tokens: 1e9, price_per_hour: 2, zero_stage: 1, mtp_layers: 1 },
          ...{ trained: "lora", lora_rank: 8, recompute: "full", attention: "full", curve: false },
        },
      },
      {
        "/training": {
          ...base,
          ...savings,
          host,
          sequence: 4096,
          devices: 4,
          global_batch: 3,
          step_seconds: 9,
        },
      },
      {
        "/training": {
          ...base,
          ...staged,
          sequence: 4096,
          framework: "nanotron",
          zero_stage: 3,
          precision: "fp4",
        },
      },
      { "/training/layouts": { ...base, sequence: 4096, devices: 12, global_batch: 24, limit: 3 } },
    ];
  });
  return [
    ...questions,
    ...[LATENT, ROUTED].map((model) => ({ "/benchmarks": { ...step, model, timed_layers: 2, threads: 1 } })),
    { "/benchmarks": { model: "gpt2", scope: "operator", weights: "bf16", phase: "prefill", kv_len: [64] } },
    { "/runnable": { hardware: "rtx-3060", host: "desktop-ddr4-3200", context: 2048, kv: "q8_0" } },
    { "/training": { model: "llama-3.1-8b", hardware: "rtx-3060", sequence: 2048 } },
    { "/training/layouts": { model: "llama-3.1-8b", hardware: "rtx-3060", sequence: 2048, devices: 1 } },
    {
      "/training/layouts": { model: "gpt2", sequence: 1024, days: 1, total_tokens: 1e11, price_per_hour: 2 },
    },
    { "/training/accuracy": { model: "llama-3.1-8b", hardware: "gb200", framework: "megatron" } },
    ...rows("nemo").map(({ family, config }) => ({ "/training/nemo": { family, config } })),
  ];
}

function tensors() {
  const tiles = {
    tile_queries: 2,
    tile_keys: 2,
    query_tile: 1,
    key_tile: 1,
    causal: true,
    scale: 1,
    order: 3,
  };
  const base64 = Buffer.from(Float32Array.from(tensor([4, 2]).data).buffer).toString("base64");
  const traces = [
    { ...tiles, q: tensor([4, 2]), k: tensor([4, 2], 1), v: { dims: [4, 2], base64 }, input_format: "f16" },
    {
      ...tiles,
      q_len: 5,
      kv_len: 7,
      head_dim: 2,
      v_dim: 3,
      seed: 1,
      amplitude: 2,
      exp: "taylor",
      format: "tar",
    },
  ];
  return [
    ...rows("attention").map(({ body }, i) => ({
      "/attention": { ...body, kernel: i % 2 ? "flash" : "unfused" },
    })),
    ...traces.map((trace) => ({ "/attention/trace": trace })),
  ];
}

function measurements() {
  const serving =
    "engine,batch,prompt_tokens,output_tokens,per_token_seconds,first_token_seconds\nvllm,8,512,64,0.006,0.05";
  const limits = { max_buffer_bytes: 2 ** 28, max_binding_bytes: 2 ** 27, max_groups: 65535 };
  const browser = {
    adapter: { name: "GPU", software: false, ...limits, max_workgroup_bytes: 16384, max_invocations: 256 },
    outcome: { sample_seconds: [0.01, 0.02], timestamps: true, words: [1, 2, 3, 4] },
  };
  // These time a larger model than the target's, which only its parameters and its size give away.
  const benches = [markdown, benchCsv, JSON.stringify(records.slice(0, 2)), batched].map((text) =>
    text.replaceAll("8.03 B", "1.24 B").replaceAll("8030261312", "1235814432").replaceAll("4.58", "0.75"),
  );
  const run = served({ model_id: "meta-llama/Llama-3.2-1B-FP8", mean_tpot_ms: 4, mean_itl_ms: 4 });
  const loads = [run, servedText(run), guidellm(run)];
  const european = `Title\r\n${own.replaceAll(",", ";").replaceAll(".", ",")}`;
  return [...benches, ...loads, own, european, utf16(own.replaceAll(",", "\t")), serving, browser];
}

function traces() {
  const files = Object.keys(LAYOUTS).map((layout) => traceFile(layout, madeUp(12, 5)));
  const cached = 'time_ms;prompt;output;cached;hash_ids\r\n0,5;600;9;100;"[1, 2]"\r\n';
  return [...files, utf16(files[0]), cached];
}

const formats = (...names) => names.map((name) => `server/formats/${name}`);
const api = (...names) => names.map((name) => `server/api/${name}.c`);
const modelWords = wordsIn("core/model", "core/base/format.c", ...formats("spec.c"));
const TARGETS = {
  config: [configs, [...modelWords, ...wordsIn(...formats("config"))]],
  gguf: [headers, wordsIn(...formats("gguf"))],
  scenario: [
    scenarios,
    [
      ...modelWords,
      ...wordsIn("core/cost", ...formats("profile.c", "overrides.c")),
      ...wordsIn(
        ...api("scenario", "serving_options", "axis", "home", "engines", "plan"),
        "server/api/training",
        "core/train/run.c",
        "core/train/framework.c",
        ...formats("bench_request.c"),
      ),
    ],
  ],
  tensor: [
    tensors,
    wordsIn("core/attention/trace.c", ...formats("onnx", "tensor.c", "trace.c"), ...api("attention")),
  ],
  measurement: [
    measurements,
    wordsIn(
      "core/model/quantise.c",
      ...formats("timings", "table.c"),
      "server/api/timed",
      ...api("scenario", "calibrate", "engines"),
    ),
  ],
  trace: [traces, wordsIn(...formats("traffic"))],
};

for (const [target, [makeSeeds, words]] of Object.entries(TARGETS)) {
  const folder = join(process.argv[2], target);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  makeSeeds().forEach((seed, i) =>
    writeFileSync(
      join(folder, String(i)),
      typeof seed === "string" || Buffer.isBuffer(seed) ? seed : JSON.stringify(seed),
    ),
  );
  writeFileSync(`${folder}.dict`, [...new Set(words)].map((word) => `"${word}"\n`).join(""));
}
