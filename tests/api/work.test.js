// The limit on a calculation's work, the turns that long ones take, and stopping in the midst of them.
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:net";
import { test } from "node:test";

import { LONG, eventually, hasResults, sharedFolder, start, until } from "./benchmarks-helpers.js";
import { preset, useServer } from "./harness.js";
import { EIGHT_FORMATS, UNCACHED, madeUpDevices, variedModel } from "./work-helpers.js";

const server = useServer();

const sweepOf = (points, more) => ({ from: 1, to: 1e6, points, ...more });

test("too much work is refused, with the limit and what to cut", async () => {
  const model = variedModel(1024, 256);
  const stages = { model: variedModel(1024, 500, 4), pipeline_parallel: 128 };
  for (const [route, body, advice] of [
    ["/plan", { model, hardware: madeUpDevices(256), weights: EIGHT_FORMATS }, /fewer devices/],
    ["/shortlist", { ...stages, hardware: madeUpDevices(16), weights: EIGHT_FORMATS }, /fewer weights/],
    ["/sweep", { model, ...UNCACHED, sweep: sweepOf(4096, { detail: "full" }) }, /fewer sweep.points/],
    ["/sweep", { ...stages, sweep: sweepOf(4096, { field: "chunk_tokens" }) }, /fewer sweep.points/],
    [
      "/sweep",
      { model: "gpt2", sweep: { field: "overrides.layers", values: Array(4096).fill(1024) } },
      /fewer layers/,
    ],
  ]) {
    const cause = new RegExp(
      `million units of work.*limit for one calculation is 5 million.*${advice.source}`,
    );
    assert.equal(await server.refuses(route, body, cause), 400);
  }
  const { setups } = await server.ask("/plan", { model, hardware: "h100-sxm", weights: "bf16" });
  assert.equal(setups.length, 1);
});

test("a config that each of many layers would have to search is refused", async () => {
  const padding = Object.fromEntries(Array.from({ length: 40_000 }, (_, i) => [`num_${i}`, 0]));
  const config = { ...preset("llama-3.1-8b"), ...padding };
  assert.equal((await server.ask("/models/inspect", config)).model.layers, 32);
  await server.refuses("/models/inspect", { ...config, num_hidden_layers: 1024 }, /their product is 2\^25/);
});

test("a model is read once for a whole sweep, and each point is that model's own estimate", async () => {
  const model = preset("gemma-4-e2b");
  const asked = { model, weights: "q4_k_m" };
  const values = [70, 7, 35];
  const { points } = await server.ask("/sweep", { ...asked, sweep: { field: "overrides.layers", values } });
  for (const [i, layers] of values.entries()) {
    const { decode } = await server.ask("/estimate", { ...asked, overrides: { layers } });
    assert.equal(points[i].decode.bytes, decode.bytes);
  }
});

test("a long calculation is given up when its client leaves", async () => {
  const refusals = async () => {
    const metrics = await (await fetch(`${server.url}/metrics`)).text();
    return Number(
      /^pertoken_http_requests_total\{operation="sweep",status="4xx"\} (\d+)$/m.exec(metrics)?.[1] ?? 0,
    );
  };
  const before = await refusals();
  const long = { model: variedModel(128, 128), ...UNCACHED, sweep: sweepOf(40, { detail: "full" }) };
  const body = JSON.stringify(long);
  // More than can finish in the first second, within which none is given up.
  for (let i = 0; i < 12; i++)
    connect(server.port, "127.0.0.1")
      .on("error", () => {})
      .end(`POST /api/v1/sweep HTTP/1.1\r\nHost: localhost\r\nContent-Length: ${body.length}\r\n\r\n${body}`)
      .resume();
  await eventually(refusals, (count) => count > before);
});

test("long calculations wait in a line with an end, and hold up neither quick ones nor a stop", async (t) => {
  const { open, openProbed } = sharedFolder(t);
  const own = await openProbed({ env: { TSAN_OPTIONS: "report_thread_leaks=0" } }); // it ends without them
  const route = await start(own, LONG);
  const { results } = await until(own, route, hasResults);
  const idle = connect(own.port, "127.0.0.1").on("error", () => {});
  await once(idle, "connect");

  const long = { model: variedModel(128, 128), ...UNCACHED, sweep: sweepOf(40, { detail: "full" }) };
  const statuses = [];
  const replies = Array.from({ length: 33 }, () =>
    own.send("/sweep", long).then(
      ({ status }) => statuses.push(status),
      () => statuses.push("cut off"),
    ),
  );
  await eventually(() => statuses.length);
  await own.ask("/estimate", { model: "gpt2" });
  await own.ask("/plan", { model: "gpt2", hardware: ["l4", "h100-sxm"], weights: EIGHT_FORMATS });
  assert.deepEqual(statuses, [429]);

  await own.stop("SIGTERM");
  await Promise.all(replies);
  assert.equal(statuses.at(-1), "cut off");
  const run = await (await open()).ask(route);
  assert.match(run.status, /^(done|interrupted)$/);
  assert.deepEqual(run.results.slice(0, results.length), results);
});
