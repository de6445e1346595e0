import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { FILES, split, tensorBytes, writeHeader } from "./gguf-files.js";
import { assertNear, useServer } from "./harness.js";

const server = useServer();
const inspect = (bytes) => server.ask("/models/inspect", bytes);
const llama = FILES["llama-3.1-8b"];
const header = writeHeader(llama);

/** Types that change from tensor to tensor and from layer to layer. */
function mixed({ metadata, tensors }) {
  const typeOf = ({ type, dims }, i) =>
    type === "f32"
      ? type
      : dims[0] % 256
        ? ["q8_0", "mxfp4"][i % 2]
        : ["q4_k", "q6_k", "q8_0", "q4_k", "f16"][i % 5];
  return { metadata, tensors: tensors.map((tensor, i) => ({ ...tensor, type: typeOf(tensor, i) })) };
}

for (const [id, unquantised] of Object.entries(FILES))
  test(`${id} as GGUF is its config.json's model, at the file's own size`, async () => {
    const file = mixed(unquantised);
    const { spec, warnings } = await inspect(writeHeader(file));
    const figures = async (model) => {
      const {
        model: counts,
        memory,
        decode,
        prefill,
      } = await server.ask("/estimate", { model, context: 20000, prompt_tokens: 3000 });
      return [
        counts.parameters,
        counts.active_parameters,
        memory.kv_bytes,
        memory.state_bytes,
        decode.flops,
        prefill.attention_flops,
      ];
    };
    assert.deepEqual(warnings, []);
    assert.deepEqual(await figures(spec), await figures(id));
    const { memory } = await server.ask("/estimate", { model: spec });
    assert.equal(
      memory.weight_bytes,
      file.tensors.reduce((sum, tensor) => sum + tensorBytes(tensor), 0),
    );
    assert.ok(
      Math.abs(spec.extra_bytes ?? 0) < memory.weight_bytes / 50,
      "the blocks have the tensors' own types",
    );
  });

const quantisedMib = JSON.parse(readFileSync(new URL("../data/quantised-mib.json", import.meta.url)));
for (const [id, sizes] of Object.entries(quantisedMib))
  test(`${id} in each of llama.cpp's mixes is as large as llama-quantize makes it`, async () => {
    for (const [weights, mib] of Object.entries(sizes))
      assertNear(
        (await server.ask("/estimate", { model: id, weights })).memory.weight_bytes / 2 ** 20,
        mib,
        1e-4,
        weights,
      );
  });

test("versions, byte orders, a tokenizer and trailing weights change nothing", async () => {
  const wanted = await inspect(header);
  const tokens = Array.from({ length: 50000 }, (_, i) => `token ${i}`);
  for (const bytes of [
    writeHeader(llama, { version: 2 }),
    writeHeader(llama, { bigEndian: true }),
    writeHeader({ ...llama, metadata: { tokens, nested: [[1], [2, 3]], ...llama.metadata } }),
    Buffer.concat([header, Buffer.alloc(70 << 20)]),
  ])
    assert.deepEqual(await inspect(bytes), wanted);
});

test("a split model needs every part, in any order, and says which are missing", async () => {
  const [first, second, third] = split(llama, 3).map((part) =>
    Buffer.concat([writeHeader(part), Buffer.alloc(999, 7)]),
  );
  assert.deepEqual(await inspect(Buffer.concat([third, first, second])), await inspect(header));
  await server.refuses(
    "/models/inspect",
    first,
    /split into 3.*parts 2, 3 are missing: only 98 of its 292 tensors/,
  );
  await server.refuses("/models/inspect", second, /parts 1, 3 are missing/);
  await server.refuses("/models/inspect", Buffer.concat([first, second, second]), /different parts/);
});

test("a header that is cut, corrupt or of something else is refused with its cause", async () => {
  const patched = (offset, value) =>
    Buffer.concat([
      header.subarray(0, offset),
      Buffer.from(BigUint64Array.of(value).buffer),
      header.subarray(offset + 8),
    ]);
  const without = (name) =>
    writeHeader({ ...llama, tensors: llama.tensors.filter((tensor) => tensor.name !== name) });
  for (const [bytes, cause] of [
    ...[4, 7, 20, 100, header.length - 1].map((length) => [header.subarray(0, length), /cut short/]),
    [writeHeader(llama, { version: 1 }), /version 1/],
    [patched(8, 2n ** 60n), /tensor count/],
    [patched(8, 100000n), /cut short/],
    [patched(16, 2n ** 64n - 1n), /metadata count/],
    [patched(24, 2n ** 40n), /string's length/],
    [writeHeader({ ...llama, metadata: { "general.architecture": "clip" } }), /"clip", is not supported/],
    [writeHeader({ ...llama, tensors: [{ ...llama.tensors[0], id: 999 }] }), /ggml type 999/],
    [without("blk.7.attn_output.weight"), /attn_output for layer 7/],
    [without("token_embd.weight"), /no token_embd/],
  ])
    await server.refuses("/models/inspect", bytes, cause);
});

test("a tensor that is not understood is counted in memory, with a warning", async () => {
  const extra = { name: "blk.0.novel.weight", dims: [1024], type: "f32" };
  const { model, warnings } = await inspect(writeHeader({ ...llama, tensors: [...llama.tensors, extra] }));
  assert.equal(model.weight_bytes, (await inspect(header)).model.weight_bytes + 4096);
  assert.match(warnings[0], /8030262272 parameters.*8030261248/);
});

test("no damaged byte makes the server fail", async () => {
  const small = writeHeader({
    metadata: { ...llama.metadata, "llama.block_count": 1 },
    tensors: llama.tensors.slice(0, 13),
  });
  for (let at = 4; at < small.length; at++) {
    const reply = await server.send(
      "/models/inspect",
      Buffer.from(small).fill(at % 2 ? 0xff : 0, at, at + 1),
    );
    assert.ok(reply.status < 500, `byte ${at}: ${await reply.text()}`);
  }
});
