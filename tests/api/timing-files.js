// Timings of one machine, as each benchmark tool writes them and as a table of one's own.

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

/** A table with these columns changed, added, or if undefined taken out. */
export function table(changes, rates = { pp512: 6000, tg128: 90 }) {
  const usual = { model: "llama 8B Q4_K - Medium", size: "4.58 GiB", params: "8.03 B", backend: "CUDA" };
  const columns = Object.entries({ ...usual, ngl: 99, fa: 1, ...changes }).filter(
    ([, cell]) => cell !== undefined,
  );
  const line = (cells) => `| ${cells.join(" | ")} |\n`;
  return [
    line([...columns.map(([name]) => name), "test", "t/s"]),
    line(Array(columns.length + 2).fill("--:")),
    ...Object.entries(rates).map(([name, rate]) =>
      line([...columns.map(([, cell]) => cell), name, `${rate} ± 0.5`]),
    ),
  ].join("");
}

/** The lines in which a CUDA build lists its GPUs. */
export const CUDA = (...names) =>
  names.map((name, i) => `  Device ${i}: ${name}, compute capability 8.9, VMM: yes\n`).join("");

export const own =
  "weights,batch,context,decode_seconds\nq8_0,1,512,0.0125\nq8_0,1,16384,0.0162\nq8_0,8,4096,0.0231\n";

export const batched = `print_info: file type   = Q4_K - Medium
main: n_kv_max = 65536, n_batch = 2048, n_ubatch = 1024, flash_attn = 1, is_pp_shared = 0, is_tg_separate = 0, n_gpu_layers = -1, n_threads = 8

|    PP |     TG |    B |   N_KV |   T_PP s | S_PP t/s |   T_TG s | S_TG t/s |      T s |    S t/s |
|-------|--------|------|--------|----------|----------|----------|----------|----------|----------|
|   512 |     32 |    1 |    544 |    0.064 |  8000.00 |    0.256 |   125.00 |    0.320 |  1700.00 |
|  4000 |     32 |    8 |  32256 |    4.000 |  8000.00 |    0.512 |   500.00 |    4.512 |  7148.94 |
`;

/** What `vllm bench serve` saves: 4 requests a second, each of 5.08 s. */
export const served = (changes) => ({
  backend: "vllm",
  model_id: "meta-llama/Meta-Llama-3.1-8B-Instruct",
  num_prompts: 400,
  request_rate: 4,
  max_concurrency: null,
  duration: 100,
  completed: 400,
  total_input_tokens: 400 * 300,
  total_output_tokens: 400 * 201,
  mean_ttft_ms: 80,
  mean_tpot_ms: 25,
  mean_itl_ms: 25,
  ...changes,
});

/** What it prints. */
export const servedText = (run, ...more) =>
  [
    `Namespace(backend='${run.backend}', base_model='gpt2', model='${run.model_id}', num_prompts=${run.num_prompts})`,
    `Traffic request rate: ${run.request_rate}`,
    `Maximum request concurrency: ${run.max_concurrency ?? "None"}`,
    "============ Serving Benchmark Result ============",
    `Successful requests:                     ${run.completed}     `,
    `Benchmark duration (s):                  ${run.duration.toFixed(2)}`,
    `Total input tokens:                      ${run.total_input_tokens}`,
    `Total generated tokens:                  ${run.total_output_tokens}`,
    "---------------Time to First Token----------------",
    `Mean TTFT (ms):                          ${run.mean_ttft_ms.toFixed(2)}`,
    "Median TTFT (ms):                        1.00",
    "-----Time per Output Token (excl. 1st token)------",
    `Mean TPOT (ms):                          ${run.mean_tpot_ms.toFixed(2)}`,
    ...more,
    "==================================================\n",
  ].join("\n");

/** The same run, as GuideLLM saves it. */
export function guidellm(run) {
  const mean = (value) => ({ successful: { mean: value, median: 1 } });
  const benchmark = {
    args: { strategy: { type_: "constant" } },
    worker: { backend_type: "openai_http", backend_model: run.model_id },
    request_totals: { successful: run.completed, errored: run.num_prompts - run.completed, incomplete: 2 },
    duration: run.duration,
    metrics: {
      requests_per_second: mean(run.completed / run.duration),
      prompt_token_count: mean(run.total_input_tokens / run.completed),
      output_token_count: mean(run.total_output_tokens / run.completed),
      time_to_first_token_ms: mean(run.mean_ttft_ms),
      time_per_output_token_ms: mean(2 * run.mean_tpot_ms),
      inter_token_latency_ms: mean(run.mean_tpot_ms),
    },
  };
  return { benchmarks: [benchmark] };
}

/** Fits files for Llama 3.1 8B on an RTX 4090, unless `fields` say otherwise. Each gets an id of its own. */
export function calibrator(server) {
  let count = 0;
  const route = (fields) => {
    const all = { id: `fit-${++count}`, model: "llama-3.1-8b", hardware: "rtx-4090", ...fields };
    const text = (value) => (typeof value === "object" ? JSON.stringify(value) : value);
    return `/calibrations?${new URLSearchParams(Object.entries(all).map(([key, value]) => [key, text(value)]))}`;
  };
  return {
    route,
    fit: async (file, fields) => ({ ...(await server.ask(route(fields), file)), id: "any" }),
    refuses: (file, cause, fields) => server.refuses(route(fields), file, cause),
  };
}
