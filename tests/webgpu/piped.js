// Lets tests/unit/webgpu_piped use a page as its WebGPU host.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

import { binary } from "../api/harness.js";

async function openHost() {
  const { describeAdapter, findAdapter, openDevice } = await import("./js/gpu/adapter.js");
  const { runPlan } = await import("./js/gpu/run.js");
  const adapter = await findAdapter();
  const device = await openDevice(adapter);
  globalThis.run = async (plan) => (await runPlan(device, JSON.parse(plan))).base64;
  return describeAdapter(adapter);
}

/** Fails unless all its cases are right. Returns the adapter, and the plans as JSON. */
export async function runPiped(t, page, ...options) {
  const adapter = await page.evaluate(openHost);
  const cases = spawn(join(dirname(binary), "tests/unit/webgpu_piped"), [
    JSON.stringify(adapter),
    ...options,
  ]);
  t.after(() => cases.kill());
  const ended = Promise.all([once(cases, "exit"), text(cases.stderr)]);
  const plans = [];
  for await (const plan of createInterface({ input: cases.stdout })) {
    plans.push(plan);
    const output = await page.evaluate((json) => globalThis.run(json), plan);
    cases.stdin.write(Buffer.from(output, "base64"));
  }
  const [[status], complaint] = await ended;
  assert.equal(status, 0, complaint);
  return { adapter, plans };
}
