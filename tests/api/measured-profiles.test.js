// What a benchmark stores of its device: never the user's own figures as its own, nor what it could not trust.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { SMALL, measure, probedProfile, sharedFolder } from "./benchmarks-helpers.js";
import { assertNear, useServer } from "./harness.js";

const server = useServer();

const put = (profile) => server.ask(`/hardware/${profile.id}`, profile, "PUT");

/** A software adapter's, as release 0.1.0 stored it. */
const OLD_GPU = JSON.parse(readFileSync(new URL("../data/runs/version-1.json", import.meta.url))).run
  .hardware;

test("what the user set outlasts a probe, is marked as theirs, and is never a run's roofline", async () => {
  const probed = await probedProfile();
  const own = { name: "Under my desk", memory_gib: 999, bandwidth_gb_s: 9999 };
  const edited = await put({ ...probed, ...own });
  assert.match(edited.source, /^Measured by the probes .*; set by hand: memory_gib, bandwidth_gb_s$/);

  const { hardware } = await measure(server, { probe: true });
  const stored = await server.ask(`/hardware/${probed.id}`);
  assert.deepEqual({ ...stored, ...own }, stored);
  assert.equal(stored.source, edited.source);
  assert.equal(stored.tflops.f32, hardware.tflops.f32);
  assert.deepEqual(
    [hardware.name, hardware.bandwidth_gb_s],
    [own.name, stored.measured.probed.bandwidth_gb_s],
  );
  assert.ok(hardware.bandwidth_gb_s < own.bandwidth_gb_s);
});

test("an edit to a profile of release 0.1.0 is marked too", async () => {
  await put(OLD_GPU);
  const before = await server.ask(`/hardware/${OLD_GPU.id}`);
  assert.match(
    (await put({ ...before, id: "copy", bandwidth_gb_s: 999 })).source,
    /by hand: bandwidth_gb_s$/,
  );
  const { source, measured } = await put({ ...before, tflops: { f32: 80, f16: 160 } });
  assert.match(source, /set by hand: f32_tflops, f16_tflops$/);
  assert.equal(measured.probed.f32_tflops, OLD_GPU.tflops.f32);
});

test("limits that a timing passes are probed again, and the stored profile agrees with its yardsticks", async () => {
  const probed = await probedProfile();
  const slow = { ...probed.measured.probed, f32_tflops: 1e-7 };
  await put({ ...probed, tflops: { f32: 1e-7 }, measured: { ...probed.measured, probed: slow } });
  const { hardware, results } = await measure(server, SMALL);
  assert.deepEqual(await server.ask(`/hardware/${probed.id}`), hardware);
  assert.ok(results[0].roofline_share < 1.1);
  for (const { gb_s } of hardware.measured.flash_decode) assert.ok(gb_s < 1.1 * hardware.bandwidth_gb_s);
});

test("a timing that never steadies is reported as disturbed", async () => {
  await put(await probedProfile());
  const { disturbed, results, warnings } = await measure(server, { ...SMALL, max_disturbance: 0 });
  assert.deepEqual([disturbed, results[0].disturbed], [true, true]);
  assert.ok(results[0].disturbance >= results[0].spread);
  assert.match(warnings.join(), /1 of the 1 timings .* stayed unsteady/);
});

test("a probe that never steadies leaves no profile", async (t) => {
  const fresh = await sharedFolder(t).open();
  const { hardware, disturbed, warnings } = await measure(fresh, {
    probe: true,
    threads: 1,
    max_disturbance: 0,
  });
  assert.equal(disturbed, true);
  assert.match(warnings.join(), /stayed busy .* not stored/);
  assert.equal((await fresh.send(`/hardware/${hardware.id}`)).status, 404);
});

test("a GPU's memory is that of the built-in card of its very name, or the user's, or unknown", async () => {
  const memoryOf = async (id) => (await server.ask(`/hardware/${id}`)).memory_gib;
  for (const [name, card] of [
    ["NVIDIA GeForce RTX 4090", "rtx-4090"],
    ["AMD Radeon RX 7900 XTX (RADV NAVI31)", "rx-7900-xtx"],
    ["NVIDIA GeForce RTX 4090 Laptop GPU"],
    ["NVIDIA GeForce RTX 4060 Ti"],
    ["Apple M4 Pro"],
    ["nvidia lovelace"],
  ]) {
    await put({ ...OLD_GPU, name });
    assert.equal(await memoryOf(OLD_GPU.id), card && (await memoryOf(card)), name);
  }
  await put({ ...OLD_GPU, name: "NVIDIA GeForce RTX 4090", memory_gib: 48 });
  assert.equal(await memoryOf(OLD_GPU.id), 48);
});

test("a measured GPU is forecast as one whose datasheet has the bandwidth that its memory loses", async () => {
  const card = { memory_gib: 24, tflops: { f32: 1e6 } };
  const measured = { ...OLD_GPU, ...card, bandwidth_gb_s: 900 };
  const asked = { model: "llama-3.1-8b", weights: "q4_k_m" };
  const { scenario, decode } = await server.ask("/estimate", { ...asked, hardware: measured });
  const onPaper = await server.ask("/estimate", {
    ...asked,
    hardware: { ...card, bandwidth_gb_s: 1000 },
    engine: "llama.cpp",
  });
  assert.equal(scenario.engine, "llama.cpp");
  assertNear(decode.seconds, onPaper.decode.seconds, 1e-9);
});

test("unknown memory gives times, and no verdict on what fits", async () => {
  await put(OLD_GPU);
  const scenario = { model: "llama-3.1-8b", hardware: OLD_GPU.id };
  const { memory, decode, explanation, warnings } = await server.ask("/estimate", {
    ...scenario,
    explain: true,
  });
  assert.deepEqual(
    [memory.fits, memory.budget_bytes, memory.max_batch, memory.max_context],
    Array(4).fill(null),
  );
  assert.doesNotMatch(explanation.verdict, /\bfits on|does not fit/);
  assert.match(warnings.join(), /memory .* is not known/);
  const known = await server.ask("/estimate", { ...scenario, hardware: { ...OLD_GPU, memory_gib: 24 } });
  assert.deepEqual([decode.seconds, memory.total_bytes], [known.decode.seconds, known.memory.total_bytes]);
  const { points } = await server.ask("/sweep", { ...scenario, sweep: { values: [1] } });
  assert.equal(points[0].memory.fits, null);
  for (const route of ["/serving", "/shortlist", "/plan"])
    await server.refuses(route, scenario, /memory .* is not known/);
});
