// Getting models into the page: dropped or pasted configs, GGUF files, and ids from a loopback stand-in for Hugging Face.
import assert from "node:assert/strict";
import { once } from "node:events";
import { rmSync, truncateSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, test } from "node:test";

import { FILES, split, writeHeader } from "../api/gguf-files.js";
import { preset, temporaryFolder, useServer } from "../api/harness.js";
import { dropFile, expectErrors, paste, shows, useBrowser } from "./harness.js";

const ANSWERS = {
  "Qwen/Qwen3-8B": [200, {}, JSON.stringify(preset("qwen3-8b"))],
  "team/gated": [401, { "X-Error-Code": "GatedRepo" }],
  "team/only-gguf": [404, { "X-Error-Code": "EntryNotFound" }],
  "team/busy": [503, {}],
};
const hub = createServer((request, reply) => {
  const [status, headers, body] = ANSWERS[/^\/(.*)\/resolve\/main\/config.json$/.exec(request.url)?.[1]] ?? [
    401,
    {},
  ];
  reply
    .writeHead(status, {
      "Access-Control-Allow-Origin": "*",
      "Access-Control-Expose-Headers": "X-Error-Code",
      ...headers,
    })
    .end(body);
}).listen(0, "127.0.0.1");
await once(hub, "listening");
const hubUrl = `http://127.0.0.1:${hub.address().port}`;

const folder = temporaryFolder();
after(() => {
  hub.close();
  rmSync(folder, { recursive: true });
});
const server = useServer({ flags: ["--hub-url", hubUrl] });
const open = useBrowser();

function sparseFile(name, file, size) {
  const path = join(folder, name);
  writeFileSync(path, writeHeader(file));
  truncateSync(path, size);
  return path;
}

test("a dropped config.json is costed and its name stays text; a bad file keeps the model", async (t) => {
  const page = await open(t, server.url);
  expectErrors(page);
  await shows(page, "#model", "8.03B parameters");
  const name = "<img src=x> & friends";
  await dropFile(page, "config.json", JSON.stringify({ ...preset("qwen2.5-7b"), name }));
  await shows(page, "#summary .verdict", `${name} fits`);
  await dropFile(page, "config.json", "<html></html>");
  await shows(page, "#model .error", "HTML page");
  assert.equal(await page.locator("[name=model]").inputValue(), name);
});

test("a config or a hub address is pasted anywhere, and a field keeps what is meant for it", async (t) => {
  const page = await open(t, server.url);
  await shows(page, "#model", "8.03B parameters");
  await paste(page, `${hubUrl}/Qwen/Qwen3-8B`);
  await shows(page, "#model", "8.19B parameters");
  await paste(page, "a shopping list");
  await shows(page, "#model .error", "neither a config.json");

  await page.getByLabel("Batch", { exact: true }).focus();
  assert.equal(await paste(page, "16"), true);
  assert.equal(await paste(page, `\uFEFF${JSON.stringify(preset("qwen2.5-7b"), null, 2)}\r\n`), false);
  await shows(page, "#model", "7.62B parameters");
});

test("an id loads its config.json, and each failure has its own message", async (t) => {
  const page = await open(t, server.url);
  expectErrors(page, /Failed to load resource/);
  const load = async (id, outcome) => {
    await page.getByLabel("Hugging Face id").fill(id);
    await page.getByRole("button", { name: "Load" }).click();
    await shows(page, "#model", outcome);
  };
  await load(" https://huggingface.co/Qwen/Qwen3-8B/tree/main ", "8.19B parameters");
  await load("team/gated", "team/gated is gated");
  await load("team/missing", "was not found");
  await load("team/only-gguf", "has no config.json");
  await load("team/busy", "status 503");
  await load("../../etc", "looks like Qwen/Qwen3-8B");
  await page.route(`${hubUrl}/**`, (route) => route.abort());
  await load("Qwen/Qwen3-8B", "cannot be reached");
  assert.equal(await page.locator("[name=model]").inputValue(), "Qwen/Qwen3-8B");
});

test("a 40 GB GGUF costs only its header", async (t) => {
  const { metadata, tensors } = FILES["qwen3-30b-a3b"];
  const path = sparseFile(
    "big.gguf",
    { metadata: { tokenizer: "x".repeat(3 << 20), ...metadata }, tensors },
    40e9,
  );
  const page = await open(t, server.url);
  expectErrors(page);
  await page.evaluate(() => {
    const original = fetch;
    globalThis.sent = [];
    globalThis.fetch = (url, init) => (
      init?.body?.size && globalThis.sent.push(init.body.size),
      original(url, init)
    );
  });
  await page.locator("#model input[type=file]").setInputFiles(path);
  await shows(page, "#model", "30.5B parameters, 3.35B active");
  assert.deepEqual(await page.evaluate(() => globalThis.sent), [1 << 20, 4 << 20]);
});

test("a split GGUF loads from all its parts, and one part says what is missing", async (t) => {
  const paths = split(FILES["llama-3.1-70b"], 2).map((part, i) =>
    sparseFile(`m-0000${i + 1}-of-00002.gguf`, part, 1e9),
  );
  const page = await open(t, server.url);
  expectErrors(page);
  await page.locator("#model input[type=file]").setInputFiles(paths[0]);
  await shows(page, "#model .error", "part 2 is missing");
  await page.locator("#model input[type=file]").setInputFiles(paths.reverse());
  await shows(page, "#model", "70.6B parameters");
});
