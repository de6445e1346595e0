// Offers the machine that the server runs on. A shared server detects nothing, and so nothing is offered.
import { request } from "../api.js";
import { el, fill } from "../dom.js";
import * as format from "../format.js";
import { LONE_CARD } from "../machine.js";
import { settingsOf } from "../request-fields.js";
import { SETTINGS, state, subscribe, update } from "../state.js";

/** @typedef {import("../replies.js").Machine} Machine */

/** These describe a machine too, so those of the last one must go. */
const REPLACED = ["host", "host_memory_gib", "tensor_parallel", "pipeline_parallel", "expert_parallel"];

/** @type {Promise<Machine | null> | undefined} */
let detection;

/** @param {Machine} machine */
function partsOf({ gpus = [], cpu, memory_gib }) {
  const memory = memory_gib && `${format.number(memory_gib)} GiB of memory`;
  return [...gpus.map(({ name }) => name), cpu, memory].filter(Boolean).join(", ");
}

/** @param {string} text in which a command stands between backticks */
const assumption = (text) =>
  el(
    "p",
    { className: "notice" },
    ...text.split("`").map((part, index) => (index % 2 ? el("code", {}, part) : part)),
  );

/** The button, and what was found and assumed, which shows for as long as the panel holds that machine. */
export function thisMachine() {
  const button = el("button", { hidden: true }, "Use this machine");
  const found = el("div", { className: "stack found", hidden: true });
  // The page works without it, so a failure only leaves the button out.
  detection ??= request("/machine").catch(() => null);
  detection.then((machine) => {
    if (!machine?.detected || !machine.scenario) return;
    const settings = {
      ...Object.fromEntries(REPLACED.map((key) => [key, SETTINGS[key]])),
      other_gpus: "",
      ...settingsOf(machine.scenario),
    };
    Object.assign(button, { hidden: false, title: partsOf(machine) });
    button.onclick = () => update({ ...LONE_CARD, ...settings });
    fill(
      found,
      el("p", { className: "muted" }, `This machine: ${partsOf(machine)}.`),
      ...machine.warnings.map(assumption),
    );
    subscribe(() => (found.hidden = Object.entries(settings).some(([key, value]) => state[key] !== value)));
  });
  return { button, found };
}
