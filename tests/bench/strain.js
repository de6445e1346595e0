// The server at its limits, on loopback: the most work that it accepts, bursts of large bodies, a crowd of silent
// connections, a locked database, and a stop in the midst of it all.
// Usage: node tests/bench/strain.js [PART]..., on an idle Linux machine. It exits with 1 if a goal is missed.
//
// On two virtual cores of an AMD EPYC, the largest calculations took 2 to 5 s of CPU. Bursts of 48 malformed
// bodies of 4 MB peaked at 750 MiB, /health took 0.6 s behind 600 silent connections, and the stop took 0.8
// s.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { LONG, start } from "../api/benchmarks-helpers.js";
import { EIGHT_FORMATS, UNCACHED, madeUpDevices, variedModel } from "../api/work-helpers.js";
import { mebibytes, report, withServer } from "./load-helpers.js";

/** @typedef {import("../api/harness.js").Server} Server */

/** @param {() => Promise<unknown>} work */
async function secondsOf(work) {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

/** @param {Server} server */
const metricsOf = async (server) => (await fetch(`${server.url}/metrics`)).text();

/** @param {Server} server */
const cpuSeconds = async (server) =>
  Number(/^process_cpu_seconds_total (.*)/m.exec(await metricsOf(server))[1]);

const [WIDE, DEEP] = [variedModel(1024, 500, 4), variedModel(1024, 256)];
const MIXES = ["q3_k_m", "q4_k_m", "q5_k_m", "iq3_xs", "iq3_m", "q2_k", "iq2_m", "q4_k_s"];
const CROWDED = { max_devices: 64, users: 2 ** 24, per_token_seconds: 1000, engine: "llama.cpp" };
const DIVISIBLE = 2 ** 10 * 3 ** 2 * 5 * 7;
const sweep = (field, points, detail) => ({ field, from: 1000, to: 1e6, points, detail });

/** Each has a route, a largest size, and a request of any size up to that. */
const HARDEST = {
  "a real model": [
    "/plan",
    256,
    (n) => ({ model: "gemma-4-e2b", ...CROWDED, hardware: madeUpDevices(n), weights: EIGHT_FORMATS }),
  ],
  "256 kinds of block": [
    "/plan",
    256,
    (n) => ({ model: DEEP, ...CROWDED, hardware: madeUpDevices(n), weights: "bf16" }),
  ],
  "mixed formats": [
    "/plan",
    64,
    (n) => ({ model: variedModel(128, 16), ...CROWDED, hardware: madeUpDevices(n), weights: MIXES }),
  ],
  "128 stages": [
    "/shortlist",
    16,
    (n) => ({
      model: WIDE,
      pipeline_parallel: 128,
      hardware: madeUpDevices(n),
      weights: EIGHT_FORMATS.slice(0, 5),
    }),
  ],
  "every total": ["/sweep", 4096, (n) => ({ model: WIDE, sweep: sweep("batch", n, "full"), format: "csv" })],
  "no cache": [
    "/sweep",
    4096,
    (n) => ({ model: "deepseek-v3", ...UNCACHED, sweep: sweep("context", n, "full") }),
  ],
  "a new model at each point": ["/sweep", 4096, (n) => ({ model: DEEP, sweep: sweep("overrides.vocab", n) })],
  "a curve with no cache": ["/serving", 1, () => ({ model: WIDE, ...UNCACHED, curve: true, capacity: true })],
  "an explanation": [
    "/estimate",
    1,
    () => ({ model: WIDE, ...UNCACHED, explain: true, flash_attention: false }),
  ],
  "a curve": [
    "/training",
    1,
    () => ({ model: WIDE, sequence: 2 ** 28, pipeline_parallel: 128, curve: true }),
  ],
  "remedies for 500 kinds of block": [
    "/training",
    1,
    () => ({
      model: WIDE,
      sequence: 2 ** 28,
      devices: DIVISIBLE,
      global_batch: 2 ** 24 - 1,
      mfu: 0.4,
      hardware: "t4",
    }),
  ],
  "remedies when nothing fits": [
    "/training",
    1,
    () => ({ model: "deepseek-v3", sequence: 2 ** 28, hardware: "t4" }),
  ],
  "a count with many divisors": [
    "/training/layouts",
    1,
    () => ({
      model: "deepseek-v3",
      sequence: 2 ** 20,
      devices: DIVISIBLE,
      global_batch: DIVISIBLE,
      limit: 50,
    }),
  ],
  "layouts of 256 kinds of block": [
    "/training/layouts",
    1024,
    (n) => ({ model: variedModel(n, Math.min(n, 256)), sequence: 2 ** 17, devices: DIVISIBLE, limit: 50 }),
  ],
  "a deadline for a real model": [
    "/training/layouts",
    1,
    () => ({ model: "deepseek-v3", sequence: 2 ** 17, days: 10, total_tokens: 15e12, limit: 50 }),
  ],
  "a deadline for 500 kinds of block": [
    "/training/layouts",
    1024,
    (n) => ({
      model: variedModel(n, Math.min(n, 500), 4),
      sequence: 2 ** 17,
      days: 1,
      total_tokens: 1e12,
      limit: 50,
    }),
  ],
  "every measured run": ["/training/accuracy", 1, () => undefined],
};

/** Shrinks each request by a twentieth until it is accepted. */
async function work(server) {
  for (const [name, [route, most, request]] of Object.entries(HARDEST))
    for (let size = most; size >= 1; size = Math.floor(0.95 * size)) {
      const before = await cpuSeconds(server);
      const reply = await server.send(route, request(size));
      const text = await reply.text();
      if (/units of work/.test(text)) continue;
      const seconds = (await cpuSeconds(server)) - before;
      report(reply.ok && seconds < 8, `${route}, ${name}, size ${size}: ${seconds.toFixed(1)} s of CPU`);
      break;
    }
}

const filled = (item, bytes) => item.repeat(Math.floor(bytes / item.length));

/** Each has a route, a body, and how many are sent at once. */
const BURSTS = {
  "malformed 4 MB": () => ["/estimate", `[${filled("0,", 4e6)}`, 48],
  "4 MB of unknown fields": () => ["/estimate", `{${filled('"":"",', 4e6)}"a":0}`, 48],
  "64 KB": () => ["/estimate", `[${filled("0,", 64e3)}0]`, 400],
  "sweeps as CSV": () => [
    "/sweep",
    { model: "gpt2", sweep: sweep("context", 4096, "full"), format: "csv" },
    16,
  ],
  "models of 4,096 blocks": () => ["/estimate", { model: variedModel(1024, 4, 4) }, 400],
  "16 MB files": () => ["/models/inspect", `{"a":[${filled("0,", 16e6)}0]}`, 8],
  "64 MB files": () => ["/models/inspect", Buffer.alloc(64e6, "GGUF"), 8],
};

async function memory() {
  for (const [name, make] of Object.entries(BURSTS))
    await withServer(async (server) => {
      const [route, body, count] = make();
      const send = () => server.send(route, body).then((reply) => reply.arrayBuffer());
      for (let round = 0; round < 3; round++) await Promise.allSettled(Array.from({ length: count }, send));
      await sleep(1500);
      const [peak, left] = ["VmHWM", "VmRSS"].map((field) => mebibytes(server, field));
      report(
        peak < 1300 && left < 100,
        `bursts of ${name}: ${peak.toFixed(0)} MiB at the peak, ${left.toFixed(0)} MiB after`,
      );
    });
}

/** @param {Server} server */
async function silentSockets(server, count) {
  const sockets = Array.from({ length: count }, () =>
    connect(server.port, "127.0.0.1").on("error", () => {}),
  );
  await Promise.all(sockets.map((socket) => once(socket, "connect")));
  return () => sockets.forEach((socket) => socket.destroy());
}

async function crowd(server) {
  const leave = await silentSockets(server, 600);
  const seconds = await secondsOf(() => server.ask("/health"));
  report(seconds < 1, `/health behind 600 silent connections: ${seconds.toFixed(2)} s`);
  leave();
}

/** @param {Server} server */
async function outsideReader(server) {
  const reader = spawn("sqlite3", [join(server.dataDir, "pertoken.db")]);
  reader.stdin.write(".timeout 5000\nBEGIN; SELECT count(*) FROM runs;\n");
  await once(reader.stdout, "data");
  return () => reader.stdin.end();
}

const putProfile = (server) =>
  server.send("/hardware/mine", { memory_gib: 8, bandwidth_gb_s: 100, tflops: { f16: 10 } }, "PUT");

async function lock(server) {
  const release = await outsideReader(server);
  const writes = [putProfile(server), putProfile(server)];
  await sleep(200);
  const seconds = await secondsOf(() => Promise.all([server.ask("/benchmarks"), metricsOf(server)]));
  report(seconds < 0.1, `runs and metrics, while two writes wait for a reader: ${seconds.toFixed(3)} s`);
  await Promise.all(writes);
  release();
}

async function stop(server) {
  await start(server, LONG);
  const release = await outsideReader(server);
  const leave = await silentSockets(server, 100);
  const [route, , request] = HARDEST["a real model"];
  const pending = Promise.allSettled([
    putProfile(server),
    ...[1, 2, 3].map(() => server.send(route, request(100))),
  ]);
  await sleep(300);
  const seconds = await secondsOf(() => server.process.kill("SIGTERM") && server.exited);
  report(seconds < 2, `a stop amid plans, a benchmark, a lock and idle connections: ${seconds.toFixed(2)} s`);
  await pending;
  release();
  leave();
}

const asked = process.argv.slice(2);
for (const part of [work, memory, crowd, lock, stop])
  if (!asked.length || asked.includes(part.name)) await (part === memory ? memory() : withServer(part));
