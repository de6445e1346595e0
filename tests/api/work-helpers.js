// Legal requests that are far more work than any real one.
export const EIGHT_FORMATS = ["bf16", "f16", "fp8", "int8", "int4", "q8_0", "q6_k", "q4_k_m"];

/** The generation that is slowest to cost. */
export const UNCACHED = { kv_cache: false, prompt_tokens: 1, output_tokens: 2 ** 28 };

/** @param {number} count */
export const madeUpDevices = (count) =>
  Array.from({ length: count }, (_, i) => ({
    id: `device-${i}`,
    memory_gib: 9000 + i,
    bandwidth_gb_s: 1000,
    link_gb_s: 300,
    tflops: { f16: 500 },
  }));

/**
 * A spec whose blocks are of many kinds, in rotation.
 * @param {number} layers
 * @param {number} kinds
 * @param {number} [each] blocks in a layer
 */
export function variedModel(layers, kinds, each = 1) {
  const common = { format: "bf16", norms: 1 };
  const attention = { kind: "attention", heads: 64, kv_heads: 8, head_dim: 16, v_dim: 16 };
  const experts = { kind: "experts", width: 256, experts: 8, top_k: 2, gated: 1 };
  return {
    pertoken_spec: 1,
    hidden: 1024,
    vocab: 1000,
    embedding: { kind: "embedding", format: "bf16" },
    head: { kind: "head", ...common },
    blocks: Array.from({ length: kinds }, (_, i) =>
      i % 2 ? { ...experts, ...common, shared_width: 32 * i } : { ...attention, ...common, window: 64 + i },
    ),
    layers: Array.from({ length: layers }, (_, layer) =>
      Array.from({ length: each }, (_, i) => (layer * each + i) % kinds),
    ),
  };
}
