// The dashboard as a team gets it: through a real Caddy with the shipped Caddyfile, over HTTPS, behind a token.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { delimiter, join } from "node:path";
import { test } from "node:test";

import { SMALL, eventually, hasEnded, sharedFolder, until } from "../api/benchmarks-helpers.js";
import { root } from "../api/harness.js";
import { assertAccessible, downloaded, expectErrors, shows, useBrowser } from "./harness.js";

const open = useBrowser(["--enable-unsafe-webgpu", "--host-resolver-rules=MAP team.test 127.0.0.1"]);
const visit = (t, url) => open(t, url, { ignoreHTTPSErrors: true });

async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

/** Keeps Caddy to one loopback port, and its certificate out of the system's trust. */
const CONFINED = `{
  admin off
  default_bind 127.0.0.1
  auto_https disable_redirects
  skip_install_trust
}
import "${join(root, "Caddyfile")}"
`;

async function behindCaddy(t, prefix) {
  const host = `team.test:${await freePort()}`;
  const url = `https://${host}${prefix}`;
  let stopCaddy = () => {};
  t.after(() => stopCaddy()); // before its folder goes
  const { dataDir, open: serve } = sharedFolder(t);
  const server = await serve({ flags: ["--public-url", url] });
  writeFileSync(join(dataDir, "Caddyfile"), CONFINED);
  const caddy = spawn("caddy", ["run"], {
    cwd: dataDir,
    env: {
      PATH: [join(root, ".deps/caddy/usr/bin"), process.env.PATH].join(delimiter),
      HOME: dataDir,
      PERTOKEN_HOST: host,
      PERTOKEN_PREFIX: prefix,
      PERTOKEN_UPSTREAM: `127.0.0.1:${server.port}`,
    },
  });
  const exited = once(caddy, "exit");
  stopCaddy = () => caddy.kill("SIGKILL") && exited;
  let log = "";
  caddy.stderr.on("data", (text) => (log += text));
  await Promise.race([
    eventually(() => caddy.exitCode !== null || log.includes("certificate obtained successfully")),
    exited,
  ]);
  assert.equal(caddy.exitCode, null, log);
  return { server, url, link: /https:\S+#token=\w+/.exec(server.stdout)[0] };
}

const hasPlot = (page) =>
  page.waitForFunction(
    () => globalThis.Chart?.getChart(document.querySelector("#decode canvas"))?.data.datasets.length,
  );

for (const prefix of ["", "/tools/pertoken"])
  test(`the printed link measures in the browser, at ${prefix || "the root"}`, async (t) => {
    const { server, url, link } = await behindCaddy(t, prefix);
    const page = await visit(t, link);
    await hasPlot(page);
    assert.ok(page.url().startsWith(`${url}/`) && !page.url().includes(server.token), page.url());
    assert.ok(await page.evaluate(() => isSecureContext));

    const start = async (body) => (await import("./js/gpu/host.js")).startInBrowser(body);
    const { id } = await page.evaluate(start, SMALL);
    const run = await until(server, `/benchmarks/${id}`, hasEnded);
    assert.equal(run.error ?? run.status, "done");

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
