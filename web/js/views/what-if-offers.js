// The changes that the what-if table offers for a scenario. One that is already applied is offered in reverse.
import * as format from "../format.js";
import { SETTINGS, state } from "../state.js";

/** @typedef {import("../api.js").Estimate} Estimate */
/** @typedef {{label: string, changes: import("../state.js").Settings, undoes?: boolean}} Change */
/** @typedef {Change & {key: string, color: number}} Offer */

const WINDOW = 4096;
/** DeepSeek's. */
const LATENT_WIDTH = 512;
/** Gemma 3's. */
const WINDOW_RATIO = 5;
const WIDE_CACHES = ["f32", "f16", "bf16"];

/** @param {string} key */
const isSet = (key) => state[key].trim() !== SETTINGS[key];

/**
 * @param {string} what
 * @param {...string} keys
 * @returns {Change}
 */
const backTo = (what, ...keys) => ({
  label: `Back to its own ${what}`,
  changes: Object.fromEntries(keys.map((key) => [key, SETTINGS[key]])),
  undoes: true,
});

/** @param {Estimate} estimate */
const isLlamaCpp = ({ scenario }) => scenario.engine === "llama.cpp";

/** @param {Estimate} estimate */
function cache(estimate) {
  if (!WIDE_CACHES.includes(estimate.scenario.kv))
    return isSet("kv") ? backTo("cache", "kv") : { label: "16-bit cache", changes: { kv: "f16" } };
  if (!estimate.model.heads) return null;
  return isLlamaCpp(estimate)
    ? { label: "8-bit cache (q8_0)", changes: { kv: "q8_0" } }
    : { label: "FP8 cache", changes: { kv: "fp8" } };
}

/** @param {Estimate} estimate */
function kvHeads({ model: { heads = 0, kv_heads: own = 0 } }) {
  if (!own) return null;
  // Its own KV heads may not divide another number of query heads, so those go back too.
  if (isSet("kv_heads")) return backTo(isSet("heads") ? "heads" : "KV heads", "kv_heads", "heads");
  const fewer = Array.from({ length: own >> 1 }, (_, i) => i + 1).findLast((count) => heads % count === 0);
  if (!fewer) return null;
  return { label: `${format.counted(fewer, "KV head")}, not ${own}`, changes: { kv_heads: String(fewer) } };
}

/** @param {Estimate} estimate */
function latent({ model: { kv_rank: own } }) {
  // Latent attention takes any heads, and the model's own attention may not.
  if (isSet("kv_rank")) return backTo("attention", "kv_rank", "rope_dim", "heads", "kv_heads");
  if (own === undefined || own === 1) return null;
  const width = own ? own >> 1 : LATENT_WIDTH;
  const label = own ? `Latent width ${width}, not ${own}` : `Latent attention, ${width} wide`;
  return { label, changes: { kv_rank: String(width) } };
}

/** @param {Estimate} estimate */
function oneWindow(estimate) {
  const { heads, window: own, windowed_layers: windowed = 0, blocks } = estimate.model;
  if (isSet("window")) return backTo("window", "window");
  const window = Math.min(own || WINDOW, WINDOW);
  const isWider = windowed < (blocks.attention ?? 0) + (blocks.latent_attention ?? 0) || window !== own;
  // llama.cpp ignores a window that every layer has.
  if (!heads || !isWider || isLlamaCpp(estimate)) return null;
  const label = `${format.tokens(window)} window on all layers`;
  return { label, changes: { window: String(window), window_ratio: "" } };
}

/** @param {Estimate} estimate */
function someWindows({ model: { window_ratio: own, window } }) {
  if (isSet("window_ratio")) return backTo("mix of layers", "window_ratio");
  if (own === undefined || own >= WINDOW_RATIO) return null;
  const width = window || WINDOW;
  return {
    label: `${format.tokens(width)} window on ${WINDOW_RATIO} layers in ${WINDOW_RATIO + 1}`,
    // A window of 0 would leave those layers none.
    changes: { window_ratio: String(WINDOW_RATIO), window: window ? state.window : "" },
  };
}

/** @param {Estimate} estimate */
function weights(estimate) {
  if (isSet("weights")) return backTo("weights", "weights");
  const narrow = isLlamaCpp(estimate) ? "q4_k_m" : "int4";
  return estimate.model.bits_per_weight > 6
    ? { label: `4-bit weights (${narrow})`, changes: { weights: narrow } }
    : null;
}

/** @type {Record<string, (estimate: Estimate) => Change | null>} Each keeps its colour, whichever others apply. */
const KINDS = {
  kv: cache,
  kv_heads: kvHeads,
  kv_rank: latent,
  window: oneWindow,
  window_ratio: someWindows,
  weights,
};

/**
 * @param {Estimate} estimate
 * @returns {Offer[]} those that the model allows
 */
export const offersFor = (estimate) =>
  Object.entries(KINDS).flatMap(([key, changeFor], index) => {
    const change = changeFor(estimate);
    return change ? [{ ...change, key, color: index + 1 }] : [];
  });
