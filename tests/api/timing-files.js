// Timings of one machine, in each of llama-bench's formats and as a table of one's own.

/** Depth, then tokens a second in pp512 and tg128. Made up, and slower than the shipped forecast. */
const RUNS = [
  [0, 6000, 90],
  [4096, 5200, 83],
  [16384, 3700, 67.5],
];
const TESTS = RUNS.flatMap(([depth, pp, tg]) => [
  [512, 0, depth, pp],
  [0, 128, depth, tg],
]);
export const records = TESTS.map(([n_prompt, n_gen, n_depth, avg_ts]) => ({
  gpu_info: 'NVIDIA "RTX", 4090',
  model_type: "llama 8B Q4_K - Medium",
  model_n_params: 8030261312,
  type_k: "f16",
  type_v: "f16",
  n_gpu_layers: 99,
  flash_attn: true,
  n_prompt,
  n_gen,
  n_depth,
  avg_ts,
}));
const quoted = (value) => `"${String(value === true ? 1 : value).replaceAll('"', '""')}"`;
export const benchCsv = [
  Object.keys(records[0]).join(),
  ...records.map((record) => Object.values(record).map(quoted).join()),
].join("\n");
export const markdown = [
  "ggml_cuda_init: found 1 CUDA devices, as it happens:",
  "| model | size | params | backend | ngl | fa | test | t/s |",
  "| ----- | ---: | -----: | ------- | --: | -: | ---: | --: |",
  ...TESTS.map(
    ([pp, tg, depth, rate]) =>
      `| llama 8B Q4_K - Medium | 4.58 GiB | 8.03 B | CUDA | 99 | 1 | ${pp ? `pp${pp}` : `tg${tg}`}${depth ? ` @ d${depth}` : ""} | ${rate.toFixed(2)} ± 1.50 |`,
  ),
  "",
  "build: 1a2b3c4 (9222)",
].join("\n");

export const own =
  "weights,batch,context,decode_seconds\nq8_0,1,512,0.0125\nq8_0,1,16384,0.0162\nq8_0,8,4096,0.0231\n";
