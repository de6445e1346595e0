// Stored runs: the verdict on one, its comparison with a teammate's file, and the list's pages.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { LONG, SMALL, measure, sharedFolder, start, useProbedServer } from "../api/benchmarks-helpers.js";
import { downloaded, dropFile, expectErrors, plotted, shows, useBrowser } from "./harness.js";

const server = useProbedServer();
const open = useBrowser();

/** Saved by the page, on a software adapter. It must always open. */
const TEAMMATES = readFileSync(new URL("../data/runs/version-1.json", import.meta.url), "utf8");

const openFile = (page, name, buffer) =>
  page.locator("[name=run_files]").setInputFiles({ name, mimeType: "application/json", buffer });

test("is my attention near its limit, and how does it compare with a teammate's", async (t) => {
  const own = await measure(server, { ...SMALL, kv_len: [64, 256] });
  const page = await open(t, `${server.url}/#tab=measure&runs=${own.id}`);
  await shows(page, "#measure .verdict", /its (probed )?limit: [\d.]+% of its roofline at 256 tokens/);
  const percent = Number(/([\d.]+)%/.exec(await page.textContent("#measure .verdict"))[1]);
  assert.ok(Math.abs(percent - 100 * own.results[1].roofline_share) <= 0.5);

  await dropFile(page, "pertoken-run-1.json", TEAMMATES);
  const theirs = JSON.parse(TEAMMATES).run.results;
  await shows(page, "#measure .verdict", /on the emulated llvmpipe.* at 256 tokens\.$/);
  const [, factor, way] = /([\d.,]+)× (\w+)/.exec(await page.textContent("#measure .verdict"));
  const ratio = (theirs[1].median_seconds / own.results[1].median_seconds) ** (way === "slower" ? 1 : -1);
  assert.ok(Math.abs(factor.replace(",", "") / ratio - 1) < 0.01, `${factor}× ${way}`);
  assert.deepEqual(
    (await plotted(page, "#measure canvas"))[2].data,
    theirs.map(({ kv_len, median_seconds }) => ({ x: kv_len, y: median_seconds })),
  );
});

test("runs of different work are plotted, but their times are not compared", async (t) => {
  const { id } = await measure(server, { ...SMALL, head_dim: 64 });
  const page = await open(t, `${server.url}/#tab=measure&runs=${id},99999`);
  expectErrors(page);
  await shows(page, "#measure", "Run #99999: ");
  await openFile(page, "theirs.json", Buffer.from(TEAMMATES));
  await shows(page, "#measure .verdict", "not compared");
  await shows(page, "#measure .notice", "head size (32 against 64)");
});

test("a saved run opens however it was saved again, and a bad file is refused by its cause", async (t) => {
  const { id } = await measure(server, SMALL);
  const page = await open(t, `${server.url}/#tab=measure&runs=${id}`);
  const text = String(await downloaded(page, page.getByLabel(`Save run ${id}`)));
  const utf16 = Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`, "utf16le");
  for (const bytes of [Buffer.from(`\uFEFF${text}`), utf16, Buffer.from(utf16).swap16(), utf16.subarray(2)]) {
    await openFile(page, "again.json", bytes);
    await shows(page, "#measure .verdict", "about as fast");
    await page.getByLabel("Close again.json").click();
  }
  for (const [content, cause] of [
    [text.slice(0, 200), "not JSON"],
    ["{}", "not a saved run"],
    [text.replace('"version": 1', '"version": 2'), "version 2"],
    [text.replace(/"median_seconds": [^,]*/, '"median_seconds": -1'), "results[0].median_seconds must be"],
  ]) {
    await openFile(page, "bad.json", Buffer.from(content));
    await shows(page, "#history .error", cause);
  }
});

test("a disturbed run gets no verdict, and is not set against another", async (t) => {
  const { id } = await measure(server, { ...SMALL, kv_len: [64, 256] });
  const page = await open(t, `${server.url}/#tab=measure&runs=none`);
  const saved = JSON.parse(TEAMMATES);
  saved.run.results[0].spread = 2.21;
  await dropFile(page, "pertoken-run-1.json", JSON.stringify(saved));
  await shows(page, "#measure .verdict", "No verdict");
  await page.check(`#show-run-${id}`);
  await shows(page, "#measure .answer", /its roofline at 256 tokens\.The run in .* was disturbed/);
  assert.doesNotMatch(await page.textContent("#measure"), /× (faster|slower)/);
});

test("a run is followed through the server's restart, and its row goes when anyone deletes it", async (t) => {
  const folder = sharedFolder(t);
  const first = await folder.openProbed();
  const routes = [await start(first, LONG), await start(first, LONG), await start(first, LONG)];
  const page = await open(t, `${first.url}/#tab=measure&runs=2,3`);
  expectErrors(page, /Failed to load resource/);
  const listed = () => page.locator("#history tbody th").allTextContents();
  await shows(page, "#history", "#3");
  await first.ask(routes[1], undefined, "DELETE");
  await shows(page, "#measure", "Run #2: there is no such run");
  assert.deepEqual(await listed(), ["#3", "#1"]);

  await first.stop("SIGKILL");
  await shows(page, "#measure .error", "When it is back");
  const second = await folder.open({ port: first.port });
  await shows(page, "#measure .notice", "interrupted");
  assert.doesNotMatch(await page.textContent("main"), /does not answer/);
  assert.equal(await page.locator("#measure progress").count(), 0);

  await second.ask(routes[2], undefined, "DELETE");
  await page.evaluate(() => dispatchEvent(new Event("focus")));
  await shows(page, "#measure", "Run #3: there is no such run");
  assert.deepEqual(await listed(), ["#1"]);
  await page.close();
});

test("the history starts empty, and grows by pages", async (t) => {
  const fresh = await sharedFolder(t).open();
  const page = await open(t, `${fresh.url}/#tab=measure`);
  await shows(page, "#history", "No runs yet");
  for (let i = 0; i < 13; i++) await fresh.ask(`${await start(fresh, LONG)}/cancel`, {});
  const listed = () => page.locator("#history tbody th").allTextContents();
  await page.getByRole("button", { name: "Refresh" }).click();
  await shows(page, "#history", "Page 1");
  assert.equal((await listed()).length, 10);
  await page.getByRole("button", { name: "Older", exact: true }).click();
  await shows(page, "#history", "Page 2");
  assert.deepEqual(await listed(), ["#3", "#2", "#1"]);
  await page.close();
});
