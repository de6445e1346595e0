// A server that others can reach: its token, other sites, its access log and its metrics.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { test } from "node:test";

import { SMALL, eventually, sharedFolder } from "./benchmarks-helpers.js";
import { binary } from "./harness.js";

const TOKEN = "0123456789abcdef+/=";
const PROFILE = JSON.stringify({ memory_gib: 24, bandwidth_gb_s: 1000, tflops: { f16: 100 } });

const PROXIES_HEADERS = [
  ...["X-Forwarded-For", "X-Forwarded-Host", "x-forwarded-proto", "Forwarded", "Via", "X-Real-IP"],
  ...["CF-Connecting-IP", "True-Client-IP", "X-Cluster-Client-IP", "Tailscale-User-Login", "Remote-User"],
  ...["X-Original-URL", "X-Envoy-External-Address", "X-Amzn-Trace-Id"],
];

const serve = (t, options) => sharedFolder(t).open(options);
const put = (server, headers) =>
  fetch(`${server.url}/api/v1/hardware/mine`, { method: "PUT", body: PROFILE, headers });

test("each way of letting others in makes a token, and prints it as a link", async (t) => {
  const seen = new Set();
  for (const [flags, link] of [
    [["--allow-host", "team.test"], /http:\/\/localhost:\d+\/#token=[0-9a-f]{32}\n/],
    [["--allow-origin", "*"], /#token=/],
    [["--public-url", "https://team.test/cost"], /https:\/\/team.test\/cost\/#token=/],
  ]) {
    const server = await serve(t, { flags });
    assert.match(server.stdout, link);
    assert.equal((await put(server)).status, 401);
    assert.equal((await put(server, { authorization: `Bearer ${server.token}` })).status, 200);
    seen.add(server.token);
  }
  assert.equal(seen.size, 3);
});

test("only calculations and reading are open without the token", async (t) => {
  const server = await serve(t, { env: { PERTOKEN_TOKEN: TOKEN } });
  assert.ok(!server.stdout.includes(TOKEN));
  const calculations =
    /^\/(estimate|sweep|shortlist|runnable|accuracy\/device|serving(\/trace)?|simulations\/.*|plan|training(\/nemo|\/layouts)?|models\/inspect)$/;
  const work = /^\/attention|\/plan$/;
  const { paths, components } = await server.ask("/openapi.json");
  for (const [path, operations] of Object.entries(paths))
    for (const [method, { security }] of Object.entries(operations)) {
      const open = calculations.test(path) || (method === "get" && !work.test(path));
      const reply = await fetch(`${server.url}/api/v1${path.replace("{id}", "1")}`, {
        method: method.toUpperCase(),
      });
      await reply.arrayBuffer();
      assert.equal(reply.status !== 401, open, `${method} ${path}`);
      assert.equal(security.length === 0, open, `${method} ${path} in the OpenAPI document`);
      if (!open) assert.match(reply.headers.get("www-authenticate"), /^Bearer/);
    }

  for (const wrong of [TOKEN.slice(0, -1), `${TOKEN}x`, TOKEN.toUpperCase(), TOKEN.padEnd(999, "x")])
    assert.equal((await put(server, { authorization: `Bearer ${wrong}` })).status, 401, wrong);
  for (const authorization of [TOKEN, `Basic ${TOKEN}`, "Bearer"])
    assert.equal((await put(server, { authorization })).status, 401, authorization);
  for (const wrong of ["", `${TOKEN}x`, `Bearer ${TOKEN}`])
    assert.equal((await put(server, { "x-pertoken-token": wrong })).status, 401, wrong);
  await server.refuses("/hardware/mine", undefined, /no stored profile/);
  const { name } = components.securitySchemes.tokenHeader;
  for (const authorization of ["Basic YTpi", "Bearer a-proxy's-own"])
    assert.equal((await put(server, { authorization, [name]: TOKEN })).status, 200, authorization);
  assert.equal((await put(server, { authorization: `bearer  ${TOKEN}` })).status, 200);
});

test("a weak token is refused at the start, and not shown", (t) => {
  for (const PERTOKEN_TOKEN of ["hunter2", "sixteen letters and some spaces"]) {
    const flags = ["serve", "--port", "0", "--data-dir", sharedFolder(t).dataDir];
    const { status, stderr } = spawnSync(binary, flags, {
      env: { PERTOKEN_TOKEN },
      encoding: "utf8",
      timeout: 30_000,
    });
    assert.equal(status, 2);
    assert.match(stderr, /PERTOKEN_TOKEN must be 16 to 256/);
    assert.ok(!stderr.includes(PERTOKEN_TOKEN));
  }
});

test("with no token, work is refused to an undeclared proxy and to another site's image", async (t) => {
  const server = await serve(t);
  assert.equal(server.token, undefined);
  assert.equal((await put(server)).status, 200);
  for (const name of PROXIES_HEADERS) {
    const reply = await put(server, { [name]: "192.0.2.1" });
    assert.equal(reply.status, 403, name);
    assert.match((await reply.json()).detail, new RegExp(`it has ${name}\\).*--public-url`));
  }
  const rawPut = async (version, headers) => {
    const socket = connect(server.port, "127.0.0.1").end(
      `PUT /api/v1/hardware/mine HTTP/${version}\r\n${headers}\r\n` +
        `Content-Length: ${PROFILE.length}\r\n\r\n${PROFILE}`,
    );
    return Number(String((await socket.toArray())[0]).split(" ")[1]);
  };
  for (const [version, headers, status] of [
    ["1.0", `Host: 127.0.0.1:${server.port}`, 403], // nginx's bare proxy_pass
    ["1.1", "Host: 192.0.2.1:8080", 403],
    ["1.1", "Host: localhost\r\nAuthorization: Basic YTpi", 403],
    ["1.1", `Host: localhost\r\n${"A: b\r\n".repeat(64)}X-Real-IP: 192.0.2.1`, 431],
    ["1.1", "Host: localhost:9000\r\nAuthorization: Bearer ", 200], // the manual's script, through ssh -L
    ["1.1", "Host: [::1]:9000\r\nX-Request-Id: 1", 200],
  ])
    assert.equal(await rawPut(version, headers), status, headers);
  assert.ok((await fetch(`${server.url}/api/v1/estimate?model=gpt2`, { headers: { via: "1.1 a" } })).ok);
  const trace = (site) =>
    fetch(`${server.url}/api/v1/attention/trace`, { headers: { "sec-fetch-site": site } });
  assert.deepEqual([(await trace("cross-site")).status, (await trace("same-origin")).status], [403, 200]);
});

test("CORS is off until an origin is allowed, and then only for that one", async (t) => {
  const preflight = (server, origin) =>
    fetch(`${server.url}/api/v1/estimate`, { method: "OPTIONS", headers: { origin } });
  const allowed = (reply) => [reply.status, reply.headers.get("access-control-allow-origin")];
  assert.deepEqual(allowed(await preflight(await serve(t), "https://wiki.test")), [403, null]);

  const server = await serve(t, { flags: ["--allow-origin", "https://wiki.test, http://notes.test:81"] });
  const reply = await preflight(server, "https://wiki.test");
  assert.deepEqual(allowed(reply), [204, "https://wiki.test"]);
  assert.match(reply.headers.get("access-control-allow-headers"), /Authorization.*X-Pertoken-Token/);
  assert.deepEqual(allowed(await put(server, { origin: "http://notes.test:81" })), [
    401,
    "http://notes.test:81",
  ]);
  for (const origin of ["http://wiki.test", "https://wiki.test.other.test", "http://notes.test"])
    assert.deepEqual(allowed(await preflight(server, origin)), [403, null]);
});

test("pages may load nothing but their own files", async (t) => {
  const policy = (await fetch((await serve(t)).url)).headers.get("content-security-policy");
  for (const part of [
    "default-src 'none'",
    "script-src 'self';",
    "base-uri 'none'",
    "frame-ancestors 'none'",
  ])
    assert.ok(policy.includes(part), part);
  assert.doesNotMatch(policy, /unsafe|\*(?!\.(hf|huggingface)\.co\b)/);
});

test("the access log has a line of JSON for each request, and never the token", async (t) => {
  const { dataDir, open } = sharedFolder(t);
  const path = join(dataDir, "access.log");
  const server = await open({ flags: ["--allow-host", "team.test", "--access-log", path] });
  await put(server, { authorization: `Bearer ${server.token}`, "x-forwarded-for": "192.0.2.1" });
  for (const rest of [`/?token=${server.token}`, `/%23token=${server.token}`, "/a%0A%22b"])
    await fetch(server.url + rest);
  const text = readFileSync(path, "utf8");
  assert.ok(!text.includes(server.token));
  const lines = text.trimEnd().split("\n").map(JSON.parse);
  assert.deepEqual(
    lines.map(({ method, path, status }) => `${method} ${path} ${status}`),
    ["PUT /api/v1/hardware/mine 200", "GET / 200", "GET / 404", 'GET /a\n"b 404'],
  );
  assert.deepEqual([lines[0].client, lines[0].forwarded_for], ["127.0.0.1", "192.0.2.1"]);

  const talker = await serve(t, { flags: ["--access-log", "-"] });
  await talker.ask("/health");
  await eventually(() => talker.stdout.includes('"path":"/api/v1/health"'));
});

test("/metrics counts requests by operation, and shows the queue", async (t) => {
  const server = await serve(t);
  for (let i = 0; i < 3; i++) await server.ask("/estimate", { model: "gpt2" });
  await server.refuses("/estimate", {}, /model/);
  await server.refuses("/made-up", undefined, /not a route/);
  await server.ask("/benchmarks", { ...SMALL, kv_len: Array(64).fill(64) });
  const text = await (await fetch(`${server.url}/metrics`)).text();
  const samples = text
    .trimEnd()
    .split("\n")
    .filter((line) => !line.startsWith("# "));
  for (const line of samples) assert.match(line, /^[a-z_]+(\{(\w+="[^"]+",?)+\})? [\d.e+-]+$/);
  for (const line of [
    'pertoken_http_requests_total{operation="estimate",status="2xx"} 3',
    'pertoken_http_requests_total{operation="estimate",status="4xx"} 1',
    'pertoken_http_requests_total{operation="other",status="4xx"} 1',
    'pertoken_http_request_duration_seconds_bucket{operation="estimate",le="+Inf"} 4',
    "pertoken_benchmarks_queued 1",
  ])
    assert.ok(samples.includes(line), line);
});
