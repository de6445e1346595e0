// What a benchmark of whole tokens owes on every back end.
import assert from "node:assert/strict";

import { measure } from "./benchmarks-helpers.js";
import { assertNear } from "./harness.js";

const sum = (rows, key) => rows.reduce((total, row) => total + (row[key] ?? 0), 0);

export const opNamed = ({ ops }, wanted) => ops.find(({ name }) => name === wanted);

export const measureTokens = (server, body) => measure(server, { scope: "token", ...body });

/** The op table tells of the same step as the result's own figures, and of the same forecast. */
export function assertAddsUp(result, tokens) {
  const timed = result.ops.filter(({ seconds }) => seconds !== null);
  assertNear(sum(timed, "seconds"), result.median_seconds, 1e-9, "the ops' time");
  assertNear(sum(timed, "bytes"), result.bytes, 1e-9, "the ops' bytes");
  assertNear(sum(result.ops, "predicted_seconds"), result.predicted_seconds, 1e-9, "the ops' forecast");
  assertNear(result.tokens_per_s, tokens / result.median_seconds);
  assertNear(result.predicted_tokens_per_s, tokens / result.predicted_seconds);
  assert.ok(result.max_abs_error > 0 && result.max_abs_error < 1e-2);
}

/** Each result is of the work that /estimate counts, and beside the time that it gives on the run's profile. */
export async function assertMatchesEstimate(server, scenario, { results, hardware }) {
  for (const result of results) {
    const estimate = await server.ask("/estimate", {
      ...scenario,
      hardware: hardware.id,
      context: result.kv_len,
    });
    assert.equal(estimate.scenario.engine, "llama.cpp");
    assert.equal(result.predicted_seconds, estimate.decode.seconds);
    assertAddsUp(result, scenario.batch ?? 1);
    for (const { name, seconds, flops } of estimate.decode.ops) {
      const op = opNamed(result, name);
      assert.equal(op.predicted_seconds, seconds, name);
      assert.equal(op.seconds === null, name === "host", name);
      // A step counts only products, where an estimate also has its norms and softmax.
      if (name !== "norm") assertNear(op.flops, flops, name === "attention" ? 0.02 : 1e-9, name);
    }
  }
}
