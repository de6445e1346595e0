// What the benchmark tests share.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, before } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { Server, binary, temporaryFolder } from "./harness.js";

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

/** Tests share the cores, so by default their timings are taken as they come. */
export const UNFUSSY = { max_disturbance: 1e6 };

export const start = async (server, body) =>
  `/benchmarks/${(await server.ask("/benchmarks", { ...UNFUSSY, ...body })).id}`;

export async function measure(server, body) {
  const run = await until(server, await start(server, body), hasEnded);
  assert.equal(run.status, "done", run.error);
  return run;
}

/** This CPU's profile. A probe takes seconds of every core, so one is kept beside each build of the program. */
export async function probedProfile() {
  const path = join(dirname(binary), "probed-cpu.json");
  if (!existsSync(path) || statSync(path).mtimeMs < statSync(binary).mtimeMs) {
    const server = await new Server().start();
    const { hardware } = await measure(server, SMALL).finally(() => server.stop());
    const draft = `${path}.${process.pid}`; // another test file may be reading it
    writeFileSync(draft, JSON.stringify(hardware));
    renameSync(draft, path);
  }
  return JSON.parse(readFileSync(path, "utf8"));
}

/** Spares a server its probe, for a test that is about something else. */
export async function lendProfile(server) {
  const profile = await probedProfile();
  await server.ask(`/hardware/${profile.id}`, profile, "PUT");
  return server;
}

/** One server for a whole test file, with this CPU's profile. */
export function useProbedServer() {
  const server = new Server();
  before(async () => lendProfile(await server.start()));
  after(() => server.stop());
  return server;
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
  const openProbed = async (options) => lendProfile(await open(options));
  return { dataDir, open, openProbed };
}
