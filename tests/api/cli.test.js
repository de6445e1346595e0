// The command line, as a shell sees it.
import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { hasEnded, LONG, until, useProbedServer } from "./benchmarks-helpers.js";
import { shell } from "./cli-helpers.js";
import { FILES, split, writeHeader } from "./gguf-files.js";
import { preset, Server, useServer } from "./harness.js";

const server = useServer();

/** Benchmarks share this one's data folder, so that they find the device probed. */
const beside = useProbedServer();

/** Tests share the cores, so a timing would otherwise be taken six times. */
const UNFUSSY = "--max-disturbance 1000000";
const SMALL_SHAPE = `--q-heads 4 --kv-heads 2 --head-dim 32 ${UNFUSSY}`;

const commandsIn = (help) =>
  [.../Commands:\n(.*?)\n\n/s.exec(help)[1].matchAll(/^ {2}(\w+)/gm)].map((m) => m[1]);

test("--json gives the API's own reply", async (t) => {
  const sh = shell(t);
  const model = "qwen3-32b";
  for (const [line, route, body] of [
    [
      `estimate ${model} --hardware rtx-4090 --context 128k --kv=fp8 --kv-heads 4 --no-flash-attention`,
      "/estimate",
      {
        model,
        hardware: "rtx-4090",
        context: 131072,
        kv: "fp8",
        overrides: { kv_heads: 4 },
        flash_attention: false,
      },
    ],
    [`sweep ${model}`, "/sweep", { model, sweep: { from: 1024, to: 131072, points: 8 } }],
    [
      `sweep ${model} --field kv-heads --values 1,2 --values 8`,
      "/sweep",
      { model, sweep: { field: "overrides.kv_heads", values: [1, 2, 8] } },
    ],
    [
      `shortlist ${model} --hardware l40s,rtx-5090 --weights q8_0,q4_k_m`,
      "/shortlist",
      { model, hardware: ["l40s", "rtx-5090"], weights: ["q8_0", "q4_k_m"] },
    ],
    [
      `serving ${model} --tensor-parallel 4 --per-token-seconds 50ms --price-per-hour 2.5`,
      "/serving",
      { model, tensor_parallel: 4, per_token_seconds: 0.05, price_per_hour: 2.5 },
    ],
    [
      `plan ${model} --users 200 --prices h100-sxm=2.5,l40s=0.9`,
      "/plan",
      { model, users: 200, prices: { "h100-sxm": 2.5, l40s: 0.9 } },
    ],
    [
      `training ${model} --sequence 4k --devices 256 --mfu 40% --total-tokens 2T`,
      "/training",
      { model, sequence: 4096, devices: 256, mfu: 0.4, total_tokens: 2e12 },
    ],
    [
      `layouts ${model} --sequence 4k --devices 16 --limit 2`,
      "/training/layouts",
      { model, sequence: 4096, devices: 16, limit: 2 },
    ],
    ["trace --q-len 16 --kv-len 16", "/attention/trace", { q_len: 16, kv_len: 16 }],
    ["models", "/models"],
    ["hardware", "/hardware"],
    ["hardware l40s", "/hardware/l40s"],
    ["engines", "/engines"],
  ])
    assert.deepEqual(await sh.json(`pertoken ${line}`), await server.ask(route, body), line);
});

test("a calibration equals the API's, and later commands can name it", async (t) => {
  const sh = shell(t);
  const other = await new Server().start();
  t.after(() => other.stop());
  assert.deepEqual(
    await sh.json("pertoken calibrate llama-3.1-8b - --id mine --hardware rtx-4090 < timings.csv"),
    await other.ask(
      "/calibrations?id=mine&model=llama-3.1-8b&hardware=rtx-4090",
      readFileSync(join(sh.cwd, "timings.csv")),
    ),
  );
  assert.deepEqual(
    await sh.json("pertoken estimate gpt2 --engine mine"),
    await other.ask("/estimate", { model: "gpt2", engine: "mine" }),
  );
});

test("an answer ends with its command, and a plan has the best one's or all", async (t) => {
  const sh = shell(t);
  const { launch } = await server.ask("/estimate", { model: "qwen3-8b" });
  const text = await sh.text("pertoken estimate qwen3-8b");
  assert.ok(text.includes(`\n  ${launch.command}\n`) && text.includes(launch.log));
  const commands = async (flag) =>
    (await sh.text(`pertoken plan qwen3-8b --hardware l40s ${flag}`)).match(/vllm serve/g).length;
  assert.deepEqual([await commands(""), await commands("--commands")], [1, 3]);
});

test("an estimate tells of its draft and its split, and prints a file line by line", async (t) => {
  const sh = shell(t);
  const layout = "--tensor-parallel 2 --expert-parallel 2 --data-parallel-attention --engine tensorrt-llm";
  const line = `pertoken estimate qwen3.5-35b-a3b ${layout} --draft-tokens 3 --draft-model mtp`;
  const [text, { speculation }] = [await sh.text(line), await sh.json(line)];
  const [yields, speedup] = [speculation.acceptance_length, speculation.speedup].map((x) => x.toPrecision(3));
  assert.ok(text.split("\n")[0].includes(`with speculation, if a step yields ${yields} tokens`), text);
  for (const part of [
    "data-parallel attention: each device",
    "mtp, 3 tokens a step",
    "which is an assumption",
    `${speedup} times`,
    "stops paying",
    "options.yml:\n  enable_attention_dp: true\n  speculative_config:\n    decoding_type: MTP\n",
  ])
    assert.ok(text.includes(part), `${part} is not in ${text}`);
  assert.doesNotMatch(await sh.text("pertoken estimate qwen3-8b"), /specul|Draft|data-parallel/);
});

test("a draft is also a head's folder", async (t) => {
  const sh = shell(t);
  const head = { ...preset("llama-3.1-8b"), num_hidden_layers: 1, draft_vocab_size: 32000 };
  mkdirSync(join(sh.cwd, "head"));
  writeFileSync(join(sh.cwd, "head/config.json"), JSON.stringify(head));
  const { launch } = await sh.json("pertoken estimate llama-3.1-8b --draft-tokens 2 --draft-model head");
  assert.match(launch.command, /"method":"eagle3","model":"head"/);
  assert.match((await sh.run("pertoken estimate head")).stderr, /give the head as --draft-model/);
});

test("a model is a config.json, a GGUF file, a folder or standard input", async (t) => {
  const sh = shell(t);
  const write = (folder, name, bytes) => {
    mkdirSync(join(sh.cwd, folder), { recursive: true });
    writeFileSync(join(sh.cwd, folder, name), bytes);
  };
  write("saved on Windows", "config.json", Buffer.from(`\ufeff${JSON.stringify(preset("gpt2"))}`, "utf16le"));
  split(FILES["llama-3.1-8b"], 2).forEach((part, i) =>
    write("parts", `m-0000${i + 1}-of-00002.gguf`, writeHeader(part)),
  );
  const { spec } = await server.ask("/models/inspect", writeHeader(FILES["llama-3.1-8b"]));
  const firstPart = { ...spec, checkpoint: "parts/m-00001-of-00002.gguf" };
  for (const [typed, model] of [
    ["config.json", { ...preset("llama-3.1-8b"), repository: "." }],
    ["- < config.json", preset("llama-3.1-8b")],
    ["'saved on Windows'", { ...preset("gpt2"), repository: "saved on Windows" }],
    ["model.gguf", { ...spec, checkpoint: "model.gguf" }],
    ["parts/", firstPart],
    ["parts/m-00002-of-00002.gguf", firstPart],
  ])
    assert.deepEqual(
      await sh.json(`pertoken estimate ${typed}`),
      await server.ask("/estimate", { model }),
      typed,
    );
});

test("a device is also a saved profile", async (t) => {
  const sh = shell(t);
  await sh.text("pertoken hardware rtx-4090 --json > gpu.json");
  const { decode } = await server.ask("/estimate", { model: "gpt2", hardware: "rtx-4090" });
  assert.deepEqual((await sh.json("pertoken estimate gpt2 --hardware gpu.json")).decode, decode);
});

test("a table is aligned, has the reply's figures, and leaves warnings to standard error", async (t) => {
  const { stdout, stderr } = await shell(t).run("pertoken sweep qwen3-8b --values 1k,1M");
  const { points } = await server.ask("/sweep", { model: "qwen3-8b", sweep: { values: [1024, 2 ** 20] } });
  const [title, header, ...rows] = stdout.trimEnd().split("\n");
  assert.equal(title, "On h100-sxm:");
  assert.equal(rows.length, 2);
  const end = header.indexOf("Decode") + "Decode".length;
  rows.forEach((row, i) =>
    assert.ok(row.slice(0, end).endsWith(` ${(points[i].decode.seconds * 1000).toPrecision(3)} ms`), row),
  );
  assert.match(stderr, /^warning: 1 of the 2 points do not fit/m);
});

test("tables say which devices they are about", async (t) => {
  const sh = shell(t);
  assert.match(await sh.text("pertoken serving qwen3-8b --tensor-parallel 2"), /^On 2 × h100-sxm, with vllm/);
  assert.match(await sh.text("pertoken training gpt2 --sequence 1k --devices 8 --hardware l40s"), /8 × l40s/);
});

test("--csv gives the API's CSV, and a heading for each cell", async (t) => {
  const sh = shell(t);
  const reply = await server.send("/sweep", { model: "gpt2", sweep: { values: [1, 512] }, format: "csv" });
  assert.equal(await sh.text("pertoken sweep gpt2 --values 1,512 --csv"), await reply.text());
  const [names, cells] = (await sh.text("pertoken estimate gpt2 --csv"))
    .split("\r\n")
    .map((row) => row.split(","));
  const { decode } = await server.ask("/estimate", { model: "gpt2" });
  assert.equal(cells.length, names.length);
  assert.equal(Number(cells[names.indexOf("decode.seconds")]), decode.seconds);
});

test("a file's text cannot steer a terminal or a spreadsheet", async (t) => {
  const sh = shell(t);
  const profile = { name: "=1+1\x1b[2J", memory_gib: 24, bandwidth_gb_s: 1000, tflops: { f16: 100 } };
  writeFileSync(join(sh.cwd, "gpu.json"), JSON.stringify(profile));
  assert.match(await sh.text("pertoken shortlist gpt2 --hardware gpu.json"), /=1\+1\?\[2J/);
  assert.match(await sh.text("pertoken shortlist gpt2 --hardware gpu.json --csv"), /'=1\+1/);
});

test("every example in --help runs, and is in the man page", async (t) => {
  const sh = shell(t);
  const manual = (await sh.text("pertoken manual")).replaceAll("\\-", "-");
  const examples = [];
  for (const command of commandsIn(await sh.text("pertoken --help")))
    examples.push(...((await sh.text(`pertoken ${command} --help`)).match(/(?<=^ {2})pertoken .*/gm) ?? []));
  assert.ok(examples.length > 20);
  const folder = `--data-dir '${beside.dataDir}'`;
  const moreFlags = { bench: `${UNFUSSY} ${folder}`, runs: folder };
  for (const example of examples) {
    assert.ok(manual.includes(example), example);
    // These two need each other, and have tests of their own.
    const command = example.split(" ")[1];
    if (command !== "serve" && command !== "health")
      assert.ok(
        (await sh.text(`${example} ${moreFlags[command] ?? ""}`)) || example.includes(" > "),
        example,
      );
  }
});

test("a mistake gets status 2, and a message in the command line's words", async (t) => {
  const sh = shell(t);
  for (const [line, cause] of [
    ["", /Usage: pertoken COMMAND/],
    ["estmate", /the nearest is "estimate"/],
    ["estimate", /estimate needs the model/],
    ["estimate qwen3-9b", /the nearest preset is "qwen3-8b"/],
    ["estimate missing.json", /cannot read missing.json: No such file/],
    ["estimate timings.csv", /timings.csv: .*not valid JSON/],
    ["estimate .", /holds 2 models; name one of config.json, model.gguf/],
    ["estimate gpt2 gpt2", /one argument too many/],
    ["estimate gpt2 --contxt 4", /the nearest is --context/],
    ["estimate gpt2 --context", /--context needs a value/],
    ["estimate gpt2 --context 4x", /--context is "4x"; it must be a whole number/],
    ["estimate gpt2 --kv-heads 5", /--kv-heads is 5; it must divide/],
    ["estimate gpt2 --hardware rtz-4090", /"rtx-4090". `pertoken hardware` lists them/],
    ["estimate gpt2 --heads 7", /layer 0, kv_heads is 12; it must divide the 7 heads/],
    ["estimate gpt2 --engine '`batch`'", /--engine "`batch`" is not known/],
    ["bench gpt2 --kv-len 64 --q-heads 4", /--q-heads cannot be given with model; .* --overrides.kv-heads/],
    ["training gpt2 --sequence 8 --weights q8_0", /--weights applies .* set --trained to .* use --precision/],
    ["layouts gpt2 --sequence 8", /give either --devices, .* or --days/],
    ["layouts gpt2 --sequence 8 --days 3", /--total-tokens is required with --days/],
    ["estimate gpt2 --json --csv", /give one of them/],
    ["sweep gpt2 --field size", /one of context, batch, prompt_tokens, /],
    ["sweep gpt2 --field batch", /needs --values, or --from and --to/],
    ["bench gpt2 --kv-len 64 --backend browser", /use the dashboard/],
  ]) {
    const { status, stdout, stderr } = await sh.run(`pertoken ${line}`);
    assert.deepEqual([status, stdout], [2, ""], line);
    assert.match(stderr, cause);
  }
});

test("a failure gets status 1, and a closed pipe ends it in silence", async (t) => {
  const sh = shell(t);
  for (const [line, cause] of [
    ["models >&-", /cannot write to standard output/],
    [`bench ${SMALL_SHAPE} --kv-len 64 --data-dir config.json/runs`, /cannot use the data folder/],
  ]) {
    const { status, stderr } = await sh.run(`pertoken ${line}`);
    assert.equal(status, 1, line);
    assert.match(stderr, cause);
  }
  const { child, ended } = sh.start("pertoken trace --csv");
  child.stdout.destroy();
  const { signal, stderr } = await ended;
  assert.deepEqual([signal, stderr], ["SIGPIPE", ""]);
});

test("--version gives the server's", async (t) => {
  assert.equal(
    await shell(t).text("pertoken --version"),
    `pertoken ${(await server.ask("/health")).version}\n`,
  );
});

test("a question needs no data folder, and makes none", async (t) => {
  const sh = shell(t);
  const before = readdirSync(sh.cwd);
  assert.match(await sh.text("pertoken runs"), /No run is stored/);
  assert.match(await sh.text('env -u HOME -u XDG_DATA_HOME "$PERTOKEN" estimate gpt2'), /GPT-2 fits/);
  assert.deepEqual(readdirSync(sh.cwd), before);
});

test("progress and bold type are for a terminal only", { skip: process.platform !== "linux" }, async (t) => {
  const sh = shell(t);
  const line = `"$PERTOKEN" bench ${SMALL_SHAPE} --kv-len 64 --data-dir "${beside.dataDir}"`;
  const [shown, piped] = [await sh.text(`script -qec '${line}' /dev/null`), await sh.text(`${line} 2>&1`)];
  for (const mark of ["\r[....", "\x1b[1m"]) assert.ok(shown.includes(mark) && !piped.includes(mark), mark);
});

test("a running server sees a benchmark, and Ctrl-C keeps what it has measured", async (t) => {
  const sh = shell(t);
  const folder = `--data-dir '${beside.dataDir}'`;
  const { child, ended } = sh.start(`pertoken bench ${SMALL_SHAPE} --kv-len ${LONG.kv_len} ${folder} --json`);
  const { benchmarks } = await until(
    beside,
    "/benchmarks",
    (list) => list.benchmarks[0]?.request.kv_len.length === LONG.kv_len.length,
  );
  const route = `/benchmarks/${benchmarks[0].id}`;
  await until(beside, route, (run) => run.results.length || hasEnded(run));
  child.kill("SIGINT");
  const { signal, stdout } = await ended;
  const run = JSON.parse(stdout);
  assert.deepEqual([signal, run.status], ["SIGINT", "cancelled"]);
  assert.ok(run.results.length > 0 && run.results.length < LONG.kv_len.length);
  assert.deepEqual(await beside.ask(route), run);
  assert.deepEqual(await sh.json(`pertoken runs ${run.id} ${folder}`), run);
});

test("a warning and the help name flags, where the reply names fields", async (t) => {
  const sh = shell(t);
  const { stdout, stderr } = await sh.run("pertoken serving gpt2 --context 64 --json");
  assert.match(stderr, /^warning: --context plays no part/m);
  assert.ok(JSON.parse(stdout).warnings.some((text) => text.startsWith("context plays no part")));

  const config = JSON.stringify({ model_type: "gpt2", torch_dtype: "float32" });
  assert.match((await sh.run(`echo '${config}' | "$PERTOKEN" estimate -`)).stderr, /set --weights to bf16/);
  assert.match(await sh.text("pertoken bench --help"), /by default --q-heads times --head-dim/);
});
