// The OpenAPI document is valid, and says what the server really takes and replies.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";

import { Validator } from "@seriousme/openapi-schema-validator";
import Ajv from "ajv/dist/2020.js";

import { hasEnded, LONG, start, UNFUSSY, until, useProbedServer } from "./benchmarks-helpers.js";
import { preset } from "./harness.js";
import { DENSE } from "./token-models.js";

const server = useProbedServer();
const called = new Set();
let api, ajv, operations;

/** Closes every listed object, so that a member that the document leaves out fails too. */
const closed = (document) =>
  JSON.parse(JSON.stringify(document), (_, value) =>
    value?.properties && value.type === "object" ? { ...value, additionalProperties: false } : value,
  );

function assertValid(schema, value, what) {
  const validate = ajv.compile(JSON.parse(JSON.stringify(schema).replaceAll('"#/', '"api#/')));
  assert.ok(validate(value), `${what}: ${JSON.stringify(validate.errors)}`);
}

async function load() {
  api = await server.ask("/openapi.json");
  ajv = new Ajv({ strict: false }).addSchema(closed(api), "api");
  operations = Object.entries(api.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ path, method, ...operation })),
  );
}

/** Calls an operation, and holds both the request and the reply to the document. */
async function call(operationId, { id, query = {}, body } = {}) {
  const { path, method, parameters, requestBody, responses } = operations.find(
    (o) => o.operationId === operationId,
  );
  const json = requestBody?.content["application/json"];
  if (json) assertValid(json.schema, body, `${operationId}'s body`);
  for (const [name, value] of Object.entries(query)) {
    const parameter = parameters.find((p) => p.name === name);
    assertValid((parameter.content?.["application/json"] ?? parameter).schema, value, name);
  }
  const texts = Object.entries(query).map(([k, v]) => [k, typeof v === "string" ? v : JSON.stringify(v)]);
  const reply = await server.send(
    `${path.replace("{id}", id)}?${new URLSearchParams(texts)}`,
    body,
    method.toUpperCase(),
  );
  const text = await reply.text();
  const response = responses[reply.status] ?? responses.default;
  called.add(operationId);
  if (!response.content) return assert.equal(text, "");
  const value = JSON.parse(text);
  assertValid(response.content[reply.headers.get("content-type")].schema, value, `${operationId}'s reply`);
  assert.equal(reply.ok, response !== responses.default, text);
  return value;
}

async function succeeds(operationId, request) {
  const reply = await call(operationId, request);
  assert.equal(reply?.detail, undefined, operationId);
  return reply;
}

test("the document", async (t) => {
  await load();

  await t.test("is valid OpenAPI 3.1", async () => {
    const validator = new Validator();
    assert.deepEqual(await validator.validate(structuredClone(api)), { valid: true });
    assert.equal(validator.version, "3.1");
    assert.ok(validator.resolveRefs());
    assert.equal(new Set(operations.map((o) => o.operationId)).size, operations.length);
    assert.equal(new URL(api.servers[0].url, "https://a.test/x/api/v1/openapi.json").pathname, "/x/api/v1");
  });

  await t.test("has each file of descriptions under its route", () => {
    const folder = new URL("../../server/api/descriptions/", import.meta.url);
    for (const file of readdirSync(folder)) {
      const operation = operations.find((o) => `${o.operationId}.txt` === file);
      assert.equal(operation?.description, readFileSync(new URL(file, folder), "utf8"), file);
    }
  });

  await t.test("has examples that work, as a body and as a query", async () => {
    for (const { operationId, path, requestBody } of operations) {
      const body = requestBody?.content["application/json"]?.example;
      if (!body || path.endsWith("/rename")) continue;
      await succeeds(operationId, { id: "mine", body });
      if (!api.paths[path].get?.operationId.endsWith("ByQuery")) continue;
      const { sweep = {}, ...query } = body;
      for (const [name, value] of Object.entries(sweep)) query[`sweep.${name}`] = value;
      await succeeds(`${operationId}ByQuery`, { query });
    }
  });

  await t.test("describes the members that come on request", async () => {
    for (const model of ["deepseek-v3", "qwen3-next-80b-a3b", "gpt2"])
      await succeeds("estimate", { body: { model, explain: true, tensor_parallel: 2 } });
    const model = "llama-3.1-8b";
    await succeeds("sweep", { body: { model, sweep: { values: [1, 2], detail: "full" } } });
    await succeeds("serving", { body: { model, curve: true, per_token_seconds: 0.05, price_per_hour: 2 } });
    await succeeds("plan", { body: { model, prices: { "h100-sxm": 2 }, per_token_seconds: 1e-5 } });
    await succeeds("inspectModel", { body: preset(model) });
    const { scenario } = await succeeds("getMachine");
    const { hosts } = await succeeds("listHosts");
    await succeeds("runnable", { body: scenario });
    await succeeds("runnable", { body: { hardware: "rtx-3090", other_gpus: ["p40"], host: hosts[0].id } });
    assert.equal((await call("estimate", { body: { model: "no-such-model" } })).status, 400);
  });

  await t.test("describes training, whether or not it can happen", async () => {
    const run = { model: "llama-3.1-8b", sequence: 512, total_tokens: 1e9, price_per_hour: 2 };
    const { obstacles, remedies } = await succeeds("training", { body: { ...run, mfu: 0.4, curve: true } });
    assert.ok(obstacles.length && remedies.length);
    assert.ok((await succeeds("trainingLayouts", { body: { ...run, days: 1 } })).layouts.length);
    const none = await succeeds("trainingLayouts", { body: { ...run, devices: 1 } });
    assert.ok(none.reason && none.remedies.length);
    assert.ok((await succeeds("trainingAccuracy", { query: { framework: "fsdp" } })).rows.length);
  });

  await t.test("describes traffic", async () => {
    const model = "llama-3.1-8b";
    const asked = { model, curve: true, per_token_seconds: 0.05, percentile: 95, price_per_hour: 2 };
    const split = { prefill_fleet: { replicas: 2 }, draft_tokens: 2, draft_model: "eagle", max_sequences: 8 };
    for (const requests_per_s of [1, 1e6])
      await succeeds("serving", { body: { ...asked, ...split, requests_per_s, requests: 50 } });
    await succeeds("serveTrace", { query: asked, body: "time,prompt,output\n0,100,10\n1,200,20\n" });
    for (const operationId of ["getSimulation", "cancelSimulation"])
      assert.equal((await call(operationId, { id: "ended" })).status, 404);
  });

  await t.test("describes stored things", async () => {
    const query = { id: "timed", model: "llama-3.1-8b", hardware: "rtx-4090" };
    await succeeds("calibrate", { query, body: "context,decode_seconds\n512,0.02\n8192,0.022\n" });
    const body = { model: "gemma-3-4b", kv_len: [16], scope: "operator", ...UNFUSSY };
    const { id } = await succeeds("startRun", { body });
    assert.equal((await until(server, `/benchmarks/${id}`, hasEnded)).status, "done");
    const token = {
      model: DENSE,
      kv_len: [16],
      scope: "token",
      weights: "q4_0",
      timed_layers: 1,
      ...UNFUSSY,
    };
    const stepped = await succeeds("startRun", { body: token });
    await until(server, `/benchmarks/${stepped.id}`, hasEnded);
    assert.equal((await succeeds("getRun", stepped)).results.length, 1);
    const long = (await start(server, LONG)).split("/").pop();
    await succeeds("cancelRun", { id: long });
    await succeeds("pollRun", { id });
    assert.equal((await call("answerRun", { id, body: { step: 1, error: "late" } })).status, 409);
    for (const { operationId, method, path } of operations)
      if (method === "get" && !called.has(operationId))
        await succeeds(operationId, { id: path.startsWith("/benchmarks") ? id : "mine" });
    await succeeds("deleteRun", { id });
    for (const kind of ["Profile", "Calibration"]) {
      const { requestBody } = operations.find((o) => o.operationId === `rename${kind}`);
      const body = requestBody.content["application/json"].example;
      await succeeds(`rename${kind}`, { id: "mine", body });
      await succeeds(`delete${kind}`, { id: body.to });
    }
  });

  await t.test("has no operation that went untried", () =>
    assert.deepEqual(
      operations.map((o) => o.operationId).filter((id) => !called.has(id)),
      [],
    ),
  );
});
