// What the plots of decode cost against length share: the range, the quantity and the axes.
import { post } from "./api.js";
import { segments } from "./controls.js";
import * as format from "./format.js";
import { scenario } from "./request-fields.js";
import { state } from "./state.js";
import { typed } from "./typed.js";

/** @typedef {import("./replies.js").Point} Point */

const POINTS = 128;
const USUAL_END = 131_072;

export const NO_DRAFT = { draft_tokens: "" };

/** Each quantity's title, its title where a step yields several tokens, and the fields of a point that the plot stacks. */
const METRICS = {
  seconds: {
    title: "Time for a step",
    shared: "Time for each token",
    format: format.seconds,
    parts: { weight_seconds: "Weights", kv_seconds: "KV cache" },
  },
  bytes: {
    title: "Bytes moved in a step",
    shared: "Bytes moved for each token",
    format: format.bytes,
    parts: { weight_bytes: "Weights", kv_bytes: "KV cache" },
  },
  flops: {
    title: "FLOPs in a step",
    shared: "FLOPs for each token",
    format: format.flops,
    parts: { linear_flops: "Weights", attention_flops: "Attention" },
  },
};

export function metric() {
  const key = /** @type {keyof typeof METRICS} */ (state.metric);
  return { key, ...METRICS[key] };
}

/** @param {import("./api.js").Estimate} estimate */
export const defaultEnd = (estimate) =>
  Math.max(estimate.model.trained_context || USUAL_END, estimate.scenario.context);

/**
 * @param {import("./api.js").Estimate} estimate
 * @param {AbortSignal} signal
 * @param {import("./state.js").Settings} [changes] to the user's scenario
 * @returns {Promise<Point[]>}
 */
export async function sweepContext(estimate, signal, changes) {
  const from = typed(state.from.trim() || "1");
  const to = state.to.trim() ? typed(state.to) : Math.max(defaultEnd(estimate), Number(from) || 1);
  const detail = changes ? "lean" : "band";
  const sweep = { field: "context", from, to, points: POINTS, scale: state.x_scale, detail };
  const body = { ...scenario({ ...state, ...changes }), sweep };
  return (await post("/sweep", body, { signal, aside: Boolean(changes) })).points;
}

/**
 * @param {Point[]} points
 * @param {(decode: Record<string, any>) => number} y
 */
export const curve = (points, y) => points.map(({ value, decode }) => ({ x: value, y: y(decode) }));

/** @param {() => string} [automatic] the vertical scale, until the user chooses one */
export const scaleSwitches = (automatic = () => "linear") => [
  segments("x_scale", "Horizontal axis", { log: "Log x", linear: "Linear x" }),
  segments("y_scale", "Vertical axis", { linear: "Linear y", log: "Log y" }, automatic),
];

export function axes() {
  const { title, shared, format: formatY } = metric();
  return {
    xTitle: "Sequence length (tokens)",
    yTitle: Number(state.draft_tokens) ? shared : title,
    formatY,
    logX: state.x_scale === "log",
    logY: state.y_scale === "log",
  };
}
