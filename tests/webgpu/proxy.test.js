// A browser's benchmark through a proxy.
import assert from "node:assert/strict";
import { test } from "node:test";

import { SMALL, hasEnded, until } from "../api/benchmarks-helpers.js";
import { PREFIXES, behindCaddy, hasPlot, useTeamBrowser } from "../web/proxy-helpers.js";

const visit = useTeamBrowser();

for (const prefix of PREFIXES)
  test(`the printed link measures in the browser, at ${prefix || "the root"}`, async (t) => {
    const { server, link } = await behindCaddy(t, prefix);
    const page = await visit(t, link);
    await hasPlot(page);

    const start = async (body) => (await import("./js/gpu/host.js")).startInBrowser(body);
    const { id } = await page.evaluate(start, SMALL);
    const run = await until(server, `/benchmarks/${id}`, hasEnded);
    assert.equal(run.error ?? run.status, "done");
    await page.close(); // before its last poll finds the proxy gone
  });
