// The machine, the formats and the workload.
import { catalog } from "../catalog.js";
import { catalogSelect, controlFor, folded, shownIf } from "../controls.js";
import { el, field, fill } from "../dom.js";
import { keyOf, scenarioFields } from "../fields.js";
import { inEffect } from "../machine.js";
import { captionsOf } from "../pins.js";
import { state, subscribe } from "../state.js";
import { counts, unusedInView } from "../view-settings.js";
import { createDraftPanel, DRAFT_KEYS } from "./draft-panel.js";
import { MACHINE_KEYS, mountMachinePanel } from "./machine-panel.js";

/** @typedef {import("../fields.js").Field} Field */

/** @param {Field} described */
function enginePicker({ label, hint = "" }) {
  const choices = () => [
    { value: "", label: hint },
    ...catalog.engines.map(({ id }) => ({ value: id, label: id })),
  ];
  return field(label, catalogSelect("engine", "engines", choices));
}

/** @param {Field} described */
function control(described) {
  const element = described.name === "engine" ? enginePicker(described) : controlFor(described);
  return shownIf(() => counts(described.name), element);
}

/**
 * Names what the user has set and the open view leaves out, so that its absence is no surprise.
 * @param {HTMLElement} root
 */
export function mountUnused(root) {
  subscribe(() => {
    const captions = captionsOf(inEffect(state), Object.keys(unusedInView()));
    root.hidden = !captions.length;
    root.textContent = `Not used in this view: ${captions.join(", ")}.`;
  });
}

/** @param {HTMLElement} root */
export function mountScenario(root) {
  const elsewhere = [...MACHINE_KEYS, ...DRAFT_KEYS];
  const [main, more] = ["main", "folded"].map((part) =>
    scenarioFields().filter(({ name, panel }) => panel === part && !elsewhere.includes(name)),
  );
  const machine = el("div", { className: "stack machine" });
  const draft = createDraftPanel();
  fill(
    root,
    machine,
    el("div", { className: "pair" }, ...main.map(control)),
    draft.element,
    folded("More settings", more.map(keyOf), ...more.map(control)),
  );
  const showPlacement = mountMachinePanel(machine);

  /** @param {import("../api.js").Estimate} estimate */
  return (estimate) => {
    showPlacement(estimate);
    draft.show(estimate);
  };
}
