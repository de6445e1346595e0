// The side panel and the Cost tab.
import assert from "node:assert/strict";
import { test } from "node:test";

import { assertNear, useServer } from "../api/harness.js";
import { choose, expectErrors, plotted, seriesOf, settled, shows, useBrowser } from "./harness.js";

const server = useServer();
const open = useBrowser();
const LLAMA = { model: "llama-3.1-8b" };

const lastTotal = async (page) => (await seriesOf(page, "#decode canvas")).Total.at(-1).y;
const decodeOf = async (scenario) => (await server.ask("/estimate", { ...LLAMA, ...scenario })).decode;

test("the first screen has the API's verdict and the decode plot", async (t) => {
  const page = await open.link(t, server.url);
  assertNear(await lastTotal(page), (await decodeOf({ context: 131072 })).seconds);
  const { explanation } = await server.ask("/estimate", { ...LLAMA, explain: true });
  assert.equal(await page.locator("#summary .verdict").textContent(), explanation.verdict);
  const { y, height } = await page.locator("#decode canvas").boundingBox();
  assert.ok(y + height <= page.viewportSize().height);
  assert.equal(await page.locator("[name=pipeline_parallel]").isVisible(), false);
});

test("the plot follows what is typed, and its parts add up", async (t) => {
  const page = await open.link(t, server.url);
  await choose(page, "hardware", "4090");
  await page.getByLabel("Batch", { exact: true }).fill("2");
  await page.locator("[name=to]").fill("32k");
  await page.getByRole("radio", { name: "Bytes" }).check();
  const { bytes } = await decodeOf({ hardware: "rtx-4090", batch: 2, context: 32768 });
  const series = await seriesOf(page, "#decode canvas");
  assert.equal(series.Total.at(-1).y, bytes);
  assertNear(
    ["Weights", "KV cache", "The rest"].reduce((sum, part) => sum + series[part].at(-1).y, 0),
    bytes,
  );
});

test("why decode slows down, and whether an FP8 cache, fewer KV heads or a window helps", async (t) => {
  const page = await open.link(t, server.url);
  await page.getByLabel("Context", { exact: true }).fill("128k");
  await shows(page, "#summary", "spent mostly on the KV cache");
  await shows(page, "#what-ifs", /14 GiB of weights.*from 16 MiB to 16 GiB/);

  const context = 131072;
  const before = (await decodeOf({ context })).seconds;
  const remedies = {
    "FP8 cache": { kv: "fp8" },
    "4 KV heads, not 8": { overrides: { kv_heads: 4 } },
    "4K window on all layers": { overrides: { window: 4096 } },
  };
  for (const [label, change] of Object.entries(remedies)) {
    const after = (await decodeOf({ context, ...change })).seconds;
    assertNear((await seriesOf(page, "#what-ifs canvas"))[label].at(-1).y, after);
    await shows(page, `#what-ifs tr:has-text("${label}")`, `${(before / after).toFixed(2)}× faster`);
    await page.getByRole("button", { name: `Apply: ${label}` }).click();
    assertNear(await lastTotal(page), after);
    // The button that was pressed now undoes it.
    await page.keyboard.press("Enter");
    assertNear(await lastTotal(page), before);
  }
});

test("only the remedies that a model allows are offered", async (t) => {
  const page = await open.link(t, `${server.url}/#model=deepseek-v3`);
  const offered = async () => Object.keys(await seriesOf(page, "#what-ifs canvas")).slice(1);
  assert.deepEqual(await offered(), ["FP8 cache", "4K window on all layers", "4-bit weights (int4)"]);
  await shows(page, "#heads", "no KV heads to vary");
  await choose(page, "model", "mistral 7b");
  await choose(page, "hardware", "4090");
  assert.deepEqual(await offered(), ["8-bit cache (q8_0)", "4 KV heads, not 8", "4-bit weights (q4_k_m)"]);
  await choose(page, "model", "gpt-oss 20b");
  assert.deepEqual(await offered(), ["8-bit cache (q8_0)", "4 KV heads, not 8"]);
});

test("multi-head, grouped and multi-query stand side by side", async (t) => {
  const series = await seriesOf(await open.link(t, server.url), "#heads canvas");
  assert.deepEqual(Object.keys(series), ["Multi-head: 32", "Grouped: 8 (this model)", "Multi-query: 1"]);
  const [many, some, one] = Object.values(series).map((data) => data.at(-1).y);
  assert.ok(many > some && some > one);
});

test("a picker searches by any words, and works from the keyboard", async (t) => {
  const page = await open.link(t, server.url);
  const picker = page.getByRole("combobox", { name: "Model" });
  const options = page.locator("#model-list [role=option] span");
  await picker.focus();
  await page.keyboard.type("70B llama");
  assert.deepEqual(await options.allTextContents(), ["Llama 2 70B", "Llama 3.1 70B"]);
  await page.keyboard.press("ArrowDown");
  const active = page.locator(`#${await picker.getAttribute("aria-activedescendant")}`);
  assert.match(await active.textContent(), /^Llama 3.1 70B/);
  await page.keyboard.press("Enter");
  await shows(page, "#summary .verdict", "Llama 3.1 70B does not fit");

  await page.keyboard.type("no such thing");
  await shows(page, "#model-list", "Nothing matches");
  await page.keyboard.press("Enter");
  await page.keyboard.press("Escape");
  assert.equal(await picker.inputValue(), "Llama 3.1 70B");
  assert.equal(await picker.getAttribute("aria-expanded"), "false");

  await page.getByRole("combobox", { name: "Device" }).click();
  await page.getByRole("option", { name: "MI300X" }).click();
  await shows(page, "#summary .verdict", "fits on AMD MI300X");
});

test("the model's shape shows its own sizes, takes changes, and sheds them for another model", async (t) => {
  const page = await open.link(t, server.url);
  await settled(page);
  await page.getByText("Change its shape").click();
  assert.equal(await page.locator("[name=mlp_width]").getAttribute("placeholder"), "14336");
  assert.equal(await page.locator("[name=expert_width]").isVisible(), false);
  await page.locator("[name=mlp_width]").fill("8k");
  assertNear(
    await lastTotal(page),
    (await decodeOf({ context: 131072, overrides: { mlp_width: 8192 } })).seconds,
  );
  await shows(page, "#model summary", "1 set");

  await choose(page, "model", "qwen3 30b");
  await shows(page, "#model", "30.5B parameters");
  assert.equal(await page.locator("[name=expert_width]").getAttribute("placeholder"), "768");
  assert.doesNotMatch(page.url(), /mlp_width/);
});

test("an error stands beside its field while the last good plot stays", async (t) => {
  const page = await open.link(t, server.url);
  expectErrors(page);
  await page.getByText("Change its shape").click();
  const good = await lastTotal(page);
  const mistakes = [
    ["tensor_parallel", "5", "must divide the model's 32"],
    ["context", "12q", '"12q"'],
    ["prompt_tokens", "0", "Prompt tokens is 0; it must be"],
    ["context", "1e999", '"1e999"'],
    ["heads", "7", "must divide the 7 heads"],
    ["to", "64", "in rising order"],
  ];
  for (const [name, text, cause] of mistakes) {
    const input = page.locator(`aside [name=${name}], #decode [name=${name}]`);
    await input.fill(text);
    await shows(page, `.field:has([name=${name}][aria-invalid=true]) + .field-error`, cause);
    assert.equal(await lastTotal(page), good);
    assert.equal(await input.inputValue(), text);
    await input.fill("");
    await settled(page);
    assert.equal(await page.locator(".field-error, [aria-invalid], #problem:visible").count(), 0);
  }
});

test("the memory bar is drawn to scale, and overflows its frame when the model does not fit", async (t) => {
  const page = await open.link(t, `${server.url}/#hardware=rtx-4090&context=128k`);
  await shows(page, "#memory", "over the 23.5 GiB");
  const { memory } = await server.ask("/estimate", { ...LLAMA, hardware: "rtx-4090", context: 131072 });
  const width = async (part) => (await page.locator(`#memory > .bar ${part}`).boundingBox()).width;
  assertNear(
    (await width(".part-2")) / (await width(".budget")),
    memory.kv_bytes / memory.budget_bytes,
    0.01,
  );
  await page.getByRole("button", { name: "Find a format or device" }).click();
  await shows(page, "#shortlist .findings", "RTX 4090 runs it in q6_k");
});

test("the roofline has each op under its roof, and a click on one opens its formula", async (t) => {
  const page = await open.link(t, `${server.url}/#context=32k`);
  const { decode, explanation } = await server.ask("/estimate", { ...LLAMA, context: 32768, explain: true });
  await settled(page);
  const [roof, ...groups] = await plotted(page, "#ops canvas");
  const { bytes_per_s, peaks } = explanation.roofline;
  assert.deepEqual(roof.data[1], { x: peaks[0].ridge, y: peaks[0].flops_per_s });
  const marks = groups.flatMap(({ data }) => data);
  for (const op of decode.ops.filter(({ flops }) => flops)) {
    const { x, y } = marks.find(({ name }) => name === op.name);
    assert.deepEqual([x, y], [op.intensity, op.flops / op.seconds]);
    assert.ok(y <= x * bytes_per_s);
  }

  const canvas = page.locator("#ops canvas");
  const position = await canvas.evaluate(
    (element, { x, y }) => {
      const { scales } = globalThis.Chart.getChart(element);
      return { x: scales.x.getPixelForValue(x), y: scales.y.getPixelForValue(y) };
    },
    marks.find(({ name }) => name === "attention"),
  );
  await canvas.click({ position });
  await shows(page, "#ops .formula", "32768 pairs");

  await page.getByRole("button", { name: "lm_head" }).click();
  await shows(page, "#ops .formula", "128256 out");
  const selected = Object.values(await seriesOf(page, "#ops canvas"))
    .flat()
    .filter((mark) => mark.isSelected);
  assert.deepEqual(
    selected.map(({ name }) => name),
    ["lm_head"],
  );
});

test("the op table sorts both ways and goes back to its groups, keeping the focus", async (t) => {
  const page = await open.link(t, server.url);
  const { ops } = await decodeOf({});
  const times = async () => {
    await settled(page);
    const names = await page.locator("#ops .opener").allTextContents();
    return names.map((name) => ops.find((op) => op.name === name).seconds);
  };
  const grouped = await times();
  await page.locator("#ops").getByRole("button", { name: "Time" }).click();
  assert.deepEqual(
    await times(),
    [...grouped].sort((a, b) => b - a),
  );
  await shows(page, "#ops [aria-sort=descending]", "Time");
  await page.keyboard.press("Enter");
  assert.deepEqual(
    await times(),
    [...grouped].sort((a, b) => a - b),
  );
  await page.keyboard.press("Enter");
  assert.deepEqual(await times(), grouped);
});

test("measured marks are filled, and predictions are lines or hollow", async (t) => {
  const page = await open.link(t, `${server.url}/#hardware=rtx-4090&weights=q4_k_m&flash_attention=false`);
  await settled(page);
  const look = (selector, wanted) =>
    page.$eval(
      selector,
      (canvas, name) => {
        const set = globalThis.Chart.getChart(canvas).data.datasets.find(({ label }) => label === name);
        return set.showLine ? "line" : set.pointBackgroundColor === set.borderColor ? "filled" : "hollow";
      },
      wanted,
    );
  assert.equal(await look("#decode canvas", "Published"), "filled");
  assert.equal(await look("#decode canvas", "Total"), "line");
  assert.equal(await look("#ops canvas", "attention"), "hollow");
});
