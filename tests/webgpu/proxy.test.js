// A browser's benchmark through a proxy.
import assert from "node:assert/strict";
import { test } from "node:test";

import { SMALL, hasEnded, until } from "../api/benchmarks-helpers.js";
import { PREFIXES, behindCaddy, hasPlot, useTeamBrowser } from "../web/proxy-helpers.js";

const visit = useTeamBrowser();

/** The first run probes the adapter, and lends the next its profile. */
let profile;

for (const prefix of PREFIXES)
  test(`the printed link measures in the browser, at ${prefix || "the root"}`, async (t) => {
    const { server, link } = await behindCaddy(t, prefix);
    if (profile) await server.ask(`/hardware/${profile.id}`, profile, "PUT");
    const page = await visit(t, link);
    await hasPlot(page);

    const start = async (body) => (await import("./js/gpu/host.js")).startInBrowser(body);
    const { id } = await page.evaluate(start, SMALL);
    const run = await until(server, `/benchmarks/${id}`, hasEnded);
    assert.equal(run.error ?? run.status, "done");
    profile = run.hardware;
  });
