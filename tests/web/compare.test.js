// Pinned scenarios on one plot, along any field.
import assert from "node:assert/strict";
import { test } from "node:test";

import { assertNear, useServer } from "../api/harness.js";
import { choose, expectErrors, seriesOf, settled, shows, useBrowser } from "./harness.js";

const server = useServer();
const open = useBrowser();
const model = "llama-3.1-8b";

test("six scenarios are pinned and plotted, and a pin keeps its colour when another goes", async (t) => {
  const page = await open.link(t, `${server.url}/#tab=compare`);
  const pin = page.locator("#pinboard .pin-actions button").first();
  const devices = ["rtx-3090", "rtx-4090", "rtx-5090", "l40s", "h200-sxm", "mi300x"];
  for (const id of devices) {
    await choose(page, "hardware", id);
    await pin.click();
  }
  const series = Object.values(await seriesOf(page, "#compare canvas"));
  assert.equal(series.length, 6);
  for (const [index, hardware] of devices.entries()) {
    const { decode, memory } = await server.ask("/estimate", { model, hardware, context: 131072 });
    assertNear(series[index].at(-1).y, decode.seconds);
    assert.equal(Boolean(series[index].at(-1).isOut), !memory.fits);
  }

  const colours = async () => {
    await settled(page);
    return page.$eval("#compare canvas", (canvas) =>
      globalThis.Chart.getChart(canvas).data.datasets.map(({ borderColor }) => borderColor),
    );
  };
  const before = await colours();
  assert.equal(new Set(before).size, 6);
  await page.getByLabel(/^Unpin .*RTX 3090/).click();
  assert.deepEqual(await colours(), before.slice(1));
});

test("every field that the server can sweep is plotted, or refused by name", async (t) => {
  const page = await open.link(t, `${server.url}/#tab=compare&model=qwen3-30b-a3b&tensor_parallel=2`);
  expectErrors(page);
  const refused = [];
  for (const field of (await server.ask("/models")).sweep_fields) {
    await page.selectOption("[name=sweep]", field);
    const [points] = Object.values(await seriesOf(page, "#compare canvas"));
    if (await page.locator("#problem").isVisible()) refused.push(await page.textContent(".field-error"));
    else assert.ok(points.length > 1, field);
  }
  assert.deepEqual(
    refused.map((message) => message.split(" ")[0]),
    ["Layers", "Experts", "Acceptance", "“MLP"],
  );
});

test("a sweep over the batch gives the whole batch's speed", async (t) => {
  const page = await open.link(t, `${server.url}/#tab=compare&show=throughput&sweep=batch&sweep_to=64`);
  const [points] = Object.values(await seriesOf(page, "#compare canvas"));
  const { decode } = await server.ask("/estimate", { model, batch: 64 });
  assertNear(points.at(-1).y, 64 / decode.seconds);
});

test("a pin that is refused says why, and leaves the others on the plot", async (t) => {
  const page = await open.link(
    t,
    `${server.url}/#tab=compare&pin1.model=gpt2&pin1.hardware=gone&pin2.model=gpt2`,
  );
  expectErrors(page);
  assert.equal(Object.keys(await seriesOf(page, "#compare canvas")).length, 2);
  await shows(page, "#compare td.bad", '"gone"');
});
