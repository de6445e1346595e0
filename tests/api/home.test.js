// Home machines: layers and experts on a host, unlike cards, the search among them, and what is offered when nothing fits.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { FILES, writeHeader } from "./gguf-files.js";
import { assertNear, root, useServer } from "./harness.js";

const server = useServer();
const MIB = 2 ** 20;
const GIB = 2 ** 30;
const HOST = { memory_gib: 64, bandwidth_gb_s: 80, cores: 8, link_gb_s: 16 };
const OSS = { model: "gpt-oss-120b", hardware: "rtx-4090", host: HOST };
const DENSE = { model: "llama-3.1-70b", weights: "q4_k_m", hardware: "rtx-3090", host: HOST };

const estimate = (fields) => server.ask("/estimate", fields);
const placeOf = ({ memory }, name) => memory.places.find((place) => place.name === name);
const opOf = (step, name) => step.ops.find((op) => op.name === name);
const pinned = ({ offload }) =>
  Object.fromEntries(Object.entries(offload).filter(([name]) => name !== "all_layers"));

test("each place holds what llama.cpp puts there", async () => {
  const specs = {};
  for (const { scenario, mib } of JSON.parse(readFileSync(join(root, "tests/data/llama-places.json")))) {
    specs[scenario.model] ??= (await server.ask("/models/inspect", writeHeader(FILES[scenario.model]))).spec;
    const { memory } = await estimate({ ...scenario, model: specs[scenario.model], weights: "auto" });
    assert.equal(memory.places.length, mib.length);
    memory.places.forEach((place, index) => {
      const [weights, cache] = mib[index];
      const what = `${place.name} of ${JSON.stringify(scenario)}`;
      assert.ok(Math.abs(place.weight_bytes / MIB - weights) <= 1, `${place.weight_bytes / MIB} in ${what}`);
      // Beside a quantised cache it keeps a few MiB of rotations.
      const slack = scenario.kv ? 10 : 1;
      assert.ok(Math.abs((place.kv_bytes + place.state_bytes) / MIB - cache) <= slack, what);
    });
  }
});

test("an idle card is listed, and a tied head on the host is not copied", async () => {
  const tied = { model: "qwen3-0.6b", weights: "q8_0", host: HOST };
  const idle = await estimate({ ...tied, hardware: "rtx-4090", gpu_layers: 0 });
  const alone = await estimate({ ...tied, hardware: "none" });
  assert.equal(placeOf(idle, "gpu0").weight_bytes, 0);
  assert.equal(placeOf(idle, "host").weight_bytes, idle.model.weight_bytes);
  assert.deepEqual(
    alone.memory.places.map(({ name, weight_bytes }) => [name, weight_bytes]),
    [["host", alone.model.weight_bytes]],
  );
  assert.equal(alone.scenario.engine, "llama.cpp");
  assert.match(alone.launch.command, / -dev none /);
  assertNear(idle.decode.seconds, alone.decode.seconds);
  assert.ok(idle.prefill.seconds < alone.prefill.seconds / 3, "the card still reads the prompt");
});

test("decode reads the chosen experts on the host, and from 32 tokens they cross the link", async () => {
  const expertBytes = 3 * 2048 * 768 * 2;
  const fields = {
    model: "qwen3-30b-a3b",
    engine: "ideal",
    hardware: "h100-sxm",
    host: HOST,
    cpu_moe_layers: 10,
  };
  const { decode, prefill } = await estimate({ ...fields, prompt_tokens: 32 });
  const activationBytes = 3 * 2 * (2048 + 768);
  assertNear(decode.host_seconds, (10 * 8 * (expertBytes + activationBytes)) / 80e9, 1e-9);
  assertNear(decode.link_seconds, (10 * 2 * 2048 * 2) / 16e9, 1e-9);
  assert.equal(opOf(decode, "weight_upload"), undefined);
  const touched = 128 * (1 - (1 - 8 / 128) ** 32);
  assertNear(opOf(prefill, "weight_upload").seconds, (10 * touched * expertBytes) / 16e9, 1e-9);
  assert.equal(prefill.host_seconds, 0);

  const few = await estimate({ ...fields, prompt_tokens: 31 });
  assert.equal(opOf(few.prefill, "weight_upload"), undefined);
  const plain = await estimate({ ...fields, cpu_moe_layers: 0, prompt_tokens: 32 });
  assert.deepEqual([prefill.flops, decode.flops], [plain.prefill.flops, plain.decode.flops]);
});

test("weights cross again for every micro-batch, a short last one too", async () => {
  const upload = async (prompt_tokens, chunk_tokens) => {
    const { prefill } = await estimate({ ...DENSE, gpu_layers: 30, prompt_tokens, chunk_tokens });
    return opOf(prefill, "weight_upload").seconds;
  };
  const once = await upload(512, 512);
  assertNear(await upload(600, 512), 2 * once, 1e-9);
  assertNear(await upload(2048, 512), 4 * once, 1e-9);
  assertNear(await upload(2048, 2048), once, 1e-9);
});

test("few cores hold a host back, and its channels do once they are many", async () => {
  const seconds = async (cores, bandwidth_gb_s) => {
    const host = { memory_gib: 64, bandwidth_gb_s, cores };
    const fields = { model: "llama-3.1-8b", weights: "q8_0", hardware: "none", host, context: 16 };
    return (await estimate(fields)).decode.seconds;
  };
  assert.ok((await seconds(1, 400)) > 1.7 * (await seconds(2, 400)));
  assert.ok((await seconds(32, 50)) < 1.1 * (await seconds(64, 50)));
  assert.ok((await seconds(32, 50)) > 1.7 * (await seconds(32, 100)));
  const guessed = await estimate({ ...OSS, host: { memory_gib: 64, bandwidth_gb_s: 80 } });
  assert.match(guessed.warnings.join(), /no link_gb_s.*cores are not given; 8 are assumed/);
});

test("cards overlap only in a prefill of several micro-batches, with nothing on the host", async () => {
  const fields = { model: "llama-3.1-8b", hardware: "rtx-3090", chunk_tokens: 512, host: HOST };
  const gain = async (more, phase = "prefill") => {
    const [one, two] = [
      await estimate({ ...fields, ...more }),
      await estimate({ ...fields, ...more, pipeline_parallel: 2 }),
    ];
    const total = two[phase].ops.reduce((sum, op) => sum + op.seconds, 0);
    assertNear(total, two[phase].seconds, 1e-9);
    return one[phase].seconds / two[phase].seconds;
  };
  const long = await gain({ prompt_tokens: 8192 });
  assert.ok(long > 1.3 && long < 2, `${long}`);
  assert.ok((await gain({ prompt_tokens: 512 })) <= 1);
  assert.ok((await gain({ prompt_tokens: 8192 }, "decode")) <= 1);
  assert.ok((await gain({ prompt_tokens: 8192, gpu_layers: 32 })) <= 1);
});

test("the chosen set-up is the first that leaves a GiB free, and its command says so", async () => {
  const best = await estimate(OSS);
  const { cpu_moe_layers, chunk_tokens } = best.offload;
  assert.deepEqual([best.memory.fits, best.memory.tight], [true, false]);
  assert.ok(
    best.launch.command.endsWith(
      `-ub ${chunk_tokens} -fa on -ngl all --n-cpu-moe ${cpu_moe_layers} --fit off`,
    ),
  );
  const greedy = await estimate({ ...OSS, ...pinned(best), cpu_moe_layers: cpu_moe_layers - 1 });
  assert.ok(!greedy.memory.fits || greedy.memory.tight);

  const dense = await estimate(DENSE);
  assert.match(dense.launch.command, new RegExp(`-ngl ${dense.offload.gpu_layers} --fit off$`));
  const all = await estimate({ ...DENSE, memory_fraction: 1 });
  assert.ok(all.offload.gpu_layers > dense.offload.gpu_layers, "a fraction of one's own leaves no margin");
  assert.equal(
    (await estimate({ ...DENSE, ...pinned(all), gpu_layers: all.offload.gpu_layers + 1 })).memory.fits,
    false,
  );
});

test("the micro-batch grows for a long prompt, and the choice is the fastest of them", async () => {
  const long = { ...OSS, prompt_tokens: 16384 };
  const best = await estimate(long);
  assert.equal(best.offload.chunk_tokens, 4096);
  for (const chunk_tokens of [512, 1024, 2048])
    assert.ok((await estimate({ ...long, chunk_tokens })).request.seconds > best.request.seconds);
  assert.equal((await estimate({ ...OSS, prompt_tokens: 100 })).offload.chunk_tokens, 512);
  assert.equal((await estimate({ ...long, cpu_moe_layers: 30 })).offload.chunk_tokens, 512);
});

test("a host that is faster than its card takes the work", async () => {
  const slow = { class: "nvidia-rtx", memory_gib: 48, bandwidth_gb_s: 20, tflops: { f16: 50 } };
  const fields = { model: "llama-3.1-8b", weights: "q8_0", hardware: slow, host: "server-ddr5-4800-12ch" };
  assert.equal((await estimate(fields)).offload.gpu_layers, 0);
});

test("unlike cards are filled fastest first, and light layers count for less", async () => {
  const mixed = { model: "qwen3-32b", weights: "q6_k", hardware: "rtx-3060", other_gpus: ["rtx-3090"] };
  const best = await estimate(mixed);
  const fast = placeOf(best, "gpu1");
  assert.equal(best.memory.fits, true);
  assert.equal(fast.hardware, "rtx-3090");
  assert.ok(fast.budget_bytes - fast.total_bytes < 1.5 * GIB);
  assert.ok(best.launch.command.endsWith(`-sm layer -ts ${best.offload.tensor_split}`));
  const even = await estimate({ ...mixed, tensor_split: [1, 1] });
  assert.deepEqual([even.memory.fits, even.memory.fullest], [false, "gpu0"]);
  assert.ok(even.decode.seconds > best.decode.seconds);

  const [first, second] = (await estimate({ ...OSS, pipeline_parallel: 2 })).offload.tensor_split;
  assert.ok(first > 1.5 * second, "the first card has the layers whose experts are on the host");
});

test("every route agrees with an estimate of the same machine, chosen or pinned", async () => {
  let state = 16;
  const pick = (...choices) => choices[(state = (state * 48271) % 2147483647) % choices.length];
  for (let trial = 0; trial < 24; trial++) {
    const fields = {
      model: pick("qwen3-30b-a3b", "gemma-3-27b", "deepseek-v2-lite", "qwen3.5-35b-a3b", "glm-4.5-air"),
      weights: pick("q4_k_m", "q8_0"),
      hardware: pick("rtx-4060", "rtx-3090", "rx-9070-xt"),
      other_gpus: pick([], [], ["rtx-3060"]),
      host: pick("laptop-ddr5-5600", "workstation-ddr4-3200-8ch"),
      context: pick(2000, 30000, 120000),
      batch: pick(1, 1, 40),
    };
    const what = JSON.stringify(fields);
    const own = await estimate(fields);
    const same = await estimate({ ...fields, ...pinned(own) });
    assert.deepEqual(
      [same.decode, same.prefill, same.memory.places],
      [own.decode, own.prefill, own.memory.places],
      what,
    );
    for (const { seconds, gpu_seconds, link_seconds, host_seconds } of [
      own.decode,
      own.prefill,
      own.generation,
    ])
      assertNear(gpu_seconds + link_seconds + host_seconds, seconds, 1e-9, what);
    const within = own.memory.places.every((place) => place.total_bytes <= place.budget_bytes);
    assert.equal(own.memory.fits, within, what);

    const most = own.memory.max_context;
    const values = [fields.context, most + 1, Math.max(most, 1)];
    const { points } = await server.ask("/sweep", { ...fields, sweep: { values } });
    assert.deepEqual([points[0].decode.seconds, points[0].offload], [own.decode.seconds, own.offload], what);
    assert.deepEqual([points[1].memory.fits, points[2].memory.fits], [false, most > 0], what);
    const [listed] = (await server.ask("/shortlist", fields)).devices[0].formats;
    assert.deepEqual([listed.per_token_seconds, listed.max_context], [own.decode.seconds, most], what);
  }
});

test("a longer context pushes more off the card, and more on the host is slower", async () => {
  const column = async (fields, sweep, read) =>
    (await server.ask("/sweep", { ...fields, sweep })).points.map(read);
  const layers = await column(DENSE, { values: [1024, 16384, 65536] }, (point) => point.offload.gpu_layers);
  assert.ok(layers[0] > layers[1] && layers[1] > layers[2], `${layers}`);
  const sweep = { field: "cpu_moe_layers", from: 0, to: 36, points: 37, scale: "linear" };
  const seconds = await column({ ...OSS, gpu_layers: 99 }, sweep, (point) => point.decode.seconds);
  assert.ok(seconds.length === 37 && seconds.every((each, i) => !i || each > seconds[i - 1]));
});

test("serving and a plan place the model for the requests that run", async () => {
  const per_token_seconds = 0.15;
  const { capacity } = await server.ask("/serving", { ...OSS, per_token_seconds });
  const at = (batch) => server.ask("/serving", { ...OSS, batch });
  const [most, more] = [await at(capacity.batch), await at(capacity.batch + 1)];
  assert.deepEqual([most.per_token_seconds, most.launch], [capacity.per_token_seconds, capacity.launch]);
  assert.ok(capacity.batch > 1 && more.per_token_seconds > per_token_seconds);

  const [setup] = (await server.ask("/plan", { ...OSS, users: capacity.batch, per_token_seconds })).setups;
  assert.deepEqual([setup.devices, setup.launch.command], [1, capacity.launch.command]);
  assert.ok((await server.ask("/plan", { ...OSS, host: null })).setups[0].devices > 1);
  const lone = { model: "gpt-oss-20b", hardware: "none", host: HOST };
  const [cpu] = (await server.ask("/plan", lone)).setups;
  assert.equal(cpu.per_token_seconds, (await server.ask("/serving", lone)).per_token_seconds);
});

const SMALL = { model: "llama-3.1-8b", weights: "q4_k_m", hardware: "rtx-4060" };
const HARD_TO_MEND = [
  [{ model: "deepseek-v3", hardware: "rtx-4090", host: "server-ddr5-4800-12ch" }, ["host"]],
  [{ model: "deepseek-v3", hardware: "none", host: "server-ddr5-4800-12ch" }, ["weights"]],
  [{ ...SMALL, prompt_tokens: 32768 }, ["context", "kv"]],
  [{ model: "minimax-m2", weights: "q8_0", hardware: "rtx-3090", context: 131072, host: HOST }, ["host"]],
];

test("naming a host does not slow a model that fits the card narrowly", async () => {
  const alone = await estimate({ ...SMALL, context: 20480 });
  assert.deepEqual([alone.memory.fits, alone.memory.tight], [true, true]);
  assert.equal(
    (await estimate({ ...SMALL, context: 20480, host: HOST })).decode.seconds,
    alone.decode.seconds,
  );
});

test("cards are ranked by their time, not by their bandwidth", async () => {
  const fields = { model: "qwen3-8b", weights: "q4_k_m", hardware: "mi50-32gb", other_gpus: ["rtx-4090"] };
  const { offload, launch } = await estimate(fields);
  assert.deepEqual(offload.tensor_split, [0, 37]);
  assert.match(launch.notes.join(), /two makers/);
  const slowFirst = { ...OSS, hardware: "p40", other_gpus: ["rtx-4090"], host: "desktop-ddr5-6000" };
  assert.match((await estimate(slowFirst)).warnings.join(), /faster with NVIDIA RTX 4090 as hardware/);
});

test("a model that does not fit gets no speed, but remedies that each fit at theirs", async () => {
  const cases = [
    [{ model: "gpt-oss-120b", hardware: "rtx-4090" }, ["host", "devices"]],
    [{ model: "qwen3-30b-a3b", hardware: "rtx-3060" }, ["host", "host", "devices"]],
    [
      { model: "llama-3.1-8b", hardware: "rtx-4090", context: 50000, batch: 2 },
      ["weights", "context", "batch", "host", "devices"],
    ],
    [{ model: "llama-3.1-70b", hardware: "h100-sxm" }, ["weights", "devices"]],
    [{ model: "qwen3-32b", hardware: "m4-10" }, ["weights"]],
    [{ ...OSS, host_memory_gib: 16 }, ["host", "devices"]],
    [{ ...OSS, cpu_moe_layers: 2, gpu_layers: 99 }, ["placement"]],
    [{ model: "gpt-oss-120b", hardware: "none", host: "laptop-ddr5-5600" }, ["host"]],
  ];
  for (const [fields, kinds] of [...cases, ...HARD_TO_MEND]) {
    const { verdict, remedies } = (await estimate({ ...fields, explain: true })).explanation;
    assert.match(verdict, /does not (fit|start)/);
    assert.doesNotMatch(verdict, /tokens a second/);
    for (const kind of kinds)
      assert.ok(
        remedies.some((remedy) => remedy.kind === kind),
        `${kind}: ${verdict}`,
      );
    for (const { changes, tokens_per_s, summary } of remedies) {
      const { memory, decode, warnings } = await estimate({ ...fields, ...changes });
      assert.doesNotMatch(warnings.join(), /whole request/, summary);
      assert.ok(tokens_per_s >= 0.5, summary);
      assert.equal(memory.fits, true, summary);
      assertNear(1 / decode.seconds, tokens_per_s, 1e-9, summary);
    }
  }
  const fitting = (await estimate({ ...OSS, explain: true })).explanation;
  assert.match(fitting.verdict, /System memory holds [\d.]+ GiB: the experts of \d+ of the 36 layers/);
  assert.deepEqual(fitting.remedies, []);
  const [listed] = (await server.ask("/shortlist", { model: "qwen3-30b-a3b", hardware: "rtx-3060" })).devices;
  assert.deepEqual([listed.best, listed.remedies[0].changes.weights], [null, "q4_k_m"]);
});

test("where the cache would make a host crawl, a shorter context is offered with it", async () => {
  const fields = { model: "minimax-m2", weights: "q8_0", hardware: "rtx-3090", context: 131072 };
  const { remedies } = (await estimate({ ...fields, host: "desktop-ddr5-6000", explain: true })).explanation;
  const { changes, tokens_per_s } = remedies.findLast(({ kind }) => kind === "host");
  assert.equal(changes.context, 8192);
  assert.ok(tokens_per_s > 5);
});

test("a stored CPU is a host, and built-in hosts follow from their memory's name", async () => {
  await server.ask("/hardware/mine", { ...HOST, class: "cpu" }, "PUT");
  await server.ask("/hardware/card", { memory_gib: 8, bandwidth_gb_s: 100, tflops: { f16: 9 } }, "PUT");
  assert.deepEqual((await estimate({ ...OSS, host: "mine" })).decode, (await estimate(OSS)).decode);
  const { hosts } = await server.ask("/hosts");
  assert.deepEqual(
    hosts.filter((host) => host.stored).map((host) => host.id),
    ["mine"],
  );
  for (const { id, bandwidth_gb_s } of hosts.filter((host) => !host.stored)) {
    const [, rate, channels = 2] = /-(\d{4})(?:-(\d+)ch)?$/.exec(id);
    assertNear(bandwidth_gb_s, (rate * 8 * channels) / 1000, 0.002, id);
  }
  await server.refuses("/estimate", { ...OSS, host: "card" }, /not a CPU/);
  await server.refuses("/estimate", { ...OSS, host: { ...HOST, class: "CPU" } }, /host.class is "CPU"/);
  await server.refuses("/hardware/none", { ...HOST, class: "cpu" }, /built/, "PUT");
});

test("what cannot be placed is refused, and a host that cannot be used is said to be idle", async () => {
  const refusals = [
    [{ host: null, gpu_layers: 10 }, /gpu_layers .*needs a host/],
    [{ host: null, hardware: "none" }, /runs on the host alone; name one/],
    [{ host: null, host_memory_gib: 64 }, /host_memory_gib needs a host/],
    [{ host: "desktop-ddr5-600" }, /nearest is "desktop-ddr5-6000"/],
    [{ host: { memory_gib: 64 } }, /host.bandwidth_gb_s is required/],
    [{ host: { bandwidth_gb_s: 64 } }, /host.memory_gib is required/],
    [{ engine: "vllm", cpu_moe_layers: 4 }, /only llama.cpp/],
    [{ engine: "vllm", other_gpus: ["rtx-3060"] }, /other_gpus is for llama.cpp/],
    [{ hardware: "m4-max-40", gpu_layers: 3 }, /already the system's/],
    [{ hardware: ["rtx-4090", "rtx-3060"] }, /further cards in other_gpus/],
    [{ hardware: "none", pipeline_parallel: 2 }, /must be 1/],
    [{ tensor_parallel: 2, gpu_layers: 3 }, /keeps everything on the cards/],
    [{ other_gpus: ["m4-10"] }, /memory of their own/],
    [{ other_gpus: ["tpu-v4"] }, /llama.cpp runs on/],
    [{ other_gpus: ["rtx-309"] }, /in other_gpus.*rtx-3090/],
    [{ other_gpus: Array(16).fill("p40") }, /limit is 15/],
    [{ other_gpus: ["p40", "t4", "l4", "a10"] }, /limit of 4 kinds/],
    [{ tensor_split: [1, 2] }, /2 shares.* 1 card/],
    [{ pipeline_parallel: 2, tensor_split: [0, 0] }, /no card a share/],
    [{ pipeline_parallel: 2, tensor_split: [1, -1] }, /tensor_split is -1/],
    [{ gpu_layers: -1 }, /gpu_layers is -1/],
  ];
  for (const [fields, cause] of refusals) await server.refuses("/estimate", { ...OSS, ...fields }, cause);
  for (const fields of [{ engine: "vllm" }, { hardware: "m4-max-40" }, { weights: "fp8" }]) {
    const reply = await estimate({ ...OSS, ...fields });
    assert.match(reply.warnings.join(), /host plays no part/);
    assert.deepEqual(reply.decode, (await estimate({ ...OSS, ...fields, host: null })).decode);
  }
});

test("llama.cpp unpacks a quantised cache for each query head", async () => {
  const attention = async (kv, kv_heads) => {
    const fields = {
      model: "llama-3.1-8b",
      hardware: "rtx-3090",
      context: 32768,
      kv,
      overrides: { kv_heads },
    };
    return opOf((await estimate(fields)).decode, "attention").seconds;
  };
  assert.ok((await attention("q8_0", 2)) > (await attention("f16", 2)));
  assert.ok((await attention("q8_0", 32)) < (await attention("f16", 32)));
});
