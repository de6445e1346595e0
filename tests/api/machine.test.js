// This machine, and what runs on it. tests/unit/test_machine.c has the detection of other systems.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { availableParallelism, totalmem } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";

import { assertNear, binary, Server, temporaryFolder, useServer } from "./harness.js";

// A stand-in for the driver, so that the tests find the same card on every machine.
const programs = temporaryFolder();
writeFileSync(join(programs, "nvidia-smi"), "#!/bin/sh\necho 'NVIDIA GeForce RTX 5090, 32607'\n", {
  mode: 0o755,
});
after(() => rmSync(programs, { recursive: true }));
const env = { PATH: `${programs}:${process.env.PATH}` };
const server = useServer({ env });
const onLinux = { skip: process.platform !== "linux" };

const HOME = { hardware: "rtx-3060", host: "desktop-ddr4-3200" };
const byId = ({ models }) => Object.fromEntries(models.map((row) => [row.model, row]));
const choice = ({ weights, runs_on }) => `${weights} on ${runs_on}`;

const pertoken = (line) =>
  promisify(execFile)(binary, [...line.split(" "), "--data-dir", server.dataDir], {
    env: { ...process.env, ...env },
  });

test("a loopback server describes its machine, and takes it unless told of another", onLinux, async () => {
  const { detected, cores, memory_gib, gpus, scenario, warnings } = await server.ask("/machine");
  assert.ok(detected && cores >= 1 && cores <= availableParallelism());
  assert.ok(memory_gib > 0 && memory_gib < totalmem() / 2 ** 30 + 0.1);
  assert.deepEqual(gpus[0], { name: "NVIDIA GeForce RTX 5090", memory_gib: 31.8, hardware: "rtx-5090" });
  assert.equal(scenario.hardware, "rtx-5090");
  assert.equal(scenario.host_memory_gib, memory_gib);
  const here = await server.ask("/runnable");
  assert.deepEqual(here.models, (await server.ask("/runnable", scenario)).models);
  for (const warning of warnings) assert.ok(here.warnings.includes(warning), warning);
});

test("a probe of this very CPU, on most of its cores, replaces the guess", onLinux, async () => {
  const { cpu, cores, warnings } = await server.ask("/machine");
  assert.match(warnings.join(), /pertoken bench --probe/);
  const store = (id, device, bandwidth_gb_s) => {
    const profile = { class: "cpu", memory_gib: 4, bandwidth_gb_s, tflops: { f32: 1 } };
    return server.ask(`/hardware/${id}`, { ...profile, measured: { backend: "cpu", device } }, "PUT");
  };
  await store("elsewhere", `${cpu} II (${cores} threads, avx2)`, 90);
  await store("few-threads", `${cpu} (${cores >> 1} threads, avx2)`, 80);
  await store("probed", `${cpu} (${cores} threads, avx2)`, 40);
  const measured = await server.ask("/machine");
  assert.equal(measured.scenario.host, "probed");
  assert.doesNotMatch(measured.warnings.join(), /--probe/);
});

test("a shared server does not take its hardware for the visitor's", async (t) => {
  const shared = await new Server().start({ env, flags: ["--public-url", "https://team.example/"] });
  t.after(() => shared.stop());
  const withToken = { authorization: `Bearer ${shared.token}` };
  for (const [{ url }, headers] of [
    [shared, {}],
    [shared, withToken],
    [server, { "x-forwarded-for": "192.0.2.7" }],
    [server, { "sec-fetch-site": "cross-site" }],
  ]) {
    const ask = async (route) => (await fetch(`${url}/api/v1${route}`, { headers })).json();
    const { warnings, ...rest } = await ask("/machine");
    assert.deepEqual(rest, { detected: false });
    assert.match(warnings.join(), /^This server is shared.*Choose a device and a host/);
    const { status, field } = await ask("/runnable");
    assert.deepEqual({ status, field }, { status: 400, field: "hardware" });
  }
  assert.ok((await shared.ask("/runnable", { hardware: "l4" })).models[0].fits);
});

test("the format follows the stated rule", async () => {
  const reply = await server.ask("/runnable", HOME);
  const rows = byId(reply);
  assert.equal(reply.models.length, (await server.ask("/models")).models.length);
  assert.equal(choice(rows["llama-3.1-8b"]), "q8_0 on gpu");
  assert.equal(choice(rows["mistral-nemo-12b"]), "q5_k_m on gpu");
  assert.equal(choice(rows["qwen3-32b"]), "q4_k_m on gpu_and_host");
  assert.equal(choice(rows["gpt-oss-20b"]), "mxfp4_moe on gpu");
  assert.equal(choice(rows["llama-3.1-70b"]), "q3_k_m on gpu_and_host");
  assert.deepEqual([rows["deepseek-v3"].fits, rows["deepseek-v3"].weights], [false, undefined]);
  assert.deepEqual([rows["qwen3-8b"].context, rows.gpt2.context], [8192, 1024]);
  const fitting = reply.models.filter(({ fits }) => fits);
  assert.deepEqual(
    reply.models.slice(0, fitting.length),
    fitting.sort((a, b) => b.parameters - a.parameters),
  );

  const alone = byId(await server.ask("/runnable", { ...HOME, hardware: "none" }));
  assert.equal(choice(alone["llama-3.1-8b"]), "q4_k_m on host");
  const served = byId(await server.ask("/runnable", { hardware: "l4", engine: "vllm" }));
  assert.deepEqual([served["llama-3.1-8b"].weights, served["qwen3-30b-a3b"].weights], ["fp8", "int4"]);
});

test("a row is what /estimate says", async () => {
  for (const machine of [
    { ...HOME, other_gpus: ["p40"], host_memory_gib: 128, context: 20000, kv: "q8_0" },
    { ...HOME, hardware: "none" },
    { hardware: "m4-pro-20" },
  ]) {
    const fitting = (await server.ask("/runnable", machine)).models.filter(({ fits }) => fits);
    assert.ok(fitting.length > 20);
    for (const row of fitting.filter((_, i) => i % 2 === 0)) {
      const asked = { ...machine, model: row.model, weights: row.weights, context: row.context };
      const { model, scenario, memory, decode, request, offload, launch } = await server.ask(
        "/estimate",
        asked,
      );
      assert.ok(memory.fits, row.model);
      assert.deepEqual(
        [row.engine, row.bits_per_weight, row.tight, row.offload, row.launch],
        [scenario.engine, model.bits_per_weight, memory.tight, offload, launch],
      );
      assertNear(row.tokens_per_s, 1 / decode.seconds);
      assertNear(row.tokens_per_s_low, 1 / decode.seconds_high);
      assertNear(row.tokens_per_s_high, 1 / decode.seconds_low);
      assertNear(row.first_token_seconds, request.first_token_seconds);
      const pinned =
        offload && (await server.ask("/estimate", { ...asked, ...offload, all_layers: undefined }));
      assert.equal(row.longest_context, (pinned ?? { memory }).memory.longest_context, row.model);
    }
  }
});

test("mistakes are refused, and a set-up that only some models take is not one", async () => {
  await server.refuses("/runnable", { ...HOME, model: "gpt2" }, /"model" is not a field/);
  await server.refuses("/runnable", { host: HOME.host }, /hardware is required with a host/);
  await server.refuses("/runnable", { ...HOME, engine: "nonesuch" }, /engine/);
  await server.refuses("/runnable", { ...HOME, hardware: "none", pipeline_parallel: 2 }, /must be 1/);
  const deep = await server.ask("/runnable", { hardware: "l4", pipeline_parallel: 16 });
  assert.deepEqual([byId(deep).gpt2.fits, byId(deep)["qwen3-8b"].fits], [false, true]);
  assert.match(deep.warnings.join(), /refused for \d+ of the presets/);
});

test("the command line shows the machine, and --here fills it in", onLinux, async () => {
  const { scenario } = await server.ask("/machine");
  const text = async (line) => (await pertoken(line)).stdout;
  const json = async (line) => JSON.parse(await text(`${line} --json`));
  assert.match(await text("machine"), /NVIDIA GeForce RTX 5090 +31\.8 +rtx-5090/);
  assert.match(await text("hosts"), /desktop-ddr5-6000 .* 96 /);
  assert.match(await text("runnable --commands"), /qwen3-8b .* q8_0 [^]*qwen3-8b, in q8_0:\s+llama-server/);
  for (const question of ["estimate", "shortlist", "serving"])
    assert.deepEqual(
      await json(`${question} qwen3-8b --here`),
      await server.ask(`/${question}`, { ...scenario, model: "qwen3-8b" }),
    );
  assert.match(await text("sweep qwen3-8b --here"), /^On rtx-5090:/);
  const upgraded = (await json("estimate qwen3-8b --here --host server-ddr4-3200-8ch")).scenario;
  assert.deepEqual([upgraded.hardware, upgraded.host_memory_gib], ["rtx-5090", 512]);
  const swapped = (await json("estimate qwen3-8b --here --hardware rtx-3060")).scenario;
  assert.deepEqual([swapped.hardware, swapped.host_memory_gib], ["rtx-3060", scenario.host_memory_gib]);
});
