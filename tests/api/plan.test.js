// /plan: that what it lists is so in /serving, and that nothing cheaper is.
import assert from "node:assert/strict";
import { test } from "node:test";

import { assertNear, useServer } from "./harness.js";

const server = useServer();

/** @typedef {Record<string, any>} Fields */

/** @param {Fields} question @param {Fields} scenario @param {Fields} [more] */
function serve({ model, prompt_tokens, output_tokens, cached_tokens }, scenario, more) {
  return server.ask("/serving", { model, prompt_tokens, output_tokens, cached_tokens, ...scenario, ...more });
}

/** Picks from lists, in the same order on every run. @param {number} seed */
function picker(seed) {
  return (list) => list[Math.floor(((seed = (seed * 48271) % 2147483647) / 2147483647) * list.length)];
}

const TIMES = ["first_token_seconds", "per_token_seconds", "request_seconds"];
const LOAD = [...TIMES, "batch", "tokens_per_s", "tokens_per_s_per_device"];
const PRICES = ["price_per_million_tokens", "input_price_per_million", "output_price_per_million"];

/** @param {Fields} got @param {Fields} wanted @param {string[]} keys */
function assertSame(got, wanted, keys, what = "") {
  for (const key of keys) assertNear(got[key] ?? 0, wanted[key] ?? 0, 1e-6, `${what} ${key}`);
}

const OWN_CARD = { id: "own", class: "nvidia-dc", memory_gib: 90, bandwidth_gb_s: 3000, link_gb_s: 300 };
const MACHINES = [
  { hardware: ["h200-sxm"] },
  { hardware: [{ ...OWN_CARD, tflops: { f16: 700 }, notes: "mine" }], kv: "fp8", chunk_tokens: 4096 },
  { prices: { h20: 1, l40s: 0.4 }, engine: "sglang" },
  { hardware: ["gb200"], draft_tokens: 2, acceptance_length: 2.2, max_sequences: 96 },
  {
    hardware: ["rtx-4090"],
    host: "desktop-ddr5-6000",
    host_memory_gib: 400,
    max_devices: 1,
    model: "gpt-oss-120b",
  },
];

test("each set-up's scenario gives /serving its figures and its commands", async () => {
  const pick = picker(20260117);
  let [listed, split] = [0, 0];
  for (const [i, machine] of [...MACHINES, ...MACHINES].entries()) {
    const scale = machine.host ? 0.01 : 1;
    const question = {
      model: pick(["glm-4.5-air", "qwen3-32b", "qwen3-30b-a3b"]),
      prompt_tokens: pick([500, 3000]),
      output_tokens: pick([100, 700]),
      cached_tokens: pick([0, 1000]),
      per_token_seconds: pick([0.03, 0.06]) / Math.sqrt(scale),
      ...(i < MACHINES.length
        ? { users: scale * pick([300, 1700]) }
        : { requests_per_s: scale * pick([7, 30]), ...pick([{ arrivals: "even" }, { length_spread: 0.3 }]) }),
      ...machine,
      limit: i < MACHINES.length ? 3 : 1,
      confirm: i < MACHINES.length ? 0 : 1,
    };
    for (const setup of (await server.ask("/plan", question)).setups) {
      const served = await serve(question, setup.scenario);
      const what = JSON.stringify(question);
      assertSame(setup.fleet, served, [...LOAD, ...PRICES], what);
      assertSame(setup, served, [...TIMES, "devices", "replicas"], what);
      // With spread lengths, a plan is started for the longest that may come, and /serving for those that came.
      if (!question.length_spread)
        assert.deepEqual([setup.launch, setup.prefill_fleet], [served.launch, served.prefill_fleet], what);
      assert.ok(
        served.fits && !served.near_overload && served.per_token_seconds <= question.per_token_seconds,
      );
      assert.equal(setup.batch, Math.ceil(served.batch / setup.replicas));
      assert.ok(setup.max_batch >= setup.batch, what);
      assertNear(setup.tokens_per_s * setup.replicas, served.tokens_per_s, 1 / setup.batch + 1e-9, what);
      listed++;
      split += Boolean(setup.prefill_fleet);
    }
  }
  assert.ok(listed >= 15 && split >= 1, `${listed} were listed, and ${split} split`);
});

/** Every layout of a model with experts on up to four devices, with what the plan tries of drafts. */
const LAYOUTS = [1, 2, 4].flatMap((tensor_parallel) =>
  [
    { tensor_parallel },
    ...(tensor_parallel > 1 ? [false, true] : []).map((data_parallel_attention) => ({
      tensor_parallel,
      expert_parallel: tensor_parallel,
      data_parallel_attention,
    })),
  ].flatMap((layout) =>
    [1, 2, 4]
      .filter((stages) => stages * tensor_parallel <= 4 && (stages === 1 || !layout.data_parallel_attention))
      .map((pipeline_parallel) => ({ ...layout, pipeline_parallel })),
  ),
);

/** @param {Fields} layout */
const devicesOf = (layout) => layout.tensor_parallel * layout.pipeline_parallel;

/** The largest fleets of fewer devices than that. If any fleet keeps the targets, one of these does. */
function* fleetsBelow(devices) {
  for (const decode of LAYOUTS) {
    const most = Math.floor((devices - 1) / devicesOf(decode));
    if (most) yield { ...decode, replicas: most };
    for (const prefill of decode.pipeline_parallel === 1 ? LAYOUTS : [])
      for (let replicas = 1; replicas <= most; replicas++) {
        const workers = Math.floor((devices - 1 - replicas * devicesOf(decode)) / devicesOf(prefill));
        if (workers) yield { ...decode, replicas, prefill_fleet: { ...prefill, replicas: workers } };
      }
  }
}

test("no fleet with fewer devices than the plan's keeps the targets", async () => {
  const asked = { model: "qwen3-30b-a3b", hardware: "h100-sxm", weights: "bf16", prompt_tokens: 3000 };
  for (const targets of [
    { per_token_seconds: 0.025 },
    { per_token_seconds: 0.04, first_token_seconds: 0.6 },
  ]) {
    const users = 250;
    const [best] = (await server.ask("/plan", { ...asked, ...targets, users, max_devices: 4, confirm: 0 }))
      .setups;
    const keeps = (served) =>
      served.fits &&
      served.running === users &&
      !(served.prefill_utilisation > 0.85) &&
      Object.keys(targets).every((key) => served[key] <= targets[key]);
    assert.ok(best.devices > 2 && keeps(await serve(asked, best.scenario)));
    for (const fleet of fleetsBelow(best.devices))
      assert.ok(
        !keeps(await server.ask("/serving", { ...asked, ...fleet, batch: users })),
        JSON.stringify(fleet),
      );
  }
});

test("pruning among devices loses none of the best", async () => {
  const question = { model: "qwen3-32b", users: 400, per_token_seconds: 0.04, confirm: 0 };
  const [few, all] = [
    await server.ask("/plan", { ...question, limit: 6 }),
    await server.ask("/plan", { ...question, limit: 1000 }),
  ];
  assert.deepEqual(few.setups, all.setups.slice(0, 6));
  assertNear(few.meeting, all.setups.length, 0.03);
});

test("a percentile is kept in the simulator, with more workers than the mean needs but none to spare", async () => {
  const question = {
    model: "llama-3.1-8b",
    hardware: "l40s",
    weights: "fp8",
    layouts: [],
    requests_per_s: 40,
  };
  const traffic = { ...question, arrivals: "bursty", burstiness: 20, first_token_seconds: 0.25 };
  const [[mean], [tail]] = [
    (await server.ask("/plan", traffic)).setups,
    (await server.ask("/plan", { ...traffic, percentile: 99 })).setups,
  ];
  const tailAt = async (replicas) =>
    (await serve(question, tail.scenario, { replicas })).percentiles.first_token_seconds.p99;
  assert.ok(tail.confirmed.meets && tail.replicas > mean.replicas && tail.confirmed.within_targets >= 0.99);
  assertNear(tail.confirmed.percentiles.first_token_seconds.judged, await tailAt(tail.replicas), 1e-6);
  assert.ok((await tailAt(tail.replicas)) <= 0.25 && (await tailAt(Math.floor(0.85 * tail.replicas))) > 0.25);
});

test("at a rate with no target, the steady state asks for about as many devices as the simulator", async () => {
  const question = { model: "deepseek-v3", hardware: "gb200", weights: "auto", requests_per_s: 200 };
  const [confirmed] = (await server.ask("/plan", question)).setups;
  const [steady] = (await server.ask("/plan", { ...question, confirm: 0 })).setups;
  assert.ok(confirmed.confirmed.max_requests_per_s > 200 / 0.85 && !steady.confirmed);
  assertNear(steady.devices, confirmed.devices, 0.5);
});

test("a target that the longest prompts miss on an idle server is met by no number of replicas", async () => {
  const asked = { model: "llama-3.1-8b", hardware: "l4", weights: "bf16", prompt_tokens: 8000 };
  const first_token_seconds = 1.55 * (await server.ask("/serving", asked)).first_token_seconds;
  const question = {
    ...asked,
    first_token_seconds,
    requests_per_s: 0.01,
    length_spread: 0.9,
    percentile: 99,
  };
  const { setups, nearest } = await server.ask("/plan", { ...question, max_devices: 1 });
  assert.deepEqual(
    [setups, nearest[0].confirmed.meets, nearest[0].limited_by],
    [[], false, "first_token_seconds"],
  );
  const [wider] = (await server.ask("/plan", question)).setups;
  assert.ok(wider.confirmed.meets && wider.devices > wider.replicas);
});

test("where the simulator makes the winner dearer, allowing fewer layouts does not find a cheaper one", async () => {
  const tail = { weights: "auto", prompt_tokens: 2000, output_tokens: 20, percentile: 99 };
  for (const fields of [
    { model: "llama-3.1-70b", hardware: "h200-sxm", requests_per_s: 20, per_token_seconds: 0.015 },
    { model: "llama-3.1-8b", hardware: "l40s", requests_per_s: 3, per_token_seconds: 0.03 },
  ]) {
    const devices = async (more) =>
      (await server.ask("/plan", { ...tail, ...fields, ...more })).setups[0]?.devices;
    const best = await devices();
    for (const layouts of [["tensor_parallel"], ["tensor_parallel", "prefill_fleet"]])
      assert.ok(best <= 1.13 * ((await devices({ layouts })) ?? Infinity), `${fields.model} by ${layouts}`);
  }
});

test("a model's own MTP layer is tried unasked, and `layouts` narrows the search", async () => {
  const question = { model: "deepseek-v3", hardware: "gb200", weights: "auto", users: 4000, confirm: 0 };
  const plan = (more) => server.ask("/plan", { ...question, tokens_per_s_per_user: 60, ...more });
  const { setups, warnings } = await plan();
  const [best] = setups;
  assert.ok(best.draft_tokens > 0 && best.data_parallel_attention && best.tokens_per_s_per_user >= 60);
  assert.match(warnings.join(), /assumed to be accepted/);
  const [plain] = (await plan({ draft_tokens: 0 })).setups;
  assert.ok(plain.draft_tokens === 0 && plain.devices > best.devices);
  const [narrow] = (await plan({ layouts: "tensor_parallel" })).setups;
  assert.deepEqual(
    [narrow.expert_parallel, narrow.pipeline_parallel, narrow.data_parallel_attention, narrow.prefill_fleet],
    [1, 1, false, undefined],
  );
  assert.ok(narrow.devices > best.devices);
  assert.equal((await plan({ model: "llama-3.1-70b" })).setups[0].draft_tokens, 0);
});

test("with prices, another device prefills where that is cheaper", async () => {
  const card = (id, bandwidth_gb_s, f16) => ({ ...OWN_CARD, id, bandwidth_gb_s, tflops: { f16 } });
  const hardware = [card("reader", 500, 1000), card("writer", 4000, 100)];
  const question = {
    model: "llama-3.1-8b",
    weights: "bf16",
    users: 2000,
    per_token_seconds: 0.02,
    confirm: 0,
  };
  const [best] = (await server.ask("/plan", { ...question, hardware, prices: { reader: 1, writer: 2 } }))
    .setups;
  assert.deepEqual([best.hardware, best.prefill_fleet.hardware], ["writer", "reader"]);
  assert.equal(best.price_per_hour, 2 * best.devices - best.prefill_fleet.devices);
  assertSame(best, await serve(question, best.scenario), [...TIMES, ...PRICES]);
  const unpriced = (await server.ask("/plan", { ...question, hardware })).setups;
  assert.ok(unpriced.every((setup) => (setup.prefill_fleet?.hardware ?? setup.hardware) === setup.hardware));
});

test("one replica takes as many users as it holds, and is started for them", async () => {
  const question = { model: "qwen3-0.6b", hardware: "b300-sxm", users: 3000, prompt_tokens: 100, limit: 1 };
  const [setup] = (await server.ask("/plan", question)).setups;
  assert.deepEqual([setup.devices, setup.batch], [1, 3000]);
  assert.match(setup.launch.command, /--max-num-seqs 3000 /);
});

test("a frontier's points are so in /serving, and no layout at any batch is far beyond it", async () => {
  const question = { model: "qwen3-30b-a3b", weights: "bf16", max_devices: 4, first_token_seconds: 1 };
  const asked = { ...question, prices: { "h100-sxm": 2 }, frontier: true, confirm: 0 };
  const [{ points }] = (await server.ask("/plan", asked)).frontier;
  const [speed, output] = ["tokens_per_s_per_user", "tokens_per_s_per_device"];
  assert.ok(points.length >= 10);
  for (const [i, point] of points.entries()) {
    assertSame(point, await serve(question, point.scenario), [
      speed,
      output,
      "first_token_seconds",
      ...PRICES,
    ]);
    assert.ok(point.first_token_seconds <= 1 && point.input_price_per_million > 0);
    assert.ok(!i || (point[speed] > points[i - 1][speed] && point[output] < points[i - 1][output]));
  }
  for (const layout of LAYOUTS)
    for (const at of (await serve(question, { ...layout, weights: "bf16", curve: true })).curve)
      assert.ok(
        at.first_token_seconds > 1 ||
          points.some((point) => 1.15 * point[speed] >= at[speed] && 1.15 * point[output] >= at[output]),
        `${JSON.stringify(layout)} at ${at.batch}`,
      );
});

test("a device is called measured only if it was itself timed", async () => {
  const profile = await server.ask("/hardware/h100-sxm");
  const plan = (hardware) => server.ask("/plan", { model: "llama-3.1-8b", weights: "bf16", hardware });
  const [timed] = (await plan("h100-sxm")).setups;
  assert.equal(timed.measured, `${timed.device_rows_measured} timings`);
  for (const hardware of ["gh200-144gb", { ...profile, bandwidth_gb_s: 3000 }]) {
    const { setups, warnings } = await plan(hardware);
    assert.deepEqual(
      [setups[0].device_rows_measured, setups[0].devices_measured],
      [0, timed.devices_measured],
    );
    assert.equal(setups[0].measured, `never timed; ${timed.devices_measured} others of its class were`);
    assert.match(warnings.join(), /never timed on the device/);
  }
});

test("a calibration counts as timings of its own device alone", async () => {
  const asked = { model: "llama-3.1-8b", weights: "bf16" };
  const timings = "context,decode_seconds\n512,0.04\n4096,0.045\n";
  await server.ask(`/calibrations?id=mine&model=${asked.model}&hardware=rtx-a4500`, timings);
  const { setups } = await server.ask("/plan", { ...asked, engine: "mine", hardware: ["a30", "rtx-a4500"] });
  assert.deepEqual(
    setups.map(({ hardware, measured }) => [hardware, measured]),
    [
      ["rtx-a4500", "2 timings"],
      ["a30", "never timed; calibrated elsewhere"],
    ],
  );
});

test("a question that says two things at once is refused", async () => {
  for (const [fields, cause] of [
    [{ users: 5, requests_per_s: 5 }, /requests_per_s stands in for users/],
    [{ per_token_seconds: 1, tokens_per_s_per_user: 1 }, /another way to give per_token_seconds/],
    [{ arrivals: "even" }, /arrivals needs requests_per_s/],
    [{ requests_per_s: 5, arrivals: "even", burstiness: 2 }, /burstiness is for bursty arrivals/],
    [{ acceptance_length: 2 }, /needs draft_tokens/],
    [{ draft_tokens: 1, acceptance_length: 3 }, /at most its 1 draft_tokens/],
    [{ layouts: ["tensor"] }, /layouts is "tensor"/],
  ])
    await server.refuses("/plan", { model: "gpt2", hardware: "l4", ...fields }, cause);
});
