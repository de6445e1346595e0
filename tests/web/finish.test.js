// What every view owes: access for all, room on a phone, and sense when the server is slow or gone.
import assert from "node:assert/strict";
import { test } from "node:test";

import { SMALL, measure, sharedFolder, useProbedServer } from "../api/benchmarks-helpers.js";
import { assertNear } from "../api/harness.js";
import {
  assertAccessible,
  choose,
  expectErrors,
  goToTab,
  seriesOf,
  settled,
  shows,
  useBrowser,
} from "./harness.js";

const server = useProbedServer();
const open = useBrowser();

/** The markup is the same in every look. These are the rules that turn on colour and room. */
const VISUAL_RULES = ["color-contrast", "link-in-text-block", "scrollable-region-focusable"];
const FULL_VIEW = "pin1.model=gpt2&op=attention&draft_tokens=2&prices=h100-sxm+2,gb200+6&prefill_fleet=true";
const LOOKS = {
  "light and wide": { colorScheme: "light", viewport: { width: 1280, height: 900 } },
  "dark on a phone": { colorScheme: "dark", viewport: { width: 390, height: 844 }, rules: VISUAL_RULES },
};

async function assertFinished(page, name, scope) {
  await assertAccessible(page, scope);
  const spill = await page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  assert.ok(spill <= 0, `${name} is ${spill} px too wide`);
  assert.doesNotMatch(await page.locator("body").innerText(), /undefined|NaN|\[object/, name);
  const cut = await page.$$eval("#answer .scroller", (all) =>
    all
      .filter((one) => one.checkVisibility() && one.scrollWidth > one.clientWidth + 1)
      .map((one) => one.textContent.slice(0, 80)),
  );
  assert.deepEqual(cut, [], `${name} has columns out of sight`);
  if (page.viewportSize().width >= 1280)
    assert.equal(await page.locator(".stacked:visible").count(), 0, name);
}

for (const [look, { rules, ...options }] of Object.entries(LOOKS))
  test(`every view is accessible and fits its window, ${look}`, async (t) => {
    await measure(server, SMALL);
    const page = await open(t, `${server.url}/#${FULL_VIEW}`, options);
    await settled(page);
    const [verdict, plot] = await Promise.all(
      ["#summary .verdict", "#decode canvas"].map((one) => page.locator(one).boundingBox()),
    );
    assert.ok(verdict.y < plot.y && plot.y < options.viewport.height, `the plot starts at ${plot.y}`);
    await assertFinished(page, "Cost", { rules });
    // What stands around the tabs stays as it is.
    for (const tab of (await page.locator("#tabs button:not(.short)").allTextContents()).slice(1)) {
      await goToTab(page, tab);
      await settled(page);
      await assertFinished(page, tab, { within: "[data-tab]:not([hidden])", rules });
    }
    for (const [path, proof] of [
      ["trace.html", "#steps canvas"],
      ["reference.html#post-estimate", ".members"],
    ]) {
      await page.goto(`${server.url}/${path}`);
      await page.locator(proof).first().waitFor();
      await assertFinished(page, path, { rules });
    }
  });

test("the chosen theme repaints the plot and outlasts a reload", async (t) => {
  const page = await open(t, server.url, { colorScheme: "light" });
  const ink = async () => {
    await settled(page);
    return page.$eval(
      "#decode canvas",
      (canvas) => globalThis.Chart.getChart(canvas).options.scales.x.ticks.color,
    );
  };
  const light = await ink();
  await page.getByLabel("Switch to the dark theme").click();
  const dark = await ink();
  assert.notEqual(dark, light);
  await page.reload();
  assert.equal(await ink(), dark);
});

test("the keyboard skips to the answer and changes tabs", async (t) => {
  const page = await open(t, server.url);
  await settled(page);
  for (const key of ["Tab", "Enter", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await page.locator("#shortlist .verdict").waitFor();
});

for (const route of ["estimate", "sweep"])
  test(`a slow reply from /${route} neither holds up nor overwrites a newer one`, async (t) => {
    const page = await open.link(t, server.url);
    const held = [];
    await page.route(`**/${route}`, (one) =>
      one.request().postData().includes("rtx-3090") ? held.push(one) : one.continue(),
    );
    await Promise.all([page.waitForRequest(`**/${route}`), choose(page, "hardware", "rtx-3090")]);
    await choose(page, "hardware", "l40s");
    const newer = await seriesOf(page, "#decode canvas");
    assert.ok(held.length);
    for (const one of held) await one.continue();
    await page.evaluate(() => fetch("api/v1/health"));
    assert.deepEqual(await seriesOf(page, "#decode canvas"), newer);
    await shows(page, "#summary .verdict", "L40S");
    await page.unrouteAll();
    const { decode } = await server.ask("/estimate", {
      model: "llama-3.1-8b",
      hardware: "l40s",
      context: newer.Total[0].x,
    });
    assertNear(newer.Total[0].y, decode.seconds);
  });

test("the page says that it is loading", async (t) => {
  const page = await open(t, "about:blank");
  let release;
  const released = new Promise((resolve) => (release = resolve));
  await page.route("**/estimate", (one) => released.then(() => one.continue()));
  await page.goto(server.url);
  await page.getByText("Working out what a token costs").waitFor();
  release();
  await shows(page, "#summary .verdict", "fits");
});

test("a server that goes is named, the plot stays, and the page catches up when it is back", async (t) => {
  const { open: serve } = sharedFolder(t);
  const first = await serve();
  const page = await open(t, first.url);
  expectErrors(page, /ERR_CONNECTION/);
  const before = await seriesOf(page, "#decode canvas");
  await first.stop();
  await choose(page, "hardware", "4090");
  await shows(page, "#problem", "does not answer");
  assert.deepEqual(await seriesOf(page, "#decode canvas"), before);
  await serve({ port: first.port });
  await shows(page, "#summary .verdict", "RTX 4090");
  await page.locator("#problem").waitFor({ state: "hidden" });
});
