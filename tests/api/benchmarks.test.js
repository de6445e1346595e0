// What a benchmark measures and reports, and what it refuses.
import assert from "node:assert/strict";
import { test } from "node:test";

import { testCoreTimes } from "./benchmarks-checks.js";
import { SMALL, hasEnded, lendProfile, measure, start, until } from "./benchmarks-helpers.js";
import { Server, assertNear, preset, useServer } from "./harness.js";

const server = useServer();

testCoreTimes(server, "cpu");

test("a device is probed once, and again on request; other threads or instructions make another device", async () => {
  const [cpu] = (await server.ask("/backends")).backends;
  const where = { threads: 1, isa: cpu.isas.at(-1) };
  const first = await measure(server, { ...where, probe: true });
  assert.deepEqual(first.results, []);
  // Limits so high that no timing can pass them, which would have them probed again.
  const probed = { bandwidth_gb_s: 1e5, f32_tflops: 0.09, call_seconds: 0 };
  await server.ask(
    `/hardware/${first.hardware.id}`,
    { ...first.hardware, measured: { ...first.hardware.measured, probed } },
    "PUT",
  );
  const second = await measure(server, { ...where, ...SMALL });
  assert.equal(second.hardware.bandwidth_gb_s, probed.bandwidth_gb_s);
  assert.equal(second.hardware.measured.flash_decode.length, 4);
  assert.equal(second.results[0].method, where.isa);
  const third = await measure(server, { ...where, probe: true });
  assert.equal(third.hardware.id, first.hardware.id);
  assert.ok(third.hardware.bandwidth_gb_s < probed.bandwidth_gb_s);
  assert.equal(third.hardware.measured.flash_decode, undefined);
  assert.notEqual(
    (await measure(server, { ...where, threads: 2, probe: true })).hardware.id,
    first.hardware.id,
  );
});

test("a model's times are summed over its kinds of layer, and its work is the estimate's", async () => {
  const scenario = { model: "gpt-oss-20b", batch: 2 };
  const [result] = (await measure(server, { ...scenario, kv_len: 512 })).results;
  const [full, windowed] = result.layers;
  assert.deepEqual([full.count, full.window, windowed.count, windowed.window], [12, 0, 12, 128]);
  assert.equal(result.median_seconds, full.median_seconds);
  assertNear(result.model_seconds, 12 * (full.median_seconds + windowed.median_seconds));
  assertNear(result.model_predicted_seconds, 12 * (full.predicted_seconds + windowed.predicted_seconds));
  const { decode } = await server.ask("/estimate", { ...scenario, context: 512 });
  assert.equal(12 * (full.flops + windowed.flops), decode.attention_flops);
});

test("latent attention is timed as it is decoded, with a warning; overrides apply", async () => {
  const scenario = { model: preset("deepseek-v2-lite"), overrides: { layers: 3 } };
  const { request, results, warnings } = await measure(server, { ...scenario, kv_len: [64] });
  assert.deepEqual(request.overrides, scenario.overrides);
  assert.match(request.model, / with layers=3$/);
  const [layer] = results[0].layers;
  assert.deepEqual([layer.count, layer.kv_heads, layer.head_dim, layer.v_dim], [3, 1, 576, 512]);
  assert.equal(
    3 * layer.flops,
    (await server.ask("/estimate", { ...scenario, context: 64 })).decode.attention_flops,
  );
  assert.match(warnings.join(), /Latent attention/);
});

test("a request that could not run is refused at once, and nothing is stored", async () => {
  const before = await server.ask("/benchmarks");
  const huge = { batch: 512, q_heads: 64, head_dim: 128, kv_len: [2 ** 20] };
  const gpu = { ...SMALL, backend: "webgpu" };
  for (const [body, cause] of [
    [{}, /kv_len is required/],
    [{ kv_len: [8] }, /q_heads and head_dim are required/],
    [{ ...SMALL, kv_len: [] }, /kv_len has 0/],
    [{ ...SMALL, kv_len: Array(65).fill(1) }, /from 1 to 64/],
    [{ ...SMALL, kv_len: [8, 0.5] }, /kv_len is 0.5/],
    [{ ...SMALL, kv_heads: 3 }, /multiple of kv_heads/],
    [{ ...SMALL, q_len: 65 }, /q_len \(65\) is more than kv_len/],
    [{ ...SMALL, kvlen: 1 }, /nearest is "kv_len"/],
    [{ ...SMALL, backend: "cuda" }, /cpu, webgpu, browser/],
    [{ ...SMALL, isa: "mmx" }, /mmx/],
    [{ ...SMALL, adapter: 0 }, /adapter is for/],
    [{ ...SMALL, model: "gpt2" }, /q_heads cannot be given with model/],
    [{ ...SMALL, overrides: { layers: 1 } }, /overrides needs a model/],
    [{ model: "gtp2", kv_len: [8] }, /nearest is "gpt2"/],
    [huge, /memory/],
    [{ ...huge, batch: 1, backend: "webgpu" }, /at most 4.00 GiB/],
    [{ ...gpu, threads: 2 }, /threads and isa are for backend cpu/],
    [{ ...gpu, kv: "q8_0", head_dim: 40 }, /q8_0 stores blocks of 32/],
    [{ ...gpu, adapter: 99 }, /adapter is 99/],
    [{ ...SMALL, backend: "browser" }, /needs an adapter/],
    [{ ...SMALL, backend: "browser", adapter: { name: "x" } }, /adapter.software is required/],
  ])
    await server.refuses("/benchmarks", body, cause);
  assert.deepEqual(await server.ask("/benchmarks"), before);
  for (const route of ["/benchmarks/999", "/benchmarks/first", "/benchmarks/999/plan"])
    assert.equal(await server.refuses(route, undefined, /no benchmark with id/), 404);
});

for (const [lack, env, fix] of [
  ["wgpu-native", { PT_WGPU_PREFIX: "/no-such-folder" }, /could not be loaded.*PT_WGPU_PREFIX/],
  [
    "an adapter",
    { VK_ICD_FILENAMES: "/no-such-driver", VK_DRIVER_FILES: "/no-such-driver" },
    /Vulkan driver/,
  ],
]) {
  const skip = lack === "an adapter" && process.platform === "darwin" && "Metal is always there";
  test(`without ${lack}, WebGPU says how to get it and the CPU still works`, { skip }, async (t) => {
    const bare = await new Server().start({ env });
    t.after(() => bare.stop());
    const [, webgpu] = (await bare.ask("/backends")).backends;
    assert.deepEqual([webgpu.available, webgpu.adapters], [false, []]);
    assert.match(webgpu.reason, fix);
    await bare.refuses("/benchmarks", { ...SMALL, backend: "webgpu" }, fix);
    await measure(await lendProfile(bare), SMALL);
  });
}

const IN_BROWSER = {
  ...SMALL,
  backend: "browser",
  adapter: {
    name: "Pretend GPU",
    software: false,
    max_buffer_bytes: 2 ** 28,
    max_binding_bytes: 2 ** 27,
    max_workgroup_bytes: 16384,
    max_invocations: 256,
    max_groups: 65535,
  },
};

test("a browser's wrong output fails its run, and leaves no profile", async () => {
  const route = await start(server, IN_BROWSER);
  const { step, plan } = await until(server, `${route}/plan`, (reply) => reply.plan);
  assert.deepEqual(await server.ask(`${route}/plan?after=${step}`), { over: false });
  const outcome = { sample_seconds: [1e-3], words: Array(plan.reads[0].bytes / 4).fill(0) };
  for (const [body, cause] of [
    [{ step }, /one of outcome and error/],
    [{ step: step + 1, outcome }, /no plan with that number/],
    [{ step, outcome: { ...outcome, words: [1] } }, /outcome.words/],
    [{ step, outcome: { ...outcome, base64: "AAAA" } }, /exactly one of base64 and words/],
    [{ step, outcome: { sample_seconds: [1], base64: "AAAA" } }, /must be the base64 of \d+ bytes/],
    [{ step, outcome: { sample_seconds: [1], base64: "A".repeat(17 << 20) } }, /must be the base64 of/],
    [{ step, outcome: { ...outcome, stage_seconds: Array(257).fill(1) } }, /outcome.stage_seconds/],
    [{ step, outcome: { ...outcome, sample_seconds: [0] } }, /outcome.sample_seconds/],
  ])
    await server.refuses(`${route}/outcome`, body, cause);

  await server.ask(`${route}/outcome`, { step, outcome });
  const run = await until(server, route, hasEnded);
  assert.deepEqual([run.status, run.hardware], ["failed", null]);
  assert.match(run.error, /on Pretend GPU is wrong by/);
  assert.doesNotMatch(JSON.stringify(await server.ask("/hardware")), /Pretend/);
});

test("a browser's failure is the run's reason", async () => {
  const route = await start(server, IN_BROWSER);
  const { step } = await until(server, `${route}/plan`, (reply) => reply.plan);
  await server.ask(`${route}/outcome`, { step, error: "the device was lost" });
  const { status, error } = await until(server, route, hasEnded);
  assert.deepEqual([status, error], ["failed", "the browser reported: the device was lost"]);
  await until(server, `${route}/plan`, ({ over }) => over);
  await server.refuses(`${route}/outcome`, { step, error: "again" }, /not waiting for a browser/);
});

test("a run whose browser falls silent is interrupted", async () => {
  const run = await until(server, await start(server, { ...IN_BROWSER, patience_seconds: 0.2 }), hasEnded);
  assert.equal(run.status, "interrupted");
  assert.match(run.error, /silent for 0.2 s/);
});
