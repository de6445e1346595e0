// Asks llama.cpp how large each test model is in each of its mixes. The files are sparse: only a header is written.
// Usage: node tests/oracle/quantised-sizes.js PATH/TO/llama-quantize > tests/data/quantised-mib.json
import { spawnSync } from "node:child_process";
import { rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { FILES, tensorBytes, writeHeader } from "../api/gguf-files.js";
import { temporaryFolder } from "../api/harness.js";

const MIXES =
  "q8_0 q6_k q5_k_m q5_k_s q5_1 q5_0 q4_k_m q4_k_s q4_1 q4_0 iq4_nl iq4_xs q3_k_l q3_k_m q3_k_s q2_k".split(
    " ",
  );
const folder = temporaryFolder();
const path = join(folder, "model.gguf");

const lines = Object.entries(FILES).map(([id, file]) => {
  const header = writeHeader(file);
  writeFileSync(path, header);
  truncateSync(
    path,
    file.tensors.reduce((size, tensor) => size + tensorBytes(tensor) + 32, header.length + 32),
  );
  const sizes = MIXES.map((mix) => {
    const { stderr } = spawnSync(process.argv[2], ["--dry-run", path, mix], { encoding: "utf8" });
    const [, mib] = /quant size\s*=\s*([\d.]+) MiB/.exec(stderr) ?? [];
    if (!mib) throw new Error(stderr.slice(-600));
    return [mix, Number(mib)];
  });
  return `  "${id}": ${JSON.stringify(Object.fromEntries(sizes))}`;
});
rmSync(folder, { recursive: true });
console.log(`{\n${lines.join(",\n")}\n}`);
