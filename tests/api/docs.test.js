// Runs every example in the manual that calls pertoken or its API, and follows every link within it.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

import { blocks, newcomersFolder, read } from "./docs-helpers.js";
import { binary, root, Server } from "./harness.js";

const pages = [
  "README.md",
  ...readdirSync(join(root, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

/** Serving and fitting do not end soon, and have tests of their own. */
const isExample = (block) => /^(curl|pertoken (?!serve|fit))/m.test(block);

/** llama-bench is not ours, so a made-up table stands for it. */
const PRELUDE = `
set -euo pipefail
curl() { command curl --silent --show-error --fail-with-body --noproxy '*' --connect-to "localhost:8080:127.0.0.1:$PORT" "$@"; }
pertoken() { "$PERTOKEN" "$@"; }
llama-bench() {
  echo '| model | size | params | backend | ngl | fa | test | t/s |'
  echo '| --- | --- | --- | --- | --- | --- | --- | --- |'
  echo '| llama 8B Q4_K - Medium | 4.58 GiB | 8.03 B | CUDA | 99 | 1 | tg128 | 90.00 ± 1.50 |'
  echo '| llama 8B Q4_K - Medium | 4.58 GiB | 8.03 B | CUDA | 99 | 1 | tg128 @ d4096 | 83.00 ± 1.50 |'
}
`;

for (const page of pages.filter((name) => blocks(name, "sh").some(isExample)))
  test(`the examples of ${page} run`, async (t) => {
    const server = await new Server().start();
    t.after(() => server.stop());
    const cwd = newcomersFolder(t);
    const env = { ...process.env, PORT: server.port, PERTOKEN: binary, XDG_DATA_HOME: cwd };
    for (const block of blocks(page, "sh").filter(isExample))
      await assert.doesNotReject(
        promisify(execFile)("bash", ["-c", PRELUDE + block], { cwd, env, maxBuffer: 2 ** 26 }),
      );
  });

test("no example hides outside a sh block", () => {
  for (const page of pages)
    assert.doesNotMatch(read(page).replace(/^```sh\n.*?^```/gms, ""), /^\s*curl |^ {4}pertoken /m, page);
});

test("the manual's profile and timings are read", async (t) => {
  const server = await new Server().start();
  t.after(() => server.stop());
  const hardware = JSON.parse(blocks("docs/your-machine.md", "json")[0]);
  assert.ok((await server.ask("/estimate", { model: "gpt2", hardware })).memory.fits);
  const timings = blocks("docs/calibration.md", "csv")[0];
  const { errors } = await server.ask("/calibrations?id=mine&model=llama-3.1-8b&hardware=rtx-4090", timings);
  assert.equal(errors.after.decode.count, 2);
});

test("the README lists every page", () => {
  for (const page of pages.slice(1)) assert.ok(read("README.md").includes(`](${page}) |`), page);
});

test("links within the manual lead somewhere", () => {
  const anchors = (page) =>
    [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  for (const page of [...pages, "CHANGELOG.md"])
    for (const [, file, anchor] of read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)) {
      const target = file ? join(dirname(page), file) : page;
      assert.ok(existsSync(join(root, target)), `${page}: ${file}`);
      assert.ok(!anchor || anchors(target).includes(anchor), `${page}: ${file}#${anchor}`);
    }
});
