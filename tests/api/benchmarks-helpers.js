// What the benchmark tests share.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { Server, temporaryFolder } from "./harness.js";

export const SMALL = { q_heads: 4, kv_heads: 2, head_dim: 32, kv_len: [64] };

/** Long enough to be caught running. */
export const LONG = { ...SMALL, kv_len: Array(64).fill(64) };

export const hasEnded = ({ status }) => status !== "queued" && status !== "running";

/** Calls `look` until its result satisfies `holds`. */
export async function eventually(look, holds = Boolean) {
  for (const deadline = Date.now() + 180_000; Date.now() < deadline; await sleep(50)) {
    const seen = await look();
    if (holds(seen)) return seen;
  }
  assert.fail(`${look} never came to ${holds}`);
}

export const until = (server, route, holds) => eventually(() => server.ask(route), holds);

export const start = async (server, body) => `/benchmarks/${(await server.ask("/benchmarks", body)).id}`;

export async function measure(server, body) {
  const run = await until(server, await start(server, body), hasEnded);
  assert.equal(run.status, "done", run.error);
  return run;
}

export const hasResults = ({ results }) => results.length > 0;

export function workersOf({ process: { pid } }) {
  const tasks = `/proc/${pid}/task`;
  const text = existsSync(tasks)
    ? readdirSync(tasks).map((task) => readFileSync(join(tasks, task, "children"), "utf8"))
    : [execFileSync("sh", ["-c", `pgrep -P ${pid} || true`], { encoding: "utf8" })];
  return (text.join(" ").match(/\d+/g) ?? []).map(Number);
}

/** Starts servers on one folder. Any left running are stopped before the folder goes. */
export function sharedFolder(t) {
  const dataDir = temporaryFolder();
  const servers = [];
  t.after(async () => {
    for (const one of servers) if (one.process.exitCode === null && !one.process.signalCode) await one.stop();
    rmSync(dataDir, { recursive: true });
  });
  const open = async (options) =>
    servers[servers.push(await new Server().start({ dataDir, ...options })) - 1];
  return { dataDir, open };
}
