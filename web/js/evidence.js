// Published measurements that bear on the scenario on screen.
import { request } from "./api.js";
import { NO_GPU, profileOf } from "./catalog.js";
import { heldByHost } from "./machine.js";
import { scenario } from "./request-fields.js";
import { state } from "./state.js";

/** @typedef {import("./api.js").Estimate} Estimate */

/** What a published row means when it leaves a field out. */
const USUAL = {
  batch: 1,
  kv: "f16",
  flash_attention: true,
  kv_cache: true,
  tensor_parallel: 1,
  pipeline_parallel: 1,
  data_parallel_attention: false,
  draft_tokens: 0,
};

/** Hosts whose bandwidths differ by less than this share count as alike. */
const LIKE_BANDWIDTH = 0.05;

/** @type {Map<string, import("./replies.js").PublishedRow[]>} */
const fetched = new Map();

/** @param {Estimate} estimate */
export const isRoofline = ({ decode }) => decode.seconds_low === decode.seconds_high;

/** @param {unknown} format */
const sized = (format) => (format === "bf16" ? "f16" : format);

/**
 * Whether a row left the same on its host as the plot does at that length, and if anything, on a like host.
 * @param {Record<string, any>} row its scenario
 * @param {import("./replies.js").Point[]} points
 */
function isPlacedAlike({ hardware, host, context, gpu_layers = Infinity, cpu_moe_layers = 0 }, points) {
  const isLikeHost =
    Math.abs(host?.bandwidth_gb_s / (profileOf(state.host)?.bandwidth_gb_s ?? 0) - 1) < LIKE_BANDWIDTH;
  if (hardware === NO_GPU) return isLikeHost;
  const { offload } = points.find(({ value }) => value >= context) ?? points[points.length - 1];
  if (!offload || !heldByHost(offload)) return !host;
  const { all_layers: all } = offload;
  return (
    isLikeHost &&
    Math.min(gpu_layers, all) === offload.gpu_layers &&
    cpu_moe_layers === offload.cpu_moe_layers
  );
}

/**
 * Decode steps timed on the same model, machine, placement, engine, formats and batch, in a release like today's.
 * @param {Estimate} estimate
 * @param {import("./replies.js").Point[]} points of the plot
 * @param {AbortSignal} signal
 */
export async function publishedDecodes(estimate, points, signal) {
  /** @type {Record<string, any>} */
  const own = { ...USUAL, ...scenario(), kv: estimate.scenario.kv };
  const isChanged = own.other_gpus || Object.keys(own.overrides).length;
  if (typeof own.model !== "string" || typeof own.hardware !== "string" || isChanged) return [];
  const query = String(
    new URLSearchParams({ model: own.model, hardware: own.hardware, engine: estimate.scenario.engine }),
  );
  if (!fetched.has(query)) fetched.set(query, (await request(`/accuracy?${query}`, { signal })).rows);

  const weights =
    estimate.scenario.weights === "auto" ? estimate.model.main_format : estimate.scenario.weights;
  const isOwnFormat = (/** @type {string} */ format) =>
    format === "auto" ? state.weights === "auto" : sized(format) === sized(weights.replace("_moe", ""));
  return (fetched.get(query) ?? [])
    .filter((row) => row.figure === "decode" && row.age === "current")
    .filter((row) => !row.scenario.overrides && isPlacedAlike(row.scenario, points))
    .filter((row) => isOwnFormat(row.scenario.weights ?? "auto"))
    .filter((row) =>
      Object.entries(USUAL).every(([key, usual]) => sized(row.scenario[key] ?? usual) === sized(own[key])),
    )
    .map((row) => ({ x: row.scenario.context, y: row.seconds, note: row.source }));
}
