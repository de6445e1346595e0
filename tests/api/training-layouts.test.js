// The search for a training run's layout, and for the fewest devices.
import assert from "node:assert/strict";
import { test } from "node:test";

import { assertNear, useServer } from "./harness.js";

const server = useServer();
const RUN = { model: "llama-3.1-70b", sequence: 8192, total_tokens: 1e12, price_per_hour: 2 };
const search = (change) => server.ask("/training/layouts", { ...RUN, ...change });
const splitOf = ({ changes: c }) =>
  [c.tensor_parallel, c.pipeline_parallel, c.context_parallel, c.expert_parallel].join();

test("each layout is a run that works, with the figures that /training gives it", async () => {
  for (const run of [{ devices: 96 }, { model: "qwen3-235b-a22b", devices: 256, precision: "fp8" }]) {
    const { layouts } = await search({ ...run, limit: 5 });
    assert.equal(new Set(layouts.map(splitOf)).size, 5);
    for (const [index, { changes, forecast, memory }] of layouts.entries()) {
      const opened = await server.ask("/training", { ...RUN, ...run, ...changes });
      assert.deepEqual([opened.possible, opened.memory.tight], [true, false]);
      assert.deepEqual([opened.forecast, opened.memory], [forecast, memory]);
      assert.ok(forecast.days >= (layouts[index - 1]?.forecast.days ?? 0));
      assertNear(forecast.price, forecast.days * 24 * run.devices * 2);
    }
  }
});

test("the search misses nothing that trying every layout finds", async () => {
  const run = {
    model: "qwen3-8b",
    sequence: 2048,
    hardware: "l40s",
    devices: 8,
    global_batch: 16,
    virtual_stages: 1,
  };
  const choices = {
    tensor_parallel: [1, 2, 4],
    pipeline_parallel: [1, 2],
    zero_stage: [0, 1, 2, 3],
    recompute: ["none", "half", "full"],
    micro_batch: [1, 2, 4, 8, 16],
  };
  let all = [{}];
  for (const [name, values] of Object.entries(choices))
    all = all.flatMap((layout) => values.map((value) => ({ ...layout, [name]: value })));
  const best = new Map();
  for (const layout of all.filter((one) => one.pipeline_parallel === 1 || one.zero_stage < 2)) {
    const [held] = (await search({ ...run, ...layout })).layouts;
    if (held) best.set(splitOf(held), Math.max(best.get(splitOf(held)) ?? 0, held.forecast.tokens_per_s));
  }
  const { layouts } = await search({ ...run, limit: 50 });
  assert.equal(best.size, 6);
  for (const [split, rate] of best)
    assertNear(layouts.find((layout) => splitOf(layout) === split).forecast.tokens_per_s, rate, 1e-9, split);
  assert.deepEqual((await search({ ...run, limit: 2 })).layouts, layouts.slice(0, 2));
});

test("a field that is given is held, and a framework is given only what it has", async () => {
  const held = await search({ devices: 96, tensor_parallel: 8, micro_batch: 3, recompute: "full" });
  assert.ok(held.layouts.length > 1);
  for (const { changes: c } of held.layouts)
    assert.deepEqual([c.tensor_parallel, c.micro_batch, c.recompute], [8, 3, "full"]);
  const plain = await search({ devices: 128, framework: "nanotron" });
  assert.ok(plain.layouts.length > 1);
  for (const { changes: c } of plain.layouts) assert.ok(c.zero_stage <= 1 && c.virtual_stages === 1);
});

test("a deadline gets the fewest devices that meet it", async () => {
  const run = { model: "llama-3.1-8b", total_tokens: 1e11 };
  const { devices, layouts } = await search({ ...run, days: 3 });
  assert.ok(layouts.every(({ forecast }) => forecast.days <= 3 && forecast.devices === devices));
  assert.ok(devices > 8 && devices % 8 === 0);
  for (let fewer = 8; fewer < devices; fewer += 8)
    assert.ok((await search({ ...run, devices: fewer })).layouts[0].forecast.days > 3, `${fewer} devices`);
  assert.equal((await search({ model: "gpt2", sequence: 1024, total_tokens: 1e9, days: 1 })).devices, 1);
});

test("a deadline is met on counts that only a held split, or a given batch, divides", async () => {
  const held = await search({ days: 1, total_tokens: 1e9, tensor_parallel: 8, pipeline_parallel: 5 });
  assert.equal(held.devices, 40);
  const odd = { model: "gpt2", sequence: 1024, global_batch: 15, tensor_parallel: 1, pipeline_parallel: 1 };
  const [onFive] = (await search({ ...odd, devices: 5 })).layouts;
  assert.equal(onFive.changes.micro_batch, 3);
  assert.equal((await search({ ...odd, days: 1.01 * onFive.forecast.days })).devices, 5);
});

test("when nothing works it says why, and what would", async () => {
  const small = await search({ devices: 2 });
  assert.deepEqual(small.layouts, []);
  assert.match(small.reason, /No layout of 2 devices fits/);
  assert.deepEqual(
    small.remedies.map(({ kind }) => kind),
    ["devices", "offload", "lora"],
  );
  assert.match((await search({ days: 0.5, global_batch: 64 })).reason, /a larger batch/);
  for (const [change, cause] of [
    [{}, /either devices.*or days/],
    [{ devices: 8, days: 3 }, /either devices.*or days/],
    [{ days: 3, total_tokens: null }, /total_tokens is required/],
    [{ devices: 8, mfu: 0.4 }, /mfu/],
    [{ days: 3, tensor_parallel: 3 }, /64 attention heads/],
  ])
    await server.refuses("/training/layouts", { ...RUN, ...change }, cause);
});
