// The server as a program and as an HTTP peer.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { connect } from "node:net";
import { test } from "node:test";

import { eventually, sharedFolder } from "./benchmarks-helpers.js";
import { binary, useServer } from "./harness.js";

const server = useServer({ flags: ["--allow-host", "team.test"] });

async function statusWith(headers) {
  const [reply] = await once(request(`${server.url}/api/v1/health`, { headers }).end(), "response");
  reply.resume();
  return reply.statusCode;
}

async function rawExchange(text) {
  const socket = connect(server.port, "127.0.0.1").end(text);
  return Buffer.concat(await socket.toArray()).toString();
}

const runWith = (...args) => spawnSync(binary, args, { encoding: "utf8", timeout: 20_000 });

test("the page and its library are embedded", async () => {
  assert.match(await (await fetch(server.url)).text(), /<title>pertoken/);
  const library = await fetch(`${server.url}/vendor/chart.js`);
  assert.match(library.headers.get("content-type"), /javascript/);
  assert.match(await library.text(), /Chart\.js v4/);
  assert.equal((await fetch(`${server.url}/../CMakeLists.txt`)).status, 404);
});

test("only known host names and the server's own origin are answered", async () => {
  for (const host of ["localhost:9000", "127.0.0.1", "[::1]:8080", "TEAM.test"])
    assert.equal(await statusWith({ host }), 200, host);
  for (const host of ["other.test", "localhost.other.test", "127.0.0.1.other.test"])
    assert.equal(await statusWith({ host }), 403, host);
  for (const origin of [server.url, "https://team.test"])
    assert.equal(await statusWith({ origin }), 200, origin);
  for (const origin of ["http://other.test", "null", "http://127.0.0.1:1"])
    assert.equal(await statusWith({ origin }), 403, origin);
});

test("a wrong route or method says what would be right", async () => {
  assert.equal(await server.refuses("/estimat", {}, /nearest is \/api\/v1\/estimate/), 404);
  const reply = await server.send("/models/inspect");
  assert.equal(reply.status, 405);
  assert.equal(reply.headers.get("allow"), "POST");
});

test("HEAD has the headers and no body", async () => {
  const text = await rawExchange(
    "HEAD /api/v1/health HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n",
  );
  assert.match(text, /^HTTP\/1.1 200[^]*Content-Length: [1-9][^]*\r\n\r\n$/);
});

test("bodies may be chunked, but not cut or oversized", async () => {
  const head = "POST /api/v1/estimate HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n";
  const chunks = '9\r\n{"model":\r\n7\r\n"gpt2"}\r\n0\r\n\r\n';
  assert.match(
    await rawExchange(`${head}Transfer-Encoding: chunked\r\n\r\n${chunks}`),
    /"parameters":124439808/,
  );
  assert.match(
    await rawExchange(`${head}Content-Length: 99\r\n\r\n{"model":"gpt2"}`),
    /^HTTP\/1.1 400[^]*broke off/,
  );
  assert.equal(await server.refuses("/estimate", " ".repeat(5 << 20), /limit of 4 MiB/), 413);
});

test("GET takes the same fields as POST", async () => {
  assert.deepEqual(
    await server.ask("/estimate?model=llama-3.1-8b&batch=4&kv_cache=false&overrides.kv_heads=1"),
    await server.ask("/estimate", {
      model: "llama-3.1-8b",
      batch: 4,
      kv_cache: false,
      overrides: { kv_heads: 1 },
    }),
  );
  await server.refuses("/estimate?model=gpt2%00x", undefined, /zero byte/);
  await server.refuses("/estimate?model=%FF%22%0A", undefined, /model "\uFFFD"\n" is not a preset/);
});

test("mistakes on the command line are explained", () => {
  const folder = ["--data-dir", `${server.dataDir}/second`];
  for (const [args, status, cause] of [
    [["serv"], 2, /nearest is "serve"/],
    [["serve", "--prot", "1"], 2, /nearest is --port/],
    [["serve", "--port"], 2, /needs a value/],
    [["serve", "--port=eighty"], 2, /--port is "eighty"; it must be a whole number/],
    [["serve", "--listen", "localhost", ...folder], 2, /IPv4 address/],
    [["serve", "--hub-url", "https://a.test; script-src *"], 2, /--hub-url/],
    [["serve", "--public-url", "team.test"], 2, /--public-url/],
    [["serve", "--allow-origin", "https://a.test/path"], 2, /--allow-origin/],
    [["serve", "--access-log", server.dataDir, ...folder], 1, /cannot write the access log/],
    [["serve", "--data-dir", binary], 1, /cannot use the data folder/],
    [["serve", "--port", String(server.port), ...folder], 1, /already in use.*--port/],
  ]) {
    const result = runWith(...args);
    assert.match(result.stderr, cause);
    assert.equal(result.status, status, result.stderr);
  }
  assert.match(runWith("--help").stdout, /--data-dir/);
});

async function openSockets(t, count, text) {
  const sockets = Array.from({ length: count }, () => connect(server.port, "127.0.0.1"));
  t.after(() => sockets.forEach((socket) => socket.destroy()));
  await Promise.all(sockets.map((socket) => once(socket, "connect")));
  for (const socket of sockets) socket.on("error", () => {}).write(text);
  return sockets;
}

test("idle and slow connections keep nobody else waiting", async (t) => {
  const held = [
    ...(await openSockets(t, 100, "")),
    ...(await openSockets(t, 100, "POST /api/v1/estimate HTTP/1.1\r\nContent-Length: 99\r\n\r\n{")),
  ];
  let dropped = 0;
  for (const socket of held) socket.resume().on("close", () => dropped++);
  assert.equal((await server.ask("/estimate", { model: "gpt2" })).memory.fits, true);
  assert.equal(dropped, 0, "the answer waited for one of them to time out");
});

for (const [what, start] of [
  ["heads", "GET /api/v1/health HTTP/1.1\r\nX: "],
  ["bodies", "POST /api/v1/estimate HTTP/1.1\r\nContent-Length: 9999\r\n\r\n{"],
])
  test(`silent connections and dribbling ${what} make way when they hold every thread`, async (t) => {
    const dribbling = await openSockets(t, 300, start);
    const silent = await openSockets(t, 300, "");
    const drip = setInterval(() => dribbling.forEach((socket) => socket.writable && socket.write(" ")), 100);
    t.after(() => clearInterval(drip));
    // One that lasts until its time limit is told so; one that makes way is not.
    const told = [];
    for (const socket of [...dribbling, ...silent]) socket.on("data", (bytes) => told.push(String(bytes)));
    const reply = await rawExchange("GET /api/v1/health HTTP/1.1\r\nHost: localhost\r\n\r\n");
    assert.match(reply, /^HTTP\/1.1 200/);
    // Not any one in particular: those that are left once there is room again may stay.
    await eventually(() => dribbling.some((socket) => socket.closed));
    assert.deepEqual(told, []);
  });

test("a URL or headers past their limit are refused for that", async () => {
  const ask = (query, headers = "") =>
    rawExchange(`GET /api/v1/health?q=${query} HTTP/1.1\r\nConnection: close\r\n${headers}\r\n`);
  const long = (bytes) => "a".repeat(bytes);
  assert.match(await ask(long(16_000)), /^HTTP\/1.1 200/);
  for (const [reply, status, cause] of [
    [await ask(long(16_384)), 414, /the URL has 16401 bytes.*limit of 16 KiB.*POST/],
    [await ask("", `Cookie: ${long(16_384)}\r\n`), 431, /the headers 16405.*limit of 16 KiB/],
    [await ask("", "A: b\r\n".repeat(70)), 431, /limit of 63 headers/],
    [await rawExchange(`GET /?${long(65_530)}`), 400, /over their limit of 16 KiB/],
    [await rawExchange("GET / HTTP/3.0\r\n\r\n"), 505, /not valid HTTP/],
  ]) {
    assert.match(reply, new RegExp(`^HTTP/1.1 ${status}[^]*application/problem\\+json`));
    assert.match(JSON.parse(reply.split("\r\n\r\n")[1]).detail, cause);
  }
});

for (const [what, count, most] of [
  ["bytes", 5, () => Buffer.alloc(60 << 20)],
  ["values", 2, () => "0,".repeat(7 << 20)],
  ["strings", 2, () => '"":"",'.repeat(7 << 19)],
])
  test(`uploads in progress have a limit in ${what} together, which spares small requests`, async (t) => {
    const head = `POST /api/v1/models/inspect HTTP/1.1\r\nContent-Length: ${64 << 20}\r\n\r\n`;
    const sockets = await openSockets(t, count, head);
    const large = JSON.stringify({ model: "gpt2" }).padEnd(1 << 20);
    await eventually(async () => (await server.send("/estimate", large)).ok); // earlier uploads are let go
    const part = most();
    for (const socket of sockets) socket.write(part);
    const [reply] = await Promise.race(sockets.map((socket) => once(socket, "data")));
    assert.match(String(reply), /^HTTP\/1.1 429[^]*Retry-After[^]*limit of 1 GiB/);
    assert.equal((await server.ask("/estimate", { model: "gpt2" })).memory.fits, true);
  });

const onLinux = { skip: process.platform !== "linux" && "needs /proc" };

test("the memory that refused bodies took is given back", onLinux, async (t) => {
  const own = await sharedFolder(t).open();
  const about = (file) => readFileSync(`/proc/${own.process.pid}/${file}`, "utf8");
  if (/lib[at]san/.test(about("maps"))) return t.skip("a sanitizer keeps a heap of its own");
  const mebibytes = (field) => new RegExp(`${field}:\\s*(\\d+)`).exec(about("status"))[1] / 1024;
  const dense = `{"model":[${"0,".repeat(1 << 19)}`;
  const before = mebibytes("VmRSS");
  await Promise.all([
    own.refuses("/estimate", dense, /not valid JSON/),
    own.refuses("/sweep", `${dense}0],"made_up":1}`, /not a field/),
    own.refuses("/models/inspect", `${dense}0]}`, /model_type/),
  ]);
  assert.ok(mebibytes("VmHWM") > before + 40, "they were never parsed");
  assert.ok(mebibytes("VmRSS") < before + 16, `${mebibytes("VmRSS")} MiB, from ${before}`);
});
