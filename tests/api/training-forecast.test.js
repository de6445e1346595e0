// The forecast of a training step, its peak memory, and the runs that cannot happen.
import assert from "node:assert/strict";
import { test } from "node:test";

import { assertNear, useServer } from "./harness.js";

const server = useServer();
const train = (change) => server.ask("/training", { model: "llama-3.1-8b", sequence: 8192, ...change });
const forecastOf = async (change) => (await train(change)).forecast;
const memoryOf = async (change) => (await train(change)).memory;
const spent = (forecast, name) => forecast.spent.find((part) => part.name === name)?.seconds ?? 0;
const sum = (values) => values.reduce((total, value) => total + value, 0);

const PARAMETERS = 8030261248;
const [layer, table] = [2 * 4096 * (4096 + 1024) + 3 * 4096 * 14336, 4096 * 128256];

/** An H100 whose links are so slow that nothing hides their traffic. */
const slowLinks = (link_gb_s) => ({
  class: "nvidia-dc",
  memory_gib: 2000,
  bandwidth_gb_s: 3350,
  tflops: { f16: 989 },
  link_gb_s,
});

test("a forecast's figures follow from its step, and lie within their bands", async () => {
  const run = { devices: 64, global_batch: 256, tensor_parallel: 2, total_tokens: 1e12, price_per_hour: 2 };
  const { forecast, flops_per_token, total_flops, mfu, days } = await train(run);
  assert.deepEqual([mfu, days], [undefined, undefined], "those are for a speed that is given");
  assert.deepEqual([forecast.framework, forecast.replicas, forecast.micro_batches], ["megatron", 32, 8]);
  assertNear(total_flops, 1e12 * flops_per_token);
  assertNear(sum(forecast.spent.map((part) => part.seconds)), forecast.step_seconds);
  assertNear(forecast.tokens_per_s * forecast.step_seconds, 256 * 8192);
  assertNear(forecast.mfu, (forecast.tokens_per_s * flops_per_token) / 64 / 989e12, 1e-3);
  assertNear(forecast.price, (1e12 / forecast.tokens_per_s / 3600) * 64 * 2);
  for (const key of ["step_seconds", "tokens_per_s", "mfu", "hfu", "days", "price"])
    assert.ok(forecast[`${key}_low`] < forecast[key] && forecast[key] < forecast[`${key}_high`], key);

  const given = await train({ ...run, tokens_per_s: 2 * forecast.tokens_per_s, attention: "none" });
  assertNear(given.times_forecast, 2, 1e-9, "how attention is counted changes no time");
  assertNear(given.days, forecast.days / 2);
});

test("the bubble is a chunk of every other stage", async () => {
  // With next to no vocabulary the stages are equal, and the bubble is (p - 1) / v of a micro-batch's time.
  const model = { model_type: "gpt2", n_embd: 4096, n_head: 32, n_layer: 32, vocab_size: 8, n_positions: 8 };
  for (const virtual_stages of [1, 2, 4]) {
    const run = { model, sequence: 2048, pipeline_parallel: 8, virtual_stages };
    const [short, long] = [
      await forecastOf({ ...run, global_batch: 8 }),
      await forecastOf({ ...run, global_batch: 16 }),
    ];
    const round = (long.step_seconds - short.step_seconds) / 8;
    assertNear(spent(short, "bubble"), (7 * round) / virtual_stages, 0.01);
  }
});

test("each kind of traffic moves the bytes that it must", async () => {
  const { constants } = (await server.ask("/training/accuracy?model=none")).frameworks.fsdp["nvidia-dc"];
  /** Halving a link's rate adds the time of all that crosses it once more. */
  const bytes = async (name, share, run) => {
    const at = async (rate) =>
      spent(await forecastOf({ framework: "fsdp", hardware: slowLinks(rate), ...run }), name);
    return ((await at(0.0005)) - (await at(0.001))) * 1e6 * constants[share];
  };
  const gradients = (7 / 8) * 2 * PARAMETERS;
  for (const [zero_stage, trips] of [2, 2, 4 + 1, 4 * 3].entries())
    assertNear(
      await bytes("data_traffic", "data_bandwidth", { devices: 8, global_batch: 32, zero_stage }),
      trips * gradients,
      1e-3,
      `ZeRO stage ${zero_stage}`,
    );

  const [one, stream] = [{ global_batch: 1, zero_stage: 0 }, 8192 * 4096 * 2];
  const tensor = { ...one, tensor_parallel: 4 };
  assertNear(await bytes("tensor_traffic", "link_bandwidth", tensor), 2 * 65 * 1.5 * stream, 1e-3);
  const keys = 32 * 2048 * 2 * (8192 / 4) * 3;
  assertNear(
    await bytes("context_traffic", "data_bandwidth", { ...one, context_parallel: 4 }),
    3 * keys,
    1e-3,
  );
  const piped = { zero_stage: 0, global_batch: 2, pipeline_parallel: 2, virtual_stages: 4 };
  assertNear(await bytes("pipeline_traffic", "data_bandwidth", piped), 2 * 2 * 4 * stream, 1e-3);
  const mixture = { model: "mixtral-8x7b", expert_parallel: 8, global_batch: 8, zero_stage: 0 };
  const receivers = 7 * (1 - (7 / 8) ** 2);
  assertNear(await bytes("expert_traffic", "link_bandwidth", mixture), 4 * 32 * receivers * stream, 1e-3);
});

test("no stage of ZeRO is faster than its first, whose bytes it also moves", async () => {
  const run = { sequence: 2048, devices: 64, global_batch: 64, framework: "megatron" };
  const seconds = async (zero_stage) => (await forecastOf({ ...run, zero_stage })).step_seconds;
  assertNear(await seconds(2), await seconds(1));
  assert.ok((await seconds(3)) > (await seconds(1)));
});

test("experts that are split by number need no sum among the tensors' devices", async () => {
  const run = { model: "mixtral-8x7b", hardware: slowLinks(0.001), tensor_parallel: 8, global_batch: 1 };
  const seconds = async (expert_parallel) =>
    spent(await forecastOf({ ...run, expert_parallel }), "tensor_traffic");
  assertNear((await seconds(8)) / (await seconds(1)), 33 / 65, 1e-3);
});

test("work that is added takes time, and narrower arithmetic saves some", async () => {
  const seconds = async (change) => (await forecastOf({ global_batch: 8, ...change })).step_seconds;
  const plain = await seconds();
  for (const change of [
    { recompute: "half" },
    { optimiser: "muon" },
    { offload: "optimiser" },
    { offload: "all" },
    { offload_activations: true },
    { flash_attention: false },
    { kernels: "eager" },
    { mtp_layers: 1 },
  ])
    assert.ok((await seconds(change)) > 1.01 * plain, JSON.stringify(change));
  for (const change of [{ precision: "fp8" }, { trained: "lora" }, { document_tokens: 512 }])
    assert.ok((await seconds(change)) < 0.99 * plain, JSON.stringify(change));
});

test("without a batch, a step of FLOPs is one sequence, and the forecast takes a usual one", async () => {
  const reply = await train({
    devices: 64,
    pipeline_parallel: 4,
    micro_batch: 3,
    zero_stage: 1,
    mfu: 0.4,
    recompute: "full",
  });
  assert.deepEqual([reply.possible, reply.flops_per_step], [true, 8192 * reply.flops_per_token]);
  assert.equal(reply.forecast.global_batch, 576, "8 a device, rounded up to 16 replicas x 3 x 4 stages");
  const timed = await train({ devices: 8, step_seconds: 2 });
  assert.equal(timed.tokens_per_s, 4096);
  assert.match(timed.warnings.join(), /for one sequence/);
});

test("defaults follow the device, and a framework that is named", async () => {
  for (const [change, ...wanted] of [
    [{}, "megatron", "fused", 0],
    [{ framework: "megatron" }, "megatron", "fused", 1],
    [{ hardware: "mi300x" }, "fsdp", "fused", 0],
    [{ hardware: "rtx-4090" }, "fsdp", "eager", 0],
    [{ hardware: "rtx-4090", framework: "fsdp" }, "fsdp", "fused", 3],
  ]) {
    const { framework, kernels, zero_stage } = await forecastOf(change);
    assert.deepEqual([framework, kernels, zero_stage], wanted);
  }
  const [known, unknown] = [await train(), await train({ hardware: "gaudi-3" })];
  const width = ({ forecast }) => forecast.tokens_per_s / forecast.tokens_per_s_low;
  assert.ok(width(unknown) > width(known));
  assert.match(unknown.warnings.join(), /No run of fsdp has been timed/);
});

test("each optimiser keeps its own states, and offload moves them to the host", async () => {
  for (const [change, bytes] of [
    [{}, 12 * PARAMETERS],
    [{ optimiser: "adam_8bit" }, 6 * PARAMETERS],
    [{ optimiser: "muon" }, 12 * PARAMETERS - 4 * 32 * layer],
    [{ master_weights: false }, 4 * PARAMETERS],
    [{ master_weights: false, optimiser: "adam_8bit" }, 2 * PARAMETERS],
    [{ precision: "f32" }, 8 * PARAMETERS],
  ])
    assert.equal((await memoryOf(change)).optimiser_bytes, bytes, JSON.stringify(change));
  const away = await memoryOf({ offload: "optimiser", devices: 4 });
  assert.deepEqual([away.optimiser_bytes, away.host_bytes], [0, 4 * 12 * PARAMETERS]);
  const streamed = await memoryOf({ offload: "optimiser", zero_stage: 2 });
  assert.deepEqual([streamed.gradient_bytes, streamed.host_bytes], [0, 14 * PARAMETERS]);
  const all = await memoryOf({ offload: "all", devices: 4, zero_stage: 3 });
  assert.deepEqual([all.weight_bytes, all.gradient_bytes, all.host_bytes], [0, 0, 16 * PARAMETERS]);
});

test("the peak counts gathered weights and logits, and is the sum of its parts", async () => {
  const sharded = { framework: "fsdp", devices: 8 };
  const memory = await memoryOf(sharded);
  assertNear(
    memory.gathered_bytes,
    2 * 2 * (2 * table + 2 * layer),
    1e-4,
    "both ends and two layers, with gradients",
  );
  const parts = ["weight", "gradient", "optimiser", "activation", "gathered", "buffer", "overhead"];
  assert.equal(sum(parts.map((part) => memory[`${part}_bytes`])), memory.total_bytes);
  const chunked = await memoryOf({ ...sharded, chunked_loss: true });
  assert.equal(memory.activation_bytes - chunked.activation_bytes, 4 * 128256 * (8192 - 1024));
  const halved = await memoryOf({ ...sharded, context_parallel: 2 });
  assertNear(halved.activation_bytes, memory.activation_bytes / 2);
  assert.equal(halved.weight_bytes, memory.weight_bytes, "the context's devices shard too");
});

test("experts are dealt among a stage's devices, and a short step keeps less in flight", async () => {
  const weights = async (change) =>
    (await memoryOf({ model: "mixtral-8x7b", devices: 8, ...change })).weight_bytes;
  const experts = 2 * 32 * 8 * 3 * 4096 * 14336;
  assertNear((await weights()) - (await weights({ expert_parallel: 8 })), (7 / 8) * experts);
  const kept = async (global_batch) =>
    (await memoryOf({ pipeline_parallel: 4, global_batch, chunked_loss: true })).activation_bytes;
  assertNear((await kept(2)) / (await kept(8)), 1 / 2);
});

test("an impossible run says why, and every remedy works as it says", async () => {
  const stages = { model: "llama-3.1-70b", devices: 128, tensor_parallel: 2, pipeline_parallel: 64 };
  const lean = { model: "llama-3.2-1b", sequence: 2048 };
  for (const [run, cause, kinds] of [
    [
      { ...lean, devices: 64, global_batch: 8 },
      /8 sequences cannot be shared among 64 replicas/,
      "batch layout",
    ],
    [{ ...stages, global_batch: 1, mfu: 0.4 }, /64 stages can each work for only 1.56%/, "batch"],
    [
      { ...lean, pipeline_parallel: 4, virtual_stages: 2, global_batch: 2 },
      /each of the 4 stages/,
      "batch layout",
    ],
    [
      { hardware: "rtx-4090", sequence: 4096 },
      /needs 1\d\d GiB and may use 23.1 GiB/,
      "devices offload lora",
    ],
    [{ hardware: "rtx-3060", sequence: 2048, host: "desktop-ddr5-5600" }, /does not fit/, "devices lora"],
    [{ model: "deepseek-v3", devices: 8, offload: "all", zero_stage: 3 }, /does not fit/, "devices lora"],
    [{ devices: 8 }, /the fullest device needs/, "layout"],
    [{ offload: "all", host: "desktop-ddr5-5600" }, /the host needs 120 GiB/, "devices lora"],
    [{ ...lean, hardware: "a100-80gb-sxm", precision: "fp8" }, /no fp8 arithmetic/, "layout"],
    [{ ...lean, framework: "nanotron", devices: 8, zero_stage: 3 }, /no further than stage 1/, "layout"],
  ]) {
    const { possible, obstacles, remedies } = await train(run);
    assert.equal(possible, false);
    assert.match(obstacles[0].text, cause);
    assert.equal(remedies.map(({ kind }) => kind).join(" "), kinds, String(cause));
    for (const remedy of remedies) {
      const mended = await train({ ...run, ...remedy.changes });
      assert.deepEqual([mended.possible, mended.memory.tight], [true, false], remedy.summary);
      assertNear(mended.forecast.tokens_per_s, remedy.tokens_per_s);
      assert.equal(mended.memory.total_bytes, remedy.total_bytes);
    }
  }
  const { remedies } = await train({ ...lean, devices: 64, global_batch: 8, zero_stage: 1 });
  assert.equal(remedies[0].changes.global_batch, 64);
});

test("a run that nothing would mend says that too", async () => {
  const { remedies, warnings } = await train({
    model: "llama-3.2-1b",
    memory_fraction: 0.001,
    sequence: 128,
    global_batch: 1,
  });
  assert.deepEqual(remedies, []);
  assert.match(warnings.join(), /No other layout/);
});

test("a run that misses or fits by a hair says so", async () => {
  const run = { model: "llama-3.2-1b", hardware: "h200-sxm" };
  const { total_bytes, budget_bytes } = await memoryOf({ ...run, memory_fraction: 1 });
  const at = (share) => train({ ...run, memory_fraction: (share * total_bytes) / budget_bytes });
  const [far, near, tight, easy] = [await at(0.8), await at(0.95), await at(1.05), await at(1.3)];
  assert.deepEqual([far.obstacles[0].narrow, near.obstacles[0].narrow], [false, true]);
  assert.deepEqual([tight.possible, tight.memory.tight, easy.memory.tight], [true, true, false]);
  assert.match(tight.warnings.join(), /No peak memory of megatron has been measured/);
  assert.deepEqual(easy.warnings, []);
});

test("a split that cannot be laid out is refused, with the nearest that can", async () => {
  for (const [change, cause] of [
    [{ devices: 20, tensor_parallel: 4, context_parallel: 2 }, /such as 24/],
    [{ context_parallel: 3 }, /must divide the sequence/],
    [{ pipeline_parallel: 8, virtual_stages: 5 }, /at most 4 each/],
    [{ expert_parallel: 2 }, /no experts/],
    [{ model: "mixtral-8x7b", devices: 12, expert_parallel: 8 }, /as 4 does/],
    [{ hardware: "m4-max-40", offload: "all" }, /memory is the system's/],
    [{ framework: "jax" }, /megatron/],
  ])
    await server.refuses("/training", { model: "llama-3.1-8b", sequence: 8192, ...change }, cause);
});

test("the shipped constants are the fit of the measured runs, and meet their goals on models left out", async () => {
  const { rows, errors, validation, within_band } = await server.ask("/training/accuracy");
  for (const figure of ["tokens_per_s", "peak_bytes"]) {
    const stale = "run `pertoken fit --training`; docs/contributing.md says how";
    assert.equal(errors[figure].count, validation.fitted[figure].count, stale);
    assertNear(errors[figure].p90, validation.fitted[figure].p90, 0.012, stale);
    assertNear(errors[figure].median, validation.fitted[figure].median, 0.012, stale);
    assert.ok(
      validation.unseen_model[figure].median < 0.1 && validation.unseen_model[figure].p90 < 0.3,
      figure,
    );
  }
  assert.ok(within_band > 0.8);
  const papers = rows.filter(({ source }) => source.startsWith("Korthikanti"));
  assert.equal(papers.length, 8);
  assert.ok(sum(papers.map((row) => Math.abs(row.tokens_per_s / row.predicted_tokens_per_s - 1))) / 8 < 0.05);
});
