// A whole token, measured from the page on a tiny model: where its points land, and what is refused.
import assert from "node:assert/strict";
import { test } from "node:test";

import { until, useProbedServer } from "../api/benchmarks-helpers.js";
import { assertNear } from "../api/harness.js";
import {
  assertAccessible,
  downloaded,
  dropFile,
  expectErrors,
  seriesOf,
  settled,
  shows,
  useBrowser,
} from "./harness.js";
import { TINY_MODEL, beUnfussy, button, newestRuns, ownPoints, pressAndWait } from "./measure-helpers.js";

const server = useProbedServer();
const open = useBrowser();

const csvOf = async (page, card) =>
  String(await downloaded(page, page.locator(card).getByRole("button", { name: "CSV" })));

test("a measured token lands on the main plot of its own scenario, and of no other", async (t) => {
  const page = await open(t, `${server.url}/#${TINY_MODEL}&weights=q8_0`);
  await beUnfussy(page);
  await page.selectOption("[name=longest]", "1024");
  await pressAndWait(page, "Measure");
  const [run] = await newestRuns(server, 1);
  const { request, results, hardware } = run;
  assert.deepEqual([request.scope, request.weights, request.kv_len], ["token", "q8_0", [256, 512, 1024]]);
  const column = (name) => results.map((result) => [result.kv_len, result[name]]);
  const pairs = (marks) => marks.map(({ x, y }) => [x, y]);

  await t.test("beside the forecast for the device that ran it", async () => {
    const series = await seriesOf(page, "#decode canvas");
    assert.deepEqual(pairs(series[`#1 ${hardware.name}: pertoken's own kernels`]), column("median_seconds"));
    assert.deepEqual(
      pairs(series[`#1 ${hardware.name}: forecast for llama.cpp`]),
      column("predicted_seconds"),
    );
    assert.ok(series["Total on NVIDIA H100 SXM"]);
    await shows(page, "#decode", "no check of the curve for NVIDIA H100 SXM");
    assert.deepEqual(await ownPoints(page, "#measure canvas"), [column("tokens_per_s")]);
    const listed = await page.textContent("#history tbody td:nth-of-type(3) div");
    assertNear(parseFloat(listed.replaceAll(",", "")), results[0].tokens_per_s, 0.01);
  });

  await t.test("with its time by op at the chosen length", async () => {
    await page.selectOption("#measured-ops [name=op_length]", "256");
    const rows = (await csvOf(page, "#measured-ops")).trim().split("\r\n").slice(1);
    assert.deepEqual(
      rows.map((row) => row.split(",").slice(0, 3)),
      results[0].ops.map((op) => [op.name, `${op.seconds ?? ""}`, `${op.predicted_seconds ?? ""}`]),
    );
    assert.ok(rows.every((row) => row.includes(hardware.name) && row.includes("q8_0 weights")));
    await assertAccessible(page, { within: "#measure, #measured-ops" });
  });

  await t.test("one press makes the headline curve that device's", async () => {
    await page.locator("#decode").getByRole("button", { name: "Plot llama.cpp on" }).click();
    await page.fill("#decode [name=from]", "256");
    const { Total: total } = await seriesOf(page, "#decode canvas");
    assertNear(total[0].y, results[0].predicted_seconds, 1e-6);
  });

  await t.test("another format, cache, batch or shape has no points", async () => {
    for (const change of ["weights=q4_0", "kv=q8_0", "batch=2", "window=64", "weights=q8_0"]) {
      await page.evaluate((hash) => (location.hash = hash), `${TINY_MODEL}&weights=q8_0&${change}`);
      await settled(page);
      const isSame = change === "weights=q8_0";
      assert.equal((await ownPoints(page, "#decode canvas")).length, Number(isSame), change);
      assert.equal(await page.isVisible("#measured-ops"), isSame, change);
    }
  });

  await t.test("a teammate's file says that it was scaled, disturbed and emulated", async () => {
    const changed = { scaled: true, timed_layers: 1, predicted_seconds: null, predicted_tokens_per_s: null };
    const theirs = { ...run, disturbed: true, results: results.map((one) => ({ ...one, ...changed })) };
    theirs.hardware = { ...hardware, name: "Theirs", measured: { software: true } };
    await dropFile(page, "pertoken-run.json", JSON.stringify(theirs));
    await shows(page, "#history tr:has(.file)", "timed on 1 of 2 layers, scaled up");
    await page.locator("#tabs").getByText("Cost").click();
    await settled(page);
    const csv = await csvOf(page, "#decode");
    assert.match(
      csv,
      /Theirs \(software\): pertoken's own kernels, timed on 1 of 2 layers, scaled up, disturbed/,
    );
    assert.doesNotMatch(csv, /Theirs.*forecast/);
  });
});

test("an automatic cache is the one on screen, and lengths end at the model's own limit", async (t) => {
  const page = await open(t, `${server.url}/#model=gpt2&layers=1&vocab=512`);
  expectErrors(page);
  await page.route("**/api/v1/benchmarks", (route) => route.fulfill({ status: 429 }));
  const [sent] = await Promise.all([page.waitForRequest("**/benchmarks"), button(page, "Measure").click()]);
  assert.deepEqual([sent.postDataJSON().kv, sent.postDataJSON().kv_len], ["f32", [256, 512, 1024]]);
});

test("each refusal offers what can be measured, and a verifying step stays off the main plot", async (t) => {
  const page = await open(t, `${server.url}/#${TINY_MODEL}&weights=fp8&batch=32&draft_tokens=3`);
  expectErrors(page);
  await beUnfussy(page);
  await shows(page, "#measure", "choose 4 new tokens");
  await page.selectOption("[name=new_tokens]", "4");
  await page.selectOption("[name=longest]", "256");
  await button(page, "Measure").click();
  await button(page, "Measure in q4_k_m").click();
  await pressAndWait(page, "Measure a batch of 4");
  const [{ request, status }] = await newestRuns(server, 1);
  assert.deepEqual([status, request.weights, request.batch, request.q_len], ["done", "q4_k_m", 4, 4]);
  await shows(page, "#measure .verdict", "verifies");
  await shows(page, "#decode", "is not drawn");

  await page.evaluate(() => (location.hash = "model=nemotron-3-nano-30b-a3b"));
  await settled(page);
  await button(page, "Measure").click();
  await shows(page, "#measure .error", "Mamba");
  await button(page, "Measure attention alone").click();
  await until(server, "/benchmarks", ({ benchmarks }) => benchmarks[0].request.scope === "core");
});
