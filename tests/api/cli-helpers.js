// Running the command line as a person would.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";

import { newcomersFolder } from "./docs-helpers.js";
import { binary } from "./harness.js";

/** A shell in a newcomer's folder, which is also where the data folder goes. */
export function shell(t) {
  const cwd = newcomersFolder(t);
  const env = { ...process.env, PERTOKEN: binary, XDG_DATA_HOME: cwd, TERM: "xterm", NO_COLOR: "" };
  const start = (line) => {
    const child = spawn("bash", ["-c", line.replace(/^pertoken /, 'exec "$PERTOKEN" ')], {
      cwd,
      env,
      stdio: ["ignore", "pipe", "pipe"],
    });
    const texts = { stdout: "", stderr: "" };
    for (const name in texts) child[name].setEncoding("utf8").on("data", (text) => (texts[name] += text));
    return { child, ended: once(child, "close").then(([status, signal]) => ({ status, signal, ...texts })) };
  };
  const run = (line) => start(line).ended;
  const text = async (line) => {
    const { status, stdout, stderr } = await run(line);
    assert.equal(status, 0, `${line}: ${stderr}`);
    return stdout;
  };
  return { cwd, start, run, text, json: async (line) => JSON.parse(await text(`${line} --json`)) };
}
