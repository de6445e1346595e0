// The simulator's speed: drawn requests through a server, and long traces through the command line.
// Usage: node tests/bench/traffic.js
//
// It needs GNU time. On a virtual core of an AMD EPYC, 10,000 drawn requests took 21 to 64 ms. A trace of a
// million took 2.7 s and 110 MiB in Azure's layout, or 3.9 s and 257 MiB in Mooncake's.
import { spawnSync } from "node:child_process";
import { appendFileSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { binary, Server, temporaryFolder } from "../api/harness.js";
import { LAYOUTS, madeUp } from "../api/traffic-files.js";

const DRAWN_GOAL_MS = 100;
const TRACE_GOAL_SECONDS = 10;
const TRACE_REQUESTS = [250_000, 500_000, 1_000_000];

const wide = { model: "deepseek-v3", hardware: "gb200", data_parallel_attention: true, draft_tokens: 2 };
const SET_UPS = {
  "Llama 3.1 8B, one H100": { model: "llama-3.1-8b" },
  "The same with a full cache": { model: "llama-3.1-8b", prompt_tokens: 8000, output_tokens: 2000 },
  "Llama 3.1 70B, 8 replicas": { model: "llama-3.1-70b", tensor_parallel: 4, replicas: 8 },
  "DeepSeek-V3, 16 ranks, MTP": { ...wide, tensor_parallel: 16, expert_parallel: 16 },
  "The same with 3 prefill workers": {
    ...{ ...wide, tensor_parallel: 16, expert_parallel: 16 },
    prefill_fleet: { replicas: 3, tensor_parallel: 8, expert_parallel: 8, data_parallel_attention: true },
  },
};

/** @param {Server} server */
function cpuMilliseconds(server) {
  const [user, system] = readFileSync(`/proc/${server.process.pid}/stat`, "utf8").split(" ").slice(13, 15);
  return 10 * (Number(user) + Number(system));
}

/**
 * The median time of a few tries, and the server's mean time on a core.
 * @param {Server} server
 * @param {object} fields
 */
async function milliseconds(server, fields) {
  const TRIES = 9;
  const times = [];
  const before = cpuMilliseconds(server);
  for (let i = 0; i < TRIES; i++) {
    const start = performance.now();
    await server.ask("/serving", fields);
    times.push(performance.now() - start);
  }
  const median = times.sort((a, b) => a - b)[TRIES >> 1];
  return { ms: Math.round(median), "CPU ms": Math.round((cpuMilliseconds(server) - before) / TRIES) };
}

async function timeDrawn() {
  const server = await new Server().start();
  const rows = {};
  for (const [name, setUp] of Object.entries(SET_UPS)) {
    const fields = { ...setUp, length_spread: 0.5, requests: 10_000 };
    const { max_requests_per_s: most } = await server.ask("/serving", { ...fields, requests_per_s: 1e9 });
    const loaded = { ...fields, requests_per_s: 0.9 * most };
    const { per_token_seconds: each } = await server.ask("/serving", loaded);
    const search = await milliseconds(server, { ...loaded, per_token_seconds: each, percentile: 95 });
    rows[name] = {
      ...(await milliseconds(server, loaded)),
      "CPU ms with the highest rate": search["CPU ms"],
    };
  }
  await server.stop();
  console.log(`10,000 requests at 90% of capacity; the goal is ${DRAWN_GOAL_MS} ms`);
  console.table(rows);
  return Object.values(rows).every(({ ms }) => ms <= DRAWN_GOAL_MS);
}

/**
 * @param {string} path
 * @param {string} layout
 * @param {number} count
 */
function writeTrace(path, layout, count) {
  const { header, row } = LAYOUTS[layout];
  let text = "";
  writeFileSync(path, header);
  for (const request of madeUp(count, 40)) {
    text += row(request);
    if (text.length < 1e6) continue;
    appendFileSync(path, text);
    text = "";
  }
  appendFileSync(path, text);
}

/**
 * GNU time reports the peak of memory.
 * @param {string} folder
 * @param {string} path
 */
function playTrace(folder, path) {
  const command = [
    binary,
    "serving",
    "llama-3.1-8b",
    "--replicas",
    "4",
    "--trace",
    path,
    "--data-dir",
    folder,
  ];
  const { stdout, stderr, status, error } = spawnSync("time", ["-f", "%e %U %S %M", ...command, "--json"], {
    encoding: "utf8",
  });
  if (status !== 0 || JSON.parse(stdout).overloaded) throw error ?? new Error(stderr);
  const [seconds, user, system, kib] = stderr.trim().split("\n").at(-1).split(" ").map(Number);
  return { seconds, "CPU seconds": Number((user + system).toFixed(2)), "peak MiB": Math.round(kib / 1024) };
}

function timeTraces() {
  const folder = temporaryFolder();
  const path = join(folder, "trace");
  const rows = [];
  try {
    for (const layout of ["azure", "mooncake"])
      for (const requests of TRACE_REQUESTS) {
        writeTrace(path, layout, requests);
        rows.push({ layout, requests, "file MiB": statSync(path).size >> 20, ...playTrace(folder, path) });
      }
  } finally {
    rmSync(folder, { recursive: true });
  }
  console.log(`Traces, read and played on 4 replicas; the goal is ${TRACE_GOAL_SECONDS} s for a million`);
  console.table(rows);
  return rows.every(({ seconds }) => seconds <= TRACE_GOAL_SECONDS);
}

const met = [await timeDrawn(), timeTraces()];
process.exitCode = met.every(Boolean) ? 0 : 1;
