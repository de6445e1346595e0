// Users' own profiles, and engines fitted to their own timings.
import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { assertNear, root, Server, temporaryFolder, useServer } from "./harness.js";
import { benchCsv, calibrator, markdown, own, records } from "./timing-files.js";

const server = useServer();
const scenario = { model: "llama-3.1-8b", hardware: "rtx-4090" };
const { route, fit } = calibrator(server);

test("llama-bench's three formats give one calibration, which then forecasts that machine", async () => {
  const made = await fit(markdown);
  assert.deepEqual(await fit(benchCsv), made);
  assert.deepEqual(await fit(markdown.replaceAll(" ", "\u00A0")), made, "as copied from a web page");
  assert.deepEqual(await fit(JSON.stringify(records)), made);
  const posted = await server.ask("/calibrations", { id: "mine", ...scenario, timings: markdown });
  assert.deepEqual(posted, { ...made, id: "mine" });
  for (const figure of ["decode", "prefill"])
    assert.ok(made.errors.before[figure].median > 0.15 && made.errors.after[figure].p90 < 0.05, figure);

  const { decode } = await server.ask("/estimate", {
    ...scenario,
    engine: "mine",
    weights: "q4_k_m",
    context: 8256,
  });
  assertNear(decode.seconds, 1 / 83 + (1 / 67.5 - 1 / 83) / 3, 0.04);
  const elsewhere = await server.ask("/estimate", {
    model: "gpt2",
    engine: "mine",
    context: 9,
    prompt_tokens: 9,
  });
  assert.match(elsewhere.warnings.join(), /calibrated on rtx-4090/);
});

test("llama-bench's micro-batch is the chunk that its prefills are fitted at", async () => {
  const row = { ...records[0], n_prompt: 4096, avg_ts: 5000 };
  const fitted = async (sizes) => (await fit(JSON.stringify([{ ...row, ...sizes }]))).constants;
  const table = "weights,chunk_tokens,prompt_tokens,output_tokens,prefill_seconds\nq4_k_m,128,4096,1,0.8192";
  const { constants } = await fit(table);
  assert.deepEqual(await fitted({ n_batch: 2048, n_ubatch: 128 }), constants);
  assert.deepEqual(await fitted({ n_batch: 128, n_ubatch: 512 }), constants);
  assert.notDeepEqual(await fitted({}), constants);
});

test("a CSV reads the same however a spreadsheet saved it", async () => {
  const wanted = await fit(own);
  for (const [name, saved] of Object.entries({
    "byte order mark and CRLF": `\uFEFF${own.replaceAll("\n", "\r\n")}`,
    "old Mac line ends": own.replaceAll("\n", "\r"),
    "semicolons and decimal commas": own.replaceAll(",", ";").replaceAll(".", ","),
    "UTF-16 with tabs": Buffer.from(`\uFEFF${own.replaceAll(",", "\t")}`, "utf16le"),
    "a title, blank rows and empty columns": `My runs,,\n\n${own.replaceAll("\n", ",,\n,,,,,\n")}`,
    "a separator hint": `sep=;\n${own.replaceAll(",", ";")}`,
    "quotes and spaces": own.replace(/[^,\n]+/g, ' "$&" '),
    "headings as people write them": own
      .replace("decode_seconds", "Decode Seconds")
      .replace("batch", "BATCH"),
    "no-break spaces": own
      .replace("decode_seconds", "decode\u00A0seconds")
      .replace("4096", "4\u202F096\u00A0"),
    "scientific notation": own.replace("0.0125", "1.25E-02"),
    "grouped thousands": own.replace("16384", '"16,384"').replace("4096", "4 096"),
  }))
    assert.deepEqual(await fit(saved), wanted, name);
});

test("timings that cannot be trusted are refused, and the stored calibration stays", async () => {
  const before = await server.ask(route({ id: "kept" }), own);
  for (const [file, cause] of [
    ["", /no header/],
    ["context,decode_seconds\n", /0 rows/],
    [own.replace("0.0162", "fast"), /line 3, decode_seconds is "fast"/],
    [own.replace("0.0162", '"1,250"'), /line 3, decode_seconds is "1,250"/],
    [own.replace("0.0162", "0,0162"), /line 3 has more cells/],
    [own.replace("0.0162", '"0.0162'), /line 3 opens a quote/],
    [own.replace("16384", ""), /line 3, decode_seconds needs context/],
    [markdown.replaceAll("8.03 B", "70.55 B"), /70.5 billion parameters/],
    [markdown.replaceAll("| 99 |", "| 20 |"), /only 20 of the 32 layers/],
    [markdown.replaceAll("| CUDA |", "| CPU |"), /only 0 of the 32 layers/],
    [JSON.stringify([{ ...records[0], no_kv_offload: true }]), /stayed on the CPU/],
    ["prompt_tokens,request_seconds\n512,18", /request_seconds needs output_tokens/],
    ["context,decode_seconds\n512,18\n4096,19", /in seconds/],
    [`hardware,context,decode_seconds\nt4,9,1\nl4,9,1`, /line 3, the engine or the device changes/],
    [`context,decode_seconds\n${"9,1\n".repeat(501)}`, /1 to 500/],
  ])
    await server.refuses(route(), file, cause);
  await server.refuses(route({ engine: "ideal" }), own, /no constants to fit/);
  await server.refuses(route({ id: "vllm" }), own, /built in/);
  assert.deepEqual(await server.ask("/calibrations/kept"), before);
  assert.match((await fit(own.replace("batch", "bacth"))).warnings[0], /"bacth" is not a field/);
});

test("a table past a limit is refused by that limit, and one at it is read", async () => {
  const wide = (columns, separator) =>
    [
      [...Array.from({ length: columns - 2 }, (_, i) => `note${i}`), "context", "decode_seconds"],
      [...Array(columns - 2).fill("x"), 512, 0.02],
    ].map((cells) => cells.join(separator));
  const barred = (columns) => wide(columns, "|").map((line) => `|${line}|`);
  for (const lines of [wide(128, ","), barred(128)])
    assert.equal((await fit(lines.join("\n"))).errors.after.decode.count, 1);
  for (const lines of [wide(129, ","), wide(400, ";"), barred(129)])
    await server.refuses(route(), lines.join("\n"), /line 1 has \d+ columns, more than the limit of 128/);

  const wanted = await fit(own);
  assert.deepEqual(await fit("A long log\n".repeat(20001) + own + "\n".repeat(20001)), wanted);
  await server.refuses(route(), `context,decode_seconds\n${"9,1\n".repeat(20001)}`, /over 500 rows/);
  const setups = Array.from({ length: 65 }, (_, i) => `${64 + i},9,0.02`).join("\n");
  await server.refuses(route(), `chunk_tokens,context,decode_seconds\n${setups}`, /line 66, .* limit of 64/);
  const endless = `prompt_tokens,output_tokens,request_seconds\n${"9,100000,60\n".repeat(100)}`;
  await server.refuses(
    route({ kv_cache: false }),
    endless,
    /in line \d+, .* units of work .* limit of 200000/,
  );
});

test("each figure is judged alone, and its band holds its misses", async () => {
  const prefills = [512, 1024, 2048, 4096].map((tokens) => `,,${tokens},${tokens / 9000}`);
  const file = (...decodes) =>
    [
      "context,decode_seconds,prompt_tokens,prefill_seconds",
      ...prefills,
      ...decodes.map((seconds) => `512,${seconds}`),
    ].join("\n");
  // The device reads this model's weights once in 15 ms.
  await server.refuses(route(), file(0.007), /most of the decode timings/);
  await server.refuses(route(), file(0.02, 0.045), /most of the decode timings/);

  const { bands, warnings } = await fit(file(0.02, 0.02, 0.045));
  assert.ok(bands.decode > 2.1 && bands.prefill < 1.6, JSON.stringify(bands));
  assert.match(warnings.join(), /misses some decode timings/);
});

test("a machine that is far from the forecast at length is fitted, not taken for an outlier", async () => {
  const { errors } = await fit("context,decode_seconds\n64,0.02\n8192,0.06");
  assert.ok(errors.after.decode.p90 < 0.05);
});

test("the scenario supplies what the file leaves out", async () => {
  const wanted = await fit("batch,context,decode_seconds\n32,512,0.03");
  assert.deepEqual(await fit("weights,decode_seconds\nauto,0.03", { batch: 32, context: 512 }), wanted);
});

test("calibrations that release 0.1.0 fitted still forecast what they were fitted to", async () => {
  const [desk, rack] = JSON.parse(readFileSync(join(root, "tests/data/calibrations/version-1.json"), "utf8"));
  for (const { calibration } of [desk, rack]) {
    await server.ask(`/calibrations/${calibration.id}`, calibration, "PUT");
    assert.deepEqual(await server.ask(`/calibrations/${calibration.id}`), calibration);
  }
  const { decode, prefill } = await server.ask("/estimate", desk.scenario);
  assertNear(decode.seconds, desk.seconds.decode, 0.005);
  assertNear(prefill.seconds, desk.seconds.prefill, 0.005);
  const serving = await server.ask("/serving", rack.scenario);
  assertNear(serving.per_token_seconds, rack.seconds.per_token, 0.02);
  assertNear(serving.first_token_seconds, rack.seconds.first_token, 0.06);

  const after = { ...desk.calibration.errors.after, ...rack.calibration.errors.after };
  await server.ask("/calibrations/rack", { ...rack.calibration, errors: { after } }, "PUT");
  const ofBoth = await server.ask("/estimate", rack.scenario);
  assertNear(ofBoth.decode.seconds, rack.seconds.decode, 1e-9);
  assertNear(ofBoth.prefill.seconds, rack.seconds.prefill, 1e-9);
  assert.match(ofBoth.warnings.join(), /second set of constants/);
});

// Never edit these: users hold exports like them.
const PROFILE_1 = {
  version: 1,
  id: "box",
  name: "My <box>",
  class: "apple",
  memory_gib: 64,
  bandwidth_gb_s: 400,
  tflops: { f16: 10 },
};
const CALIBRATION_1 = {
  version: 1,
  id: "tuned",
  engine: "llama.cpp",
  hardware: "box",
  constants: { weight_bandwidth: 0.25 },
  bands: { decode: 1.5 },
};

test("profiles and calibrations are created, kept over a restart, edited and deleted", async (t) => {
  const dataDir = temporaryFolder();
  let own = await new Server().start({ dataDir });
  t.after(async () => {
    await own.stop();
    rmSync(dataDir, { recursive: true });
  });
  await own.ask("/hardware/box", PROFILE_1, "PUT");
  await own.ask("/calibrations/tuned", CALIBRATION_1, "PUT");
  await own.stop();
  own = await new Server().start({ dataDir });
  assert.deepEqual(
    [await own.ask("/hardware/box"), await own.ask("/calibrations/tuned")],
    [PROFILE_1, CALIBRATION_1],
  );

  const decodeOf = async () =>
    (await own.ask("/estimate", { model: "llama-3.1-8b", hardware: "box", engine: "tuned" })).decode;
  const slow = await decodeOf();
  assertNear(slow.seconds, slow.weight_bytes / 100e9, 0.1);
  assertNear(slow.seconds_high, 1.5 * slow.seconds);
  const listed = (await own.ask("/hardware")).hardware.at(-1);
  await own.ask("/hardware/box", { ...listed, bandwidth_gb_s: 800 }, "PUT");
  assert.ok((await decodeOf()).seconds < 0.6 * slow.seconds);

  await own.refuses("/hardware/box", { ...PROFILE_1, memory_gib: -1 }, /memory_gib/, "PUT");
  await own.refuses("/hardware/t4", PROFILE_1, /built in/, "PUT");
  await own.refuses("/hardware/My%20Box", PROFILE_1, /lower-case/, "PUT");
  await own.refuses(
    "/calibrations/tuned",
    { ...CALIBRATION_1, constants: { kv_bandwidth: 7 } },
    /kv_bandwidth is 7/,
    "PUT",
  );
  await own.ask("/calibrations/tuned", undefined, "DELETE");
  await own.ask("/hardware/box", undefined, "DELETE");
  assert.deepEqual(await own.ask("/calibrations"), { calibrations: [], damaged: [], warnings: [] });
  assert.equal(await own.refuses("/hardware/box", undefined, /no stored profile/, "DELETE"), 404);
});
