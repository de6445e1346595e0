// Gives pertoken's llama-server flags to the real llama.cpp, and records the MiB of cache and state that it allocates.
// Usage: node tests/oracle/llama-caches.js PATH/TO/llama-fit-params > tests/data/llama-caches.json
import { spawnSync } from "node:child_process";
import { rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { FILES, tensorBytes, writeHeader } from "../api/gguf-files.js";
import { Server, temporaryFolder } from "../api/harness.js";

const SCENARIOS = [
  { context: 5000 },
  { context: 20000, batch: 3, kv: "q8_0", chunk_tokens: 4096 },
  { context: 700, batch: 2, flash_attention: false, chunk_tokens: 128 },
];
const folder = temporaryFolder();
const path = join(folder, "model.gguf");
const server = await new Server().start();

/** The sizes that pertoken reads from the tensors' shapes, and llama.cpp from the metadata. */
function sizesOf({ vocab, mlp_width, expert_width, head_dim, blocks }) {
  const sizes = {
    vocab_size: vocab,
    feed_forward_length: mlp_width ?? expert_width,
    "attention.key_length": head_dim,
    "attention.value_length": head_dim,
  };
  if (!blocks.latent_attention) return sizes;
  const latent = { key_length: 576, value_length: 512, key_length_mla: 192, value_length_mla: 128 };
  for (const [key, size] of Object.entries(latent)) sizes[`attention.${key}`] = size;
  return { ...sizes, "rope.dimension_count": 64, leading_dense_block_count: 3 };
}

function writeSparse({ metadata, tensors }, sizes) {
  const more = Object.entries(sizes).map(([key, size]) => [
    `${metadata["general.architecture"]}.${key}`,
    size,
  ]);
  const header = writeHeader({
    metadata: { ...metadata, ...Object.fromEntries(more), "tokenizer.ggml.model": "none" },
    tensors,
  });
  writeFileSync(path, header);
  truncateSync(
    path,
    tensors.reduce((size, tensor) => size + tensorBytes(tensor) + 32, header.length + 32),
  );
}

const cases = [];
for (const [model, file] of Object.entries(FILES)) {
  writeSparse(file, sizesOf((await server.ask("/estimate", { model })).model));
  for (const scenario of SCENARIOS) {
    const { launch } = await server.ask("/estimate", {
      model,
      ...scenario,
      engine: "llama.cpp",
      weights: "f16",
    });
    const flags = launch.command.slice(launch.command.indexOf(" -c ") + 1).split(" ");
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
