// Training at the edges of its fields, and that whatever it offers works when it is asked for.
import assert from "node:assert/strict";
import { test } from "node:test";

import { assertNear, useServer } from "./harness.js";

const server = useServer();

/**
 * Puts each remedy and layout of the reply back to /training, and returns the reply.
 * @param {string} route
 * @param {object} asked
 */
async function offersWork(route, asked) {
  const reply = await server.ask(route, asked);
  const offers = [...reply.remedies, ...(reply.layouts ?? [])];
  assert.ok(offers.length, `nothing is offered for ${JSON.stringify(asked)}`);
  for (const { changes, tokens_per_s, total_bytes, forecast, memory } of offers) {
    const taken = await server.ask("/training", { ...asked, days: undefined, ...changes });
    assert.deepEqual(
      [taken.obstacles, taken.forecast.tokens_per_s, taken.memory.total_bytes],
      [[], tokens_per_s ?? forecast.tokens_per_s, total_bytes ?? memory.total_bytes],
      JSON.stringify({ asked, changes }),
    );
  }
  return reply;
}

const kindsOf = ({ remedies }) => remedies.map(({ kind }) => kind);

test("the remedies of a search with no batch do not rest on the one that it assumed", async () => {
  const asked = { model: "llama-3.1-70b", sequence: 4096, devices: 2 };
  assert.ok(kindsOf(await offersWork("/training/layouts", asked)).includes("devices"));
});

test("LoRA is offered on the weights that it would really have", async () => {
  for (const [model, hardware] of [
    ["gpt-oss-20b", "rtx-4090"],
    ["llama-3.1-70b", "h100-sxm"],
  ])
    assert.ok(kindsOf(await offersWork("/training", { model, hardware, sequence: 1024 })).includes("lora"));
});

test("a remedy leaves its stages time for the speed that was given, however that was given", async () => {
  const large = { model: "glm-4.5-air", sequence: 2, devices: 8, global_batch: 512 };
  await offersWork("/training", { ...large, mfu: 0.4 });
  const idle = { model: "llama-3.1-8b", sequence: 2048, devices: 8, pipeline_parallel: 8, global_batch: 2 };
  const { tokens_per_s, step_seconds } = await server.ask("/training", { ...idle, mfu: 0.4 });
  for (const speed of [{ mfu: 0.4 }, { tokens_per_s }, { step_seconds }]) {
    const { obstacles, remedies } = await offersWork("/training", { ...idle, ...speed });
    assert.deepEqual([obstacles[0].kind, remedies[0].kind], ["bubble", "batch"]);
    for (const { changes } of remedies)
      assertNear((await server.ask("/training", { ...idle, ...speed, ...changes })).mfu, 0.4);
  }
});

test("a search in arithmetic that the device lacks says so, and offers what it has", async () => {
  const asked = { model: "llama-3.1-8b", sequence: 4096, devices: 8, hardware: "a100-80gb-sxm" };
  const { reason, remedies } = await offersWork("/training/layouts", { ...asked, precision: "fp8" });
  assert.match(reason, /has no fp8 arithmetic/);
  assert.equal(remedies[0].changes.precision, "bf16");
  const timed = { ...asked, precision: "fp8", devices: undefined, days: 9, total_tokens: 1e9 };
  assert.equal((await server.ask("/training/layouts", timed)).reason, reason);
  const held = await offersWork("/training/layouts", { ...asked, framework: "nanotron", zero_stage: 3 });
  assert.match(held.reason, /ZeRO goes no further/);
});

test("a remedy stays within the limits of the fields", async () => {
  const run = { model: "gpt2", sequence: 64, devices: 7 };
  const reply = await offersWork("/training", {
    ...run,
    global_batch: 2 ** 24 - 2,
    micro_batch: 16,
    step_seconds: 1e-9,
  });
  assert.ok(kindsOf(reply).includes("batch"));
  await offersWork("/training", { ...run, global_batch: 1, step_seconds: 1e9 });
});

test("the largest and the smallest runs have finite figures", async () => {
  const tiny = { memory_gib: 0.001, bandwidth_gb_s: 1, tflops: { f32: 1 } };
  for (const asked of [
    { model: "deepseek-v3", sequence: 2 ** 28, devices: 2 ** 24, micro_batch: 2 ** 24, total_tokens: 1e21 },
    { model: "gpt2", sequence: 1, global_batch: 2 ** 24, total_tokens: 1, trained: "frozen" },
    { model: { model_type: "bert" }, sequence: 1, hardware: tiny },
  ]) {
    const { forecast, memory } = await server.ask("/training", asked);
    for (const [name, figure] of Object.entries({ ...forecast, ...memory }))
      assert.notEqual(figure, null, name);
    const seconds = forecast.spent.reduce((sum, part) => sum + part.seconds, 0);
    assertNear(seconds, forecast.step_seconds, 1e-9);
  }
});

test("a deadline is met with a degree that is no power of two", async () => {
  const timed = { model: "llama-3.1-8b", sequence: 6144, days: 30, total_tokens: 5e11 };
  for (const held of [{ pipeline_parallel: 3 }, { context_parallel: 6 }]) {
    const { devices, layouts } = await offersWork("/training/layouts", { ...timed, ...held });
    assert.ok(devices % 3 === 0 && layouts[0].forecast.days <= timed.days);
  }
});

test("a CPU trains as the hardware, not as a host with none", async () => {
  const [run, host] = [{ model: "gpt2", sequence: 64 }, "desktop-ddr5-6000"];
  await server.refuses(
    "/training",
    { ...run, hardware: "none", host },
    /to train on a CPU, give its host's id/,
  );
  assert.ok((await server.ask("/training", { ...run, hardware: host })).possible);
});
