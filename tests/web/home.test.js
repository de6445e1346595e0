// Home machines: a host beside the card, unlike cards, and what would run where a model does not fit.
import assert from "node:assert/strict";
import { test } from "node:test";

import { assertNear, useServer } from "../api/harness.js";
import { assertAccessible, choose, seriesOf, settled, shows, useBrowser } from "./harness.js";

const server = useServer();
const open = useBrowser();

const host = "desktop-ddr5-6000";
const HOME = { model: "gpt-oss-120b", hardware: "rtx-4090" };

const linkTo = (settings) => `${server.url}/#${new URLSearchParams(settings)}`;
const press = (within, name) => within.getByRole("button", { name, exact: true }).first().click();
const shownFields = (page) =>
  page.$$eval(".machine input", (inputs) =>
    inputs.filter((input) => !input.closest("[hidden]")).map(({ name }) => name),
  );

/** What the page posts to a route after an action. */
async function posted(page, route, action) {
  const isIt = (request) => request.method() === "POST" && request.url().endsWith(route);
  const [request] = await Promise.all([page.waitForRequest(isIt), action()]);
  return request.postDataJSON();
}

/** Clicks, and expects the Cost tab to give the speed that stood in `offer`. */
async function assertOpensAlike(page, offer, button = offer) {
  const [, speed] = /([\d.]+) tokens\/s/.exec(await offer.innerText());
  await button.click();
  await settled(page);
  assert.match(await page.innerText("#summary .verdict"), new RegExp(`fits .* ${speed} tokens a second`));
}

test("a model that does not fit shows no speed, and one click moves its experts to a host", async (t) => {
  const page = await open.link(t, linkTo(HOME));
  await shows(page, "#summary .verdict", "does not fit");
  assert.deepEqual((await page.locator("#summary .tiles strong").allTextContents()).slice(1), [
    "–",
    "–",
    "–",
  ]);
  assert.equal(await page.isVisible("#offload"), false);
  await assertOpensAlike(page, page.getByRole("button", { name: /of system memory/ }));
  await shows(page, "#memory tbody", "Desktop, DDR5-6000");

  const host_memory_gib = Number(await page.inputValue("[name=host_memory_gib]"));
  const { offload, decode } = await server.ask("/estimate", { ...HOME, host, host_memory_gib });
  const chosen = offload.cpu_moe_layers;
  assert.equal(await page.getAttribute("[name=cpu_moe_layers]", "placeholder"), `auto: ${chosen}`);
  const { Host, Link, GPU, Total } = await seriesOf(page, "#decode canvas");
  assertNear(Host[0].y + Link[0].y + GPU[0].y, Total[0].y, 1e-9);
  await shows(page, "#decode", "pushes weights off the GPU");

  const moved = await seriesOf(page, "#offload canvas");
  assertNear(moved.Fits.find(({ x }) => x === chosen).y, 1 / decode.seconds);
  assert.deepEqual([moved.Chosen[0].x, moved["Does not fit"][0].x], [chosen, 0]);
  await page.getByLabel("Weights and cache").check();
  assert.ok("KV cache" in (await seriesOf(page, "#decode canvas")));
});

test("a setting is shown and sent only where it counts", async (t) => {
  const placed = {
    ...HOME,
    host,
    other_gpus: "rtx-3060,rtx-3060",
    tensor_split: "200,100,100",
    cpu_moe_layers: 30,
  };
  const page = await open.link(t, linkTo({ ...placed, tab: "compare", "pin1.model": "gpt2" }));
  await shows(page, "#compare tbody", /RTX 4090 \+ NVIDIA RTX 3060 \+ .* · Desktop.*--n-cpu-moe 30/);
  const machineIn = (body) =>
    Object.fromEntries(Object.keys(placed).flatMap((key) => (key in body ? [[key, body[key]]] : [])));
  async function sentAfter(action) {
    await settled(page);
    return machineIn(await posted(page, "/estimate", action));
  }

  assert.deepEqual(await sentAfter(() => choose(page, "hardware", "strix halo")), {
    ...HOME,
    hardware: "strix-halo",
  });
  assert.deepEqual(await shownFields(page), ["hardware"]);
  assert.deepEqual(await sentAfter(() => choose(page, "hardware", "no gpu")), {
    ...HOME,
    hardware: "none",
    host,
  });
  await press(page, "Training");
  await shows(page, "#training .verdict", "on an accelerator");
  await press(page, "Compare");
  assert.deepEqual(await sentAfter(() => choose(page, "hardware", "rtx 4090")), {
    ...placed,
    other_gpus: ["rtx-3060", "rtx-3060"],
    tensor_split: [200, 100, 100],
  });
  await choose(page, "model", "llama 3.1 8b");
  assert.deepEqual(await shownFields(page), [
    "hardware",
    "host",
    "host_memory_gib",
    "gpu_layers",
    "other_gpus",
    "tensor_split",
  ]);
});

test("a remedy in Devices and a set-up in Plan open with the same figures", async (t) => {
  const page = await open.link(
    t,
    linkTo({ ...HOME, other_gpus: "rtx-3090", tab: "devices", candidates: "rtx-3060" }),
  );
  await assertOpensAlike(page, page.locator("#shortlist").getByRole("button", { name: /of system memory/ }));

  await page.goto(
    linkTo({ ...HOME, host, cpu_moe_layers: 2, tab: "plan", per_token_target: "", first_token_target: "" }),
  );
  const row = page.locator("#plan tbody tr").filter({ hasText: "and its host" }).first();
  await row.waitFor();
  const [first, each] = (await row.locator("td").allTextContents()).slice(1);
  await row.getByText("Open").click();
  await shows(page, "#serving", `the first token takes ${first} and each other ${each}`);
});

test("a published timing is plotted only with its own placement, on a like host", async (t) => {
  const timed = { model: "qwen3-next-80b-a3b", hardware: "rtx-4070", weights: "q4_k_m", host, from: 32 };
  const page = await open.link(t, linkTo({ ...timed, cpu_moe_layers: 48 }));
  const published = async () => (await seriesOf(page, "#decode canvas")).Published?.map(({ y }) => y);
  assert.deepEqual(await published(), [0.029674]);
  await choose(page, "host", "desktop ddr4-3600");
  assert.equal(await published(), undefined);
});

test("a host of one's own is stored, used, calibrated on and deleted", async (t) => {
  const page = await open.link(
    t,
    linkTo({ hardware: "rtx-4090", weights: "q4_k_m", gpu_layers: 20, tab: "own" }),
  );
  await press(page, "New host");
  const profile = {
    id: "attic",
    name: "<b>Attic</b>",
    class: "cpu",
    memory_gib: 48,
    bandwidth_gb_s: 70,
    cores: 6,
  };
  await page.locator("#profiles textarea").fill(JSON.stringify(profile));
  await press(page, "Save");
  await press(page.locator("#profiles"), "Use");
  await shows(page, "#memory tbody", "host <b>Attic</b>");
  await shows(page, "#offload", "With your settings, the host holds 13 layers");

  await press(page, "Your machine");
  const file = {
    name: "runs.csv",
    mimeType: "text/csv",
    buffer: Buffer.from("context,decode_seconds\n512,0.008\n"),
  };
  const sent = await posted(page, "/calibrations", () => page.locator("[name=timings]").setInputFiles(file));
  assert.deepEqual([sent.host, sent.gpu_layers], ["attic", undefined]);
  await shows(page, "#calibrations tbody", "my-machine");
  page.once("dialog", (dialog) => dialog.accept());
  await press(page.locator("#profiles"), "Delete");
  await shows(page, "#profiles", "None yet");
  assert.doesNotMatch(page.url(), /attic/);
});

test("this machine is taken only on request, and a model that runs on it opens with the same speed", async (t) => {
  const page = await open.link(t, linkTo({ other_gpus: "t4", tab: "own" }));
  await press(page, "What runs here?");
  await shows(page, "#runnable .verdict", "presets run on NVIDIA H100 SXM + NVIDIA T4");
  await settled(page);
  const { scenario, cpu } = await server.ask("/machine");
  const sent = await posted(page, "/runnable", () => press(page, "Use this machine"));
  assert.deepEqual(
    [sent.hardware, sent.host, sent.other_gpus],
    [scenario.hardware, scenario.host, scenario.other_gpus],
  );
  await shows(page, "#runnable .found", cpu);
  await settled(page);
  await assertAccessible(page);
  const row = page.locator("#runnable tbody tr").filter({ hasText: "Qwen3 0.6B" });
  await assertOpensAlike(page, row, row.getByRole("button").first());
});

test("behind a proxy no machine is offered, and the list is for the chosen one", async (t) => {
  const extraHTTPHeaders = { "x-forwarded-for": "192.0.2.7" };
  const page = await open(t, linkTo({ ...HOME, host, tab: "devices", question: "models" }), {
    extraHTTPHeaders,
  });
  await shows(page, "#runnable tbody tr", /gpt-oss 120B.*GPU and host/);
  assert.equal(await page.getByRole("button", { name: "Use this machine" }).count(), 0);
});
