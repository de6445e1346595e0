// Load tests of a server are read as their tools write them, and only what is modelled is fitted.
import assert from "node:assert/strict";
import { test } from "node:test";

import { useServer } from "./harness.js";
import { calibrator, guidellm, served, servedText } from "./timing-files.js";

const { fit, refuses } = calibrator(useServer());
const lines = (...runs) => runs.map((run) => JSON.stringify(run)).join("\n");

const paced = { requests_per_s: 4 };

/** The constants of one row of a table of one's own, with the lengths of `served`. */
async function constantsOf(load, firstTokenSeconds, fields) {
  const row = {
    ...load,
    prompt_tokens: 300,
    output_tokens: 201,
    per_token_seconds: 0.025,
    first_token_seconds: firstTokenSeconds,
  };
  return (await fit(`${Object.keys(row)}\n${Object.values(row)}`, { engine: "vllm", ...fields })).constants;
}

test("each tool's result is a row of mean lengths, at its rate or else at the concurrency that Little's law gives", async () => {
  const wanted = await constantsOf(paced, 0.08);
  const run = served();
  for (const [name, file] of Object.entries({
    "vLLM's JSON": run,
    "vLLM's console": servedText(run),
    "a console's lines in a log": servedText(run).replace(/^/gm, "[pod/bench] "),
    "a cap that was not reached": served({ max_concurrency: 256 }),
  }))
    assert.deepEqual((await fit(file)).constants, wanted, name);
  const even = await constantsOf({ ...paced, arrivals: "even" }, 0.08);
  assert.deepEqual((await fit(JSON.stringify(guidellm(run), null, 2))).constants, even);

  const genaiPerf = Object.entries({
    "Time to first token (ms)": "80.00",
    "Inter token latency (ms)": "25.00",
    "Output sequence length": "201.00",
    "Input sequence length": "300.00",
    "Request throughput (per sec)": "4.00",
  })
    .map(([label, mean]) => `│ ${label} │ ${mean} │ 1,000.00 │\n`)
    .join("");
  assert.deepEqual(
    (await fit(genaiPerf, { engine: "vllm" })).constants,
    await constantsOf({ batch: 20 }, 0.08),
  );
  await refuses(genaiPerf, /set engine/);
  await refuses("Run Info,Run Info,Benchmark\nRun ID,Run Index,Type\n", /GuideLLM's CSV/);
  assert.equal((await fit(servedText(run).repeat(3))).errors.after.per_token.count, 3);
});

test("SGLang's result brings its server's settings", async () => {
  const server_info = {
    tp_size: 1,
    chunked_prefill_size: 256,
    kv_cache_dtype: "fp8_e4m3",
    disaggregation_mode: "null",
  };
  const run = served({
    backend: "sglang",
    request_rate: 0,
    max_concurrency: 22,
    accept_length: null,
    server_info,
  });
  const made = await fit(lines(run).replace('"request_rate":0', '"request_rate":Infinity'));
  assert.equal(made.engine, "sglang");
  assert.deepEqual(
    made.constants,
    await constantsOf({ batch: 22 }, 0.08, { engine: "sglang", chunk_tokens: 256, kv: "fp8" }),
  );
});

test("a first token that was mostly waited for is not fitted, nor are the waiting requests counted", async () => {
  const wanted = await constantsOf({ batch: 20 }, "");
  for (const changes of [{ mean_ttft_ms: 6000 }, { request_rate: "inf" }]) {
    const { constants, warnings } = await fit(served(changes));
    assert.deepEqual(constants, wanted);
    assert.match(warnings.join(), /mostly queueing/);
  }
});

test("a run that the scenario does not describe is left out, and alone it is refused", async () => {
  const wanted = await constantsOf(paced, 0.08);
  for (const [changes, cause] of [
    [{ num_prompts: 800 }, /400 of the 800 requests failed/],
    [{ failed: 100 }, /100 of the 500 requests failed/],
    [{ spec_decode_acceptance_length: 2.1 }, /speculative/],
    [{ server_info: { speculative_algorithm: "EAGLE" } }, /speculative/],
    [{ mean_itl_ms: 50 }, /speculative/],
    [{ model_id: "Qwen/Qwen3-8B-AWQ" }, /timed is "Qwen\/Qwen3-8B-AWQ", not Llama/],
    [{ model_id: "/models/Falcon-40B/" }, /Falcon-40B/],
    [{ framework: "sgl" }, /timed is sglang/],
    [{ backend: "tgi" }, /timed is TGI/],
    [{ server_info: { tp_size: 2 } }, /tensor_parallel of 2, but the scenario's is 1/],
    [{ server_info: { dp_size: 2 } }, /data parallel/],
    [{ server_info: { disaggregation_mode: "decode" } }, /disaggregated/],
    [{ mean_ttft_ms: 2 }, /cached/],
    [{ mean_tpot_ms: null }, /mean time per token/],
  ]) {
    await refuses(served(changes), cause, { engine: "vllm" });
    const { constants, warnings } = await fit(lines(served(), served(changes)));
    assert.deepEqual(constants, wanted);
    assert.match(warnings.join(), /line 2 was left out/);
    assert.match(warnings.join(), cause);
  }
  await refuses(servedText(served(), "Acceptance length:      1.64"), /speculative/);
  const ofFourDevices = served({ mean_tpot_ms: 8, mean_itl_ms: 8 });
  await refuses(ofFourDevices, /most of the per_token timings/);
  await refuses(guidellm(served({ num_prompts: 800 })), /requests failed/);
  await refuses(served({ model_id: "Llama-3.1-70B" }), /do not fit/, { model: "llama-3.1-70b" });
});

test("a server that speculated is fitted once its drafts are given, with the acceptance in its file", async () => {
  const fields = { draft_tokens: 3 };
  const { constants } = await fit(served({ spec_decode_acceptance_length: 2.1 }), fields);
  assert.deepEqual(constants, await constantsOf({ ...paced, acceptance_length: 2.1 }, 0.08, fields));
  assert.notDeepEqual(constants, await constantsOf(paced, 0.08, fields));
});

test("a checkpoint's name says how it is quantised", async () => {
  const run = served({ model_id: "RedHatAI/Meta-Llama-3.1-8B-Instruct-FP8-dynamic" });
  assert.deepEqual((await fit(run)).constants, await constantsOf(paced, 0.08, { weights: "fp8" }));
  for (const [model_id, weights] of [
    ["/hub/models--org--Llama-3.1-8B-FP8/snapshots/0a1b", "fp8"],
    ["Llama-3.1-8B-AWQ-8bit", "int8"],
    ["Llama-3.1-8B-W4AFP8", "int4"],
  ])
    assert.deepEqual(
      (await fit(served({ model_id }))).constants,
      await constantsOf(paced, 0.08, { weights }),
    );
  for (const model_id of ["Seed-32B", "Tiny-4B"])
    await refuses(served({ model_id }), /not Qwen3/, { model: "qwen3-30b-a3b", hardware: "h100-sxm" });
  const gguf = served({ model_id: "Llama-3.1-8B-Q4_K_M.gguf" });
  assert.deepEqual((await fit(gguf)).constants, await constantsOf(paced, 0.08, { weights: "q4_k_m" }));
  await refuses(run, /timed are fp8, but weights is int4/, { weights: "int4" });
  assert.match(
    (await fit(served({ model_id: "prod" }))).warnings.join(),
    /"prod", which is taken to be Llama/,
  );
});
