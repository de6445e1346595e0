// The format of the part of an address after its #. docs/dashboard.md describes it.

import { TRAINING_KEYS } from "./tool-defaults.js";

const VERSION = "2";
/** Before each of the user's own settings that waits while a result is open. */
const WAITING = "own.";
export const MAX_PINS = 6;

/** @typedef {Record<string, string>} Values */
/** @typedef {{values: Values, pins: Map<number, Values>, waiting: Values}} View pins are by number */

/** @param {string} text */
const escaped = (text) =>
  String(new URLSearchParams({ text }))
    .slice("text=".length)
    .replace(/%(2C|2F|3A|3B|40)/g, decodeURIComponent);

/** @param {string} value */
const isDocument = (value) => value.startsWith("{");

/**
 * Only what differs from the defaults is written. A custom model goes last, where it hides nothing, and only once.
 * @param {View} view
 * @param {Values} defaults
 */
export function encode({ values, pins, waiting }, defaults) {
  const changed = (/** @type {Values} */ some, /** @type {string} */ always = "") =>
    Object.entries(some).filter(([key, value]) => key === always || value !== defaults[key]);
  const pairs = [
    ["v", VERSION],
    ...changed(values),
    ...Object.entries(waiting).map(([key, value]) => [WAITING + key, value]),
    ...[...pins].flatMap(([number, pin]) =>
      changed(pin, "model").map(([key, value]) => [`pin${number}.${key}`, value]),
    ),
  ];
  return pairs
    .map(([key, value]) => {
      const [first = key] = (isDocument(value) && pairs.find((pair) => pair[1] === value)) || [];
      return [key, first === key ? value : `@${first}`];
    })
    .sort((a, b) => Number(isDocument(a[1])) - Number(isDocument(b[1])))
    .map(([key, value]) => `${key}=${escaped(value)}`)
    .join("&");
}

/**
 * In version 1, a target needed no unit, a comma parted the plan's devices, and Training took its split and formats
 * from the side panel.
 * @param {Values} values
 * @param {Values} defaults
 */
function fromVersion1(values, defaults) {
  if (Number(values.per_token_target) >= 1) values.per_token_target += " s";
  values.prices = values.prices.replaceAll(",", ";");
  for (const [shared, own] of Object.entries(TRAINING_KEYS))
    if (shared !== "expert_parallel" && values[shared] !== defaults[shared]) values[own] = values[shared];
}

/**
 * @param {string} text
 * @param {Values} defaults
 * @param {Values} pinDefaults
 */
export function decode(text, defaults, pinDefaults) {
  const link = new URLSearchParams(text);
  const version = link.get("v") ?? "1";
  link.delete("v");
  const values = { ...defaults };
  /** @type {Map<number, Values>} */
  const pins = new Map();
  /** @type {Values} */
  const waiting = {};
  const unknown = [];
  for (const [name, written] of link) {
    const shared = written.startsWith("@") ? link.get(written.slice(1)) : null;
    const value = shared && isDocument(shared) ? shared : written;
    const [, digit, key] = /^pin([1-9])\.(.*)$/.exec(name) ?? [];
    const number = Number(digit);
    const own = name.startsWith(WAITING) ? name.slice(WAITING.length) : "";
    if (Object.hasOwn(defaults, name)) values[name] = value;
    else if (Object.hasOwn(defaults, own)) waiting[own] = value;
    else if (number <= MAX_PINS && Object.hasOwn(pinDefaults, key))
      pins.set(number, { ...pinDefaults, ...pins.get(number), [key]: value });
    else unknown.push(name);
  }
  const notices = [];
  const isVisit =
    /^(devices|plan)$/.test(values.opened) || [...pins.keys()].some((n) => values.opened === `pin${n}`);
  if (!isVisit) values.opened = "";
  if (version === "1") fromVersion1(values, defaults);
  else if (version !== VERSION)
    notices.push(`This link is of version ${version}, from a later pertoken; it may not show the same here.`);
  if (unknown.length) notices.push(`The link's ${unknown.join(", ")} is not known here and was left out.`);
  return { values, pins, waiting: isVisit ? waiting : {}, notices };
}
