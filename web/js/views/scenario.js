// The machine, the formats and the workload.
import { catalog } from "../catalog.js";
import { boundSelect, controlFor, folded, setChoices } from "../controls.js";
import { el, field, fill } from "../dom.js";
import { keyOf, scenarioFields } from "../fields.js";
import { idle } from "../machine.js";
import { state, subscribe } from "../state.js";
import { createDraftPanel, DRAFT_KEYS } from "./draft-panel.js";
import { MACHINE_KEYS, mountMachinePanel } from "./machine-panel.js";

/** @typedef {import("../fields.js").Field} Field */

/**
 * Its choices include the user's calibrations, and so change.
 * @param {Field} described
 */
function enginePicker({ label, hint = "" }) {
  const choices = () => [
    { value: "", label: hint },
    ...catalog.engines.map(({ id }) => ({ value: id, label: id })),
  ];
  const select = boundSelect("engine", choices());
  let listed = catalog.engines;
  subscribe(() => {
    if (listed !== catalog.engines) setChoices(select, choices());
    listed = catalog.engines;
  });
  return field(label, select);
}

/** @param {Field} described */
function control(described) {
  const element = described.name === "engine" ? enginePicker(described) : controlFor(described);
  subscribe(() => (element.hidden = described.name in idle(state)));
  return element;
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
