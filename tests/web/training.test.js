import assert from "node:assert/strict";
import { test } from "node:test";

import { useServer } from "../api/harness.js";
import { dropFile, expectErrors, plotted, shows, useBrowser } from "./harness.js";

const server = useServer();
const open = useBrowser();

test("a measured speed gives an MFU under each convention, beside the plot", async (t) => {
  const page = await open.link(t, `${server.url}/#tab=training&devices=8`);
  await page.getByLabel("Tokens a second, in all").fill("60k");
  const { conventions } = await server.ask("/training", {
    model: "llama-3.1-8b",
    sequence: 8192,
    devices: 8,
    tokens_per_s: 60000,
  });
  await shows(
    page,
    "#training tr:has-text('The full square')",
    `${(100 * conventions.full.mfu).toFixed(1)}%`,
  );
  const [exact] = await plotted(page, "#training canvas");
  assert.equal(exact.data.find(({ x }) => x === 8192).y, conventions.causal.flops_per_token);
  await shows(page, "#training .verdict", `Your run's MFU is ${(100 * conventions.causal.mfu).toFixed(1)}%`);

  expectErrors(page);
  await page.getByLabel("or time for a step").fill("fast");
  await shows(page, "#training .field-error", '"fast"');
});

test("a dropped encoder opens in Training", async (t) => {
  const page = await open.link(t, server.url);
  await shows(page, "#model", "8.03B");
  await dropFile(page, "config.json", JSON.stringify({ model_type: "bert", hidden_size: 768 }));
  await shows(page, "#model", "12 layers");
  await shows(page, "#training", "Each token");
  await page.locator("#problem").waitFor({ state: "hidden" });
});
