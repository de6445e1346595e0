// The whole view lives in the address, after the #, so a link, a reload or Back shows the same thing.
// Values stay as typed. The server judges them, and its refusal names the field.
import { NO_GPU } from "./catalog.js";
import {
  keyOf,
  labelOfField,
  overrideFields,
  prefillFields,
  scenarioFields,
  startOf,
  trainingFields,
} from "./fields.js";
import { decode, encode } from "./link.js";
import { cardsIn, idle } from "./machine.js";
import { EXAMPLE_RUN, TOOLS } from "./tool-defaults.js";
import { textOf } from "./typed.js";

/** @typedef {import("./fields.js").Field} Field */
/** @typedef {string} Key */
/** @typedef {Record<Key, string>} Settings */

/** Links leave out these and the defaults below, so to change one is to change what every link means. */
const EXAMPLE = { model: "llama-3.1-8b", hardware: "h100-sxm" };
const VIEW = {
  tab: "cost",
  opened: "",
  metric: "seconds",
  split: "place",
  x_scale: "log",
  y_scale: "",
  from: "128",
  to: "",
  phase: "decode",
  formulas: "false",
  sort: "",
  op: "",
  question: "candidates",
  candidates: "rtx-4090,l40s,h100-sxm",
  formats: "",
  sweep: "context",
  sweep_from: "",
  sweep_to: "",
  show: "per_token",
};

// These three are filled once the server's fields are known.
/** @type {Settings} */
export const OVERRIDES = {};
/** @type {Settings} What a pin keeps. */
export const SETTINGS = {};
/** @type {Settings} */
export const DEFAULTS = {};

/** Browsers refuse a page that rewrites its address too often. */
const TYPING_PAUSE_MS = 150;

/** @type {Settings} */
export const state = {};

/** @type {Map<number, Settings>} By number, from 1. A pin keeps its number, and so its colour, when others go. */
export const pins = new Map();

/**
 * @type {Settings} During a visit to a result or a pin, the user's own values of the keys that it took over.
 * `state.opened` then names the tab that the result came from, or the pin.
 */
const waiting = {};

/** A search must start from the user's own settings, so to go to one ends a visit. */
const SEARCHES = ["devices", "plan", "training"];

/** @type {string[]} What had to be left out of the link that was opened. */
export const linkNotices = [];

/** @type {Set<() => void>} */
const listeners = new Set();
/** @type {Map<Key, string[]>} */
const allowed = new Map();
/** The key whose typing made the newest entry of the history. */
let typedKey = "";
let typingTimer = 0;
let isFromLink = false;

/**
 * Calls `listener` now, and after every change.
 * @param {() => void} listener
 */
export function subscribe(listener) {
  listeners.add(listener);
  listener();
}

function announce() {
  for (const listener of listeners) listener();
}

const fragment = () => `#${encode({ values: state, pins, waiting }, DEFAULTS)}`;

export const currentLink = () => new URL(fragment(), location.href).href;

function rewriteAddress() {
  clearTimeout(typingTimer);
  typingTimer = 0;
  history.replaceState(null, "", fragment());
}

/**
 * Each change is a step that Back undoes, but for typing that goes on in one field.
 * @param {() => void} change
 * @param {string} [key] if it is typed
 */
function step(change, key = "") {
  const goesOn = key && key === typedKey;
  if (typingTimer && !goesOn) rewriteAddress();
  const before = fragment();
  change();
  if (fragment() !== before) {
    clearTimeout(typingTimer);
    if (goesOn) typingTimer = setTimeout(rewriteAddress, TYPING_PAUSE_MS);
    else history.pushState(null, "", fragment());
    typedKey = key;
    isFromLink = false;
  }
  announce();
}

/** The number of the pin that is being edited, or 0. */
export const editedPin = () => Number(/^pin(\d)$/.exec(state.opened)?.[1] ?? 0);

/** @param {Settings} changes */
function setAside(changes) {
  for (const [key, value] of Object.entries(changes))
    if (key !== "tab" && value !== state[key]) waiting[key] ??= state[key];
}

/** @param {boolean} [keep] whether the visit's settings become the user's own */
function leaveVisit(keep) {
  Object.assign(state, !keep && waiting, { opened: "" });
  for (const key of Object.keys(waiting)) delete waiting[key];
}

/**
 * What the user changes during a visit goes to the pin, if it is one, and otherwise stays theirs afterwards.
 * @param {Settings} changes
 * @param {{typing?: boolean}} [options]
 */
export function update(changes, { typing } = {}) {
  function change() {
    if (SEARCHES.includes(changes.tab)) leaveVisit();
    const pin = editedPin();
    for (const [key, value] of Object.entries(changes)) {
      if (pin && key in SETTINGS) setAside({ [key]: value });
      else delete waiting[key];
    }
    Object.assign(state, changes);
    if (pin) pins.set(pin, currentSettings());
  }
  step(change, typing ? Object.keys(changes)[0] : "");
}

/**
 * @param {string} opened the tab that a result came from, or a pin, such as "pin2"
 * @param {Settings} changes
 */
export function startVisit(opened, changes) {
  step(() => {
    leaveVisit();
    setAside(changes);
    Object.assign(state, changes, { opened });
  });
}

/** @param {{keep?: boolean, tab?: string}} options */
export function endVisit({ keep, tab = state.tab }) {
  step(() => {
    leaveVisit(keep);
    state.tab = tab;
  });
}

/**
 * Applies an answer, which was worked out without the idle settings: they go, or the change could wake them.
 * @param {Settings} changes
 */
export const updateInEffect = (changes) => update({ ...idle(state), ...changes });

/**
 * @param {number} number
 * @param {Settings | null} settings null removes it
 */
export function setPin(number, settings) {
  step(() => {
    if (number === editedPin()) leaveVisit();
    if (settings) pins.set(number, settings);
    else pins.delete(number);
  });
}

/**
 * What changes in a scenario with an id. A profile may be its device, its host or one of its other cards.
 * @param {Settings} settings
 * @param {"hardware" | "engine"} key
 * @param {string} id
 * @param {string | null} newId
 */
function following(settings, key, id, newId) {
  /** @type {Settings} */
  const changes = settings[key] === id ? { [key]: newId ?? DEFAULTS[key] } : {};
  if (key !== "hardware") return changes;
  if (settings.host === id) changes.host = newId ?? "";
  if (changes.host === "" && settings.hardware === NO_GPU) changes.hardware = DEFAULTS.hardware;
  const cards = cardsIn(settings.other_gpus);
  if (cards.includes(id)) {
    changes.other_gpus = textOf(cards.flatMap((one) => (one === id ? (newId ?? []) : one)));
    if (!newId) changes.tensor_split = "";
  }
  return changes;
}

/**
 * Follows a stored device or engine to its new id, wherever the view names it. One that was deleted gives way
 * to the default, and its pins go.
 * @param {"hardware" | "engine"} key
 * @param {string} id
 * @param {string | null} newId
 */
export function replaceId(key, id, newId) {
  step(() => {
    for (const [name, value] of Object.entries(following({ ...state, ...waiting }, key, id, newId)))
      if (name in waiting) waiting[name] = value;
    Object.assign(state, following(state, key, id, newId));
    for (const [number, pin] of pins) {
      const changes = following(pin, key, id, newId);
      if (newId) pins.set(number, { ...pin, ...changes });
      else if (Object.keys(changes).length) pins.delete(number);
    }
    if (editedPin() && !pins.has(editedPin())) leaveVisit();
    if (key !== "hardware") return;
    if (state["prefill_fleet.hardware"] === id) state["prefill_fleet.hardware"] = newId ?? "";
    const candidates = state.candidates.split(",").flatMap((one) => (one === id ? (newId ?? []) : one));
    state.candidates = candidates.join() || DEFAULTS.candidates;
  });
}

/** A copy of what a pin would keep. */
export const currentSettings = () =>
  Object.fromEntries(Object.keys(SETTINGS).map((key) => [key, state[key]]));

/**
 * @param {Key} key
 * @param {string} reason
 */
function drop(key, reason) {
  const instead = DEFAULTS[key] ? `, and ${DEFAULTS[key]} is used` : "";
  const label = labelOfField(key) ?? labelOfField(`overrides.${key}`);
  linkNotices.push(`The link's ${label ? `“${label}”` : key} was left out${instead}: ${reason}`);
  state[key] = DEFAULTS[key];
  rewriteAddress();
}

/**
 * Drops a refused value if a link brought it, and says whether it did. What the user has typed is never dropped.
 * @param {Key} key
 * @param {string} reason
 */
export function dropFromLink(key, reason) {
  if (!isFromLink || state[key] === DEFAULTS[key]) return false;
  drop(key, reason);
  announce();
  return true;
}

function dropUnlisted() {
  for (const [key, values] of allowed)
    if (state[key] !== DEFAULTS[key] && !values.includes(state[key]))
      drop(key, `"${state[key]}" is not among its choices.`);
}

/**
 * Declares all that a link may give for a key.
 * @param {Key} key
 * @param {string[]} values
 */
export function allowOnly(key, values) {
  allowed.set(key, values);
  dropUnlisted();
}

function readLink() {
  const link = decode(location.hash.slice(1), DEFAULTS, SETTINGS);
  clearTimeout(typingTimer);
  [typingTimer, typedKey, isFromLink] = [0, "", true];
  leaveVisit();
  Object.assign(state, link.values);
  Object.assign(waiting, link.waiting);
  pins.clear();
  for (const [number, pin] of link.pins) pins.set(number, pin);
  linkNotices.splice(0, Infinity, ...link.notices);
  dropUnlisted();
  announce();
}

/** @param {Field[]} fields */
const startsOf = (fields) => Object.fromEntries(fields.map((field) => [keyOf(field), startOf(field)]));

/** Takes the state from the address, now and whenever the user goes to another. The fields must be loaded. */
export function followAddress() {
  Object.assign(OVERRIDES, startsOf(overrideFields()));
  Object.assign(SETTINGS, startsOf(scenarioFields()), EXAMPLE, OVERRIDES);
  Object.assign(
    DEFAULTS,
    SETTINGS,
    startsOf(trainingFields()),
    startsOf(prefillFields()),
    EXAMPLE_RUN,
    TOOLS,
    VIEW,
  );
  readLink();
  addEventListener("popstate", readLink);
}
