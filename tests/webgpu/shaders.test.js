// The shaders in Chromium's own WebGPU. C lays out the same cases as for the native host, and checks the outputs.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { test } from "node:test";

import { hasEnded, until } from "../api/benchmarks-helpers.js";
import { binary, useServer } from "../api/harness.js";
import { useBrowser } from "../web/harness.js";

const server = useServer();
const open = useBrowser();

async function openHost() {
  const { describeAdapter, findAdapter, openDevice } = await import("./js/gpu/adapter.js");
  const { runPlan } = await import("./js/gpu/run.js");
  const adapter = await findAdapter();
  const device = await openDevice(adapter);
  globalThis.run = async (plan) => (await runPlan(device, JSON.parse(plan))).base64;
  return describeAdapter(adapter);
}

test("every shader matches the reference in a browser", async (t) => {
  const page = await open(t, server.url);
  const adapter = await page.evaluate(openHost);
  const cases = spawn(join(dirname(binary), "tests/unit/webgpu_piped"), [JSON.stringify(adapter)]);
  t.after(() => cases.kill());
  const ended = Promise.all([once(cases, "exit"), text(cases.stderr)]);
  const directives = new Set();
  for await (const plan of createInterface({ input: cases.stdout })) {
    for (const [, name] of plan.matchAll(/enable (\w+);/g)) directives.add(name);
    const output = await page.evaluate((json) => globalThis.run(json), plan);
    cases.stdin.write(Buffer.from(output, "base64"));
  }
  const [[status], complaint] = await ended;
  assert.equal(status, 0, complaint);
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
