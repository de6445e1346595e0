// What the command line takes as a model: a checkpoint's folder, or a name on the Hub.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdirSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { bytesOf, contentOf, sharded } from "./checkpoint-files.js";
import { binary, preset, temporaryFolder } from "./harness.js";
import { NOVEL_TENSORS, TOKEN, useHub } from "./hub-stand-in.js";

const hub = await useHub({ prefix: "/mirror/hub" });
const cwd = temporaryFolder();
after(() => rmSync(cwd, { recursive: true }));

function run(words, more = {}) {
  const env = {
    ...process.env,
    XDG_DATA_HOME: cwd,
    HF_HUB_OFFLINE: "",
    HF_ENDPOINT: `${hub.url}/`,
    no_proxy: "*",
    ...more,
  };
  return new Promise((resolve) =>
    execFile(binary, words, { cwd, env }, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, stderr }),
    ),
  );
}

async function estimate(model, { flags = [], env } = {}) {
  const { status, stdout, stderr } = await run(["estimate", model, "--json", ...flags], env);
  assert.equal(status, 0, stderr);
  return { ...JSON.parse(stdout), stderr };
}

async function refuses(model, cause, env) {
  const { status, stderr } = await run(["estimate", model], env);
  assert.notEqual(status, 0, model);
  assert.match(stderr.replace(/\s+/g, " "), cause);
}

function folder(name, files) {
  mkdirSync(join(cwd, name));
  for (const [file, content] of Object.entries(files)) {
    writeFileSync(join(cwd, name, file), contentOf(content));
    if (file.endsWith(".safetensors")) truncateSync(join(cwd, name, file), 5e9);
  }
  return name;
}

const unknown = { ...preset("llama-3.1-8b"), quantization_config: { quant_method: "novel" } };

test("a folder, its config.json and any of its shards all stand for the whole checkpoint", async () => {
  const name = folder("novel", {
    "config.json": unknown,
    "tokenizer.json": "{",
    ...sharded(NOVEL_TENSORS, 3),
  });
  for (const path of [name, `${name}/config.json`, `${name}/model-00002-of-00003.safetensors`]) {
    const { model, launch } = await estimate(path);
    assert.equal(model.weight_bytes, bytesOf(NOVEL_TENSORS), path);
    assert.match(launch.command, /^vllm serve novel /);
  }
  rmSync(join(cwd, name, "model.safetensors.index.json"));
  assert.equal((await estimate(name)).model.weight_bytes, bytesOf(NOVEL_TENSORS));
});

test("a quantisation that is not understood needs --weights", async () => {
  const name = folder("bare", { "config.json": unknown });
  await refuses(name, /not understood.*Set --weights/);
  const { model, launch } = await estimate(name, { flags: ["--weights", "INT4"] });
  assert.equal(model.main_format, "uint4");
  assert.match(launch.command, /serve MODEL /);
  assert.match((await run(["inspect", name, "--weights", "fp8"])).stdout, /mostly fp8/);
});

test("an id is read from its config, its quantiser's file and its headers", async () => {
  assert.match((await estimate("Qwen/Qwen3-8B")).launch.command, /^vllm serve Qwen\/Qwen3-8B /);
  assert.equal((await estimate("team/fp8")).model.main_format, "fp8");
  hub.bytesSent = 0;
  assert.equal((await estimate("team/novel")).model.weight_bytes, bytesOf(NOVEL_TENSORS));
  assert.ok(hub.bytesSent < 1 << 20, `${hub.bytesSent} bytes were fetched`);
});

test("an address names its branch, which the command then does not pass for main", async () => {
  for (const address of [
    "huggingface.co/Qwen/Qwen3-8B",
    "https://hf.co/Qwen/Qwen3-8B/tree/main?x=1",
    `${hub.url}/Qwen/Qwen3-8B/`,
  ])
    assert.equal((await estimate(address)).model.parameters, 8190735360, address);
  const { model, launch } = await estimate("https://huggingface.co/Qwen/Qwen3-8B/blob/small/config.json");
  assert.equal(model.parameters, 596049920);
  assert.match(launch.command, /serve MODEL /);
  await refuses("hf.co/Qwen/Qwen3-8B/tree/other", /no branch or revision "other"/);
});

test("a tag picks a GGUF, whole or split, of which only the header is fetched", async () => {
  hub.bytesSent = 0;
  for (const [name, format] of Object.entries({
    ":Q4_K_M": "q4_k",
    ":q8_0": "q8_0",
    ":F16": "f16",
    "": "q4_k",
  })) {
    const { model, launch } = await estimate(`team/m-GGUF${name}`, { flags: ["--engine", "llama.cpp"] });
    assert.deepEqual([model.main_format, model.parameters], [format, 8030261248]);
    assert.match(launch.command, /^llama-server -hf team\/m-GGUF:\w+ --no-mmproj /);
  }
  assert.ok(hub.bytesSent < 6 << 20, `${hub.bytesSent} bytes were fetched`);
  assert.equal(
    (await estimate("hf.co/team/m-GGUF/blob/main/Q8_0/m-Q8_0-00002-of-00002.gguf")).model.main_format,
    "q8_0",
  );
  await refuses(
    "team/m-GGUF:Q4_K",
    /no GGUF file in Q4_K; after a colon, name one of Q8_0, BF16, F16, Q4_K_M/,
  );
});

test("a mirror that ignores ranges gives the same answers", async (t) => {
  const wanted = await estimate("team/m-GGUF:Q4_K_M");
  hub.ignoresRanges = true;
  t.after(() => (hub.ignoresRanges = false));
  assert.deepEqual(await estimate("team/m-GGUF:Q4_K_M"), wanted);
});

test("the token goes to the Hub, and not to the host that it redirects to", async () => {
  const env = { HF_TOKEN: TOKEN };
  await refuses("team/private", /not found on the Hub.*set HF_TOKEN/);
  assert.equal((await estimate("team/private", { env })).model.parameters, 14659507200);
  hub.requests.length = hub.storeRequests.length = 0;
  await estimate("team/novel", { env });
  const sent = (requests) => [...new Set(requests.map(({ headers }) => headers.authorization))];
  assert.deepEqual([sent(hub.requests), sent(hub.storeRequests)], [[`Bearer ${TOKEN}`], [undefined]]);
  await refuses("team/private", /^(?!.*secret).*HF_TOKEN must be one word/, { HF_TOKEN: `${TOKEN}\r\nX: y` });
});

test("each failure has its own message, and a preset serves for its gated repository", async () => {
  await refuses("team/gated", /gated: accept its terms/);
  await refuses("team/busy", /status 503/);
  await refuses("team/empty", /no config.json and no GGUF file/);
  await refuses("team/fp8", /HF_ENDPOINT must be/, { HF_ENDPOINT: "file:///" });
  const { model, stderr } = await estimate("meta-llama/Llama-3.1-8B-Instruct");
  assert.equal(model.name, "Llama 3.1 8B");
  assert.match(stderr.replace(/\s+/g, " "), /gated.*preset llama-3.1-8b is used/);

  hub.requests.length = 0;
  await refuses("team/fp8", /HF_HUB_OFFLINE/, { HF_HUB_OFFLINE: "1" });
  await refuses(`${folder("mine", {})}/typo`, /not a preset, a file/);
  assert.deepEqual(hub.requests, []);
});
