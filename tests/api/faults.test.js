// Kills, a full disk, and a data folder that is locked, read-only, damaged or old.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, copyFileSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import {
  LONG,
  SMALL,
  eventually,
  hasEnded,
  hasResults,
  measure,
  sharedFolder,
  start,
  until,
  workersOf,
} from "./benchmarks-helpers.js";
import { binary, root } from "./harness.js";

const onLinux = { skip: process.platform !== "linux" && "needs /proc and prlimit" };
const PROFILE = { memory_gib: 24, bandwidth_gb_s: 1000, tflops: { f16: 100 } };
const FIXTURES = join(root, "tests/data/databases");

const metricsOf = async (server) => (await fetch(`${server.url}/metrics`)).text();
const runsOf = async (server) => (await server.ask("/benchmarks?limit=200")).benchmarks;

/** A zombie has ended; whether anyone collects it is up to init. */
function isRunning(pid) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

/** A folder that holds a copy of a fixture. */
function usedFolder(t, name = "version-1") {
  const folder = sharedFolder(t);
  const path = join(folder.dataDir, "pertoken.db");
  copyFileSync(join(FIXTURES, `${name}.db`), path);
  return { ...folder, path };
}

async function assertStorageRefusal(reply, cause) {
  assert.equal(reply.status, 507);
  assert.match((await reply.json()).detail, cause);
}

for (const name of readdirSync(FIXTURES)
  .filter((file) => file.endsWith(".db"))
  .map((file) => file.slice(0, -3)))
  test(`the database of ${name} opens whole`, async (t) => {
    const server = await usedFolder(t, name).open();
    const replies = JSON.parse(readFileSync(join(FIXTURES, `${name}.json`), "utf8"));
    for (const [route, reply] of Object.entries(replies))
      assert.deepEqual(await server.ask(route), reply, route);
    const estimate = await server.ask("/estimate", {
      model: "gpt2",
      hardware: "my-gpu",
      engine: "my-engine",
      memory_fraction: 0.9,
    });
    assert.equal(estimate.memory.budget_bytes, Math.floor(0.9 * 24 * 2 ** 30));
  });

test(
  "killing the server at any moment loses nothing that it reported, and leaves no worker",
  onLinux,
  async (t) => {
    const { open, openProbed } = sharedFolder(t);
    let server = await openProbed();
    await measure(server, SMALL);
    for (const pause of [0, 3, 10, 30, 100, 200, 400, 800]) {
      for (const body of [SMALL, SMALL, LONG]) await start(server, body);
      await server.ask(`/hardware/after-${pause}`, PROFILE, "PUT");
      await sleep(pause);
      const before = await runsOf(server);
      const workers = workersOf(server);
      await server.stop("SIGKILL");
      await eventually(() => !workers.some(isRunning));

      server = await open();
      await server.ask(`/hardware/after-${pause}`);
      const after = await runsOf(server);
      assert.equal(after.length, before.length);
      after.forEach((run, i) => {
        if (hasEnded(before[i])) assert.deepEqual(run, before[i]);
        assert.match(run.status, /^(done|interrupted)$/);
        assert.deepEqual(run.results.slice(0, before[i].results.length), before[i].results);
      });
    }
  },
);

test(
  "a worker that is waiting for another's run ends with its server, and the other sees why",
  onLinux,
  async (t) => {
    const { open, openProbed } = sharedFolder(t);
    const [first, second] = [await openProbed(), await open()];
    const long = await start(first, LONG);
    await until(first, long, hasResults);
    const [holder] = workersOf(first);
    process.kill(holder, "SIGSTOP");
    const waiting = await start(second, SMALL);
    const [worker] = await eventually(
      () => workersOf(second),
      (workers) => workers.length,
    );
    await eventually(() => readdirSync(`/proc/${worker}/task`).length > 1);
    await second.stop("SIGKILL");
    await eventually(() => !isRunning(worker));
    assert.equal((await first.ask(waiting)).status, "interrupted");
  },
);

/** A limit on files' sizes fails writes as a full disk does, and needs no root. */
const limitFiles = (server, bytes) =>
  execFileSync("prlimit", [`--pid=${server.process.pid}`, `--fsize=${bytes}:`]);

async function finishOnFullDisk(server) {
  const route = await start(server, { ...SMALL, kv_len: Array(4).fill(64) });
  await until(server, route, hasResults);
  limitFiles(server, 0);
  const { unsaved, ...run } = await until(server, route, hasEnded);
  assert.deepEqual([run.status, run.results.length, unsaved], ["done", 4, true]);
  return { route, run };
}

test("a run that ends on a full disk is shown, and stored once there is room", onLinux, async (t) => {
  const { open, openProbed } = sharedFolder(t);
  const server = await openProbed();
  const { route, run } = await finishOnFullDisk(server);
  await assertStorageRefusal(await server.send("/benchmarks", SMALL), /full/);
  await assertStorageRefusal(await server.send("/hardware/mine", PROFILE, "PUT"), /full/);
  assert.match(await metricsOf(server), /^pertoken_benchmarks_unsaved 1$/m);
  assert.equal((await server.ask("/estimate", { model: "gpt2" })).memory.fits, true);

  limitFiles(server, "unlimited");
  assert.deepEqual(await server.ask(route), run);
  await server.stop("SIGKILL");
  assert.deepEqual(await (await open()).ask(route), run);
});

test("a server that stops on a full disk prints what it could not store", onLinux, async (t) => {
  const server = await sharedFolder(t).openProbed();
  const { run } = await finishOnFullDisk(server);
  await server.stop();
  const [, report] = await eventually(() =>
    /would not take benchmark 1 \(done\), so here it is: (.*)\n/.exec(server.stderr),
  );
  assert.deepEqual(JSON.parse(report).results, run.results);
});

/** Has sqlite3 hold a transaction open, and gives the function that ends it. */
async function lock(t, dataDir, begin) {
  const holder = spawn("sqlite3", [join(dataDir, "pertoken.db")]);
  const exited = once(holder, "exit");
  t.after(() => holder.kill());
  holder.stdin.write(`.timeout 30000\n${begin}; SELECT count(*) FROM runs;\n`);
  await once(holder.stdout, "data");
  return () => holder.stdin.end() && exited;
}

test("another program's lock holds up only what it must, and that says why", async (t) => {
  const underLock = async (begin, barsReading) => {
    const { dataDir, open } = usedFolder(t);
    const server = await open();
    const release = await lock(t, dataDir, begin);
    let hasAnswered = false;
    const write = server.refuses("/hardware/mine", PROFILE, /locked by another program/, "PUT");
    write.finally(() => (hasAnswered = true));
    const reads = ["/benchmarks", "/hardware", "/estimate?model=gpt2&hardware=my-gpu&engine=my-engine"];
    for (let round = 0; round < 3; round++) {
      for (const route of ["/health", "/estimate?model=gpt2", ...(barsReading ? [] : reads)])
        await server.ask(route);
      assert.match(await metricsOf(server), /pertoken_build_info/);
    }
    assert.ok(!hasAnswered, "they waited for the write");
    if (barsReading) await Promise.all(reads.map((route) => server.refuses(route, undefined, /locked/)));
    assert.equal(await write, 429);

    const second = server.ask("/hardware/mine", PROFILE, "PUT");
    await release();
    await second;
  };
  await Promise.all([underLock("BEGIN"), underLock("BEGIN IMMEDIATE"), underLock("BEGIN EXCLUSIVE", true)]);
});

test("a run that ends under another program's lock outlasts the server's stop", async (t) => {
  const { dataDir, open, openProbed } = sharedFolder(t);
  const server = await openProbed();
  const route = await start(server, LONG);
  await until(server, route, hasResults);
  const release = await lock(t, dataDir, "BEGIN");
  const { unsaved, ...run } = await server.ask(`${route}/cancel`, {});
  assert.deepEqual([run.status, unsaved], ["cancelled", true]);
  await server.stop("SIGTERM");
  await release();
  assert.deepEqual(await (await open()).ask(route), run);
  assert.ok(!readdirSync(dataDir).some((name) => name.startsWith("unsaved")));
});

test("on a read-only folder the server calculates, shows what is stored, and says why it stores nothing", async (t) => {
  const { dataDir, path, open } = usedFolder(t);
  // Permissions do not bind root.
  const program = join(dataDir, "pertoken");
  copyFileSync(binary, program);
  chmodSync(path, 0o444);
  chmodSync(dataDir, 0o555);
  const server = await open({ program, uid: process.getuid() || 65534 }).finally(() =>
    chmodSync(dataDir, 0o755),
  );
  await eventually(() => /warning: nothing can be stored/.test(server.stderr));
  assert.ok((await runsOf(server)).some(({ status }) => status === "done"));
  await server.ask("/estimate", { model: "gpt2", hardware: "my-gpu" });
  await server.ask("/attention/trace");
  await assertStorageRefusal(
    await server.send("/benchmarks", SMALL),
    /cannot be written \(Permission denied\)/,
  );
  await assertStorageRefusal(await server.send("/hardware/my-gpu", undefined, "DELETE"), /cannot be written/);
});

test("a database that is damaged, newer or another program's is refused and left as it is", (t) => {
  const { dataDir, path } = usedFolder(t);
  const good = readFileSync(path);
  const versioned = (version) => Buffer.from(good).fill(Buffer.from([0, 0, 0, version]), 60, 64);
  for (const [bytes, cause] of [
    [versioned(2), /schema version 2, from a newer pertoken/],
    [versioned(0), /some other program's database/],
    [Buffer.alloc(4096, "x"), /is damaged \(file is not a database\), and has been left as it is/],
    [good.subarray(0, good.length - 4096), /is damaged/],
    [Buffer.from(good).fill(0, 4096, 8192), /is damaged/],
    [Buffer.from(good).fill(0xff, 4 * 4096, 5 * 4096), /is damaged/],
  ]) {
    writeFileSync(path, bytes);
    const { status, stderr } = spawnSync(binary, ["serve", "--port", "0", "--data-dir", dataDir], {
      timeout: 30_000,
    });
    assert.equal(status, 1);
    assert.match(String(stderr), cause);
    assert.deepEqual(readFileSync(path), bytes);
  }
});

test("damage that comes while the server runs stops its writes, and not its calculations", async (t) => {
  const { path, open } = usedFolder(t);
  const server = await open();
  const bytes = readFileSync(path).fill(0, 4096, 8192);
  bytes[27]++; // the change counter, so that the server drops the pages that it has cached
  bytes[95]++;
  writeFileSync(path, bytes);
  await assertStorageRefusal(await server.send("/benchmarks"), /is damaged/);
  await assertStorageRefusal(await server.send("/hardware/mine", PROFILE, "PUT"), /is damaged/);
  await server.ask("/estimate", { model: "gpt2" });
  await server.stop();
  assert.deepEqual(readFileSync(path), bytes);
});

test("one garbled record is reported, and hides no other", async (t) => {
  const { path, open } = usedFolder(t);
  writeFileSync(
    path,
    readFileSync(path, "latin1").replaceAll('"kernel":"unfused"', '"kernel":,unfused"'),
    "latin1",
  );
  const runs = await runsOf(await open());
  assert.equal(runs.filter(({ error }) => /record .* is damaged/.test(error)).length, 1);
  assert.ok(runs.some(({ status }) => status === "done"));
});

test("a garbled profile or calibration is named in its list, and can be stored again", async (t) => {
  const { path, open } = usedFolder(t);
  writeFileSync(path, readFileSync(path, "latin1").replaceAll('"id":"my-', '"id":,my-'), "latin1");
  const server = await open();
  const { hardware, warnings } = await server.ask("/hardware");
  assert.match(warnings.join(), /"my-gpu" .* is damaged/);
  assert.equal(hardware.filter(({ stored }) => stored).length, 1);
  for (const route of ["/engines", "/calibrations"])
    assert.match((await server.ask(route)).warnings.join(), /"my-engine" .* is damaged/);
  await assertStorageRefusal(
    await server.send("/estimate", { model: "gpt2", hardware: "my-gpu" }),
    /damaged/,
  );

  assert.ok((await server.send("/hardware/my-gpu", PROFILE, "PUT")).ok);
  assert.deepEqual((await server.ask("/hardware")).warnings, []);
});
