// The Measure view, with real kernels on the CPU, on a native adapter and in Chromium's own WebGPU.
import assert from "node:assert/strict";
import { test } from "node:test";

import { hasEnded, until } from "../api/benchmarks-helpers.js";
import { Server, preset, useServer } from "../api/harness.js";
import { dropFile, expectErrors, launch, plotted, useBrowser } from "./harness.js";

const server = useServer();
const open = useBrowser();

const SLOW = { timeout: 240_000 };
const CONFIG = {
  ...preset("llama-3.2-1b"),
  num_hidden_layers: 3,
  num_attention_heads: 8,
  num_key_value_heads: 2,
};

const button = (page, name) => page.locator("#measure").getByRole("button", { name, exact: true });
const backend = (page, id) => page.locator(`#measure .backend:has([value=${id}])`);
const newestRuns = async (count) => (await server.ask(`/benchmarks?limit=${count}`)).benchmarks.reverse();

async function choose(page, ...ids) {
  for (const id of ["cpu", "webgpu", "browser"])
    await backend(page, id).getByRole("checkbox").setChecked(ids.includes(id));
}

/** Starts a run through the page's own module, and returns its route. */
async function startInPage(page, benchmark) {
  const { id } = await page.evaluate(
    async (body) => (await import("./js/gpu/host.js")).startInBrowser(body),
    benchmark,
  );
  return `/benchmarks/${id}`;
}

test("a dropped config.json is measured on every back end, beside each one's prediction", async (t) => {
  const page = await open(t, server.url);
  await page.waitForSelector("#measure button.primary:enabled");
  await dropFile(page, "config.json", JSON.stringify(CONFIG));
  await page.locator("#model").getByText("3 layers").waitFor();
  await page.selectOption("[name=longest]", "1024");
  await button(page, "Measure").click();
  await page.locator("#measure progress").first().waitFor();
  await page.waitForSelector("#measure button.primary:enabled", SLOW);

  const runs = await newestRuns(3);
  assert.deepEqual(
    runs.map(({ request, status, error }) => [request.backend, error ?? status]),
    ["cpu", "webgpu", "browser"].map((id) => [id, "done"]),
  );
  const series = await plotted(page, "#measure canvas");
  for (const [index, { results, hardware }] of runs.entries()) {
    assert.deepEqual(
      results.map(({ kv_len, layers: [layer] }) => [kv_len, layer.count, layer.q_heads, layer.kv_heads]),
      [256, 512, 1024].map((length) => [length, 3, 8, 2]),
    );
    const [measured, predicted] = series.slice(2 * index);
    assert.deepEqual(
      measured.data,
      results.map((result) => ({ x: result.kv_len, y: result.model_seconds })),
    );
    assert.deepEqual(
      predicted.data,
      results.map((result) => ({ x: result.kv_len, y: result.model_predicted_seconds })),
    );
    assert.equal(measured.label.includes("software"), hardware.measured.software);
    assert.equal(
      await backend(page, hardware.measured.backend).locator(".tag").isVisible(),
      hardware.measured.software,
    );
  }

  await page.click(`#run-${runs[0].id} summary`);
  await button(page, "Use as the device").click();
  assert.equal(await page.locator("[name=hardware]").inputValue(), runs[0].hardware.name);

  const visitor = await open(t, server.url);
  await visitor.waitForSelector("#measure button.primary:enabled");
  assert.deepEqual(await plotted(visitor, "#measure canvas"), series);
  await visitor.locator("#tabs").getByText("Measure").click();
  visitor.on("dialog", (dialog) => dialog.accept());
  await visitor.uncheck(`#show-run-${runs[0].id}`);
  await visitor.getByLabel(`Delete run ${runs[1].id}`).click();
  await visitor.waitForSelector(`#show-run-${runs[1].id}`, { state: "detached" });
  assert.deepEqual(await plotted(visitor, "#measure canvas"), series.slice(4));
  await server.refuses(`/benchmarks/${runs[1].id}`, undefined, /no benchmark/);
});

test("the shaders are right in a browser in each storage and at awkward sizes", async (t) => {
  const page = await open(t, server.url);
  for (const shape of [
    { kv: "f32", q_heads: 14, kv_heads: 2, head_dim: 7, v_dim: 270, q_len: 3, window: 70 },
    { kv: "bf16", q_heads: 20, kv_heads: 1, head_dim: 576, v_dim: 5, batch: 2 },
  ]) {
    const { error, results } = await until(
      server,
      await startInPage(page, { ...shape, kv_len: [131] }),
      hasEnded,
    );
    assert.equal(error, undefined);
    assert.ok(results[0].max_abs_error > 0 && results[0].max_abs_error < 1e-5);
  }
});

test("Cancel stops every run that the page started", async (t) => {
  const page = await open(t, server.url);
  await choose(page, "cpu", "browser");
  await button(page, "Measure").click();
  await page.getByText("Browser: waiting its turn").waitFor();
  await button(page, "Cancel").click();
  await page.waitForSelector("#measure button.primary:enabled");
  assert.deepEqual(
    (await newestRuns(2)).map(({ status }) => status),
    ["cancelled", "cancelled"],
  );
});

test("a refusal and a shader's error are shown", async (t) => {
  const page = await open(t, `${server.url}/#kv=fp8`);
  expectErrors(page);
  await choose(page, "browser");
  await button(page, "Measure").click();
  await page
    .locator("#measure")
    .getByText(/This browser: kv is "fp8"/)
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

test("the whole operator is measured in the browser, in the chosen phase and with the chosen kernel", async (t) => {
  const page = await open(t, server.url);
  await page.waitForSelector("#measure button.primary:enabled");
  await dropFile(page, "config.json", JSON.stringify({ ...CONFIG, hidden_size: 128 }));
  await page.locator("#model").getByText("3 layers").waitFor();
  await choose(page, "browser");
  await page.selectOption("[name=scope]", "operator");
  for (const [phase, kernel] of [
    ["prefill", "unfused"],
    ["decode", "flash"],
  ]) {
    await page.selectOption("[name=measured_phase]", phase);
    await page.selectOption("[name=kernel]", kernel);
    await page.selectOption("[name=longest]", phase === "decode" ? "256" : "");
    await button(page, "Measure").click();
    await page.locator("#measure progress").first().waitFor();
    await page.waitForSelector("#measure button.primary:enabled", SLOW);
    const [{ request, status, error, results }] = await newestRuns(1);
    assert.equal(status, "done", error);
    assert.deepEqual([request.phase, request.kernel, results[0].layers[0].hidden], [phase, kernel, 128]);
    assert.match(await page.textContent("#measure h3"), /with its f16 projection/);
  }
});
