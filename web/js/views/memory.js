// What fills the fullest device's memory, against what it may use.
import { nameOfDevice, nameOfHost, NO_GPU } from "../catalog.js";
import { cardHead, el, fill, table, tableRow } from "../dom.js";
import * as format from "../format.js";
import { cardsIn, inEffect } from "../machine.js";
import { state } from "../state.js";
import { showLaunch } from "./launch.js";

const NOTICEABLY_MORE = 1.1;

/** @type {Record<string, string>} */
const CULPRITS = {
  weights: "the weights",
  kv: "the KV cache",
  state: "recurrent state",
  activations: "activations",
  max_sequences: "the most sequences allowed",
  engine: "the engine",
  model: "the model's own maximum",
};

/**
 * @param {string} what
 * @param {string} most
 * @param {string} limitedBy
 */
const capacity = (what, most, limitedBy) =>
  limitedBy === "none"
    ? `Memory does not limit the ${what}.`
    : `Largest ${what}: ${most}, limited by ${CULPRITS[limitedBy]}.`;

/**
 * Parts side by side in a frame that is the budget, so that what does not fit sticks out of it.
 * @param {number[]} sizes
 * @param {number} budget
 * @param {number} [full] what the whole width stands for
 */
export function memoryBar(
  sizes,
  budget,
  full = Math.max(
    budget,
    sizes.reduce((sum, size) => sum + size),
  ),
) {
  const span = (/** @type {string} */ className, /** @type {number} */ size) => {
    const part = el("span", { className });
    part.style.width = `${(100 * size) / full}%`;
    return part;
  };
  const parts = sizes.map((size, index) => span(`part-${index + 1}`, size));
  return el("span", { className: "bar", ariaHidden: "true" }, span("budget", budget), ...parts);
}

/**
 * The verdict in a word or two, and its tone.
 * @param {{fits: boolean | null, tight: boolean, obstacle: string | null}} memory
 */
export function fitOf({ fits, tight, obstacle }) {
  if (obstacle) return { word: "Does not start", tone: "bad" };
  if (fits) return tight ? { word: "Tight fit", tone: "warn" } : { word: "Fits", tone: "good" };
  return { word: tight ? "Just too large" : "Does not fit", tone: "bad" };
}

/** @param {import("../replies.js").Place} place */
const partsOf = (place) =>
  Object.entries({
    Weights: place.weight_bytes,
    "KV cache": place.kv_bytes,
    Activations: place.activation_bytes,
    "Recurrent state": place.state_bytes,
    Overhead: place.overhead_bytes,
  });

/**
 * What each place is, as the panel names it: an inline profile has no id to look up.
 * @param {import("../replies.js").Place[]} places
 */
function namesOf(places) {
  const { hardware, host, other_gpus } = inEffect(state);
  const others = cardsIn(other_gpus);
  const firstOther = places.filter(({ name }) => name !== "host").length - others.length;
  return places.map(({ name, budget_bytes }, index) => {
    if (name === "host" || hardware === NO_GPU) return budget_bytes ? nameOfHost(host) : "";
    return nameOfDevice(others[index - firstOther] ?? hardware);
  });
}

/**
 * Devices that split a layer hold the same, so each run of equals has one row.
 * @param {import("../replies.js").Place[]} places
 */
function placeTable(places) {
  const names = namesOf(places);
  const sizesOf = (/** @type {number} */ i) => places[i] && partsOf(places[i]).map(([, size]) => size);
  const starts = places.flatMap((_, i) =>
    String(sizesOf(i)) === String(sizesOf(i - 1)) && names[i] === names[i - 1] ? [] : [i],
  );
  if (starts.length < 2) return null;
  const used = partsOf(places[0]).flatMap((_, part) => (starts.some((i) => sizesOf(i)[part]) ? [part] : []));
  const rows = starts.map((first, run) => {
    const { name, total_bytes: total, budget_bytes: budget } = places[first];
    const last = places[(starts[run + 1] ?? places.length) - 1].name;
    const sizes = [...used.map((part) => sizesOf(first)[part]), total, budget];
    const heading = last === name ? name : `${name} to ${last}`;
    const bar = budget ? el("span", { className: "gauge" }, memoryBar(sizesOf(first), budget)) : "";
    const row = tableRow(el("span", {}, heading, el("small", {}, ` ${names[first]}`)), [
      ...sizes.map((size) => (size ? format.bytes(size) : "–")),
      bar,
    ]);
    return Object.assign(row, { className: budget && total > budget ? "bad" : "" });
  });
  return table(["Place", ...used.map((part) => partsOf(places[0])[part][0]), "Total", "May use", ""], rows);
}

/**
 * @param {import("../api.js").Memory} memory
 * @param {import("../replies.js").Place} fullest
 * @param {number} [towerParameters]
 */
function facts(memory, fullest, towerParameters) {
  if (memory.obstacle) return "The engine does not start with these settings; this is what it would take.";
  return [
    memory.kv_capacity_bytes > 0 &&
      `There is room for ${format.bytes(memory.kv_capacity_bytes)} of cache in all.`,
    memory.tight && "The margin is within the forecast's error, so try it before you rely on it.",
    capacity(
      "batch",
      memory.max_batch ? format.number(memory.max_batch) : "none",
      memory.max_batch_limited_by,
    ),
    capacity("context", format.length(memory.longest_context), memory.longest_context_limited_by),
    towerParameters &&
      fullest.overhead_bytes &&
      state.multimodal === "true" &&
      `Its vision or audio towers (${format.parameters(towerParameters)} parameters) are counted; More settings can leave them out.`,
    fullest.kv_bytes > NOTICEABLY_MORE * memory.kv_bytes &&
      `The engine pads the cache: the model itself needs ${format.bytes(memory.kv_bytes)}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** @param {import("../replies.js").Speculation} speculation */
const draftText = ({ weight_bytes, kv_bytes }) =>
  `Of this, the draft takes ${format.bytes(weight_bytes)} for its weights and ${format.bytes(kv_bytes)} for its cache.`;

/**
 * @param {import("../api.js").Memory} memory
 * @param {import("../replies.js").Scenario} scenario
 */
function titleOf({ fullest }, { devices, host, hardware }) {
  if (fullest === "host" || hardware === NO_GPU) return "Memory of the host";
  if (devices > 1) return `Memory of the fullest of ${devices} devices`;
  return host ? "Memory of the GPU" : "Memory";
}

/**
 * @param {HTMLElement} root
 * @param {HTMLElement} launchCard for the command that follows from it
 */
export function mountMemory(root, launchCard) {
  /** @param {import("../api.js").Estimate} estimate */
  return ({ model, memory, scenario, launch, speculation }) => {
    showLaunch(launchCard, "The command that starts it", memory.fits || memory.tight ? { launch } : {});
    const fullest = memory.places.find(({ name }) => name === memory.fullest) ?? memory.places[0];
    const parts = partsOf(fullest);
    const keys = parts.map(
      ([label, size], index) =>
        size > 0 &&
        el("span", {}, el("i", { className: `part-${index + 1}` }), `${label} ${format.bytes(size)}`),
    );
    const spare = memory.budget_bytes - memory.total_bytes;
    fill(
      root,
      cardHead(
        titleOf(memory, scenario),
        el(
          "p",
          { className: spare < 0 ? "bad" : "muted" },
          `${format.bytes(Math.abs(spare))} ${spare < 0 ? "over" : "free of"} the ${format.bytes(memory.budget_bytes)} that it may use`,
        ),
      ),
      memoryBar(
        parts.map(([, size]) => size),
        memory.budget_bytes,
      ),
      el("div", { className: "legend" }, ...keys),
      speculation && el("p", {}, draftText(speculation)),
      el("p", { className: "muted" }, facts(memory, fullest, model.tower_parameters)),
      placeTable(memory.places),
    );
  };
}
