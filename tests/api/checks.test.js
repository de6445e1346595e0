// scripts/checks, in a repository of its own whose checks only say that they ran.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";

import { root, temporaryFolder } from "./harness.js";

const table = (kernels = "echo ran kernels") => `
[kernels]
  run = ${kernels}
  covers = core
[server]
  run = echo ran server
  covers = core
  covers = server/*.c
`;

/** Without the variables of a git hook, which would name the project's own repository. */
const env = { PATH: process.env.PATH };

/** A repository in which both checks have passed. */
function repository(t) {
  const cwd = temporaryFolder();
  t.after(() => rmSync(cwd, { recursive: true }));
  const at = (path) => join(cwd, path);
  const git = (...args) => execFileSync("git", args, { cwd, env, stdio: "pipe" });
  const write = (path, text) => {
    mkdirSync(dirname(at(path)), { recursive: true });
    writeFileSync(at(path), text);
  };
  const checks = (...args) => {
    const result = spawnSync(at("scripts/checks"), args, { env, encoding: "utf8" });
    return { ...result, ran: result.stdout.match(/(?<=^ran )\w+/gm) ?? [] };
  };
  for (const path of ["core/a.c", "core/b.c", "server/main.c", "scripts/other"]) write(path, path);
  write(".gitignore", "*.o\n");
  write(".ci/checks", table());
  copyFileSync(join(root, "scripts/checks"), at("scripts/checks"));
  git("init");
  git("add", ".");
  assert.deepEqual(checks().ran, ["kernels", "server"]);
  return { at, git, write, checks };
}

test("a check runs again only when a file that it covers is edited, added, renamed or deleted", (t) => {
  const { at, git, write, checks } = repository(t);
  for (const [change, due] of [
    [() => write("server/notes.md", "not covered"), []],
    [() => write("core/a.o", "ignored"), []],
    [() => write("server/main.c", "edited"), ["server"]],
    [() => write("server/new one.c", "added"), ["server"]],
    [() => renameSync(at("core/b.c"), at("core/c.c")), ["kernels", "server"]],
    [() => rmSync(at("core/a.c")), ["kernels", "server"]],
    [() => git("add", "--all"), []],
    [() => write(".ci/checks", table("echo ran kernels again")), ["kernels"]],
    [() => write(".ci/passed", "kernels\n<<<<<<<\n"), ["kernels", "server"]],
  ]) {
    change();
    const { status, ran } = checks();
    assert.deepEqual([status, ran], [0, due], String(change));
  }
});

test("a check that fails stays due, and the others still run", (t) => {
  const { write, checks } = repository(t);
  write(".ci/checks", table("echo ran kernels && false"));
  write("core/a.c", "edited");
  const { status, ran } = checks();
  assert.deepEqual([status, ran], [1, ["kernels", "server"]]);
  assert.equal(checks("--list").stdout, "kernels: due\nserver: unchanged\n");
});

test("a check that is run by name and fails is due again", (t) => {
  const { write, checks } = repository(t);
  write(".ci/checks", table("test ! -e broken"));
  assert.equal(checks().status, 0);
  write("broken", "by something that it does not cover");
  assert.equal(checks("kernels").status, 1);
  assert.match(checks("--list").stdout, /kernels: due/);
});

test("an edit during a check leaves it due", (t) => {
  const { write, checks } = repository(t);
  write(".ci/checks", table("echo more >>core/a.c"));
  assert.equal(checks("kernels").status, 0);
  assert.match(checks("--list").stdout, /kernels: due/);
});

test("checks run by name or all together, due or not", (t) => {
  const { checks } = repository(t);
  assert.deepEqual(checks("server").ran, ["server"]);
  assert.deepEqual(checks("--all").ran, ["kernels", "server"]);
  const { status, ran, stderr } = checks("server", "sever");
  assert.deepEqual([status, ran], [2, []]);
  assert.match(stderr, /one of: kernels server/);
});

test("a covered path that has gone is an error", (t) => {
  const { git, checks } = repository(t);
  git("mv", "server", "daemon");
  const { status, stderr } = checks();
  assert.equal(status, 1);
  assert.match(stderr, /server\/\*\.c.*Correct what server covers/s);
});
