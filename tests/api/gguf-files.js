// Writes GGUF headers with the names and shapes that llama.cpp's converter gives real models.

/** ggml's id, and the elements and bytes of a block. */
const TYPES = {
  f32: [0, 1, 4],
  f16: [1, 1, 2],
  q8_0: [8, 32, 34],
  q4_k: [12, 256, 144],
  q6_k: [14, 256, 210],
  mxfp4: [39, 32, 17],
  q5_0: [6, 32, 22],
  q5_k: [13, 256, 176],
  i32: [26, 1, 4],
  q1_0: [41, 128, 18],
  q2_0: [42, 64, 18],
  f8_e4m3: [43, 1, 1],
};

export const tensorBytes = ({ dims, type }) =>
  (dims.reduce((a, b) => a * b) / TYPES[type][1]) * TYPES[type][2];

export function writeHeader({ metadata, tensors }, { version = 3, bigEndian = false } = {}) {
  const ordered = (array) => (bigEndian ? Buffer.from(array.buffer).reverse() : Buffer.from(array.buffer));
  const u32 = (number) => ordered(Uint32Array.of(number));
  const u64 = (number) => ordered(BigUint64Array.of(BigInt(number)));
  const text = (string) => Buffer.concat([u64(Buffer.byteLength(string)), Buffer.from(string)]);
  const typeOf = (value) =>
    typeof value === "boolean"
      ? 7
      : typeof value === "string"
        ? 8
        : Array.isArray(value)
          ? 9
          : Number.isInteger(value)
            ? 4
            : 6;
  const payload = (value) => {
    if (typeof value === "boolean") return Buffer.of(Number(value));
    if (Array.isArray(value))
      return Buffer.concat([u32(typeOf(value[0])), u64(value.length), ...value.map(payload)]);
    return typeof value === "string"
      ? text(value)
      : Number.isInteger(value)
        ? u32(value)
        : ordered(Float32Array.of(value));
  };

  const parts = [Buffer.from("GGUF"), u32(version), u64(tensors.length), u64(Object.keys(metadata).length)];
  for (const [key, value] of Object.entries(metadata))
    parts.push(text(key), u32(typeOf(value)), payload(value));
  let offset = 0;
  for (const tensor of tensors) {
    parts.push(text(tensor.name), u32(tensor.dims.length), ...tensor.dims.map(u64));
    parts.push(u32(tensor.id ?? TYPES[tensor.type][0]), u64(offset));
    offset += Math.ceil(tensorBytes(tensor) / 32) * 32;
  }
  return Buffer.concat(parts);
}

/** `layer(i)` and `ends` give shapes by name; a name without ".bias" is a weight. */
function model(architecture, settings, ends, layer) {
  const named = (prefix, shapes) =>
    Object.entries(shapes).map(([name, dims]) => ({
      name: prefix + (/\.bias$|ssm_a$/.test(name) ? name : `${name}.weight`),
      dims,
      type: dims.length === 1 || /\.bias$|ffn_gate_inp|conv1d/.test(name) ? "f32" : "f16",
    }));
  const all = { embedding_length: ends.token_embd[0], "attention.layer_norm_rms_epsilon": 1e-5, ...settings };
  return {
    metadata: {
      "general.architecture": architecture,
      ...Object.fromEntries(Object.entries(all).map(([key, value]) => [`${architecture}.${key}`, value])),
    },
    tensors: [
      ...named("", { output_norm: [ends.token_embd[0]], ...ends }),
      ...Array.from({ length: settings.block_count }, (_, i) => named(`blk.${i}.`, layer(i))).flat(),
    ],
  };
}

const settings = (layers, heads, kvHeads, context, more) => ({
  block_count: layers,
  context_length: context,
  "attention.head_count": heads,
  "attention.head_count_kv": kvHeads,
  ...more,
});
const untied = (h, vocab) => ({ token_embd: [h, vocab], output: [h, vocab] });
const norms = (h, ...names) => Object.fromEntries(names.map((name) => [name, [h]]));
const attention = (h, q, kv) => ({ attn_q: [h, q], attn_k: [h, kv], attn_v: [h, kv], attn_output: [q, h] });
const mlp = (h, width, ending = "", ...copies) => ({
  [`ffn_gate${ending}`]: [h, width, ...copies],
  [`ffn_up${ending}`]: [h, width, ...copies],
  [`ffn_down${ending}`]: [width, h, ...copies],
});
const experts = (h, width, count) => ({ ffn_gate_inp: [h, count], ...mlp(h, width, "_exps", count) });
const biases = (shapes) =>
  Object.fromEntries(Object.entries(shapes).map(([name, dims]) => [`${name}.bias`, dims.slice(1)]));
const routed = (count, used, width) => ({
  expert_count: count,
  expert_used_count: used,
  expert_feed_forward_length: width,
});
const usualNorms = (h) => norms(h, "attn_norm", "ffn_norm");
const qkNorms = (dim) => norms(dim, "attn_q_norm", "attn_k_norm");

/** Unquantised files, by the id of the preset that is the same model. */
export const FILES = {
  "llama-3.1-8b": model(
    "llama",
    settings(32, 32, 8, 131072),
    { ...untied(4096, 128256), rope_freqs: [64] },
    () => ({ ...usualNorms(4096), ...attention(4096, 4096, 1024), ...mlp(4096, 14336) }),
  ),
  "llama-3.1-70b": model("llama", settings(80, 64, 8, 131072), untied(8192, 128256), () => ({
    ...usualNorms(8192),
    ...attention(8192, 8192, 1024),
    ...mlp(8192, 28672),
  })),
  "mixtral-8x7b": model(
    "llama",
    settings(32, 32, 8, 32768, routed(8, 2, 14336)),
    untied(4096, 32000),
    () => ({ ...usualNorms(4096), ...attention(4096, 4096, 1024), ...experts(4096, 14336, 8) }),
  ),
  "qwen2.5-72b": model("qwen2", settings(80, 64, 8, 32768), untied(8192, 152064), () => ({
    ...usualNorms(8192),
    ...attention(8192, 8192, 1024),
    ...mlp(8192, 29568),
    "attn_q.bias": [8192],
    "attn_k.bias": [1024],
    "attn_v.bias": [1024],
  })),
  "qwen3-30b-a3b": model(
    "qwen3moe",
    settings(48, 32, 4, 40960, routed(128, 8, 768)),
    untied(2048, 151936),
    () => ({
      ...usualNorms(2048),
      ...qkNorms(128),
      ...attention(2048, 4096, 512),
      ...experts(2048, 768, 128),
    }),
  ),
  "gemma-3-4b": model(
    "gemma3",
    settings(34, 8, 4, 131072, { "attention.sliding_window": 1024 }),
    { token_embd: [2560, 262208] },
    () => ({
      ...usualNorms(2560),
      ...norms(2560, "post_attention_norm", "post_ffw_norm"),
      ...qkNorms(256),
      ...attention(2560, 2048, 1024),
      ...mlp(2560, 10240),
    }),
  ),
  "phi-4": model("phi3", settings(40, 40, 10, 16384), untied(5120, 100352), () => ({
    ...usualNorms(5120),
    attn_qkv: [5120, 7680],
    attn_output: [5120, 5120],
    ffn_up: [5120, 35840],
    ffn_down: [17920, 5120],
  })),
  "gpt-oss-20b": model(
    "gpt-oss",
    settings(24, 64, 8, 131072, { ...routed(32, 4, 2880), "attention.sliding_window": 128 }),
    untied(2880, 201088),
    () => {
      const matrices = { ...attention(2880, 4096, 512), ...experts(2880, 2880, 32) };
      return {
        ...norms(2880, "attn_norm", "post_attention_norm"),
        attn_sinks: [64],
        ...matrices,
        ...biases(matrices),
      };
    },
  ),
  "deepseek-v3": model(
    "deepseek2",
    settings(61, 128, 1, 163840, {
      ...routed(256, 8, 2048),
      expert_shared_count: 1,
      "attention.q_lora_rank": 1536,
      "attention.kv_lora_rank": 512,
    }),
    untied(7168, 129280),
    (i) => ({
      ...usualNorms(7168),
      attn_q_a: [7168, 1536],
      attn_q_a_norm: [1536],
      attn_q_b: [1536, 24576],
      attn_kv_a_mqa: [7168, 576],
      attn_kv_a_norm: [512],
      attn_k_b: [128, 512, 128],
      attn_v_b: [512, 128, 128],
      attn_output: [16384, 7168],
      ...(i < 3
        ? mlp(7168, 18432)
        : { ...experts(7168, 2048, 256), ...mlp(7168, 2048, "_shexp"), "exp_probs_b.bias": [256] }),
    }),
  ),
  "qwen3.5-27b": model(
    "qwen35",
    settings(64, 24, 4, 262144, {
      "ssm.group_count": 16,
      "ssm.state_size": 128,
      "ssm.conv_kernel": 4,
      "ssm.inner_size": 6144,
      "ssm.time_step_rank": 48,
      "rope.dimension_sections": [11, 11, 10, 0],
    }),
    untied(5120, 248320),
    (i) => ({
      ...norms(5120, "attn_norm", "post_attention_norm"),
      ...mlp(5120, 17408),
      ...(i % 4 === 3
        ? { ...attention(5120, 6144, 1024), attn_q: [5120, 12288], ...qkNorms(256) }
        : {
            attn_qkv: [5120, 10240],
            attn_gate: [5120, 6144],
            ssm_alpha: [5120, 48],
            ssm_beta: [5120, 48],
            ssm_conv1d: [4, 10240],
            ssm_a: [48],
            "ssm_dt.bias": [48],
            ssm_norm: [128],
            ssm_out: [6144, 5120],
          }),
    }),
  ),
};

const prefixed = (prefix, shapes) =>
  Object.fromEntries(Object.entries(shapes).map(([name, dims]) => [prefix + name, dims]));
const hyper = (prefix, mixes, scales) =>
  prefixed(prefix, { fn: [4 * 4096, mixes], base: [mixes], scale: [scales] });
const pooling = (prefix, width, ratio) => {
  const offered = ratio === 4 ? 2 * width : width;
  return prefixed(prefix, {
    kv: [4096, offered],
    gate: [4096, offered],
    ape: [offered, ratio],
    norm: [width],
  });
};

const deepseekV4 = model(
  "deepseek4",
  settings(43, 64, 1, 1048576, {
    ...routed(256, 6, 2048),
    "attention.sliding_window": 128,
    "attention.output_group_count": 8,
    "attention.indexer.key_length": 128,
    "attention.indexer.top_k": 512,
    "hyper_connection.count": 4,
    "rope.dimension_count": 64,
  }),
  { ...untied(4096, 129280), ...hyper("output_hc_", 4, 1) },
  (i) => ({
    ...usualNorms(4096),
    ...prefixed("attn_", {
      sinks: [64],
      q_a: [4096, 1024],
      q_a_norm: [1024],
      q_b: [1024, 32768],
      kv: [4096, 512],
    }),
    ...prefixed("attn_", { kv_a_norm: [512], output_a: [4096, 1024, 8], output_b: [8192, 4096] }),
    ...hyper("hc_attn_", 24, 3),
    ...hyper("hc_ffn_", 24, 3),
    ...(i > 1 && pooling("attn_compressor_", 512, i % 2 ? 128 : 4)),
    ...(i > 1 &&
      i % 2 === 0 && {
        ...pooling("indexer_compressor_", 128, 4),
        "indexer.proj": [4096, 64],
        "indexer.attn_q_b": [1024, 8192],
      }),
    ...experts(4096, 2048, 256),
    ...mlp(4096, 2048, "_shexp"),
    ...(i < 3 ? { ffn_gate_tid2eid: [6, 129280] } : { "exp_probs_b.bias": [256] }),
  }),
);

const kimiAttends = (i) => i % 4 === 3 || i === 92;
const kimiK3 = model(
  "kimi-k3",
  settings(
    93,
    96,
    Array.from({ length: 93 }, (_, i) => Number(kimiAttends(i))),
    1048576,
    {
      ...routed(896, 16, 3072),
      "attn_res.block_size": 12,
    },
  ),
  { ...untied(7168, 163840), output_res_score: [7168] },
  (i) => ({
    ...norms(7168, "attn_norm", "ffn_norm", "attn_res_score", "ffn_res_score"),
    ...(kimiAttends(i)
      ? prefixed("attn_", {
          ...{
            q_a: [7168, 1536],
            q_a_norm: [1536],
            q_b: [1536, 18432],
            kv_a_mqa: [7168, 576],
            kv_a_norm: [512],
          },
          ...{ k_b: [128, 512, 96], v_b: [512, 128, 96], gate: [7168, 12288], output: [12288, 7168] },
        })
      : {
          ...attention(7168, 12288, 12288),
          ...prefixed("ssm_conv1d_", { q: [4, 1, 12288], k: [4, 1, 12288], v: [4, 1, 12288] }),
          ...prefixed("ssm_", {
            f_a: [7168, 128],
            f_b: [128, 12288],
            beta: [7168, 96],
            a: [96],
            "dt.bias": [12288],
          }),
          ...prefixed("ssm_", { g: [7168, 12288], norm: [128] }),
        }),
    ...(i < 1
      ? mlp(7168, 33792)
      : {
          ...experts(3584, 3072, 896),
          ...mlp(7168, 6144, "_shexp"),
          ...prefixed("ffn_", {
            gate_inp: [7168, 896],
            routed_down: [7168, 3584],
            routed_up: [3584, 7168],
            routed_norm: [3584],
          }),
        }),
  }),
);

const small = {
  hidden_size: 512,
  num_attention_heads: 8,
  num_key_value_heads: 2,
  num_hidden_layers: 2,
  vocab_size: 999,
};
const smallLayer = { ...usualNorms(512), ...attention(512, 512, 128), ...mlp(512, 1024) };
const nasBlock = (no_op) => ({
  attention: { n_heads_in_group: no_op ? null : 4, no_op },
  ffn: { ffn_mult: 3 },
});

/** Families that transformers cannot save for the converter, after llama.cpp's loaders. With no config, the preset's. */
export const NEWER_FILES = {
  "deepseek-v4-flash": {
    file: {
      ...deepseekV4,
      tensors: deepseekV4.tensors.map((t) => (t.name.includes("tid2eid") ? { ...t, type: "i32" } : t)),
    },
  },
  "kimi-k3": { file: kimiK3 },
  nanbeige: {
    config: { model_type: "nanbeige", ...small, intermediate_size: 1024, num_loops: 2 },
    file: model("nanbeige", settings(2, 8, 2, 2048, { num_loops: 2 }), untied(512, 999), () => smallLayer),
  },
  "nemotron-nas": {
    config: { model_type: "nemotron-nas", ...small, block_configs: [nasBlock(false), nasBlock(true)] },
    file: model("deci", settings(2, [8, 0], [2, 0], 2048), untied(512, 999), (i) =>
      i ? { ffn_norm: [512], ...mlp(512, 1024) } : smallLayer,
    ),
  },
  ling: {
    config: {
      model_type: "bailing_moe",
      ...small,
      num_experts: 4,
      num_experts_per_tok: 2,
      use_qk_norm: true,
    },
    file: model("bailingmoe2", settings(2, 8, 2, 2048, routed(4, 2, 512)), untied(512, 999), () => ({
      ...usualNorms(512),
      ...qkNorms(64),
      ...prefixed("attn_", { qkv: [512, 768], output: [512, 512] }),
      ...experts(512, 512, 4),
    })),
  },
};

/** The same model in `count` files, as llama-gguf-split makes them. */
export function split({ metadata, tensors }, count) {
  const each = Math.ceil(tensors.length / count);
  return Array.from({ length: count }, (_, i) => ({
    metadata: {
      ...(i ? {} : metadata),
      "split.no": i,
      "split.count": count,
      "split.tensors.count": tensors.length,
    },
    tensors: tensors.slice(i * each, (i + 1) * each),
  }));
}
