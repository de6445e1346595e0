// The side panel's machine: the device, its host, further cards, and where the layers go.
import {
  aloneChoice,
  deviceChoices,
  figuresOf,
  hostChoices,
  nameOfDevice,
  nameOfHost,
  NO_GPU,
  profileOf,
} from "../catalog.js";
import { Combobox } from "../combobox.js";
import { controlFor, folded, numberField, setHint } from "../controls.js";
import { useDevice } from "../device-memory.js";
import { el, fill, refill } from "../dom.js";
import { fieldNamed, titleOf } from "../fields.js";
import * as format from "../format.js";
import { cardsIn, isCard, LONE_CARD } from "../machine.js";
import { showProblem } from "../problems.js";
import { state, subscribe, update } from "../state.js";
import { textOf } from "../typed.js";
import { notCounted } from "../view-settings.js";
import { runnableButton } from "./devices.js";
import { thisMachine } from "./this-machine.js";

/** Stands in until the user picks one, since there is no running without a GPU or a host. */
export const USUAL_HOST = "desktop-ddr5-6000";
const PLACEMENT = /** @type {const} */ (["gpu_layers", "cpu_moe_layers", "tensor_split"]);

/** The settings that this part of the panel shows. */
export const MACHINE_KEYS = ["host_memory_gib", ...PLACEMENT];

/**
 * Chooses a host with its own memory. It runs alone if the device is one that takes no host.
 * @param {string} id
 * @param {import("../state.js").Settings} [changes] to make with it
 */
export function useHost(id, changes = {}) {
  update({ host: id, host_memory_gib: "", ...(!isCard(state.hardware) && { hardware: NO_GPU }), ...changes });
}

/**
 * A profile's figures, which open to where they came from.
 * @param {"hardware" | "host"} key
 * @param {(profile: import("../replies.js").Profile) => string} figuresIn
 */
function facts(key, figuresIn) {
  const [figures, provenance] = [el("summary"), el("p")];
  const element = el("details", { className: "facts" }, figures, provenance);
  subscribe(() => {
    const profile = profileOf(state[key]);
    element.hidden = !profile?.bandwidth_gb_s;
    if (!profile || element.hidden) return;
    figures.textContent = `${figuresIn(profile)} · source`;
    provenance.textContent = [profile.source, profile.notes].filter(Boolean).join(". ") || "None is given.";
  });
  return element;
}

function devicePicker() {
  const picker = new Combobox({
    name: "hardware",
    label: fieldNamed("hardware").label,
    placeholder: "Search the devices",
    choices: () => [aloneChoice, ...deviceChoices()],
    pick: (id) => useDevice(id, id === NO_GPU && !state.host ? { host: USUAL_HOST } : {}).catch(showProblem),
  });
  subscribe(() => picker.show(state.hardware, nameOfDevice(state.hardware)));
  return el("div", { className: "stack" }, picker.element, facts("hardware", figuresOf));
}

function hostPicker() {
  const none = { value: "", label: "None", detail: "everything stays on the GPU" };
  const picker = new Combobox({
    name: "host",
    label: "Host: the CPU and system memory",
    placeholder: "None; search the hosts",
    choices: () => [...(state.hardware === NO_GPU ? [] : [none]), ...hostChoices()],
    pick: (host) => update({ host }),
  });
  subscribe(() => picker.show(state.host, state.host && nameOfHost(state.host)));
  const figures = facts(
    "host",
    ({ bandwidth_gb_s, cores }) => `${format.number(bandwidth_gb_s)} GB/s${cores ? ` · ${cores} cores` : ""}`,
  );
  return el("div", { className: "stack" }, picker.element, figures);
}

/** The same card may be added twice. A split has a share for each card, so it goes when they change. */
function cardsPicker() {
  const set = (/** @type {string[]} */ cards) => update({ other_gpus: textOf(cards), tensor_split: "" });
  const picker = new Combobox({
    name: "other_gpus",
    label: "Add another card",
    placeholder: "Search the cards",
    choices: () => deviceChoices().filter(({ value }) => isCard(value) && profileOf(value)?.memory_gib),
    pick: (id) => set([...cardsIn(state.other_gpus), id]),
  });
  const chips = el("div", { className: "chips", role: "group", ariaLabel: "Other cards" });
  /** @type {(card: string, index: number, all: string[]) => HTMLElement} */
  const chip = (card, index, all) => {
    const onclick = () => {
      set(all.toSpliced(index, 1));
      (chips.querySelector("button") ?? picker.input).focus();
    };
    const name = nameOfDevice(card);
    return el("button", { id: `other-card-${index}`, ariaLabel: `Remove ${name}`, onclick }, name);
  };
  subscribe(() => {
    chips.hidden = !state.other_gpus;
    refill(chips, ...cardsIn(state.other_gpus).map(chip));
  });
  return el("div", { className: "stack wide" }, picker.element, chips);
}

/** @param {HTMLElement} root */
export function mountMachinePanel(root) {
  const memory = fieldNamed("host_memory_gib");
  const controls = {
    hardware: devicePicker(),
    host: hostPicker(),
    host_memory_gib: controlFor(memory, titleOf(memory)),
    gpu_layers: controlFor(fieldNamed("gpu_layers")),
    cpu_moe_layers: controlFor(fieldNamed("cpu_moe_layers")),
    other_gpus: cardsPicker(),
    tensor_split: numberField("tensor_split", "Split: each card's share, such as 3,1"),
  };
  const { hardware, host, host_memory_gib, gpu_layers, cpu_moe_layers, other_gpus, tensor_split } = controls;
  tensor_split.classList.add("wide");
  host_memory_gib.classList.add("inline");
  const more = folded("", Object.keys(LONE_CARD), gpu_layers, cpu_moe_layers, other_gpus, tensor_split);
  const title = new Text();
  more.querySelector("summary")?.prepend(title);
  const { button, found } = thisMachine();
  const actions = el("div", { className: "machine-actions" }, button, runnableButton("What runs here?"));
  fill(root, hardware, host, host_memory_gib, more, actions, found);
  subscribe(() => {
    const unused = notCounted();
    for (const [key, control] of Object.entries(controls)) control.hidden = key in unused;
    more.hidden = other_gpus.hidden;
    actions.hidden = hardware.hidden;
    title.data = gpu_layers.hidden ? "Other cards" : "Layers and other cards";
    setHint(host_memory_gib, String(profileOf(state.host)?.memory_gib ?? memory.hint));
  });

  /**
   * An empty field shows what was chosen for it.
   * @param {import("../api.js").Estimate} estimate
   */
  return ({ offload, memory: { fits } }) => {
    for (const key of PLACEMENT) {
      const chosen = fits ? offload?.[key] : undefined;
      setHint(controls[key], chosen === undefined ? "auto" : `auto: ${chosen}`);
    }
  };
}
