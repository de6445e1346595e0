// Showing what went wrong: beside the field that a refusal names, and in a banner. The last good figures stay,
// greyed, so that a half-typed number does not blank the page.
import { fieldOf } from "./api.js";
import { byId, el, fill, messageOf, notice, withLabel } from "./dom.js";
import { dropFromLink, linkNotices, OVERRIDES, state, subscribe } from "./state.js";
import { TRAINING_KEYS } from "./tool-defaults.js";
import { capitalised, inWords } from "./wording.js";

/** @typedef {import("./state.js").Key} Key */

/** @type {Record<string, Key[]>} The keys that feed a field of the API under another name. */
const ALIASES = {
  "sweep.from": ["from", "sweep_from"],
  "sweep.to": ["to", "sweep_to"],
  sweep: ["to", "from", "sweep_to", "sweep_from"],
  per_token_seconds: ["per_token_target"],
  tokens_per_s_per_user: ["per_token_target"],
  first_token_seconds: ["first_token_target"],
  price_per_hour: ["price"],
  mfu: ["speed"],
  tokens_per_s: ["speed"],
  step_seconds: ["speed"],
};

const GROUPS = ["sweep", "overrides"];

/** A refusal whose cause the view knows better than its words tell. */
export class FieldError extends Error {
  /**
   * @param {Key} key
   * @param {string} message
   */
  constructor(key, message) {
    super(message);
    this.key = key;
  }
}

/**
 * The keys that may have caused an error, the likeliest first.
 * @param {unknown} error
 * @returns {Key[]}
 */
function suspects(error) {
  if (error instanceof FieldError) return [error.key];
  const field = fieldOf(error);
  if (state.tab === "training" && Object.hasOwn(TRAINING_KEYS, field)) return [Object(TRAINING_KEYS)[field]];
  const users = { serving: "in_flight", plan: "users" }[state.tab];
  if (users && ["batch", "users"].includes(field)) return [state[users].trim() ? users : "batch"];
  if (Object.hasOwn(ALIASES, field)) return ALIASES[field];
  if (Object.hasOwn(state, field)) return [field];
  const [group, member] = field.split(".");
  if (group !== "overrides") return Object.hasOwn(state, group) ? [group] : [];
  return Object.keys(OVERRIDES).filter((key) => (member ? key === member : state[key].trim()));
}

/**
 * Their controls, in the side panel or on the open tab.
 * @param {Key[]} keys
 */
const controlsOf = (keys) =>
  keys
    .flatMap((key) => [...document.getElementsByName(key)])
    .filter((control) => !control.closest("[data-tab][hidden], [data-question][hidden], aside [hidden]"));

/**
 * @param {HTMLElement} control
 * @param {string} message
 */
function markInvalid(control, message) {
  control.ariaInvalid = "true";
  control.setAttribute("aria-describedby", "field-error");
  control.closest("details")?.setAttribute("open", "");
  control.closest(".field")?.after(el("p", { id: "field-error", className: "field-error" }, message));
}

export function clearProblem() {
  document.getElementById("field-error")?.remove();
  for (const control of document.querySelectorAll("[aria-describedby=field-error]")) {
    control.removeAttribute("aria-invalid");
    control.removeAttribute("aria-describedby");
  }
  Object.assign(byId("problem"), { textContent: "", hidden: true });
  document.body.classList.remove("stale");
}

/**
 * A value that a link brought is dropped instead, which asks again.
 * @param {unknown} error
 */
export function showProblem(error) {
  const message = messageOf(error);
  const controls = controlsOf(suspects(error));
  const keys = controls.map((control) => /** @type {Key} */ (control.getAttribute("name")));
  if (keys.some((key) => dropFromLink(key, inWords(message, fieldOf(error))))) return;

  clearProblem();
  const control = controls.find((one) => one === document.activeElement) ?? controls[0];
  // A whole group, such as the sweep, has no one label.
  const field = fieldOf(error);
  const worded = capitalised(
    inWords(control && !GROUPS.includes(field) ? withLabel(message, field, control) : message, field),
  );
  if (control) markInvalid(control, worded);
  byId("problem").hidden = false;
  fill(byId("problem"), el("b", {}, "Not updated: "), worded);
  document.body.classList.add("stale");
}

/** @param {HTMLElement} root */
export function mountLinkNotices(root) {
  const dismiss = el("button", { className: "quiet" }, "Dismiss");
  let shown = "";
  function show() {
    if (shown === linkNotices.join()) return;
    shown = linkNotices.join();
    root.hidden = !shown;
    fill(root, el("div", { className: "stack" }, ...linkNotices.map((text) => notice(text))), dismiss);
  }
  dismiss.onclick = () => {
    linkNotices.length = 0;
    show();
  };
  subscribe(show);
}
