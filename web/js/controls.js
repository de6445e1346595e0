// Form controls tied both ways to a key of the state.
import { catalog } from "./catalog.js";
import { el, field } from "./dom.js";
import { keyOf } from "./fields.js";
import { allowOnly, DEFAULTS, state, subscribe, update } from "./state.js";
import { notCounted } from "./view-settings.js";

/** @typedef {import("./state.js").Key} Key */
/** @typedef {{value: string, label: string, group?: string, detail?: string, keywords?: string}} Choice keywords are searched, not shown */

/** A whole number with no more values than this is picked from a list. */
const FEW_VALUES = 5;

let segmentGroups = 0;

/**
 * @param {Key} key
 * @param {string} label
 * @param {string} [placeholder]
 */
export function numberField(key, label, placeholder = "") {
  const input = el("input", { name: key, placeholder, autocomplete: "off", spellcheck: false });
  input.addEventListener("input", () => update({ [key]: input.value }, { typing: true }));
  subscribe(() => {
    if (input.value !== state[key]) input.value = state[key];
  });
  return field(label, input);
}

/**
 * @param {() => boolean} counts asked after every change
 * @param {HTMLElement} control
 */
export function shownIf(counts, control) {
  subscribe(() => (control.hidden = !counts()));
  return control;
}

/**
 * @param {HTMLElement} control
 * @param {string} text shown while it is empty
 */
export const setHint = (control, text) => control.querySelector("input")?.setAttribute("placeholder", text);

/**
 * @param {Key} key
 * @param {string} label
 */
export function checkField(key, label) {
  const input = el("input", { name: key, type: "checkbox" });
  input.addEventListener("change", () => update({ [key]: String(input.checked) }));
  allowOnly(key, ["true", "false"]);
  subscribe(() => (input.checked = state[key] !== "false"));
  return el("label", { className: "check" }, input, label);
}

/**
 * @param {HTMLSelectElement} select
 * @param {Choice[]} choices
 */
export function setChoices(select, choices) {
  /** @type {Map<string, HTMLOptGroupElement>} */
  const groups = new Map();
  const chosen = select.value;
  select.replaceChildren();
  for (const { value, label, group } of choices) {
    if (group && !groups.has(group)) groups.set(group, select.appendChild(el("optgroup", { label: group })));
    (groups.get(group ?? "") ?? select).append(el("option", { value }, label));
  }
  select.value = chosen;
}

/**
 * A value that is not among the choices, from a file or a link, is shown as one more.
 * @param {Key} key
 * @param {Choice[]} choices
 * @param {(value: string) => string} [describeOther]
 */
export function boundSelect(key, choices, describeOther = (value) => value) {
  const select = el("select", { name: key });
  setChoices(select, choices);
  select.addEventListener("change", () => update({ [key]: select.value }));
  subscribe(() => {
    const value = state[key];
    if (![...select.options].some((option) => option.value === value))
      select.prepend(el("option", { value }, describeOther(value)));
    select.value = value;
  });
  return select;
}

/**
 * For choices that include what the user stores, and so change.
 * @param {Key} key
 * @param {"hardware" | "engines"} list the catalogue's, which they are made from
 * @param {() => Choice[]} choices
 * @param {(value: string) => string} [describeOther]
 */
export function catalogSelect(key, list, choices, describeOther) {
  const select = boundSelect(key, choices(), describeOther);
  let listed = catalog[list];
  subscribe(() => {
    if (listed !== catalog[list]) setChoices(select, choices());
    listed = catalog[list];
  });
  return select;
}

/**
 * @param {Key} key
 * @param {string} label
 * @param {string[] | Record<string, string>} choices values, or labels by value
 */
export function choiceField(key, label, choices) {
  const pairs = Array.isArray(choices) ? choices.map((value) => [value, value]) : Object.entries(choices);
  allowOnly(
    key,
    pairs.map(([value]) => value),
  );
  return field(
    label,
    boundSelect(
      key,
      pairs.map(([value, text]) => ({ value, label: text })),
    ),
  );
}

/**
 * The control that suits one of the server's fields.
 * @param {import("./fields.js").Field} described
 * @param {string} [label]
 * @param {Key} [key]
 */
export function controlFor(described, label = described.label, key = keyOf(described)) {
  const { type, choices, hint, min = 0, max = Infinity } = described;
  if (type === "boolean") return checkField(key, label);
  if (choices) return choiceField(key, label, choices);
  const count = max - min + 1;
  if (type !== "integer" || count > FEW_VALUES) return numberField(key, label, hint);
  const values = Array.from({ length: count }, (_, index) => String(min + index));
  return choiceField(key, label, values);
}

/**
 * A few choices, all in view.
 * @param {Key} key
 * @param {string} label
 * @param {Record<string, string>} choices labels by value
 * @param {() => string} [automatic] the choice in effect while the key is empty; call `refresh` when it changes
 */
export function segments(key, label, choices, automatic = () => "") {
  allowOnly(key, Object.keys(choices));
  const group = el("div", { className: "segments", role: "radiogroup", ariaLabel: label });
  // Radio buttons of one name are one group, and a key may have segments on several tabs.
  const name = `${key}-${++segmentGroups}`;
  for (const [value, text] of Object.entries(choices)) {
    const input = el("input", { type: "radio", name, value, onchange: () => update({ [key]: value }) });
    group.append(el("label", {}, input, text));
  }
  const refresh = () => {
    for (const input of group.querySelectorAll("input"))
      input.checked = (state[key] || automatic()) === input.value;
  };
  subscribe(refresh);
  return Object.assign(group, { refresh });
}

/**
 * A fold's heading. It counts the fields that are changed, so that none acts unseen.
 * @param {string} title
 * @param {Key[]} keys
 * @param {() => import("./state.js").Settings} [idle] gives those that do not count
 */
export function foldHeading(title, keys, idle = notCounted) {
  const tag = el("span", { className: "tag" });
  subscribe(() => {
    const unused = idle();
    const count = keys.filter((key) => !(key in unused) && state[key] !== DEFAULTS[key]).length;
    Object.assign(tag, { textContent: `${count} set`, hidden: !count });
  });
  return el("summary", {}, title, " ", tag);
}

/**
 * Fields folded away.
 * @param {string} title
 * @param {Key[]} keys
 * @param {...HTMLElement} fields
 */
export const folded = (title, keys, ...fields) =>
  el("details", {}, foldHeading(title, keys), el("div", { className: "pair" }, ...fields));
