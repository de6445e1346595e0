// Looking at a result, or editing a pin, while the user's own settings wait. A bar says so, and leads back.
import { byId, el, fill } from "./dom.js";
import { labelOf } from "./pins.js";
import { editedPin, endVisit, pins, SETTINGS, startVisit, state, subscribe } from "./state.js";
import { notCounted } from "./view-settings.js";

/** @type {Record<string, string>} The views that have results to open. */
const ORIGINS = { devices: "Devices", plan: "Plan" };

function goToAnswer() {
  scrollTo({ top: 0 });
  byId("answer").focus({ preventScroll: true });
}

/**
 * The result was worked out without the settings that do not count here. They are set aside too, or they would wake.
 * @param {import("./state.js").Settings} changes with the tab that shows it
 */
export function openResult(changes) {
  startVisit(state.tab, { ...notCounted(), ...changes });
  goToAnswer();
}

/**
 * On a narrow screen its settings are folded away, at the top of the page.
 * @param {number} number
 */
export function editPin(number) {
  startVisit(`pin${number}`, pins.get(number) ?? {});
  byId("fold").ariaExpanded = "true";
  scrollTo({ top: 0 });
}

/**
 * @param {string} label
 * @param {Parameters<typeof endVisit>[0]} options
 */
function ending(label, options) {
  const onclick = () => {
    endVisit(options);
    goToAnswer();
  };
  return el("button", { onclick }, label);
}

/** @param {HTMLElement} root */
export function mountVisitBar(root) {
  const [words, actions] = [el("p", { role: "status" }), el("div", { className: "actions" })];
  fill(root, words, actions);
  let shown = "";
  subscribe(() => {
    const origin = ORIGINS[state.opened];
    root.hidden = !state.opened;
    const text = editedPin()
      ? `You are editing pin ${editedPin()}: ${labelOf(state, [SETTINGS])}.`
      : `This result is from ${origin}. Your own settings come back when you go on to Devices, Plan or Training.`;
    if (state.opened && words.textContent !== text) words.textContent = text;
    if (shown === state.opened) return;
    shown = state.opened;
    if (editedPin()) fill(actions, ending("Done", {}));
    else
      fill(
        actions,
        ending(`Back to ${origin}`, { tab: shown }),
        ending("Keep these settings", { keep: true }),
      );
  });
}
