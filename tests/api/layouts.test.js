// Data-parallel attention, speculation, fleets and pipelines: their memory, their ops and their steady state.
import assert from "node:assert/strict";
import { test } from "node:test";

import { assertNear, useServer } from "./harness.js";

const server = useServer();
const estimate = (scenario) => server.ask("/estimate", scenario);
const serve = (scenario) => server.ask("/serving", scenario);
const op = (step, name) => step.ops.find((row) => row.name === name);
const wide = (devices) => ({
  tensor_parallel: devices,
  expert_parallel: devices,
  data_parallel_attention: true,
});
const hardware = {
  memory_gib: 400,
  bandwidth_gb_s: 4000,
  tflops: { f16: 1000, fp8: 2000 },
  link_gb_s: 400,
  node_link_gb_s: 25,
};
const ideal = { hardware, engine: "ideal", context: 4096 };
const qwen = { ...ideal, model: "qwen3-30b-a3b" };
const EXPERT_BYTES = 48 * 3 * 2048 * 768 * 2; // of one expert in every layer
const llama = { model: "llama-3.1-8b" };
const deepseek = { model: "deepseek-v3", hardware: "h200-sxm", kv: "fp8" };

async function refusal(route, body) {
  const problem = await (await server.send(route, body)).json();
  assert.equal(problem.status, 400);
  return problem;
}

test("each rank holds all but the routed experts, and only its own requests' cache", async () => {
  const whole = await estimate({ ...qwen, batch: 20 });
  const { memory, decode } = await estimate({ ...qwen, ...wide(8), batch: 20 });
  assert.equal(memory.weight_bytes, whole.memory.weight_bytes - (128 - 16) * EXPERT_BYTES);
  assert.equal(memory.kv_bytes, (whole.memory.kv_bytes / 20) * 3);
  assertNear(decode.flops, whole.decode.flops);
  assertNear(op(decode, "attention").seconds, (op(whole.decode, "attention").seconds / 20) * 3);
  assert.equal(op(decode, "all_reduce"), undefined);
});

test("a token goes once to each other device with one of its experts, by the link that reaches it", async () => {
  for (const [devices, rate, rack] of [
    [8, 400e9],
    [32, (25e9 * 31) / 24],
    [32, 400e9, { devices_per_node: 72 }],
  ]) {
    const scenario = { ...qwen, ...wide(devices), hardware: { ...hardware, ...rack }, batch: 64 };
    const exchange = op((await estimate(scenario)).decode, "all_to_all");
    const receivers = (devices - 1) * (1 - (1 - 1 / devices) ** 8);
    const bytes = 48 * 64 * receivers * 2048 * 2 * 2;
    assertNear(exchange.bytes, bytes, 1e-6);
    assertNear(exchange.seconds, bytes / devices / rate);
  }
});

test("experts that do not divide among the ranks are evened out with copies", async () => {
  const [even, odd] = [await estimate({ ...qwen, ...wide(32) }), await estimate({ ...qwen, ...wide(24) })];
  assertNear(odd.memory.weight_bytes - even.memory.weight_bytes, (6 - 4) * EXPERT_BYTES, 1e-6);
  assert.match(odd.warnings.join(), /16 redundant/);
  assert.match((await estimate({ ...deepseek, ...wide(24) })).launch.command, /num_redundant_experts":8/);
  const byHead = { ...qwen, model: "gpt-oss-20b", tensor_parallel: 64, expert_parallel: 64 };
  assert.equal((await refusal("/estimate", byHead)).field, "expert_parallel");
});

test("an engine waits for the busiest device's experts, and a roofline does not", async () => {
  const seconds = async (engine, expert_parallel) => {
    const scenario = { ...deepseek, engine, tensor_parallel: 8, expert_parallel, batch: 2 };
    const up = op((await estimate(scenario)).decode, "expert_up");
    return up.seconds;
  };
  assert.ok((await seconds("sglang", 8)) > 1.02 * (await seconds("sglang", 1)));
  assertNear(await seconds("ideal", 8), await seconds("ideal", 1), 0.01);
});

test("DeepSeek-V3 serves more on each of 32 devices than on each of eight, if it is laid out wide", async () => {
  const best = async (layout) =>
    (await serve({ ...deepseek, ...layout, per_token_seconds: 0.05 })).capacity.tokens_per_s_per_device;
  const [eight, byHead, byRequest] = [
    await best({ tensor_parallel: 8 }),
    await best({ tensor_parallel: 32, expert_parallel: 32 }),
    await best(wide(32)),
  ];
  assert.ok(byHead < eight && eight < byRequest, `${[byHead, eight, byRequest]}`);
  assert.match(
    (await serve({ ...deepseek, tensor_parallel: 32 })).warnings.join(),
    /data_parallel_attention/,
  );
});

test("a step checks its drafts against one read of the weights and the cache, and yields several tokens", async () => {
  const plain = await estimate({ ...ideal, ...llama });
  const drafting = {
    ...ideal,
    ...llama,
    draft_tokens: 3,
    acceptance_length: 2.5,
    draft_model: "llama-3.2-1b",
  };
  const { decode, memory, speculation, generation } = await estimate(drafting);
  assertNear(op(decode, "mlp_up").flops, (op(plain.decode, "mlp_up").flops * 4) / 2.5);
  assertNear(op(decode, "mlp_up").weight_bytes, op(plain.decode, "mlp_up").weight_bytes / 2.5, 1e-8);
  assertNear(op(decode, "attention").kv_bytes, op(plain.decode, "attention").kv_bytes / 2.5, 1e-8);

  const small = await estimate({ ...ideal, model: "llama-3.2-1b" });
  const draft = decode.groups.find(({ name }) => name === "draft");
  assertNear(draft.seconds, (3 * small.decode.seconds) / 2.5);
  assert.equal(memory.weight_bytes, plain.memory.weight_bytes + small.memory.weight_bytes);
  assert.equal(memory.kv_bytes, plain.memory.kv_bytes + small.memory.kv_bytes);
  assertNear(speculation.step_seconds, 2.5 * decode.seconds);
  assertNear(speculation.plain_seconds, plain.decode.seconds);

  const values = Array.from({ length: 255 }, (_, i) => 1025 + i);
  const { points } = await server.ask("/sweep", { ...drafting, sweep: { field: "context", values } });
  assertNear(
    generation.seconds,
    points.reduce((sum, point) => sum + point.decode.seconds, 0),
    1e-3,
  );
});

test("an MTP layer is one more layer and a projection; it borrows the embedding and the head", async () => {
  const scenario = { ...ideal, model: "deepseek-v3", weights: "bf16" };
  const { speculation, warnings } = await estimate({ ...scenario, draft_tokens: 2 });
  const [more, fewer] = [
    await estimate(scenario),
    await estimate({ ...scenario, overrides: { layers: 60 } }),
  ];
  const layer = more.memory.weight_bytes - fewer.memory.weight_bytes;
  assert.equal(speculation.kind, "mtp");
  assert.equal(speculation.weight_bytes, layer + 2 * (2 * 7168 * 7168 + 7168));
  assert.equal(speculation.kv_bytes, 4096 * 576 * 2);
  assertNear(speculation.acceptance_length, 1 + 0.75 + 0.75 ** 2);
  assert.match(warnings.join(), /assumed to be accepted 75%/);
  assert.match(
    (await estimate({ ...llama, draft_tokens: 2 })).warnings.join(),
    /EAGLE-style head is assumed/,
  );
});

test("speculation stops paying at the batch that is named", async () => {
  const scenario = { ...llama, draft_tokens: 3, context: 128 };
  const { speedup, stops_paying_at_batch: batch } = (await estimate(scenario)).speculation;
  assert.ok(speedup > 1.5);
  assert.ok((await estimate({ ...scenario, batch: batch - 1 })).speculation.speedup > 1);
  assert.ok((await estimate({ ...scenario, batch })).speculation.speedup <= 1);
  assert.equal((await estimate({ ...scenario, acceptance_length: 1 })).speculation.stops_paying_at_batch, 1);
});

test("one user is served as the estimate says, in every layout", async () => {
  for (const scenario of [
    { ...deepseek, ...wide(16), draft_tokens: 3 },
    { ...llama, pipeline_parallel: 4, prompt_tokens: 30000 },
    { ...llama, engine: "llama.cpp", draft_tokens: 4, draft_model: "llama-3.2-1b" },
  ]) {
    const [{ request }, served] = [await estimate(scenario), await serve({ ...scenario, replicas: 3 })];
    assertNear(served.first_token_seconds, request.first_token_seconds);
    assertNear(served.request_seconds, request.seconds);
  }
});

test("replicas share the users, and the price is of them all", async () => {
  const one = await serve({ ...llama, batch: 20, price_per_hour: 2 });
  const five = await serve({ ...llama, batch: 100, price_per_hour: 2, replicas: 5 });
  assert.deepEqual([five.devices, five.max_running], [5, 5 * one.max_running]);
  assertNear(five.tokens_per_s, 5 * one.tokens_per_s);
  for (const figure of ["per_token_seconds", "first_token_seconds", "price_per_million_tokens"])
    assertNear(five[figure], one[figure]);
  const each = five.input_price_per_million * 1024 + five.output_price_per_million * 256;
  assertNear(each, five.price_per_million_tokens * 256);
});

test("one more user never lowers a fleet's throughput, in the steady state or the simulator", async () => {
  for (const simulate of [false, true]) {
    const scenario = { ...llama, replicas: 64, prompt_tokens: 8000, output_tokens: 16, simulate };
    const [even, odd] = [await serve({ ...scenario, batch: 64 }), await serve({ ...scenario, batch: 65 })];
    assertNear(odd.tokens_per_s, even.tokens_per_s, 0.1);
  }
});

test("a request of two tokens takes a whole speculative step", async () => {
  const scenario = { ...llama, output_tokens: 2, draft_tokens: 3 };
  const { generation, speculation } = await estimate(scenario);
  assertNear(generation.seconds, speculation.step_seconds, 1e-3);
  assert.ok((await serve({ ...scenario, batch: 2 })).per_token_seconds > 0.99 * speculation.step_seconds);
});

test("a sweep warns of the drafts that its points have", async () => {
  const sweep = { field: "acceptance_length", values: [1.5, 2] };
  const { warnings } = await server.ask("/sweep", { ...deepseek, draft_tokens: 3, sweep });
  assert.doesNotMatch(warnings.join(), /assumed to be accepted/);
});

test("no prompt makes a step faster", async () => {
  const scenario = { ...llama, hardware: "mi300x", batch: 256, prompt_tokens: 100 };
  const { decode } = await estimate({ ...scenario, context: 228 });
  assert.ok((await serve({ ...scenario, simulate: true })).per_token_seconds > 0.97 * decode.seconds);
});

test("prefill workers gain no more than their devices, and the simulator agrees", async () => {
  const rate = async (scenario, simulate) =>
    (await serve({ ...scenario, output_tokens: 2, batch: 256, simulate })).requests_per_s;
  const staged = (pipeline_parallel) => ({
    ...llama,
    prompt_tokens: 30000,
    prefill_fleet: { tensor_parallel: 1, pipeline_parallel },
  });
  assert.ok((await rate(staged(8))) < 8 * (await rate(staged(1))));
  const ranked = (prompt_tokens) => ({ ...deepseek, ...wide(16), prompt_tokens, prefill_fleet: {} });
  for (const scenario of [staged(4), ranked(8000), ranked(16000)])
    assertNear(await rate(scenario, true), await rate(scenario, false), 0.12);
});

test("a pipeline's stages work on different batches at once, except in llama.cpp", async () => {
  const gain = async (engine) => {
    const scenario = { ...llama, engine, batch: 128, prompt_tokens: 2048 };
    const [one, four] = [await serve(scenario), await serve({ ...scenario, pipeline_parallel: 4 })];
    return four.tokens_per_s / one.tokens_per_s;
  };
  const [vllm, llamaCpp] = [await gain("vllm"), await gain("llama.cpp")];
  assert.ok(vllm > 1.8 && vllm < 4 && llamaCpp < 1.1, `${[vllm, llamaCpp]}`);
});

test("decode workers are spared the prefills, and wait for the cache to cross the link", async () => {
  const scenario = { ...ideal, ...llama, context: undefined, batch: 64, prompt_tokens: 4096 };
  const split = await serve({ ...scenario, prefill_fleet: { replicas: 3 } });
  assert.ok(split.per_token_seconds < 0.7 * (await serve(scenario)).per_token_seconds);
  assertNear(split.tokens_per_s * split.request_seconds, 64 * 256);
  const cacheBytes = 4096 * 32 * 2 * 8 * 128 * 2;
  assertNear(split.transfer_seconds, cacheBytes / 400e9);
  assert.equal(split.devices, 4);

  const faster = { ...hardware, bandwidth_gb_s: 5000 };
  const unlike = await serve({ ...scenario, price_per_hour: 2, prefill_fleet: { hardware: faster } });
  assertNear(unlike.transfer_seconds, cacheBytes / 25e9);
  assert.equal(unlike.price_per_million_tokens, undefined, "the other device has no price");
});

test("too few prefill workers make the users queue, and more users never wait less", async () => {
  const scenario = { ...deepseek, ...wide(16), prompt_tokens: 8000, prefill_fleet: wide(8) };
  const { curve } = await serve({ ...scenario, curve: true });
  curve.slice(1).forEach((point, i) => {
    for (const figure of ["tokens_per_s", "per_token_seconds", "first_token_seconds"])
      assert.ok(point[figure] >= 0.999 * curve[i][figure], `${figure} at ${point.batch}`);
  });
  const fullest = curve.at(-1);
  assertNear(fullest.prefill_utilisation, 1);
  assert.ok(fullest.waiting_seconds > fullest.first_token_seconds / 2);
  const more = await serve({ ...scenario, batch: fullest.batch, prefill_fleet: { ...wide(8), replicas: 8 } });
  assert.ok(more.first_token_seconds < fullest.first_token_seconds / 4);
});

test("a fleet starts only if its prefill workers do", async () => {
  const reply = await serve({ ...deepseek, ...wide(16), prefill_fleet: { tensor_parallel: 2 } });
  assert.deepEqual([reply.fits, reply.prefill_fleet.fits], [false, false]);
});

test("a layout that cannot be forecast is refused by its field, and one that cannot start says why", async () => {
  for (const [change, field] of [
    [{ draft_tokens: 2, acceptance_length: 3.5 }, "acceptance_length"],
    [{ draft_tokens: 2, kv_cache: false }, "draft_tokens"],
    [{ draft_tokens: 2, draft_model: "qwen3-0.6b" }, "draft_model"],
    [{ draft_tokens: 2, draft_model: "eagel" }, "draft_model"],
    [{ prefill_fleet: { tensor_parallel: 5 } }, "prefill_fleet"],
    [{ prefill_fleet: { replica: 2 } }, "prefill_fleet.replica"],
    [{ prefill_fleet: {}, engine: "llama.cpp" }, "prefill_fleet"],
  ])
    assert.equal((await refusal("/serving", { ...llama, ...change })).field, field);
  for (const [change, cause] of [
    [{ tensor_parallel: 2, data_parallel_attention: true }, /only beside experts/],
    [{ engine: "sglang", pipeline_parallel: 2, draft_tokens: 2 }, /across pipeline stages/],
  ])
    assert.match((await serve({ ...llama, ...change })).obstacle, cause);
});
