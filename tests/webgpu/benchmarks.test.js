// Benchmarks on a native adapter.
import assert from "node:assert/strict";
import { test } from "node:test";

import { testCoreTimes, testOperatorTimes } from "../api/benchmarks-checks.js";
import { useServer } from "../api/harness.js";
import { assertMatchesEstimate, measureTokens } from "../api/token-checks.js";
import { DENSE } from "../api/token-models.js";

const server = useServer();

testCoreTimes(server, "webgpu");
testOperatorTimes(server, "webgpu");

test("webgpu times whole tokens, beside the estimate on its own profile", async () => {
  const scenario = { model: DENSE, weights: "q4_0" };
  const run = await measureTokens(server, { ...scenario, backend: "webgpu", kv_len: [40], timed_layers: 2 });
  assert.deepEqual(
    [run.results[0].scaled, run.results[0].timed_layers, run.hardware.tflops.int8],
    [true, 2, undefined],
  );
  assert.match(run.warnings.join(), /No measurements of llama.cpp on this class/);
  await assertMatchesEstimate(server, scenario, run);
});
