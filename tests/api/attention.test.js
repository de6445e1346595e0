// POST /attention, on the CPU.
import assert from "node:assert/strict";
import { test } from "node:test";

import { testOperators } from "./attention-checks.js";
import { multiHead, tensor } from "./attention-helpers.js";
import { useServer } from "./harness.js";

const server = useServer();

const run = async (body) => (await server.ask("/attention", body)).outputs;

for (const kernel of ["flash", "unfused"]) testOperators(server, { backend: "cpu", kernel });

test("an empty past, base64 and a dummy mask change nothing", async () => {
  const plain = multiHead();
  const { dims, data } = plain.inputs.query;
  const none = { dims: [1, 2, 0, 4], data: [] };
  const varied = multiHead({
    query: { dims, base64: Buffer.from(Float32Array.from(data).buffer).toString("base64") },
    past_key: none,
    past_value: none,
    key_padding_mask: { dims: [1, 1], data: [0] },
  });
  assert.deepEqual(await run(varied), await run(plain));
});

const whole = (...data) => ({ dims: [data.length], data });
const projected = (inputs, attributes) => ({
  operator: "Attention",
  attributes: { num_heads: 2, ...attributes },
  inputs: { input: tensor([2, 3, 5]), weights: tensor([5, 24]), ...inputs },
});
const grouped = (inputs, attributes) => ({
  operator: "GroupQueryAttention",
  attributes: { num_heads: 2, kv_num_heads: 1, ...attributes },
  inputs: { query: tensor([1, 3, 16]), seqlens_k: whole(2), total_sequence_length: whole(3), ...inputs },
});
const angles = (...dims) => ({ cos_cache: tensor(dims), sin_cache: tensor(dims) });
const zeros = (...dims) => ({
  dims,
  base64: Buffer.alloc(dims.reduce((a, b) => a * b, 4)).toString("base64"),
});

test("what ONNX Runtime passes over in silence gets a warning", async () => {
  const cached = { key: tensor([1, 2, 4, 4]), value: tensor([1, 2, 4, 4]), bias: tensor([24]) };
  for (const [body, warning] of [
    [multiHead(cached), /head-major key and value take no bias/],
    [multiHead({ key_padding_mask: whole(2, 0, 3, 0, 4) }), /not its offsets/],
    [grouped(angles(3, 2)), /without do_rotary/],
    [
      grouped({ ...angles(9, 2), position_ids: { dims: [1, 3], data: [1, 5, 2] } }, { do_rotary: 1 }),
      /counts up/,
    ],
  ])
    assert.match((await server.ask("/attention", body)).warnings.join(), warning);
  assert.deepEqual((await server.ask("/attention", grouped())).warnings, []);
});

test("a refusal names the input, what it is and what it must be", async () => {
  const shared = { past_present_share_buffer: 1 };
  const many = (tokens, width) =>
    Object.fromEntries(["query", "key", "value"].map((n) => [n, zeros(1, tokens, width)]));
  // prettier-ignore
  for (const [body, cause] of [
    [{ ...grouped(), operator: "Flash" }, /operator is "Flash".*GroupQueryAttention/],
    [{ ...grouped(), backend: "browser" }, /backend is "browser".*cpu, webgpu$/],
    [{ ...grouped(), adapter: 1 }, /adapter is for backend webgpu/],
    [{ ...grouped(), inputs: [] }, /inputs must be an object/],
    [projected({}, { num_heads: null }), /attributes.num_heads is required/],
    [projected({}, { unidirection: 1 }), /nearest is "attributes.unidirectional"/],
    [projected({ mask: whole(1) }), /"mask" is not an input of Attention/],
    [projected({ weights: null }), /Attention needs the input weights/],
    [projected({ input: [1] }), /input is a list; it must be an object/],
    [projected({ input: { dims: [2, 3, 5], data: [1] } }), /input has dims \[2, 3, 5\].* 30 values, not 1/],
    [projected({ input: { dims: [1], data: [[1]] } }), /value 0 of input is a list/],
    [projected({ input: { dims: [1], data: [1e39] } }), /value 0 of input is 1e\+39.*finite f32/],
    [projected({ input: { dims: [-1], data: [] } }), /input.dims\[0\] is -1/],
    [projected({ input: { dims: [4096, 4096, 4096], data: [] } }), /input has dims.*limit is 4194304/],
    [projected({ input: { dims: [1], base64: "AA!A" } }), /input.base64 is not base64 from character 2/],
    [projected({ input: { dims: [2], base64: "AAAAAA==" } }), /8 bytes of f32, not 4/],
    [projected({ input: { dims: [1], base64: "AADAfw==" } }), /value 0 of input is nan/],
    [projected({ input: tensor([3, 5]) }), /input has dims \[3, 5\].*\(batch, tokens, input width\)/],
    [projected({ input: tensor([2, 0, 5]) }), /input has dims \[2, 0, 5\].*not be empty/],
    [projected({ weights: tensor([4, 24]) }), /weights has dims \[4, 24\].*\[5, any\]/],
    [projected({ weights: tensor([5, 25]) }), /weights has dims \[5, 25\].*multiple of 3/],
    [projected({}, { num_heads: 3 }), /weights.*width 8 must be a multiple of num_heads \(3\)/],
    [projected({}, { qkv_hidden_sizes: [8, 8] }), /qkv_hidden_sizes must be a list of 3/],
    [projected({}, { qkv_hidden_sizes: [6, 10, 8] }), /Q 6 and K 10; they must be equal/],
    [projected({}, { qkv_hidden_sizes: [8, 8, 4] }), /weights has dims \[5, 24\].*\[5, 20\]/],
    [projected({ bias: tensor([23]) }), /bias has dims \[23\].*\[24\]/],
    [projected({ past: tensor([2, 2, 2, 1, 5]) }), /past has dims.*\[2, 2, 2, any, 4\]/],
    [projected({ past: tensor([2, 2, 2, 1, 5]) }, { qkv_hidden_sizes: [10, 10, 4] }), /past.*one width/],
    [projected({ past: tensor([2, 2, 2, 4, 4]) }, shared), /past_sequence_length go together/],
    [projected({ past_sequence_length: whole(0) }, shared), /room for the 3 new keys.*room for 0/],
    [projected({ past: tensor([2, 2, 2, 4, 4]), past_sequence_length: whole(2) }, shared), /length is 2.*0 to 1/],
    [projected({}, { do_rotary: 1, rotary_embedding_dim: 3 }), /rotary_embedding_dim comes to 3.*even/],
    [projected({ mask_index: whole(1, 1, 1) }), /mask_index has dims \[3\].*2 key lengths, 4 ends and starts, or 8/],
    [projected({ mask_index: whole(1, 4) }), /mask_index\[1\] is 4.*0 to the number of keys, 3/],
    [projected({ mask_index: whole(1, 0.5) }), /value 1 of mask_index is 0.5.*whole/],
    [projected({ mask_index: zeros(2, 4) }), /mask_index has dims \[2, 4\].*\[2, 3\]/],
    [projected({ mask_index: zeros(2, 1, 3) }), /mask_index has dims \[2, 1, 3\].*\[2, 3, 3\]/],
    [projected({ mask_index: zeros(2, 1, 2, 2) }), /mask_index has dims.*\[2, 1, 3, 3\]/],
    [projected({ mask_index: zeros(1, 1, 1, 1, 1) }), /mask_index.*1 to 4 axes/],
    [projected({ attention_bias: tensor([1, 3, 3, 3]) }), /attention_bias has dims.*\[1, 2, 3, 3\]/],
    [multiHead({ key: tensor([1, 4, 6]) }), /key has dims \[1, 4, 6\].*\[1, any, 8\]/],
    [multiHead({ value: tensor([1, 5, 8]) }), /value has dims \[1, 5, 8\].*\[1, 4, any\]/],
    [multiHead({ key: tensor([1, 2, 4, 4]) }), /value has dims \[1, 4, 8\].*\[1, 2, 4, any\]/],
    [multiHead({ value: null }), /key has dims.*without value.*\[1, any, 2, 2, 4\]/],
    [multiHead({ key: null, value: null }), /query has dims.*without key.*\[any, any, 2, 3, any\]/],
    [multiHead({ past_key: tensor([1, 2, 1, 4]) }), /past_key is given without past_value/],
    [multiHead({ past_key: tensor([1, 2, 1, 4]), past_value: tensor([1, 2, 2, 4]) }), /past_value.*\[1, 2, 1, 4\]/],
    [multiHead({}, { unidirectional: 1 }), /unidirectional.*3 queries and 4 new keys/],
    [multiHead({ cache_indirection: whole(0) }), /cache_indirection is not supported/],
    [multiHead(many(1, 1154)), /query.*heads of 577, and the limit is 576/],
    [multiHead(many(8192, 2)), /134217728 scores; the limit/],
    [multiHead({ ...many(4096, 2), value: zeros(1, 4096, 600) }), /outputs would hold.*limit/],
    [multiHead({ query: tensor([1, 3, 8], 1, 1e30), key: tensor([1, 4, 8], 2, 1e30) }), /overflows f32/],
    [grouped({}, { softcap: 30 }), /attribute softcap is not supported/],
    [grouped({}, { smooth_softmax: 1 }), /attribute smooth_softmax is not supported/],
    [grouped({}, { qk_output: 1 }), /attribute qk_output is not supported/],
    [grouped({ head_sink: tensor([2]) }), /input head_sink is not supported/],
    [grouped({}, { local_window_size: 0 }), /local_window_size is 0/],
    [grouped({}, { kv_num_heads: 3 }), /num_heads \(2\) must be a multiple of kv_num_heads \(3\)/],
    [grouped({ query: tensor([1, 3, 18]) }), /query.*width 18 must be a multiple of num_heads \+ 2/],
    [grouped({ key: tensor([1, 3, 8]), value: tensor([1, 3, 4]) }), /value has dims.*\[1, 3, 8\]/],
    [grouped({ seqlens_k: whole(2, 2) }), /seqlens_k has dims \[2\].*\[1\]/],
    [grouped({ seqlens_k: whole(3) }), /seqlens_k\[0\] is 3.*from 0 to 2/],
    [grouped({ seqlens_k: whole(4), total_sequence_length: whole(5) }), /seqlens_k\[0\] is 4.*past_key of 0/],
    [grouped({ total_sequence_length: whole(2) }), /total_sequence_length is 2.*from 3/],
    [grouped({ total_sequence_length: whole(2 ** 24) }), /tensors would take.*limit is 64 MiB/],
    [grouped({}, { do_rotary: 1 }), /do_rotary needs cos_cache and sin_cache/],
    [grouped(angles(3, 3), { do_rotary: 1 }), /cos_cache has dims \[3, 3\].*at most 2 pairs/],
    [grouped(angles(2, 2), { do_rotary: 1 }), /cos_cache has dims \[2, 2\].*no row for position 2/],
  ])
    await server.refuses("/attention", body, cause);
});
