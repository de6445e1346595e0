// The run that the Training tab asks about: which of its settings count, the request, and taking up another run.
import { trainingFields } from "../fields.js";
import { hasExperts, isCard } from "../machine.js";
import { hourlyPrices } from "../price.js";
import { given, scenario, settingsOf } from "../request-fields.js";
import { DEFAULTS, state, update } from "../state.js";
import { TRAINING_KEYS } from "../tool-defaults.js";
import { settingsInView } from "../view-settings.js";
import { decimal } from "./tool-parts.js";

/** @typedef {import("../state.js").Settings} Settings */

/**
 * What the state calls a field of the run.
 * @param {string} name
 */
export const runKey = (name) => Object(TRAINING_KEYS)[name] ?? name;

/**
 * The settings that play no part, each at its default. They are hidden, but kept for when they count again.
 * @returns {Settings}
 */
export function idleInTraining() {
  const { model, hardware, trained, precision, training_tensor, training_pipeline } = state;
  const counts = {
    training_experts: hasExperts(model),
    virtual_stages: Number(training_pipeline) > 1,
    sequence_parallel: Number(training_tensor) > 1,
    training_weights: trained !== "all",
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
 * As the API takes it, without a speed.
 * @returns {Record<string, unknown>}
 */
export function trainingRun() {
  const settings = { ...settingsInView(), ...idleInTraining() };
  for (const [name, key] of Object.entries(TRAINING_KEYS)) settings[name] = settings[key];
  return {
    ...scenario(settings, "training"),
    ...given(trainingFields(), settings),
    total_tokens: decimal(state.total_tokens),
    price_per_hour: hourlyPrices({ price: state.price })[0],
  };
}

/**
 * Makes a remedy or a layout the run on screen. It was worked out without the idle settings, so they go, or the
 * change could wake them. A speed that was given goes too, since it was another run's.
 * @param {Record<string, unknown>} changes fields of the API
 */
export function takeUp(changes) {
  const settings = Object.entries(settingsOf(changes)).map(([name, value]) => [runKey(name), value]);
  update({
    ...idleInTraining(),
    ...Object.fromEntries(settings),
    speed: "",
    speed_unit: DEFAULTS.speed_unit,
  });
  document.getElementById("training-verdict")?.focus();
}
