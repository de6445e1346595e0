// Gives pertoken's llama-server flags to the real llama.cpp, and records the MiB of cache and state that it allocates.
// Usage: node tests/oracle/llama-caches.js PATH/TO/llama-fit-params > tests/data/llama-caches.json
import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";

import { FILES } from "../api/gguf-files.js";
import { Server, temporaryFolder } from "../api/harness.js";
import { flagsOf, writeSparse } from "./llama-files.js";

const SCENARIOS = [
  { context: 5000 },
  { context: 20000, batch: 3, kv: "q8_0", chunk_tokens: 4096 },
  { context: 700, batch: 2, flash_attention: false, chunk_tokens: 128 },
];
const folder = temporaryFolder();
const path = join(folder, "model.gguf");
const server = await new Server().start();

const cases = [];
for (const [model, file] of Object.entries(FILES)) {
  writeSparse(path, file, (await server.ask("/estimate", { model })).model);
  for (const scenario of SCENARIOS) {
    const { launch } = await server.ask("/estimate", {
      model,
      ...scenario,
      engine: "llama.cpp",
      weights: "f16",
    });
    const flags = flagsOf(launch);
    const run = spawnSync(process.argv[2], ["-m", path, ...flags, "-dev", "none", "--fit-print", "on"], {
      encoding: "utf8",
    });
    const [, mib] = /^Host \d+ (\d+)/m.exec(run.stdout) ?? [];
    if (mib) cases.push(JSON.stringify({ scenario: { model, ...scenario }, mib: Number(mib) }));
    else console.error(`${model} was not loaded: ${run.stderr.slice(-600)}`);
  }
}
await server.stop();
rmSync(folder, { recursive: true });
console.log(`[\n  ${cases.join(",\n  ")}\n]`);
