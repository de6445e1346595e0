// Drives the dashboard in the system's Chromium. CHROMIUM names another binary.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, before } from "node:test";

import axe from "axe-core";
import { chromium } from "playwright-core";

function findChromium() {
  // The headless shell opens a page in about half the time of the whole browser.
  const names = [
    "chromium-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
  ];
  const folders = (process.env.PATH ?? "").split(delimiter);
  const onPath = names.flatMap((name) => folders.map((folder) => join(folder, name)));
  const onMac = ["Chromium", "Google Chrome"].map(
    (name) => `/Applications/${name}.app/Contents/MacOS/${name}`,
  );
  const found = process.env.CHROMIUM ?? [...onPath, ...onMac].find(existsSync);
  assert.ok(found, "Chromium is not installed; run scripts/setup test, or set CHROMIUM");
  return found;
}

const QUIET = [
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

export function launch(args = ["--enable-unsafe-webgpu"]) {
  return chromium.launch({ executablePath: findChromium(), args: [...args, ...QUIET] });
}

const expected = new WeakMap();

/** Chromium logs every 4xx reply as a console error. */
export const REFUSAL = /Failed to load resource: .* status of 4\d\d/;

/** Lets a page log the console errors that match: by default, those of refused requests. */
export function expectErrors(page, pattern = REFUSAL) {
  expected.get(page).push(pattern);
}

/**
 * One browser for a whole test file. The result opens a page, and fails the test on any script error in it, and
 * on any console error that the test has not declared with `expectErrors`, before or after it comes.
 */
export function useBrowser(args) {
  let browser;
  before(async () => (browser = await launch(args)));
  after(() => browser.close());
  return async (t, url, options = {}) => {
    // The moving bar of a busy page costs a software renderer a sixth of each load.
    const look = { viewport: { width: 1360, height: 900 }, reducedMotion: "reduce" };
    const context = await browser.newContext({ ...look, ...options });
    const page = await context.newPage();
    const errors = [];
    page.on("pageerror", (error) => errors.push(error.message));
    const logged = [];
    page.on(
      "console",
      (line) => line.type() === "error" && logged.push(`${line.text()} ${line.location().url}`),
    );
    expected.set(page, []);
    t.after(async () => {
      await context.close();
      const unexpected = logged.filter((line) => !expected.get(page).some((pattern) => pattern.test(line)));
      assert.deepEqual([...errors, ...unexpected], []);
    });
    await page.goto(url);
    return page;
  };
}

/** Drops a file on the page, as from a file manager. */
export async function dropFile(page, name, content) {
  const dataTransfer = await page.evaluateHandle(
    ([fileName, base64]) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))], fileName));
      return transfer;
    },
    [name, Buffer.from(content).toString("base64")],
  );
  await page.dispatchEvent("body", "drop", { dataTransfer });
}

/** Pastes text, into the element that has the focus. Returns whether that element would get it. */
export const paste = (page, text) =>
  page.evaluate((pasted) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", pasted);
    const event = new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true });
    return document.activeElement.dispatchEvent(event);
  }, text);

/** What a canvas plots: each dataset's label and points. */
export function plotted(page, selector) {
  return page.$eval(selector, (canvas) =>
    globalThis.Chart.getChart(canvas).data.datasets.map(({ label, data }) => ({ label, data })),
  );
}

export const shows = (page, selector, text) =>
  page.locator(selector).filter({ hasText: text }).first().waitFor();

/** Waits until the open tab shows the answer to the latest change, or its refusal. */
export const settled = (page) => page.locator("main[aria-busy=false]").waitFor();

/** What a canvas plots once the page has settled: the points of each series, by its label. */
export async function seriesOf(page, selector) {
  await settled(page);
  return Object.fromEntries((await plotted(page, selector)).map(({ label, data }) => [label, data]));
}

/** Searches the picker of that name, and takes its first match. */
export async function choose(page, name, query) {
  const picker = page.locator(`[role=combobox][name=${name}]`);
  await picker.fill(query);
  await picker.press("Enter");
}

/** Fails on any serious or critical finding of axe-core. Evaluating its source gets it past the page's CSP. */
export async function assertAccessible(page) {
  if (!(await page.evaluate(() => "axe" in globalThis))) await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() =>
    globalThis.axe.run({ resultTypes: ["violations"], preload: false }),
  );
  const findings = violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) =>
      nodes.map(({ target, failureSummary }) => `${id}: ${target}: ${failureSummary}`),
    );
  assert.deepEqual(findings, []);
}

/** Clicks, and returns the bytes of the download that follows. */
export async function downloaded(page, button) {
  const [download] = await Promise.all([page.waitForEvent("download"), button.click()]);
  return readFileSync(await download.path());
}
