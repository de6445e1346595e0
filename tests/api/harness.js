// Starts the built program on a free loopback port. PERTOKEN names the binary; build/pertoken by default.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before } from "node:test";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const binary = process.env.PERTOKEN ?? join(root, "build/pertoken");

// No test may reach the real Hub, or see a real token.
Object.assign(process.env, { HF_HUB_OFFLINE: "1", HF_TOKEN: "" });

export const temporaryFolder = () => mkdtempSync(join(tmpdir(), "pertoken-test-"));
export const preset = (id) => JSON.parse(readFileSync(join(root, "models", `${id}.json`), "utf8"));

export function assertNear(got, wanted, tolerance = 1e-12, what = "") {
  assert.ok(Math.abs(got - wanted) <= tolerance * Math.abs(wanted), `${what} is ${got}, not ${wanted}`);
}

export class Server {
  /** Without `dataDir`, the server gets a folder of its own, removed when it stops. */
  async start({ flags = [], env = {}, dataDir, program = binary, uid, port = 0 } = {}) {
    this.ownFolder = dataDir ? null : temporaryFolder();
    this.dataDir = dataDir ?? this.ownFolder;
    this.process = spawn(program, ["serve", "--port", port, "--data-dir", this.dataDir, ...flags], {
      env: { ...process.env, PERTOKEN_TOKEN: "", ...env },
      uid,
    });
    this.stderr = "";
    this.process.stderr.on("data", (text) => (this.stderr += text));
    this.exited = once(this.process, "exit");
    const [line] = await Promise.race([once(this.process.stdout, "data"), this.exited]);
    this.stdout = String(line);
    this.process.stdout.on("data", (text) => (this.stdout += text));
    this.token = env.PERTOKEN_TOKEN || /#token=(\w+)/.exec(this.stdout)?.[1];
    this.port = Number(/:(\d+) /.exec(String(line))?.[1]);
    assert.ok(this.port, `the server did not start: ${this.stderr}`);
    this.url = `http://127.0.0.1:${this.port}`;
    return this;
  }

  /** Fails unless the server ends cleanly, which is how a sanitizer's report fails the suite. */
  async stop(signal = "SIGINT") {
    this.process.kill(signal);
    const [status] = await this.exited;
    if (this.ownFolder) rmSync(this.ownFolder, { recursive: true });
    if (signal !== "SIGKILL") assert.equal(status, 0, this.stderr);
  }

  /** Bytes, strings and forms are sent as they are, anything else as JSON. */
  send(route, body, method = body === undefined ? "GET" : "POST") {
    const raw =
      body === undefined ||
      typeof body === "string" ||
      body instanceof Uint8Array ||
      body instanceof FormData;
    const headers = this.token ? { authorization: `Bearer ${this.token}` } : {};
    return fetch(`${this.url}/api/v1${route}`, { method, headers, body: raw ? body : JSON.stringify(body) });
  }

  async ask(route, body, method) {
    const reply = await this.send(route, body, method);
    const text = await reply.text();
    assert.ok(reply.ok, `${route}: ${reply.status} ${text}`);
    return text ? JSON.parse(text) : null;
  }

  /** Expects a 4xx problem whose detail matches `cause`, and returns its status. */
  async refuses(route, body, cause, method) {
    const reply = await this.send(route, body, method);
    const problem = await reply.json();
    assert.ok(reply.status >= 400 && reply.status < 500, `${route}: status ${reply.status}`);
    assert.equal(reply.headers.get("content-type"), "application/problem+json");
    assert.match(problem.detail, cause);
    return reply.status;
  }
}

/** One server for a whole test file. */
export function useServer(options) {
  const server = new Server();
  before(() => server.start(options));
  after(() => server.stop());
  return server;
}
