// The Devices and Accuracy tabs, the command, and the evidence on the decode plot.
import assert from "node:assert/strict";
import { test } from "node:test";

import { useServer } from "../api/harness.js";
import { choose, downloaded, seriesOf, settled, shows, useBrowser } from "./harness.js";

const server = useServer();
const open = useBrowser();
const press = (page, name) => page.getByRole("button", { name, exact: true }).first().click();

test("the decode plot has the band, the ideal line and the published timings of that very scenario", async (t) => {
  const link = `${server.url}/#hardware=rtx-4090&weights=q4_k_m&flash_attention=false`;
  const series = await seriesOf(await open.link(t, link), "#decode canvas");
  assert.ok(series.Ideal[0].y < series.Total[0].y && series.Total[0].y < series["80% band"][0].y);
  const { rows } = await server.ask("/accuracy?model=llama-3.1-8b&hardware=rtx-4090");
  const wanted = rows.filter(
    ({ figure, scenario }) =>
      figure === "decode" && scenario.weights === "q4_k_m" && !scenario.pipeline_parallel,
  );
  assert.deepEqual(
    series.Published.map(({ y }) => y),
    wanted.map(({ seconds }) => seconds),
  );
  assert.equal(
    (await seriesOf(await open.link(t, `${link}&batch=2`), "#decode canvas")).Published,
    undefined,
  );
});

test("which of three candidates runs Qwen3-32B at 64k, in which format, and how fast", async (t) => {
  const page = await open.link(t, server.url);
  await choose(page, "model", "qwen3 32b");
  await press(page, "Devices");
  await page.locator("#shortlist").getByLabel("At a context of").fill("64k");
  await page.getByLabel("Remove NVIDIA RTX 4090").click();
  await choose(page, "candidates", "5090");
  const hardware = ["l40s", "h100-sxm", "rtx-5090"];
  const { devices } = await server.ask("/shortlist", { model: "qwen3-32b", context: 65536, hardware });
  await shows(page, "#shortlist .verdict", "fits on 3 of 3");
  await shows(page, "#shortlist .findings", /RTX 5090 runs it in q3_k_m .*, but it is tight/);
  for (const { hardware_name, best, formats } of devices.slice(0, 2)) {
    const speed = formats.find(({ weights }) => weights === best).tokens_per_s.toPrecision(3);
    await shows(
      page,
      "#shortlist .findings",
      `${hardware_name} runs it in ${best} at ${Number(speed)} tokens/s`,
    );
  }
  await page.locator("#shortlist").getByLabel("At a context of").fill("80k");
  await shows(page, "#shortlist .findings", /RTX 5090 is [\d.]+ GiB short/);
  await page.getByLabel("Open NVIDIA L40S in int4").click();
  await shows(page, "#summary .verdict", "Qwen3 32B fits on NVIDIA L40S");
  await shows(page, "#launch .command", "--max-model-len 81920");
});

const LARGE = { tab: "devices", model: "llama-3.1-70b", candidates: "rtx-5090,l4" };
const linkTo = (settings) => `${server.url}/#${new URLSearchParams(settings)}`;

/** Opens it, expects Cost to give the speed that stood in `offer`, and goes back to the same question. */
async function assertOpensAlike(page, offer, button = offer) {
  const address = page.url();
  const [, speed] = /([\d.]+) tokens\/s/.exec(await offer.innerText());
  await button.click();
  await settled(page);
  assert.match(await page.innerText("#summary .verdict"), new RegExp(`fits .* ${speed} tokens a second`));
  await press(page, "Back to Devices");
  await settled(page);
  assert.equal(page.url(), address);
}

test("the chosen weights lead, and a row, a count, a remedy and the smallest open with the same speed", async (t) => {
  const page = await open.link(t, linkTo({ ...LARGE, hardware: "m4-10", other_gpus: "t4", context: 4096 }));
  await page.selectOption("aside [name=weights]", "q2_k");
  await shows(page, "#shortlist .verdict", "Llama 3.1 70B in q2_k fits on 1 of 2");
  for (const name of ["Open NVIDIA RTX 5090 in q2_k", "Open 2 × NVIDIA L4 in q2_k"]) {
    const button = page.getByLabel(name);
    await assertOpensAlike(page, page.locator("#shortlist tr").filter({ has: button }), button);
  }
  await assertOpensAlike(page, page.locator("#shortlist .findings button", { hasText: "system memory" }));
  await assertOpensAlike(page, page.locator("#shortlist .smallest button"));
});

test("a format from the list joins the usual ones, and the files stand on their own", async (t) => {
  const page = await open.link(t, linkTo({ ...LARGE, context: 2048, prompt_tokens: 100_000, kv_heads: 4 }));
  await page.getByLabel("Add a format").selectOption("q2_k");
  await shows(page, "#shortlist .notice", /RTX 5090: It fits at this context, but the whole request/);
  await shows(page, "#shortlist tbody", /q3_k_m.*q2_k/);
  const saved = async (name) =>
    String(await downloaded(page, page.locator("#shortlist").getByTitle(`Save as ${name}`)));
  const [headings, ...lines] = (await saved("CSV")).trim().split("\r\n");
  const rows = lines.map((line) =>
    Object.fromEntries(line.split(",").map((cell, i) => [headings.split(",")[i], cell])),
  );
  const count = rows.find(({ row }) => row === "fewest");
  assert.deepEqual(
    [count.model, count.devices, count.pipeline_parallel, count.context, count["overrides.kv_heads"]],
    [LARGE.model, "5", "5", "2048", "4"],
  );
  const { request, devices } = JSON.parse(await saved("JSON"));
  assert.deepEqual((await server.ask("/shortlist", request)).devices, devices);
});

test("every device can be a candidate, and what is not known is left out", async (t) => {
  const page = await open.link(t, linkTo({ tab: "devices", model: "gpt2", formats: "f16,f17" }));
  await press(page, "Add all");
  const { length } = (await server.ask("/hardware")).hardware;
  await shows(page, "#shortlist .verdict", `of ${length} candidates`);
  await shows(page, "#shortlist .notice", '"f17" is not a format');
});

test("the command is copied as shown, and a set-up that does not start has none", async (t) => {
  const link = `${server.url}/#model=gpt-oss-20b&hardware=rtx-4090&kv=q8_0`;
  const page = await open(t, link, { permissions: ["clipboard-read", "clipboard-write"] });
  const scenario = { model: "gpt-oss-20b", hardware: "rtx-4090", kv: "q8_0" };
  const { launch } = await server.ask("/estimate", scenario);
  await shows(page, "#memory", "Largest context: 131,072 tokens, limited by the model's own maximum");
  await page.getByLabel("Copy the command").click();
  await shows(page, "#launch [role=status]", "Copied");
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), launch.command);

  await page.goto(`${link}&flash_attention=false`);
  await shows(page, "#summary .tiles", "Does not start");
  assert.ok(await page.locator("#launch").isHidden());
});

test("the Accuracy tab leads with the chosen device, among every published decode step", async (t) => {
  const page = await open.link(t, server.url);
  await press(page, "Accuracy");
  const decodes = await seriesOf(page, "#accuracy canvas");
  const points = Object.values(decodes).slice(0, -1).flat();
  assert.equal(points.length, (await server.ask("/accuracy?figure=decode")).rows.length);
  const own = decodes["NVIDIA H100 SXM, vllm"].length;
  await shows(page, "#accuracy .verdict", `H100 SXM: over ${own} published timings of this very device`);
  await shows(page, "#accuracy", "On an unseen device");

  await page.selectOption("[name=figure]", "per_token");
  await page.selectOption("[name=colour_by]", "deployment");
  const series = await seriesOf(page, "#accuracy canvas");
  assert.match(series["At a rate"][0].note, /requests? a second/);
  assert.match(series["Separate prefill"][0].note, /prefill workers? of .*\n.*decode workers? of/);
});
