// Which of a few devices runs the scenario, in which format, and how fast.
import { fieldOf, post, ServerGone } from "../api.js";
import { aloneChoice, catalog, deviceChoices, nameOfDevice, NO_GPU } from "../catalog.js";
import { Combobox } from "../combobox.js";
import { controlFor, numberField } from "../controls.js";
import { cardHead, el, fill, messageOf, refill, showWarnings, table, tableRow, toolbar } from "../dom.js";
import { exportButtons } from "../export.js";
import { fieldNamed } from "../fields.js";
import * as format from "../format.js";
import { heldByHost, inEffect, LONE_CARD } from "../machine.js";
import { FieldError } from "../problems.js";
import { scenario, state, subscribe, update, updateInEffect } from "../state.js";
import { fitOf, memoryBar } from "./memory.js";
import { remedyList } from "./remedies.js";

/** @typedef {import("../replies.js").ShortlistFormat} Trial */
/** @typedef {import("../replies.js").ShortlistDevice} Device */

const FIGURES = /** @type {const} */ ([
  "bits_per_weight",
  "total_bytes",
  "budget_bytes",
  "max_context",
  "longest_context",
  "tokens_per_s",
  "per_token_seconds_low",
  "per_token_seconds_high",
  "first_token_seconds",
]);
const HEADINGS = ["Weights", "Fits", "Decode", "Memory", "Longest that fits", "First token", ""];

/** @param {string} text */
const listed = (text) => [...new Set(text.split(/[\s,]+/).filter(Boolean))];

/** @param {Trial} trial */
const nameOf = ({ weights, main_format }) => (weights === "auto" ? main_format : weights);

/** @param {Device} device */
const nameIn = ({ hardware, hardware_name: name }) => (hardware === NO_GPU ? `${name} (no GPU)` : name);

/** @param {Device} device */
const bestOf = ({ formats, best }) => formats.find(({ weights }) => weights === best);

/** @param {Trial} trial */
const heldIn = ({ offload }) => (offload ? heldByHost(offload) : "");

/**
 * What opens a trial in the Cost tab.
 * @param {Device} device
 * @param {Trial} trial
 */
const settingsFor = ({ hardware }, { weights }) => ({ ...LONE_CARD, hardware, weights, tab: "cost" });

/**
 * @param {Device} device
 * @param {string} count of devices, such as "2 × "
 */
function finding(device, count) {
  const best = bestOf(device);
  const name = el("b", {}, count + nameIn(device));
  if (best) {
    const answer = `${nameOf(best)} at ${format.tokenRate(best.tokens_per_s)}`;
    return el(
      "li",
      {},
      name,
      " runs it in ",
      el("mark", {}, answer),
      heldIn(best) && `, with ${heldIn(best)} on the host`,
      best.tight ? ", but it is tight." : ".",
    );
  }
  const starting = device.formats.filter(({ obstacle }) => !obstacle);
  if (!starting.length) return el("li", {}, name, ` does not start it: ${device.formats[0].obstacle}.`);
  const nearest = starting.reduce((a, b) => (b.total_bytes < a.total_bytes ? b : a));
  const short = format.bytes(nearest.total_bytes - nearest.budget_bytes);
  const room = nearest.longest_context ? `, with room for ${format.length(nearest.longest_context)}` : "";
  const { remedies = [], engine, formats } = device;
  return el(
    "li",
    {},
    name,
    ` is ${short} short even in ${nameOf(nearest)}${room}.`,
    remedies.length > 0 && " It would run:",
    remedies.length > 0 && remedyList(remedies, engine, settingsFor(device, formats[0])),
  );
}

/**
 * @param {Device[]} devices
 * @param {import("../api.js").Estimate} estimate
 */
function verdictOf(devices, { model, scenario: { context, batch, devices: all, other_gpus = [] } }) {
  const count = all - other_gpus.length;
  const speed = (/** @type {Device} */ device) => bestOf(device)?.tokens_per_s ?? 0;
  const share = `${devices.filter(bestOf).length || "none"} of ${devices.length}`;
  const load = `${format.length(context)}${batch > 1 ? ` and a batch of ${format.number(batch)}` : ""}`;
  return [
    el(
      "p",
      { className: "verdict" },
      `At a context of ${load}, ${model.name} fits on `,
      el("mark", {}, share),
      devices.length > 1 ? " candidates." : " candidate.",
    ),
    el(
      "ul",
      { className: "findings" },
      ...devices
        .toSorted((a, b) => speed(b) - speed(a))
        .map((device) => finding(device, count > 1 ? `${count} × ` : "")),
    ),
  ];
}

/**
 * @param {Trial} trial
 * @param {boolean} isBest
 */
function verdictMark({ fits, tight, obstacle }, isBest) {
  if (!fits) return obstacle ? "✕ Does not start" : tight ? "✕ Not quite" : "✕ No";
  return `✓ ${isBest ? "Widest" : "Yes"}${tight ? ", tight" : ""}`;
}

/**
 * @param {Device} device
 * @param {Trial} trial
 * @param {number} fullBytes what a whole bar stands for
 */
function trialRow(device, trial, fullBytes) {
  const {
    weights,
    fits,
    total_bytes,
    budget_bytes,
    per_token_seconds_low: low,
    per_token_seconds_high: high,
  } = trial;
  const isBest = weights === device.best;
  const note = (/** @type {string} */ text) => el("small", {}, ` ${text}`);
  const band = low < high && note(`${format.number(1 / high)} to ${format.number(1 / low)}`);
  const about = `${format.number(trial.bits_per_weight)} bits${trial.engine === device.engine ? "" : `, ${trial.engine}`}`;
  const onclick = () => updateInEffect(settingsFor(device, trial));
  const row = tableRow(el("span", {}, nameOf(trial), note(about)), [
    el(
      "span",
      { className: fitOf(trial).tone, title: trial.obstacle ?? "" },
      verdictMark(trial, isBest),
      fits &&
        heldIn(trial) &&
        el("small", { className: "below", title: `The host holds ${heldIn(trial)}` }, " with the host"),
    ),
    fits ? el("span", { className: "effect" }, format.tokenRate(trial.tokens_per_s), band) : "–",
    el(
      "span",
      { className: "gauge" },
      format.bytes(total_bytes),
      memoryBar([total_bytes], budget_bytes, fullBytes),
    ),
    format.length(trial.longest_context),
    fits ? format.seconds(trial.first_token_seconds) : "–",
    el("button", { ariaLabel: `Open ${device.hardware_name} in ${nameOf(trial)}`, onclick }, "Open"),
  ]);
  return Object.assign(row, { className: isBest ? "selected" : fits ? "" : "out" });
}

/** @param {Device[]} devices */
function trialTable(devices) {
  const fullBytes = Math.max(
    ...devices.flatMap(({ formats }) => formats.flatMap((one) => [one.total_bytes, one.budget_bytes])),
  );
  const rows = devices.flatMap((device) => {
    const about = el(
      "small",
      {},
      ` may use ${format.bytes((bestOf(device) ?? device.formats[0]).budget_bytes)} · ${device.engine}`,
    );
    const heading = el("th", { colSpan: HEADINGS.length, scope: "colgroup" }, nameIn(device), about);
    return [
      el("tr", { className: "group" }, heading),
      ...device.formats.map((trial) => trialRow(device, trial, fullBytes)),
    ];
  });
  return table(HEADINGS, rows);
}

function candidatePicker() {
  const set = (/** @type {string[]} */ ids) => update({ candidates: ids.join() });
  const picker = new Combobox({
    name: "candidates",
    label: "Add a candidate",
    placeholder: "Search the devices",
    choices: () =>
      [...(inEffect(state).host ? [aloneChoice] : []), ...deviceChoices()].filter(
        ({ value }) => !listed(state.candidates).includes(value),
      ),
    pick: (id) => set([...listed(state.candidates), id]),
  });
  const chips = el("div", { className: "chips", role: "group", ariaLabel: "Candidates" });
  /** @param {string} id */
  function chip(id) {
    const onclick = () => {
      set(listed(state.candidates).filter((other) => other !== id));
      (chips.querySelector("button") ?? picker.input).focus();
    };
    return el(
      "button",
      { id: `candidate-${id}`, ariaLabel: `Remove ${nameOfDevice(id)}`, onclick },
      nameOfDevice(id),
    );
  }
  subscribe(() => refill(chips, ...listed(state.candidates).map(chip)));
  return { chips, element: picker.element };
}

/**
 * The scenario has passed, so a refusal of its device or format is about one of this tab's lists.
 * @param {unknown} error
 * @returns {never}
 */
function blameList(error) {
  const message = messageOf(error);
  if (error instanceof ServerGone) throw error;
  throw new FieldError(
    fieldOf(error).startsWith("hardware") || !state.formats.trim() ? "candidates" : "formats",
    message,
  );
}

/** @param {HTMLElement} root */
export function mountShortlist(root) {
  /** @type {Device[]} */
  let shown = [];
  const [answer, warnings, holder] = [
    el("div", { className: "stack", role: "status" }),
    el("div", { className: "stack", hidden: true }),
    el("div"),
  ];
  const picker = candidatePicker();
  const exports = exportButtons("shortlist", {
    csv: () => [
      ["hardware", "engine", "weights", "fits", ...FIGURES],
      ...shown.flatMap(({ hardware, formats }) =>
        formats.map((trial) => [
          hardware,
          trial.engine,
          nameOf(trial),
          trial.fits,
          ...FIGURES.map((key) => trial[key]),
        ]),
      ),
    ],
    json: () => shown,
  });
  const controls = toolbar(
    picker.element,
    controlFor(fieldNamed("context"), "At a context of"),
    controlFor(fieldNamed("kv"), "With a cache in"),
    numberField("formats", "Formats to try", "the usual"),
  );
  const caveat =
    "Speeds are for each sequence, with the range of four in five real runs. The first token follows the prompt, " +
    "not the whole context. What a narrower format costs in quality is not estimated.";
  const results = el(
    "div",
    { className: "card", hidden: true },
    cardHead("Every format on every candidate", exports),
    holder,
    el("p", { className: "muted" }, caveat),
  );
  fill(
    root,
    el(
      "div",
      { className: "card" },
      answer,
      el("div", { className: "stack candidates" }, picker.chips, controls),
    ),
    warnings,
    results,
  );

  /** @type {import("../main.js").Search} */
  return async (signal) => {
    const estimate = await post("/estimate", scenario(), { signal });
    const ids = listed(state.candidates);
    const own = inEffect(state);
    const hardware = ids.filter((id) =>
      id === NO_GPU ? own.host : catalog.hardware.some((profile) => profile.id === id),
    );
    const weights = state.formats.trim() ? listed(state.formats) : undefined;
    const reply = hardware.length
      ? await post(
          "/shortlist",
          { ...scenario({ ...state, ...LONE_CARD }), hardware, weights },
          { signal },
        ).catch(blameList)
      : { devices: [], warnings: [] };
    shown = reply.devices;
    const unknown = ids
      .filter((id) => !hardware.includes(id))
      .map((id) =>
        id === NO_GPU
          ? "With no host chosen, running without a GPU is left out."
          : `"${id}" is not a device on this server, and is left out.`,
      );
    const unused = Object.keys(LONE_CARD).some((key) => own[key].trim())
      ? ["Each candidate is tried without the panel's other cards, and with its layers placed to fit."]
      : [];
    showWarnings(warnings, [...unknown, ...unused, ...reply.warnings]);
    results.hidden = !shown.length;
    if (!shown.length)
      return fill(answer, el("p", { className: "empty" }, "Add the devices that you are choosing between."));
    fill(answer, ...verdictOf(shown, estimate));
    refill(holder, trialTable(shown));
  };
}
