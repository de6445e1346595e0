// Published measurements that bear on the scenario on screen.
import { request } from "./api.js";
import { scenario } from "./state.js";

/** @typedef {import("./api.js").Estimate} Estimate */

/** What a published row means when it leaves a field out. */
const USUAL = {
  batch: 1,
  kv: "f16",
  flash_attention: true,
  kv_cache: true,
  tensor_parallel: 1,
  pipeline_parallel: 1,
};

/** @type {Map<string, import("./replies.js").PublishedRow[]>} */
const fetched = new Map();

/** @param {Estimate} estimate */
export const isRoofline = ({ decode }) => decode.seconds_low === decode.seconds_high;

/** @param {unknown} format */
const sized = (format) => (format === "bf16" ? "f16" : format);

/**
 * Decode steps timed on the same model, device, engine, formats and batch, in a release like today's.
 * @param {Estimate} estimate
 * @param {AbortSignal} signal
 */
export async function publishedDecodes(estimate, signal) {
  /** @type {Record<string, any>} */
  const own = { ...USUAL, ...scenario(), kv: estimate.scenario.kv };
  if (typeof own.model !== "string" || typeof own.hardware !== "string" || Object.keys(own.overrides).length)
    return [];
  const query = String(
    new URLSearchParams({ model: own.model, hardware: own.hardware, engine: estimate.scenario.engine }),
  );
  if (!fetched.has(query)) fetched.set(query, (await request(`/accuracy?${query}`, { signal })).rows);

  const weights =
    estimate.scenario.weights === "auto" ? estimate.model.main_format : estimate.scenario.weights;
  return (fetched.get(query) ?? [])
    .filter((row) => row.figure === "decode" && row.age === "current")
    .filter((row) => sized(row.scenario.weights) === sized(weights.replace("_moe", "")))
    .filter((row) =>
      Object.entries(USUAL).every(([key, usual]) => sized(row.scenario[key] ?? usual) === sized(own[key])),
    )
    .map((row) => ({ x: row.scenario.context, y: row.seconds, note: row.source }));
}
