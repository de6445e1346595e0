// Every kind of request at once, on one server. Under ThreadSanitizer, a race fails the server's stop.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";

import { LONG, SMALL, measure, sharedFolder, start } from "./benchmarks-helpers.js";

const ROUNDS = 12;
const model = "llama-3.1-8b";
const CALCULATIONS = {
  "/estimate": { model, explain: true },
  "/sweep": { model, sweep: { from: 1, to: 65536 } },
  "/shortlist": { model, hardware: ["l4", "rtx-4090"] },
  "/runnable": { hardware: "rtx-3060", host: "desktop-ddr4-3200" },
  "/serving": { model, per_token_seconds: 0.05 },
  "/plan": { model, hardware: "l40s" },
  "/training": { model, sequence: 4096 },
  "/training/layouts": { model, sequence: 4096, devices: 8 },
  "/training/accuracy?hardware=gb200": undefined,
  "/models/inspect": { model_type: "llama" },
  "/accuracy": undefined,
  "/openapi.json": undefined,
};

test("answers do not change while others store, delete, measure and cancel", async (t) => {
  const { dataDir, openProbed } = sharedFolder(t);
  const server = await openProbed({ flags: ["--access-log", join(dataDir, "access.log")] });
  const first = await measure(server, SMALL);
  const repeat = async (work) => {
    const results = [];
    for (let round = 0; round < ROUNDS; round++) results.push(await work(round));
    return results;
  };

  // Two of each from a cold start, so that what is made on first use is raced for.
  const calculate = async ([route, body]) => {
    const replies = await Promise.all([0, 1].map(() => repeat(() => server.ask(route, body))));
    for (const reply of replies.flat()) assert.deepEqual(reply, replies[0][0], route);
  };
  const keepProfile = (id) =>
    repeat(async (round) => {
      const profile = { memory_gib: 100 + round, bandwidth_gb_s: 1000, tflops: { f16: 100 } };
      await server.ask(`/hardware/${id}`, profile, "PUT");
      const { memory } = await server.ask("/estimate", { model, hardware: id, memory_fraction: 1 });
      assert.equal(memory.budget_bytes, profile.memory_gib * 2 ** 30);
      await server.ask(`/hardware/${id}`, undefined, "DELETE");
    });
  const abandonRuns = () => repeat(async () => server.ask(await start(server, LONG), undefined, "DELETE"));
  const watch = () =>
    repeat(async () => {
      await Promise.all(["/benchmarks", "/hardware", "/backends"].map((route) => server.ask(route)));
      assert.match(await (await fetch(`${server.url}/metrics`)).text(), /pertoken_build_info/);
    });

  const [{ id }] = await Promise.all([
    measure(server, SMALL),
    ...Object.entries(CALCULATIONS).map(calculate),
    ...["one", "two"].map(keepProfile),
    ...[abandonRuns, abandonRuns, watch, watch].map((work) => work()),
    repeat(() => server.ask("/attention/trace?q_len=16")),
  ]);
  assert.deepEqual(
    (await server.ask("/benchmarks")).benchmarks.map((run) => run.id),
    [id, first.id],
  );
});
