// The dashboard behind a proxy, with the token and without it.
import assert from "node:assert/strict";
import { test } from "node:test";

import { until } from "../api/benchmarks-helpers.js";
import { assertAccessible, downloaded, expectErrors, shows } from "./harness.js";
import { PREFIXES, behindCaddy, hasPlot, useTeamBrowser } from "./proxy-helpers.js";

const visit = useTeamBrowser();

const MEMBER = { username: "team", password: "open sesame" };
const BASIC_SIGN_IN = `basicauth {\n${MEMBER.username} $2b$04$abcdefghijklmnopqrstuu/LVz6MZlItEy42I2juLihZ66HnQx/cy\n}`;

for (const [where, prefix, signIn] of [
  ["at the root", PREFIXES[0], ""],
  ["under a prefix, behind a Basic sign-in", PREFIXES[1], BASIC_SIGN_IN],
])
  test(`the printed link opens the page and runs a kernel, ${where}`, async (t) => {
    const { server, url, link } = await behindCaddy(t, prefix, signIn);
    const page = await visit(t, link, MEMBER);
    await hasPlot(page);
    assert.ok(page.url().startsWith(`${url}/`) && !page.url().includes(server.token), page.url());
    assert.ok(await page.evaluate(() => isSecureContext));

    await page.getByRole("link", { name: "Tile trace" }).click();
    await page.locator("canvas").first().waitFor();
    assert.match(String(await downloaded(page, page.locator("#download"))), /manifest\.json/);
  });

test("without the link the page calculates, and asks for the token when it is needed", async (t) => {
  const { server, url } = await behindCaddy(t, "/pertoken");
  const page = await visit(t, url);
  expectErrors(page);
  await hasPlot(page);
  const dialog = page.getByRole("dialog");
  assert.equal(await dialog.count(), 0);

  await page.selectOption("[name=scope]", "core");
  const measure = page.locator("#measure").getByRole("button", { name: "Measure", exact: true });
  await measure.click();
  await dialog.waitFor();
  await assertAccessible(page);
  await dialog.getByRole("button", { name: "Cancel" }).click();
  await shows(page, "#measure", "needs its token");
  assert.deepEqual((await server.ask("/benchmarks")).benchmarks, []);

  await measure.click();
  await dialog.getByLabel("Token").fill("not-the-token");
  await page.keyboard.press("Enter");
  await shows(page, "dialog", "That token is wrong");
  await dialog.getByLabel("Token").fill(server.token);
  await page.keyboard.press("Enter");
  await until(server, "/benchmarks", ({ benchmarks }) => benchmarks.length);
  await page.close();
});
