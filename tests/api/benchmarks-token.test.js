// Whole tokens on the CPU, beside the forecast for llama.cpp.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";

import { SMALL, probedProfile, useProbedServer } from "./benchmarks-helpers.js";
import { assertNear, binary } from "./harness.js";
import { assertAddsUp, assertMatchesEstimate, measureTokens, opNamed } from "./token-checks.js";
import { DENSE, LATENT, ROUTED, WINDOWED } from "./token-models.js";

const server = useProbedServer();

test("a step is the work that an estimate counts, and is set beside that estimate", async () => {
  for (const [scenario, kv_len] of [
    [{ model: DENSE, overrides: { layers: 3 }, weights: "q4_k_m" }, [200, 40]],
    [{ model: WINDOWED, batch: 3 }, [100]],
    [{ model: ROUTED, weights: "mxfp4_moe", kv: "q8_0" }, [50]],
    [{ model: LATENT, weights: "q8_0", batch: 2 }, [50]],
  ]) {
    const run = await measureTokens(server, { ...scenario, kv_len });
    assert.deepEqual(
      [run.kernels, run.progress, run.request.weights],
      ["pertoken", 1, scenario.weights ?? "auto"],
    );
    assert.deepEqual(
      run.results.map((result) => [result.kv_len, result.scaled, result.timed_layers]),
      kv_len.map((length) => [length, false, scenario.overrides?.layers ?? 4]),
    );
    assert.deepEqual(run.warnings, []);
    await assertMatchesEstimate(server, scenario, run);
  }
});

test("a few layers stand for all, and a draft's check has a forecast and an int8 roof", async () => {
  const model = { ...DENSE, model_type: "mistral", sliding_window: 16 };
  const body = { model, weights: "q8_0", kv_len: [64], batch: 2, q_len: 8, timed_layers: 1 };
  const { id, results, hardware, warnings } = await measureTokens(server, body);
  const [result] = results;
  assert.deepEqual([result.scaled, result.timed_layers, result.model_layers], [true, 1, 4]);
  assert.ok(result.timed_seconds < result.median_seconds);
  assert.match(warnings.join(), /scaled up from 1 of the model's 4 layers, as was asked/);
  assert.match(warnings.join(), /may have stayed in a cache/);
  assert.match(warnings.join(), /llama.cpp ignores a window that every layer has/);
  assertAddsUp(result, 16);
  assert.equal(opNamed(result, "lm_head").flops, 16 * 2 * 256 * 1000);
  assert.equal(opNamed(result, "mlp_up").flops, 4 * 16 * 2 * 256 * 512);

  // Sixteen tokens meet the same weights however they are dealt to sequences.
  const { decode } = await server.ask("/estimate", {
    model: DENSE,
    weights: "q8_0",
    hardware,
    batch: 16,
    context: 64,
  });
  for (const name of ["mlp_up", "lm_head"])
    assert.equal(opNamed(result, name).predicted_seconds, opNamed(decode, name).seconds);

  let roofline = hardware.call_seconds;
  for (const { name, bytes, flops } of result.ops.filter(({ seconds }) => seconds !== null)) {
    const peak = /_proj$|^mlp_|^lm_head$/.test(name) ? hardware.tflops.int8 : hardware.tflops.f32;
    roofline += Math.max(bytes / hardware.bandwidth_gb_s / 1e9, flops / peak / 1e12);
  }
  assertNear(result.roofline_seconds, roofline, 1e-9);

  const { stdout, stderr } = await promisify(execFile)(binary, ["runs", id, "--data-dir", server.dataDir]);
  assert.match(stdout, /pertoken's own\s+kernels/);
  assert.match(stdout, /Tokens\/s +llama.cpp forecast .*\n +64 .* 1 of 4 layers\n/);
  assert.match(stdout, /Time by op, at a length of 64:[^]*\nlm_head +[\d.]+ .s +[\d.]+ .s /);
  assert.match(stderr, /scaled up from 1 of/);
});

test("weights that llama.cpp cannot load are timed, with no forecast", async () => {
  const { results, warnings } = await measureTokens(server, { model: DENSE, weights: "mxfp4", kv_len: [8] });
  const [{ tokens_per_s, predicted_seconds, predicted_tokens_per_s, ops }] = results;
  assert.ok(tokens_per_s > 0);
  assert.deepEqual([predicted_seconds, predicted_tokens_per_s], [null, null]);
  assert.ok(ops.every((op) => op.seconds > 0 && op.predicted_seconds === null));
  assert.match(warnings.join(), /no forecast: llama.cpp cannot load weights in mxfp4/);
});

test("a model larger than memory is scaled up, on a profile that is probed again for its int8 peak", async () => {
  const old = await probedProfile();
  delete old.tflops.int8;
  delete old.measured.probed.int8_tflops;
  await server.ask(`/hardware/${old.id}`, { ...old, name: "Mine" }, "PUT");
  const scenario = {
    model: DENSE,
    overrides: { layers: 1000, mlp_width: 2 ** 18, vocab: 256 },
    weights: "f32",
  };
  const run = await measureTokens(server, { ...scenario, kv_len: [8] });
  const [result] = run.results;
  assert.deepEqual([result.scaled, result.timed_layers, result.model_layers], [true, 1, 1000]);
  assert.match(run.warnings.join(), /scaled up from 1 of .* too large to time whole/);
  assert.match(run.warnings.join(), /At 8 tokens llama.cpp would need .* as if the model fitted/);
  await assertMatchesEstimate(server, scenario, run);

  const { name, tflops, measured, source } = await server.ask(`/hardware/${old.id}`);
  assert.ok(tflops.int8 > 0);
  assert.deepEqual([name, tflops.int8], ["Mine", measured.probed.int8_tflops]);
  assert.doesNotMatch(source, /by hand/);
});

test("what cannot be timed is refused at once, by name", async () => {
  const token = { scope: "token", model: DENSE, kv_len: [64] };
  for (const [body, cause] of [
    [{ ...SMALL, scope: "token" }, /model is required with scope token/],
    [{ ...token, q_heads: 4 }, /q_heads cannot be given with model/],
    [{ ...token, phase: "prefill" }, /phase must be decode/],
    [{ ...token, kernel: "unfused" }, /kernel must be flash/],
    [{ ...token, causal: false }, /causal must be true/],
    [{ ...token, batch: 6, q_len: 3 }, /is 18; a whole step takes at most 16/],
    [{ ...token, q_len: 4, kv_len: [64, 3] }, /q_len \(4\) is more than kv_len \(3\)/],
    [{ ...token, weights: "q2_k" }, /no kernel multiplies q2_k.*set weights to/],
    [{ ...token, model: "deepseek-v3" }, /no kernel multiplies fp8,/],
    [{ ...token, model: "qwen3.5-27b" }, /gated DeltaNet layers/],
    [{ ...token, model: "llama-2-7b", batch: 16, kv_len: [64, 2 ** 24] }, /needs .* GiB of memory for 1 of/],
    [
      { ...token, overrides: { heads: 4096, kv_heads: 1 }, batch: 16, kv_len: [2 ** 17], threads: 1 },
      /could take/,
    ],
    [{ ...token, backend: "webgpu", model: "llama-2-7b", kv_len: [2 ** 20] }, /keys would take 8.00 GiB/],
    [{ ...SMALL, timed_layers: 2 }, /timed_layers is for scope token/],
  ])
    await server.refuses("/benchmarks", body, cause);
});
