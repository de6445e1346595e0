// GET /fields, and that the routes and the command line obey the table that it lists.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

import { binary, useServer } from "./harness.js";

const server = useServer();
const model = "qwen3-30b-a3b";
const least = {
  estimate: { model },
  serving: { model },
  plan: { model },
  training: { model, sequence: 2048 },
  layouts: { model, sequence: 2048, devices: 16 },
};
const routeOf = (use) => (use === "layouts" ? "/training/layouts" : `/${use}`);
const plainFields = async () =>
  (await server.ask("/fields")).fields.filter(({ name }) => !name.includes("."));

test("each route refuses a number beyond a field's listed limits, and names the field", async () => {
  const numbers = (await plainFields()).filter(({ max }) => max !== undefined);
  assert.ok(numbers.length > 15);
  for (const { name, min, max, used_by } of numbers)
    for (const use of used_by)
      for (const value of [min - 1, 2 * max + 1]) {
        const problem = await (await server.send(routeOf(use), { ...least[use], [name]: value })).json();
        assert.deepEqual([problem.status, problem.field], [400, name], `${use}: ${name} ${value}`);
      }
});

test("giving every listed default changes no answer", async () => {
  const fields = await plainFields();
  for (const use of ["estimate", "training"]) {
    const defaults = fields
      .filter((field) => field.used_by.includes(use) && "default" in field)
      .map((field) => [field.name, field.default]);
    assert.ok(defaults.length > 5);
    assert.deepEqual(
      await server.ask(`/${use}`, { ...least[use], ...Object.fromEntries(defaults) }),
      await server.ask(`/${use}`, least[use]),
    );
  }
});

test("the fields that say they sweep are those that do", async () => {
  const swept = (await server.ask("/fields")).fields.filter(({ sweep }) => sweep);
  assert.deepEqual(
    swept.map(({ name }) => name),
    (await server.ask("/models")).sweep_fields,
  );
  for (const { name, sweep } of swept.filter((field) => field.sweep.to)) {
    const { points } = await server.ask("/sweep", {
      model,
      tensor_parallel: 2,
      sweep: { field: name, ...sweep },
    });
    assert.ok(points.length > 1, name);
  }
});

test("each command has a flag for each field of its route", async () => {
  const fields = (await plainFields()).filter(({ name }) => name !== "model");
  for (const use of ["estimate", "plan", "training", "layouts"]) {
    const help = execFileSync(binary, [use, "--help"], { encoding: "utf8" });
    for (const { name } of fields.filter(({ used_by }) => used_by.includes(use)))
      assert.match(help, new RegExp(`--(no-|\\[no-\\])?${name.replaceAll("_", "-")}\\b`), use);
  }
});
