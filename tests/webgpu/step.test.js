// Whole steps in Chromium's own WebGPU. C lays out the same tiny models as for the native host, and checks every node.
import assert from "node:assert/strict";
import { test } from "node:test";

import { hasEnded, UNFUSSY, until } from "../api/benchmarks-helpers.js";
import { useServer } from "../api/harness.js";
import { useBrowser } from "../web/harness.js";
import { runPiped } from "./piped.js";

const server = useServer();
const open = useBrowser();

test("every node of a step matches the reference in a browser", async (t) => {
  await runPiped(t, await open(t, server.url), "steps");
});

test("a browser times a step of 126 layers", async (t) => {
  const page = await open(t, server.url);
  const overrides = { hidden: 8, heads: 1, kv_heads: 1, head_dim: 8, mlp_width: 8, vocab: 2000 };
  const { id } = await page.evaluate(
    async (request) => (await import("./js/gpu/host.js")).startInBrowser(request),
    { ...UNFUSSY, scope: "token", model: "llama-3.1-405b", overrides, weights: "f16", kv_len: [20] },
  );
  const run = await until(server, `/benchmarks/${id}`, hasEnded);
  assert.equal(run.status, "done", run.error);
  const [{ timed_layers, max_abs_error, ops }] = run.results;
  assert.equal(timed_layers, 126);
  assert.ok(max_abs_error > 0 && ops.find(({ name }) => name === "lm_head").seconds > 0);
});
