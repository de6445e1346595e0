// What the server offers to choose from, and what each choice is called.
import { request } from "./api.js";
import * as format from "./format.js";
import { typed } from "./typed.js";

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

/** @param {string} id */
export const nameOfClass = (id) => CLASSES[id] ?? id;

/** The device of a scenario whose host runs alone. */
export const NO_GPU = "none";
export const aloneChoice = { value: NO_GPU, label: "No GPU: the host alone", keywords: "CPU only" };

/** A built-in host's id starts with its kind. */
const HOST_KINDS = { desktop: "Desktops", laptop: "Laptops", workstation: "Workstations", server: "Servers" };

/** @typedef {import("./replies.js").Profile & {id: string}} ListedProfile */

/** @type {{models: import("./replies.js").Preset[], hardware: ListedProfile[], hosts: ListedProfile[], engines: {id: string, engine?: string}[], hub_url: string, needs_token: boolean}} */
export const catalog = {
  models: [],
  hardware: [],
  hosts: [],
  engines: [],
  hub_url: "",
  needs_token: false,
};

/** @param {string[]} [routes] */
export async function loadCatalog(routes = ["/health", "/models", "/hardware", "/hosts", "/engines"]) {
  Object.assign(catalog, ...(await Promise.all(routes.map((route) => request(route)))));
}

/** @type {(a: {label: string}, b: {label: string}) => number} */
const byLabel = (a, b) => a.label.localeCompare(b.label, "en", { numeric: true });

/** @param {{parameters: number, active_parameters: number}} model */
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

/** The user's own come first, and within a kind the slowest. */
export function hostChoices() {
  const kinds = Object.entries(HOST_KINDS);
  const rank = (/** @type {ListedProfile} */ { id, stored }) =>
    stored ? -1 : kinds.findIndex(([kind]) => id.startsWith(kind));
  return catalog.hosts
    .toSorted((a, b) => rank(a) - rank(b) || a.bandwidth_gb_s - b.bandwidth_gb_s)
    .map((profile) => ({
      value: profile.id,
      label: profile.name ?? profile.id,
      detail: figuresOf(profile),
      group: profile.stored ? "Yours" : kinds[rank(profile)]?.[1],
    }));
}

/**
 * @param {string} value a device's or a host's id, or its profile as JSON
 * @returns {import("./replies.js").Profile | undefined}
 */
export const profileOf = (value) =>
  value.startsWith("{")
    ? Object(typed(value))
    : [...catalog.hardware, ...catalog.hosts].find(({ id }) => id === value);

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
export const nameOfDevice = (value) =>
  value === NO_GPU ? aloneChoice.label : nameIn(catalog.hardware, value, "Custom device");

/** @param {string} value */
export const nameOfHost = (value) => nameIn(catalog.hosts, value, "Custom host");
