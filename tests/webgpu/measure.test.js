// The Measure view, with real kernels on the CPU, on a native adapter and in Chromium's own WebGPU.
import assert from "node:assert/strict";
import { test } from "node:test";

import { hasEnded, until, useProbedServer } from "../api/benchmarks-helpers.js";
import { assertNear, preset } from "../api/harness.js";
import { dropFile, plotted, seriesOf, useBrowser } from "../web/harness.js";
import {
  TINY_MODEL,
  backend,
  beUnfussy,
  button,
  choose,
  newestRuns,
  pressAndWait,
  startInPage,
} from "../web/measure-helpers.js";

const server = useProbedServer();
const open = useBrowser();

const SLOW = { timeout: 240_000 };
const CONFIG = {
  ...preset("llama-3.2-1b"),
  num_hidden_layers: 3,
  num_attention_heads: 8,
  num_key_value_heads: 2,
};

test("a dropped config.json is measured on every back end, beside each one's prediction", async (t) => {
  const page = await open(t, server.url);
  await beUnfussy(page);
  await page.waitForSelector("#measure button.primary[aria-disabled=false]");
  await dropFile(page, "config.json", JSON.stringify(CONFIG));
  await page.locator("#model").getByText("3 layers").waitFor();
  await choose(page, "cpu", "webgpu", "browser");
  await page.selectOption("[name=scope]", "core");
  await page.selectOption("[name=longest]", "1024");
  await button(page, "Measure").click();
  await page.locator("#measure progress").first().waitFor();
  await page.waitForSelector("#measure button.primary[aria-disabled=false]", SLOW);

  const runs = await newestRuns(server, 3);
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
  assert.deepEqual(
    runs.map(({ hardware }) => "memory_gib" in hardware),
    [true, false, false],
  );

  const visitor = await open(t, server.url);
  await visitor.waitForSelector("#measure button.primary[aria-disabled=false]");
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

test("a browser keeps to one profile, with the user's name and memory, and another browser has its own", async (t) => {
  const probeIn = async (page) =>
    (await until(server, await startInPage(page, { probe: true }), hasEnded)).hardware;
  const page = await open(t, server.url);
  const first = await probeIn(page);
  const route = `/hardware/${first.id}`;
  await server.ask(route, { ...first, name: "My laptop", memory_gib: 8 }, "PUT");
  await page.reload();
  const second = await probeIn(page);
  assert.deepEqual([second.id, second.name, second.memory_gib], [first.id, "My laptop", 8]);
  assert.deepEqual(await server.ask(route), second);
  assert.notEqual((await probeIn(await open(t, server.url))).id, first.id);
});

test("the whole operator is measured in the browser, in the chosen phase and with the chosen kernel", async (t) => {
  const page = await open(t, server.url);
  await beUnfussy(page);
  await page.waitForSelector("#measure button.primary[aria-disabled=false]");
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
    await page.waitForSelector("#measure button.primary[aria-disabled=false]", SLOW);
    const [{ request, status, error, results }] = await newestRuns(server, 1);
    assert.equal(status, "done", error);
    assert.deepEqual([request.phase, request.kernel, results[0].layers[0].hidden], [phase, kernel, 128]);
    assert.match(await page.textContent("#measure h3"), /with its f16 projection/);
  }
});

test("a whole token is measured in the browser, and its adapter can become the main plot's device", async (t) => {
  const page = await open(t, `${server.url}/#${TINY_MODEL}&weights=q4_0&kv=q8_0&from=256`);
  await beUnfussy(page);
  await choose(page, "browser");
  await page.selectOption("[name=longest]", "256");
  await pressAndWait(page, "Measure", SLOW);
  const [{ id, request, status, error, results, hardware }] = await newestRuns(server, 1);
  assert.equal(status, "done", error);
  assert.deepEqual(
    [request.backend, request.scope, request.weights, request.kv],
    ["browser", "token", "q4_0", "q8_0"],
  );
  const device = `#${id} ${hardware.name}${hardware.measured.software ? " (software)" : ""}`;
  const [point] = (await seriesOf(page, "#decode canvas"))[`${device}: pertoken's own kernels`];
  assert.deepEqual([point.x, point.y], [256, results[0].median_seconds]);

  await page.locator("#decode").getByRole("button", { name: "Plot llama.cpp on" }).click();
  await page.getByLabel("Memory in GiB").fill("8");
  await page.getByRole("button", { name: "Use it" }).click();
  await page.waitForURL(/engine=llama\.cpp/);
  const { Total: total } = await seriesOf(page, "#decode canvas");
  assertNear(total[0].y, results[0].predicted_seconds, 1e-6);
});
