// A scenario's machine: its device, the cards beside it and its host, and which of their settings count.
import { catalog, nameOfDevice, nameOfHost, NO_GPU, profileOf } from "./catalog.js";
import { listOf } from "./typed.js";

/** @typedef {import("./state.js").Settings} Settings */

/** The classes whose memory is the system's, so that no host or other card adds to it. */
const SHARED_MEMORY = ["apple", "unified", "cpu"];

/** Where the layers go, left to the server. These belong to one model on one machine. */
export const OPEN_PLACEMENT = { gpu_layers: "", cpu_moe_layers: "", tensor_split: "" };
/** A device with no card beside it. */
export const LONE_CARD = { other_gpus: "", ...OPEN_PLACEMENT };

/** @param {string} hardware an id, or a profile as JSON */
export const isCard = (hardware) =>
  hardware !== NO_GPU && !SHARED_MEMORY.includes(profileOf(hardware)?.class ?? "");

/**
 * A calibration does as the engine that it was fitted from.
 * @param {string} id
 */
export function usesHost(id) {
  const base = catalog.engines.find((one) => one.id === id)?.engine ?? id;
  return !base || catalog.engines.some((one) => one.id === base && "uses_host" in one && one.uses_host);
}

/** @param {string} model a preset's id, or a spec */
export function hasExperts(model) {
  const preset = catalog.models.find(({ id }) => id === model);
  return preset ? preset.active_parameters < preset.parameters : /"experts"\s*:/.test(model);
}

/**
 * The settings that play no part, each as it is when unset. They are hidden and not sent, but kept for when they count again.
 * @param {Settings} settings
 * @returns {Settings}
 */
export function idle(settings) {
  const { hardware, host, other_gpus, engine, model, tensor_parallel, pipeline_parallel } = settings;
  const drafts = Number(settings.draft_tokens) !== 0;
  const onCard = isCard(hardware);
  const hasHost = Boolean(host) && (onCard || hardware === NO_GPU);
  const dealsLayers = onCard && usesHost(engine) && !(Number(tensor_parallel) > 1);
  const counts = {
    host: onCard || hardware === NO_GPU,
    host_memory_gib: hasHost,
    other_gpus: dealsLayers,
    tensor_split: dealsLayers && (Boolean(other_gpus) || Number(pipeline_parallel) > 1),
    gpu_layers: dealsLayers && hasHost,
    cpu_moe_layers: dealsLayers && hasHost && hasExperts(model),
    data_parallel_attention: Number(tensor_parallel) > 1,
    acceptance_length: drafts,
    draft_model: drafts,
  };
  const unset = (/** @type {string} */ key) => (key === "data_parallel_attention" ? "false" : "");
  return Object.fromEntries(
    Object.entries(counts).flatMap(([key, counted]) => (counted ? [] : [[key, unset(key)]])),
  );
}

/**
 * @param {Settings} settings
 * @returns {Settings}
 */
export const inEffect = (settings) => ({ ...settings, ...idle(settings) });

/**
 * Each as the state holds a device.
 * @param {string} text
 */
export const cardsIn = (text) =>
  listOf(text).map((card) => (typeof card === "string" ? card : JSON.stringify(card)));

/**
 * What does the work, such as "2 × NVIDIA RTX 3090 + NVIDIA RTX 3060".
 * @param {Settings} settings
 * @param {number} [devices] in all, if they are to be counted
 */
export function nameOfMachine(settings, devices) {
  const { hardware, host, other_gpus } = inEffect(settings);
  if (hardware === NO_GPU) return `${nameOfHost(host)} (no GPU)`;
  const others = cardsIn(other_gpus).map(nameOfDevice);
  const count = devices ? `${devices - others.length} × ` : "";
  return [count + nameOfDevice(hardware), ...others].join(" + ");
}

/**
 * What a step leaves on the host, such as "the experts of 25 layers"; empty if nothing.
 * @param {import("./replies.js").Offload} offload
 */
export function heldByHost({ gpu_layers, all_layers, cpu_moe_layers }) {
  const layers = (/** @type {number} */ count) => `${count} layer${count === 1 ? "" : "s"}`;
  if (!gpu_layers) return "every layer";
  const whole = all_layers - gpu_layers;
  if (!whole) return cpu_moe_layers ? `the experts of ${layers(cpu_moe_layers)}` : "";
  return layers(whole) + (cpu_moe_layers > whole ? ` and the experts of ${cpu_moe_layers - whole} more` : "");
}
