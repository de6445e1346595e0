// The manual's text, and the files that its examples and those of --help take for granted.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { FILES, writeHeader } from "./gguf-files.js";
import { preset, root, temporaryFolder } from "./harness.js";

export const read = (page) => readFileSync(join(root, page), "utf8");

export const blocks = (page, language) =>
  [...read(page).matchAll(/^```(\w*)\n(.*?)^```/gms)]
    .filter(([, kind]) => kind === language)
    .map((match) => match[2]);

export function newcomersFolder(t) {
  const folder = temporaryFolder();
  t.after(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "config.json"), JSON.stringify(preset("llama-3.1-8b")));
  writeFileSync(join(folder, "model.gguf"), writeHeader(FILES["llama-3.1-8b"]));
  writeFileSync(join(folder, "timings.csv"), blocks("docs/calibration.md", "csv")[0]);
  return folder;
}
