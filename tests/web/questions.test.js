// The views agree with each other: each uses what the panel shows, and opening a result changes no question.
import assert from "node:assert/strict";
import { test } from "node:test";

import * as format from "../../web/js/format.js";
import { useServer } from "../api/harness.js";
import {
  choose,
  downloaded,
  expectErrors,
  goToTab,
  lastPosted,
  seriesOf,
  settled,
  shows,
  useBrowser,
} from "./harness.js";

const server = useServer();
const open = useBrowser();

const visit = (t, settings) => open.link(t, `${server.url}/#${new URLSearchParams({ v: 2, ...settings })}`);
const press = (page, name) => page.getByRole("button", { name }).first().click();
const settingsIn = (page) => Object.fromEntries(new URLSearchParams(new URL(page.url()).hash.slice(1)));

const PLAN = { tab: "plan", model: "llama-3.1-70b", users: 200, prices: "h100-sxm $2.50;l40s $0.90" };

/** The rows of a saved CSV, by heading. These have no comma within a cell. */
async function csvIn(page, selector) {
  await settled(page);
  const text = String(
    await downloaded(page, page.locator(selector).getByText("CSV", { exact: true }).first()),
  );
  const [names, ...rows] = text
    .trim()
    .split("\r\n")
    .map((line) => line.split(/,(?=(?:[^"]*"[^"]*")*[^"]*$)/));
  return rows.map((row) => Object.fromEntries(names.map((name, index) => [name, row[index]])));
}

test("a view is sent no setting that the panel hides, so none of those can stop it", async (t) => {
  const odd = { tensor_parallel: 3, context: "2k", batch: 2, kv: "fp8", engine: "sglang", max_sequences: 64 };
  const views = [
    [{ tab: "plan", prices: "l40s", users: 5 }, "/plan", ["kv", "engine", "max_sequences"]],
    [{ tab: "training" }, "/training", []],
    [{ tab: "accuracy" }, "/accuracy/device", ["kv", "engine"]],
    [{ tab: "measure" }, null, ["batch", "kv"]],
    [
      { tab: "serving", in_flight: 5, tensor_parallel: 2 },
      "/serving",
      ["kv", "tensor_parallel", "engine", "max_sequences"],
    ],
  ];
  for (const [view, route, used] of views) {
    const settings = { ...odd, ...view };
    const page = await visit(t, settings);
    const shown = await page.$$eval("aside [name]", (all) =>
      all.filter((one) => !one.closest("[hidden]")).map(({ name }) => name),
    );
    assert.deepEqual(
      shown.filter((name) => name in odd),
      used,
      view.tab,
    );
    assert.equal(await page.locator("#link-notices:visible, #problem:visible").count(), 0, view.tab);
    await shows(page, "#unused", "context 2k");
    if (!route) continue;
    const sent = await lastPosted(page, route);
    const taken = Object.keys(odd).filter(
      (name) => sent[name] === (name === "context" ? 2048 : settings[name]),
    );
    assert.deepEqual(new Set(taken), new Set(used), view.tab);
  }
});

test("every set-up of a plan opens with its own figures, and the plan is then as it was", async (t) => {
  const page = await visit(t, { ...PLAN, context: "4k", hardware: "rtx-4090", max_devices: 4 });
  const [address, question, listed] = [
    settingsIn(page),
    await lastPosted(page, "/plan"),
    await page.innerText("#plan"),
  ];
  const { setups } = await server.ask("/plan", question);
  assert.ok(setups.length > 3 && setups.some((one) => one.prefill_fleet));
  for (const [index, { devices, prefill_fleet, hardware_name, fleet }] of setups.entries()) {
    const [first, each] = [fleet.first_token_seconds, fleet.per_token_seconds].map(format.seconds);
    const opener = page.getByRole("button", { name: "Open in Serving" }).nth(index);
    assert.match(await opener.locator("xpath=ancestor::tr").innerText(), new RegExp(`${first}\\s+${each}`));
    await opener.press("Enter");
    await settled(page);
    const verdict = await page.innerText("#serving .verdict");
    const decoding = devices - (prefill_fleet?.devices ?? 0);
    for (const part of [
      "200 users",
      `${decoding} × ${hardware_name}`,
      `${each} a token and ${first}`,
      "keeps",
    ])
      assert.ok(verdict.includes(part), `"${verdict}" lacks "${part}"`);
    assert.equal(await page.evaluate(() => scrollY), 0);
    await (index % 2 ? goToTab(page, "Plan") : press(page, "Back to Plan"));
    await settled(page);
    assert.deepEqual(settingsIn(page), address);
  }
  assert.equal(await page.innerText("#plan"), listed);
});

test("an open result outlasts a reload, and the user may keep it or what they typed into it", async (t) => {
  const page = await visit(t, { ...PLAN, prices: "h200-sxm 3" });
  await press(page, "Open in Serving");
  await page.locator("[name=prompt_tokens]").fill("2k");
  await goToTab(page, "Cost");
  const opened = page.url();
  await open.link(t, opened);
  await shows(page, "#summary .verdict", "H200");
  await press(page, "Back to Plan");
  assert.deepEqual(settingsIn(page), {
    ...PLAN,
    v: "2",
    users: "200",
    prices: "h200-sxm 3",
    prompt_tokens: "2k",
  });

  await open.link(t, opened);
  await press(page, "Keep these settings");
  assert.equal(await page.isVisible("#visit"), false);
  await goToTab(page, "Training");
  await shows(page, "#training .verdict", "H200");
});

test("a point of the frontier is reached and opened by the keyboard", async (t) => {
  const page = await visit(t, { ...PLAN, prices: "h200-sxm" });
  const [line] = Object.values(await seriesOf(page, "#plan canvas"));
  for (const key of ["ArrowRight", "ArrowRight"]) await page.locator("#plan canvas").press(key);
  const said = await page.textContent("#plan [aria-live]");
  const { x } = line.find(({ note }) => said.includes(note));
  await page.keyboard.press("Enter");
  await shows(page, "#serving .verdict", `${format.seconds(1 / x)} a token`);
});

test("a price is read however it is written, and a bad one is marked in its own row", async (t) => {
  const page = await visit(t, { tab: "plan", model: "gpt2", prompt_tokens: 64, users: "1k" });
  expectErrors(page);
  await choose(page, "prices", "l40s");
  await page.keyboard.type("2,50");
  await choose(page, "prices", "h100 sxm");
  await shows(page, "#plan .notice", "until there is a price for NVIDIA H100 SXM");
  const box = page.getByLabel("NVIDIA H100 SXM: price");
  for (const [text, amount] of Object.entries({
    "$3.10/hr": 3.1,
    "1,250": 1250,
    "0,125 per hour": 0.125,
    "eur 1.234,50": 1234.5,
    "0,9 €": 0.9,
  })) {
    await box.fill(text);
    await settled(page);
    const { prices, users } = await lastPosted(page, "/plan");
    assert.deepEqual([prices, users], [{ l40s: 2.5, "h100-sxm": amount }, 1000], text);
  }
  await shows(page, "#plan .verdict", /€\d+\.\d0 an hour/);

  await page.getByLabel("NVIDIA L40S: price").fill("€2");
  for (const text of ["cheap", "2/min", "1.2.3", "$2", "9999999999"]) {
    await box.fill(text);
    await settled(page);
    assert.deepEqual(
      await page.$$eval("[aria-invalid=true]", (all) => all.map(({ name }) => name)),
      ["prices.h100-sxm"],
      text,
    );
  }
});

test("a pin is edited in place, and then the scenario that was there comes back", async (t) => {
  const page = await visit(t, { tab: "compare", hardware: "l40s", "pin1.model": "qwen3-8b" });
  await press(page, /^Edit Qwen3/);
  await page.getByLabel("Batch", { exact: true }).fill("4");
  assert.equal(Object.keys(await seriesOf(page, "#compare canvas")).length, 1);
  await press(page, "Done");
  assert.equal(new URL(page.url()).hash, "#v=2&hardware=l40s&tab=compare&pin1.model=qwen3-8b&pin1.batch=4");
});

test("what the pins share is in Compare's table, and every export names its settings", async (t) => {
  const shared = { weights: "int4", batch: "4" };
  const pin = Object.fromEntries(Object.entries(shared).map(([key, value]) => [`pin1.${key}`, value]));
  const page = await visit(t, {
    ...shared,
    ...pin,
    tab: "compare",
    "pin1.model": "llama-3.1-405b",
    kv_heads: 4,
  });
  await shows(page, "#compare p", /All have batch 4, int4/);
  const [large, small] = await csvIn(page, "#compare .card-head");
  assert.deepEqual([large.fits, large.per_token_seconds, small["overrides.kv_heads"]], ["false", "", "4"]);
  const about = (row, ...names) => names.map((name) => row[name]);
  for (const row of [large, small, (await csvIn(page, "#compare .plot")).at(-1)])
    assert.deepEqual(about(row, "weights", "batch", "hardware"), ["int4", "4", "h100-sxm"]);

  for (const [view, selector, columns] of [
    [shared, "#ops .toolbar, #ops .card-head", { ...shared, engine: "vllm", context: "1280" }],
    [
      { tab: "serving", replicas: 2, weights: "fp8" },
      "#serving .plots:visible",
      { replicas: "2", weights: "fp8" },
    ],
    [{ tab: "plan", prices: "l40s 1", users: 7 }, "#plan .card-head", { users: "7", "prices.l40s": "1" }],
    [{ tab: "training", training_tensor: 2 }, "#conventions", { devices: "64", tensor_parallel: "2" }],
  ]) {
    await visit(t, view);
    const row = (await csvIn(page, selector)).at(-1);
    assert.deepEqual(about(row, "model", ...Object.keys(columns)), [
      "llama-3.1-8b",
      ...Object.values(columns),
    ]);
  }
});

test("a refusal is in the page's words, and fades every figure but no field", async (t) => {
  for (const [tab, name, text, words] of [
    ["cost", "memory_fraction", "7", "Memory fraction is 7"],
    ["devices", "batch", "none", 'Batch is "none"'],
    ["compare", "batch", "0", "Batch is 0"],
    ["serving", "per_token_target", "0", "a time from 1 µs to"],
    ["plan", "users", "many", 'Users at once is "many"'],
    ["training", "total_tokens", "0", "from 1 to"],
  ]) {
    const page = await visit(t, { tab, prices: "l40s", memory_fraction: 0.9 });
    expectErrors(page);
    await page.$$eval("aside details", (all) => all.forEach((one) => (one.open = true)));
    await page.locator(`[name=${name}]:visible`).first().fill(text);
    await shows(page, "#problem", words);
    assert.doesNotMatch(await page.innerText("#problem"), /[a-z]_[a-z]|\de[+-]\d|\/api/);
    const wrong = await page.$$eval(
      "[data-follows-estimate] :is(.verdict, strong, td, canvas, input)",
      (all) => {
        const isFaded = (one) =>
          Boolean(one) && (getComputedStyle(one).opacity < 1 || isFaded(one.parentElement));
        return all
          .filter(
            (one) =>
              one.checkVisibility() && !one.closest(".segments") && isFaded(one) === one.matches("input"),
          )
          .map((one) => one.outerHTML);
      },
    );
    assert.deepEqual(wrong, [], tab);
  }
  const page = await visit(t, { hardware: "h1000", engine: "vlm" });
  await shows(page, "#link-notices", "The Device menu lists them");
  assert.doesNotMatch(await page.innerText("#link-notices"), /GET|\/api/);
});

test("Training has a split of its own, which a link of version 1 gives it from the side panel's", async (t) => {
  const link =
    "tensor_parallel=2&pipeline_parallel=2&weights=int4&memory_fraction=0.8&flash_attention=false&trained=lora";
  const page = await open.link(t, `${server.url}/#v=1&${link}&prices=l40s+0.9,h100-sxm+2`);
  await goToTab(page, "Training");
  await settled(page);
  const run = await lastPosted(page, "/training");
  for (const [name, value] of new URLSearchParams(link)) assert.equal(String(run[name]), value, name);
  await page.locator("[name=training_tensor]").fill("8");
  await goToTab(page, "Cost");
  await shows(page, "#summary", "each of 4");
  assert.equal(await page.inputValue("[name='prices.h100-sxm']"), "2");
});

test("what runs here is asked of the machine on screen, and the keyboard keeps its place", async (t) => {
  const page = await visit(t, { tab: "devices", candidates: "rtx-5090", formats: "q4_k_m" });
  await page
    .getByRole("button", { name: /^Open NVIDIA RTX 5090/ })
    .first()
    .press("Enter");
  await settled(page);
  await page.getByText("What else runs here?").press("Enter");
  await shows(page, "#runnable .verdict", "RTX 5090");
  assert.equal(await page.evaluate(() => document.activeElement.id), "answer");
});

test("each view names the true cause of what cannot be had", async (t) => {
  const plan = { tab: "plan", model: "llama-3.1-70b", prices: "rtx-4090", max_devices: 1 };
  for (const [settings, selector, words] of [
    [
      { tab: "compare", hardware: "rtx-4090", context: 512, prompt_tokens: "96k" },
      "#compare .notice",
      "whole request",
    ],
    [{ ...plan, weights: "bf16" }, "#plan .answer", "lacks the memory"],
    [{ ...plan, weights: "fp8", engine: "llama.cpp" }, "#plan", /can run Llama.*cannot load/],
    [{ ...plan, model: "gpt2", engine: "ideal" }, "#plan tbody", "a best case"],
    [{ tab: "plan", prices: "l40s", per_token_target: 30 }, "#link-notices", "Give 30 a unit"],
    [{ tab: "serving", batch: "many" }, "#link-notices", "“Batch” was left out"],
    [
      { v: 1, tab: "serving", per_token_target: 2, memory_fraction: "0,8" },
      "#serving .verdict",
      "within 2 s a token",
    ],
  ]) {
    const page = await visit(t, settings);
    expectErrors(page);
    await shows(page, selector, words);
  }
});
