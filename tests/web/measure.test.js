// The Measure view, when a run is cancelled, refused or impossible. Whole runs are in tests/webgpu.
import assert from "node:assert/strict";
import { test } from "node:test";

import { LONG, hasEnded, hasResults, sharedFolder, start, until } from "../api/benchmarks-helpers.js";
import { Server, useServer } from "../api/harness.js";
import { downloaded, dropFile, expectErrors, launch, shows, useBrowser } from "./harness.js";
import { backend, button, choose, newestRuns, startInPage } from "./measure-helpers.js";

const server = useServer();
const open = useBrowser();

test("Cancel stops every run that the page started", async (t) => {
  const page = await open(t, server.url);
  await choose(page, "cpu", "browser");
  await page.selectOption("[name=scope]", "core");
  await button(page, "Measure").click();
  await page.getByText("Browser: waiting its turn").waitFor();
  await button(page, "Cancel").click();
  await page.waitForSelector("#measure button.primary[aria-disabled=false]");
  assert.deepEqual(
    (await newestRuns(server, 2)).map(({ status }) => status),
    ["cancelled", "cancelled"],
  );
});

test("a run can be cancelled after a reload, and then reads as cancelled", async (t) => {
  const own = await sharedFolder(t).openProbed();
  const route = await start(own, LONG);
  await until(own, route, hasResults);
  const page = await open(t, `${own.url}/#tab=measure`);
  await button(page, "Cancel").click();
  await shows(page, "#measure .verdict", "In an unfinished run");
  const { status, results } = await own.ask(route);
  assert.equal(status, "cancelled");
  await shows(page, "#measure .notice", `was cancelled after ${results.length} of 64 lengths`);

  await dropFile(page, "pertoken-run.json", await downloaded(page, page.getByLabel("Save run 1")));
  await shows(page, "#history tr:has(.file)", "cancelled");
  await page.close();
});

test("a refusal and a shader's error are shown", async (t) => {
  const page = await open(t, `${server.url}/#kv=fp8`);
  expectErrors(page);
  await choose(page, "browser");
  await page.selectOption("[name=scope]", "core");
  await button(page, "Measure").click();
  await page
    .locator("#measure")
    .getByText(/This browser: KV cache is "fp8"/)
    .waitFor();

  await page.route("**/plan?*", async (route) => {
    const json = await (await route.fetch()).json();
    if (json.plan) json.plan.shaders[0] = "<b>no shader</b>";
    await route.fulfill({ json });
  });
  await page.selectOption("[name=kv]", "f16");
  await button(page, "Measure").click();
  await page.getByText(/Browser failed: the browser reported:.*<b>no shader/s).waitFor();
  await page.unrouteAll({ behavior: "wait" });
});

test("closing the page interrupts its run", async (t) => {
  const page = await open(t, server.url);
  const route = await startInPage(page, { q_heads: 1, head_dim: 8, kv_len: Array(64).fill(8) });
  await page.close();
  assert.equal((await until(server, route, hasEnded)).status, "interrupted");
});

test("a missing library, a missing adapter and an insecure page are each explained", async (t) => {
  const env = { PT_WGPU_PREFIX: "/no-such-folder" };
  const bare = await new Server().start({ flags: ["--allow-host", "team.test"], env });
  const browser = await launch(["--disable-gpu", "--host-resolver-rules=MAP team.test 127.0.0.1"]);
  t.after(() => Promise.all([browser.close(), bare.stop()]));
  const page = await browser.newPage();
  for (const [url, advice] of [
    [bare.url, /found no WebGPU adapter/],
    [`http://team.test:${bare.port}`, /only over HTTPS or on localhost.*ssh -L/],
  ]) {
    await page.goto(url);
    assert.match(await backend(page, "browser").textContent(), advice);
    assert.match(await backend(page, "webgpu").textContent(), /PT_WGPU_PREFIX/);
    assert.deepEqual(
      await page.$$eval("#measure .backend input:enabled", (all) => all.map(({ value }) => value)),
      ["cpu"],
    );
  }
});
