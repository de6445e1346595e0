// Holds the manual's worked example and its tables of errors to what the API answers.
import assert from "node:assert/strict";
import { test } from "node:test";

import { read } from "./docs-helpers.js";
import { Server } from "./harness.js";

const GIB = 2 ** 30;
const UNITS = {
  "": 1,
  million: 1e6,
  billion: 1e9,
  KiB: 2 ** 10,
  GiB: GIB,
  GB: 1e9,
  "GB/s": 1e9,
  GFLOP: 1e9,
  TFLOP: 1e12,
  "TFLOP/s": 1e12,
  ms: 1e-3,
};

/** `digits` is written as in the manual, and must be `value` rounded to that many places. */
function assertRounded(digits, value, slack = 0) {
  const places = digits.split(".")[1]?.length ?? 0;
  const miss = Math.abs(Number(digits.replaceAll(",", "")) - value);
  assert.ok(miss <= 0.5 * 10 ** -places + slack, `the manual says ${digits}, and the API ${value}`);
}

async function started(t) {
  const server = await new Server().start();
  t.after(() => server.stop());
  return server;
}

test("each bold figure of the estimate by hand is the API's", async (t) => {
  const server = await started(t);
  const scenario = { model: "llama-3.1-8b", hardware: "rtx-4090", context: 32768 };
  const { model, memory, decode, prefill } = await server.ask("/estimate", scenario);
  const device = await server.ask("/hardware/rtx-4090");
  const peak = device.tflops.f16 * 1e12;
  const [card] = memory.places;
  const sum = (member, names) =>
    decode.ops.filter(({ name }) => names.test(name)).reduce((total, op) => total + op[member], 0);
  const parameters = (names) => sum("flops", names) / 2;
  const products = sum("seconds", /_proj|mlp_|lm_head/);
  const attention = sum("seconds", /^attention/);

  const sections = [
    [model.layers, model.hidden, model.heads, model.kv_heads, model.head_dim, model.mlp_width, model.vocab],
    [device.bandwidth_gb_s * 1e9, peak],
    [/q_proj|out_proj/, /k_proj|v_proj/, /mlp_/, /lm_head/].map(parameters),
    [model.parameters, model.weight_bytes],
    [memory.kv_bytes / scenario.context, memory.kv_bytes],
    [card.weight_bytes, card.activation_bytes, card.overhead_bytes, card.total_bytes, card.budget_bytes],
    [memory.max_context],
    [decode.weight_bytes, decode.kv_bytes, decode.ideal_seconds],
    [decode.linear_flops, decode.attention_flops, decode.flops / peak],
    [products, attention, decode.seconds - products - attention],
    [decode.seconds, 1 / decode.seconds, decode.seconds_low, decode.seconds_high],
    [parameters(/_proj|mlp_/), prefill.linear_flops, prefill.attention_flops],
    [prefill.flops / peak, prefill.seconds],
  ];
  const wanted = sections.flat();
  const figures = [...read("docs/by-hand.md").matchAll(/\*\*([\d,.]+)\s?([^*]*)\*\*/g)];
  assert.equal(figures.length, wanted.length);
  figures.forEach(([, digits, unit], i) => assertRounded(digits, wanted[i] / UNITS[unit]));
  assert.deepEqual([memory.fits, decode.bound, prefill.bound], [true, "memory", "compute"]);
});

test("the manual's tables of errors are the API's", async (t) => {
  const server = await started(t);
  const { validation: inference } = await server.ask("/accuracy");
  const { validation: training } = await server.ask("/training/accuracy");
  const rows = [
    ["Decode step", inference, "decode"],
    ["Prefill", inference, "prefill"],
    ["Whole request", inference, "request"],
    ["Serving, each token", inference, "per_token"],
    ["Serving, first token", inference, "first_token"],
    ["Decode with a host", inference.hosts, "decode"],
    ["Prefill with a host", inference.hosts, "prefill"],
    ["Training speed", training, "tokens_per_s"],
    ["Peak memory", training, "peak_bytes"],
  ];
  const lines = read("docs/accuracy.md").split("\n");
  for (const [title, { fitted, unseen_model, unseen_device, unseen_source }, figure] of rows) {
    const errors = [fitted, unseen_model ?? unseen_device, unseen_source].map((trial) => trial[figure]);
    const wanted = [errors[0].count, ...errors.flatMap(({ median, p90 }) => [100 * median, 100 * p90])];
    const cells = lines.find((line) => line.startsWith(`| ${title} |`)).match(/\d[\d,]*/g);
    assert.equal(cells.length, wanted.length, title);
    // The API's own errors are rounded to three digits.
    cells.forEach((digits, i) => assertRounded(digits, wanted[i], 0.05));
  }
});

test("the times under the README's first command are the API's", async (t) => {
  const scenario = { model: "llama-3.1-8b", hardware: "rtx-4090", context: 32768 };
  const { decode, prefill, request, fill } = await (await started(t)).ask("/estimate", scenario);
  const [, ...figures] =
    /a token in about (\d+) ms.*? takes (\d+) ms.*?after (\d+) ms.*? takes (\d+) s/s.exec(read("README.md"));
  const wanted = [
    ...[decode.seconds, prefill.seconds, request.first_token_seconds].map((time) => time / UNITS.ms),
    fill.seconds,
  ];
  figures.forEach((digits, i) => assertRounded(digits, wanted[i]));
});
