// What must hold for any scenario, tried on seeded random ones.
import assert from "node:assert/strict";
import { test } from "node:test";

import { assertNear, useServer } from "./harness.js";

const server = useServer();
const TRIALS = 120;
const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);

function property(name, check) {
  test(name, async () => {
    const { models, weights, kv } = await server.ask("/models");
    let seed = 20261225;
    const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
    const pick = (items) => items[Math.floor(random() * items.length)];
    const upTo = (most) => Math.ceil(most ** random());
    for (let trial = 0; trial < TRIALS; trial++) {
      const scenario = {
        model: models[trial % models.length].id,
        hardware: pick(["h100-sxm", "rtx-4090", "b200-sxm", "m2-ultra-76"]),
        engine: pick(["ideal", "additive", "vllm", "sglang", "llama.cpp"]),
        weights: pick(weights),
        kv: pick(["auto", pick(kv)]),
        batch: upTo(512),
        prompt_tokens: upTo(20000),
        output_tokens: 1 + upTo(300),
        cached_tokens: pick([0, upTo(9000)]),
        flash_attention: random() < 0.7,
        kv_cache: random() < 0.8,
        tensor_parallel: pick([1, 2]),
        pipeline_parallel: pick([1, 1, 3]),
      };
      const estimate = (change) => server.ask("/estimate", { ...scenario, ...change });
      const sweep = async (range) => (await server.ask("/sweep", { ...scenario, sweep: range })).points;
      await check({ scenario, estimate, sweep }).catch((error) => {
        error.message += `\nin ${JSON.stringify(scenario)}`;
        throw error;
      });
    }
  });
}

property("ops and groups sum to their step's totals", async ({ estimate }) => {
  const reply = await estimate();
  for (const step of [reply.decode, reply.prefill, reply.generation])
    for (const figure of ["flops", "bytes", "seconds"])
      for (const rows of [step.ops, step.groups])
        assertNear(
          sum(rows, (row) => row[figure]),
          step[figure],
          1e-12,
          figure,
        );
});

property("cost and memory never fall as context or batch grows", async ({ sweep }) => {
  for (const [field, to] of [
    ["context", 2 ** 24],
    ["batch", 2 ** 16],
  ]) {
    const points = await sweep({ field, from: 1, to, points: 60 });
    const figures = points.map(({ decode, memory }) => [
      decode.seconds,
      decode.flops,
      decode.bytes,
      memory.total_bytes,
    ]);
    figures
      .slice(1)
      .forEach((row, i) =>
        row.forEach((value, j) =>
          assert.ok(value >= figures[i][j], `${field} ${points[i].value}, figure ${j}`),
        ),
      );
  }
});

property("generation is the sum of its steps", async ({ scenario, estimate, sweep }) => {
  const before = scenario.cached_tokens + scenario.prompt_tokens;
  const steps = await sweep({
    values: Array.from({ length: scenario.output_tokens - 1 }, (_, i) => before + 1 + i),
  });
  const { generation } = await estimate();
  for (const figure of ["flops", "bytes", "seconds"])
    assertNear(
      generation[figure],
      sum(steps, ({ decode }) => decode[figure]),
      figure === "seconds" ? 1e-3 : 1e-7,
      figure,
    );
});

property("the largest batch and context fit, and one more does not", async ({ estimate }) => {
  const { memory } = await estimate();
  for (const field of ["batch", "context"]) {
    const most = memory[`max_${field}`];
    if (most) assert.ok((await estimate({ [field]: most })).memory.fits, field);
    if (memory[`max_${field}_limited_by`] !== "none")
      assert.ok(!(await estimate({ [field]: most + 1 })).memory.fits, field);
  }
});

property("the verdict follows the places", async ({ estimate }) => {
  const { memory } = await estimate();
  for (const {
    weight_bytes,
    kv_bytes,
    state_bytes,
    activation_bytes,
    overhead_bytes,
    total_bytes,
  } of memory.places)
    assertNear(weight_bytes + kv_bytes + state_bytes + activation_bytes + overhead_bytes, total_bytes);
  const hasRoom = memory.places.every((place) => place.total_bytes <= (place.budget_bytes ?? Infinity));
  assert.equal(memory.fits, hasRoom && !memory.obstacle);
  const fullest = memory.places.find(({ name }) => name === memory.fullest);
  assert.deepEqual([memory.total_bytes, memory.budget_bytes], [fullest.total_bytes, fullest.budget_bytes]);
});

property("shards add up to the whole, and the work stays the same", async ({ scenario, estimate }) => {
  const [whole, shard] = [await estimate({ tensor_parallel: 1, pipeline_parallel: 1 }), await estimate()];
  const devices = scenario.tensor_parallel * scenario.pipeline_parallel;
  assert.equal(whole.memory.weight_bytes, whole.model.weight_bytes);
  const held = (place) => place.weight_bytes + place.kv_bytes + place.state_bytes;
  const heldByAll = ({ memory }) => sum(memory.places, held);
  assert.equal(shard.memory.places.filter(({ name }) => name !== "host").length, devices);
  const least = Math.min(held(whole.memory), heldByAll(whole)); // engines keep an indexer's keys in fp8
  assert.ok(heldByAll(shard) >= least && held(shard.memory) <= held(whole.memory));
  for (const phase of ["decode", "prefill"]) assertNear(shard[phase].flops, whole[phase].flops);
});
