// A stand-in for the Hugging Face Hub on loopback. Like the real one, it sends large files on to another host.
import { once } from "node:events";
import { createServer } from "node:http";
import { after } from "node:test";

import { contentOf, llamaTensors, novel, sharded } from "./checkpoint-files.js";
import { FILES, split, writeHeader } from "./gguf-files.js";
import { preset } from "./harness.js";

export const TOKEN = "hf_secret";
export const NOVEL_TENSORS = llamaTensors(novel);
const WEIGHT_BYTES = 1 << 30;
const CORS = { "Access-Control-Allow-Origin": "*", "Access-Control-Expose-Headers": "X-Error-Code" };

const llama = FILES["llama-3.1-8b"];
const storedAs = (type) => ({
  ...llama,
  tensors: llama.tensors.map((t) => (t.type === "f16" ? { ...t, type } : t)),
});
const [first, second] = split(storedAs("q8_0"), 2).map((part) => writeHeader(part));
const chatty = { ...storedAs("q4_k"), metadata: { tokenizer: "x".repeat(3 << 19), ...llama.metadata } };

/** Files by "id@revision". */
const REPOSITORIES = {
  "Qwen/Qwen3-8B@main": { "config.json": preset("qwen3-8b") },
  "Qwen/Qwen3-8B@small": { "config.json": preset("qwen3-0.6b") },
  "team/private@main": { "config.json": preset("phi-4") },
  "team/fp8@main": {
    "config.json": preset("llama-3.1-70b"),
    "hf_quant_config.json": { quantization: { quant_algo: "FP8" } },
  },
  "team/novel@main": {
    "config.json": { ...preset("llama-3.1-8b"), quantization_config: { quant_method: "novel" } },
    ...sharded(NOVEL_TENSORS, 12),
  },
  "team/m-GGUF@main": {
    "config.json": { model_type: "llama" },
    "m-Q4_K_M.gguf": writeHeader(chatty),
    "m-BF16.gguf": writeHeader(storedAs("q6_k")),
    "m-F16.gguf": writeHeader(llama),
    "mmproj-F16.gguf": "",
    "Q8_0/m-Q8_0-00001-of-00002.gguf": first,
    "Q8_0/m-Q8_0-00002-of-00002.gguf": second,
  },
  "team/empty@main": { "README.md": "" },
};

async function listen(answer) {
  const server = createServer(answer).listen(0, "127.0.0.1");
  await once(server, "listening");
  after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** A header is followed by a GiB of weights, of which a bounded part is ever sent. */
function sendStart(request, reply, header, hub) {
  const [, from = 0, to = WEIGHT_BYTES] =
    (!hub.ignoresRanges && /(\d+)-(\d+)/.exec(request.headers.range)) || [];
  const body = Buffer.alloc(Math.min(Number(to) + 1, 32 << 20));
  header.copy(body);
  hub.bytesSent += body.length - from;
  reply.writeHead(to === WEIGHT_BYTES ? 200 : 206, CORS).end(body.subarray(Number(from)));
}

/** `prefix` is a path that the Hub lies under. A page's policy lets it reach only the Hub's own host. */
export async function useHub({ prefix = "", redirects = true } = {}) {
  const hub = { requests: [], storeRequests: [], bytesSent: 0, ignoresRanges: false };
  const store = await listen((request, reply) => {
    hub.storeRequests.push(request);
    const { repository, name } = Object.fromEntries(new URL(request.url, store).searchParams);
    sendStart(request, reply, REPOSITORIES[repository][name], hub);
  });
  const origin = await listen((request, reply) => {
    hub.requests.push(request);
    const fail = (status, code = "") => reply.writeHead(status, { ...CORS, "X-Error-Code": code }).end();
    const path = request.url.startsWith(`${prefix}/`)
      ? decodeURIComponent(request.url.slice(prefix.length))
      : "";
    const [, id, revision = "main", name] =
      /^\/api\/models\/([^/]+\/[^/]+)(?:\/revision\/(.*))?$/.exec(path) ??
      /^\/(.*?)\/resolve\/([^/]+)\/(.*)$/.exec(path) ??
      [];
    const repository = `${id}@${revision}`;
    const files = REPOSITORIES[repository];
    if (id === "team/busy") return fail(503);
    if (/gated|^meta-llama/.test(id)) return fail(401, "GatedRepo");
    if (
      !REPOSITORIES[`${id}@main`] ||
      (id === "team/private" && request.headers.authorization !== `Bearer ${TOKEN}`)
    )
      return fail(401);
    if (!files) return fail(404, "RevisionNotFound");
    if (!name)
      return reply.writeHead(200, CORS).end(
        contentOf({
          siblings: Object.keys(files)
            .sort()
            .map((rfilename) => ({ rfilename })),
        }),
      );
    if (!(name in files)) return fail(404, "EntryNotFound");
    if (!Buffer.isBuffer(files[name])) return reply.writeHead(200, CORS).end(contentOf(files[name]));
    if (!redirects) return sendStart(request, reply, files[name], hub);
    reply.writeHead(302, { Location: `${store}/?${new URLSearchParams({ repository, name })}` }).end();
  });
  return Object.assign(hub, { url: origin + prefix });
}
