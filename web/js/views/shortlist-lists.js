// The shortlist's two lists, of candidates and of formats: their controls, and what they ask of the server.
import { aloneChoice, catalog, deviceChoices, nameOfDevice, NO_GPU } from "../catalog.js";
import { Combobox } from "../combobox.js";
import { setChoices } from "../controls.js";
import { el, field, refill } from "../dom.js";
import { fieldNamed } from "../fields.js";
import { state, subscribe, update } from "../state.js";

/** Among the formats, it stands for each engine's own list. A list without it is all that is tried. */
const USUAL = "usual";

/** @param {string} text */
const listed = (text) => [...new Set(text.split(/[\s,]+/).filter(Boolean))];

const candidates = () => listed(state.candidates);
const formats = () => listed(state.formats.trim() || USUAL);
const knownFormats = () => [USUAL, ...(fieldNamed("weights").choices ?? [])];

/** @param {string} id */
const nameOfFormat = (id) => (id === USUAL ? "The usual formats" : id === "auto" ? "As stored" : id);

/** Whether the side panel names a format, which then leads. */
export const hasChosenWeights = () => state.weights !== "auto";

/** The request's fields for the two lists, and a warning for each entry that cannot be asked about. */
export function askedLists() {
  const isDevice = (/** @type {string} */ id) =>
    id === NO_GPU ? Boolean(state.host) : catalog.hardware.some((profile) => profile.id === id);
  const isFormat = (/** @type {string} */ id) => knownFormats().includes(id);
  const further = formats().filter((id) => id !== USUAL && isFormat(id));
  const withUsual = formats().includes(USUAL) || !further.length;
  const weights = [...new Set(hasChosenWeights() || withUsual ? [state.weights, ...further] : further)];
  const isDefault = withUsual && weights.join() === "auto";
  return {
    hardware: candidates().filter(isDevice),
    formats: isDefault ? {} : { weights, usual_formats: withUsual || undefined },
    warnings: [
      ...candidates()
        .filter((id) => !isDevice(id))
        .map((id) =>
          id === NO_GPU
            ? "With no host chosen, running without a GPU is left out."
            : `"${id}" is not a device on this server, and is left out.`,
        ),
      ...formats().flatMap((id) => (isFormat(id) ? [] : `"${id}" is not a format, and is left out.`)),
    ],
  };
}

/**
 * A button for each entry, which removes it.
 * @param {object} list
 * @param {string} list.label
 * @param {() => string[]} list.entries
 * @param {(id: string) => string} list.nameOf
 * @param {(ids: string[]) => void} list.set
 * @param {HTMLElement} list.picker gets the focus when the last one goes
 */
function chipsOf({ label, entries, nameOf, set, picker }) {
  const chips = el("div", { className: "chips", role: "group", ariaLabel: label });
  /** @param {string} id */
  function chip(id) {
    const onclick = () => {
      set(entries().filter((other) => other !== id));
      (chips.querySelector("button") ?? picker).focus();
    };
    return el("button", { id: `${label}-${id}`, ariaLabel: `Remove ${nameOf(id)}`, onclick }, nameOf(id));
  }
  subscribe(() => refill(chips, ...entries().map(chip)));
  return chips;
}

export function candidatePicker() {
  const set = (/** @type {string[]} */ ids) => update({ candidates: ids.join() });
  const choices = () =>
    [...(state.host ? [aloneChoice] : []), ...deviceChoices()].filter(
      ({ value }) => !candidates().includes(value),
    );
  const { input, element } = new Combobox({
    name: "candidates",
    label: "Add a candidate",
    placeholder: "Search the devices",
    choices,
    pick: (id) => set([...candidates(), id]),
  });
  const addAll = () => set([...candidates(), ...choices().map(({ value }) => value)]);
  return {
    chips: chipsOf({ label: "Candidates", entries: candidates, nameOf: nameOfDevice, set, picker: input }),
    controls: [
      element,
      el(
        "div",
        { className: "toolbar" },
        el("button", { onclick: addAll }, "Add all"),
        el("button", { onclick: () => set([]) }, "Clear"),
      ),
    ],
  };
}

export function formatPicker() {
  /** @param {string[]} ids */
  function set(ids) {
    // No list at all means the usual ones, so to be rid of those is to name the panel's format.
    const kept = !ids.length && formats().includes(USUAL) ? [state.weights] : ids;
    update({ formats: kept.join() === USUAL ? "" : kept.join() });
  }
  const select = el("select", { name: "formats" });
  select.addEventListener("change", () => set([...formats(), select.value]));
  subscribe(() => {
    const left = knownFormats().filter((id) => !formats().includes(id));
    setChoices(select, [
      { value: "", label: "Choose…" },
      ...left.map((value) => ({ value, label: nameOfFormat(value) })),
    ]);
    select.value = "";
  });
  return {
    chips: chipsOf({ label: "Formats", entries: formats, nameOf: nameOfFormat, set, picker: select }),
    control: field("Add a format", select),
  };
}
