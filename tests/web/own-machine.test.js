// The Your machine tab: making, changing and deleting profiles and calibrations, beside a teammate.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { useServer } from "../api/harness.js";
import { choose, downloaded, expectErrors, settled, shows, useBrowser } from "./harness.js";

const server = useServer();
const open = useBrowser();

const PROFILE = { name: "Box", memory_gib: 24, bandwidth_gb_s: 1000, tflops: { f16: 100 } };

const press = (within, name) => within.getByRole("button", { name, exact: true }).first().click();
const rowOf = (page, id) =>
  page.getByRole("row").filter({ has: page.getByRole("rowheader", { name: id, exact: true }) });
const editorOf = (page) => page.locator("#profiles textarea");

async function save(page, changes) {
  await editorOf(page).waitFor();
  await editorOf(page).fill(JSON.stringify({ ...JSON.parse(await editorOf(page).inputValue()), ...changes }));
  await press(page, "Save");
}

test("profiles and calibrations are made under ids of their own, used, renamed and deleted", async (t) => {
  const page = await open(t, `${server.url}/#hardware=rtx-3090&tab=own`);
  expectErrors(page);
  await press(page, "New, from the chosen device");
  await save(page, { memory_gib: 0 });
  await shows(page, "#profiles .error", /Memory in GiB is 0.* 0.001 to 10,?000,?000/);
  await save(page, { memory_gib: 48 });
  await shows(page, "#profiles tbody", "48 GiB");
  await press(page, "New, from the chosen device");
  await save(page, {});
  await rowOf(page, "my-rtx-3090-2").waitFor();
  const { memory_gib, source } = await server.ask("/hardware/my-rtx-3090");
  assert.deepEqual([memory_gib, source], [48, "Set by hand, starting from NVIDIA RTX 3090"]);
  await press(rowOf(page, "my-rtx-3090"), "Use");
  await press(page, "Your machine");

  const buffer = Buffer.from("\uFEFFcontext;decode_seconds\n512;0,040\n8192;0,044\n", "utf16le");
  for (const id of ["my-machine", "my-machine-2"]) {
    await page.locator("[name=timings]").setInputFiles({ name: "runs.csv", mimeType: "text/csv", buffer });
    await rowOf(page, id).waitFor();
  }
  const exported = await downloaded(page, rowOf(page, "my-machine").getByRole("button", { name: "Export" }));
  assert.deepEqual(JSON.parse(exported), await server.ask("/calibrations/my-machine"));
  await press(rowOf(page, "my-machine"), "Use");
  await shows(page, "#summary", "Forecast for my-machine");

  await press(page, "Your machine");
  await press(rowOf(page, "my-rtx-3090"), "Edit");
  await save(page, { id: "desk" });
  await shows(page, "#calibrations tbody", "desk");
  assert.equal((await server.send("/hardware/my-rtx-3090")).status, 404);
  assert.match(page.url(), /hardware=desk/);

  const asked = page.waitForEvent("dialog").then((dialog) => dialog.accept().then(() => dialog.message()));
  await press(rowOf(page, "desk"), "Delete");
  assert.match(await asked, /calibrations fitted on it \(my-machine, my-machine-2\)/);
  await shows(page, "#calibrations", "None yet");
  await settled(page);
  assert.doesNotMatch(page.url(), /desk|my-machine/);
  assert.equal(await page.isVisible("#problem"), false);
});

test("a teammate's profile or edit is overwritten only on request", async (t) => {
  const page = await open(t, `${server.url}/#hardware=t4&tab=own`);
  expectErrors(page);
  await press(page, "New, from the chosen device");
  await editorOf(page).waitFor();
  await server.ask("/hardware/my-t4", PROFILE, "PUT");
  await save(page, { name: "Mine" });
  await shows(page, "#profiles .error", "the id my-t4 is taken");
  await press(page, "Cancel");

  await press(rowOf(page, "my-t4"), "Edit");
  await editorOf(page).waitFor();
  await server.ask("/hardware/my-t4", { ...PROFILE, name: "Theirs" }, "PUT");
  await save(page, { name: "Mine" });
  await shows(page, "#profiles .error", "was changed or deleted after you opened it");
  assert.equal((await server.ask("/hardware/my-t4")).name, "Theirs");
  await press(page, "Overwrite");
  await shows(page, "#profiles tbody", "Mine");
});

test("a row's buttons stay in sight beside long names", async (t) => {
  const id = "webgpu-nvidia-geforce-rtx-4090-laptop-gpu-0123456789abcdef";
  await server.ask(`/hardware/${id}`, { ...PROFILE, name: id.repeat(2).replaceAll("-", "") }, "PUT");
  const timings = "context,decode_seconds\n512,0.02\n8192,0.022\n";
  await server.ask("/calibrations", {
    id: id.replaceAll("-", "_"),
    model: "llama-3.1-8b",
    hardware: id,
    engine: "llama.cpp",
    timings,
  });
  const page = await open(t, `${server.url}/#tab=own`, { viewport: { width: 1280, height: 900 } });
  for (const list of ["#calibrations", "#profiles"]) {
    await shows(page, `${list} tbody`, id);
    assert.equal(await page.$eval(`${list} .scroller`, (one) => one.scrollWidth - one.clientWidth), 0);
  }
});

test("a measured GPU's memory is asked for before any verdict rests on it", async (t) => {
  const { hardware } = JSON.parse(readFileSync(new URL("../data/runs/version-1.json", import.meta.url))).run;
  await server.ask(`/hardware/${hardware.id}`, hardware, "PUT");
  const page = await open(t, `${server.url}/#hardware=${hardware.id}`);
  await shows(page, "#link-notices", "memory is not known");
  await choose(page, "hardware", "llvmpipe");
  await page.getByLabel("Memory in GiB").fill("32");
  await press(page, "Use it");
  await shows(page, "#summary .verdict", /fits on .*llvmpipe/);
  assert.equal((await server.ask(`/hardware/${hardware.id}`)).memory_gib, 32);
});
