// The device, the formats and the workload.
import { catalog, deviceChoices, figuresOf, nameOfDevice } from "../catalog.js";
import { Combobox } from "../combobox.js";
import { boundSelect, controlFor, folded, setChoices } from "../controls.js";
import { useDevice } from "../device-memory.js";
import { el, field, fill } from "../dom.js";
import { fieldNamed, keyOf, scenarioFields } from "../fields.js";
import { showProblem } from "../problems.js";
import { state, subscribe } from "../state.js";

/** @typedef {import("../fields.js").Field} Field */

function devicePicker() {
  const picker = new Combobox({
    name: "hardware",
    label: fieldNamed("hardware").label,
    placeholder: "Search the devices",
    choices: deviceChoices,
    pick: (id) => useDevice(id).catch(showProblem),
  });
  const [figures, provenance] = [el("summary"), el("p")];
  const facts = el("details", { className: "facts" }, figures, provenance);
  subscribe(() => {
    picker.show(state.hardware, nameOfDevice(state.hardware));
    const profile = catalog.hardware.find(({ id }) => id === state.hardware);
    facts.hidden = !profile;
    if (!profile) return;
    figures.textContent = `${figuresOf(profile)} · source`;
    provenance.textContent = [profile.source, profile.notes].filter(Boolean).join(". ") || "None is given.";
  });
  return [picker.element, facts];
}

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
const control = (described) =>
  described.name === "engine" ? enginePicker(described) : controlFor(described);

/** @param {HTMLElement} root */
export function mountScenario(root) {
  const [main, more] = ["main", "folded"].map((name) =>
    scenarioFields().filter(({ panel }) => panel === name),
  );
  fill(
    root,
    ...devicePicker(),
    el("div", { className: "pair" }, ...main.map(control)),
    folded("More settings", more.map(keyOf), ...more.map(control)),
  );
}
