// Races pertoken's WebGPU kernels against onnxruntime-web's GroupQueryAttention, in one browser on one adapter.
// Usage: npm ci in this folder, then node compare.js [ROUNDS]. PERTOKEN and CHROMIUM name the programs.
// Exits with 1 if a goal is missed.
//
// Both are timed by the GPU's timestamps, with their tensors already there, and checked in float64. The peer
// updates its cache in place and reads it warm. It runs with subgroups and without, and its fastest right
// answer counts.
//
// SwiftShader is slow to start a workgroup, so on a software adapter pertoken uses fewer, longer ones, and
// part of its lead comes from that. The peer's prefill is wrong there with subgroups, so its time is the one
// without.
import { fileURLToPath } from "node:url";

import { hasEnded, until } from "../../api/benchmarks-helpers.js";
import { Server } from "../../api/harness.js";
import { launch } from "../../web/harness.js";

const HEADS = { q_heads: 32, kv_heads: 8, head_dim: 128 };
const CASES = [
  { name: "decode, 2,048 keys", shape: { ...HEADS, q_len: 1, kv_len: 2048 }, goal: 3 },
  { name: "causal prefill, 256 tokens", shape: { ...HEADS, q_len: 256, kv_len: 256 }, goal: 1.5 },
];
const PEER_TOLERANCE = 1e-3;

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const milliseconds = (seconds) => `${(1e3 * seconds).toPrecision(4)} ms`;

/** The server verifies the output, as for any benchmark. */
async function timeOurs(browser, server, shape) {
  const page = await browser.newPage();
  await page.goto(server.url);
  const { id } = await page.evaluate(
    async (body) => (await import("./js/gpu/host.js")).startInBrowser(body),
    { ...shape, kv: "f32" },
  );
  const { error, results, hardware } = await until(server, `/benchmarks/${id}`, hasEnded);
  await page.close();
  if (error) throw new Error(error);
  const [{ median_seconds, max_abs_error, method }] = results;
  const adapter = hardware.name + (hardware.measured.software ? " (software)" : "");
  return { seconds: median_seconds, error: max_abs_error, method: `${method}, on ${adapter}` };
}

/** The peer's page is this folder, served from the disk under a loopback name so that it has WebGPU. */
async function timePeer(browser, server, shape, subgroups) {
  const page = await browser.newPage();
  await page.route("**/*", (route) => {
    const { pathname } = new URL(route.request().url());
    if (pathname === "/") return route.fulfill({ contentType: "text/html", body: "" });
    return route.fulfill({ path: fileURLToPath(new URL(`.${pathname}`, import.meta.url)) });
  });
  await page.goto(server.url);
  const result = await page.evaluate(
    async (given) => (await import("./peer.js")).timePeer(...given),
    [shape, subgroups],
  );
  await page.close();
  const method = `${result.version}, ${result.dispatches} dispatches, subgroups ${subgroups ? "offered" : "hidden"}`;
  return { seconds: median(result.samples), error: result.error, method };
}

function report(who, { seconds, error, method }) {
  const verdict = error <= PEER_TOLERANCE ? "" : " WRONG, not counted";
  console.log(
    `  ${who.padEnd(16)}${milliseconds(seconds).padStart(10)}  error ${error.toExponential(1)}${verdict}; ${method}`,
  );
}

/** The peer runs with subgroups and without, and its fastest right answer counts. */
async function race(browser, server, shape) {
  const ours = await timeOurs(browser, server, shape);
  report("pertoken", ours);
  const right = [];
  for (const subgroups of [true, false]) {
    const peer = await timePeer(browser, server, shape, subgroups);
    report("onnxruntime-web", peer);
    if (peer.error <= PEER_TOLERANCE) right.push(peer.seconds);
  }
  if (!right.length) throw new Error("onnxruntime-web gave no right answer to compare with");
  return Math.min(...right) / ours.seconds;
}

const rounds = Number(process.argv[2] ?? 3);
if (!Number.isInteger(rounds) || rounds < 1 || rounds > 99) {
  console.error("Usage: node compare.js [ROUNDS], with 1 to 99 rounds");
  process.exit(2);
}
const server = await new Server().start();
let browser;
try {
  browser = await launch();
  console.log(`Chromium ${browser.version()}`);
  for (const { name, shape, goal } of CASES) {
    console.log(name);
    const ratios = [];
    while (ratios.length < rounds) ratios.push(await race(browser, server, shape));
    const met = median(ratios) >= goal;
    console.log(
      `  ${median(ratios).toFixed(2)} times as fast; the goal of ${goal} is ${met ? "met" : "MISSED"}`,
    );
    if (!met) process.exitCode = 1;
  }
} finally {
  await Promise.all([browser?.close(), server.stop()]);
}
