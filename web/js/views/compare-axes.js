// What the Compare tab can put on each axis.
import * as format from "../format.js";
import { ownSize, SIZES } from "./shape.js";

/** @typedef {import("../replies.js").Estimate} Estimate */
/** @typedef {Pick<Estimate, "decode" | "request" | "memory">} Totals */

/** @type {Record<string, {title: string, format: (value: number) => string, of: (totals: Totals, batch: number) => number}>} */
export const QUANTITIES = {
  per_token: { title: "Time for each token", format: format.seconds, of: ({ decode }) => decode.seconds },
  speed: { title: "Speed of one sequence", format: format.tokenRate, of: ({ decode }) => 1 / decode.seconds },
  throughput: {
    title: "Speed of the whole batch",
    format: format.tokenRate,
    of: ({ decode }, batch) => batch / decode.seconds,
  },
  first_token: {
    title: "Time to the first token",
    format: format.seconds,
    of: ({ request }) => request.first_token_seconds,
  },
  request: { title: "Time for the request", format: format.seconds, of: ({ request }) => request.seconds },
  memory: { title: "Memory of a device", format: format.bytes, of: ({ memory }) => memory.total_bytes },
  bytes: { title: "Bytes moved in a step", format: format.bytes, of: ({ decode }) => decode.bytes },
  flops: { title: "FLOPs in a step", format: format.flops, of: ({ decode }) => decode.flops },
};

/** @type {Record<string, [string, number, number]>} A title and a usual range. */
const FIELDS = {
  context: ["Context (tokens)", 128, 131_072],
  batch: ["Batch (sequences)", 1, 512],
  prompt_tokens: ["Prompt (tokens)", 128, 131_072],
  output_tokens: ["Output (tokens)", 16, 16_384],
  cached_tokens: ["Cached prefix (tokens)", 128, 131_072],
  chunk_tokens: ["Prefill chunk (tokens)", 64, 16_384],
  tensor_parallel: ["Tensor parallel (devices)", 1, 8],
  pipeline_parallel: ["Pipeline parallel (stages)", 1, 8],
  expert_parallel: ["Expert parallel (devices)", 1, 8],
  memory_fraction: ["Memory fraction", 0.5, 1],
  "overrides.window": ["Sliding window (tokens)", 128, 131_072],
  "hardware.memory_gib": ["Device memory (GiB)", 8, 256],
  "hardware.bandwidth_gb_s": ["Memory bandwidth (GB/s)", 100, 10_000],
  "hardware.link_gb_s": ["Link bandwidth (GB/s)", 10, 1000],
};

/** @param {string} field */
const sizeIn = (field) => field.replace("overrides.", "");

/** @type {(field: string) => string} */
export const titleOf = (field) => FIELDS[field]?.[0] ?? Object(SIZES)[sizeIn(field)] ?? field;

/** @param {string} field */
export const isWhole = (field) => field !== "memory_fraction" && !field.startsWith("hardware.");

/**
 * A size of the model goes from a quarter of its own to four times that.
 * @param {string} field
 * @param {Estimate} estimate
 */
export function usualRange(field, { model, scenario }) {
  if (field === "overrides.kv_heads") return [1, model.heads ?? 1];
  const own = ownSize(model, sizeIn(field)) ?? 1;
  const [, from = Math.ceil(own / 4), to = own * 4] = FIELDS[field] ?? [];
  return [from, field === "context" ? Math.max(to, scenario.context) : to];
}
