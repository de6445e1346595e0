// Devices and Cost give one answer: each kind of result is opened, and its figures are compared.
import assert from "node:assert/strict";
import { test } from "node:test";

import { useServer } from "../api/harness.js";
import { downloaded, settled, shows, useBrowser } from "./harness.js";

const server = useServer();
const open = useBrowser();

const LARGE = { tab: "devices", model: "llama-3.1-70b", candidates: "rtx-5090,l4" };
const linkTo = (settings) => `${server.url}/#${new URLSearchParams(settings)}`;
const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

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
