// The answers that go beyond one estimate: the verdict, sweeps of any field, shortlists and capacity.
import assert from "node:assert/strict";
import { test } from "node:test";

import { assertNear, useServer } from "./harness.js";

const server = useServer();
const llama = { model: "llama-3.1-8b", hardware: "rtx-4090" };
const explain = async (scenario) =>
  (await server.ask("/estimate", { ...scenario, explain: true })).explanation;

test("each crossover is the first context at which the cache's part of that plot is the larger", async () => {
  for (const scenario of [llama, { ...llama, batch: 16, kv: "fp8" }, { model: "qwen3-30b-a3b" }]) {
    const { crossover_context, crossovers } = await explain(scenario);
    assert.equal(crossover_context, crossovers.bytes);
    for (const [context, cache, weights] of [
      [crossovers.seconds, "kv_seconds", "weight_seconds"],
      [crossovers.bytes, "kv_bytes", "weight_bytes"],
      [crossovers.flops, "attention_flops", "linear_flops"],
    ]) {
      const { points } = await server.ask("/sweep", {
        ...scenario,
        sweep: { values: [context - 1, context] },
      });
      assert.deepEqual(
        points.map(({ decode }) => decode[cache] > decode[weights]),
        [false, true],
      );
    }
  }
  assert.equal(
    (await explain({ ...llama, engine: "vllm", overrides: { window: 4096 } })).crossover_context,
    null,
  );
  assert.equal((await explain({ ...llama, kv_cache: false })).crossover_context, null);
});

test("the verdict says whether it fits, how fast it is and what bounds it", async () => {
  assert.match(
    (await explain(llama)).verdict,
    /8B fits on NVIDIA RTX 4090: it needs 14.6 GiB and may use 23.5 GiB.* decodes about \d.* on the weights\. From [78]\d,\d+ /,
  );
  assert.match(
    (await explain({ ...llama, batch: 64, context: 65536, tensor_parallel: 2 })).verdict,
    /does not fit on 2 × .*: each device needs 264 GiB and may use 23.5 GiB\.$/,
  );
  assert.match(
    (await explain({ ...llama, batch: 64, context: 2560, tensor_parallel: 2 })).verdict,
    /fits on 2 × .* decodes .* each of 64 sequences/,
  );
  assert.match(
    (await explain({ ...llama, kv_cache: false, engine: "ideal" })).verdict,
    /at best .* by arithmetic/,
  );
});

test("the roofline is that of one stage's devices, in the weights' arithmetic first", async () => {
  const { roofline } = await explain({
    model: llama.model,
    weights: "fp8",
    tensor_parallel: 2,
    pipeline_parallel: 2,
  });
  assert.equal(roofline.bytes_per_s, 2 * 3350e9);
  assert.deepEqual(
    roofline.peaks.map(({ math, flops_per_s }) => [math, flops_per_s]),
    [
      ["fp8", 2 * 1979e12],
      ["f16", 2 * 989e12],
    ],
  );
  assertNear(roofline.peaks[1].ridge, 989 / 3.35);
});

test("a sweep of any field has the figures of the estimates at its values", async () => {
  const hardware = { memory_gib: 80, bandwidth_gb_s: 3000, link_gb_s: 400, tflops: { f16: 900 } };
  const values = { memory_fraction: [0.1, 0.95], expert_parallel: [1, 2], "overrides.heads": [16, 64] };
  const { sweep_fields: fields } = await server.ask("/models");
  assert.ok(fields.length > 20);
  for (const field of fields) {
    const model =
      { "overrides.mlp_width": llama.model, "overrides.rope_dim": "deepseek-v2-lite" }[field] ??
      "qwen3-30b-a3b";
    const machine = /(gpu|moe)_layers/.test(field) ? { host: "desktop-ddr5-6000" } : { tensor_parallel: 2 };
    const scenario = { model, hardware, ...machine };
    const sweep = {
      field,
      values: values[field] ?? (/width|experts|hidden/.test(field) ? [64, 256] : [4, 8]),
    };
    const { points } = await server.ask("/sweep", { ...scenario, sweep });
    for (const { value, decode, memory } of points) {
      const [outer, inner] = field.split(".");
      const changed = inner ? { ...scenario[outer], [inner]: value } : value;
      const estimate = await server.ask("/estimate", { ...scenario, [outer]: changed });
      assertNear(decode.seconds, estimate.decode.seconds, 1e-12, field);
      assert.deepEqual(
        memory,
        { total_bytes: estimate.memory.total_bytes, fits: estimate.memory.fits },
        field,
      );
    }
  }
});

test("a range of real numbers is not rounded", async () => {
  const sweep = { field: "memory_fraction", from: 0.25, to: 1, points: 3 };
  const { points } = await server.ask("/sweep", { ...llama, sweep });
  assert.deepEqual(
    points.map(({ value }) => value),
    [0.25, 0.5, 1],
  );
  await server.refuses("/sweep", { ...llama, sweep: { from: 1.5, to: 4 } }, /whole numbers/);
});

test("a range leaves out what the model does not allow and says so; a list refuses it", async () => {
  const field = "overrides.kv_heads";
  const { points, warnings } = await server.ask("/sweep", { ...llama, sweep: { field, from: 1, to: 9 } });
  assert.deepEqual(
    points.map(({ value }) => value),
    [1, 2, 4, 8],
  );
  assert.match(warnings.join(), /5 of the 9 values were left out/);
  await server.refuses("/sweep", { ...llama, sweep: { field, values: [2, 3] } }, /heads/);
  await server.refuses("/sweep", { ...llama, sweep: { field, from: 5, to: 7 } }, /heads/);
});

test("a shortlist has each device's widest format that fits, with an estimate's figures", async () => {
  const scenario = { model: "qwen3-32b", context: 65536 };
  const { devices } = await server.ask("/shortlist", { ...scenario, hardware: ["rtx-4090", "h100-sxm"] });
  assert.deepEqual(
    devices.map(({ best }) => best),
    [null, "fp8"],
  );
  for (const { hardware, formats } of devices)
    for (const row of formats) {
      const { memory, decode } = await server.ask("/estimate", {
        ...scenario,
        hardware,
        weights: row.weights,
      });
      assert.deepEqual(
        [row.fits, row.max_context, row.per_token_seconds, row.per_token_seconds_low],
        [memory.fits, memory.max_context, decode.seconds, decode.seconds_low],
      );
    }
  const chosen = await server.ask("/shortlist", { ...llama, weights: ["q4_k_m", "q8_0", "f32"] });
  assert.equal(chosen.devices[0].best, "q8_0");
  await server.refuses("/shortlist", { model: "gpt2" }, /hardware is required: the devices to compare/);
  await server.refuses("/shortlist", { model: "gpt2", hardware: [] }, /hardware must list 1 to 256/);
  await server.refuses("/shortlist", { ...scenario, hardware: ["rtx-409"] }, /nearest is "rtx-4090"/);
});

test("capacity is the most users that keep the target", async () => {
  const scenario = { model: "llama-3.1-70b", tensor_parallel: 4, price_per_hour: 2.5 };
  const { capacity } = await server.ask("/serving", { ...scenario, per_token_seconds: 0.05 });
  const [at, beyond] = await Promise.all(
    [0, 1].map((more) => server.ask("/serving", { ...scenario, batch: capacity.batch + more })),
  );
  assert.ok(capacity.meets && at.per_token_seconds <= 0.05 && beyond.per_token_seconds > 0.05);
  assert.equal(capacity.price_per_million_tokens, at.price_per_million_tokens);
  assert.equal(capacity.limited_by, "per_token_seconds");
  assert.equal(
    (await server.ask("/serving", { ...scenario, per_token_seconds: 1e-4 })).capacity.meets,
    false,
  );
});
