// What the server offers to choose from, and what each choice is called.
import { request } from "./api.js";
import * as format from "./format.js";
import { typed } from "./state.js";

/** @type {Record<string, string>} */
const CLASSES = {
  "nvidia-dc": "NVIDIA data centre",
  "nvidia-rtx": "NVIDIA RTX",
  "amd-dc": "AMD Instinct",
  "amd-radeon": "AMD Radeon",
  "intel-arc": "Intel Arc",
  apple: "Apple",
  unified: "Unified memory",
  tpu: "Google TPU",
  gaudi: "Intel Gaudi",
};

/** @typedef {import("./replies.js").Profile & {id: string}} ListedProfile */

/** @type {{models: import("./replies.js").Preset[], hardware: ListedProfile[], engines: {id: string}[], hub_url: string}} */
export const catalog = {
  models: [],
  hardware: [],
  engines: [],
  hub_url: "",
};

/** @param {string[]} [routes] */
export async function loadCatalog(routes = ["/health", "/models", "/hardware", "/engines"]) {
  Object.assign(catalog, ...(await Promise.all(routes.map((route) => request(route)))));
}

/** @type {(a: {label: string}, b: {label: string}) => number} */
const byLabel = (a, b) => a.label.localeCompare(b.label, "en", { numeric: true });

/** @param {import("./replies.js").ModelTotals} model */
export const sizeOf = ({ parameters, active_parameters: active }, noun = "") =>
  format.parameters(parameters) + noun + (active < parameters ? `, ${format.parameters(active)} active` : "");

export const modelChoices = () =>
  catalog.models
    .map((model) => ({
      value: model.id,
      label: model.name,
      detail: sizeOf(model),
      keywords: model.repository,
    }))
    .sort(byLabel);

/** @param {{memory_gib?: number}} profile */
export const memoryOf = ({ memory_gib }) =>
  memory_gib ? `${format.number(memory_gib)} GiB` : "Memory unknown";

/** @param {import("./replies.js").Profile} profile */
export const figuresOf = (profile) => `${memoryOf(profile)} · ${format.number(profile.bandwidth_gb_s)} GB/s`;

/**
 * The brands that a built-in device is sold under, where its name lacks them.
 * @param {string} name
 */
function brandsOf(name) {
  if (name.startsWith("Apple")) return name.includes("Ultra") ? "Mac" : "MacBook";
  return /RTX \d0[5-9]0/.test(name) ? "GeForce" : "";
}

/** The user's own come first. */
export function deviceChoices() {
  const groups = Object.values(CLASSES);
  return catalog.hardware
    .map((profile) => ({
      value: profile.id,
      label: profile.name ?? profile.id,
      detail: figuresOf(profile),
      keywords: brandsOf(profile.name ?? ""),
      group: (!profile.stored && CLASSES[profile.class ?? ""]) || "Yours",
    }))
    .sort((a, b) => groups.indexOf(a.group) - groups.indexOf(b.group) || byLabel(a, b));
}

/**
 * @param {{id: string, name?: string}[]} known
 * @param {string} value an id, or a document as JSON
 * @param {string} unnamed
 */
function nameIn(known, value, unnamed) {
  const given = typed(value);
  if (typeof given === "object") return String(Object(given).name ?? unnamed);
  return known.find(({ id }) => id === value)?.name ?? value;
}

/** @param {string} value */
export const nameOfModel = (value) => nameIn(catalog.models, value, "Custom model");

/** @param {string} value */
export const nameOfDevice = (value) => nameIn(catalog.hardware, value, "Custom device");
