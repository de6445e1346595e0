// Getting models into the page: dropped or pasted configs, GGUF files, and ids from a loopback stand-in for Hugging Face.
import assert from "node:assert/strict";
import { mkdirSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { contentOf, sharded } from "../api/checkpoint-files.js";
import { FILES, split, writeHeader } from "../api/gguf-files.js";
import { preset, temporaryFolder, useServer } from "../api/harness.js";
import { NOVEL_TENSORS, useHub } from "../api/hub-stand-in.js";
import { dropFile, expectErrors, paste, shows, useBrowser } from "./harness.js";

const { url: hubUrl } = await useHub({ redirects: false });

const folder = temporaryFolder();
after(() => rmSync(folder, { recursive: true }));
const server = useServer({ flags: ["--hub-url", hubUrl] });
const open = useBrowser();

function sparseFile(name, file, size) {
  const path = join(folder, name);
  writeFileSync(path, writeHeader(file));
  truncateSync(path, size);
  return path;
}

test("a dropped config.json is costed and its name stays text; a bad file keeps the model", async (t) => {
  const page = await open.link(t, server.url);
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
  const page = await open.link(t, server.url);
  expectErrors(page, /Failed to load resource/);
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
  const page = await open.link(t, server.url);
  expectErrors(page, /Failed to load resource/);
  const load = async (id, outcome) => {
    await page.getByLabel("Hugging Face id").fill(id);
    await page.getByRole("button", { name: "Load" }).click();
    await shows(page, "#model", outcome);
  };
  await load(" https://huggingface.co/Qwen/Qwen3-8B/tree/main ", "8.19B parameters");
  await load("huggingface.co/Qwen/Qwen3-8B/tree/small", "596M parameters");
  await load("hf.co/Qwen/Qwen3-8B/tree/other", 'no branch or revision "other"');
  await load("team/fp8", "fp8, 8.2");
  await load("team/novel", "packed:4.5");
  await load("team/m-GGUF:q8_0", "q8_0, 8.5");
  await load("team/m-GGUF", "q4_k, 4.5");
  await load("hf.co/team/m-GGUF/blob/main/Q8_0/m-Q8_0-00002-of-00002.gguf", "q8_0, 8.5");
  await load("team/m-GGUF:Q2_K", "name one of Q8_0, BF16, F16, Q4_K_M");
  await load("meta-llama/Llama-3.1-70B-Instruct", "its preset is used");
  await load("team/gated", "team/gated is gated");
  await load("team/missing", "was not found");
  await load("team/empty", "has no config.json");
  await load("team/busy", "status 503");
  await load("../../etc", "looks like Qwen/Qwen3-8B");
  await page.route(`${hubUrl}/**`, (route) => route.abort());
  await load("team/fp8", "cannot be reached");
  assert.equal(await page.locator("[name=model]").inputValue(), "Llama 3.1 70B");
});

test("a 40 GB GGUF costs only its header", async (t) => {
  const { metadata, tensors } = FILES["qwen3-30b-a3b"];
  const path = sparseFile(
    "big.gguf",
    { metadata: { tokenizer: "x".repeat(3 << 20), ...metadata }, tensors },
    40e9,
  );
  const page = await open.link(t, server.url);
  expectErrors(page);
  await page.evaluate(() => {
    const original = fetch;
    globalThis.sent = [];
    globalThis.fetch = (url, init) => (
      init?.body?.size && globalThis.sent.push(init.body.size),
      original(url, init)
    );
  });
  await page.locator("#model [name=files]").setInputFiles(path);
  await shows(page, "#model", "30.5B parameters, 3.35B active");
  assert.deepEqual(await page.evaluate(() => globalThis.sent), [1 << 20, 4 << 20]);
});

test("a split GGUF loads from all its parts, and one part says what is missing", async (t) => {
  const paths = split(FILES["llama-3.1-70b"], 2).map((part, i) =>
    sparseFile(`m-0000${i + 1}-of-00002.gguf`, part, 1e9),
  );
  const page = await open.link(t, server.url);
  expectErrors(page);
  await page.locator("#model [name=files]").setInputFiles(paths[0]);
  await shows(page, "#model .error", "part 2 is missing");
  await page.locator("#model [name=files]").setInputFiles(paths.reverse());
  await shows(page, "#model", "70.6B parameters");
});

test("several files, or their folder, are one checkpoint, costed as it is stored", async (t) => {
  const config = { ...preset("llama-3.1-8b"), quantization_config: { quant_method: "novel" } };
  const files = { "config.json": config, "tokenizer.json": {}, ...sharded(NOVEL_TENSORS, 3) };
  const path = join(folder, "mine");
  mkdirSync(path);
  for (const [name, file] of Object.entries(files)) writeFileSync(join(path, name), contentOf(file));
  const page = await open.link(t, server.url);
  expectErrors(page);

  await shows(page, "#model .facts", "16 bits");
  await page.locator("#model [name=files]").setInputFiles(join(path, "config.json"));
  await shows(page, "body", "quantisation is not understood");
  assert.equal(await page.locator("#model .facts").isVisible(), false);
  await page.locator("select[name=weights]").selectOption("int8");
  await shows(page, "#model .facts", "int8, 9");

  await page.locator("#model [name=folder]").setInputFiles(path);
  await shows(page, "#model", "packed:4.5");
  assert.equal(await page.locator("[name=model]").inputValue(), "mine");

  const settings = {
    "hf_quant_config.json": { quantization: { quant_algo: "FP8" } },
    "config (2).json": preset("llama-3.1-70b"),
  };
  const given = Object.entries(settings).map(([name, file]) => ({
    name,
    mimeType: "",
    buffer: Buffer.from(contentOf(file)),
  }));
  await page.locator("#model [name=files]").setInputFiles(given);
  await shows(page, "#model", "fp8, 8.2");

  // A real drag, since a script cannot put a folder in one.
  const session = await page.context().newCDPSession(page);
  for (const type of ["dragEnter", "dragOver", "drop"])
    await session.send("Input.dispatchDragEvent", {
      type,
      x: 600,
      y: 300,
      data: { items: [], files: [path], dragOperationsMask: 1 },
    });
  await shows(page, "#model", "packed:4.5");
});

test("the lists find what people type", async (t) => {
  const page = await open.link(t, server.url);
  for (const [name, typed, found] of [
    ["model", "meta-llama/Llama-3.1-8B-Instruct", /^Llama 3.1 8B/],
    ["hardware", "NVIDIA GeForce RTX 4090", /^NVIDIA RTX 4090/],
    ["hardware", "MacBook Pro M4 Max", /^Apple M4 Max \(32/],
    ["hardware", "macbook", /^Apple M1 /],
  ]) {
    await page.locator(`[name=${name}]`).first().fill(typed);
    assert.match(await page.locator(`#${name}-list [role=option]`).first().innerText(), found);
  }
});
