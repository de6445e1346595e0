// /attention/trace, against sums made here from whole matrices.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { assertClose, tensor } from "./attention-helpers.js";
import { assertNear, temporaryFolder, useServer } from "./harness.js";

const server = useServer();
const trace = (body) => server.ask("/attention/trace", body);

const rowsOf = ({ dims: [rows, columns], data }) =>
  Array.from({ length: rows }, (_, row) => data.slice(row * columns, (row + 1) * columns));
const matrix = (rows) => ({ dims: [rows.length, rows[0].length], data: rows.flat() });
const sum = (values) => values.reduce((a, b) => a + b, 0);

// No size is a multiple of its tile.
const inputs = { q: tensor([11, 6], 1, 2), k: tensor([23, 6], 2, 2), v: tensor([23, 5], 3) };
const tiled = { ...inputs, tile_queries: 4, tile_keys: 5, scale: 0.5 };

function allScores(causal) {
  return rowsOf(inputs.q).map((q, query) =>
    rowsOf(inputs.k).map((k, key) =>
      causal && key > query + 12 ? -Infinity : sum(q.map((x, i) => x * k[i])) / 2,
    ),
  );
}

/** The first `keys` rows of V, weighted. */
const weigh = (weights, keys) =>
  rowsOf(inputs.v)[0].map((_, i) =>
    sum(weights.slice(0, keys).map((w, key) => w * inputs.v.data[5 * key + i])),
  );

for (const causal of [false, true]) {
  test(`with exact exp the trace ends at true attention${causal ? ", causally" : ""}`, async () => {
    const weights = allScores(causal).map((row) => row.map(Math.exp));
    const wanted = matrix(weights.map((row) => weigh(row, 23).map((x) => x / sum(row))));
    const { tensors, error } = await trace({ ...tiled, causal, query_tile: 2, key_tile: 4 });
    assertClose(tensors.output, wanted, 1e-7, "output");
    assertClose(tensors.exact_output, wanted, 1e-7, "exact_output");
    const divided = rowsOf(tensors.output_after_pv).map((row, i) =>
      row.map((x) => x / tensors.row_sum.data[i]),
    );
    assertClose(matrix(divided), matrix(rowsOf(wanted).slice(8)), 1e-6, "the last tile, divided");
    assert.ok(error.max_abs < 1e-13 && error.relative < 1e-13 && error.max_abs_exp === 0);
  });

  test(`every tile holds softmax over the keys so far${causal ? ", causally" : ""}`, async () => {
    for (let tile = 0; tile < 15; tile++) {
      const [query_tile, key_tile] = [Math.floor(tile / 5), tile % 5];
      const [first, end] = [5 * key_tile, 5 * key_tile + 5];
      const scores = allScores(causal).slice(4 * query_tile, 4 * query_tile + 4);
      const max = (row, keys) => Math.max(...row.slice(0, keys));
      const weights = scores.map((row) => row.slice(0, end).map((x) => Math.exp(x - max(row, end))));
      const wanted = {
        q_tile: rowsOf(inputs.q).slice(4 * query_tile, 4 * query_tile + 4),
        k_tile: rowsOf(inputs.k).slice(first, end),
        v_tile: rowsOf(inputs.v).slice(first, end),
        scores: scores.map((row) => row.slice(first, end).map((x) => Math.max(x, -99))),
        row_max: scores.map((row) => [max(row, end)]),
        probabilities: weights.map((row) => row.slice(first)),
        rescale: scores.map((row) => [first ? Math.exp(max(row, first) - max(row, end)) : 1]),
        row_sum: weights.map((row) => [sum(row)]),
        output_before_pv: weights.map((row) => weigh(row, first)),
        output_after_pv: weights.map((row) => weigh(row, end)),
      };
      const { tensors } = await trace({ ...tiled, causal, query_tile, key_tile });
      tensors.scores.data = tensors.scores.data.map((x) => x ?? -99); // a masked score is null
      for (const name in wanted)
        assertClose(tensors[name], matrix(wanted[name]), 2e-6, `tile ${tile} ${name}`);
    }
  });
}

test("the polynomials are the stated ones, and their error is reported", async () => {
  const cubic = (x) => 1 + x + x ** 2 / 2 + x ** 3 / 6;
  const reduced = (x) => 2 ** Math.round(x / Math.LN2) * cubic(x - Math.round(x / Math.LN2) * Math.LN2);
  for (const [choice, wanted] of [
    [{ exp: "taylor" }, (x) => 1 + x + x ** 2 / 2],
    [{ exp: "taylor", order: 3 }, cubic],
    [{ exp: "reduced", order: 3 }, reduced],
  ]) {
    const { tensors, error, warnings } = await trace({ ...tiled, ...choice, key_tile: 1 });
    const gaps = allScores(false)
      .slice(0, 4)
      .map((row) => row.slice(5, 10).map((x) => x - Math.max(...row.slice(0, 10))));
    assertClose(tensors.probabilities, matrix(gaps.map((row) => row.map(wanted))), 1e-4, choice.exp);
    assertNear(
      error.max_abs_exp,
      Math.max(...gaps.flat().map((x) => Math.abs(wanted(x) - Math.exp(x)))),
      1e-6,
    );
    const off = tensors.output.data.map((x, i) => x - tensors.exact_output.data[i]);
    assertNear(error.max_abs, Math.max(...off.map(Math.abs)), 1e-2);
    assertNear(error.relative, Math.hypot(...off) / Math.hypot(...tensors.exact_output.data), 1e-2);
    assert.equal(warnings.length, choice.exp === "taylor" ? 1 : 0);
  }
});

test("a seed draws what NumPy draws, in tiles of 64 by 64", async () => {
  const { tensors, settings, query_tiles } = await server.ask("/attention/trace?seed=0&q_len=128");
  assert.deepEqual([tensors.scores.dims, query_tiles, settings.scale], [[64, 64], 2, 0.125]);
  // numpy.random.seed(0), then rand(128, 64), rand(64, 128) and rand(128, 64), each less 0.5.
  const drawn = [tensors.q_tile.data[0], tensors.k_tile.data[1], tensors.v_tile.data[65]];
  assertClose({ data: drawn }, { data: [0.0488135, 0.06244161, -0.42553887] }, 1e-7, "drawn");
});

function halfValue(bits) {
  const [exponent, fraction] = [(bits >> 10) & 31, (bits & 1023) / 1024];
  return (bits >> 15 ? -1 : 1) * (exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14);
}

const INDEXES = {
  f32_by_row: (r, c, rows, columns) => r * columns + c,
  f32_by_column: (r, c, rows) => c * rows + r,
  f16_row_pairs: (r, c, rows) => 2 * ((c >> 1) * rows + r) + (c % 2),
  f16_column_pairs: (r, c, rows, columns) => 2 * ((r >> 1) * columns + c) + (r % 2),
};

test("the download is a tar of raw files that its manifest describes", async (t) => {
  const body = { ...tiled, key_tile: 2 };
  const folder = temporaryFolder();
  t.after(() => rmSync(folder, { recursive: true }));
  const reply = await server.send("/attention/trace?format=tar", body);
  assert.equal(reply.headers.get("content-type"), "application/x-tar");
  execFileSync("tar", ["-xf", "-", "-C", folder], { input: Buffer.from(await reply.arrayBuffer()) });
  const read = (name) => readFileSync(join(folder, "trace", name));
  const { version, files, settings } = JSON.parse(read("manifest.json"));
  assert.deepEqual([version, settings.key_tile, files.length], [1, 2, 39]);
  assert.equal(readdirSync(join(folder, "trace")).length, 40);

  const wanted = { ...inputs, ...(await trace(body)).tensors };
  for (const { file, tensor: name, rows, columns, type, layout, bytes } of files) {
    const raw = read(file);
    assert.equal(raw.length, bytes);
    const data = wanted[name].data.map((_, i) => {
      const at = INDEXES[layout](Math.floor(i / columns), i % columns, rows, columns);
      return type === "f32" ? raw.readFloatLE(4 * at) : halfValue(raw.readUInt16LE(2 * at));
    });
    assertClose({ dims: [rows, columns], data }, wanted[name], type === "f32" ? 1e-7 : 4e-3, file);
  }
});

test("f16 inputs are rounded before anything is computed", async () => {
  const one = (value) => ({ dims: [1, 1], data: [value] });
  const { tensors } = await trace({ q: one(1.0001), k: one(2049), v: one(1), input_format: "f16" });
  assert.deepEqual(tensors.scores.data, [2048]);
});

test("a bad trace is refused with its cause", async () => {
  for (const [body, cause] of [
    [{ key_tile: 4 }, /key_tile is 4.*from 0 to 3/],
    [{ ...tiled, query_tile: 3 }, /query_tile is 3.*from 0 to 2/],
    [{ exp: "fast" }, /exact, taylor, reduced/],
    [{ q_len: 8, kv_len: 4, causal: true }, /q_len is 8.*at most kv_len/],
    [{ q_len: 8192 }, /over the limit/],
    [{ q_len: 1, kv_len: 8192, head_dim: 576 }, /over the limit/],
    [{ q: inputs.q }, /k is missing/],
    [{ ...inputs, seed: 1 }, /seed is for drawn tensors/],
    [{ ...inputs, k: tensor([23, 7]) }, /k has dims \[23, 7\].*\[any, 6\]/],
    [{ ...inputs, v: tensor([22, 5]) }, /v has dims \[22, 5\].*\[23, any\]/],
    [{ ...inputs, v: tensor([23, 5], 0, 1e6), input_format: "f16" }, /f16, which cannot hold/],
  ])
    await server.refuses("/attention/trace", body, cause);
});
