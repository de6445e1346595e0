import assert from "node:assert/strict";
import { test } from "node:test";

import { assertNear, useServer } from "./harness.js";

const server = useServer();
const hardware = {
  memory_gib: 80,
  bandwidth_gb_s: 3000,
  tflops: { f16: 1000, fp8: 2000 },
  link_gb_s: 400,
  node_link_gb_s: 25,
};
const estimate = (scenario) =>
  server.ask("/estimate", { hardware, engine: "ideal", context: 4096, ...scenario });
const op = (step, wanted) => step.ops.find(({ name }) => name === wanted);

test("a device holds at least one KV head, and a latent cache whole", async () => {
  for (const [tensor_parallel, kvHeads] of [
    [1, 8],
    [4, 2],
    [8, 1],
    [16, 1],
  ])
    assert.equal(
      (await estimate({ model: "llama-3.1-70b", tensor_parallel })).memory.kv_bytes,
      80 * 4096 * kvHeads * 512,
    );
  const { memory, decode } = await estimate({ model: "deepseek-v3", tensor_parallel: 8 });
  assert.equal(memory.kv_bytes, 61 * 4096 * 576 * 2);
  assert.equal(decode.kv_bytes, 8 * memory.kv_bytes);
});

test("matrices are divided and norms are copied", async () => {
  const norms = 65 * 4096;
  assert.equal(
    (await estimate({ model: "llama-3.1-8b", tensor_parallel: 4 })).memory.weight_bytes,
    2 * ((8030261248 - norms) / 4 + norms),
  );
});

test("a ring all-reduce follows each block, and crosses between nodes over all their links", async () => {
  for (const [devices, link] of [
    [4, 400e9],
    [16, 1 / (1 / 400e9 + 1 / (8 * 25e9))],
  ]) {
    const reduce = op(
      (await estimate({ model: "llama-3.1-70b", tensor_parallel: devices, batch: 5 })).decode,
      "all_reduce",
    );
    const sent = (2 * 80 + 1) * 5 * 8192 * 2 * ((2 * (devices - 1)) / devices);
    assert.deepEqual([reduce.bytes, reduce.bound], [devices * sent, "link"]);
    assertNear(reduce.seconds, sent / link);
  }
});

test("devices that all have every token split the experts by number at no further traffic or weight", async () => {
  const scenario = { model: "qwen3-30b-a3b", tensor_parallel: 4, batch: 64 };
  const [byWidth, byNumber] = [await estimate(scenario), await estimate({ ...scenario, expert_parallel: 4 })];
  assert.equal(op(byNumber.decode, "all_to_all"), undefined);
  assert.equal(op(byNumber.decode, "all_reduce").bytes, op(byWidth.decode, "all_reduce").bytes);
  assert.equal(byNumber.memory.weight_bytes, byWidth.memory.weight_bytes);
});

test("the fullest stage of a pipeline sets the memory, and each hand-over takes time", async () => {
  const layer = 2 * (2 * 4096 * (4096 + 1024) + 3 * 4096 * 14336 + 2 * 4096);
  const { memory, decode } = await estimate({ model: "llama-3.1-8b", pipeline_parallel: 3 });
  assert.equal(memory.weight_bytes, 11 * layer + 2 * 128256 * 4096);
  assert.equal(memory.kv_bytes, 11 * 4096 * 4096);
  assertNear(op(decode, "stage_handover").seconds, (2 * 4096 * 2) / 400e9);
});

test("a link that the profile lacks is assumed aloud", async () => {
  const { warnings } = await estimate({
    model: "llama-3.1-70b",
    hardware: "m3-ultra-80",
    tensor_parallel: 16,
  });
  assert.match(warnings.join("\n"), /no link_gb_s[^]*no node_link_gb_s/);
});
