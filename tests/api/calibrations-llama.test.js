// llama.cpp's benchmarks are read as they are kept, and fitted only to what ran them.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { root, useServer } from "./harness.js";
import { batched, benchCsv, calibrator, CUDA, markdown, records, table } from "./timing-files.js";

const server = useServer();
const { fit, refuses } = calibrator(server);
const CPU = { class: "cpu", memory_gib: 64, bandwidth_gb_s: 90, tflops: { f32: 2 } };
const VULKAN = (index, name, uma = 0) =>
  `ggml_vulkan: ${index} = ${name} | uma: ${uma} | fp16: 1 | warp size: 64\n`;
const RTX = "NVIDIA GeForce RTX 4090";

const jsonl = (changes, rows = records.slice(0, 2)) =>
  rows.map((row) => JSON.stringify({ ...row, backends: "CUDA", ...changes })).join("\n");

test("llama-bench's output reads the same however it was kept", async () => {
  const wanted = await fit(markdown);
  const pretty = JSON.stringify(records, null, 2);
  const [head, ...rows] = benchCsv.split("\n");
  const depths = [
    table({}),
    table({ n_ubatch: 512, mmap: 0 }, { "pp512 @ d4096": 5200, "tg128 @ d4096": 83 }),
    table({ threads: 8 }, { "pp512 @ d16384": "3,700.00", "tg128 @ d16384": "67,50" }),
  ];
  const vulkan = VULKAN(0, `${RTX} (NVIDIA)`);
  for (const [name, file] of Object.entries({
    "JSON Lines": jsonl({}, records),
    "JSON in a fence": `My runs:\n\n\`\`\`json\n${pretty}\n\`\`\`\n`,
    "JSON after a log": CUDA(RTX) + pretty,
    "JSON with a log inside, and no end": pretty.replace("[\n", `[\n${CUDA(RTX)}`).slice(0, -1),
    "lists end to end": JSON.stringify(records.slice(0, 2)) + JSON.stringify(records.slice(2)),
    "JSON with a log's prefix": jsonl({}, records).replace(/^/gm, "[12:00:01] "),
    "CSV appended with its banners": rows.map((row) => `${CUDA(RTX)}${head}\n${row}\n`).join(""),
    "grouped thousands": benchCsv.replaceAll("8030261312", "8,030,261,312").replace('"6000"', '"6,000.00"'),
    "tables with differing columns": depths.join(""),
    "another table after it": `${markdown}\n\n| GPU | GiB | W | °C | Hz | Year |\n| 4090 | 24 | 450 | 70 | 1 | 2022 |`,
    "logs appended": depths.map((text) => `${vulkan}${text}\nbuild: 1a2b3c4 (9222)\n`).join(""),
  }))
    assert.deepEqual(await fit(file), wanted, name);

  assert.deepEqual((await fit(`{"rope": ...}\n${markdown}`)).constants, wanted.constants);
  await refuses(jsonl({}).slice(0, -9), /in line 2, .* not valid JSON/);
  await refuses(table({}).replace("| 1 | tg128", "| tg128"), /line 4 lacks/);
  await refuses(jsonl({ avg_ts: null }), /in line 1, the tokens a second are missing/);
  await refuses(jsonl({ avg_ts: "1,250" }), /"1,250", which cannot be read/);
  await refuses("INSERT INTO llama_bench (avg_ns) VALUES ('1');", /SQL/);
});

test("a run with a part on the host is not fitted to a GPU alone", async () => {
  for (const [short, long, value, cause] of [
    ["dev", "devices", "none", /timings of the CPU/],
    ["backend", "backends", "BLAS", /timings of the CPU/],
    ["ngl", "n_gpu_layers", 0, /timings of the CPU/],
    ["ngl", "n_gpu_layers", 32, /only 32 of the 32 layers and the output layer.*CPU/],
    ["ot", "tensor_buft_overrides", "exps=CPU", /-ot moved tensors to the CPU/],
    ["ot", "tensor_buft_overrides", "blk\\.(1|2|3)\\.ffn=CUDA_Host", /-ot moved tensors to the CPU/],
    ["fitt", "fit_target", 1024, /may move weights to the CPU/],
    ["nkvo", "no_kv_offload", 1, /cache stayed on the CPU/],
    ["dev", "devices", "RPC0", /another host/],
    ["embd", "embeddings", 1, /embeddings/],
  ]) {
    await refuses(table({ [short]: value }), cause);
    await refuses(jsonl({ [long]: value }), cause);
  }
  await refuses(jsonl({ gpu_info: "" }), /timings of the CPU/);
  await refuses(`ggml_cuda_init: failed to initialize CUDA: no device\n${table({})}`, /timings of the CPU/);
  await refuses(`load_tensors: offloaded 20/33 layers to GPU\n${batched}`, /only 20 of the 32/);
  const large = { size: "227 GiB", params: "405.85 B" };
  await refuses(table(large), /only 99 of the 126 layers/, { model: "llama-3.1-405b" });
  await refuses(table({ ...large, ngl: -1 }), /do not fit .* on the host/, { model: "llama-3.1-405b" });

  const wanted = await fit(table({}));
  for (const changes of [
    { ngl: 33 },
    { ngl: -1 },
    { dev: "CUDA0" },
    { sm: "none" },
    { ts: "1.00" },
    { ot: "none" },
    { ncmoe: 4 },
  ])
    assert.deepEqual(await fit(table(changes)), wanted);
  const withRpc = table({ backend: "CUDA,RPC" });
  for (const footer of ["", "build: abc (5000)", "build: unknown (0)"])
    assert.match((await fit(withRpc + footer)).warnings.join(), /one host/);
  await refuses(`${withRpc}build: abc (9000)`, /another host/);
});

test("the loader's log, a cache too large and a pace too slow each show a part on the host", async () => {
  const loaded = (line) => `${CUDA(RTX)}load_tensors: offloaded 33/33 layers to GPU\n${line}\n`;
  const usual = loaded("load_tensors:   CPU_Mapped model buffer size =   281.81 MiB");
  assert.deepEqual(await fit(usual + table({})), await fit(table({})));
  for (const [file, cause] of [
    [usual.replace(" 281.81", "2048.00") + batched, /kept 2 GiB of weights on the host/],
    [loaded("llama_kv_cache:   CPU KV buffer size =  4096.00 MiB") + batched, /cache stayed on the CPU/],
    [loaded("load_tensors: RPC[lab:50052] model buffer size = 1800.00 MiB") + table({}), /another host/],
    [usual + table({}) + CUDA(RTX) + table({ ngl: 16 }), /only 16 of the 32/],
    [table({}, { tg128: 90, "tg128 @ d262144": 2 }), /this run's cache take .* on the host/],
    [table({}, { pp512: 300, tg128: 12 }), /times slower .* on the CPU/],
  ])
    await refuses(file, cause);
});

test("a model is known by its count, with any draft layer, and by whether it is a mixture", async () => {
  const air = {
    model: "glm4moe 106B.A12B Q4_K - Medium",
    size: "67.96 GiB",
    params: "110.47 B",
    backend: "Vulkan",
  };
  await fit(table(air, { tg128: 24 }), { model: "glm-4.5-air", hardware: "strix-halo" });
  const dense = table({ model: "gemma4 31B Q4_K - Medium", size: "17.05 GiB", params: "30.70 B" });
  await refuses(dense, /gemma4 31B.* is a mixture/, { model: "qwen3-30b-a3b" });
});

test("a calibration can be the start of another", async () => {
  await fit(table({}), { id: "first" });
  const { errors } = await fit(table({}), { engine: "first" });
  assert.ok(errors.before.decode.median < 0.05);
});

test("a CPU's profile takes only what the CPU timed", async () => {
  const rates = { pp512: 60, tg128: 12 };
  const { errors } = await fit(table({ dev: "none" }, rates), { hardware: CPU });
  assert.deepEqual(
    (await fit(table({ backend: "CPU", ngl: undefined }, rates), { hardware: CPU })).errors,
    errors,
  );
  await refuses(table({}, rates), /was on a GPU \(CUDA\)/, { hardware: CPU });
  const helped = await fit(table({ ngl: 0 }, rates), { hardware: CPU });
  assert.deepEqual(Object.keys(helped.errors.after), ["decode"]);
  assert.match(helped.warnings.join(), /gives prompts to the GPU/);
});

test("a run is fitted only to the device and the engine that its file names", async () => {
  const sycl = "| 0| [level_zero:gpu:0]|   Intel Arc B580 Graphics|  20.1|  160| 1024|  32| 12168M| 1.6.3|\n";
  for (const [file, cause] of [
    [jsonl({ gpu_info: "NVIDIA GeForce RTX 3090" }), /on NVIDIA GeForce RTX 3090, not on NVIDIA RTX 4090/],
    [CUDA("NVIDIA H100 80GB HBM3") + table({}), /H100/],
    [table({}) + CUDA("NVIDIA GB10"), /GB10/],
    [CUDA(RTX) + table({}) + CUDA("Tesla T4") + table({}), /line 9, .*T4/],
    [VULKAN(0, "AMD Radeon RX 7900 XTX (RADV NAVI31) (radv)") + table({ backend: "Vulkan" }), /7900 XTX/],
    [table({ backend: "SYCL" }).replace(/(?<=--: \|\n)/, sycl), /B580/],
    [`ggml_metal_device_init: GPU name:   MTL0 (Apple M4 Max)\n${batched}`, /on Apple M4 Max, not/],
    [table({ backend: "Metal,BLAS", ngl: undefined }), /Metal/],
    [table({ backend: "ROCm" }), /ROCm/],
  ])
    await refuses(file, cause);
  await refuses(jsonl({ gpu_info: "Apple M4", backends: "Metal" }), /Apple M4, not/, {
    hardware: "m4-max-40",
  });
  await refuses(table({}), /timed is llama.cpp, but the calibration is of vllm/, { engine: "vllm" });

  const slow = { pp512: 900, tg128: 50 };
  for (const [hardware, name] of Object.entries({
    "a100-80gb-sxm": "NVIDIA A100-SXM4-80GB",
    "a100-40gb-pcie": "NVIDIA A100-PCIE-40GB",
    "rtx-6000-ada": "NVIDIA RTX 6000 Ada Generation",
    "rtx-4060-ti-16gb": "NVIDIA GeForce RTX 4060 Ti",
    "rtx-pro-6000-max-q": "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition",
    "arc-b580": "Intel(R) Arc(TM) B580 Graphics (BMG G21)",
    "strix-halo": "Radeon 8060S Graphics (RADV GFX1151)",
    "m4-max-32": "Apple M4 Max",
  })) {
    const { warnings } = await fit(VULKAN(0, name) + table({ backend: "Vulkan" }, slow), { hardware });
    assert.deepEqual(warnings, [], name);
  }
  const mine = { name: "Mine", memory_gib: 24, bandwidth_gb_s: 1000, tflops: { f16: 160 } };
  assert.match((await fit(jsonl({}), { hardware: mine })).warnings.join(), /4090, which Mine is taken/);
  for (const gpu_info of ["NVIDIA Graphics Device", `${RTX} vGPU`])
    assert.match((await fit(jsonl({ gpu_info }))).warnings.join(), /which is no built-in/);
  for (const gpu_info of [
    "NVIDIA GeForce GTX 1080 Ti",
    `${RTX} Laptop GPU`,
    "llvmpipe (LLVM 15)",
    "AMD Radeon Graphics",
  ])
    await refuses(jsonl({ gpu_info, backends: "Vulkan" }), /not on NVIDIA RTX 4090/);
  await refuses(jsonl({ gpu_info: "NVIDIA L40" }), /L40, not on/, { hardware: "l40s" });
  await fit(CUDA("Radeon RX 7900 XTX") + table({}, slow), { hardware: "rx-7900-xtx" });
});

test("several GPUs are fitted as several, if they are alike", async () => {
  const one = await fit(table({}));
  const { constants } = await fit(table({ ts: "1.00/1.00" }), { pipeline_parallel: 2 });
  assert.notDeepEqual(constants, one.constants);
  assert.deepEqual((await fit(CUDA(RTX, RTX) + table({}))).constants, constants);
  assert.deepEqual((await fit(jsonl({ gpu_info: `${RTX}, ${RTX}` }))).constants, constants);
  assert.match((await fit(CUDA(RTX, RTX) + table({ sm: "row" }))).warnings.join(), /tensor_parallel of 2/);

  const unlike = CUDA("Tesla P40", RTX);
  await refuses(unlike + table({}), /between Tesla P40 and .*unlike GPUs/);
  for (const changes of [{ dev: "CUDA1" }, { sm: "none", main_gpu: 1 }, { ts: "0.00/1.00" }])
    assert.deepEqual(await fit(unlike + table(changes)), one);
  const withIntegrated = VULKAN(0, "Intel(R) UHD Graphics 770", 1) + VULKAN(1, RTX);
  assert.deepEqual(await fit(withIntegrated + table({ backend: "Vulkan" })), one);
  assert.deepEqual(
    await fit(CUDA(RTX) + VULKAN(0, `${RTX} (NVIDIA)`) + table({ backend: "CUDA,Vulkan" })),
    one,
  );
  assert.deepEqual(await fit(jsonl({ gpu_info: `${RTX}, ${RTX}`, backends: "CUDA,Vulkan" })), one);
  for (const changes of [{ ts: "3.00/1.00" }, { dev: "CUDA0/CUDA1" }])
    await refuses(table(changes), /among 2 GPUs .* set pipeline_parallel to 2/);
  await refuses(table({ sm: "row" }), /set tensor_parallel/);
  await refuses(CUDA(RTX) + table({}), /was on 1 GPU,/, { tensor_parallel: 2 });
});

test("the fit is to the bytes that the file has, whatever its label", async () => {
  // Each file is read at the speed that is forecast for q8_0, whose size is 7.95 GiB.
  const scenario = { model: "llama-3.1-8b", hardware: "rtx-4090", weights: "q8_0", context: 64 };
  const { seconds } = (await server.ask("/estimate", scenario)).decode;
  const sized = (label, gib) =>
    fit(
      table({ model: `llama 8B ${label}`, size: `${gib} GiB` }, { tg128: (7.95 / gib / seconds).toFixed(2) }),
    );
  assert.deepEqual((await sized("Q8_0", 7.95)).warnings, []);
  for (const [label, gib] of [
    ["Q8_0", 9.85],
    ["Q4_K - Medium", 7.95],
    ["unknown, may not work", 7.5],
  ]) {
    const { errors, warnings } = await sized(label, gib);
    assert.ok(errors.before.decode.median < 0.05, label);
    assert.ok(warnings.join().includes(`size is ${gib} GiB`), label);
  }
  await refuses(table({ size: "39.59 GiB" }), /39.6 GiB, .* 42.\d bits a weight/);
  const unsized = table({ model: "llama 8B Q4_K", size: undefined });
  await refuses(unsized, /neither a known format nor a size/);
  assert.deepEqual(await fit(unsized, { weights: "q4_k_m" }), await fit(table({})));

  const native = table({ model: "gpt-oss 20B F16", size: "12.83 GiB", params: "20.91 B" });
  assert.match((await fit(native, { model: "gpt-oss-20b" })).warnings.join(), /like those of mxfp4_moe/);
});

test("without a fa column, flash attention is as the build had it by default", async () => {
  const rates = { tg128: 90, "tg128 @ d16384": 60 };
  const constantsOf = async (fa, footer = "", fields = {}) =>
    (await fit(table({ fa }, rates) + footer, fields)).constants;
  const [on, off] = [await constantsOf(1), await constantsOf(0)];
  assert.notDeepEqual(on, off);
  assert.deepEqual(await constantsOf(-1), on);
  assert.deepEqual(await constantsOf(undefined), on);
  assert.deepEqual(await constantsOf(undefined, "\nbuild: aa46bda89 (9437)"), on);
  assert.deepEqual(await constantsOf(undefined, "\nbuild: 1a2b3c4 (9222)"), off);
  assert.deepEqual(await constantsOf(undefined, "\nbuild: 1a2b3c4 (1)", { flash_attention: false }), off);
});

test("llama-batched-bench gives a prefill and a decode step of each batch", async () => {
  const { constants } = await fit(
    "weights,chunk_tokens,batch,prompt_tokens,prefill_seconds,context,decode_seconds\n" +
      "q4_k_m,1024,1,512,0.064,528,0.008\nq4_k_m,1024,8,4000,4,4016,0.016",
  );
  assert.deepEqual((await fit(batched)).constants, constants);
  const narrow = "llama_kv_cache: size = 8.00 MiB (512 cells), K (q8_0): 4.00 MiB, V (q8_0): 4.00 MiB\n";
  assert.deepEqual(await fit(narrow + batched), await fit(batched, { kv: "q8_0" }));
  await refuses(batched.replace(/.*file type.*/, ""), /set weights/);
  await refuses(batched.replace("separate = 0", "separate = 1"), /one at a time/);
  const shared = await fit(batched.replace("shared = 0", "shared = 1"));
  assert.deepEqual([shared.errors.after.prefill.count, shared.errors.after.decode.count], [2, 1]);
});

// From conda-forge's build 9222, on one thread and a small model of random weights. Each run of llama-bench wrote
// two formats: -o md -oe json, and -o csv -oe jsonl.
test("the real programs' output is read, alike in each format", async () => {
  const read = (name) => readFileSync(join(root, "tests/data/llama-bench", name));
  const model = {
    model_type: "llama",
    hidden_size: 512,
    intermediate_size: 1536,
    num_hidden_layers: 4,
    num_attention_heads: 8,
    num_key_value_heads: 2,
    vocab_size: 4096,
    tie_word_embeddings: true,
  };
  const hardware = { ...CPU, bandwidth_gb_s: 20, tflops: { f32: 0.2 } };
  const errorsOf = async (name, fields) =>
    (await fit(read(name), { model, hardware, ...fields })).errors.before;
  assert.deepEqual(await errorsOf("first.md"), await errorsOf("first-json.log"));
  assert.deepEqual(await errorsOf("second.csv"), await errorsOf("second-jsonl.log"));
  for (const name of ["batched-md.log", "batched-jsonl.log"]) {
    const { decode, prefill } = await errorsOf(name, { weights: "q8_0" });
    assert.deepEqual([decode.count, prefill.count], [4, 4]);
  }
  for (const name of ["first.md", "first-json.log", "second.csv", "batched-md.log"])
    await refuses(read(name), /CPU/, { model });
});
