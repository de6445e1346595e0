// The shaders in Chromium's own WebGPU. C lays out the same cases as for the native host, and checks the outputs.
import assert from "node:assert/strict";
import { test } from "node:test";

import { hasEnded, until } from "../api/benchmarks-helpers.js";
import { useServer } from "../api/harness.js";
import { useBrowser } from "../web/harness.js";
import { runPiped } from "./piped.js";

const server = useServer();
const open = useBrowser();

test("every shader matches the reference in a browser", async (t) => {
  const { adapter, plans } = await runPiped(t, await open(t, server.url));
  const directives = new Set(Array.from(plans.join().matchAll(/enable (\w+);/g), ([, name]) => name));
  assert.deepEqual([directives.has("subgroups"), directives.has("f16")], [adapter.subgroups, adapter.f16]);
});

/** Benchmarks a small prefill in the page, after `prepare` has run there. */
async function measurePrefill(t, prepare) {
  const page = await open(t, server.url);
  await page.evaluate(prepare);
  const { id } = await page.evaluate(async () => {
    const { startInBrowser } = await import("./js/gpu/host.js");
    return startInBrowser({ q_heads: 2, head_dim: 32, q_len: 40, kv_len: [40, 90] });
  });
  return { page, run: await until(server, `/benchmarks/${id}`, hasEnded) };
}

test("a longer context compiles nothing", async (t) => {
  const { page, run } = await measurePrefill(t, () => {
    const { createShaderModule } = GPUDevice.prototype;
    globalThis.compiled = [];
    GPUDevice.prototype.createShaderModule = function (descriptor) {
      globalThis.compiled.push(descriptor.code);
      return createShaderModule.call(this, descriptor);
    };
  });
  assert.equal(run.status, "done", run.error);
  assert.match(run.results[1].method, /^tiled prefill/);
  const compiled = await page.evaluate(() => globalThis.compiled);
  assert.equal(compiled.filter((code) => /HEAD_DIM = 32u/.test(code) && !/^enable/.test(code)).length, 1);
});

test("a lost device fails the run with its reason", async (t) => {
  const { run } = await measurePrefill(t, () => {
    const { createCommandEncoder } = GPUDevice.prototype;
    GPUDevice.prototype.createCommandEncoder = function () {
      this.destroy();
      return createCommandEncoder.call(this);
    };
  });
  assert.deepEqual([run.status, run.results], ["failed", []]);
  assert.match(run.error, /the device was lost/);
});
