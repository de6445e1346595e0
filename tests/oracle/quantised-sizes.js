// Asks llama.cpp how large each test model is in each of its mixes. The files are sparse: only a header is written.
// Usage: node tests/oracle/quantised-sizes.js PATH/TO/llama-quantize > tests/data/quantised-mib.json
import { spawnSync } from "node:child_process";
import { rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { FILES, tensorBytes, writeHeader } from "../api/gguf-files.js";
import { temporaryFolder } from "../api/harness.js";

const MIXES =
  `q8_0 q6_k q5_k_m q5_k_s q5_1 q5_0 q4_k_m q4_k_s q4_1 q4_0 iq4_nl iq4_xs q3_k_l q3_k_m q3_k_s q2_k
  iq3_m iq3_s iq3_xs`.split(/\s+/);
const WITH_IMPORTANCE = "iq3_xxs q2_k_s iq2_m iq2_s iq2_xs iq2_xxs iq1_m iq1_s".split(" ");
const folder = temporaryFolder();
const path = join(folder, "model.gguf");

// A dry run only asks whether there is an importance matrix, so this has one entry, "x", of one value.
const importance = join(folder, "imatrix.dat");
const words = (...numbers) => Buffer.from(Int32Array.from(numbers).buffer);
writeFileSync(importance, Buffer.concat([words(1, 1), Buffer.from("x"), words(1, 1, 0)]));

const lines = Object.entries(FILES).map(([id, file]) => {
  const header = writeHeader(file);
  writeFileSync(path, header);
  truncateSync(
    path,
    file.tensors.reduce((size, tensor) => size + tensorBytes(tensor) + 32, header.length + 32),
  );
  const sizes = [...MIXES, ...WITH_IMPORTANCE].map((mix) => {
    const flags = WITH_IMPORTANCE.includes(mix) ? ["--imatrix", importance] : [];
    const { stderr } = spawnSync(process.argv[2], ["--dry-run", ...flags, path, mix], { encoding: "utf8" });
    const [, mib] = /quant size\s*=\s*([\d.]+) MiB/.exec(stderr) ?? [];
    if (!mib) throw new Error(stderr.slice(-600));
    return [mix, Number(mib)];
  });
  return `  "${id}": ${JSON.stringify(Object.fromEntries(sizes))}`;
});
rmSync(folder, { recursive: true });
console.log(`{\n${lines.join(",\n")}\n}`);
