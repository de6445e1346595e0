// The Serving tab's workers: their controls, their names, and how busy they are.
import { deviceChoices, nameOfDevice } from "../catalog.js";
import { catalogSelect, checkField, controlFor, numberField, setHint, shownIf } from "../controls.js";
import { field } from "../dom.js";
import { fieldNamed, prefillFields } from "../fields.js";
import { PREFILL, prefillTakes } from "../fleet.js";
import * as format from "../format.js";
import { hasExperts, nameOfMachine } from "../machine.js";
import { state } from "../state.js";

/** @typedef {import("../replies.js").Serving} Serving */

/** @type {Record<string, string>} */
const HINTS = {
  tensor_parallel: "as for decode",
  expert_parallel: "1",
  pipeline_parallel: "1",
  chunk_tokens: "the usual",
  price_per_hour: "an hour",
};

/** @param {import("../fields.js").Field} described */
function devicePicker({ name, label }) {
  const choices = () => [{ value: "", label: "As for decode" }, ...deviceChoices()];
  return field(label, catalogSelect(name, "hardware", choices, nameOfDevice));
}

/** @param {import("../fields.js").Field} described */
function prefillControl(described) {
  const member = described.name.slice(PREFILL.length);
  const control = member === "hardware" ? devicePicker(described) : controlFor(described);
  if (HINTS[member]) setHint(control, HINTS[member]);
  return shownIf(() => prefillTakes(described.name), control);
}

export const fleetControls = () => [
  numberField("tensor_parallel", "Devices (tensor parallel)"),
  ...["expert_parallel", "data_parallel_attention"].map((name) =>
    shownIf(() => Number(state.tensor_parallel) > 1 && hasExperts(state.model), controlFor(fieldNamed(name))),
  ),
  numberField("replicas", "Replicas", "1"),
  numberField("price", "Price a device-hour", "such as $2.50"),
  checkField("prefill_fleet", "Separate prefill workers"),
];

export const prefillControls = () => prefillFields().map(prefillControl);

/**
 * Such as "8 × NVIDIA H200 SXM".
 * @param {Serving} serving
 * @param {number} each how many devices a replica has
 */
export function nameOfFleet({ replicas, prefill_fleet: prefill }, each) {
  const decode =
    replicas > 1
      ? `${state.other_gpus ? nameOfMachine(state, each) : nameOfMachine(state, replicas * each)} in ${replicas} replicas`
      : nameOfMachine(state, each);
  if (!prefill) return decode;
  const other = state[`${PREFILL}hardware`];
  const which = other && other !== state.hardware ? `× ${nameOfDevice(other)}` : "more";
  return `${decode} (with ${prefill.devices} ${which} for prefill)`;
}

/**
 * What the prefill workers add to a load's figures.
 * @param {Serving} serving
 */
export function handoverText({
  prefill_fleet: prefill,
  prefill_utilisation: busy,
  transfer_seconds: transfer,
}) {
  if (!prefill || !busy) return "";
  const workers =
    prefill.replicas > 1
      ? `The ${format.counted(prefill.replicas, "prefill worker")} are`
      : "The prefill worker is";
  return (
    `${workers} busy ${format.percent(busy)} of the time.` +
    (transfer ? ` Handing a request's cache to a decode worker takes ${format.seconds(transfer)}.` : "")
  );
}
