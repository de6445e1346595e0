// The answers at a glance: does it fit, how fast is it, and what was assumed.
import { NO_GPU } from "../catalog.js";
import { el, fill, showWarnings, tile } from "../dom.js";
import { isRoofline } from "../evidence.js";
import { exportButtons } from "../export.js";
import * as format from "../format.js";
import { scenario } from "../request-fields.js";
import { state, update } from "../state.js";
import { inWords } from "../wording.js";
import { runnableButton } from "./devices.js";
import { fitOf } from "./memory.js";
import { remedyList } from "./remedies.js";

/** @typedef {import("../api.js").Estimate} Estimate */

const KEY_FIGURES = /(does not (?:fit|start)|fits(?= on )|[\d,.]+ tokens a second)/;

/** @param {Estimate} estimate */
function memoryTitle({ memory, offload, scenario: { devices, host, hardware } }) {
  if (memory.fullest === "host" || hardware === NO_GPU) return "System memory";
  if (offload?.tensor_split) return "Memory, fullest card";
  if (devices > 1) return `Memory, each of ${devices}`;
  return host ? "GPU memory" : "Memory";
}

/** @param {Estimate} estimate */
function tiles(estimate) {
  const { memory, decode, prefill, request } = estimate;
  const { context } = estimate.scenario;
  const { output_tokens: output } = scenario();
  const band = (/** @type {{seconds_low: number, seconds_high: number}} */ step) =>
    isRoofline(estimate) ? "at best" : format.range(step.seconds_low, step.seconds_high);
  const count = (/** @type {string} */ text, /** @type {unknown} */ tokens) =>
    typeof tokens === "number" ? text.replace("#", format.tokens(tokens)) : "";
  /** @type {typeof tile} */
  const timeTile = (title, figure, detail) =>
    memory.fits ? tile(title, figure, detail) : tile(title, "–", "no time until it runs");
  return [
    tile(
      memoryTitle(estimate),
      fitOf(memory).word,
      `${format.bytes(memory.total_bytes)} of ${format.bytes(memory.budget_bytes)}`,
      fitOf(memory).tone,
    ),
    timeTile(`Each token at ${format.tokens(context)}`, format.seconds(decode.seconds), band(decode)),
    timeTile(
      `First token, ${format.tokens(prefill.tokens)} in`,
      format.seconds(request.first_token_seconds),
      band({ seconds_low: request.first_token_seconds_low, seconds_high: request.first_token_seconds_high }),
    ),
    timeTile(`Request${count(", # out", output)}`, format.seconds(request.seconds), band(request)),
  ];
}

/** @param {Estimate} estimate */
function fillingOf(estimate) {
  const {
    fill: whole,
    prefill,
    memory,
    scenario: { batch },
  } = estimate;
  if (!whole || !memory.fits) return "";
  const band = isRoofline(estimate) ? "at best" : `(${format.range(whole.seconds_low, whole.seconds_high)})`;
  return (
    `The first token is timed for a prompt of ${format.number(prefill.tokens)}. To fill the context` +
    `${batch > 1 ? "s" : ""} of ${format.number(whole.tokens)} takes ${format.seconds(whole.seconds)} ${band}.`
  );
}

/** @param {Estimate} estimate */
const basis = (estimate) =>
  isRoofline(estimate)
    ? "Times are at the device's peak rates: the best case. Real engines take longer."
    : `Forecast for ${estimate.scenario.engine}. Four in five real runs should fall within the ranges.`;

/** Its own device joins the candidates, so that a narrower format is tried there too. */
function findDevice() {
  const own = state.hardware.startsWith("{") ? [] : [state.hardware];
  const candidates = [...new Set([...own, ...state.candidates.split(",")])].filter(Boolean).join();
  update({ tab: "devices", question: "candidates", candidates });
}

/**
 * Every number and word outside the lists of ops, by its path.
 * @param {object} reply
 * @returns {unknown[][]}
 */
const flattened = (reply, prefix = "") =>
  Object.entries(reply).flatMap(([key, value]) => {
    if (key === "ops" || key === "groups") return [];
    return value && typeof value === "object"
      ? flattened(value, `${prefix}${key}.`)
      : [[prefix + key, value]];
  });

/** @param {HTMLElement} root */
export function mountSummary(root) {
  /** @type {Estimate} */
  let shown;
  const verdict = el("p", { className: "verdict", role: "status" });
  const filling = el("p", { className: "prose" });
  const note = el("p", { className: "muted" });
  const remedy = el(
    "button",
    { className: "quiet", onclick: findDevice },
    "Find a format or device that fits",
  );
  const others = Object.assign(runnableButton("What else runs here?"), { className: "quiet" });
  const exports = exportButtons("estimate", {
    csv: () => [["Field", "Value"], ...flattened(shown)],
    json: () => shown,
  });
  const [figures, warnings] = [el("div", { className: "tiles" }), el("div", { className: "stack" })];
  const remedies = el("div", { className: "stack" });
  const sheet = el(
    "div",
    {},
    el(
      "div",
      { className: "card" },
      verdict,
      filling,
      remedies,
      el("div", { className: "card-head" }, note, remedy, others, exports),
    ),
    figures,
  );

  /** @param {Estimate} estimate */
  return (estimate) => {
    shown = estimate;
    if (!sheet.isConnected) fill(root, sheet, warnings);
    const words = inWords(estimate.explanation.verdict);
    // A screen reader would read out a sentence that was replaced by its equal.
    if (verdict.textContent !== words)
      fill(
        verdict,
        ...words.split(KEY_FIGURES).map((part, index) => (index % 2 ? el("mark", {}, part) : part)),
      );
    const offered = estimate.explanation.remedies;
    remedies.hidden = !offered.length;
    fill(
      remedies,
      el("h2", { className: "eyebrow" }, "What would run"),
      remedyList(offered, estimate.scenario.engine),
    );
    filling.textContent = fillingOf(estimate);
    filling.hidden = !filling.textContent;
    note.textContent = estimate.memory.fits ? basis(estimate) : "";
    remedy.hidden = estimate.memory.fits;
    fill(figures, ...tiles(estimate));
    showWarnings(
      warnings,
      estimate.warnings.map((text) => inWords(text)),
    );
  };
}
