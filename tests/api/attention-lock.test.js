// Attention calls and benchmarks share one machine: neither starves the other, and they never overlap.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { LONG, SMALL, start, until, useProbedServer } from "./benchmarks-helpers.js";
import { Server } from "./harness.js";

const server = useProbedServer();
const TRACE = "/attention/trace?q_len=4&head_dim=4";

test("a call passes the benchmark queue, and the benchmark then goes on", async () => {
  const [first, second] = [await start(server, LONG), await start(server, LONG)];
  await until(server, first, ({ results }) => results.length > 0);
  await server.ask(TRACE);
  const { status, results } = await server.ask(first);
  assert.equal(status, "running");
  await until(server, first, (run) => run.results.length > results.length);
  for (const route of [second, first]) await server.ask(`${route}/cancel`, {});
});

/** A browser's run whose page never answers stays in one timed step for as long as the test likes. */
async function holdTheMachine(on) {
  const adapter = {
    name: "A silent page",
    software: true,
    max_buffer_bytes: 2 ** 28,
    max_binding_bytes: 2 ** 27,
    max_workgroup_bytes: 16384,
    max_invocations: 256,
    max_groups: 65535,
  };
  const route = await start(on, { ...SMALL, backend: "browser", adapter, patience_seconds: 300 });
  await until(on, `${route}/plan`, ({ plan }) => plan);
  return route;
}

test("calls wait while a step is timed, and only so many may", async () => {
  const route = await holdTheMachine(server);
  let answered = 0;
  const calls = Array.from({ length: 17 }, () => server.send(TRACE).finally(() => answered++));
  const refused = await Promise.race(calls);
  assert.equal(refused.status, 429);
  assert.match((await refused.json()).detail, /limit of 16 attention calls/);
  await sleep(300);
  assert.equal(answered, 1);

  await server.ask(`${route}/cancel`, {});
  assert.equal((await Promise.all(calls)).filter(({ ok }) => ok).length, 16);
});

test("stopping the server ends a call that waits", async () => {
  const own = await new Server().start();
  await holdTheMachine(own);
  const call = own.send(TRACE).then(
    (reply) => reply.text(),
    () => "stopped",
  );
  await sleep(300);
  await own.stop();
  assert.match(await call, /stopped/);
});
