// The trace page.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { useServer } from "../api/harness.js";
import { expectErrors, shows, useBrowser } from "./harness.js";

const server = useServer();
const open = useBrowser([]);

const map = (page, title) => page.locator(`.map:has([title="${title}"]) canvas`);

test("the dashboard leads to a page that steps through the tiles, and its address keeps the place", async (t) => {
  const page = await open(t, server.url);
  await page.getByRole("link", { name: "Tile trace" }).click();
  await shows(page, "#steps", "nothing to rescale");
  assert.ok(await page.isDisabled("#previous"));
  await page.click("#next");
  await page.keyboard.press("ArrowRight");
  await shows(page, "#span", "Queries 0 to 63 meet keys 128 to 191");
  await page.click("#tiles", { position: { x: 100, y: 100 } });
  await shows(page, "#position", "Tile 16 of 16");
  assert.ok(await page.isDisabled("#next"));

  await page.selectOption("[name=exp]", "taylor");
  await page.waitForURL(/#v=1&exp=taylor&query_tile=3&key_tile=3$/);
  await page.reload();
  await shows(page, "#position", "Tile 16 of 16");
  await shows(page, "#warnings", "raw polynomial");
  await page.fill("[name=tile_keys]", "128");
  await shows(page, "#position", "Tile 1 of 8");
});

test("the maps and the download hold the API's numbers", async (t) => {
  const settings =
    "q_len=8&head_dim=4&amplitude=3&tile_queries=4&tile_keys=4&query_tile=1&key_tile=1&causal=true";
  const { tensors } = await server.ask(`/attention/trace?${settings}`);
  const page = await open(t, `${server.url}/trace.html#v=1&${settings}`);
  await map(page, "S").hover({ position: { x: 2, y: 2 } });
  await shows(page, ".readout", `S [4, 4] = ${tensors.scores.data[0]}`);
  const opacities = await map(page, "P").evaluate((canvas) =>
    [...canvas.getContext("2d").getImageData(0, 0, 4, 4).data].filter((_, i) => i % 4 === 3),
  );
  const { data } = tensors.probabilities;
  data.forEach((value, i) => assert.ok(Math.abs(opacities[i] - (255 * value) / Math.max(...data)) <= 1));

  const [download] = await Promise.all([page.waitForEvent("download"), page.click("#download")]);
  const archive = await (await server.send(`/attention/trace?${settings}&format=tar`)).arrayBuffer();
  assert.ok(readFileSync(await download.path()).equals(Buffer.from(archive)));
});

test("a bad link or setting is explained, and the page recovers", async (t) => {
  const page = await open(t, `${server.url}/trace.html#v=1&exp=<b>fast</b>&length=3&key_tile=9`);
  expectErrors(page);
  await shows(page, "#stepper .field-error", "Key tile is 9");
  assert.equal(await page.getAttribute("[name=key_tile]", "aria-invalid"), "true");
  await page.fill("[name=key_tile]", "1");
  await shows(page, "#position", "Tile 2 of 16");
  await shows(page, "#warnings", "exp=<b>fast</b> is not known");
  await shows(page, "#warnings", "length=3 is not known");
  assert.ok(await page.isHidden(".field-error"));
});
