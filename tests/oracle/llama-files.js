// What the real llama.cpp needs to size a model: a GGUF with no data in it, and pertoken's flags.
import { truncateSync, writeFileSync } from "node:fs";

import { tensorBytes, writeHeader } from "../api/gguf-files.js";

/** The sizes that pertoken reads from the tensors' shapes, and llama.cpp from the metadata. */
function sizesOf({ vocab, mlp_width, expert_width, head_dim, blocks }) {
  const sizes = {
    vocab_size: vocab,
    feed_forward_length: mlp_width ?? expert_width,
    "attention.key_length": head_dim,
    "attention.value_length": head_dim,
  };
  if (!blocks.latent_attention) return sizes;
  const latent = { key_length: 576, value_length: 512, key_length_mla: 192, value_length_mla: 128 };
  for (const [key, size] of Object.entries(latent)) sizes[`attention.${key}`] = size;
  return { ...sizes, "rope.dimension_count": 64, leading_dense_block_count: 3 };
}

export function writeSparse(path, { metadata, tensors }, model) {
  const more = Object.entries(sizesOf(model)).map(([key, size]) => [
    `${metadata["general.architecture"]}.${key}`,
    size,
  ]);
  const header = writeHeader({
    metadata: { ...metadata, ...Object.fromEntries(more), "tokenizer.ggml.model": "none" },
    tensors,
  });
  writeFileSync(path, header);
  truncateSync(
    path,
    tensors.reduce((size, tensor) => size + tensorBytes(tensor) + 32, header.length + 32),
  );
}

export const flagsOf = ({ command }) => command.slice(command.indexOf(" -c ") + 1).split(" ");
