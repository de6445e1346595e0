// Links, Back, exported files, and commands for scripts.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { promisify } from "node:util";

import { assertNear, preset, useServer } from "../api/harness.js";
import {
  choose,
  downloaded,
  dropFile,
  expectErrors,
  seriesOf,
  settled,
  shows,
  useBrowser,
} from "./harness.js";

const server = useServer({ flags: ["--allow-host", "team.test"] });
const open = useBrowser(["--host-resolver-rules=MAP team.test 127.0.0.1"]);

const HOSTILE = `=1+1, it's "<b>$(false)" &#é`;
const CUSTOM = JSON.stringify({ ...preset("llama-3.2-1b"), num_hidden_layers: 5, name: HOSTILE });

const shell = async (command) =>
  JSON.parse((await promisify(execFile)("sh", ["-c", command], { env: { PATH: process.env.PATH } })).stdout);

async function withCustomModel(page) {
  await settled(page);
  await dropFile(page, "config.json", CUSTOM);
  await shows(page, "#model", "5 layers");
  await settled(page);
  return page;
}

/** What a link leaves out follows the default, and these two are now the engine's to choose. */
const ENGINES_OWN = { kv: "auto", memory_fraction: undefined };

// Add links to the file, and never change one: people keep them.
const { links } = JSON.parse(readFileSync(new URL("../data/links/version-1.json", import.meta.url), "utf8"));
for (const { about, link, asks, shown } of links)
  test(`a link of version 1 still means the same: ${about}`, async (t) => {
    const page = await open.link(t, `${server.url}/#${link}`);
    const posted = await page.evaluate(async () => {
      const { lastPosted } = await import("./js/api.js");
      const bodies = [...lastPosted];
      lastPosted.clear();
      return bodies;
    });
    for (const [route, fields] of Object.entries(asks)) {
      const sent = JSON.parse(new Map(posted).get(route));
      for (const [name, value] of Object.entries(fields)) {
        const isLeftOpen = Object.hasOwn(ENGINES_OWN, name) && !link.includes(`&${name}=`);
        assert.deepEqual(sent[name], isLeftOpen ? ENGINES_OWN[name] : value, name);
      }
    }
    for (const [selector, text] of Object.entries(shown)) await shows(page, selector, text);
    assert.equal(await page.locator("#link-notices:visible, #problem:visible").count(), 0);
  });

test("the address holds the whole view, with a custom model once and last", async (t) => {
  const page = await withCustomModel(await open.link(t, server.url));
  await page.locator("#pinboard").getByText("Pin to compare").click();
  await choose(page, "hardware", "4090");
  await page.getByRole("button", { name: "Plot them" }).click();
  const series = await seriesOf(page, "#compare canvas");
  assert.match(page.url(), /#v=2&hardware=rtx-4090&tab=compare&pin1\.model=@model&model=%7B[^&]*$/);
  assert.deepEqual(await seriesOf(await open(t, page.url()), "#compare canvas"), series);
  assert.equal(Object.keys(series).length, 2);
});

test("Back undoes one choice, or one field's typing", async (t) => {
  const page = await open.link(t, server.url);
  await choose(page, "hardware", "4090");
  const context = page.getByLabel("Context", { exact: true });
  await context.pressSequentially("16384");
  await page.getByRole("button", { name: "Serving", exact: true }).click();
  await page.goBack();
  await shows(page, "#summary:visible", /RTX 4090.*16,384/);
  await page.goBack();
  await shows(page, "#summary", /RTX 4090.*1,280/);
  assert.equal(await context.inputValue(), "");
  await page.goBack();
  await shows(page, "#summary", "H100");
  await page.goForward();
  await shows(page, "#summary", "RTX 4090");
});

test("what a link cannot give is named, and the rest is shown", async (t) => {
  const page = await open(t, `${server.url}/#v=3&hardware=gone&tab=none&colour=red&batch=3`);
  expectErrors(page);
  for (const words of ["version 3", "“Device” was left out", "tab was left out", "colour"])
    await shows(page, "#link-notices", words);
  await shows(page, "#summary .verdict", "fits on NVIDIA H100");
  assert.equal(await page.getByLabel("Batch", { exact: true }).inputValue(), "3");
});

test("a plot is saved as PNG, CSV and JSON, and a name stays text", async (t) => {
  const page = await withCustomModel(await open.link(t, `${server.url}/#tab=compare`));
  const [[label, points]] = Object.entries(await seriesOf(page, "#compare canvas"));
  assert.ok(label.startsWith(HOSTILE), label);
  const save = (name) =>
    downloaded(page, page.locator("#compare .plot-head").getByText(name, { exact: true }));

  const png = await save("PNG");
  assert.equal(png.toString("latin1", 1, 4), "PNG");
  assert.ok(png.readUInt32BE(16) >= 1000 && png.length > 20_000);
  const rows = String(await save("CSV"))
    .trimEnd()
    .split("\r\n");
  assert.equal(rows.length, 1 + points.length);
  const cell = (text) => `"'${text.replaceAll('"', '""')}"`;
  assert.ok(rows[1].startsWith(`${cell(label)},${points[0].x},${points[0].y},,${cell(HOSTILE)},`), rows[1]);
  const { series, link } = JSON.parse(await save("JSON"));
  assert.deepEqual(series, [{ label, points: points.map(({ x, y }) => ({ x, y })) }]);
  assert.equal(link, page.url());
});

test("Copy as curl works without the clipboard API, and its command gives the page's answer", async (t) => {
  const page = await withCustomModel(await open(t, `http://team.test:${server.port}`));
  assert.equal(await page.evaluate(() => navigator.clipboard), undefined);
  await page.getByRole("button", { name: "Copy as curl" }).click();
  await shows(page, "dialog", "Copied: POST /estimate");
  const command = await page.getByLabel("POST /estimate", { exact: true }).inputValue();
  const { model, explanation } = await shell(command.replace("team.test", "127.0.0.1"));
  assert.equal(model.name, HOSTILE);
  assert.equal(await page.locator("#summary .verdict").textContent(), explanation.verdict);
});

test("the reference lists every route, finds a field, and its example runs in the page and as curl", async (t) => {
  const page = await open(t, `${server.url}/reference.html#post-estimate`);
  expectErrors(page);
  const card = page.locator("#post-estimate");
  await card.getByLabel("Body").fill('{"model": "gpt2", "batch": 0}');
  const listed = await page.locator(".route > summary > code").allTextContents();
  assert.deepEqual(new Set(listed), new Set(Object.keys((await server.ask("/openapi.json")).paths)));

  await card.getByText("Try it").click();
  await shows(page, "#post-estimate .outcome", /400.*batch/);
  await card.getByLabel("Body").fill('{"model": "gpt2"}');
  await card.getByText("Try it").click();
  const reply = JSON.parse(await card.getByLabel("The reply").textContent());
  assertNear(
    (await shell(await card.getByLabel("As curl").textContent())).decode.seconds,
    reply.decode.seconds,
  );

  await page.getByLabel("Find a route or a field").fill("lora_rank");
  assert.deepEqual(await page.locator(".route:visible > summary > code").allTextContents(), [
    "/training",
    "/training/layouts",
  ]);
});
