// Stored profiles and calibrations: nothing is replaced unseen, and nothing untrue is kept with them.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { sharedFolder } from "./benchmarks-helpers.js";
import { binary, root, useServer } from "./harness.js";

const server = useServer();

const PROFILE = { memory_gib: 24, bandwidth_gb_s: 1000, tflops: { f16: 160 }, class: "nvidia-rtx" };
const TIMINGS = "context,decode_seconds\n512,0.02\n8192,0.022\n";
const SAMPLES = { hardware: PROFILE, calibrations: { engine: "llama.cpp" } };

const send = (method, route, headers, body) =>
  fetch(`${server.url}/api/v1${route}`, { method, headers, body: body && JSON.stringify(body) });
const fitRoute = (id, hardware = "rtx-4090") =>
  `/calibrations?id=${id}&model=llama-3.1-8b&hardware=${hardware}`;

function pertoken(dataDir, line) {
  return spawnSync(binary, [...line.split(" "), "--data-dir", dataDir], { encoding: "utf8" });
}

for (const [kind, sample] of Object.entries(SAMPLES)) {
  const marked = (mark) => ({ ...sample, ...(kind === "hardware" ? { name: mark } : { warnings: [mark] }) });

  test(`of several who create one of /${kind} at once, one succeeds and is kept`, async () => {
    const route = `/${kind}/raced`;
    const replies = await Promise.all(
      [..."abcdefgh"].map((mark) => send("PUT", route, { "If-None-Match": "*" }, marked(mark))),
    );
    assert.deepEqual(replies.map(({ status }) => status).sort(), [200, ...Array(7).fill(412)]);
    assert.deepEqual(await server.ask(route), await replies.find(({ ok }) => ok).json());
  });

  test(`a change to one of /${kind} that has changed since is refused, and a plain PUT replaces`, async () => {
    const route = `/${kind}/shared`;
    const first = (await send("PUT", route, {}, marked("first"))).headers.get("etag");
    assert.equal((await send("GET", route)).headers.get("etag"), first);
    const second = await send("PUT", route, { "If-Match": `W/${first}` }, marked("second"));
    assert.equal(second.status, 200);
    for (const [method, path, body] of [
      ["PUT", route, marked("late")],
      ["DELETE", route],
      ["POST", `${route}/rename`, { to: "moved" }],
    ]) {
      const late = await send(method, path, { "If-Match": first }, body);
      assert.equal(late.status, 412);
      assert.match((await late.json()).detail, /has been changed since you read it/);
    }
    assert.deepEqual(await server.ask(route), await second.json());

    await server.ask(route, marked("third"), "PUT");
    assert.match(JSON.stringify(await server.ask(route, undefined, "DELETE")), /third/);
    assert.equal((await send("PUT", route, { "If-Match": first }, sample)).status, 412);
  });

  test(`an id in /${kind} that is too long is refused as such`, async () => {
    await server.ask(`/${kind}/${"a".repeat(63)}`, sample, "PUT");
    await server.refuses(
      `/${kind}/${"a".repeat(64)}`,
      sample,
      /id has 64 characters; the limit is 63/,
      "PUT",
    );
  });
}

test("a fit takes the place of another only when asked to", async () => {
  const first = await server.ask(fitRoute("twice"), TIMINGS);
  const slower = TIMINGS.replaceAll("0.02", "0.03");
  assert.equal(await server.refuses(fitRoute("twice"), slower, /already stored as "twice".*replace/), 409);
  assert.deepEqual(await server.ask("/calibrations/twice"), first);
  const second = await server.ask(`${fitRoute("twice")}&replace=true`, slower);
  assert.notDeepEqual(second.constants, first.constants);
  assert.deepEqual(await server.ask("/calibrations/twice"), second);
});

test("a profile's calibrations follow it to a new id, and go with it only when asked to", async () => {
  await server.ask("/hardware/old", PROFILE, "PUT");
  await server.ask("/hardware/other", PROFILE, "PUT");
  const fitted = await server.ask(fitRoute("on-it", "old"), TIMINGS);
  await server.ask(fitRoute("elsewhere", "other"), TIMINGS);
  await server.refuses("/hardware/old/rename", { to: "other" }, /already stored as "other"/);
  await server.refuses("/hardware/old/rename", { to: "t4" }, /built in/);

  assert.deepEqual(await server.ask("/hardware/old/rename", { to: "new" }), {
    version: 1,
    id: "new",
    ...PROFILE,
  });
  assert.equal((await server.send("/hardware/old")).status, 404);
  assert.deepEqual(await server.ask("/calibrations/on-it"), { ...fitted, hardware: "new" });

  assert.equal(await server.refuses("/hardware/new", undefined, /fitted on "new": on-it\./, "DELETE"), 409);
  await server.ask("/estimate", { model: "gpt2", hardware: "new", engine: "on-it" });
  await server.ask("/hardware/new?with_calibrations=true", undefined, "DELETE");
  assert.equal((await server.send("/calibrations/on-it")).status, 404);
  assert.equal((await server.ask("/calibrations/elsewhere")).hardware, "other");
});

test("an edited calibration loses its fit's errors and bands, and an unedited one keeps them", async () => {
  const fitted = await server.ask(fitRoute("sealed"), TIMINGS);
  const put = (id, calibration) => server.ask(`/calibrations/${id}`, calibration, "PUT");
  const reordered = Object.fromEntries(Object.entries(fitted.constants).reverse());
  assert.deepEqual(await put("copy", { ...fitted, constants: reordered }), { ...fitted, id: "copy" });

  const constants = { ...fitted.constants, weight_bandwidth: 0.3 };
  const unsealed = { ...fitted, seal: undefined };
  for (const [id, before, after] of [
    ["imported", null, { ...fitted, constants }],
    ["copy-on-another-device", null, { ...fitted, hardware: "t4" }],
    ["copy-from-a-release", null, { ...unsealed, constants }],
    ["other-engine", null, { ...fitted, engine: "vllm" }],
    ["other-device", fitted, { ...fitted, hardware: "t4" }],
    ["from-a-release", unsealed, { ...unsealed, constants }],
  ]) {
    if (before) assert.ok((await put(id, before)).errors);
    const { errors, bands, warnings } = await put(id, after);
    assert.deepEqual([errors, bands], [undefined, undefined], id);
    assert.match(warnings.join(), /edited by hand/);
  }
  assert.deepEqual((await put("own-bands", { ...fitted, constants, bands: { decode: 2 } })).bands, {
    decode: 2,
  });
});

test("a calibration says so when its device's rates are no longer those that it was fitted on", async () => {
  await server.ask("/hardware/tuned", PROFILE, "PUT");
  await server.ask(fitRoute("on-tuned", "tuned"), TIMINGS);
  const warningsWith = async (changes) => {
    await server.ask("/hardware/tuned", { ...PROFILE, ...changes }, "PUT");
    return (
      await server.ask("/estimate", { model: "gpt2", hardware: "tuned", engine: "on-tuned" })
    ).warnings.join();
  };
  assert.doesNotMatch(await warningsWith({ name: "Renamed", memory_gib: 48 }), /other rates/);
  assert.match(await warningsWith({ bandwidth_gb_s: 100 }), /fitted on other rates/);
});

test("a stored profile keeps its id when a later release builds in a device of that id", async (t) => {
  const { dataDir, open } = sharedFolder(t);
  const path = join(dataDir, "pertoken.db");
  copyFileSync(join(root, "tests/data/databases/version-1.db"), path);
  const sql = "UPDATE documents SET id = 'p40', body = replace(body, 'my-gpu', 'p40') WHERE id = 'my-gpu'";
  execFileSync("sqlite3", [path, sql]);
  const own = await open();
  const names = async () =>
    (await own.ask("/hardware")).hardware.filter(({ id }) => id === "p40").map(({ name }) => name);
  assert.deepEqual(await names(), ["My GPU"]);
  await own.ask("/hardware/p40", { ...(await own.ask("/hardware/p40")), name: "Edited" }, "PUT");
  assert.match(pertoken(dataDir, "estimate gpt2 --hardware p40").stdout, /fits on Edited/);
  await own.ask("/hardware/p40", undefined, "DELETE");
  assert.deepEqual(await names(), ["NVIDIA Tesla P40"]);
});

test("whatever a record is garbled into, its list is JSON that names it, and it can be deleted", async (t) => {
  const whole = readFileSync(join(root, "tests/data/databases/version-1.db"), "latin1");
  for (const garbage of ["{}", "[]", "7", '{"id":"my-gpu"}', '{"id":']) {
    const { dataDir, open } = sharedFolder(t);
    const garbled = whole.replace(/\{"version":1,"id":"my-.*?\}\}/g, (record) =>
      garbage.padEnd(record.length),
    );
    writeFileSync(join(dataDir, "pertoken.db"), garbled, "latin1");
    assert.match(pertoken(dataDir, "hardware").stderr, /"my-gpu" .* is damaged/);
    assert.equal(pertoken(dataDir, "calibrations my-engine --delete").status, 0);

    const own = await open();
    assert.deepEqual((await own.ask("/hardware")).damaged, ["my-gpu"], garbage);
    assert.equal((await own.send("/hardware/my-gpu", undefined, "DELETE")).status, 204);
    for (const route of ["/hardware", "/engines"]) assert.deepEqual((await own.ask(route)).damaged, []);
  }
});

test("a run whose report is JSON of another shape is listed as damaged, and can be deleted", async (t) => {
  const { dataDir, open } = sharedFolder(t);
  const path = join(dataDir, "pertoken.db");
  copyFileSync(join(root, "tests/data/databases/version-1.db"), path);
  execFileSync("sqlite3", [
    path,
    `UPDATE runs SET report = iif(id = 1, '{}', '{"results": 1}') WHERE id < 3`,
  ]);
  const own = await open();
  const { benchmarks } = await own.ask("/benchmarks");
  assert.deepEqual(
    benchmarks.filter(({ error }) => /damaged/.test(error)).map(({ id }) => id),
    [2, 1],
  );
  await own.ask("/benchmarks/1", undefined, "DELETE");
});

test("the command line renames and deletes, and names its own flags", async () => {
  await server.ask("/hardware/desk", PROFILE, "PUT");
  await server.ask(fitRoute("desk-fit", "desk"), TIMINGS);
  const run = (line) => pertoken(server.dataDir, line);
  assert.match(run("hardware desk --rename lab").stdout, /now stored as lab/);
  assert.match(run("calibrations desk-fit").stdout, /calibrated on lab.*left out/s);
  assert.match(run("hardware lab --delete").stderr, /desk-fit.*--with-calibrations/s);
  assert.match(run("hardware --delete").stderr, /--delete needs the id/);
  assert.equal(run("hardware lab --delete --with-calibrations").status, 0);
  assert.doesNotMatch(run("calibrations").stdout, /desk-fit/);
});
