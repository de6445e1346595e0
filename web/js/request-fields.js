// Between the state, which holds text as it was typed, and the fields of a request.
import { keyOf, overrideFields, scenarioFields } from "./fields.js";
import { cardsIn, inEffect } from "./machine.js";
import { SETTINGS, state } from "./state.js";
import { idOrDocument, listOf, textOf, typed } from "./typed.js";

/** @typedef {import("./fields.js").Field} Field */
/** @typedef {import("./state.js").Key} Key */
/** @typedef {import("./state.js").Settings} Settings */

/** An id that looks like a number is still an id. */
const IDS = ["model", "hardware", "host", "engine", "draft_model", "prefill_fleet.hardware"];

/**
 * @param {Key} key
 * @param {string} text
 */
function valueOf(key, text) {
  if (key === "other_gpus") return cardsIn(text).map(idOrDocument);
  if (key === "tensor_split") return listOf(text).map((share) => typed(String(share)));
  return IDS.includes(key) ? idOrDocument(text) : typed(text);
}

/**
 * Fields of the API as the state holds them. Null leaves a field to its default.
 * @param {object} fields
 * @returns {Settings}
 */
export const settingsOf = (fields) =>
  Object.fromEntries(
    Object.entries(fields).map(([key, value]) => [key, value === null ? SETTINGS[key] : textOf(value)]),
  );

/**
 * @param {Field[]} fields
 * @param {Settings} values
 */
export function given(fields, values) {
  return Object.fromEntries(
    fields.map(keyOf).flatMap((key) => (values[key].trim() ? [[key, valueOf(key, values[key])]] : [])),
  );
}

/**
 * The state, or a pin, as the API takes it.
 * @param {Settings} [settings]
 * @param {string} [use] "plan" or "training", which take only some of the fields
 * @returns {{model?: unknown, overrides: Record<string, unknown>, [field: string]: unknown}}
 */
export function scenario(settings = state, use) {
  return { ...given(scenarioFields(use), inEffect(settings)), overrides: given(overrideFields(), settings) };
}
