// `pertoken training` and `pertoken layouts` show what the API replies, and their flags can be pasted.
import assert from "node:assert/strict";
import { test } from "node:test";

import { shell } from "./cli-helpers.js";
import { assertNear, useServer } from "./harness.js";

const server = useServer();
const model = "llama-3.1-8b";
const SCALES = { K: 1e3, M: 1e6, "%": 0.01, ms: 1e-3, MiB: 2 ** 20, GiB: 2 ** 30, ZFLOP: 1e21 };

/**
 * Holds the first figures of some text to the reply's, as rounded to three digits.
 * @param {string} text
 * @param {number[]} wanted
 */
function assertFigures(text, wanted) {
  const shown = [...text.matchAll(/(\d[\d,]*\.?\d*) ?(ms|[MG]iB|ZFLOP|[KM%])?/g)];
  assert.ok(shown.length >= wanted.length, text);
  wanted.forEach((value, i) => {
    const [, digits, unit] = shown[i];
    assertNear(Number(digits.replaceAll(",", "")) * (SCALES[unit] ?? 1), value, 0.0051, text);
  });
}

/** @param {string} text @param {string} label */
const lineOf = (text, label) => new RegExp(`^${label} {2,}(.*)`, "m").exec(text)?.[1] ?? assert.fail(label);

/** @param {string} text */
const flagsIn = (text) => text.match(/^ {2}--(.*\\\r?\n)*.*/gm).map((flags) => flags.replaceAll("\r", ""));

/** @param {string} text */
function readCsv(text) {
  const cellsOf = (line) =>
    line.split(/,(?=(?:[^"]*"[^"]*")*[^"]*$)/).map((cell) => cell.replace(/^"|"$/g, ""));
  const [names, ...rows] = text.trimEnd().split("\r\n").map(cellsOf);
  return rows.map((row) => Object.fromEntries(names.map((name, i) => [name, row[i]])));
}

test("a run that can happen leads with its forecast, and sets a given speed beside it", async (t) => {
  const run = { model, sequence: 4096, devices: 16, zero_stage: 3, global_batch: 64 };
  const reply = await server.ask("/training", { ...run, mfu: 0.3, total_tokens: 1e12, price_per_hour: 2 });
  const text = await shell(t).text(
    `pertoken training ${model} --sequence 4k --devices 16 --zero-stage 3 --global-batch 64 --mfu 30% ` +
      "--total-tokens 1T --price-per-hour 2",
  );
  const { forecast, memory, conventions } = reply;
  const banded = (key) => ["", "_low", "_high"].map((end) => forecast[key + end]);
  const [speed, low, high] = banded("tokens_per_s");
  assert.match(text, /^The forecast is /);
  assertFigures(text, [speed, 0.8, low, high, reply.times_forecast, reply.mfu]);
  const figures = { Step: "step_seconds", MFU: "mfu", HFU: "hfu", Days: "days", Price: "price" };
  for (const [label, key] of Object.entries(figures))
    assertFigures(lineOf(text, label), [...banded(key), reply[key]]);
  assertFigures(lineOf(text, "Work").split(", ").pop(), [reply.total_flops]);

  for (const { name, share } of forecast.spent)
    assert.ok(lineOf(text, name.replace("_", " ")).endsWith(` ${(100 * share).toFixed(1)}%`), name);
  for (const part of ["Weight", "Gradient", "Optimiser", "Activation", "Gathered", "Buffer", "Overhead"])
    assertFigures(lineOf(text, `${part}s?`), [memory[`${part.toLowerCase()}_bytes`]]);
  const { family, forecast_mfu, mfu } = conventions.nemo;
  assertFigures(lineOf(text, `nemo \\(${family}\\)`).split("FLOP")[1], [forecast_mfu, mfu]);
});

test("a run that cannot happen leads with why, and each remedy's flags make one that can", async (t) => {
  const sh = shell(t);
  const line = `pertoken training ${model} --sequence 2k --hardware rtx-3060 --recompute half`;
  const [text, { obstacles, remedies }] = [await sh.text(line), await sh.json(line)];
  assert.ok(text.startsWith(`This run cannot happen.\n${obstacles[0].text}\n`), text);
  assert.ok(remedies.length > 1 && flagsIn(text).length === remedies.length, text);
  for (const [i, flags] of flagsIn(text).entries()) {
    const { possible, forecast } = await sh.json(`${line} ${flags}`);
    assert.deepEqual([possible, forecast.tokens_per_s], [true, remedies[i].tokens_per_s], flags);
  }
});

test("the set-up has the devices that the reply used, and a step that was not given is a sequence", async (t) => {
  const sh = shell(t);
  const line = "pertoken training mixtral-8x7b --sequence 4k --context-parallel 2 --expert-parallel 8";
  const [text, { forecast }] = [await sh.text(line), await sh.json(line)];
  assert.ok(
    forecast.devices > 2 && lineOf(text, "Set-up").startsWith(`${forecast.devices} × h100-sxm`),
    text,
  );
  assert.match(lineOf(text, "Work"), /a sequence$/);
  assert.doesNotMatch(text, /your/i);
});

test("the CSV of a run keeps the given speed apart from the forecast", async (t) => {
  const [row] = readCsv(await shell(t).text("pertoken training gpt2 --sequence 1k --tokens-per-s 9k --csv"));
  const reply = await server.ask("/training", { model: "gpt2", sequence: 1024, tokens_per_s: 9000 });
  for (const key of [
    "tokens_per_s",
    "step_seconds",
    "mfu",
    "flops_per_step",
    "memory.total_bytes",
    "forecast.mfu",
  ])
    assert.equal(
      Number(row[key]),
      key.split(".").reduce((object, name) => object[name], reply),
    );
});

test("each layout has a row, and flags that give it in `training`", async (t) => {
  const sh = shell(t);
  const run = "qwen3-30b-a3b --sequence 8k --total-tokens 1T";
  const line = `pertoken layouts ${run} --devices 64 --limit 3`;
  const [text, { layouts }] = [await sh.text(`${line} --commands`), await sh.json(line)];
  const rows = /^TP .*?\n(.*?)\n\n/ms.exec(text)[1].split("\n");
  assert.deepEqual([rows.length, flagsIn(text).length, flagsIn(await sh.text(line)).length], [3, 3, 1]);
  for (const [i, { forecast, memory }] of layouts.entries()) {
    const figures = rows[i].split(/ {2,}/).slice(-4).join(" ");
    assertFigures(figures, [forecast.tokens_per_s, forecast.mfu, memory.total_bytes, forecast.days]);
    const pasted = await sh.json(`pertoken training ${run} ${flagsIn(text)[i]}`);
    assert.deepEqual([pasted.possible, pasted.forecast, pasted.memory], [true, forecast, memory]);
  }
});

test("a terminal of 80 columns holds it all", { skip: process.platform !== "linux" }, async (t) => {
  const sh = shell(t);
  const run = "deepseek-v3 --sequence 32k --total-tokens 15T --price-per-hour 2";
  const shown = (line) => sh.text(`NO_COLOR=1 script -qec '"$PERTOKEN" ${line}' /dev/null`);
  const search = `layouts ${run} --devices 2048 --pipeline-parallel 16`;
  const text = await shown(search);
  for (const line of (text + (await shown(`training ${run} --devices 64 --mfu 0.3`))).split("\r\n"))
    assert.ok(line.length <= 80, line);
  const [flags] = flagsIn(text);
  assert.match(flags, /\\\n/);
  const { layouts } = await sh.json(`pertoken ${search}`);
  assert.deepEqual((await sh.json(`pertoken training ${run} ${flags}`)).forecast, layouts[0].forecast);
});

test("a deadline names its devices, and no layout its reason and remedies", async (t) => {
  const sh = shell(t);
  const timed = `pertoken layouts ${model} --sequence 4k --days 30 --total-tokens 500B`;
  const { devices } = await sh.json(timed);
  assert.ok((await sh.text(timed)).startsWith(`On ${devices} × h100-sxm, the fewest that are in time`));

  const line = `pertoken layouts ${model} --sequence 4k --devices 1`;
  const [text, { reason, remedies }] = [await sh.text(line), await sh.json(line)];
  assert.ok(text.startsWith(`${reason}\n`) && flagsIn(text).length === remedies.length, text);
  assert.deepEqual(
    readCsv(await sh.text(`${line} --csv`)).map((row) => [row.reason, row.kind, Number(row.tokens_per_s)]),
    remedies.map(({ kind, tokens_per_s }) => [reason, kind, tokens_per_s]),
  );
  const late = `pertoken layouts ${model} --sequence 4k --days 0.001 --total-tokens 900T`;
  assert.equal(readCsv(await sh.text(`${late} --csv`))[0].reason, (await sh.json(late)).reason);
});

test("a row of the layouts' CSV is a whole question, and its answer", async (t) => {
  const line = `pertoken layouts ${model} --sequence 4k --devices 32 --hardware l40s --optimiser muon --limit 2`;
  const rows = readCsv(await shell(t).text(`${line} --csv`));
  const { fields } = await server.ask("/fields");
  assert.equal(rows.length, 2);
  for (const row of rows) {
    const asked = fields.filter(({ name, used_by }) => used_by.includes("training") && name in row);
    const query = new URLSearchParams({
      ...Object.fromEntries(asked.map(({ name }) => [name, row[name]])),
      model,
    });
    const reply = await server.ask(`/training?${query}`);
    assert.deepEqual(
      [row.model, Number(row["forecast.tokens_per_s"]), Number(row["memory.total_bytes"])],
      [reply.model.name, reply.forecast.tokens_per_s, reply.memory.total_bytes],
    );
  }
});
