// The workers that serve a scenario: its replicas, and any that only prefill. Only the Serving tab has them.
import { prefillFields } from "./fields.js";
import { hourlyPrices } from "./price.js";
import { given } from "./request-fields.js";
import { DEFAULTS, state } from "./state.js";
import { textOf, typed } from "./typed.js";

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

/** @param {number | null} price */
function prefillFleet(price) {
  const values = given(
    prefillFields().filter(({ name }) => prefillTakes(name)),
    state,
  );
  return {
    ...Object.fromEntries(Object.entries(values).map(([key, value]) => [key.slice(PREFILL.length), value])),
    price_per_hour: price,
  };
}

/** As the API takes it, with its prices. */
export function fleet() {
  const [isSplit, key] = [state.prefill_fleet === "true", `${PREFILL}price_per_hour`];
  const [price, ofPrefill] = hourlyPrices({ price: state.price, [key]: isSplit ? state[key] : "" });
  return {
    replicas: state.replicas.trim() ? typed(state.replicas) : undefined,
    price_per_hour: price,
    prefill_fleet: isSplit ? prefillFleet(ofPrefill) : undefined,
  };
}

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
