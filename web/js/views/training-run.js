// The run that the Training tab asks about: which of its settings count, the request, and taking up another run.
import { trainingFields } from "../fields.js";
import { hasExperts, isCard } from "../machine.js";
import { DEFAULTS, given, scenario, settingsOf, state, update } from "../state.js";
import { decimal, hourlyPrice } from "./tool-parts.js";

/** @typedef {import("../state.js").Settings} Settings */

/**
 * The settings that play no part, each at its default. They are hidden, but kept for when they count again.
 * @param {Settings} settings
 * @returns {Settings}
 */
export function idleInTraining({ model, hardware, trained, precision, tensor_parallel, pipeline_parallel }) {
  const counts = {
    training_experts: hasExperts(model),
    virtual_stages: Number(pipeline_parallel) > 1,
    sequence_parallel: Number(tensor_parallel) > 1,
    weights: trained !== "all",
    lora_rank: trained === "lora",
    optimiser: trained !== "frozen",
    master_weights: trained !== "frozen" && precision !== "f32",
    offload: isCard(hardware),
    offload_activations: isCard(hardware),
  };
  return Object.fromEntries(
    Object.entries(counts).flatMap(([key, counted]) => (counted ? [] : [[key, DEFAULTS[key]]])),
  );
}

/**
 * @param {Settings} settings
 * @returns {Settings}
 */
export const inTraining = (settings) => ({ ...settings, ...idleInTraining(settings) });

/**
 * As the API takes it, without a speed.
 * @returns {Record<string, unknown>}
 */
export function trainingRun() {
  const settings = inTraining(state);
  return {
    ...scenario({ ...settings, expert_parallel: settings.training_experts }, "training"),
    ...given(trainingFields(), settings),
    total_tokens: decimal(state.total_tokens),
    price_per_hour: hourlyPrice(),
  };
}

/**
 * Makes a remedy or a layout the run on screen. It was worked out without the idle settings, so they go, or the
 * change could wake them. A speed that was given goes too, since it was another run's.
 * @param {Record<string, unknown>} changes fields of the API
 */
export function takeUp(changes) {
  const idle = idleInTraining(state);
  // The other tabs still use the weights' format.
  if (!("trained" in changes)) delete idle.weights;
  const { expert_parallel, ...settings } = settingsOf(changes);
  if (expert_parallel) settings.training_experts = expert_parallel;
  update({ ...idle, ...settings, speed: "", speed_unit: DEFAULTS.speed_unit });
  document.getElementById("training-verdict")?.focus();
}
