// Scenarios kept for comparison, and names that tell them apart.
import { nameOfHost, nameOfModel, NO_GPU } from "./catalog.js";
import { captionOf, fieldNamed } from "./fields.js";
import { nameOfDraft } from "./layout.js";
import { MAX_PINS } from "./link.js";
import { inEffect, nameOfMachine } from "./machine.js";
import { currentSettings, pins, scenario, setPin, SETTINGS } from "./state.js";

/** @typedef {import("./state.js").Settings} Settings */
/** @typedef {{number: number, label: string, settings: Settings}} Entry the number 0 is a scenario not pinned */

/** Every label starts with these. */
const NAMED = ["model", "hardware", "other_gpus", "host"];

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
 * The model, the machine, and whichever of its own settings the others do not all share.
 * @param {Settings} own
 * @param {Settings[]} others
 */
export function labelOf(own, others) {
  const [settings, ...all] = [own, ...others].map(inEffect);
  const tells = (/** @type {string} */ key) =>
    settings[key].trim() &&
    settings[key] !== SETTINGS[key] &&
    all.some((other) => other[key] !== settings[key]);
  const host = settings.hardware !== NO_GPU && tells("host") ? [nameOfHost(settings.host)] : [];
  const rest = Object.keys(SETTINGS)
    .filter((key) => !NAMED.includes(key) && tells(key))
    .map((key) => captionOf(fieldNamed(key), (key === "draft_model" ? nameOfDraft : String)(settings[key])));
  return [nameOfModel(settings.model), nameOfMachine(settings), ...host, ...rest].join(" · ");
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
