// Whole steps in Chromium's own WebGPU. C lays out the same tiny models as for the native host, and checks every node.
import assert from "node:assert/strict";
import { test } from "node:test";

import { useServer } from "../api/harness.js";
import { useBrowser } from "../web/harness.js";
import { runPiped } from "./piped.js";

const server = useServer();
const open = useBrowser();

test("every node of a step matches the reference in a browser", async (t) => {
  await runPiped(t, await open(t, server.url), "steps");
});
