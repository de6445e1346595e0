// A refusal says which field is at fault, and no reply shows the marks round names.
import assert from "node:assert/strict";
import { test } from "node:test";

import { preset, useServer } from "./harness.js";

const server = useServer();
const model = "llama-3.1-8b";
const config = preset(model);
const calibration = { model, hardware: "rtx-4090", engine: "vllm", id: "mine" };

for (const [field, route, body, detail] of [
  ["batch", "/estimate", { model, batch: 0 }, /^batch is 0; it must be/],
  ["bacth", "/estimate", { model, bacth: 1 }, /^"bacth" is not a field/],
  ["model", "/estimate", {}, /^model is required/],
  ["hardware", "/estimate", { model, hardware: "4909" }, /\. GET \/api\/v1\/hardware lists them$/],
  ["engine", "/estimate", { model, engine: "`batch`" }, /^engine "`batch`" is not known/],
  ["overrides", "/estimate", { model, overrides: 3 }, /^overrides is 3; it must be an object/],
  [
    "overrides.kv_heads",
    "/estimate",
    { model, overrides: { kv_heads: 5 } },
    /, kv_heads is 5; it must divide/,
  ],
  ["overrides", "/estimate", { model, overrides: { heads: 7 } }, /, kv_heads is 8; it must divide/],
  ["model", "/estimate", { model: { ...config, hidden_size: -1 } }, /^hidden_size is -1/],
  ["model", "/estimate", { model: { ...config, num_key_value_heads: 5 } }, /^num_key_value_heads is 5/],
  [
    "sweep.values",
    "/sweep",
    { model, sweep: { field: "batch", values: [0] } },
    /^in sweep.values, batch is 0/,
  ],
  [
    "timings",
    "/calibrations",
    { ...calibration, timings: "batch,context,decode_seconds\n0,8,1" },
    /^in line 2, batch is 0/,
  ],
  ["q_len", "/benchmarks", { model, kv_len: 4, q_len: 8 }, /^q_len \(8\) is more than kv_len \(4\)/],
  [undefined, "/estimate", [], /^the body must be a JSON object/],
])
  test(`${route} blames ${field ?? "no field"}: ${detail.source}`, async () => {
    const problem = await (await server.send(route, body)).json();
    assert.match(problem.detail, detail);
    assert.equal(problem.field, field);
  });

test("the OpenAPI document shows names bare", async () => {
  const text = await (await server.send("/openapi.json")).text();
  assert.match(text, /by default q_heads times head_dim/);
  assert.doesNotMatch(text, /`/);
});
