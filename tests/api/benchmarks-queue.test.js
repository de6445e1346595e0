// The life of a run: the queue, cancelling, crashes and restarts.
import assert from "node:assert/strict";
import { test } from "node:test";

import {
  LONG,
  SMALL,
  hasEnded,
  hasResults,
  measure,
  sharedFolder,
  start,
  until,
  useProbedServer,
  workersOf,
} from "./benchmarks-helpers.js";

const server = useProbedServer();

test("runs wait their turn in a bounded queue, and can be cancelled waiting or running", async () => {
  const running = await start(server, LONG);
  const waiting = [];
  while (waiting.length < 15) waiting.push(await start(server, SMALL));
  assert.equal(await server.refuses("/benchmarks", SMALL, /limit of 16/), 429);

  const { status, progress } = await until(server, running, hasResults);
  assert.ok(status === "running" && progress > 0 && progress < 1);
  for (const route of waiting) {
    assert.equal((await server.ask(route)).status, "queued");
    assert.equal((await server.ask(`${route}/cancel`, {})).status, "cancelled");
  }
  const cancelled = await server.ask(`${running}/cancel`, {});
  assert.equal(cancelled.status, "cancelled");
  assert.ok(hasResults(cancelled));
  assert.deepEqual(workersOf(server), []);
  assert.equal(await server.refuses(`${running}/cancel`, {}, /is cancelled/), 409);

  const ids = async (query) => (await server.ask(`/benchmarks?${query}`)).benchmarks.map(({ id }) => id);
  assert.deepEqual(
    [await ids("limit=2"), await ids("before=3")],
    [
      [16, 15],
      [2, 1],
    ],
  );
});

test("deleting a run stops it, and its id is not used again", async () => {
  const route = await start(server, LONG);
  await until(server, route, ({ status }) => status === "running");
  assert.equal((await server.send(route, undefined, "DELETE")).status, 204);
  assert.deepEqual(workersOf(server), []);
  assert.equal(await server.refuses(route, undefined, /no benchmark/), 404);
  assert.equal(await server.refuses(route, undefined, /no benchmark/, "DELETE"), 404);
  assert.notEqual(`/benchmarks/${(await measure(server, SMALL)).id}`, route);
});

test("a worker that dies fails its run with the cause, and the next run goes ahead", async () => {
  const [doomed, next] = [await start(server, LONG), await start(server, SMALL)];
  await until(server, doomed, hasResults);
  const [worker] = workersOf(server);
  process.kill(worker, "SIGKILL");
  const run = await until(server, doomed, hasEnded);
  assert.equal(run.status, "failed");
  assert.match(run.error, /ended by signal 9/);
  assert.ok(hasResults(run));
  assert.equal((await until(server, next, hasEnded)).status, "done");
});

for (const signal of ["SIGINT", "SIGKILL"]) {
  test(`after ${signal}, finished runs and profiles are kept and the others are interrupted`, async (t) => {
    const { open, openProbed } = sharedFolder(t);
    const first = await openProbed();
    const done = await measure(first, SMALL);
    const routes = [await start(first, LONG), await start(first, SMALL)];
    await until(first, routes[0], hasResults);
    await first.stop(signal);

    const second = await open();
    assert.deepEqual(await second.ask(`/benchmarks/${done.id}`), done);
    for (const route of routes) assert.equal((await second.ask(route)).status, "interrupted");
    assert.deepEqual((await measure(second, SMALL)).hardware, done.hardware);
  });
}

test("two servers on one folder take turns, and leave each other's runs alone", async (t) => {
  const { open, openProbed } = sharedFolder(t);
  const first = await openProbed();
  const long = await start(first, LONG);
  await until(first, long, hasResults);

  const second = await open();
  const short = await start(second, SMALL);
  const seen = (await second.ask(long)).results.length;
  assert.equal((await until(second, long, ({ results }) => results.length > seen + 3)).status, "running");
  assert.equal((await second.ask(short)).status, "queued");
  await second.refuses(`${long}/cancel`, {}, /another pertoken process/);
  await first.ask(`${long}/cancel`, {});
  assert.equal((await until(second, short, hasEnded)).status, "done");
});
