// Engines, their error bands, serving and planning.
import assert from "node:assert/strict";
import { test } from "node:test";

import { assertNear, useServer } from "./harness.js";

const server = useServer();
const llama = { model: "llama-3.1-8b", hardware: "h100-sxm" };
const estimate = (change) => server.ask("/estimate", { ...llama, ...change });
const serve = (change) => server.ask("/serving", { ...llama, ...change });
const width = (step) => step.seconds_high / step.seconds_low;

test("the default engine follows the class of the device", async () => {
  for (const [hardware, engine] of [
    ["h100-sxm", "vllm"],
    ["rtx-4090", "llama.cpp"],
    ["m3-max-40", "llama.cpp"],
  ])
    assert.equal((await estimate({ hardware })).scenario.engine, engine);
  const { scenario, warnings } = await estimate({
    hardware: { memory_gib: 80, bandwidth_gb_s: 100, tflops: { f16: 9 } },
  });
  assert.equal(scenario.engine, "ideal");
  assert.match(warnings[0], /ideal roofline/);
});

test("an engine changes the time and not the work", async () => {
  const ideal = await estimate({ engine: "ideal" });
  for (const engine of ["vllm", "sglang", "tensorrt-llm", "llama.cpp", "gpt-fast"]) {
    const real = await estimate({ engine });
    for (const phase of ["decode", "prefill", "generation"]) {
      const step = real[phase];
      assert.deepEqual(
        [step.flops, step.bytes, step.ideal_seconds],
        [ideal[phase].flops, ideal[phase].bytes, ideal[phase].seconds],
      );
      assert.ok(
        step.ideal_seconds < step.seconds &&
          step.seconds_low < step.seconds &&
          step.seconds < step.seconds_high,
      );
      assert.ok(
        step.seconds_low >= step.ideal_seconds,
        "the band does not promise more than the device can do",
      );
    }
  }
});

test("an engine that was never measured on a class gets a warning and a wider band", async () => {
  const [known, unknown] = [
    await estimate({ engine: "vllm" }),
    await estimate({ engine: "vllm", hardware: "tpu-v5p" }),
  ];
  assert.deepEqual(known.warnings, []);
  assert.match(unknown.warnings[0], /No measurements of vllm/);
  assert.ok(width(unknown.decode) > width(known.decode) && width(unknown.prefill) > width(known.prefill));
});

test("the shipped constants belong to today's cost model and data", async () => {
  const { rows, errors, validation, within_band } = await server.ask("/accuracy");
  for (const [hasHost, { fitted }] of [
    [false, validation],
    [true, validation.hosts],
  ])
    for (const [figure, { count, median }] of Object.entries(fitted)) {
      const own = rows
        .filter((row) => row.figure === figure && "host" in row.scenario === hasHost)
        .map((row) => Math.abs(row.predicted_seconds / row.seconds - 1))
        .sort((a, b) => a - b);
      assert.equal(own.length, count);
      const middle = (own[(count - 1) >> 1] + own[count >> 1]) / 2;
      assertNear(middle, median, 0.01, `run "pertoken fit" again: the median error of ${figure}`);
    }
  for (const [figure, goal] of Object.entries({ decode: [0.15, 0.4], prefill: [0.3, 0.7] })) {
    const { median, p90 } = validation.hosts.unseen_device[figure];
    assert.ok(median <= goal[0] && p90 <= goal[1], `${figure} on an unseen host`);
  }
  for (const [figure, goal] of Object.entries({
    decode: 0.1,
    prefill: 0.16,
    request: 0.1,
    per_token: 0.12,
    first_token: 0.35,
  }))
    assert.ok(errors[figure].median <= goal, figure);
  for (const [figure, goal] of Object.entries({ decode: [0.12, 0.4], prefill: [0.2, 0.55] })) {
    const { median, p90 } = validation.unseen_device[figure];
    assert.ok(median <= goal[0] && p90 <= goal[1], `${figure} on an unseen device`);
  }
  const { median, p90 } = validation.unseen_device_current.decode;
  assert.ok(median <= 0.085 && p90 <= 0.3, "decode on an unseen device, in a current release");
  assert.ok(within_band > 0.75 && within_band < 0.95);
  for (const share of [validation.unseen_device_within_band, validation.unseen_source_within_band])
    assert.ok(share > 0.72 && share < 0.88, "a band that was set without a row holds about four in five");
});

test("built-in engines differ only in the fitted constants, and none reaches all of a peak", async () => {
  const { engines, constants, fitted, fitted_on_hosts } = await server.ask("/engines");
  const fits = engines.flatMap(({ fits }) => Object.entries(fits ?? {}));
  const sets = fits.filter(([kind]) => kind !== "cpu").map(([, fit]) => fit.constants);
  const [, host] = fits.find(([kind]) => kind === "cpu");
  for (const name of Object.keys(constants)) {
    const values = sets.map((set) => set[name]);
    assert.equal(new Set(values).size > 1, fitted.includes(name), name);
    if (!fitted.includes(name))
      assert.equal(host.constants[name] !== values[0], fitted_on_hosts.includes(name), name);
    if (/_(bandwidth|compute)$/.test(name)) assert.ok(Math.max(...values, host.constants[name]) < 0.98, name);
  }
});

test("a published row's prediction is that of its scenario", async () => {
  const { rows } = await server.ask("/accuracy?model=llama-3.1-8b&hardware=h100-sxm");
  const of = {
    request: async (scenario) => (await server.ask("/estimate", scenario)).request.seconds,
    per_token: async (scenario) => (await server.ask("/serving", scenario)).per_token_seconds,
  };
  for (const [figure, predict] of Object.entries(of)) {
    const row = rows.find((one) => one.figure === figure && one.age === "current");
    assert.ok(row.source);
    assertNear(row.predicted_seconds, await predict(row.scenario), 1e-5);
  }
});

test("an older release's rows are forecast with its slower host, and today's engine without", async () => {
  const { rows, errors } = await server.ask("/accuracy?model=llama-2-70b&engine=vllm");
  const row = rows.find(
    ({ figure, scenario }) =>
      figure === "decode" && scenario.hardware === "h100-sxm" && scenario.tensor_parallel === 8,
  );
  assert.equal(row.age, "no_graphs");
  assert.ok(errors.decode.median < 0.2);
  assert.ok((await server.ask("/estimate", row.scenario)).decode.seconds < 0.7 * row.predicted_seconds);
});

test("more users raise throughput and slow each one, until memory makes them wait", async () => {
  const scenario = { prompt_tokens: 8000, output_tokens: 500 };
  const { curve, max_running } = await serve({ ...scenario, curve: true });
  assert.equal(curve.at(-1).batch, max_running);
  curve.slice(1).forEach((point, i) => {
    for (const figure of ["tokens_per_s", "per_token_seconds", "first_token_seconds"])
      assert.ok(point[figure] > curve[i][figure], figure);
    assertNear(point.tokens_per_s * point.request_seconds, point.batch * 500);
  });
  const crowded = await serve({ ...scenario, batch: 3 * max_running });
  assertNear(crowded.tokens_per_s, curve.at(-1).tokens_per_s);
  assertNear(crowded.waiting_seconds, 2 * curve.at(-1).request_seconds);
  assert.match(crowded.warnings[0], /wait their turn/);
});

test("a step carries one chunk of prefill at most, so with short outputs the first token waits", async () => {
  const at = (output_tokens) => serve({ engine: "ideal", batch: 20, prompt_tokens: 8192, output_tokens });
  const [one, five] = [await at(1), await at(5)];
  assert.ok(
    five.per_token_seconds < (await estimate({ engine: "ideal", prompt_tokens: 8192 })).prefill.seconds / 3,
  );
  assertNear(five.first_token_seconds, one.first_token_seconds, 0.06);
});

test("each chunk of a prefill reads the weights again, and a larger one needs more memory", async () => {
  const experts = { model: "qwen3-30b-a3b", hardware: "dgx-spark", weights: "q8_0", prompt_tokens: 4096 };
  const at = (chunk_tokens) => estimate({ ...experts, chunk_tokens });
  const [usual, small, large] = [await estimate(experts), await at(512), await at(2048)];
  assert.deepEqual(usual.prefill, small.prefill);
  assert.ok(small.prefill.seconds > 1.25 * large.prefill.seconds);
  assert.equal(large.prefill.flops, small.prefill.flops);
  assert.deepEqual(large.decode, small.decode);
  assertNear(large.memory.activation_bytes, 4 * small.memory.activation_bytes, 0.01);
  assert.equal((await server.send("/estimate", { ...experts, chunk_tokens: 0 })).status, 400);
});

test("each chunk reads the cache again too", async () => {
  const long = { model: "llama-2-7b", cached_tokens: 65536, prompt_tokens: 1024, chunk_tokens: 16 };
  const { prefill, memory } = await estimate(long);
  const attention = prefill.ops.find(({ name }) => name === "attention");
  assert.ok(attention.seconds > (0.95 * 64 * memory.kv_bytes) / 3350e9);
});

test("under load, smaller chunks favour the later tokens over the first, and a plan follows", async () => {
  const lengths = { prompt_tokens: 8192, output_tokens: 32 };
  const at = (chunk_tokens) => serve({ ...lengths, batch: 32, weights: "bf16", chunk_tokens });
  const [small, large] = [await at(512), await at(8192)];
  assert.ok(small.per_token_seconds < large.per_token_seconds / 2);
  assert.ok(small.first_token_seconds > large.first_token_seconds);

  const question = { ...llama, ...lengths, users: 32, weights: "bf16", max_devices: 1, chunk_tokens: 512 };
  const { setups } = await server.ask("/plan", question);
  assertNear(setups[0].per_token_seconds, small.per_token_seconds);
});

test("no number format makes prefill many times slower than another of the same arithmetic", async () => {
  for (const hardware of ["h100-sxm", "mi300x", "rtx-4090", "m2-ultra-76", "strix-halo"]) {
    const [wide, narrow] = await Promise.all(
      ["bf16", "int4"].map((weights) => estimate({ hardware, weights })),
    );
    assert.ok(Math.abs(Math.log(wide.prefill.seconds / narrow.prefill.seconds)) < Math.log(3), hardware);
  }
});

test("a fit that holds only in part is a warning", async () => {
  const mac = await estimate({ model: "llama-3.1-70b", weights: "q6_k", hardware: "m1-max-32" });
  assert.match(mac.warnings[0], /lends the GPU only about 51.8 GiB/);
  const long = await estimate({ hardware: "rtx-4090", prompt_tokens: 120000, context: 1024 });
  assert.match(long.warnings[0], /whole request of 120256 tokens does not/);
});

test("a plan counts cards one by one for llama.cpp, and keeps its warnings", async () => {
  assert.equal(
    (await server.ask("/plan", { model: "gpt-oss-120b", hardware: "rtx-3090" })).setups[0].devices,
    3,
  );
  const { warnings } = await server.ask("/plan", {
    model: "llama-2-7b",
    prompt_tokens: 9000,
    hardware: "m3-max-40",
    engine: "vllm",
  });
  assert.match(warnings.join("\n"), /longer than the 4096[^]*may not run there/);
});

test("a cached prefix is neither prefilled nor stored again", async () => {
  const [whole, shared] = [
    await serve({ prompt_tokens: 8000 }),
    await serve({ cached_tokens: 7000, prompt_tokens: 1000 }),
  ];
  assert.ok(shared.first_token_seconds < whole.first_token_seconds / 3);
  assertNear(shared.max_running / whole.max_running, 8128 / 1128, 0.06);
});

test("the price of a million tokens follows from the hourly price of every device", async () => {
  const serving = await serve({ batch: 32, tensor_parallel: 2, price_per_hour: 3 });
  assertNear(serving.price_per_million_tokens, (2 * 3 * 1e6) / (3600 * serving.tokens_per_s));
  assert.equal((await serve({ model: "llama-3.1-405b" })).fits, false);
});

const question = {
  model: "llama-3.1-70b",
  prompt_tokens: 4000,
  output_tokens: 500,
  users: 50,
  first_token_seconds: 3,
  per_token_seconds: 0.05,
};

test("every planned set-up meets the targets in /serving, and one more user breaks the limit named", async () => {
  const { setups } = await server.ask("/plan", question);
  assert.equal(setups.length, 20);
  for (const [i, setup] of setups.entries()) {
    const { hardware, engine, weights, tensor_parallel, pipeline_parallel, limited_by } = setup;
    const at = (batch) =>
      serve({
        model: question.model,
        prompt_tokens: 4000,
        output_tokens: 500,
        hardware,
        engine,
        weights,
        tensor_parallel,
        pipeline_parallel,
        batch,
      });
    const [most, over] = [await at(setup.max_batch), await at(setup.max_batch + 1)];
    assert.ok(most.first_token_seconds <= 3 && most.per_token_seconds <= 0.05 && most.waiting_seconds === 0);
    assert.ok(limited_by === "memory" ? over.waiting_seconds > 0 : over[limited_by] > question[limited_by]);
    assert.equal(setup.per_token_seconds, (await at(setup.batch)).per_token_seconds);
    assert.ok(setup.replicas * setup.batch >= 50 && setup.devices >= (setups[i - 1]?.devices ?? 1));
  }
});

test("with prices, the cheapest comes first", async () => {
  const first = async (prices) => (await server.ask("/plan", { ...question, prices })).setups[0].hardware;
  assert.equal(await first({ "h100-sxm": 1, "b200-sxm": 100 }), "h100-sxm");
  assert.equal(await first({ "h100-sxm": 100, "b200-sxm": 1 }), "b200-sxm");
  await server.refuses(
    "/plan",
    { ...question, prices: { "h100-sxm": "cheap" } },
    /prices.h100-sxm is "cheap"/,
  );
  await server.refuses("/plan", { ...question, hardware: ["h100"] }, /nearest is "h100-/);
  await server.refuses("/plan", { ...question, weights: ["fp7"] }, /weights is "fp7"/);
});

test("when nothing meets the targets, the nearest say by how much", async () => {
  const { setups, nearest } = await server.ask("/plan", { ...question, per_token_seconds: 1e-4 });
  assert.deepEqual(setups, []);
  assert.equal(nearest[0].limited_by, "per_token_seconds");
  assertNear(nearest[0].misses_by, nearest[0].per_token_seconds / 1e-4);
  assert.ok(nearest[0].misses_by <= nearest[1].misses_by);
  const [tooSmall] = (await server.ask("/plan", { model: "kimi-k2", hardware: "m1-8" })).nearest;
  assert.equal(tooSmall.limited_by, "memory");
});
