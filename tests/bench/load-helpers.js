// What the benchmarks of the server share.
import { readFileSync } from "node:fs";

import { Server } from "../api/harness.js";

export function report(holds, text) {
  console.log(`${holds ? "ok    " : "MISSED"} ${text}`);
  if (!holds) process.exitCode = 1;
}

export const mebibytes = (server, field) =>
  new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${server.process.pid}/status`, "utf8"))[1] /
  1024;

export async function withServer(work) {
  const server = await new Server().start();
  return work(server).finally(() => server.stop());
}

/** @param {Server} server */
export async function cpuSeconds(server) {
  const metrics = await (await fetch(`${server.url}/metrics`)).text();
  return Number(/^process_cpu_seconds_total (.*)/m.exec(metrics)?.[1]);
}
