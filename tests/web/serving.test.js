// Serving as it is deployed: speculation, fleets, traffic and the plan.
import assert from "node:assert/strict";
import { test } from "node:test";

import * as format from "../../web/js/format.js";
import { assertNear, useServer } from "../api/harness.js";
import {
  assertAccessible,
  choose,
  dropFile,
  expectErrors,
  lastPosted,
  seriesOf,
  settled,
  shows,
  useBrowser,
} from "./harness.js";

const server = useServer();
const open = useBrowser();
const model = "llama-3.1-8b";

const visit = (t, settings) => open.link(t, `${server.url}/#${new URLSearchParams(settings)}`);
const press = (within, name) => within.getByRole("button", { name }).first().click();

async function assertPlainWords(page, selector) {
  const prose = await page
    .locator(`${selector} :is(p:not(:has(code)), th, td, label, h2, h3):visible`)
    .allInnerTexts();
  assert.doesNotMatch(prose.join("\n"), /undefined|NaN|null|\b(?!q\d)[a-z]+_[a-z]+/);
}

test("speculation is set beside plain decoding, up to the batch at which it stops paying", async (t) => {
  const page = await visit(t, { draft_model: "llama-3.2-1b", data_parallel_attention: true, context: 128 });
  assert.equal(await page.isVisible("#speculation"), false);
  const { draft_model, data_parallel_attention } = await lastPosted(page, "/estimate");
  assert.deepEqual([draft_model, data_parallel_attention], [undefined, false]);

  await page.locator("summary", { hasText: "Speculation" }).click();
  await page.locator("[name=draft_tokens]").fill("3");
  const drafted = { model, context: 128, draft_tokens: 3, draft_model: "llama-3.2-1b" };
  const { speculation } = await server.ask("/estimate", drafted);
  const series = await seriesOf(page, "#decode canvas");
  for (const [label, scenario] of [
    ["Total", drafted],
    ["Without speculation", { model }],
  ])
    assertNear(
      series[label][0].y,
      (await server.ask("/estimate", { ...scenario, context: 128 })).decode.seconds,
    );
  const [gains] = Object.values(await seriesOf(page, "#speculation canvas"));
  assertNear(gains[0].y, speculation.speedup, 1e-9);
  await shows(page, "#speculation", /with Llama 3.2 1B.*assumed/);
  await shows(
    page,
    "#speculation",
    `stops paying from a batch of ${format.number(speculation.stops_paying_at_batch)}`,
  );
  await shows(page, "#memory", `the draft takes ${format.bytes(speculation.weight_bytes)}`);
  await shows(page, "#ops .group", "draft");
  await assertPlainWords(page, ":is(#summary, #speculation)");
  await page.locator("#pinboard").getByText("Pin to compare").click();
  assert.match(page.url(), /pin1.draft_tokens=3&pin1.draft_model=llama-3.2-1b/);
});

test("how many users four H100s serve under 50 ms a token, and at what price", async (t) => {
  const page = await visit(t, { tab: "serving" });
  expectErrors(page);
  await choose(page, "model", "llama 3.1 70b");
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
  await shows(page, "#serving .tiles", `$${format.number(capacity.input_price_per_million)} in`);
  assertNear((await seriesOf(page, "#serving canvas")).Capacity[0].y, capacity.per_token_seconds);

  await page.locator("[name=in_flight]").fill(String(capacity.batch + 1));
  await shows(page, "#serving .answer", new RegExp(`misses the targets.*can serve ${capacity.batch} users`));
  await page.locator("[name=in_flight]").fill("");

  const target = page.locator("#serving [name=per_token_target]");
  await target.fill("1ms");
  await shows(page, "#serving .verdict", "cannot serve even one user");
  await target.fill("soon");
  await shows(page, "#serving .field-error", '"soon"');
});

test("the highest rate that a split fleet serves within a percentile, and overload", async (t) => {
  const page = await visit(t, {
    tab: "serving",
    load: "rate",
    requests_per_s: 2,
    requests: 500,
    percentile: 95,
    per_token_target: "30 tok/s",
    prefill_fleet: true,
  });
  await page.getByRole("combobox", { name: "Prefill device" }).selectOption("h200-sxm");
  const reply = await server.ask("/serving", {
    ...{ model, prefill_fleet: { hardware: "h200-sxm" }, requests_per_s: 2, requests: 500, curve: true },
    ...{ percentile: 95, first_token_seconds: 2, tokens_per_s_per_user: 30 },
  });
  const highest = format.number(reply.capacity.traffic.requests_per_s);
  await shows(page, "#serving .verdict", "H200 SXM for prefill) keep 95% of first tokens within 2 s");
  await shows(page, "#serving .verdict", `30 tokens/s or more, up to ${highest} requests a second`);
  const { p50, p95, p99 } = reply.percentiles.first_token_seconds;
  assert.deepEqual(
    await page.locator("#serving tbody tr:first-child td").allTextContents(),
    [reply.first_token_seconds, p50, p95, p99].map(format.seconds),
  );
  await shows(page, "#serving", `busy ${format.percent(reply.prefill_utilisation)} of the time`);
  assert.deepEqual(
    (await seriesOf(page, "#serving canvas[aria-label*='first token']"))["95th"].map(({ y }) => y),
    reply.curve.map(({ percentiles }) => percentiles.first_token_seconds.p95),
  );
  assert.deepEqual(await page.locator("#serving .command").allTextContents(), [
    reply.prefill_fleet.launch.command,
    reply.launch.command,
    reply.launch.router,
  ]);
  await assertPlainWords(page, "#serving");
  await assertAccessible(page, { within: "#serving" });

  await page.locator("#serving [name=requests_per_s]").fill(String(Math.ceil(3 * reply.max_requests_per_s)));
  await shows(page, "#serving .verdict", "are overloaded");
  assert.equal(await page.isVisible("#serving table"), false);
  assert.doesNotMatch(await page.innerText("#serving .tiles"), /\d m?s/);
});

test("a dropped trace shows its progress, is cancelled by the keyboard, and is replayed", async (t) => {
  const page = await visit(t, { tab: "serving", load: "trace", replicas: 2, kv_heads: 4 });
  expectErrors(page);
  await shows(page, "#serving .verdict", "Choose a trace");
  const rows = Array.from({ length: 200 }, (_, i) => `${i / 4},${100 + i},${20 + (i % 7)}`);
  const trace = ["seconds,prompt_tokens,output_tokens", ...rows].join("\n");

  const held = page.waitForRequest("**/serving/trace?*");
  await page.route("**/serving/trace?*", () => {});
  await page.route("**/simulations/*", (route) => route.fulfill({ json: { progress: 0.5 } }));
  const asked = page.waitForRequest("**/simulations/*");
  await dropFile(page, "<b>monday.csv", trace);
  await page.locator("#serving progress[value='0.5']").waitFor();
  assert.ok((await asked).url().endsWith(`/${new URL((await held).url()).searchParams.get("progress_id")}`));
  await page.getByRole("button", { name: "Cancel" }).press("Enter");
  await shows(page, "#serving .verdict", "cancelled");
  assert.ok((await held).failure());
  await page.unrouteAll();

  await page.keyboard.press("Enter");
  const reply = await server.ask(`/serving/trace?model=${model}&replicas=2&overrides.kv_heads=4`, trace);
  await shows(
    page,
    "#serving tbody tr:first-child",
    format.seconds(reply.percentiles.first_token_seconds.p99),
  );
  await shows(page, "#serving .trace", "<b>monday.csv");
  await assertPlainWords(page, "#serving");
  await press(page, "Copy as curl");
  assert.match(
    await page.inputValue("dialog textarea"),
    /serving\/trace\?.*replicas=2.*--data-binary '@.\/<b>monday.csv'/s,
  );
  await press(page, "Close");

  await dropFile(page, "notes.csv", "no,such\n1,2\n");
  await shows(page, "#serving .verdict", "notes.csv was not replayed");
  await shows(page, "#problem", "prompt_tokens,output_tokens");
});

test("a planned set-up opens in Serving with the same figures, as does a point of the frontier", async (t) => {
  const page = await visit(t, {
    ...{ model: "qwen3-30b-a3b", tab: "plan", plan_load: "rate", requests_per_s: 30, percentile: 95 },
    ...{ prices: "h200-sxm $3", weights: "fp8", engine: "sglang", max_devices: 2, pipeline_parallel: 2 },
  });
  const {
    setups: [best],
    frontier: [{ points }],
  } = await server.ask("/plan", await lastPosted(page, "/plan"));
  await shows(
    page,
    "#plan tbody tr",
    new RegExp(`${format.number(best.device_rows_measured)} published|never timed`),
  );
  await shows(page, "#plan tbody tr", /sglang.*confirmed/);
  await assertPlainWords(page, "#plan");
  await page.getByLabel(/^Command: .*H200 SXM with fp8/).click();
  await shows(page, "dialog .command", best.launch.command);
  await press(page, "Close");

  await page.getByLabel("Output price").check();
  const [line] = Object.values(await seriesOf(page, "#plan canvas"));
  assert.deepEqual(
    line.map(({ x, y }) => [x, y]),
    points.map((one) => [one.tokens_per_s_per_user, one.output_price_per_million]),
  );

  const [first, each] = (await page.locator("#plan tbody td").allInnerTexts())
    .slice(1)
    .map((text) => text.split("\n")[0]);
  await press(page, "Open in Serving");
  await shows(page, "#serving", `the first token takes ${first} and each other ${each}`);
  assert.equal(await page.inputValue("#serving [name=price]"), "$3.00");

  await page.goBack();
  await settled(page);
  const canvas = page.locator("#plan canvas");
  const position = await canvas.evaluate((element) => {
    const { x, y } = globalThis.Chart.getChart(element).getDatasetMeta(0).data.at(-1);
    return { x, y };
  });
  await canvas.click({ position });
  await shows(page, "#serving", `each other ${format.seconds(1 / points.at(-1).tokens_per_s_per_user)}`);
});
