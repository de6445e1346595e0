// The workers that serve a scenario: its replicas, and any that only prefill. Only the Serving tab has them.
import { prefillFields } from "./fields.js";
import { DEFAULTS, given, state, textOf } from "./state.js";
import { typed } from "./typed.js";
import { priceIn } from "./views/tool-parts.js";

export const PREFILL = "prefill_fleet.";

/** Prefill workers are split as the decode workers are, until they have a tensor parallel of their own. */
const OWN_SPLIT = ["expert_parallel", "pipeline_parallel", "data_parallel_attention"].map(
  (name) => PREFILL + name,
);

/**
 * Whether a setting of the prefill workers is shown and sent.
 * @param {string} key
 */
export const prefillTakes = (key) =>
  state.prefill_fleet === "true" &&
  (!OWN_SPLIT.includes(key) || Boolean(state[`${PREFILL}tensor_parallel`].trim()));

function prefillFleet() {
  const values = given(
    prefillFields().filter(({ name }) => prefillTakes(name)),
    state,
  );
  return {
    ...Object.fromEntries(Object.entries(values).map(([key, value]) => [key.slice(PREFILL.length), value])),
    price_per_hour: priceIn(state[`${PREFILL}price_per_hour`]),
  };
}

/** As the API takes it. */
export const fleet = () => ({
  replicas: state.replicas.trim() ? typed(state.replicas) : undefined,
  prefill_fleet: state.prefill_fleet === "true" ? prefillFleet() : undefined,
});

/**
 * The other way: all of the fleet's settings, as the state holds them.
 * @param {{replicas?: number, prefill_fleet?: Record<string, unknown>}} fields
 * @returns {import("./state.js").Settings}
 */
export function fleetSettings({ replicas = 1, prefill_fleet }) {
  const prefill = prefillFields().map(({ name }) => {
    const value = prefill_fleet?.[name.slice(PREFILL.length)];
    return [name, value === undefined ? DEFAULTS[name] : textOf(value)];
  });
  return {
    replicas: String(replicas),
    prefill_fleet: String(Boolean(prefill_fleet)),
    ...Object.fromEntries(prefill),
  };
}
