// /serving at a rate, /serving/trace and their command. tests/unit/test_traffic.c holds the simulator to theory.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { request } from "node:http";
import { test } from "node:test";

import { assertNear, binary, useServer } from "./harness.js";
import { LAYOUTS, madeUp, traceFile } from "./traffic-files.js";

const server = useServer();
const base = { model: "llama-3.1-8b", hardware: "h100-sxm", prompt_tokens: 1000, output_tokens: 100 };
const serve = (fields) => server.ask("/serving", { ...base, ...fields });
const capacityOf = async (fields) => (await serve({ ...fields, requests_per_s: 1e9 })).max_requests_per_s;
const warns = (reply, cause) => assert.match(reply.warnings.join("\n"), cause);

const traceRoute = (fields) => `/serving/trace?${new URLSearchParams({ model: base.model, ...fields })}`;
const play = (file, fields) => server.ask(traceRoute(fields), file);
const requests = [...madeUp(300, 3)];
const plain = traceFile("plain", requests);

test("a rate gets means, percentiles, prices and a launch, and the same ones again", async () => {
  const fields = { requests_per_s: 12, replicas: 2, length_spread: 0.5, price_per_hour: 3.6 };
  const reply = await serve(fields);
  for (const [name, { p50, p95, p99, judged }] of Object.entries(reply.percentiles)) {
    assert.ok(p50 < p95 && p95 < p99, name);
    assertNear(judged, reply[name], 1e-6);
  }
  assert.deepEqual([reply.overloaded, reply.near_overload, reply.devices], [false, false, 2]);
  assertNear(reply.tokens_per_s, 1200, 1e-4);
  assertNear(reply.price_per_million_tokens, 2000 / 1200, 1e-4);
  assertNear(
    10 * reply.input_price_per_million + reply.output_price_per_million,
    reply.price_per_million_tokens,
    1e-4,
  );
  assertNear(reply.traffic.mean_in_flight, 12 * reply.request_seconds, 0.02);
  assert.ok(Number(/--max-model-len (\d+)/.exec(reply.launch.command)[1]) > 1600, "the longest request fits");
  assert.deepEqual(await serve(fields), reply);
  assert.notDeepEqual((await serve({ ...fields, seed: 1 })).percentiles, reply.percentiles);
});

test("the highest rate keeps the targets, and the curve leads up to overload", async () => {
  const alone = await serve({});
  const targets = { tokens_per_s_per_user: 0.6 / alone.per_token_seconds, percentile: 95, requests: 2000 };
  const {
    capacity,
    curve,
    max_requests_per_s: most,
  } = await serve({ ...targets, requests_per_s: 1, curve: true });
  assert.deepEqual([capacity.meets, capacity.limited_by], [true, "per_token_seconds"]);
  const at = await serve({ ...targets, requests_per_s: capacity.requests_per_s });
  const above = await serve({ ...targets, requests_per_s: 1.03 * capacity.requests_per_s });
  assert.ok(at.meets && at.within_targets >= 0.95 && !above.meets && above.within_targets < 0.95);
  assert.ok(curve.every((point, i) => !i || point.per_token_seconds > curve[i - 1].per_token_seconds));
  assertNear(curve.at(-1).requests_per_s, 0.98 * most);

  const never = await serve({ requests_per_s: 1, first_token_seconds: alone.first_token_seconds / 2 });
  assert.deepEqual([never.capacity.meets, never.capacity.limited_by], [false, "first_token_seconds"]);
});

test("an overloaded set-up is called so, and one at the edge meets no target", async () => {
  const most = await capacityOf({});
  const over = await serve({ requests_per_s: 3 * most });
  assert.deepEqual(
    [
      over.overloaded,
      over.first_token_seconds,
      over.per_token_seconds_high,
      over.percentiles.request_seconds.p50,
    ],
    [true, null, null, null],
  );
  assertNear(over.requests_per_s, most);
  warns(over, /backlog never clears/);

  const edge = await serve({ requests_per_s: 1.01 * most, first_token_seconds: 1e6, requests: 2000 });
  assert.deepEqual(
    [edge.overloaded, edge.near_overload, edge.meets, edge.within_targets],
    [false, true, false, 0],
  );
  assert.ok(edge.first_token_seconds > 0);
  assert.equal(edge.capacity.limited_by, "throughput");
  warns(edge, /may be overloaded/);
});

test("a set-up that does not start gets its verdict, and requests that cannot fit are counted", async () => {
  const large = await serve({ model: "llama-3.1-70b", requests_per_s: 1, capacity: true });
  assert.deepEqual([large.fits, large.request_seconds, large.capacity.limited_by], [false, null, "memory"]);
  warns(large, /Not even one request fits/);

  const small = { hardware: "rtx-4090", engine: "vllm", output_tokens: 1 };
  const { memory } = await server.ask("/estimate", { ...base, ...small });
  const half = await serve({
    ...small,
    prompt_tokens: memory.max_context,
    length_spread: 0.5,
    requests_per_s: 0.001,
  });
  assertNear(half.traffic.rejected, half.traffic.requests, 0.02);
  warns(half, /too long for a worker's memory/);
});

test("a prefix that is missed is read like the prompt", async () => {
  const rate = { requests_per_s: 4, requests: 1000 };
  const [hit, half, missed] = await Promise.all(
    [1, 0.5, 0].map((prefix_hit_rate) => serve({ ...rate, cached_tokens: 3000, prefix_hit_rate })),
  );
  assertNear(half.traffic.prefix_hit_rate, 0.375);
  assert.ok(
    hit.first_token_seconds < half.first_token_seconds &&
      half.first_token_seconds < missed.first_token_seconds,
  );
  assertNear(missed.request_seconds, (await serve({ ...rate, prompt_tokens: 4000 })).request_seconds, 0.01);
});

test("users in the simulator agree with the steady state in every layout", async () => {
  const wide = {
    model: "deepseek-v3",
    hardware: "b200-sxm",
    tensor_parallel: 8,
    expert_parallel: 8,
    output_tokens: 500,
  };
  for (const layout of [
    { replicas: 3 },
    { model: "llama-3.1-70b", tensor_parallel: 2, pipeline_parallel: 2 },
    { ...wide, data_parallel_attention: true, draft_tokens: 2 },
    { replicas: 2, prefill_fleet: { replicas: 3, hardware: "h200-sxm" } },
    { hardware: "rtx-4090", weights: "q4_k_m" },
  ]) {
    const steady = await serve({ ...layout, batch: 48 });
    const simulated = await serve({ ...layout, batch: 48, simulate: true, requests: 1000 });
    assertNear(simulated.tokens_per_s, steady.tokens_per_s, 0.15, JSON.stringify(layout));
    assert.equal(simulated.batch, 48);
  }
});

test("users take a speed as their target, on the mean or on a percentile", async () => {
  const speed = 0.5 * (await serve({})).tokens_per_s_per_user;
  const { capacity: mean } = await serve({ tokens_per_s_per_user: speed });
  assert.deepEqual(mean, (await serve({ per_token_seconds: 1 / speed })).capacity);
  const { capacity: tail } = await serve({
    tokens_per_s_per_user: speed,
    percentile: 99,
    length_spread: 0.8,
    requests: 1000,
  });
  assert.ok(tail.meets && tail.batch < mean.batch && tail.percentiles.per_token_seconds.p99 <= 1 / speed);
});

test("on a very wide worker the defaults give way to the limit on work, and a refusal's advice is true", async () => {
  const wide = {
    model: "deepseek-v3",
    hardware: "gb200",
    tensor_parallel: 64,
    expert_parallel: 64,
    data_parallel_attention: true,
    prefill_fleet: { replicas: 3 },
    prompt_tokens: 128,
    requests_per_s: 10,
    capacity: true,
    curve: true,
  };
  await server.refuses("/serving", { ...wide, requests: 100000 }, /units of work.*leave out requests/);
  const reply = await server.ask("/serving", wide);
  const rates = reply.curve.map((load) => load.traffic.requests_per_s / reply.max_requests_per_s);
  assert.ok(reply.capacity.meets && rates.length >= 3 && rates[0] < 0.1 && rates.at(-1) > 0.9);
  warns(reply, new RegExp(`measures at most ${reply.traffic.requests} requests`));
});

test("fields that contradict each other are refused", async () => {
  for (const [fields, cause] of [
    [{ requests_per_s: 1, batch: 2 }, /both set the load/],
    [{ per_token_seconds: 1, tokens_per_s_per_user: 1 }, /one target/],
    [{ arrivals: "even" }, /needs requests_per_s/],
    [{ requests_per_s: 1, arrivals: "even", burstiness: 2 }, /is for bursty/],
    [{ requests_per_s: 1, kv_cache: false }, /kv_cache off/],
    [{ requests_per_s: 1, progress_id: "a/b" }, /letters, digits/],
    [{ batch: 1e7, simulate: true }, /units of work.*fewer users/],
    [{ speedup: 2 }, /not a field/],
  ])
    await server.refuses("/serving", { ...base, ...fields }, cause);
});

/** What does not depend on how a trace was written. */
const figures = ({ percentiles, traffic, max_requests_per_s: most }) => [
  ...Object.values(percentiles).flatMap(Object.values),
  ...[traffic.requests, traffic.seconds, traffic.requests_per_s, most],
];

function assertAlike(got, wanted, what) {
  figures(got).forEach((figure, i) => assertNear(figure, figures(wanted)[i], 1e-4, what));
}

test("a trace reads the same in each layout, however it was saved", async () => {
  const wanted = await play(plain);
  assert.equal(wanted.traffic.requests, requests.length);
  assertNear(wanted.trace.seconds, requests.at(-1).ms / 1000);
  const outputs = requests.reduce((sum, { output }) => sum + output, 0);
  assertNear(wanted.tokens_per_s * wanted.traffic.seconds, outputs, 1e-9);

  const unshared = requests.map((one) => ({ ...one, ids: [] }));
  for (const layout of Object.keys(LAYOUTS)) {
    const reply = await play(traceFile(layout, unshared));
    assert.equal(reply.trace.layout, layout);
    assertAlike(reply, wanted, layout);
  }
  const azure = traceFile("azure", requests);
  const objects = requests.map(({ ms, input, output }) => ({ time_ms: ms, prompt: input, output }));
  for (const [what, file] of Object.entries({
    unsorted: traceFile("plain", [...requests].reverse()),
    windows: Buffer.from(`\uFEFF${azure.replaceAll("\n", "\r\n")}`, "utf16le"),
    european: `My requests\n\n${plain.replaceAll(",", ";").replaceAll(".", ",")}`,
    quoted: plain.replace(/[^,\n]+/g, '"$&"'),
    zoned: azure.replace(/ (.*?)0000,/g, "T$1+00:00,").replace("T23:59:50.000+00:00", "T22:29:50-01:30"),
    grouped: azure.replace(/,(\d)(\d{3}),/g, ',"$1,$2",'),
    joined: traceFile("azure", requests.slice(0, 9)) + traceFile("azure", requests.slice(9)),
    listed: JSON.stringify(objects, null, 2),
  }))
    assertAlike(await play(file), wanted, what);
});

test("a trace's prefixes are reused, and its failed and oversized requests are counted", async () => {
  const shared = await play(traceFile("mooncake", requests));
  assert.ok(
    shared.traffic.prefix_hit_rate > 0.3 &&
      shared.first_token_seconds < (await play(plain)).first_token_seconds,
  );
  assertNear((await play("time,prompt,output,cached\n0,100,5,\n9,100,5,50")).traffic.prefix_hit_rate, 0.25);

  const odd = await play(`${plain}7,100,0\n8,9000000,5\n`);
  assert.deepEqual([odd.trace.skipped, odd.traffic.rejected, odd.traffic.requests], [1, 1, 300]);
  warns(odd, /in line 303, with 9000000 tokens in/);
});

test("a trace can be sped up, as far as its targets or its backlog allow", async () => {
  const long = traceFile("plain", madeUp(3000, 1));
  const twice = await play(long, { speedup: 2, first_token_seconds: 0.5, percentile: 99 });
  assertNear(twice.traffic.requests_per_s, 2 * twice.trace.requests_per_s);
  assertAlike(
    await play(long, { requests_per_s: twice.traffic.requests_per_s, percentile: 99 }),
    twice,
    "by rate",
  );
  assert.ok(twice.capacity.speedup > 2 && twice.capacity.percentiles.first_token_seconds.p99 <= 0.5);
  const swamped = await play(long, { speedup: 1000 });
  assert.deepEqual([swamped.overloaded, swamped.first_token_seconds], [true, null]);

  const burst = await play("time,prompt,output\n5,900,9\n5,900,9\n", { capacity: true });
  assert.ok(!burst.overloaded && burst.first_token_seconds > 0 && burst.traffic.requests_per_s === null);
  warns(burst, /no rate to vary/);
});

test("a fault in a trace is named with its line", async () => {
  const header = LAYOUTS.plain.header;
  const line = (ids) => `{"timestamp": 0, "input_length": 600, "output_length": 1, "hash_ids": ${ids}}\n`;
  for (const [file, cause] of [
    ["", /has no requests/],
    ["1,2,3\n", /no header/],
    ["time,prompt\n1,2\n", /line 1 .*nothing gives the output's tokens/],
    [`${header}0,1,1\n1,-5,1\n`, /line 3 .*prompt_tokens is -5/],
    [`${header}# a note\n#REF!,1,1\n`, /line 3 .*time is "#REF!"/],
    [`${header}noon,1,1\n`, /line 2 .*time is "noon"/],
    [`${header}1700000000000,1,1\n`, /name the column timestamp_ms/],
    [`${header}0,1\n`, /line 2 .*output_tokens is missing/],
    [`${header}0,"1,1\n`, /line 2 opens a quote/],
    ["time,prompt,output,cached\n0,5,5,6\n", /part of the prompt/],
    [line("[1, 2]") + line("[1, 2, 3]"), /line 2 .*3 hash_ids for 600 tokens/],
    [line("[1]") + line("[1]").slice(0, 30), /line 2 .*not a whole JSON object/],
  ])
    await server.refuses(traceRoute(), file, cause);
  await server.refuses(traceRoute({ speedup: 2, requests_per_s: 2 }), plain, /both scale/);

  const status = await new Promise((resolve) => {
    const headers = { "content-length": 2 ** 28 };
    const sending = request(`${server.url}/api/v1${traceRoute()}`, { method: "POST", headers }, (reply) => {
      resolve(reply.statusCode);
      sending.destroy();
    });
    sending.write(header);
  });
  assert.equal(status, 413);
});

test("a long simulation shows its progress, and can be cancelled", async () => {
  const long = { ...base, requests_per_s: 1, requests: 200_000, capacity: true, progress_id: "mine" };
  const answer = server.refuses("/serving", long, /was cancelled/);
  let progress = 0;
  for (let tries = 0; !progress && tries < 5000; tries++)
    progress = (await (await server.send("/simulations/mine")).json()).progress;
  assert.ok(progress > 0 && progress < 1);
  await server.refuses("/serving", long, /is running/);
  await server.ask("/simulations/mine", undefined, "DELETE");
  assert.equal(await answer, 409);
  assert.equal(await server.refuses("/simulations/mine", undefined, /no simulation/), 404);
});

function run(flags, input) {
  const all = ["serving", base.model, "--data-dir", server.dataDir, ...flags.split(" ")];
  return spawnSync(binary, all, { input, encoding: "utf8" });
}

test("the command line plays a trace as the server does, and shows a fleet", async () => {
  assert.deepEqual(
    JSON.parse(run("--trace - --speedup 2 --json", plain).stdout),
    await play(plain, { speedup: 2 }),
  );
  assert.match(run("--trace -", plain).stdout, /The trace has 300 requests[^]*First token .* p95 /);
  assert.match(run("--trace - --arrivals even", plain).stderr, /--arrivals shapes requests that are drawn/);
  assert.match(run("--speedup 2").stderr, /--speedup needs a --trace/);
  assert.match(run("--requests-per-s 1k").stdout, /it is overloaded/);
  assert.match(
    run("--batch 8 --prefill-fleet.replicas 2 --draft-model eagle --draft-tokens 2 --price-per-hour 2")
      .stdout,
    /Fleet +3 devices[^]*Draft +eagle[^]*a cache moves in[^]*for input and[^]*To start each prefill worker/,
  );
});
