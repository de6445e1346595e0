// The Serving, Plan and Accuracy tabs, and the evidence on the decode plot.
import assert from "node:assert/strict";
import { test } from "node:test";

import { assertNear, useServer } from "../api/harness.js";
import { choose, expectErrors, seriesOf, shows, useBrowser } from "./harness.js";

const server = useServer();
const open = useBrowser();
const press = (page, name) => page.getByRole("button", { name, exact: true }).first().click();

test("the decode plot has the band, the ideal line and the published timings of that very scenario", async (t) => {
  const link = `${server.url}/#hardware=rtx-4090&weights=q4_k_m&flash_attention=false`;
  const series = await seriesOf(await open(t, link), "#decode canvas");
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
  assert.equal((await seriesOf(await open(t, `${link}&batch=2`), "#decode canvas")).Published, undefined);
});

test("which of three candidates runs Qwen3-32B at 64k, in which format, and how fast", async (t) => {
  const page = await open(t, server.url);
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

test("how many users four H100s serve under 50 ms a token, and at what price", async (t) => {
  const page = await open(t, server.url);
  expectErrors(page);
  await choose(page, "model", "llama 3.1 70b");
  await press(page, "Serving");
  await shows(page, "#serving .verdict", "cannot hold");
  await page.getByLabel("Devices (tensor parallel)").fill("4");
  await page.locator("#serving [name=price]").fill("$2.50");
  const { capacity } = await server.ask("/serving", {
    ...{ model: "llama-3.1-70b", tensor_parallel: 4 },
    ...{ per_token_seconds: 0.05, first_token_seconds: 2, price_per_hour: 2.5 },
  });
  const price = (4 * 2.5 * 1e6) / 3600 / capacity.tokens_per_s;
  await shows(page, "#serving .verdict", `$${price.toFixed(2)} per million`);
  await shows(page, "#serving .verdict", `can serve ${capacity.batch} users`);
  assertNear((await seriesOf(page, "#serving canvas")).Capacity[0].y, capacity.per_token_seconds);

  await page.getByLabel("Context", { exact: true }).fill("32k");
  await shows(page, "#serving .notice", "The context is not used here");

  const target = page.locator("#serving [name=per_token_target]");
  await target.fill("1ms");
  await shows(page, "#serving .verdict", "cannot serve even one user");
  await target.fill("soon");
  await shows(page, "#serving .field-error", '"soon"');
});

test("a planned set-up opens in Serving, with its price", async (t) => {
  const page = await open(t, `${server.url}/#model=llama-3.1-70b&tab=plan&users=40`);
  await page.getByLabel("Hourly prices").fill("h200-sxm 3");
  await page.waitForFunction(
    () =>
      [...document.querySelectorAll("#plan tbody th")]
        .map((cell) => cell.textContent.includes("H200"))
        .join() === "true,true,true",
  );
  await page.getByLabel(/^Command: .*H200 SXM in fp8/).click();
  await shows(page, "dialog .command", "--quantization fp8");
  await press(page, "Close");
  await press(page, "Open");
  await shows(page, "#serving .command", "vllm serve");
  await shows(page, "#serving", "in your price's currency");
  assert.equal(await page.locator("[name=hardware]").inputValue(), "NVIDIA H200 SXM");
  assert.equal(await page.inputValue("#serving [name=price]"), "3");
});

test("the Accuracy tab plots every published decode step", async (t) => {
  const page = await open(t, server.url);
  await press(page, "Accuracy");
  const points = Object.values(await seriesOf(page, "#accuracy canvas"))
    .slice(0, -1)
    .flat();
  assert.equal(points.length, (await server.ask("/accuracy")).errors.decode.count);
  await shows(page, "#accuracy", "On an unseen device");
});
