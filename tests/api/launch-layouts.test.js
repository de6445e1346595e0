// The commands that start wide layouts, drafts and split fleets.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

import { assertNear, preset, useServer } from "./harness.js";

const server = useServer();
const launchOf = async (scenario) => (await server.ask("/estimate", scenario)).launch;

const wide = (devices, more) => ({
  model: "deepseek-v3",
  hardware: "h200-sxm",
  tensor_parallel: devices,
  expert_parallel: devices,
  data_parallel_attention: true,
  ...more,
});

/** Each of `parts` is there as whole words. */
function assertHas(command, ...parts) {
  for (const part of parts) assert.ok(` ${command} `.includes(` ${part} `), `${part} is not in ${command}`);
}

/** Every word in capitals that is not a setting is explained, and nothing else is. */
function assertExplained({ notes, log, ...texts }) {
  const blanks = (text) => new Set(text.match(/\b(\w+_NODE|NODE_1|\w+_RANK|MODEL|DRAFT)\b(?!=)/g));
  assert.deepEqual(blanks(notes.join(" ")), blanks(Object.values(texts).join(" ")), log);
}

test("limits are for one rank or for all, as each engine means them", async () => {
  const ask = (engine) => launchOf(wide(8, { engine, max_sequences: 250, chunk_tokens: 2048 }));
  const [vllm, sglang, tensorrt] = [await ask("vllm"), await ask("sglang"), await ask("tensorrt-llm")];
  assertHas(vllm.command, "--data-parallel-size 8 --enable-expert-parallel");
  assertHas(vllm.command, "--max-num-seqs 32 --max-num-batched-tokens 2048");
  assert.doesNotMatch(vllm.command, /tensor-parallel|all2all/);
  assertHas(sglang.command, "--tp-size 8 --ep-size 8 --dp-size 8 --enable-dp-attention");
  assertHas(sglang.command, "--enable-dp-lm-head --moe-dense-tp-size 1");
  assertHas(sglang.command, "--max-running-requests 256 --chunked-prefill-size 16384");
  assertHas(tensorrt.command, "--tp_size 8 --ep_size 8", "--max_batch_size 32 --max_num_tokens 2048");
  assertHas(tensorrt.command, "--config options.yml");
  assert.equal(tensorrt.config, "enable_attention_dp: true\n");
});

test("the tokens in SGLang's log are one rank's", async () => {
  const { launch, memory } = await server.ask("/estimate", wide(8, { engine: "sglang" }));
  assertNear(Number(launch.log.split("=")[1]), memory.kv_capacity_bytes / (61 * 576 * 2), 1e-4);
});

test("several nodes are joined by each engine's own flags", async () => {
  const plain = { model: "llama-3.1-70b", tensor_parallel: 8, pipeline_parallel: 3 };
  for (const [scenario, first, others] of [
    [
      { ...plain, engine: "vllm" },
      "--nnodes 3 --master-addr FIRST_NODE --node-rank 0",
      "--nnodes 3 --master-addr FIRST_NODE --node-rank NODE_RANK --headless",
    ],
    [
      wide(16, { engine: "vllm" }),
      "--data-parallel-address FIRST_NODE --data-parallel-rpc-port 13345 --data-parallel-size-local 8",
      "--data-parallel-size-local 8 --data-parallel-start-rank START_RANK --headless",
    ],
    [
      { ...plain, engine: "sglang" },
      "--nnodes 3 --dist-init-addr FIRST_NODE:20000 --node-rank 0",
      "--nnodes 3 --dist-init-addr FIRST_NODE:20000 --node-rank NODE_RANK",
    ],
    [wide(32, { engine: "tensorrt-llm", hardware: "gb200" }), "srun -N 8 --ntasks 32 --ntasks-per-node=4"],
    [{ ...plain, engine: "sglang", tensor_parallel: 4 }, "--nnodes 2", "--nnodes 2"],
    [
      { ...plain, weights: "q8_0", tensor_parallel: 1, pipeline_parallel: 24 },
      "--rpc NODE_1:50052,NODE_2:50052",
      "ggml-rpc-server -H THIS_NODE -p 50052",
    ],
  ]) {
    const launch = await launchOf(scenario);
    assertHas(launch.command, first);
    if (others) assertHas(launch.other_nodes, others);
    else assert.equal(launch.other_nodes, undefined);
    assertExplained(launch);
  }
});

test("experts on other nodes are reached by an all-to-all, which is overlapped over a network", async () => {
  for (const [scenario, has, lacks] of [
    [{ engine: "vllm" }, /--all2all-backend deepep_low_latency --enable-dbo/, /mori/],
    [{ engine: "vllm", hardware: "mi300x" }, /--all2all-backend mori/, /deepep|dbo/],
    [{ engine: "vllm", hardware: "gb200" }, /--data-parallel-size-local 4/, /all2all|dbo/],
    [{ engine: "vllm", model: "qwen3-next-80b-a3b" }, /deepep_low_latency/, /dbo/],
    [{ engine: "sglang" }, /--moe-a2a-backend deepep --deepep-mode auto --enable-two-batch-overlap/, /mori/],
    [{ engine: "sglang", hardware: "gb200" }, /--moe-a2a-backend deepep/, /overlap/],
    [{ engine: "sglang", hardware: "mi300x" }, /^SGLANG_MORI\w+=\d+ .* --moe-a2a-backend mori/, /deepep/],
    [{ engine: "sglang", expert_parallel: 8 }, /--ep-size 8/, /a2a/],
  ]) {
    const { command } = await launchOf(wide(16, scenario));
    assert.match(command, has);
    assert.doesNotMatch(command, lacks);
  }
});

test("DeepEP has room for all that SGLang may run, or a note says that it cannot", async () => {
  const ask = (more) => launchOf(wide(16, { engine: "sglang", draft_tokens: 3, ...more }));
  for (const more of [{}, { batch: 1000 }, { max_sequences: 4096 }]) {
    const { command } = await ask(more);
    const [room, running] = /RANK=(\d+) .* --max-running-requests (\d+)/.exec(command).slice(1).map(Number);
    assert.ok(running >= (more.batch ?? more.max_sequences ?? 1) && (running / 16) * 4 <= room, command);
  }
  assert.match((await ask({ max_sequences: 8192 })).notes.join(), /at most 4096 requests/);
});

test("each engine is told how to draft", async () => {
  const mtp = { model: "qwen3.5-27b", draft_tokens: 3 };
  const eagle = { model: "qwen3-32b", draft_tokens: 3 };
  const small = { ...eagle, draft_model: "qwen3-0.6b" };
  const chain = "--speculative-num-steps 3 --speculative-eagle-topk 1 --speculative-num-draft-tokens 4";
  for (const [engine, scenario, part] of [
    ["vllm", mtp, `--speculative-config '{"method":"mtp","num_speculative_tokens":3}'`],
    ["vllm", eagle, `'{"method":"eagle3","model":"DRAFT","num_speculative_tokens":3}'`],
    ["vllm", small, `{"method":"draft_model","model":"Qwen/Qwen3-0.6B",`],
    ["vllm", { ...small, weights: "int4" }, `{"method":"draft_model","model":"DRAFT",`],
    ["sglang", mtp, `--speculative-algorithm NEXTN ${chain}`],
    ["sglang", eagle, `--speculative-algorithm EAGLE3 --speculative-draft-model-path DRAFT ${chain}`],
    ["sglang", small, "STANDALONE --speculative-draft-model-path Qwen/Qwen3-0.6B"],
    ["tensorrt-llm", mtp, "speculative_config:\n  decoding_type: MTP\n  max_draft_len: 3\n"],
    ["tensorrt-llm", eagle, 'Eagle3\n  max_draft_len: 3\n  speculative_model: "DRAFT"\n'],
    ["tensorrt-llm", small, 'Draft_Target\n  max_draft_len: 3\n  speculative_model: "Qwen/Qwen3-0.6B"\n'],
    [
      "llama.cpp",
      { ...small, weights: "q8_0", kv: "q8_0" },
      "--spec-type draft-simple --spec-draft-n-max 3 -md DRAFT.gguf -ngld all -ctkd q8_0 -ctvd q8_0",
    ],
  ]) {
    const launch = await launchOf({ ...scenario, engine });
    assert.ok(
      (launch.config ?? launch.command).includes(part),
      `${part} is not in ${JSON.stringify(launch)}`,
    );
    assertExplained(launch);
  }
});

test("a draft's name stays text, within JSON and YAML too", async () => {
  const { spec } = await server.ask("/models/inspect", preset("qwen3-0.6b"));
  for (const checkpoint of ["it's", '","x":"$(echo no) `echo no`', "a\\'b\\", "模型: #1", "%s%n"]) {
    const ask = (engine) =>
      launchOf({ model: "qwen3-8b", engine, draft_tokens: 2, draft_model: { ...spec, checkpoint } });
    const wordAfter = async (engine, flag) => {
      const script = `say() { printf '%s\\n' "$@"; }; say ${(await ask(engine)).command}`;
      const words = execFileSync("sh", ["-c", script], { encoding: "utf8" }).split("\n");
      return words[words.indexOf(flag) + 1];
    };
    assert.equal(JSON.parse(await wordAfter("vllm", "--speculative-config")).model, checkpoint);
    assert.equal(await wordAfter("sglang", "--speculative-draft-model-path"), checkpoint);
    assert.equal(
      JSON.parse(/speculative_model: (.*)\n$/.exec((await ask("tensorrt-llm")).config)[1]),
      checkpoint,
    );
  }
});

test("a split fleet's workers have their roles, and a router joins them", async () => {
  const workers = "--prefill http://PREFILL_NODE:PORT --decode http://DECODE_NODE:PORT --host 127.0.0.1";
  for (const [engine, prefills, decodes, router] of [
    [
      "vllm",
      /^VLLM_NIXL_SIDE_CHANNEL_HOST=THIS_NODE .*deepep_high_throughput.*"kv_producer"/,
      /deepep_low_latency.*"NixlConnector","kv_role":"kv_consumer"/,
      `vllm-router --vllm-pd-disaggregation ${workers}`,
    ],
    [
      "sglang",
      /--deepep-mode normal (?!.*--context-length).*--disaggregation-mode prefill/,
      /--deepep-mode low_latency .*--disaggregation-mode decode/,
      `sglang_router.launch_router --pd-disaggregation ${workers}`,
    ],
    [
      "tensorrt-llm",
      /backend: NIXL\ndisable_overlap_scheduler: true\n$/,
      /cache_transceiver_config:\n {2}backend: NIXL\n$/,
      "trtllm-serve disaggregated -c router.yml",
    ],
  ]) {
    const reply = await server.ask(
      "/serving",
      wide(16, { engine, batch: 64, prefill_fleet: { replicas: 2 } }),
    );
    const [prefill, decode] = [reply.prefill_fleet.launch, reply.launch];
    const port = /--port (\d+)/.exec(decode.command)[1];
    assert.match(prefill.config ?? prefill.command, prefills);
    assert.match(decode.config ?? decode.command, decodes);
    assertHas(prefill.command, `--port ${port}`);
    assertHas(decode.router, router.replaceAll("PORT", port));
    assert.equal(prefill.router, undefined);
    if (decode.config)
      assert.match(decode.router_config, RegExp(`context_servers:[^]*PREFILL_NODE:${port}"\ngen`));
    [prefill, decode].forEach(assertExplained);
  }
});
