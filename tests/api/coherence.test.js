// Real engines' forecasts agree with each other, and with the roofline.
import assert from "node:assert/strict";
import { test } from "node:test";

import { assertNear, useServer } from "./harness.js";

const server = useServer();
const ENGINES = ["vllm", "sglang", "tensorrt-llm", "llama.cpp", "gpt-fast"];
const estimate = (scenario) => server.ask("/estimate", { model: "llama-3.1-8b", ...scenario });
const devices = async () => (await server.ask("/hardware")).hardware.map(({ id }) => id);

test("one user is served as a lone request is, by every engine", async () => {
  for (const engine of [...ENGINES, "ideal"])
    for (const model of ["llama-3.1-8b", "gemma-3-4b"]) {
      const scenario = { model, engine, prompt_tokens: 500, output_tokens: 2000 };
      const [{ request }, serving] = [await estimate(scenario), await server.ask("/serving", scenario)];
      assertNear(serving.first_token_seconds, request.first_token_seconds);
      assertNear(serving.request_seconds, request.seconds);
    }
});

test("on every device, nothing beats its ideal, and one sequence is not bound by arithmetic", async () => {
  for (const hardware of await devices())
    for (const weights of ["bf16", "f16", "q4_k_m", "int4"]) {
      const { decode, prefill } = await estimate({ hardware, weights });
      for (const step of [decode, prefill])
        assert.ok(step.ideal_seconds < step.seconds, `${hardware} ${weights}`);
      assert.notEqual(decode.bound, "compute", `${hardware} ${weights}`);
    }
});

test("an op is called bound by arithmetic only past the ridge of the roofline that is drawn", async () => {
  for (const batch of [1, 16, 64, 512]) {
    const { decode, explanation } = await estimate({
      hardware: "rtx-4090",
      weights: "q8_0",
      batch,
      explain: true,
    });
    const computing = decode.ops.filter(({ bound }) => bound === "compute");
    for (const op of computing) assert.ok(op.intensity > explanation.roofline.peaks[0].ridge, op.name);
    assert.equal(computing.length > 0, batch === 512);
  }
});

test("a request's band holds its first token's, at both ends", async () => {
  for (const hardware of ["rtx-4090", "h100-sxm", "strix-halo"])
    for (const output_tokens of [1, 64]) {
      const { request, prefill } = await estimate({ hardware, prompt_tokens: 32768, output_tokens });
      for (const end of ["_low", "", "_high"]) {
        const first = request[`first_token_seconds${end}`];
        assert.ok(prefill[`seconds${end}`] < first && first <= request[`seconds${end}`]);
      }
    }
});

test("a longer prompt is never faster, and two tokens cost about what one does", async () => {
  const sweep = { field: "prompt_tokens", from: 1, to: 20000, points: 60, detail: "full" };
  for (const engine of ENGINES)
    for (const hardware of ["h100-sxm", "mi250x-gcd", "rtx-4090"])
      for (const model of ["llama-3.1-8b", "qwen3-30b-a3b"]) {
        const { points } = await server.ask("/sweep", { model, engine, hardware, context: 2, sweep });
        const times = points.map(({ prefill }) => prefill.seconds);
        assert.deepEqual(
          times,
          times.toSorted((a, b) => a - b),
          `${engine} ${hardware} ${model}`,
        );
        assert.ok(times[1] < 1.5 * points[0].decode.seconds, `${engine} ${hardware} ${model}`);
      }
});

test("a short prefill in a Python engine waits for the host, however fast the device", async () => {
  const at = async (hardware, engine) => (await estimate({ hardware, engine, prompt_tokens: 128 })).prefill;
  const [h100, b200] = [await at("h100-sxm", "sglang"), await at("b200-sxm", "sglang")];
  assertNear(h100.seconds, b200.seconds);
  assert.equal(b200.bound, "latency");
  const graphed = [await at("h100-sxm", "vllm"), await at("b200-sxm", "vllm")];
  assert.ok(graphed[1].seconds < 0.8 * graphed[0].seconds, "unless it is replayed from a graph");
});
