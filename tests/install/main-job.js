// Usage: node tests/install/main-job.js COMMAND...
// Runs a command that serves pertoken on loopback, does what a newcomer would, and stops it with SIGTERM.
// HEALTH_CHECK is a shell command that takes --port, and must tell whether the server is up.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

import { measure, SMALL, workersOf } from "../api/benchmarks-helpers.js";

async function portOf(child) {
  for await (const line of createInterface(child.stdout)) {
    const port = /http:\/\/[\w.]+:(\d+)/.exec(line)?.[1];
    if (port) return port;
  }
  assert.fail("the server did not start");
}

/** buildah answers SIGTERM with SIGKILL, where Docker passes it to the container's first process. */
const withinBuildah = (pid) =>
  readFileSync(`/proc/${pid}/cmdline`, "utf8").startsWith("buildah")
    ? withinBuildah(workersOf({ process: { pid } })[0])
    : pid;

async function doMainJob(origin) {
  const headers = { Authorization: `Bearer ${process.env.PERTOKEN_TOKEN}` };
  const get = async (path, body) => {
    const reply = await fetch(origin + path, {
      headers,
      method: body ? "POST" : "GET",
      body: JSON.stringify(body),
    });
    const text = await reply.text();
    assert.ok(reply.ok, `${path}: ${reply.status} ${text}`);
    return text;
  };
  const server = { ask: async (route, body) => JSON.parse(await get(`/api/v1${route}`, body)) };

  assert.match(await get("/"), /<title>.*pertoken/);
  assert.match(await get("/vendor/chart.js"), /Chart\.js/);
  const { model, memory } = await server.ask("/estimate", { model: "llama-3.1-8b", hardware: "rtx-4090" });
  assert.deepEqual([model.parameters, memory.fits], [8_030_261_248, true]);
  for (const backend of ["cpu", "webgpu"]) {
    const { hardware, results } = await measure(server, { ...SMALL, backend });
    assert.ok(results[0].median_seconds > 0 && results[0].max_abs_error < 1e-2);
    console.log(`  attention is right on ${backend}: ${hardware.name}`);
  }
}

const [program, ...flags] = process.argv.slice(2);
const child = spawn(program, flags, { stdio: ["ignore", "pipe", "inherit"] });
const exited = once(child, "exit");
const port = await portOf(child);
const health = () => spawnSync("bash", ["-c", `${process.env.HEALTH_CHECK} --port ${port}`]).status;
try {
  assert.equal(health(), 0, "the health check fails");
  await doMainJob(`http://127.0.0.1:${port}`);
} finally {
  process.kill(withinBuildah(child.pid), "SIGTERM");
}
assert.deepEqual(await exited, [0, null], "SIGTERM did not stop it cleanly");
assert.equal(health(), 1, "the health check passes with no server");
