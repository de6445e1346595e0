// Scenarios kept for comparison, and names that tell them apart.
import { nameOfDevice, nameOfModel } from "./catalog.js";
import { MAX_PINS } from "./link.js";
import { currentSettings, pins, scenario, setPin, SETTINGS } from "./state.js";

/** @typedef {import("./state.js").Settings} Settings */
/** @typedef {{number: number, label: string, settings: Settings}} Entry the number 0 is a scenario not pinned */

/** @type {Partial<Record<keyof Settings, (value: string) => string>>} */
const WORDS = {
  model: nameOfModel,
  hardware: nameOfDevice,
  engine: (value) => value,
  weights: (value) => value,
  kv: (value) => `${value} cache`,
  tensor_parallel: (value) => `TP ${value}`,
  pipeline_parallel: (value) => `PP ${value}`,
  expert_parallel: (value) => `EP ${value}`,
  chunk_tokens: (value) => `chunks of ${value}`,
  kv_heads: (value) => `KV heads ${value}`,
  flash_attention: () => "no flash attention",
  kv_cache: () => "no cache",
};

/** @param {Settings} settings */
const meaning = (settings) => JSON.stringify(scenario(settings));

/** The number of the pin that equals the scenario being edited. */
export function currentPin() {
  const current = meaning(currentSettings());
  return [...pins].find(([, pin]) => meaning(pin) === current)?.[0];
}

export const freePin = () =>
  Array.from({ length: MAX_PINS }, (_, i) => i + 1).find((number) => !pins.has(number));

export function togglePin() {
  const [pinned, free] = [currentPin(), freePin()];
  if (pinned) setPin(pinned, null);
  else if (free) setPin(free, currentSettings());
}

/**
 * The model, the device, and whichever of its own settings the others do not all share.
 * @param {Settings} settings
 * @param {Settings[]} all
 */
export function labelOf(settings, all) {
  const keys = /** @type {(keyof Settings)[]} */ (Object.keys(SETTINGS));
  const tells = (/** @type {keyof Settings} */ key) =>
    key === "model" ||
    key === "hardware" ||
    (settings[key].trim() &&
      settings[key] !== SETTINGS[key] &&
      all.some((other) => other[key] !== settings[key]));
  return keys
    .filter(tells)
    .map((key) => WORDS[key]?.(settings[key]) ?? `${key.replaceAll("_", " ")} ${settings[key]}`)
    .join(" · ");
}

/**
 * The pins in order, and then the scenario being edited unless it is one of them.
 * @returns {Entry[]}
 */
export function compared() {
  const entries = [...pins].sort(([a], [b]) => a - b);
  if (!currentPin()) entries.push([0, currentSettings()]);
  const all = entries.map(([, settings]) => settings);
  const labels = all.map((settings) => labelOf(settings, all));
  return entries.map(([number, settings], index) => ({
    number,
    settings,
    // Two custom models may have one name.
    label: labels[index] + (labels.indexOf(labels[index]) < index ? ` (${index + 1})` : ""),
  }));
}
