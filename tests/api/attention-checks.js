// What POST /attention owes on every back end. The fixture's answers are ONNX Runtime's, or NumPy's where it has
// none (see tests/oracle).
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { assertClose, multiHead, tensor } from "./attention-helpers.js";
import { root } from "./harness.js";

const cases = readFileSync(join(root, "tests/data/attention.jsonl"), "utf8")
  .trim()
  .split("\n")
  .map(JSON.parse);

function assertSameOutputs(got, wanted, tolerance, what) {
  assert.deepEqual(Object.keys(got).sort(), Object.keys(wanted).sort(), what);
  for (const name in wanted) assertClose(got[name], wanted[name], tolerance, `${what}: ${name}`);
}

export function testOperators(server, choice) {
  const where = `(${choice.backend}, ${choice.kernel})`;
  const run = async (body, on) => (await server.ask("/attention", { ...body, ...on })).outputs;

  test(`the operators give the fixture's answers ${where}`, async () => {
    // Every case compiles shaders of its own, so on WebGPU the kernels take half each.
    const share = (_, i) => choice.backend === "cpu" || (i % 2 === 0) === (choice.kernel === "flash");
    for (const { name, body, outputs, tolerance } of cases.filter(share))
      assertSameOutputs(await run(body, choice), outputs, tolerance, name);
  });

  test(`a projection of many rows equals the same products made here ${where}`, async () => {
    const [tokens, hidden, width] = [75, 301, 22];
    const input = tensor([1, tokens, hidden], 1);
    const weights = tensor([hidden, 3 * width], 2, 0.1);
    const part = (index) => ({
      dims: [1, tokens, width],
      data: Array.from({ length: tokens * width }, (_, i) =>
        input.data
          .slice(Math.floor(i / width) * hidden, (Math.floor(i / width) + 1) * hidden)
          .reduce((sum, x, row) => sum + x * weights.data[(3 * row + index) * width + (i % width)], 0),
      ),
    });
    const whole = await run(
      { operator: "Attention", attributes: { num_heads: 2 }, inputs: { input, weights } },
      choice,
    );
    const apart = await run(multiHead({ query: part(0), key: part(1), value: part(2) }));
    assertClose(whole.output, apart.output, 1e-5, "output");
  });

  test(`minus infinity hides a key, and the lowest f32 only outweighs it ${where}`, async () => {
    const lowest = -3.4028234663852886e38;
    const rows = [["?", 0, "?", "?"], Array(4).fill("?"), Array(4).fill(lowest)];
    const body = multiHead({ attention_bias: { dims: [1, 1, 3, 4], data: rows.flat() } });
    const text = JSON.stringify({ ...body, ...choice }).replaceAll('"?"', "-Infinity");
    const values = body.inputs.value.data;
    const mean = values.slice(0, 8).map((x, i) => (x + values[8 + i] + values[16 + i] + values[24 + i]) / 4);
    const wanted = { dims: [1, 3, 8], data: [...values.slice(8, 16), ...Array(8).fill(0), ...mean] };
    assertClose((await server.ask("/attention", text)).outputs.output, wanted, 1e-6, "output");
  });

  test(`scores past the range of f32 are refused, and large ones within it are not ${where}`, async () => {
    const sized = (size) => multiHead({ query: tensor([1, 3, 8], 1, size), key: tensor([1, 4, 8], 2, size) });
    await server.refuses("/attention", { ...sized(1e30), ...choice }, /overflows f32/);
    const [large, moderate] = [await run(sized(1e17), choice), await run(sized(1e4))];
    assertClose(large.output, moderate.output, 1e-6, "the top key's value");
  });
}
