// Runs that used the host are placed as they ran, and decide the host's constants.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { assertNear, root, useServer } from "./harness.js";
import { batched, calibrator, CUDA, table } from "./timing-files.js";

const server = useServer();
const { fit, refuses, route } = calibrator(server);
const host = "desktop-ddr5-6000";
const dense = { model: "llama-3.1-8b", hardware: "rtx-4090", host };
const mixture = { ...dense, model: "qwen3-30b-a3b" };
const MIXTURE = { model: "qwen3moe 30B.A3B Q4_K - Medium", params: "30.53 B", size: undefined };
const TOWER = { class: "cpu", memory_gib: 64, bandwidth_gb_s: 80, cores: 8, link_gb_s: 32 };
const RTX = "NVIDIA GeForce RTX 4090";
const footer = (build = 9500) => `\nbuild: 1a2b3c4 (${build})\n`;

/** The tokens a second that llama-bench would report of a scenario, if the forecast were exact. */
async function ratesOf(scenario) {
  const asRun = { weights: "q4_k_m", gpu_layers: 99, cpu_moe_layers: 0, chunk_tokens: 512 };
  const sizes = { context: 64, prompt_tokens: 512 };
  const { decode, prefill } = await server.ask("/estimate", { ...asRun, ...sizes, ...scenario });
  return { pp512: 512 / prefill.seconds, tg128: 1 / decode.seconds };
}

/** A table with those columns, and the rates of that scenario. */
async function run(columns, scenario) {
  const { pp512, tg128 } = await ratesOf(scenario);
  return table({ size: undefined, ...columns }, { pp512: pp512.toFixed(5), tg128: tg128.toFixed(5) });
}

const worst = (errors) => Math.max(...Object.values(errors).map(({ p90 }) => p90));

test("each run is placed as it ran", async () => {
  const alone = { hardware: "none" };
  const pair = { other_gpus: ["rtx-3060"] };
  const both = CUDA(RTX, "NVIDIA GeForce RTX 3060");
  const third = { other_gpus: ["rtx-3090", "rtx-3060"] };
  const three = CUDA(RTX, "NVIDIA GeForce RTX 3090", "NVIDIA GeForce RTX 3060");
  for (const [columns, placed, machine = dense, log = ""] of [
    [{ ngl: 20 }, { gpu_layers: 20 }],
    [{ ngl: 0 }, { gpu_layers: 0 }],
    [
      { ngl: 9, n_ubatch: 128 },
      { gpu_layers: 9, chunk_tokens: 128 },
    ],
    [{ dev: "none" }, alone],
    [{ backend: "CPU", ngl: undefined }, alone],
    [{ backend: "CPU", ngl: undefined }, {}, { ...dense, ...alone }],
    [
      { ngl: 20, threads: 2 },
      { gpu_layers: 20, host: { ...TOWER, cores: 2 } },
      { ...dense, host: TOWER },
    ],
    [
      { dev: "none", threads: 3 },
      { ...alone, host: { ...TOWER, cores: 3 } },
      { ...dense, host: TOWER },
    ],
    [{ dev: "none", threads: 16 }, alone],
    [{ ...MIXTURE, n_cpu_moe: 30 }, { cpu_moe_layers: 30 }, mixture],
    [MIXTURE, { cpu_moe_layers: 0, gpu_layers: 99 }, { ...mixture, cpu_moe_layers: 9, gpu_layers: 9 }],
    [{ ts: "1.00/3.00" }, { tensor_split: [1, 3] }, { ...dense, ...pair }, both],
    [{ ngl: 24 }, { gpu_layers: 24, tensor_split: [2, 1] }, { ...dense, ...pair }, both],
    [{ dev: "CUDA0" }, { other_gpus: [] }, { ...dense, ...pair }, both],
    [{ ts: "1.00/0.00/1.00" }, { ...pair, tensor_split: [1, 1] }, { ...dense, ...third }, three],
    [{ ts: "1.00/0.00/1.00" }, { ...pair, tensor_split: [1, 1] }, { ...dense, ...third }],
  ]) {
    const file = log + (await run(columns, { ...machine, ...placed })) + footer();
    const { errors } = await fit(file, machine);
    assert.ok(worst(errors.before) < 1e-3, JSON.stringify([columns, errors.before]));
  }

  const { tg128 } = await ratesOf({ ...mixture, gpu_layers: 40, cpu_moe_layers: 20 });
  const own = `weights,gpu_layers,cpu_moe_layers,context,decode_seconds\nq4_k_m,40,20,64,${1 / tg128}`;
  assert.ok(worst((await fit(own, mixture)).errors.before) < 1e-9);
});

test("a build from before December 2025 leaves the output layer on the host", async () => {
  const file = await run({ ngl: 32 }, { ...dense, gpu_layers: 32 });
  const old = await fit(file + footer(6000), dense);
  // The head has three times a layer's bytes, so more is read from the host.
  assert.ok(old.errors.before.decode.median > 0.2);
  assert.deepEqual(old.warnings, (await fit(file + footer(), dense)).warnings);
  assert.match((await fit(file, dense)).warnings.join(), /no build number, so -ngl/);
  await refuses(CUDA(RTX, RTX) + file + footer(6000), /before December 2025/, dense);
});

test("a sweep fits the card and then the host, and each is used on its own kind", async () => {
  const truth = {
    engine: "llama.cpp",
    constants: { weight_bandwidth: 0.55, unpacked_compute: 0.3 },
    host_constants: { weight_bandwidth: 0.5, link_bandwidth: 0.4, unpacked_compute: 0.1 },
  };
  await server.ask("/calibrations/truth", truth, "PUT");
  const real = { ...dense, engine: "truth" };
  const whole = await run({}, real);
  const parts = await Promise.all([0, 8, 24].map((ngl) => run({ ngl }, { ...real, gpu_layers: ngl })));
  const alone = await run({ dev: "none" }, { ...real, hardware: "none" });
  const made = await fit([parts[0], whole, alone, ...parts.slice(1), footer()].join(""), {
    ...dense,
    id: "pc",
  });
  assert.deepEqual([made.hardware, made.host, made.warnings], ["rtx-4090", host, []]);
  const { before, after, left_out } = made.errors;
  for (const errors of [before, after, left_out]) assert.equal(errors.decode.count, 5);
  assert.ok(worst(before) > 0.25 && worst(after) < 0.05, JSON.stringify(made.errors));
  const ofCard = await fit(whole, { ...dense, id: "card" });
  assert.deepEqual([made.constants, made.bands], [ofCard.constants, ofCard.bands]);
  assert.equal(ofCard.host_constants, undefined);

  for (const change of [{ gpu_layers: 16 }, { hardware: "none" }, {}]) {
    const [got, wanted] = await Promise.all(
      ["pc", "truth"].map((engine) => ratesOf({ ...dense, ...change, engine })),
    );
    for (const name in wanted) assertNear(got[name], wanted[name], 0.06, name);
  }

  const cpu = { ...dense, hardware: "none" };
  const ofHost = await fit(alone, { ...cpu, id: "cpu" });
  assert.deepEqual([ofHost.hardware, ofHost.host, ofHost.constants], ["none", host, undefined]);
  await fit(alone, { hardware: host, id: "device" });
  for (const engine of ["cpu", "device"]) {
    assert.deepEqual(await ratesOf({ ...dense, engine }), await ratesOf(dense));
    assertNear(
      (await ratesOf({ ...cpu, engine })).tg128,
      (await ratesOf({ ...cpu, engine: "truth" })).tg128,
      0.03,
    );
  }
  const split = { ...dense, gpu_layers: 10 };
  assert.deepEqual(await ratesOf({ ...split, engine: "device" }), await ratesOf({ ...split, engine: "cpu" }));
  assert.deepEqual(await ratesOf({ ...cpu, engine: "card" }), await ratesOf(cpu));

  const warningsOf = async (scenario) =>
    (await server.ask("/estimate", { weights: "q4_k_m", ...scenario })).warnings.join();
  assert.doesNotMatch(await warningsOf({ ...split, engine: "pc" }), /calibrated on|fitted/);
  assert.match(
    await warningsOf({ ...split, engine: "pc", host: "desktop-ddr4-3200" }),
    /on desktop-ddr5-6000, .* other hosts/,
  );
  assert.match(await warningsOf({ ...split, engine: "card" }), /fitted to no CPU/);
  assert.match(await warningsOf({ ...split, engine: "cpu" }), /fitted to no GPU/);

  const second = await fit(parts.join(""), { ...dense, engine: "card" });
  assert.deepEqual(second.constants, ofCard.constants);
  assert.match(second.warnings.join(), /No run was wholly on the GPU/);
});

test("what a host cannot explain is refused by its cause", async () => {
  const slow = { pp512: 1500, tg128: 20 };
  const split = (columns, rates = slow) => table({ ngl: 20, ...columns }, rates) + footer();
  const pair = { ...dense, other_gpus: "rtx-3060" };
  const measured = { ...dense, host: { ...TOWER, cores: undefined } };
  for (const [file, cause, fields = dense] of [
    [split({}), /only 20 of .* name the host/, {}],
    [split({ dev: "none" }), /timings of the CPU.* name the host/, {}],
    [table({ ...MIXTURE, n_cpu_moe: 9 }), /experts stayed .* name the host/, { model: mixture.model }],
    ["gpu_layers,context,decode_seconds\n20,64,0.05", /name the host/, {}],
    ["gpu_layers,context,decode_seconds\nmost,64,0.05", /line 2, gpu_layers/],
    [`host,weights,gpu_layers,context,decode_seconds\n${host},q4_k_m,20,64,0.05`, /host must be desktop/, {}],
    [split({ ot: "exps=CPU" }), /-ot/],
    [split({ nkvo: 1 }), /-nkvo/],
    [split({ nopo: 1 }), /-nopo/],
    [split({ fitt: 1024 }), /-fitt/],
    [split({ backend: "Metal" }), /shares; such a split/, { ...dense, hardware: "m4-max-40" }],
    [split({}), /was on a GPU/, { ...dense, hardware: "none" }],
    [split({ ngl: 0 }), /weights do not fit .* host_memory_gib/, { ...dense, host_memory_gib: 4 }],
    [split({}, { "tg128 @ d131072": 1 }), /cache take .* host_memory_gib/, { ...dense, host_memory_gib: 4 }],
    [table({ ...MIXTURE, n_cpu_moe: 4 }), /do not fit in .* RTX 3060/, { ...mixture, hardware: "rtx-3060" }],
    [split({}, { tg128: 0.5 }), /times slower .* from the disk/],
    [split({ threads: 4 }) + split({ threads: 8 }), /threads change from 4 to 8/, measured],
    [CUDA(RTX, "NVIDIA GeForce RTX 3060") + split({}), /other_gpus/],
    [CUDA(RTX, "NVIDIA GeForce RTX 3090") + split({}), /3090, not on NVIDIA RTX 3060/, pair],
    [CUDA("NVIDIA GeForce RTX 3060", RTX) + split({}), /first GPU was NVIDIA RTX 3060/, pair],
    [CUDA(RTX, "NVIDIA GeForce RTX 3060", RTX) + split({}), /on 3 GPUs/, pair],
  ])
    await refuses(file, cause, fields);

  const rows = `weights,gpu_layers,prompt_tokens,output_tokens,request_seconds\n${"q8_0,9,9,9000,900\n".repeat(500)}`;
  await refuses(rows, /units of work/, dense);
});

test("the loader's log is held against a split", async () => {
  const loaded = (mib) =>
    "load_tensors: offloaded 17/33 layers to GPU\n" +
    "load_tensors:   CPU_Mapped model buffer size =  4685.30 MiB\n" +
    `load_tensors:        CUDA0 model buffer size =  ${mib} MiB\n` +
    "llama_kv_cache:        CPU KV buffer size =   512.00 MiB\n";
  const head = batched.split("\n").slice(0, -3).join("\n");
  const file = `${head}\n| 512 | 32 | 1 | 544 | 0.3 | 1700 | 1.4 | 22 | 1.7 | 320 |\n`;
  const beside = await fit(loaded("2400.00") + file, dense);
  assert.deepEqual(beside.host_constants, (await fit(file, { ...dense, gpu_layers: 17 })).host_constants);
  assert.ok(beside.host_constants);
  await refuses(loaded("900.00") + file, /loader put 0.879 GiB/, dense);
});

test("the seal, a rename and a deletion cover the host", async () => {
  const file = table({ ngl: 20 }, { pp512: 1500, tg128: 20 }) + footer();
  await server.ask("/hardware/tower", TOWER, "PUT");
  const made = await server.ask(route({ ...dense, host: "tower", id: "sealed" }), file);
  const put = (changes, id = "copy") => server.ask(`/calibrations/${id}`, { ...made, ...changes }, "PUT");
  assert.deepEqual(await put({}), { ...made, id: "copy" });
  const host_constants = { ...made.host_constants, weight_bandwidth: 0.5 };
  for (const changes of [{ host_constants }, { host }]) {
    const { errors, bands, host_bands, seal } = await put(changes);
    assert.deepEqual([errors, bands, host_bands, seal], Array(4).fill(undefined));
  }
  assert.deepEqual((await put({ host_constants, host_bands: { decode: 2 } })).host_bands, { decode: 2 });
  await server.refuses(
    "/calibrations/copy",
    { ...made, host_constants: { dram_share: 7 } },
    /host_constants.dram_share is 7/,
    "PUT",
  );

  await server.ask("/hardware/tower/rename", { to: "study" });
  assert.deepEqual(await server.ask("/calibrations/sealed"), { ...made, host: "study" });
  const scenario = { ...dense, host: "study", engine: "sealed", weights: "q4_k_m", gpu_layers: 9 };
  const warnings = async () => (await server.ask("/estimate", scenario)).warnings.join();
  assert.doesNotMatch(await warnings(), /sealed/);
  await server.ask("/hardware/study", { ...TOWER, link_gb_s: 16 }, "PUT");
  assert.match(await warnings(), /other rates than study has now/);

  await server.refuses("/hardware/study", undefined, /fitted on "study": copy, sealed/, "DELETE");
  await server.ask("/hardware/study?with_calibrations=true", undefined, "DELETE");
  assert.equal((await server.send("/calibrations/sealed")).status, 404);
});

test("what release 0.1.0 fitted on a CPU or a pipeline forecasts as it did", async () => {
  const path = join(root, "tests/data/calibrations/version-1-cpu-and-pipeline.json");
  for (const { profile, calibration, scenario, forecasts } of JSON.parse(readFileSync(path, "utf8"))) {
    if (profile) await server.ask(`/hardware/${profile.id}`, profile, "PUT");
    assert.deepEqual(await server.ask(`/calibrations/${calibration.id}`, calibration, "PUT"), calibration);
    for (const { decode, prefill, ...sizes } of forecasts) {
      const now = await server.ask("/estimate", { ...scenario, ...sizes });
      assertNear(now.decode.seconds, decode, 1e-4, calibration.id);
      assertNear(now.prefill.seconds, prefill, 1e-4, calibration.id);
    }
  }
  assert.deepEqual(await ratesOf({ ...dense, engine: "tower-q4" }), await ratesOf(dense));
  const onHost = { ...dense, host: "tower", gpu_layers: 0 };
  assertNear((await ratesOf({ ...onHost, engine: "tower-q4" })).tg128, 1 / 0.078, 0.05);

  await fit(table({}), { engine: "pair", id: "again" });
  assert.equal((await server.ask("/calibrations/again")).engine, "llama.cpp", "one made from it is whole");
});
