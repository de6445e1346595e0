// How many devices a shortlist says that it takes, and which is the smallest, against estimates.
import assert from "node:assert/strict";
import { test } from "node:test";

import { useServer } from "./harness.js";
import { madeUpDevices } from "./work-helpers.js";

const server = useServer();
const host = "desktop-ddr5-6000";

async function fits(scenario) {
  const reply = await server.send("/estimate", scenario);
  return Boolean((await reply.json()).memory?.fits);
}

async function assertOpensAlike(scenario, found) {
  const estimate = await server.ask("/estimate", { ...scenario, ...found.changes });
  assert.deepEqual(
    [true, found.devices, found.per_token_seconds, found.total_bytes],
    [estimate.memory.fits, estimate.scenario.devices, estimate.decode.seconds, estimate.memory.total_bytes],
  );
}

test("the devices needed fit, and no split of fewer does", async () => {
  for (const [scenario, hardware] of [
    [{ model: "llama-3.1-70b", host, pipeline_parallel: 2 }, "rtx-5090"],
    [{ model: "llama-3.1-70b", weights: "fp8", context: 65536, tensor_parallel: 8 }, "l40s"],
    [{ model: "deepseek-v3", context: 32768, batch: 4 }, "h200-sxm"],
    [{ model: "qwen3-32b", engine: "sglang", draft_tokens: 2 }, "l4"],
  ]) {
    const [{ needed }] = (await server.ask("/shortlist", { ...scenario, hardware })).devices;
    assert.ok(needed.devices > 1);
    await assertOpensAlike(scenario, needed);
    for (let tensor_parallel = 1; tensor_parallel < needed.devices; tensor_parallel++)
      for (let stages = 1; tensor_parallel * stages < needed.devices; stages++) {
        const fewer = { ...scenario, hardware, host: null, tensor_parallel, pipeline_parallel: stages };
        assert.ok(!(await fits(fewer)), JSON.stringify(fewer));
      }
  }
  const { devices } = await server.ask("/shortlist", { model: "llama-3.1-70b", hardware: "m4-10" });
  assert.equal(devices[0].needed, null);
});

test("every device can be a candidate, and the smallest is the least of those that hold it", async () => {
  const profiles = (await server.ask("/hardware")).hardware;
  const hardware = profiles.map(({ id }) => id);
  for (const [scenario, isAlone] of [
    [{ model: "qwen3-32b", weights: "q4_k_m", context: 32768 }, true],
    [{ model: "llama-3.1-405b", weights: "bf16" }, false],
  ]) {
    const { devices, smallest } = await server.ask("/shortlist", { ...scenario, hardware });
    assert.equal(devices.length, hardware.length);
    const [least] = devices
      .flatMap(({ needed }) => needed ?? [])
      .sort(
        (a, b) => a.devices - b.devices || a.memory_bytes - b.memory_bytes || b.tokens_per_s - a.tokens_per_s,
      );
    assert.deepEqual(smallest, least);
    assert.equal(smallest.devices === 1, isAlone);
    await assertOpensAlike(scenario, smallest);
  }
  await server.refuses("/shortlist", { model: "gpt2", hardware: madeUpDevices(257) }, /1 to 256 devices/);
});

test("the usual formats follow those asked for, none twice", async () => {
  const tried = async (more) =>
    (await server.ask("/shortlist", { model: "qwen3-8b", hardware: "l4", ...more })).devices[0].formats
      .map(({ weights }) => weights)
      .join();
  assert.equal(await tried({ weights: "q2_k" }), "q2_k");
  assert.equal(await tried({ weights: "q2_k", usual_formats: true }), "q2_k,auto,fp8,int4");
  assert.equal(await tried({ weights: ["int4", "bf16"], usual_formats: true }), "int4,bf16,fp8");
});

test("a device that refuses the set-up is left out, unless all do", async () => {
  const split = { model: "qwen3-8b", host, pipeline_parallel: 2 };
  const { devices, left_out } = await server.ask("/shortlist", { ...split, hardware: ["none", "l4"] });
  assert.deepEqual([devices.length, left_out[0].hardware], [1, "none"]);
  await server.refuses("/shortlist", { ...split, hardware: "none" }, /must be 1/);
});

test("a shortlist gives an estimate's warnings, and what runs here keeps to the chosen weights", async () => {
  const long = { hardware: "rtx-4090", weights: "q8_0", context: 4096, prompt_tokens: 200_000 };
  const { warnings } = await server.ask("/estimate", { model: "qwen3-8b", ...long });
  assert.equal(warnings.length, 2);
  const listed = await server.ask("/shortlist", { model: "qwen3-8b", ...long });
  assert.deepEqual([listed.warnings, listed.devices[0].warnings], [warnings, warnings]);

  const here = await server.ask("/runnable", long);
  assert.match(here.warnings.join(), /whole request of 200256 tokens/);
  for (const { model, fits: runs, weights = "q8_0", context = 4096 } of here.models) {
    assert.equal(weights, "q8_0");
    assert.equal(runs, await fits({ ...long, model, context }), model);
  }
});
