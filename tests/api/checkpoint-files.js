// Writes the files of checkpoints: safetensors headers, their index, and the forms that carry them.
import { readFileSync } from "node:fs";

const BITS = { BF16: 16, F16: 16, F32: 32, I32: 32, U32: 32, I16: 16, I64: 64, U8: 8, F8_E4M3: 8 };

/** A tensor is [name, dtype, shape]. */
export const bytesOf = (tensors) =>
  tensors.reduce((sum, [, dtype, shape]) => sum + (shape.reduce((a, b) => a * b, 1) * BITS[dtype]) / 8, 0);

export function safetensors(tensors) {
  let offset = 0;
  const entries = tensors.map((tensor) => {
    const [name, dtype, shape] = tensor;
    return [name, { dtype, shape, data_offsets: [offset, (offset += bytesOf([tensor]))] }];
  });
  const header = Buffer.from(
    JSON.stringify({ __metadata__: { format: "pt" }, ...Object.fromEntries(entries) }),
  );
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(header.length)).buffer), header]);
}

/** The shards and their index, by name. */
export function sharded(tensors, count) {
  const each = Math.ceil(tensors.length / count);
  const nameOf = (i) =>
    `model-${String(i + 1).padStart(5, "0")}-of-${String(count).padStart(5, "0")}.safetensors`;
  const weight_map = Object.fromEntries(tensors.map(([name], i) => [name, nameOf(Math.floor(i / each))]));
  const shards = Array.from({ length: count }, (_, i) => [
    nameOf(i),
    safetensors(tensors.slice(i * each, (i + 1) * each)),
  ]);
  return {
    "model.safetensors.index.json": { metadata: { total_size: bytesOf(tensors) }, weight_map },
    ...Object.fromEntries(shards),
  };
}

export const contentOf = (file) =>
  typeof file === "string" || Buffer.isBuffer(file) ? file : JSON.stringify(file);

export function form(files) {
  const body = new FormData();
  for (const [name, file] of Object.entries(files)) body.append("file", new Blob([contentOf(file)]), name);
  return body;
}

export const wide = (name, rows, columns) => [[`${name}.weight`, "BF16", [rows, columns]]];

/** Four bits and a 16-bit scale for each 32, under names that no known quantiser has. */
export const novel = (name, rows, columns) => [
  [`${name}.codes`, "U8", [rows, columns / 2]],
  [`${name}.steps`, "F16", [rows, columns / 32]],
];

/** Llama 3.1 8B's tensors; `store(name, rows, columns)` gives those of a layer's matrix. */
export function llamaTensors(store = wide, layers = 32) {
  const shapes = {
    "self_attn.q_proj": [4096, 4096],
    "self_attn.k_proj": [1024, 4096],
    "self_attn.v_proj": [1024, 4096],
    "self_attn.o_proj": [4096, 4096],
    "mlp.gate_proj": [14336, 4096],
    "mlp.up_proj": [14336, 4096],
    "mlp.down_proj": [4096, 14336],
  };
  const norm = (name) => [`${name}.weight`, "BF16", [4096]];
  const layer = (i) => [
    ...["input", "post_attention"].map((name) => norm(`model.layers.${i}.${name}_layernorm`)),
    ...Object.entries(shapes).flatMap(([name, shape]) => store(`model.layers.${i}.${name}`, ...shape)),
  ];
  return [
    ...wide("model.embed_tokens", 128256, 4096),
    ...Array.from({ length: layers }, (_, i) => layer(i)).flat(),
    norm("model.norm"),
    ...wide("lm_head", 128256, 4096),
  ];
}

const unfolded = (rows) =>
  rows.flatMap(([name, type, shape, layers]) =>
    (layers.length ? layers : [0]).map((i) => [name.replace("#", i), type, shape]),
  );

/** A small model of each family as the real tools saved it, from tests/oracle/checkpoints.py. */
export const SAVED = readFileSync(new URL("../data/checkpoints.jsonl", import.meta.url), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line))
  .map(({ config, safetensors: tensors, gguf }) => ({
    config,
    tensors: unfolded(tensors),
    gguf: gguf && {
      ...gguf,
      tensors: unfolded(gguf.tensors).map(([name, type, dims]) => ({ name, type, dims })),
    },
  }));
