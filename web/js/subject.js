// What the figures on screen are of. Every export carries it, so that a file stands on its own.
import { nameOfModel } from "./catalog.js";
import { keyOf, scenarioFields } from "./fields.js";
import { nameOfMachine } from "./machine.js";
import { captionsOf } from "./pins.js";
import { scenario } from "./request-fields.js";
import { SETTINGS } from "./state.js";
import { notCounted, settingsInView } from "./view-settings.js";

/** @typedef {{caption: string, columns: Record<string, unknown>}} Subject in a line, and under the API's names */

/** @type {Subject} */
let current = { caption: "", columns: {} };

export const subject = () => current;

/**
 * A request as columns. A model or a profile that is given whole goes by its name.
 * @param {object} fields
 * @returns {Record<string, unknown>}
 */
function columnsOf(fields, prefix = "") {
  const named = (/** @type {any} */ value) => (typeof value === "object" ? (value.name ?? "custom") : value);
  const columns = Object.entries(fields).flatMap(([name, value]) => {
    if (value === null || value === undefined) return [];
    if (Array.isArray(value)) return [[prefix + name, value.map(named).join(" ")]];
    if (["overrides", "prefill_fleet", "prices"].includes(name))
      return Object.entries(columnsOf(value, `${prefix}${name}.`));
    return [[prefix + name, named(value)]];
  });
  return Object.fromEntries(columns);
}

/**
 * The main settings always count; a folded one only if it is changed.
 * @param {import("./state.js").Settings} settings
 * @param {string[]} keys those that count
 * @returns {Subject}
 */
export function subjectOf(settings, keys) {
  const usual = scenarioFields()
    .filter(({ panel }) => panel === "folded")
    .map(keyOf)
    .filter((key) => settings[key] === SETTINGS[key]);
  const told = (/** @type {object} */ fields) =>
    Object.fromEntries(
      Object.entries(fields).filter(([name]) => keys.includes(name) && !usual.includes(name)),
    );
  const request = scenario(settings);
  const names = [
    keys.includes("model") && nameOfModel(settings.model),
    keys.includes("hardware") && nameOfMachine(settings),
  ];
  const others = keys.filter((key) => key !== "other_gpus");
  return {
    caption: [...names, ...captionsOf(settings, others)].filter(Boolean).join(" · "),
    columns: columnsOf({ ...told(request), overrides: told(request.overrides) }),
  };
}

/** Of the side panel, as far as the open view uses it. */
export function subjectInView() {
  const unused = notCounted();
  return subjectOf(
    settingsInView(),
    Object.keys(SETTINGS).filter((key) => !(key in unused)),
  );
}

/** @param {Subject} next */
export const setSubject = (next) => void (current = next);

/**
 * What a view asks beyond the side panel, or what the server chose for it.
 * @param {object} fields of the API
 * @param {...(string | false | undefined)} words
 */
export function addToSubject(fields, ...words) {
  current = {
    caption: [current.caption, ...words].filter(Boolean).join(" · "),
    columns: { ...current.columns, ...columnsOf(fields) },
  };
}
