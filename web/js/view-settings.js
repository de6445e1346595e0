// Which of the side panel's settings each view uses. The panel shows only those, and only those are sent.
import { keyOf, scenarioFields } from "./fields.js";
import { idle, isCard, LONE_CARD, OPEN_PLACEMENT } from "./machine.js";
import { OVERRIDES, SETTINGS, state } from "./state.js";

/** @typedef {import("./state.js").Key} Key */

const HOST = ["host", "host_memory_gib"];
const DRAFT = ["draft_tokens", "acceptance_length", "draft_model"];
const LENGTHS = ["prompt_tokens", "output_tokens", "cached_tokens"];

const model = () => ["model", ...Object.keys(OVERRIDES)];

/** @param {...Key} unused */
const allBut = (...unused) => Object.keys(SETTINGS).filter((key) => !unused.includes(key));

/**
 * The batch stands in for a number of users that is left empty.
 * @param {Key} load
 * @param {Key} users
 */
const batchFor = (load, users) => (state[load] === "users" && !state[users].trim() ? ["batch"] : []);

const offloads = () =>
  isCard(state.hardware) && (state.offload !== "none" || state.offload_activations === "true");

/** @type {Record<string, () => Key[]>} By tab. */
const USED = {
  cost: allBut,
  compare: allBut,
  devices: () =>
    state.question === "models"
      ? allBut(...model(), ...DRAFT, ...Object.keys(OPEN_PLACEMENT))
      : allBut("hardware", ...Object.keys(LONE_CARD)),
  serving: () => [
    ...allBut("context", "batch", ...(state.load === "trace" ? LENGTHS : [])),
    ...batchFor("load", "in_flight"),
  ],
  plan: () =>
    [...model(), ...scenarioFields("plan").map(keyOf), ...batchFor("plan_load", "users")].filter(
      (key) => key !== "hardware",
    ),
  training: () => [...model(), "hardware", ...(offloads() ? HOST : [])],
  measure: () => [...model(), "weights", "kv", "batch"],
  own: () => allBut("gpu_layers", "cpu_moe_layers"),
  accuracy: () =>
    state.accuracy_of === "training"
      ? [...model(), "hardware"]
      : // The model and its formats decide the usual engine, and with the context whether a host holds weights.
        [...model(), "hardware", ...HOST, "weights", "kv", "engine", ...(state.host ? ["context"] : [])],
};

/**
 * The settings that the open view does not use, each at its default.
 * @returns {import("./state.js").Settings}
 */
export function unusedInView() {
  const used = (USED[state.tab] ?? allBut)();
  return Object.fromEntries(Object.entries(SETTINGS).filter(([key]) => !used.includes(key)));
}

/** The state as the open view sees it. */
export const settingsInView = () => ({ ...state, ...unusedInView() });

/** The settings that play no part here, because of the view or of the other settings; each as it is when unset. */
export const notCounted = () => ({ ...unusedInView(), ...idle(settingsInView()) });

/** @param {Key} key */
export const counts = (key) => !(key in notCounted());
