// The Training tab, and its part of Accuracy. Figures are compared with the API's, as the page would write them.
import assert from "node:assert/strict";
import { test } from "node:test";

import * as format from "../../web/js/format.js";
import { useServer } from "../api/harness.js";
import { assertAccessible, dropFile, expectErrors, seriesOf, settled, shows, useBrowser } from "./harness.js";

const server = useServer();
const open = useBrowser();

/** Where the tab starts, apart from its layout. */
const RUN = { model: "llama-3.1-8b", sequence: 8192, global_batch: 512, devices: 64, total_tokens: 1e12 };

const training = (t, link = "") => open.link(t, `${server.url}/#tab=training${link && "&"}${link}`);
const ask = (fields) => server.ask("/training", { ...RUN, zero_stage: 3, ...fields });

const share = (value) => `${(100 * value).toFixed(1)}%`;
const amount = (value) => (value < 1e4 ? format.number(value) : format.parameters(value));

/** The text of each child of each match, once the page has settled. */
async function cellsOf(page, selector) {
  await settled(page);
  return page.$$eval(selector, (rows) => rows.map((row) => [...row.children].map((one) => one.textContent)));
}

const tilesOf = async (page) =>
  Object.fromEntries(
    (await cellsOf(page, "#training .tiles .card")).map(([title, figure, detail]) => [
      title,
      { figure, detail },
    ]),
  );

async function verdictOf(page) {
  await settled(page);
  return page.locator("#training .answer").textContent();
}

function assertHas(text, ...parts) {
  for (const part of parts) assert.ok(text.includes(part), `"${text}" lacks "${part}"`);
}

test("with no speed typed, the tab forecasts the run, its step and its memory", async (t) => {
  const page = await training(t, "price=$2.50");
  const { forecast, memory, total_flops, conventions } = await ask({ price_per_hour: 2.5 });
  const [days, price] = [format.days(forecast.days), `$${amount(forecast.price)}`];
  assertHas(await verdictOf(page), "can train", days, price, `to ${format.days(forecast.days_high)}`);
  const tiles = await tilesOf(page);
  assert.deepEqual(
    Object.values(tiles).map(({ figure }) => figure),
    [
      days,
      price,
      share(forecast.mfu),
      amount(forecast.tokens_per_s),
      format.seconds(forecast.step_seconds),
      "Fits",
    ],
  );
  assertHas(tiles["The whole run"].detail, `${Number((total_flops / 1e22).toFixed(2))} × 10²² FLOPs`);

  const column = async (selector) => (await cellsOf(page, `${selector} tbody tr`)).map((row) => row[1]);
  assert.deepEqual(
    await column("#step-parts"),
    forecast.spent.filter((part) => part.share >= 0.0005).map(({ seconds }) => format.seconds(seconds)),
  );
  const parts = Object.entries(memory).filter(([key, size]) => size && !/total|budget|fits|tight/.test(key));
  assert.deepEqual(
    await column("#memory-parts"),
    parts.map(([, size]) => format.bytes(size)),
  );
  const { nemo } = conventions;
  await shows(page, "#conventions tr:has-text('NeMo')", share(nemo.forecast_mfu));
  await shows(page, "#conventions", `${nemo.family} family`);
  const curve = (await seriesOf(page, "#training canvas"))["NeMo's formula"];
  assert.equal(curve.find(({ x }) => x === 8192).y, nemo.flops_per_token);
});

test("a measured speed gives the MFU and the days, beside the forecast", async (t) => {
  const page = await training(t, "devices=8");
  await page.getByLabel("Tokens a second, in all").fill("60k");
  const { mfu, days, forecast, conventions } = await ask({ devices: 8, tokens_per_s: 60000 });
  assertHas(
    await verdictOf(page),
    `Your run's MFU is ${share(mfu)}`,
    format.days(days),
    amount(forecast.tokens_per_s),
  );
  assertHas((await tilesOf(page)).MFU.detail, `forecast ${share(forecast.mfu)}`);
  await shows(page, "#training tr:has-text('The full square')", share(conventions.full.mfu));

  expectErrors(page);
  await page.getByLabel("or time for a step").fill("fast");
  await shows(page, "#training .field-error", '"fast"');
});

test("an MFU or an HFU above the peak leads, and gives no days", async (t) => {
  const { hfu } = await ask({ mfu: 0.9, recompute: "full" });
  const page = await training(t, "speed=90%25&recompute=full");
  assertHas(await verdictOf(page), `an HFU of ${share(hfu)}, which no run can reach`, "likely cause");
  assert.equal((await tilesOf(page))["The whole run"].figure, "–");
  await page.getByLabel("Tokens a second, in all").fill("9M");
  assert.match(await verdictOf(page), /^These figures give an MFU of \d{3}/);
});

test("a run that cannot happen says why, and a remedy then gives its own figures", async (t) => {
  // These weights and virtual stages are idle, and must not come to count.
  const link = "hardware=rtx-4090&devices=1&speed=40%25&weights=q8_0&virtual_stages=4";
  const { obstacles, remedies } = await ask({ hardware: "rtx-4090", devices: 1, mfu: 0.4 });
  const page = await training(t, link);
  assertHas(await verdictOf(page), "cannot happen", obstacles[0].text);
  assert.doesNotMatch(await page.locator("#training").innerText(), /(can|would) train|Where the step goes/);
  assert.equal((await tilesOf(page))["The whole run"].figure, "–");

  assert.ok(remedies.length > 1);
  for (const [index, { tokens_per_s, total_bytes, host_bytes }] of remedies.entries()) {
    if (index) await training(t, link);
    const button = page.locator("#training .remedies button").nth(index);
    assertHas(await button.textContent(), amount(tokens_per_s), format.bytes(total_bytes));
    await button.press("Enter");
    assertHas(await verdictOf(page), "can train");
    const tiles = await tilesOf(page);
    assert.equal(tiles["Tokens a second"].figure, amount(tokens_per_s));
    const { detail } = tiles.Memory ?? tiles["Memory, each"];
    assertHas(detail, format.bytes(total_bytes), host_bytes ? format.bytes(host_bytes) : "");
  }
  assert.equal(await page.evaluate(() => document.activeElement.id), "training-verdict");
});

test("a batch that the replicas cannot share is mended, and a measured step time gives way", async (t) => {
  const page = await training(t, "global_batch=8&speed_unit=step_seconds&speed=2");
  const { obstacles, remedies, mfu } = await ask({ global_batch: 8, step_seconds: 2 });
  assertHas(await verdictOf(page), "cannot happen", obstacles[0].text, `its MFU is ${share(mfu)}`);
  await page.getByRole("button", { name: "Change the batch" }).click();
  assertHas(await verdictOf(page), "can train");
  assert.equal((await tilesOf(page))["Tokens a second"].figure, amount(remedies[0].tokens_per_s));
  assert.doesNotMatch(page.url(), /speed|step_seconds/);
});

test("a layout for a deadline is found whatever the run's own, and using it gives its figures", async (t) => {
  const link = "tensor_parallel=8&recompute=full&price=$2&find=fewest&deadline=10";
  const question = { ...RUN, devices: undefined, days: 10, price_per_hour: 2, limit: 6 };
  const rowOf = ({ forecast, memory }) => [
    format.days(forecast.days),
    `$${amount(forecast.price)}`,
    share(forecast.mfu),
    format.bytes(memory.total_bytes),
  ];
  const page = await training(t, link);
  const listed = async () => (await cellsOf(page, "#layouts tbody tr")).map((row) => row.slice(1, -1));
  const { layouts, devices } = await server.ask("/training/layouts", question);
  assert.deepEqual(await listed(), layouts.map(rowOf));

  await page.locator("#layouts tbody tr:last-child button").press("Enter");
  const tiles = await tilesOf(page);
  const used = ["The whole run", "Price", "MFU"].map((title) => tiles[title].figure);
  assert.deepEqual([...used, tiles["Memory, each"].detail.split(" of ")[0]], rowOf(layouts.at(-1)));
  assertHas(await verdictOf(page), `${devices} × NVIDIA H100 SXM can train`);
  await shows(page, "#layouts tbody tr:last-child", "In use");

  await training(t, "tensor_parallel=8&keep=split");
  const kept = await server.ask("/training/layouts", {
    ...RUN,
    tensor_parallel: 8,
    pipeline_parallel: 1,
    context_parallel: 1,
  });
  assert.deepEqual(
    (await listed()).map(([days]) => days),
    [format.days(kept.layouts[0].forecast.days)],
  );
});

test("a layout's experts may spread wider than the other tabs allow, and those still answer", async (t) => {
  const page = await training(t, "model=qwen3-235b-a22b&devices=256&hardware=gb200");
  await page.locator("#layouts tbody tr:has-text('xpert parallel') button").first().press("Enter");
  await shows(page, "#layouts tbody", "In use");
  const experts = Number(await page.locator("[name=training_experts]").inputValue());
  assert.ok(experts > Number(await page.locator("aside [name=tensor_parallel]").inputValue()));
  assert.equal(await page.locator("aside [name=expert_parallel]").inputValue(), "1");
});

test("a search that is refused leaves the run's own figures standing", async (t) => {
  const page = await training(t, "find=fewest&total_tokens=");
  expectErrors(page);
  await shows(page, "#layouts .notice", "“Token budget” is required with a deadline");
  assert.equal(await page.locator("#layouts table, .stale").count(), 0);
  assertHas(await verdictOf(page), "tokens a second");
});

test("the tab says so where NeMo has no formula", async (t) => {
  const page = await training(t, "model=lfm2.5-1.2b");
  await shows(page, "#conventions", "NeMo has no formula for LFM");
  assert.equal((await seriesOf(page, "#training canvas"))["NeMo's formula"], undefined);
});

test("settings show where they count, in words, and live in the link", async (t) => {
  const page = await training(t, "hardware=rtx-4090&devices=1&global_batch=&framework=nanotron");
  const control = (name) => page.locator(`#training [name=${name}]`);
  await page.getByText("Memory and fine-tuning").press("Enter");
  assert.equal(
    await page.locator("#training :is([name=lora_rank], [name=virtual_stages]):visible").count(),
    0,
  );
  await control("trained").selectOption({ label: "LoRA adapters" });
  await control("optimiser").selectOption({ label: "8-bit Adam" });
  await control("lora_rank").fill("64");
  assert.match(page.url(), /trained=lora&lora_rank=64&optimiser=adam_8bit/);
  const { memory, forecast } = await ask({
    ...{ hardware: "rtx-4090", devices: 1, global_batch: undefined, framework: "nanotron" },
    ...{ trained: "lora", lora_rank: 64, optimiser: "adam_8bit" },
  });
  await shows(page, "#memory-parts tr:has-text('optimiser')", format.bytes(memory.optimiser_bytes));
  assert.equal(await control("global_batch").getAttribute("placeholder"), `auto: ${forecast.global_batch}`);
  assert.doesNotMatch(await page.locator("#training").innerText(), /[a-z]_[a-z]{2}|nanotron|undefined|NaN/);
});

test("Accuracy loads the training runs when asked, and says if none bears on the device", async (t) => {
  const page = await open.link(t, `${server.url}/#tab=accuracy&hardware=m3-ultra-80`);
  const loads = () =>
    page.evaluate(() => performance.getEntriesByName(`${location.origin}/api/v1/training/accuracy`).length);
  assert.equal(await loads(), 0);
  await page.locator("#accuracies").getByRole("radio", { name: "Training" }).check();
  const { rows, validation } = await server.ask("/training/accuracy");
  for (const figure of ["tokens_per_s", "peak_bytes"]) {
    await page.locator("[name=training_figure]").selectOption(figure);
    const { Nanotron: points } = await seriesOf(page, "#training-accuracy canvas");
    assert.deepEqual(
      points.map(({ x, y }) => [x, y]),
      rows.flatMap((row) =>
        row.run.framework === "nanotron" && row[figure] ? [[row[figure], row[`predicted_${figure}`]]] : [],
      ),
    );
    await shows(page, "#training-accuracy p", format.percent(validation.unseen_device[figure].median));
    await shows(page, "#training-accuracy mark", "nothing like it was measured");
  }
  assert.equal(await loads(), 1);
  await open.link(t, `${server.url}/#tab=accuracy&accuracy_of=training`);
  const own = rows.filter(
    ({ run, tokens_per_s }) => tokens_per_s && run.framework === "megatron" && run.hardware === "h100-sxm",
  );
  await shows(page, "#training-accuracy .verdict", `${own.length} published runs of this very device`);
});

test("nothing is out of sight on a phone, and the tab is accessible", async (t) => {
  const page = await training(t, "model=llama-3.1-70b&price=$2.50&speed=30%25&recompute=full");
  await assertAccessible(page, { within: "#training" });
  const wide = page.viewportSize();
  await page.setViewportSize({ width: 390, height: 800 });
  t.after(() => page.setViewportSize(wide));
  // A plot takes its new width a frame later.
  await page.waitForFunction(() =>
    [document.documentElement, ...document.querySelectorAll("#training .scroller:not(details *)")].every(
      (one) => one.scrollWidth <= one.clientWidth,
    ),
  );
});

test("a dropped encoder opens in Training", async (t) => {
  const page = await open.link(t, server.url);
  await shows(page, "#model", "8.03B");
  await dropFile(page, "config.json", JSON.stringify({ model_type: "bert", hidden_size: 768 }));
  await shows(page, "#model", "12 layers");
  await shows(page, "#training", "Each token");
  await page.locator("#problem").waitFor({ state: "hidden" });
});
