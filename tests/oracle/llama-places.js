// Gives the commands that pertoken chooses for home machines to the real llama.cpp, and records the MiB of weights
// and of cache in each place. Three of its RPC servers on loopback stand for the cards, and allocate nothing.
// They must be made to take uploads as CUDA does, since no real card is used. It fails if a command would not fit.
// Usage: node tests/oracle/llama-places.js PATH/TO/llama-fit-params HOST:PORT,HOST:PORT,HOST:PORT > tests/data/llama-places.json
import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";

import { FILES } from "../api/gguf-files.js";
import { Server, temporaryFolder } from "../api/harness.js";
import { flagsOf, writeSparse } from "./llama-files.js";

const MIB = 2 ** 20;
const COMMON = { weights: "f16", multimodal: false, host: "desktop-ddr5-6000", host_memory_gib: 2048 };
const MACHINES = [
  { hardware: "rtx-4060", context: 8192 },
  { hardware: "rtx-4090", context: 32768, prompt_tokens: 8192 },
  { hardware: "rtx-3060", other_gpus: ["rtx-5090"], context: 16384, kv: "q8_0" },
  { hardware: "rtx-3090", pipeline_parallel: 2, other_gpus: ["p40"], context: 8192, batch: 4 },
  { hardware: "rtx-pro-6000", other_gpus: ["rtx-a6000"], tensor_split: [0.7, 0.3], context: 4096 },
];
const [program, endpoints] = process.argv.slice(2);
const folder = temporaryFolder();
const path = join(folder, "model.gguf");
const server = await new Server().start();

/** The MiB of weights, cache and buffers on each card, and then on the host. */
function allocate(launch, cards) {
  const rpc = ["--rpc", endpoints.split(",").slice(0, cards).join()];
  const run = spawnSync(program, ["-m", path, ...rpc, ...flagsOf(launch), "--fit-print", "on"], {
    encoding: "utf8",
  });
  const rows = [...run.stdout.matchAll(/^\S+ (\d+) (\d+) (\d+)/gm)];
  if (!rows.length) console.error(`${launch.command} was not loaded: ${run.stderr.slice(-600)}`);
  return rows.map((row) => row.slice(1).map(Number));
}

const cases = [];
for (const [model, file] of Object.entries(FILES)) {
  writeSparse(path, file, (await server.ask("/estimate", { model })).model);
  for (const machine of MACHINES) {
    const asked = { model, ...COMMON, ...machine };
    const { launch, memory, offload, scenario } = await server.ask("/estimate", asked);
    if (!memory.fits) continue;
    const places = allocate(launch, scenario.devices);
    if (!places.length) continue;
    const spare = places.map(([weights, cache, buffers], index) => {
      const { budget_bytes, overhead_bytes } = memory.places[index];
      return Math.round((budget_bytes - overhead_bytes) / MIB - weights - cache - buffers);
    });
    console.error(`${model} ${flagsOf(launch).join(" ")}: MiB to spare ${spare.slice(0, -1).join(", ")}`);
    if (spare.some((mib) => mib < 0)) process.exitCode = 1;
    const { gpu_layers, cpu_moe_layers, chunk_tokens, tensor_split } = offload;
    const pinned = { ...asked, gpu_layers, cpu_moe_layers, chunk_tokens, tensor_split };
    cases.push(JSON.stringify({ scenario: pinned, mib: places.map((place) => place.slice(0, 2)) }));
  }
}
await server.stop();
rmSync(folder, { recursive: true });
console.log(`[\n  ${cases.join(",\n  ")}\n]`);
