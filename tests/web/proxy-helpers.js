// The dashboard as a team gets it: through a real Caddy with the shipped Caddyfile, over HTTPS, behind a token.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { delimiter, join } from "node:path";

import { eventually, sharedFolder } from "../api/benchmarks-helpers.js";
import { root } from "../api/harness.js";
import { useBrowser } from "./harness.js";

/** A browser that finds the team's host, and trusts its certificate. */
export function useTeamBrowser() {
  const open = useBrowser(["--enable-unsafe-webgpu", "--host-resolver-rules=MAP team.test 127.0.0.1"]);
  return (t, url, httpCredentials) => open(t, url, { ignoreHTTPSErrors: true, httpCredentials });
}

export const PREFIXES = ["", "/tools/pertoken"];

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
`;

/**
 * @param {import("node:test").TestContext} t
 * @param {string} prefix
 * @param {string} [directives] Caddy's, to add to the site
 */
export async function behindCaddy(t, prefix, directives = "") {
  const host = `team.test:${await freePort()}`;
  const url = `https://${host}${prefix}`;
  let stopCaddy = () => {};
  t.after(() => stopCaddy()); // before its folder goes
  const { dataDir, open: serve } = sharedFolder(t);
  const server = await serve({ flags: ["--public-url", url] });
  const shipped = readFileSync(join(root, "Caddyfile"), "utf8");
  writeFileSync(join(dataDir, "Caddyfile"), CONFINED + shipped.replace(/}\s*$/, () => `${directives}\n}\n`));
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

export const hasPlot = (page) =>
  page.waitForFunction(
    () => globalThis.Chart?.getChart(document.querySelector("#decode canvas"))?.data.datasets.length,
  );
