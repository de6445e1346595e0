// The server's table of fields. The state's keys, the controls, and the words of pins and axes all come from it,
// so a new field needs nothing here.
import { request } from "./api.js";

/** @typedef {import("./replies.js").Field} Field */

/** What the page calls the fields that the table does not list. */
const OTHER_LABELS = new Map(
  Object.entries({
    first_token_seconds: "First token within",
    per_token_seconds: "Token time or tok/s",
    tokens_per_s_per_user: "Token time or tok/s",
    price_per_hour: "Price a device-hour",
    prefill_fleet: "Separate prefill workers",
    requests_per_s: "Requests a second",
    length_spread: "Lengths vary by",
    prefix_hit_rate: "Prefix hit rate",
    link_gb_s: "Link between devices",
    node_link_gb_s: "Link between nodes",
    max_devices: "Most devices a worker",
    step_seconds: "Time for a step",
    q_len: "New tokens",
    kv_len: "Sequence length",
  }),
);

/** @type {Field[]} */
const fields = [];

export async function loadFields() {
  fields.splice(0, Infinity, ...(await request("/fields")).fields);
}

/** @param {Field} field */
const isPlain = (field) => !field.name.includes(".");

/** @param {string} [use] "estimate", "plan" or "training" */
export const scenarioFields = (use = "estimate") =>
  fields.filter(
    (field) => isPlain(field) && field.used_by.includes("estimate") && field.used_by.includes(use),
  );

/** Those that only training has. */
export const trainingFields = () =>
  fields.filter(({ used_by }) => used_by.includes("training") && !used_by.includes("estimate"));

export const prefillFields = () => fields.filter((field) => field.name.startsWith("prefill_fleet."));

export const overrideFields = () => fields.filter((field) => field.name.startsWith("overrides."));

export const sweepFields = () => fields.filter((field) => field.sweep);

/**
 * What the state and links call it.
 * @param {Field} field
 */
export const keyOf = (field) => field.name.replace("overrides.", "");

/** @param {string} name as in a request, or as a key of the state */
export function fieldNamed(name) {
  const found = fields.find((field) => field.name === name) ?? fields.find((field) => keyOf(field) === name);
  if (!found) throw new Error(`The server has no field called ${name}`);
  return found;
}

/** @param {string} name as in a request */
export const labelOfField = (name) =>
  fields.find((field) => field.name === name)?.label ?? OTHER_LABELS.get(name);

/**
 * What its control holds at first. An empty value leaves the API's default.
 * @param {Field} field
 */
export const startOf = (field) => (field.hint === undefined ? String(field.default ?? "") : "");

/**
 * Its label, with its unit unless the label has said that.
 * @param {Field} field
 */
export const titleOf = ({ label, unit }) => (unit && !label.includes(unit) ? `${label} (${unit})` : label);

/**
 * A value in a few words, such as "TP 4" or "batch 8".
 * @param {Field} field
 * @param {string} value
 */
export function captionOf({ caption, label }, value) {
  const inSentence = label.replace(/^[A-Z](?=[a-z])/, (letter) => letter.toLowerCase());
  return (caption ?? `${inSentence} {}`).split("{}").join(value);
}
