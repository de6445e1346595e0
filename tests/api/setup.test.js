// scripts/get-wgpu, against a loopback copy of the release archive's layout.
import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

import { root, temporaryFolder } from "./harness.js";

test("the wgpu-native archive is unpacked only if its hash is the pinned one", async (t) => {
  const folder = temporaryFolder();
  mkdirSync(join(folder, "lib"));
  writeFileSync(join(folder, "lib/libwgpu_native.so"), "a library");
  execFileSync("zip", ["-qr", "release.zip", "lib"], { cwd: folder });
  const archive = readFileSync(join(folder, "release.zip"));
  const host = createServer((_, reply) => reply.end(archive)).listen(0, "127.0.0.1");
  await once(host, "listening");
  t.after(() => {
    host.close();
    rmSync(folder, { recursive: true });
  });

  const target = join(folder, "wgpu");
  const fetchWith = (env) =>
    promisify(execFile)(join(root, "scripts/get-wgpu"), [target], {
      env: { PATH: process.env.PATH, WGPU_ARCHIVE_URL: `http://127.0.0.1:${host.address().port}/`, ...env },
    });
  await assert.rejects(fetchWith({}), /SHA-256/);
  assert.ok(!existsSync(target));

  await fetchWith({ WGPU_ARCHIVE_SHA256: createHash("sha256").update(archive).digest("hex") });
  assert.equal(readFileSync(join(target, "lib/libwgpu_native.so"), "utf8"), "a library");
});
