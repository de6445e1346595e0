// Scenarios kept for comparison, and names that tell them apart.
import { nameOfDevice, nameOfHost, nameOfModel, NO_GPU } from "./catalog.js";
import { captionOf, fieldNamed } from "./fields.js";
import { nameOfDraft } from "./layout.js";
import { MAX_PINS } from "./link.js";
import { cardsIn, inEffect, nameOfMachine } from "./machine.js";
import { scenario } from "./request-fields.js";
import { currentSettings, editedPin, pins, setPin, SETTINGS } from "./state.js";

/** @typedef {import("./state.js").Settings} Settings */
/** @typedef {{number: number, label: string, settings: Settings}} Entry the number 0 is a scenario not pinned */

/** Every label starts with these. */
const NAMED = ["model", "hardware"];

/** @param {Settings} settings */
const meaning = (settings) => JSON.stringify(scenario(settings));

/** The number of the pin that equals the scenario being edited. */
export function currentPin() {
  if (editedPin()) return editedPin();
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

/** @type {Record<string, (value: string) => string>} Where a value is an id or a whole document. */
const NAMES = {
  draft_model: nameOfDraft,
  other_gpus: (cards) => cardsIn(cards).map(nameOfDevice).join(" + "),
};

/**
 * Those of some settings that are not at their defaults, each in a few words, such as "TP 4".
 * @param {Settings} settings
 * @param {string[]} keys
 */
export const captionsOf = (settings, keys) =>
  keys
    .filter((key) => !NAMED.includes(key) && settings[key].trim() && settings[key] !== SETTINGS[key])
    .map((key) =>
      key === "host"
        ? nameOfHost(settings.host)
        : captionOf(fieldNamed(key), (NAMES[key] ?? String)(settings[key])),
    );

/**
 * The model, the machine, and whichever of its own settings the others do not all share.
 * @param {Settings} own
 * @param {Settings[]} others
 */
export function labelOf(own, others) {
  const [settings, ...all] = [own, ...others].map(inEffect);
  const inName = ["other_gpus", ...(settings.hardware === NO_GPU ? ["host"] : [])];
  const telling = Object.keys(SETTINGS).filter(
    (key) => !inName.includes(key) && all.some((other) => other[key] !== settings[key]),
  );
  return [nameOfModel(settings.model), nameOfMachine(settings), ...captionsOf(settings, telling)].join(" · ");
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
