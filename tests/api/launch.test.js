// The commands that start a set-up.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

import { preset, useServer } from "./harness.js";

const server = useServer();
const launchOf = async (scenario) =>
  (await server.ask("/estimate", { model: "qwen3-8b", ...scenario })).launch;

test("each engine's command has the whole set-up", async () => {
  const wide = { model: "qwen3-30b-a3b", weights: "fp8", kv: "fp8", context: 32768, max_sequences: 64 };
  const split = {
    ...wide,
    tensor_parallel: 2,
    expert_parallel: 2,
    pipeline_parallel: 2,
    memory_fraction: 0.85,
  };
  for (const [scenario, command] of [
    [
      { ...split, engine: "vllm" },
      "vllm serve Qwen/Qwen3-30B-A3B --quantization fp8 --kv-cache-dtype fp8 --tensor-parallel-size 2 " +
        "--pipeline-parallel-size 2 --enable-expert-parallel --max-model-len 32768 --max-num-seqs 64 " +
        "--max-num-batched-tokens 8192 --gpu-memory-utilization 0.85 --host 127.0.0.1",
    ],
    [
      { ...split, engine: "sglang" },
      "python3 -m sglang.launch_server --model-path Qwen/Qwen3-30B-A3B --quantization fp8 " +
        "--kv-cache-dtype fp8_e4m3 --tp-size 2 --pp-size 2 --ep-size 2 --context-length 32768 " +
        "--max-running-requests 64 --chunked-prefill-size 8192 --mem-fraction-static 0.85",
    ],
    [
      { ...split, engine: "tensorrt-llm" },
      "trtllm-serve MODEL --kv_cache_dtype fp8 --tp_size 2 --pp_size 2 --ep_size 2 --max_seq_len 32768 " +
        "--max_batch_size 64 --max_num_tokens 8192 --enable_chunked_prefill " +
        "--kv_cache_free_gpu_memory_fraction 0.85",
    ],
    [
      { weights: "q4_k_m", kv: "q8_0", context: 3000, batch: 3, chunk_tokens: 4096, pipeline_parallel: 2 },
      "llama-server -m MODEL.gguf -c 9216 -np 3 -b 4096 -ub 4096 -fa on -ctk q8_0 -ctv q8_0 -ngl all --fit off " +
        "-sm layer -ts 1,1",
    ],
  ])
    assert.equal((await launchOf(scenario)).command, command);
});

test("a command never names a checkpoint that is in another format", async () => {
  const int4 = await launchOf({ weights: "int4" });
  assert.match(int4.command, /^vllm serve MODEL /);
  assert.match(int4.notes[0], /checkpoint of this model in int4/);
  assert.match((await launchOf({ model: "deepseek-v3", weights: "bf16" })).command, /serve MODEL /);
  assert.match(
    (await launchOf({ model: "deepseek-v3", weights: "fp8" })).command,
    /serve deepseek-ai.\S+ --max/,
  );
  const copy = { ...preset("qwen3-8b"), repository: undefined, _name_or_path: "someone/the-original" };
  assert.match((await launchOf({ model: copy })).command, /serve MODEL /);
});

test("what no command runs has none, and what one needs is said", async () => {
  for (const scenario of [
    { engine: "ideal" },
    { overrides: { layers: 2 } },
    { kv_cache: false },
    { flash_attention: false },
  ])
    assert.equal(await launchOf(scenario), undefined);
  assert.match((await launchOf({ context: 50000 })).command, /^VLLM_ALLOW_LONG_MAX_MODEL_LEN=1 vllm/);
  assert.match((await launchOf({ model: "gemma-3-4b", multimodal: false })).command, /--language-model-only/);
  for (const [scenario, note] of [
    [{ tensor_parallel: 16 }, /spans 2 nodes/],
    [{ hardware: "t4" }, /runs out of memory/],
    [{ hardware: "m4-pro-20", memory_fraction: 0.875 }, /iogpu.wired_limit_mb=57344/],
    [{ weights: "q8_0", context: 8192, chunk_tokens: 8192 }, /before June 2026/],
  ])
    assert.match((await launchOf(scenario)).notes.join(), note);
});

test("the figure to look for in the log is the forecast's", async () => {
  const ask = (engine) => server.ask("/estimate", { model: "llama-3.1-8b", engine });
  const [vllm, sglang] = [await ask("vllm"), await ask("sglang")];
  assert.equal(
    vllm.launch.log,
    `Available KV cache memory: ${(vllm.memory.kv_capacity_bytes / 2 ** 30).toFixed(2)} GiB`,
  );
  assert.equal(
    sglang.launch.log,
    `max_total_num_tokens=${Math.floor(sglang.memory.kv_capacity_bytes / 131072)}`,
  );
});

test("a server is started for the requests that it runs, at their whole length", async () => {
  const asked = {
    model: "qwen3-8b",
    hardware: "rtx-4090",
    weights: "q8_0",
    prompt_tokens: 4000,
    output_tokens: 96,
  };
  const { launch, capacity, max_running } = await server.ask("/serving", {
    ...asked,
    batch: 4,
    capacity: true,
  });
  assert.match(launch.command, / -c 16384 -np 4 /);
  assert.match(capacity.launch.command, new RegExp(` -c ${4096 * max_running} -np ${max_running} `));
  assert.ok((await server.ask("/estimate", { ...asked, batch: max_running })).memory.fits);
  const [setup] = (await server.ask("/plan", { ...asked, users: 4 })).setups;
  assert.deepEqual(setup.launch, launch);
});

test("a checkpoint's name reaches the program as one plain word", async () => {
  const { spec } = await server.ask("/models/inspect", preset("qwen3-8b"));
  const wordsFor = async (checkpoint) => {
    const { command } = await launchOf({ model: { ...spec, checkpoint } });
    const script = `vllm() { printf '%s\\n' "$2" "$3"; }; ${command}`;
    return execFileSync("sh", ["-c", script], { encoding: "utf8" }).trimEnd().split("\n");
  };
  for (const name of [
    "my models/q",
    "it's",
    '"$(echo no)"; echo `echo no` &',
    "a\\'b\\",
    "~/*",
    "模型 #1",
    "%s%n",
  ])
    assert.deepEqual(await wordsFor(name), [name, "--dtype"]);
  assert.deepEqual(await wordsFor("--trust-remote-code"), ["./--trust-remote-code", "--dtype"]);
  for (const name of ["a\nb", "a\u001b[2Kb", "x".repeat(2000)])
    assert.equal((await wordsFor(name))[0], "MODEL");
});
