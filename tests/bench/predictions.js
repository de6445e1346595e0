// How close a fresh profile's predictions come to later measurements of other shapes and lengths.
// Usage: node tests/bench/predictions.js [cpu|webgpu], on an idle machine.
import { Server } from "../api/harness.js";

const backend = process.argv[2] ?? "cpu";
const keys = backend === "cpu" ? [2048, 16384] : [512, 2048];
const decode = (q_heads, kv_heads, head_dim, kv) => ({ q_heads, kv_heads, head_dim, kv, kv_len: keys });
const prefill = (q_heads, kv_heads, head_dim, length) => ({
  q_heads,
  kv_heads,
  head_dim,
  q_len: length,
  kv_len: [length],
});
const CASES = [
  decode(32, 8, 128, "f16"),
  decode(32, 8, 128, "f32"),
  decode(32, 32, 128, "f16"),
  decode(32, 1, 128, "f16"),
  decode(64, 8, 64, "f16"),
  decode(28, 4, 128, "bf16"),
  decode(8, 4, 256, "f16"),
  decode(32, 32, 96, "f32"),
  prefill(32, 8, 128, keys[0] / 4),
  prefill(14, 2, 64, keys[0] / 2),
];

const server = await new Server().start();
const errors = [];
for (const shape of CASES) {
  const { id } = await server.ask("/benchmarks", { backend, ...shape });
  let run;
  do await new Promise((resolve) => setTimeout(resolve, 500));
  while (["queued", "running"].includes((run = await server.ask(`/benchmarks/${id}`)).status));
  const ratios = run.results.map((result) => result.predicted_seconds / result.median_seconds);
  console.log(
    Object.values(shape).join(" "),
    "predicted/measured:",
    ...ratios.map((ratio) => ratio.toFixed(2)),
    run.error ?? "",
  );
  errors.push(...ratios.map((ratio) => Math.abs(ratio - 1)));
}
await server.stop();
errors.sort((a, b) => a - b);
const percent = (error) => `${Math.round(100 * error)}%`;
console.log(
  `median error ${percent(errors[errors.length >> 1])}, largest ${percent(errors.at(-1))}; ${errors.filter((error) => error <= 0.15).length} of ${errors.length} within 15%`,
);
