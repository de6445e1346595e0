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

/** Returns a check that fails on what the page has logged since the last check. */
function watch(page) {
  const [errors, logged] = [[], []];
  page.on("pageerror", (error) => errors.push(error.message));
  page.on(
    "console",
    (line) => line.type() === "error" && logged.push(`${line.text()} ${line.location().url}`),
  );
  expected.set(page, []);
  return () => {
    const patterns = expected.get(page).splice(0);
    const unexpected = logged.splice(0).filter((line) => !patterns.some((pattern) => pattern.test(line)));
    assert.deepEqual([...errors.splice(0), ...unexpected], []);
  };
}

/** Pages that show one test's link after another's. */
const kept = new WeakSet();

/** Goes to another view of the dashboard without loading it again, and folds what the last test unfolded. */
const goWithin = (page, url) =>
  page.evaluate((address) => {
    for (const unfolded of document.querySelectorAll("details[open]")) unfolded.open = false;
    document.querySelector("dialog")?.close();
    document.activeElement.blur();
    history.pushState(null, "", address);
    dispatchEvent(new PopStateEvent("popstate"));
  }, url);

/**
 * One browser for a whole test file. The result opens a page, and fails the test on any script error in it, and
 * on any console error that the test has not declared with `expectErrors`, before or after it comes.
 *
 * Loading the dashboard costs more than most tests do. So its `link` shows a link of one server in a page that the
 * file's tests share, which suits any test that leaves nothing behind but the address.
 */
export function useBrowser(args) {
  let browser, shared;
  before(async () => (browser = await launch(args)));
  after(() => browser.close());

  async function newPage(options) {
    // The moving bar of a busy page costs a software renderer a sixth of each load.
    const look = { viewport: { width: 1360, height: 900 }, reducedMotion: "reduce" };
    const page = await (await browser.newContext({ ...look, ...options })).newPage();
    return { page, check: watch(page) };
  }

  async function open(t, url, options) {
    const { page, check } = await newPage(options);
    t.after(() => page.context().close().then(check));
    await page.goto(url);
    return page;
  }

  async function link(t, url) {
    const isFirst = !shared;
    const { page, check } = (shared ??= await newPage());
    kept.add(page);
    t.after(() => settled(page).then(check));
    await (isFirst ? page.goto(url) : goWithin(page, url));
    await settled(page);
    return page;
  }
  return Object.assign(open, { link });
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

/** A shared page must settle first, or what an earlier test left on a tab could pass for this one's answer. */
export async function shows(page, selector, text) {
  if (kept.has(page)) await settled(page);
  await page.locator(selector).filter({ hasText: text }).first().waitFor();
}

/** Waits until the open tab shows the answer to the latest change, or its refusal. */
export const settled = (page) => page.locator("main[aria-busy=false]").waitFor();

/** What a canvas plots once the page has settled: the points of each series, by its label. */
export async function seriesOf(page, selector) {
  await settled(page);
  return Object.fromEntries((await plotted(page, selector)).map(({ label, data }) => [label, data]));
}

/** On a narrow screen, a tab shows only once its question is chosen. */
export async function goToTab(page, name) {
  const tab = page.locator("#tabs").getByText(name, { exact: true });
  if (!(await tab.isVisible())) await tab.locator("xpath=../../button").click();
  await tab.click();
}

/** The fields that the page last sent to a route. */
export const lastPosted = (page, route) =>
  page.evaluate(async (key) => JSON.parse((await import("./js/api.js")).lastPosted.get(key)), route);

/** Searches the picker of that name, and takes its first match. */
export async function choose(page, name, query) {
  const picker = page.locator(`[role=combobox][name=${name}]`);
  await picker.fill(query);
  await picker.press("Enter");
}

/**
 * Fails on any serious or critical finding of axe-core. Evaluating its source gets it past the page's CSP.
 * Its time goes by the elements that it looks at, hidden ones too. `within` is a selector, and `rules` are by
 * default all.
 */
export async function assertAccessible(page, { within = "html", rules } = {}) {
  if (!(await page.evaluate(() => "axe" in globalThis))) await page.evaluate(axe.source);
  const violations = await page.evaluate(
    async ([context, runOnly]) =>
      (await globalThis.axe.run(context, { runOnly, resultTypes: ["violations"], preload: false }))
        .violations,
    [within, rules],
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
