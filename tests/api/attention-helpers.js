// What the tests of /attention and its trace share.
import assert from "node:assert/strict";

/** Values within `amplitude` of 0, exact in f32. */
export function tensor(dims, seed = 0, amplitude = 1) {
  const length = dims.reduce((a, b) => a * b, 1);
  const value = (_, i) => Math.fround(amplitude * Math.sin((i + 1) * (i + 7 * seed + 1)));
  return { dims, data: Array.from({ length }, value) };
}

export function assertClose(got, wanted, tolerance, what) {
  assert.deepEqual([got.dims, got.data.length], [wanted.dims, wanted.data.length], what);
  const at = got.data.findIndex((x, i) => x === null || !(Math.abs(x - wanted.data[i]) <= tolerance));
  assert.equal(at, -1, `${what}[${at}] is ${got.data[at]}, not ${wanted.data[at]}`);
}

export const multiHead = (inputs, attributes) => ({
  operator: "MultiHeadAttention",
  attributes: { num_heads: 2, ...attributes },
  inputs: { query: tensor([1, 3, 8], 1), key: tensor([1, 4, 8], 2), value: tensor([1, 4, 8], 3), ...inputs },
});
